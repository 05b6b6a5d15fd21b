import zlib
from pathlib import Path

import pytest

from gitmem.errors import StoreError
from gitmem.store.git import locks, objects, packs, raw, refs
from tests.support import assert_sound, git


@pytest.fixture
def root(memory, no_worker):
    memory.write("a", "One.\n")
    memory.write("a", "Two.\n")
    return memory.project.root("project")


def test_an_object_with_other_content_is_damaged(root):
    blob = git(root.dir, "rev-parse", "HEAD~:a.md").strip()
    path = Path(packs.folder(root, blob[:2], blob[2:]))
    path.unlink()
    path.write_bytes(zlib.compress(b"blob 5\0Ten.\n"))
    with objects.opened(root) as store, pytest.raises(StoreError, match=blob):
        store.read(blob)


def test_a_failure_to_read_is_not_reported_as_damage(root):
    blob = git(root.dir, "rev-parse", "HEAD~:a.md").strip()
    path = Path(packs.folder(root, blob[:2], blob[2:]))
    path.unlink()
    path.mkdir()
    with objects.opened(root) as store, pytest.raises(OSError):
        store.read(blob)


def test_many_objects_are_saved_as_a_pack_that_git_reads(root):
    texts = [f"Note {number}. " * 20 for number in range(objects.MAX_LOOSE + 1)]
    with locks.root_lock(root), objects.opened(root) as store:
        ids = [store.add_blob(text.encode()) for text in texts]
        store.save()
        assert store.read(ids[-1]) == (raw.BLOB, texts[-1].encode())
    assert [pack.ids() for pack in packs.listed(root)] == [set(ids)]
    assert git(root.dir, "show", *ids) == "".join(texts)
    assert_sound(root.dir)


@pytest.mark.parametrize("damage", [b"", b"\0\0\0\n", b"0123"])
def test_packed_refs_are_read_past_a_damaged_line(root, damage):
    git(root.dir, "tag", "-a", "-m", "A tag.", "版本")
    tag = git(root.dir, "rev-parse", "版本").strip()
    git(root.dir, "pack-refs", "--all")
    with open(Path(root.git_dir, "packed-refs"), "ab") as file:
        file.write(damage)
    assert refs.others(root) == {"refs/tags/版本": tag}


def test_a_reflog_entry_needs_no_message(root):
    commits = git(root.dir, "rev-parse", "HEAD~", "HEAD").split()
    for commit in commits:
        git(root.dir, "update-ref", "--create-reflog", refs.STASH, commit)
    with open(Path(root.git_dir, "logs", refs.STASH), "ab") as file:
        file.write(b"0123")
    assert refs.stashes(root) == commits
