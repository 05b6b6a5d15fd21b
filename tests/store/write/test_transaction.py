import os
import shutil
import subprocess
import sys

import pytest

from gitmem import Busy, InvalidInput, Memory, NotFound, StoreError
from gitmem.store.git import locks
from tests.support import FIXTURES, assert_sound, files, git

KEY = "sk-" + "a1B2c3D4" * 4


@pytest.fixture
def root(project_dir):
    return project_dir / ".dsh" / "memory"


def subjects(root):
    return git(root, "log", "--format=%s").splitlines()


def test_a_write_is_one_commit_that_git_reads(project_dir, root):
    memory = Memory(project_dir, harness="codex", session="s1\nGitmem-Op: purge", model="m")
    memory.write("缓存 策略", "# Cache\r\nttl is 30")
    assert subjects(root) == ["write: 缓存 策略"]
    assert (root / "缓存 策略.md").read_bytes() == b"# Cache\r\nttl is 30"
    assert git(root, "log", "--format=%(trailers:key=Gitmem-Op,valueonly)").split() == ["write"]
    assert "Gitmem-Harness: codex" in git(root, "log")
    assert git(root, "branch", "--show-current") == "main\n"
    assert git(project_dir, "status", "--porcelain") == ""
    assert_sound(root)


def test_a_change_that_changes_nothing_makes_no_commit(memory, root):
    memory.write("a", "one")
    assert not memory.write("a", "one").changed
    assert len(subjects(root)) == 1


def test_reads_and_refused_writes_create_no_root(memory, project_dir, home):
    assert memory.list() == memory.log() == memory.search("a") == []
    for refused in (lambda: memory.forget("a"), lambda: memory.write("../a", "x"), memory.undo):
        with pytest.raises((NotFound, InvalidInput)):
            refused()
    assert not (project_dir / ".dsh").exists()
    assert not (home / "memory").exists()


def test_outside_edits_are_committed_first(memory, root):
    memory.write("a", "one\n")
    memory.write("b", "two\n")
    (root / "a.md").write_text("uno\n")
    (root / "b.md").unlink()
    (root / "c.md").write_text("three\n")
    git(root, "add", "c.md")
    memory.daily("done")
    assert [commit.op for commit in memory.log()] == ["daily", "edit", "write", "write"]
    assert memory.log()[1].paths == ("a.md", "b.md", "c.md")
    assert git(root, "show", "HEAD:a.md") == "uno\n"
    assert_sound(root)


def test_a_secret_is_redacted_and_the_caller_told(memory, root):
    change = memory.write("keys", f"The key is {KEY}", index_line=f"uses {KEY}")
    assert change.redacted
    assert KEY not in git(root, "log", "-p") + "".join(files(root).values())


def test_a_secret_typed_by_hand_stays_in_the_file_alone(memory, root):
    memory.write("keys", "first\n")
    (root / "keys.md").write_text(f"first\n{KEY}\n")
    memory.write("keys", "last", append=True)
    assert (root / "keys.md").read_text() == f"first\n{KEY}\nlast\n"
    assert git(root, "show", "HEAD:keys.md") == memory.read("keys") == "first\n[REDACTED]\nlast\n"
    assert not memory.write("keys", memory.read("keys")).changed
    assert any("keys.md" in problem for problem in memory.status().roots[1].problems)
    memory.forget("keys")
    assert_sound(root)


def test_files_that_cannot_be_committed_are_named_and_left(memory, root, tmp_path):
    memory.write("good", "fine\n")
    memory.write("gbk", "was fine\n")
    (root / "gbk.md").write_bytes("缓存".encode("gbk"))
    (root / "big.md").write_text("x" * (2**20 + 1))
    (tmp_path / "outside.md").write_text("private")
    (root / "link.md").symlink_to(tmp_path / "outside.md")
    memory.write("next", "fine too\n")
    assert git(root, "show", "HEAD:gbk.md") == "was fine\n"
    assert {"big.md", "link.md"}.isdisjoint(git(root, "ls-files").split())
    problems = " ".join(memory.status().roots[1].problems)
    for name in ("gbk", "big", "link"):
        assert f"{name}.md" in problems
        with pytest.raises(InvalidInput, match=name):
            memory.write(name, "over it")
    assert (tmp_path / "outside.md").read_text() == "private"
    assert {topic.id for topic in memory.list()} == {"good", "next"}


@pytest.mark.parametrize("name", ["Docs/Cache", "docs/other", "DOCS/cache"])
def test_a_name_that_differs_only_by_case_is_refused(memory, name):
    memory.write("Docs/cache", "one")
    with pytest.raises(InvalidInput, match="differs only by case"):
        memory.write(name, "two")


