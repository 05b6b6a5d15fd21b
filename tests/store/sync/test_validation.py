import subprocess

import pytest

from gitmem.errors import SyncError
from gitmem.store.git import lineage
from tests.store.machines import Machine, bare, clone, push_all, settle
from tests.support import IDENTITY, assert_sound, git


@pytest.fixture
def remote(tmp_path):
    return bare(tmp_path / "remote.git")


@pytest.fixture
def a(tmp_path, remote):
    machine = Machine(tmp_path / "a")
    machine.put("notes", "one\ntwo\n")
    machine.sync(remote)
    return machine


@pytest.fixture
def plain(a, remote, tmp_path):
    return clone(remote, tmp_path / "plain")


def put(repository, kind, data):
    command = ["git", "-C", repository, "hash-object", "-wt", kind, "--literally", "--stdin"]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout.decode()[:40]


def commit_entry(remote, mode, name, entry):
    """Add to the branch a tree that Git's own commands would not build."""
    listed = [line.split(None, 3) for line in git(remote, "ls-tree", "main").splitlines()]
    rows = [(file.encode(), old, blob) for old, _, blob, file in listed] + [(name, mode, entry)]
    data = b"".join(b"%s %s\0%s" % (m.encode(), n, bytes.fromhex(e)) for n, m, e in sorted(rows))
    tree = put(remote, "tree", data)
    commit = git(remote, *IDENTITY, "commit-tree", "-p", "main", "-m", "odd", tree).strip()
    (remote / "refs/heads/main").write_text(f"{commit}\n")


@pytest.mark.parametrize(
    ("mode", "name", "said"),
    [
        ("40000", b"..", r"'\.\.'.*outside"),
        ("40000", b".git", "Git's own"),
        ("40000", b".GiT ", "Git's own"),
        ("100644", b"../out.md", r"out\.md"),
        ("100644", b"..\\out.md", r"out\.md"),
        ("100644", b"notes.md", "malformed"),
        ("100666", b"open.md", r"open\.md"),
        ("040000", b"padded", "malformed"),
    ],
)
def test_a_tree_that_git_would_not_take_is_refused(a, remote, mode, name, said):
    entry = put(remote, "blob", b"text\n")
    if mode.endswith("40000"):
        entry = put(remote, "tree", b"100644 out.md\0" + bytes.fromhex(entry))
    commit_entry(remote, mode, name, entry)
    head = a.head()
    with pytest.raises(SyncError, match=said):
        a.sync()
    assert a.head() == head and not list(a.folder.rglob("out.md"))
    assert_sound(a.dir())


def test_a_missing_object_is_refused(a, remote):
    commit_entry(remote, "100644", b"hole.md", "ab" * 20)
    with pytest.raises(SyncError, match="missing or damaged"):
        a.sync()
    assert_sound(a.dir())


@pytest.mark.parametrize("field", ["tree", "parent"])
def test_a_commit_that_names_an_object_of_the_wrong_type_is_refused(a, remote, field):
    ids = {"tree": git(remote, "rev-parse", "main^{tree}").strip(), "parent": a.head()}
    ids[field] = put(remote, "blob", b"text\n")
    who = "A <a@example.com> 1 +0000"
    text = f"tree {ids['tree']}\nparent {ids['parent']}\nauthor {who}\ncommitter {who}\n\nodd\n"
    (remote / "refs/heads/main").write_text(put(remote, "commit", text.encode()) + "\n")
    with pytest.raises(SyncError):
        a.sync()
    assert a.head() != git(remote, "rev-parse", "main").strip()
    assert_sound(a.dir())


def test_a_bug_in_gitmem_is_not_blamed_on_the_remote(a, monkeypatch):
    monkeypatch.delattr(lineage, "missing_objects")
    with pytest.raises(AttributeError):
        a.sync()


@pytest.mark.parametrize("has_news", [False, True])
def test_files_that_are_not_memory_are_set_aside_by_name(a, plain, remote, tmp_path, has_news):
    (plain / "link.md").symlink_to(tmp_path / "outside")
    (plain / "folder").symlink_to(tmp_path)
    odd = {
        "huge.md": b"x" * (2 << 20),
        "notes.md": "one\ntwo\n三\n".encode("gbk"),
        "run.sh": b"true\n",
        ".gitattributes": b"* filter=other\n",
        ".gitignore": b"*\n",
        "Case.md": b"upper\n",
        "case.md": b"lower\n",
        "memory.md": b"not the index\n",
        "n" * 250 + ".md": b"long\n",
    }
    for name, data in {**odd, "fine.md": b"fine\n"}.items():
        (plain / name).write_bytes(data)
    push_all(plain)
    if has_news:
        a.put("notes", "three\n", append=True)
    said = " ".join(a.sync()[0].warnings)
    assert all(name.lower() in said.lower() for name in [*odd, "link.md", "folder"])
    b = Machine(tmp_path / "b")
    assert b.sync(remote)[0].warnings == ()
    found = settle(a, b)
    assert found["notes.md"] == "one\ntwo\n" + "three\n" * has_news
    assert {"upper\n", "lower\n", "not the index\n", "fine\n"} <= set(found.values())
    assert len(found) == len({path.lower() for path in found}) == 6
    assert not any(path.is_symlink() for path in a.dir().iterdir())
    assert (a.dir() / ".gitattributes").read_text() == "* -text\n"


def test_a_merge_from_a_version_that_was_set_aside(a, plain):
    a.put("notes", "one\n")
    (plain / "notes.md").write_bytes(b"\xff")
    push_all(plain)
    a.sync(push=False)
    (plain / "notes.md").write_bytes(b"zero\none\ntwo\n")
    push_all(plain)
    assert settle(a)["notes.md"] == "zero\none\n"


@pytest.mark.parametrize(
    ("marker", "said"),
    [
        ('format = 2\nscope = "global"\n', "Upgrade gitmem"),
        ('format = 1\nscope = "archive"\n', "'archive' memory, not global"),
    ],
)
def test_a_branch_of_another_kind_is_refused(a, plain, remote, tmp_path, marker, said):
    (plain / ".gitmem").write_text(marker)
    push_all(plain)
    b = Machine(tmp_path / "b")
    for machine in (a, b):
        with pytest.raises(SyncError, match=said):
            machine.sync(remote)
    assert not b.dir().exists()


def test_something_in_the_way_of_a_file_is_named_and_left(a, plain, tmp_path):
    (plain / "ops").mkdir()
    (plain / "ops/deploy.md").write_text("text\n")
    push_all(plain)
    (a.dir() / "ops").write_text("mine")
    with pytest.raises(SyncError, match=r"ops is in the way of ops/deploy\.md"):
        a.sync()
    (a.dir() / "ops").unlink()
    assert "ops/deploy.md" in settle(a)


def test_an_edit_that_cannot_be_read_yet_is_merged_once_it_can(a, plain):
    before = a.read("notes")
    (plain / "notes.md").write_text(f"zero\n{before}")
    push_all(plain)
    (a.dir() / "notes.md").write_bytes(f"{before}三\n".encode("gbk"))
    with pytest.raises(SyncError, match=r"notes\.md is not UTF-8.*sync again"):
        a.sync()
    (a.dir() / "notes.md").write_bytes(f"{before}三\n".encode())
    assert settle(a)["notes.md"] == f"zero\n{before}三\n"
