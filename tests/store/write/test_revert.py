import random

import pytest

from gitmem import Conflict, InvalidInput, Memory, NotFound, StoreError
from tests.support import assert_sound, files, git


@pytest.fixture
def root(project_dir):
    return project_dir / ".dsh" / "memory"


def test_undo_goes_further_back_each_time_across_roots(memory, root, home):
    memory.write("a", "one")
    memory.write("g", "global", "global")
    memory.daily("today")
    memory.update_profile("work", add="Backend")
    memory.forget("a")
    undone = [memory.undo().reverted[0].op for _ in range(5)]
    assert undone == ["forget", "profile", "daily", "write", "write"]
    assert files(root) == {}
    assert memory.profile().version == 2
    with pytest.raises(NotFound, match="nothing to undo"):
        memory.undo()
    assert_sound(root)
    assert_sound(home / "memory")


def test_undo_leaves_other_projects_changes(memory, tmp_path):
    (tmp_path / "other").mkdir()
    memory.write("mine", "one", "global")
    Memory(tmp_path / "other").write("theirs", "two", "global")
    memory.undo()
    assert [topic.id for topic in memory.list()] == ["theirs"]


def test_undo_keeps_an_edit_that_it_found(memory, root):
    for name in "abc":
        memory.write(name, "one\n")
    (root / "a.md").write_text("typed\n")
    memory.undo()
    memory.undo()
    assert [topic.id for topic in memory.list()] == ["a"]
    assert memory.read("a") == "typed\n"


def test_undo_passes_over_what_plain_git_reverted(memory, root):
    memory.write("a", "one")
    memory.write("b", "two")
    git(root, "revert", "--no-edit", "HEAD")
    assert memory.undo().reverted[0].subject == "write: a"


def test_a_revert_keeps_the_next_pointer_and_can_be_reverted(memory, root):
    memory.write("a", "one")
    bad = memory.write("b", "two").commits[0]
    memory.write("c", "three")
    whole = files(root)
    assert memory.revert(bad.id[:7], dry_run=True).changed and files(root) == whole
    taken = memory.revert(bad.id[:7]).commits[0]
    assert memory.read("MEMORY") == "# Memory Index\n- [a](a.md) — one\n- [c](c.md) — three\n"
    assert f"Gitmem-Reverts: {bad.change}" in git(root, "log", "-1")
    again = memory.revert(bad.id)
    assert not again.changed and "reverted already" in again.warnings[0]
    memory.revert(taken.id)
    assert files(root) == whole
    assert not any(commit.reverted for commit in memory.log("b", op="write"))


def test_an_overlap_stops_a_revert_unless_forced(memory, root):
    memory.write("a", "host db\nport 80\n")
    change = memory.write("a", "host db\nport 81\n").commits[0]
    memory.write("a", "host db\nport 82\n")
    head = git(root, "rev-parse", "HEAD")
    with pytest.raises(Conflict, match=r"a\.md.*port 82"):
        memory.revert(change.id)
    assert git(root, "rev-parse", "HEAD") == head
    memory.revert(change.id, force=True)
    assert memory.read("a") == "host db\nport 80\n"


def test_a_session_is_reverted_in_one_commit_a_root(memory, project_dir):
    agent = Memory(project_dir, session="s1")
    agent.write("a", "one\n")
    memory.write("kept", "mine")
    agent.write("a", "two\n")
    agent.write("g", "three", "global")
    change = memory.revert(session="s1")
    assert [commit.scope for commit in change.commits] == ["global", "project"]
    assert len({commit.change for commit in change.commits}) == 1
    assert [topic.id for topic in memory.list()] == ["kept"]


def test_a_promotion_is_one_change_that_undo_reverses(memory, root):
    memory.write("style", "Use tabs.", index_line="house style")
    before = files(root)
    memory.move("style", to="global")
    assert "house style" in memory.read("MEMORY", "global")
    assert [topic.scope for topic in memory.list()] == ["global"]
    memory.undo()
    assert files(root) == before
    assert memory.list("global") == []