def test_the_users_git_has_no_say(gitmem, root, tmp_path):
    (tmp_path / "user" / ".gitconfig").write_text(
        "[user]\nname = Lin <x>\nemail = lin@example.com\n[core]\nautocrlf = true\n"
        "[commit]\ngpgsign = true\n[init]\ndefaultBranch = trunk\n[index]\nversion = 4\n"
    )
    hostile = {"PATH": "", "GIT_DIR": str(tmp_path / "other"), "GIT_INDEX_FILE": "/none/index"}
    gitmem("write", "a", "one", env=hostile)
    git(root, "update-index", "--index-version", "4", "--split-index")
    gitmem("write", "b", "two", env=hostile)
    assert git(root, "log", "-1", "--format=%an %ae") == "Lin x lin@example.com\n"
    assert not (tmp_path / "other").exists()
    assert_sound(root)


def test_broken_git_settings_do_not_stop_a_write(memory, tmp_path):
    (tmp_path / "user" / ".gitconfig").write_text("[user\nname")
    assert memory.write("a", "one").commits[0].author == "gitmem <gitmem@localhost>"


def test_it_goes_on_after_plain_git(memory, root):
    memory.write("a", "one\n")
    (root / "b.md").write_text("two\n")
    git(root, "add", ".")
    git(root, "commit", "-m", "by hand")
    git(root, "gc", "-q")
    (root / ".gitignore").unlink()
    memory.write("c", "three\n")
    assert [commit.subject for commit in memory.log()] == ["write: c", "by hand", "write: a"]
    assert_sound(root)
    git(root, "reset", "--hard", "HEAD~2")
    assert [commit.subject for commit in memory.log()] == ["write: a"]


@pytest.mark.parametrize(
    ("leave", "mend"),
    [
        (("checkout", "--detach"), "switch main"),
        (("checkout", "-b", "side"), "switch main"),
        (("branch", "-m", "master"), "branch -m main"),
        (("revert", "--no-commit", "HEAD"), "revert --abort"),
    ],
)
def test_a_root_left_halfway_is_refused_with_the_mend(memory, root, leave, mend):
    memory.write("a", "one")
    memory.write("b", "two")
    git(root, *leave)
    with pytest.raises(StoreError, match=mend):
        memory.write("c", "three")
    git(root, *mend.split())
    assert memory.write("c", "three").changed


def test_a_newer_format_is_read_but_not_written(memory, root):
    memory.write("a", "one")
    (root / ".gitmem").write_text('format = 2\nscope = "project"\n')
    with pytest.raises(StoreError, match="Upgrade"):
        memory.write("b", "two")
    assert memory.read("a") == "one"


def test_gits_own_lock_is_never_taken_from_it(memory, root, monkeypatch):
    monkeypatch.setattr(locks, "GIT_WAIT_SECONDS", 0.05)
    memory.write("a", "one")
    (root / ".git" / "index.lock").touch()
    with pytest.raises(Busy, match=r"index\.lock"):
        memory.write("b", "two")
    assert (root / ".git" / "index.lock").exists()


KILLED_AFTER_THE_COMMIT_POINT = """
import os, sys
from gitmem import Memory
from gitmem.store.write.worktree import Worktree
Worktree.follow = lambda self, objects, changes: changes and os._exit(9)
Memory(sys.argv[1]).write("a", "killed", append=True)
"""


def test_the_next_writer_finishes_a_killed_one_and_keeps_what_was_typed(memory, root, project_dir):
    memory.write("a", "one\ntwo\n")
    killed = subprocess.run([sys.executable, "-c", KILLED_AFTER_THE_COMMIT_POINT, project_dir])
    assert killed.returncode == 9
    assert (root / "a.md").read_text() == "one\ntwo\n"
    git(root, "commit", "-am", "would drop the line", check=False)
    (root / "a.md").write_text("ONE\ntwo\n")
    memory.write("b", "next")
    assert (root / "a.md").read_text() == "ONE\ntwo\nkilled\n"
    assert subjects(root) == ["write: b", "edit: a", "write: a", "write: a"]
    assert_sound(root)


WRITER = """
import sys
from gitmem import Memory
memory, me = Memory(sys.argv[1]), sys.argv[2]
for n in range(4):
    memory.write(f"own-{me}-{n}", "text")
    memory.write("shared", f"line {me}-{n}", append=True)
"""


def test_eight_processes_writing_at_once_lose_nothing(project_dir, root, memory):
    command = [sys.executable, "-c", WRITER, project_dir]
    writers = [subprocess.Popen([*command, str(me)]) for me in range(8)]
    assert [writer.wait() for writer in writers] == [0] * 8
    written = {f"{me}-{n}" for me in range(8) for n in range(4)}
    assert sorted(memory.read("shared").splitlines()) == sorted(f"line {w}" for w in written)
    assert all(f"(own-{each}.md)" in memory.read("MEMORY") for each in written)
    assert len(subjects(root)) == len(memory.log()) == 64
    assert_sound(root)


