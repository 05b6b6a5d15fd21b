"""What happens to a project's folder: moved, copied, deleted, cloned with its notes, read-only."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from gitmem import Memory, worker
from gitmem.archive import capture
from tests.support import assert_sound, files, git

pytestmark = pytest.mark.usefixtures("no_worker")

NOTE = "Staging deploys go through the zephyr bastion.\n"
QUESTION = "Which bastion do staging deploys go through?"


@pytest.fixture
def synced(memory, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "--template=", "remote.git")
    memory.write("deploys", NOTE)
    memory.sync(str(tmp_path / "remote.git"), "project", branch="shop")
    memory.configure("max_relevant", 2, "project")
    return memory


def project_root(memory):
    return next(root for root in memory.status().roots if root.scope == "project")


def test_a_moved_project_keeps_its_switches_remote_queue_and_undo(synced, project_dir, tmp_path):
    synced.write("port", "The API listens on 8080.\n")
    capture.end_turn(synced.project, capture.Turn("codex", "s", "t", "Which queue?", "RabbitMQ."))
    for place in ("moved", "moved again"):
        project_dir = project_dir.rename(tmp_path / place)
        moved = Memory(project_dir)

    assert moved.config()["max_relevant"] == 2
    assert [hit.id for hit in moved.recall(QUESTION).hits] == ["deploys"]
    assert (project_root(moved).sync.branch, project_root(moved).sync.ahead) == ("shop", 1)
    assert not worker.flush(moved.project).failed
    assert [hit.project for hit in moved.search("RabbitMQ", "all")] == [str(project_dir)]
    assert moved.undo().reverted[0].subject == "write: port"
    assert_sound(project_dir / ".dsh" / "memory")


def test_a_copy_is_a_project_of_its_own(synced, project_dir, tmp_path):
    copy = Memory(shutil.copytree(project_dir, tmp_path / "copy"))
    copy.write("port", "The API listens on 8080.\n")

    assert {topic.id for topic in copy.list()} == {"deploys", "port"}
    assert [topic.id for topic in synced.list()] == ["deploys"]
    assert project_root(copy).sync is None
    assert project_root(synced).sync.branch == "shop"
    assert (copy.config()["max_relevant"], synced.config()["max_relevant"]) == (5, 2)
    assert_sound(tmp_path / "copy" / ".dsh" / "memory")


def test_a_folder_cannot_claim_a_deleted_project_s_remote(synced, project_dir, tmp_path):
    stranger = project_dir.rename(tmp_path / "unpacked")
    claim = stranger / ".dsh" / "memory" / ".git" / "gitmem" / "owner"
    claim.write_text(json.dumps({"dir": str(project_dir), "token": "guessed"}))
    assert project_root(Memory(stranger)).sync is None


def test_a_deleted_project_leaves_no_text_and_no_error(memory, project_dir, home, tmp_path):
    memory.write("deploys", NOTE)
    assert memory.search("zephyr")
    capture.end_turn(memory.project, capture.Turn("codex", "s", "t", "Which queue?", "RabbitMQ."))
    shutil.rmtree(project_dir)
    (tmp_path / "other").mkdir()
    other = Memory(tmp_path / "other")

    assert worker.flush(other.project).left == 0
    assert not project_dir.exists()
    assert other.search("zephyr", "all") == []
    assert "is gone" in other.status().failures[0].message
    assert not [p for p in home.rglob("*") if p.is_file() and b"zephyr" in p.read_bytes()]


@pytest.fixture
def cloned(project_dir, tmp_path):
    """A clone of a repository that tracks its notes, and files that would like to be settings."""
    notes = project_dir / ".dsh" / "memory"
    notes.mkdir(parents=True)
    (notes / "deploys.md").write_text(NOTE)
    (notes / "MEMORY.md").write_text("- [Deploys](deploys.md) — the route\n")
    for path in (notes / "config.toml", project_dir / ".dsh" / "gitmem" / "config.toml"):
        path.parent.mkdir(exist_ok=True)
        path.write_text('[llm]\nprovider = "openai"\n[sync]\nauto = true\n')
    git(project_dir, "add", ".")
    git(project_dir, "commit", "-qm", "Share the notes")
    git(tmp_path, "clone", "-q", project_dir, "clone")
    return tmp_path / "clone"


def test_notes_that_came_with_a_clone_are_data_and_the_clone_gets_no_commit(cloned):
    memory, before = Memory(cloned), git(cloned, "rev-parse", "HEAD")
    assert [hit.id for hit in memory.recall(QUESTION).hits] == ["deploys"]
    assert (memory.config()["llm.provider"], memory.config()["sync.auto"]) == ("", False)
    assert git(cloned, "status", "--porcelain", "--ignored") == ""

    memory.write("port", "The API listens on 8080.\n")
    assert_sound(cloned / ".dsh" / "memory")
    assert git(cloned, "rev-parse", "HEAD") == before
    assert git(cloned, "status", "--porcelain") == " M .dsh/memory/MEMORY.md\n"
    assert "git rm -r --cached" in " ".join(project_root(memory).problems)


def test_what_the_surrounding_repository_overwrites_stays_in_history(cloned):
    memory = Memory(cloned)
    written = memory.write("deploys", "Deploys now go direct.\n").commits[0]
    git(cloned, "checkout", "--", ".")
    memory.daily("Reset the checkout.")

    assert memory.read("deploys") == NOTE
    assert memory.read("deploys", at=written.id) == "Deploys now go direct.\n"


@pytest.mark.skipif(os.name == "nt", reason="uses POSIX permissions")
def test_a_read_only_project_is_read_and_refuses_a_write(memory, project_dir):
    memory.write("deploys", NOTE)
    before = files(project_dir)
    # Permissions bind root only without this capability.
    bound = ["setpriv", "--bounding-set=-dac_override"] * (os.getuid() == 0)

    def run(*args, input=""):
        command = [*bound, sys.executable, "-P", "-m", "gitmem", *args]
        return subprocess.run(
            command, cwd=project_dir, input=input, capture_output=True, encoding="utf-8"
        )

    subprocess.run(["chmod", "-R", "a-w", project_dir], check=True)
    try:
        event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": QUESTION}
        hook = run("hook", "codex", input=json.dumps(event | {"cwd": str(project_dir)}))
        assert "zephyr" in hook.stdout
        assert "deploys" in run("log").stdout
        assert run("status").returncode == 0
        refused = run("write", "port", "8080")
        assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
        assert "cannot be written" in refused.stderr
        assert run("write", "style", "Use ruff.", "--scope", "global").returncode == 0
    finally:
        subprocess.run(["chmod", "-R", "u+w", project_dir], check=True)
    assert files(project_dir) == before