def test_a_move_never_overwrites(memory):
    memory.write("a", "one")
    memory.write("b", "two")
    with pytest.raises(InvalidInput, match="already has"):
        memory.move("a", "b")
    memory.move("a", "A")
    assert sorted(topic.id for topic in memory.list()) == ["A", "b"]


def test_restore_brings_back_a_topic_or_a_root(memory, root):
    first = memory.write("a", "one", index_line="given").commits[0]
    then = files(root)
    memory.write("b", "two")
    memory.forget("a")
    memory.restore("a", at=first.id)
    assert memory.read("a") == "one" and "given" in memory.read("MEMORY")
    assert memory.read("b") == "two"
    memory.restore(at=first.id)
    assert files(root) == then
    with pytest.raises(NotFound):
        memory.restore("a", at="2020-01-01")


def test_restoring_the_profile_raises_its_version(memory):
    first = memory.update_profile("work", add="Backend").commits[0]
    memory.update_profile("work", lines=["Frontend"])
    memory.restore("profile", at=first.id)
    assert memory.profile()[::2] == (3, memory.profile(at=first.id).sections)


@pytest.mark.parametrize("seed", range(5))
def test_reverting_gives_the_history_without_that_commit(tmp_path, seed):
    chance = random.Random(seed)
    end = chance.choice(["\n", "\r\n"])
    kinds = [
        lambda m, n: m.write(f"目录/topic {n}", f"fact {n}", index_line=f"about {n}"),
        lambda m, n: m.write("shared", f"added {n}", append=True),
        lambda m, n: m.write("shared", m.read("shared").replace(f"line {n}", f"changed {n}")),
        lambda m, n: m.write("shared", m.read("shared").replace(f"line {n}{end}", "")),
        lambda m, n: m.write(f"old {n}", pinned=True),
        lambda m, n: m.forget(f"old {n}"),
        lambda m, n: m.move(f"old {n}", f"new {n}"),
        lambda m, n: m.move(f"old {n}", to="global"),
        lambda m, n: m.daily(f"entry {n}"),
        lambda m, n: m.update_profile("work", add=f"bullet {n}"),
    ]
    steps = list(enumerate(chance.choices(kinds, k=6), 1))
    left_out = chance.randrange(len(steps))

    def outcome(name, skip):
        (tmp_path / name).mkdir()
        memory = Memory(tmp_path / name, tmp_path / name / "home")
        memory.write("shared", "".join(f"line {n}{end}" for n in range(8)))
        for n, _ in steps:
            memory.write(f"old {n}", f"text {n}\n")
        made = [step(memory, n) for at, (n, step) in enumerate(steps) if at != skip]
        if skip is None:
            memory.revert(made[left_out].commits[0].id)
        found = files(tmp_path / name)
        found.pop("home/memory/profile.md", None)
        return found, memory.profile().sections

    assert outcome("reverted", None) == outcome("without", left_out)


def test_restoring_a_root_to_before_its_history_is_refused(memory, root):
    root.mkdir(parents=True)
    (root / "old.md").write_text("from the older plugin")
    with pytest.raises(NotFound, match="nothing from then"):
        memory.restore(at="today")
    with pytest.raises(NotFound, match="no history yet"):
        memory.read("old", at="today")
    memory.write("a", "one")
    with pytest.raises(NotFound, match="nothing from then"):
        memory.restore(at="2020-01-01")


def test_a_file_that_is_not_text_does_not_stop_a_restore(memory, root):
    memory.write("a", "one")
    [then] = memory.write("b", "two").commits
    memory.write("a", "changed")
    (root / "b.md").write_bytes("缓存".encode("gbk"))
    assert "b.md was left" in memory.restore(at=then.id).warnings[0]
    assert memory.read("a") == "one"
    assert (root / "b.md").read_bytes() == "缓存".encode("gbk")