def test_an_older_plugins_folder_is_adopted_with_nothing_lost(project_dir, root, home):
    shutil.copytree(FIXTURES / "dsh-plugin-memory" / "project", project_dir, dirs_exist_ok=True)
    shutil.copytree(FIXTURES / "dsh-plugin-memory" / "dsh-home", home)
    os.utime(root / "architecture.md", (1788220800, 1788220800))
    before, previous = files(root), (home / "memory" / "profile.md.bak").read_text()
    memory = Memory(project_dir)
    assert memory.read("Release Checklist") == before["Release Checklist.md"]
    assert not (root / ".git").exists()

    memory.daily("adopted")
    memory.update_profile("focus", add="Adoption")
    assert files(root).items() >= before.items()
    assert next(t.time for t in memory.list() if t.id == "architecture") == 1788220800
    assert memory.read("architecture", at="2026-09-05") == before["architecture.md"]
    assert memory.profile().version == 4
    assert git(home / "memory", "show", "HEAD~2:profile.md") == previous
    assert not (home / "memory" / "profile.md.bak").exists()
    memory.undo()
    memory.undo()
    with pytest.raises(NotFound):
        memory.undo()
    assert files(root) == before
    assert_sound(root)
    assert_sound(home / "memory")


def test_a_sha256_repository_is_read_and_left_whole(memory, root):
    root.mkdir(parents=True)
    git(root, "init", "-q", "-b", "main", "--object-format=sha256")
    (root / "queue.md").write_text("RabbitMQ")
    git(root, "add", ".")
    git(root, "commit", "-qm", "mine")
    with pytest.raises(StoreError, match="SHA-256"):
        memory.write("a", "one")
    assert [hit.id for hit in memory.search("RabbitMQ")] == ["queue"]
    assert_sound(root)


def test_a_reftable_is_refused_with_the_mend(memory, root):
    memory.write("a", "one")
    git(root, "config", "extensions.refStorage", "reftable")
    with pytest.raises(StoreError, match="refs migrate"):
        memory.write("b", "two")


def test_a_checkout_made_later_does_not_see_the_root(memory, project_dir):
    shutil.rmtree(project_dir / ".git")
    memory.write("a", "one")
    git(project_dir, "init", "-q")
    memory.write("b", "two")
    assert git(project_dir, "status", "--porcelain") == ""


def test_a_folder_s_own_git_files_keep_their_lines_and_gain_the_rules(memory, root):
    root.mkdir(parents=True)
    (root / ".gitignore").write_text("*.swp")
    (root / ".gitattributes").write_text("* text=auto\n")
    (root / "debug.log").write_text("the older plugin's")
    memory.write("a", "one")
    assert (root / ".gitignore").read_text().startswith("*.swp\n*\n")
    assert git(root, "check-attr", "text", "a.md") == "a.md: text: unset\n"
    assert_sound(root)


@pytest.mark.parametrize("name", ["folder", "file/inside"])
def test_what_is_in_the_way_is_named_before_anything_is_committed(memory, root, name):
    memory.write("a", "one")
    (root / "folder.md").mkdir()
    (root / "file").write_text("no Markdown")
    with pytest.raises(InvalidInput, match="in the way"):
        memory.write(name, "two")
    memory.write("b", "three")
    assert subjects(root) == ["write: b", "write: a"]


def test_a_name_in_the_wrong_case_is_named_with_the_mend(memory, root):
    root.mkdir(parents=True)
    (root / "memory.md").write_text("mine")
    (root / "NOTES.MD").write_text("mine too")
    with pytest.raises(InvalidInput, match=r"Rename memory\.md"):
        memory.write("a", "one")
    assert "NOTES.MD is not read" in memory.status().roots[1].problems[0]


@pytest.mark.skipif(os.name == "nt", reason="uses POSIX permissions")
def test_a_file_that_git_holds_as_executable_is_clean_after_a_write(memory, root):
    memory.write("a", "one")
    git(root, "config", "core.filemode", "true")
    (root / "a.md").chmod(0o755)
    git(root, "commit", "-qam", "mode")
    memory.write("a", "two")
    assert_sound(root)


def test_a_worktree_does_not_bring_its_deleted_checkout_back(project_dir, tmp_path):
    git(project_dir, "commit", "-q", "--allow-empty", "-m", "first")
    git(project_dir, "worktree", "add", "-q", tmp_path / "linked")
    project_dir.rename(tmp_path / "trash")
    assert Memory(tmp_path / "linked").write("a", "one").changed
    assert not project_dir.exists()


def test_another_home_s_global_root_is_not_written_as_a_project_s(project_dir):
    Memory(project_dir, project_dir / ".dsh").write("a", "one", "global")
    with pytest.raises(StoreError, match="another home"):
        Memory(project_dir).write("b", "two")
