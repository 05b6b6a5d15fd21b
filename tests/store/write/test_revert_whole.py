"""A change is taken back whole or not at all, from whichever project it is seen."""

import shutil
import time
from pathlib import Path

import pytest

from gitmem import Memory
from gitmem.errors import Busy, NotFound, Outdated, StoreError
from gitmem.harness import tools
from gitmem.store.git import locks
from gitmem.store.write.revert import Overlap
from gitmem.store.write.transaction import Transaction
from tests.support import assert_sound, files, git
from tests.web import sample

pytestmark = pytest.mark.usefixtures("no_worker")


@pytest.fixture
def other(memory):
    return sample.other_project(memory)


def names(memory):
    return sorted((topic.scope, topic.id) for topic in memory.list())


def test_a_move_goes_back_to_its_own_project(memory, other, gitmem):
    other.write("style", "Short lines.\n")
    other.move("style", to="global")
    done = gitmem("revert", memory.log()[0].id)
    assert names(other) == [("project", "style")] and names(memory) == []
    assert f"changes the memory of {other.project.dir}" in done.stderr
    memory.revert(memory.log()[0].id)
    assert names(other) == [("global", "style")]
    assert_sound(other.path())


def test_a_write_is_followed_into_the_project_that_took_its_topic(memory, other):
    [written] = memory.write("style", "Short lines.\n", "global").commits
    other.move("style", to="project")
    memory.revert(written.id)
    assert names(other) == []


def test_a_move_from_a_project_that_is_gone_is_refused(memory, other):
    other.write("style", "Short lines.\n")
    other.move("style", to="global")
    shutil.rmtree(other.project.dir)
    with pytest.raises(NotFound, match="not on this machine"):
        memory.revert(memory.log()[0].id, force=True)
    assert names(memory) == [("global", "style")]


def test_the_tool_reverts_an_extraction_or_one_topic_of_it(memory, other):
    sample.extracted_in_both(other)
    asked = {"action": "revert", "rev": memory.log()[0].id}
    history = next(tool for tool in tools.TOOLS if tool.name == "memory_history")
    history.run(memory, {**asked, "topic": "style"})
    assert names(other) == [("project", "refunds")]
    history.run(memory, asked)
    assert names(other) == []


def test_one_root_stops_the_revert_in_all(memory, other, monkeypatch):
    sample.extracted_in_both(other)
    rev, before = memory.log()[0].id, files(memory.path("global"))
    monkeypatch.setattr(locks, "WAIT_SECONDS", 0.05)
    with locks.root_lock(other.project.root("project")), pytest.raises(Busy):
        memory.revert(rev)
    edited = other.read("refunds").replace("two", "three")
    [later] = other.write("refunds", edited).commits
    other.write("refunds", None, tags=["money"])
    with pytest.raises(Overlap, match=f"Revert {later.id[:7]} first"):
        memory.revert(rev)
    seen = memory.revert(rev, force=True, dry_run=True).seen
    other.write("refunds", "By Friday.", append=True)
    with pytest.raises(Outdated):
        memory.revert(rev, force=True, seen=seen)
    assert files(memory.path("global")) == before and "By Friday." in other.read("refunds")


def test_a_full_disk_between_the_commits_loses_no_topic_and_is_reported(memory, monkeypatch):
    memory.write("style", "Short lines.\n")
    rev, commit = memory.move("style", to="global").commits[0].id, Transaction.commit

    def fail_in_global(self, *args, **kwargs):
        if self.root.is_global:
            raise OSError(28, "No space left on device")
        return commit(self, *args, **kwargs)

    with monkeypatch.context() as patch, pytest.raises(StoreError, match="Only the part in"):
        patch.setattr(Transaction, "commit", fail_in_global)
        memory.revert(rev)
    assert names(memory) == [("global", "style"), ("project", "style")]
    memory.revert(rev)
    assert names(memory) == [("project", "style")]


def test_a_second_clone_and_a_damaged_project_are_left_alone(memory, other):
    memory.write("style", "Short lines.\n")
    [written] = memory.write("plans", "May.\n").commits
    git(".", "clone", "-q", memory.path(), other.path())
    other.write("own", "Text.")
    broken = sample.other_project(memory, "broken")
    broken.write("any", "Text.")
    Path(broken.path(), ".git/refs/heads/main").write_text("1" * 40)
    Memory(memory.project.dir).revert(written.id)
    assert ("project", "plans") in names(other) and names(memory) == [("project", "style")]


@pytest.mark.parametrize("to", [None, "global"])
def test_a_fact_that_was_renamed_and_then_joined_is_said_to_stand(memory, to):
    fact = "Staging deploys go through the bastion.\n"
    memory.write("a", f"{fact}\n\n", to)
    [written] = memory.write("b", f"{fact}\n").commits
    memory.move("b", "cc", to=to)
    assert memory.dedupe().change.changed
    assert "cc.md was joined with another topic" in " ".join(memory.revert(written.id).warnings)


def test_undo_does_not_follow_another_machine_s_topic_of_the_same_name(memory, tmp_path):
    git(tmp_path, "init", "-q", "--bare", remote := str(tmp_path / "remote"))
    (tmp_path / "there").mkdir()
    other = Memory(tmp_path / "there", tmp_path / "other home")
    memory.write("notes", "Editor is vim.\n", "global")
    other.write("notes", "Lunch is at noon.\n", "global")
    other.move("notes", "lunch")
    time.sleep(1.1)  # commits have whole seconds
    memory.write("notes", "Shell is zsh.", "global", append=True)
    other.sync(remote)
    memory.sync(remote)
    memory.undo()
    assert [*map(memory.read, ("notes", "lunch"))] == ["Editor is vim.\n", "Lunch is at noon.\n"]


def test_a_move_is_one_change_even_if_plain_git_moves_a_branch_meanwhile(memory, monkeypatch):
    memory.write("a", "One.\n")
    root, commit, raced = memory.path(), Transaction.commit, []

    def racing(self, *args, **options):
        if self.root.dir == root and not raced:
            raced.append(git(root, "commit-tree", "-p", "main", "-m", "By hand", "main^{tree}"))
            git(root, "update-ref", "refs/heads/main", raced[0].strip())
        return commit(self, *args, **options)

    monkeypatch.setattr(Transaction, "commit", racing)
    moved = memory.move("a", to="global")
    assert raced and len(moved.commits) == 2 and len({it.change for it in moved.commits}) == 1
    assert [topic.scope for topic in memory.list()] == ["global"]