def test_a_root_that_refuses_stops_a_change_to_both(memory, root):
    memory.write("a", "one")
    memory.write("b", "two")
    memory.move("b", to="global")
    git(root, "checkout", "-q", "--detach")
    for attempt in (lambda: memory.move("a", to="global"), memory.undo):
        with pytest.raises(StoreError, match="detached"):
            attempt()
        assert [topic.id for topic in memory.list("global")] == ["b"]


def test_a_revision_means_the_topic_that_it_changed_and_not_a_namesake(memory):
    memory.write("style", "the project's")
    [then] = memory.write("style", "global, old", "global").commits
    memory.write("style", "global, new", "global")
    assert memory.read("style", at=then.id) == "global, old"
    memory.restore("style", at=then.id)
    assert memory.read("style", "global") == "global, old"


def test_a_session_may_be_named_by_the_start_of_its_id(memory, project_dir):
    for session in ("9b2e47d8-aaaa", "9b2e47d8-bbbb"):
        Memory(project_dir, session=session).write(session[-4:], "Text.")
    with pytest.raises(InvalidInput, match="more than one session"):
        memory.log(session="9b2e47d8")
    assert memory.log(session="9b2e") == []
    memory.revert(session="9b2e47d8-a")
    assert [topic.id for topic in memory.list()] == ["bbbb"]


@pytest.mark.parametrize(
    "moves",
    [[("b", None)], [("b", None), ("c", "global")], [("a", "global"), ("b", "project")]],
    ids=["renamed", "promoted", "there-and-back"],
)
def test_a_revert_follows_a_topic_that_has_moved(memory, moves):
    [first] = memory.write("a", "one\n").commits
    [bad] = memory.write("a", "bad", append=True).commits
    name = "a"
    for new, to in moves:
        memory.move(name, new, to=to)
        name = new
    memory.write("a", "A namesake.\nbad\n")
    memory.revert(bad.id)
    assert (memory.read(name), memory.read("a")) == ("one\n", "A namesake.\nbad\n")
    assert not memory.revert(bad.id).changed
    memory.revert(first.id)
    assert [topic.id for topic in memory.list()] == ["a"]
    assert memory.read("MEMORY") == "# Memory Index\n- [a](a.md) — A namesake.\n"
    assert "](" not in memory.read("MEMORY", "global")


def test_a_move_is_taken_back_after_another_and_with_its_session(memory, root, project_dir):
    agent = Memory(project_dir, session="s1")
    agent.write("a", "one\n")
    before = files(root)
    [moved] = agent.move("a", "b").commits
    memory.move("b", "c")
    [taken] = memory.revert(moved.id).commits
    assert files(root) == before
    memory.revert(taken.id)
    memory.revert(session="s1")
    assert memory.list() == [] and "](" not in memory.read("MEMORY")


def test_a_promotion_is_taken_back_after_a_rename(memory, root):
    memory.write("a", "one\n")
    before = files(root)
    moved = memory.move("a", to="global").commits[0]
    memory.move("a", "b")
    memory.revert(moved.id)
    assert files(root) == before and memory.list("global") == []


def test_a_revert_says_when_dedupe_has_put_the_text_elsewhere(memory):
    [first] = memory.write("staging", "The staging server listens on port 8080.\n").commits
    memory.write("hosts", "The staging server listens on port 8080.\n\n\n")
    [joined] = memory.dedupe().change.commits
    assert f"revert {joined.id[:7]} first" in memory.revert(first.id).warnings[0]
    assert not memory.revert(joined.id).warnings


def test_a_restored_index_points_to_the_topics_of_today(memory):
    memory.write("gone", "Soon forgotten.")
    [then] = memory.write("a", "One.", index_line="old words").commits
    memory.write("a", None, index_line="new words")
    memory.write("later", "Two.", index_line="my words")
    memory.forget("gone")
    memory.restore("MEMORY", at=then.id)
    assert memory.read("MEMORY").splitlines()[1:] == [
        "- [a](a.md) — old words",
        "- [later](later.md) — my words",
    ]
