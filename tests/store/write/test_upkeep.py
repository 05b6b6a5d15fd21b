import os
import random
import threading
from pathlib import Path

import pytest
from dulwich.pack import apply_delta
from hypothesis import given
from hypothesis import strategies as st

from gitmem import worker
from gitmem.errors import StoreError
from gitmem.store.git import deltas, packs
from gitmem.store.write import followup, upkeep
from tests.support import assert_sound, git


@pytest.fixture
def root(project, monkeypatch, no_worker):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    return project.root("project")


def size(root):
    return sum(path.stat().st_size for path in Path(packs.folder(root)).rglob("*.*"))


@given(st.lists(st.tuples(st.binary(max_size=200), st.integers(1, 500), st.integers(0, 3))))
def test_a_delta_gives_back_its_target(pieces):
    base, target = (b"".join(p * n for p, n, kept in pieces if kept & side) for side in (1, 2))
    if target:
        assert b"".join(apply_delta(base, deltas.delta(base, target))) == target


def test_commits_queue_it_and_it_rivals_git_gc_with_no_git_program(memory, root, monkeypatch):
    chance = random.Random(1)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        for number in range(3 * followup.COMMITS_A_PACK):
            memory.write(f"topic {number % 60}", chance.randbytes(60).hex(" ", 3), append=True)
            assert not worker.drain(memory.project.home).failed
    assert packs.loose(root) == set()
    assert_sound(root.dir)
    ours = size(root)
    git(root.dir, "gc", "-q")
    assert ours <= 2 * size(root)


def test_it_keeps_what_only_plain_git_needs(memory, root):
    memory.write("a", "One.\n")
    git(root.dir, "gc", "-q")
    lost = memory.write("b", "Two.\n").commits[0].id
    git(root.dir, "reset", "-q", "--hard", "HEAD~")
    Path(root.dir, "a.md").write_text("Staged.\n")
    git(root.dir, "add", "a.md")
    upkeep.pack(root)
    assert packs.loose(root) == set() and len(packs.listed(root)) == 1
    assert git(root.dir, "show", f"{lost}:b.md", ":a.md") == "Two.\nStaged.\n"


def damage(root, revision):
    blob = git(root.dir, "rev-parse", revision).strip()
    place = Path(packs.folder(root, blob[:2], blob[2:]))
    place.unlink()
    place.write_bytes(b"rot")
    return blob


def test_a_damaged_object_is_packed_from_the_file_that_holds_its_text(memory, root):
    memory.write("a", "One.\n")
    blob = damage(root, "HEAD:a.md")
    upkeep.pack(root)
    assert not packs.loose(root) and git(root.dir, "cat-file", "blob", blob) == "One.\n"
    assert_sound(root.dir)


def test_a_damaged_object_with_no_copy_is_reported_and_nothing_is_deleted(memory, root):
    memory.write("a", "One.\n")
    memory.write("a", "Two.\n")
    loose, blob = packs.loose(root), damage(root, "HEAD~:a.md")
    with pytest.raises(StoreError, match=blob):
        upkeep.pack(root)
    assert packs.loose(root) == loose


def test_it_is_safe_beside_a_writer_and_a_reader(memory, root):
    memory.write("first", "One.\n")
    writer = threading.Thread(target=lambda: [memory.write(f"n{n}", f"{n}\n") for n in range(30)])
    writer.start()
    while writer.is_alive():
        upkeep.pack(root)
        assert memory.show("HEAD", "project").diffs
    assert len(memory.list()) == 31
    assert_sound(root.dir)
