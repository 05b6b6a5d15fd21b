"""The history cache must say what Git says, whatever plain Git has done to a root."""

import os
from pathlib import Path

import pytest

from gitmem import Memory, StoreError
from gitmem.store.history.cache import History
from tests.support import assert_sound, files, git


@pytest.fixture
def root(project_dir):
    return project_dir / ".dsh" / "memory"


def tree(root):
    rows = (row.split(None, 3) for row in git(root, "ls-tree", "-r", "HEAD").splitlines())
    return {path: blob for _, _, blob, path in rows if path.endswith(".md")}


@pytest.mark.parametrize("later", ["edit", "forget"])
def test_a_merge_that_keeps_the_earlier_version_is_seen_to(memory, root, later):
    memory.write("a", "base\n")
    git(root, "branch", "other")
    memory.write("a", "earlier\n")
    git(root, "switch", "-q", "other")
    os.remove(root / "a.md") if later == "forget" else (root / "a.md").write_text("later\n")
    git(root, "commit", "-qam", later)
    git(root, "switch", "-q", "main")
    git(root, "merge", "-q", "--no-edit", "-s", "ours", "other")
    assert History(memory.project.root("project")).blobs() == tree(root)
    assert memory.read("a", at="today") == "earlier\n"
    assert not memory.restore(at="today").changed
    assert memory.diff(since="yesterday")[0].after == "earlier\n"


def test_a_shallow_clone_is_a_root_and_can_be_deepened(memory, root, tmp_path):
    for name in "abc":
        memory.write(name, f"{name} text\n")
    clone = tmp_path / "other" / ".dsh" / "memory"
    git(tmp_path, "clone", "-q", "--depth=1", root.as_uri(), clone)
    other = Memory(tmp_path / "other")
    other.write("d", "new\n")
    assert [commit.subject for commit in other.log()] == ["write: d", "write: c"]
    assert len(other.list()) == 4 and other.blame("a")[0].commit.subject == "write: c"
    other.undo()
    assert files(clone) == files(root)
    assert_sound(clone)
    git(clone, "fetch", "-q", "--unshallow")
    assert other.blame("a")[0].commit.subject == "write: a"


def test_a_plain_revert_that_names_its_commit_briefly_counts(memory, root):
    [made] = memory.write("a", "one").commits
    git(root, "rm", "-q", "a.md")
    git(root, "commit", "-qm", f"Drop it\n\nThis reverts commit {made.id[:7]} (write: a).")
    assert [commit.reverted for commit in memory.log()] == [False, True]


@pytest.mark.parametrize(
    "commands",
    [
        ["gc -q --aggressive --cruft", "multi-pack-index write", "commit-graph write --reachable"],
        ["update-index --index-version 4", "update-index --split-index"],
        ["update-index --skip-worktree a.md", "update-index --untracked-cache"],
    ],
    ids=["packs", "split-index", "index-flags"],
)
def test_gits_own_storage_options_change_nothing(memory, root, commands):
    memory.write("a", "one\n")
    for command in commands:
        git(root, *command.split())
    (root / "a.md").write_text("typed\n")
    memory.write("b", "two\n")
    assert [commit.op for commit in memory.log()] == ["write", "edit", "write"]
    assert memory.read("a", at="HEAD~2") == "one\n"
    assert_sound(root)


def test_the_author_is_the_identity_that_git_would_use_there(memory, root, project_dir):
    user = Path.home()
    (user / "work").write_text("[user]\nemail = li@work.example\n")
    (user / ".gitconfig").write_text(
        "[user]\nname = 李雷\nemail = li@home.example\n"
        f'[includeIf "gitdir:{project_dir.as_posix()}/"]\npath = ~/work\n',
        encoding="utf-8",
    )
    assert memory.write("a", "one").commits[0].author == "李雷 <li@work.example>"
    assert memory.write("a", "one", "global").commits[0].author == "李雷 <li@home.example>"


def test_a_diff_shows_line_ends_only_where_nothing_else_changed(memory):
    memory.write("a", "one")
    assert memory.write("a", "two", append=True).diffs[0].patch.endswith("@@\n one\n+two\n")
    assert memory.write("a", "one\ntwo").diffs[0].patch.endswith(" one\n-two\n+two\n")


@pytest.mark.parametrize("left", [b"", b"\0" * 41])
def test_a_damaged_branch_is_read_around_and_never_started_anew(memory, root, left):
    [last] = memory.write("a", "one").commits
    (root / ".git/refs/heads/main").write_bytes(left)
    assert [topic.id for topic in memory.list()] == ["a"]
    with pytest.raises(StoreError, match="is damaged"):
        memory.write("b", "two")
    assert "is damaged" in str(memory.status().roots)
    os.remove(root / ".git/refs/heads/main")
    assert f"dangling commit {last.id}" in git(root, "fsck", "--no-reflogs", check=False)
    git(root, "update-ref", "HEAD", last.id)
    assert memory.write("b", "two").commits[0].parents == (last.id,)
