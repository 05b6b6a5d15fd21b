"""A topic's text under other names: renamed by hand, joined by dedupe, or repeated by its cues."""

import pytest

from gitmem.errors import SyncError
from gitmem.formats import topic
from gitmem.store.history.message import Actor
from gitmem.store.write.transaction import transact
from tests.store.machines import Machine, holders, settle, stored
from tests.support import git

SECRET = "tulip 7x315"
STEPS = (
    "- Ring the bell at the side entrance of the building\n"
    "- Wait in the lobby until somebody comes down to meet you\n"
    "- Sign the book that lies on the desk by the lifts\n"
    "- Hand the visitor badge back when you leave for the day\n"
)
DOOR = f"{STEPS}- The keypad takes {SECRET}\n"
ROOMY = STEPS.replace("\n- ", "\n\n\n- ")  # of two duplicates, dedupe keeps the one with more lines


@pytest.fixture
def a(tmp_path, remote):
    machine = Machine(tmp_path / "a")
    machine.put("notes", "Lunch is at noon.\n")
    machine.put("door", DOOR)
    machine.sync(remote)
    return machine


@pytest.fixture
def b(tmp_path, a, remote):
    machine = Machine(tmp_path / "b")
    machine.sync(remote)
    return machine


def erased(remote, *machines, text="7x315"):
    found = settle(*machines)
    assert [holders(machine, text) for machine in machines] == [[] for _ in machines]
    assert text.encode() not in stored(remote, reachable=True)
    return found


def commit(machine, scope="global"):
    git(machine.dir(scope), "add", "-A")
    git(machine.dir(scope), "commit", "-qm", "by hand")


def rename(machine, how):
    """`door` becomes `gate`, with edits."""
    old, new = machine.dir() / "door.md", machine.dir() / "gate.md"
    new.write_text(f"# Gate\n{old.read_text().replace('keypad', 'new keypad')}- Shut it gently\n")
    if how == "copied first":
        commit(machine)
    old.unlink()
    if how == "name reused":
        old.write_text("Painted green.\n")
    if how in ("plain Git", "copied first"):
        commit(machine)
    elif how != "uncommitted":
        machine.put("other", "Something else.\n")


def write_cues(machine, name, *cues):
    def edit(draft):
        draft.write(f"{name}.md", topic.with_cues(draft.read(f"{name}.md"), cues))

    transact(machine.project.root("global"), Actor(machine.project), "cues", edit)


HOW = ["editor", "plain Git", "uncommitted", "copied first", "name reused"]


@pytest.mark.parametrize("how", HOW)
def test_a_topic_is_followed_back_through_a_rename_by_hand(a, b, remote, how):
    rename(a, how)
    plan = a.purge("gate", dry_run=True)
    done = a.purge("gate")
    assert "door.md" in plan.roots[0].paths and plan.left == done.left == ()
    found = erased(remote, a, b)
    assert found.get("door.md") == ("Painted green.\n" if how == "name reused" else None)


@pytest.mark.parametrize(("how", "pushed"), [*((how, False) for how in HOW), ("plain Git", True)])
def test_a_rename_by_hand_elsewhere_does_not_bring_the_topic_back(a, b, remote, how, pushed):
    rename(b, how)
    if pushed:
        b.sync()
    b.put("gate", f"Or {SECRET}!\n", append=True)
    b.put("mine", "Unsynced.\n")
    a.purge("door")
    warnings = [*a.sync()[0].warnings, *b.sync()[0].warnings]
    found = erased(remote, a, b)
    assert "gate.md" not in found and found["mine.md"] == "Unsynced.\n"
    assert found.get("door.md") == ("Painted green.\n" if how == "name reused" else None)
    assert any("'gate' were dropped" in warning for warning in warnings)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (f"The code is {SECRET}.\n", f"The door code is {SECRET}, since May.\n"),
        (f"办公室的门禁密码是{SECRET}。\n", f"公司办公室的门禁密码是{SECRET}，五月起。\n"),
    ],
    ids=["English", "Chinese"],
)
def test_a_topic_of_one_line_is_followed_from_another_root(a, old, new):
    a.purge("door")
    a.write("draft", old)
    (a.dir("project") / "draft.md").unlink()
    (a.dir() / "gate.md").write_text(new, encoding="utf-8")
    a.purge("gate")
    assert holders(a, "7x315") == []


def test_a_lookalike_that_was_renamed_at_the_same_time_is_kept(a, b, remote):
    a.put("back door", f"{STEPS}- It is never locked\n")
    settle(a, b)
    for machine in (a, b):
        (machine.dir() / "back door.md").rename(machine.dir() / "back gate.md")
        rename(machine, "editor")
    a.purge("gate")
    assert erased(remote, a, b)["back gate.md"] == f"{STEPS}- It is never locked\n"
    assert "never locked" in git(a.dir(), "log", "-p", "--", "back door.md")


def test_both_names_go_when_two_machines_renamed_it(a, b, remote):
    a.move("door", "gate", "global")
    b.move("door", "porch", "global")
    assert "porch.md" not in settle(a, b)
    a.purge("gate")
    erased(remote, a, b)


def test_a_rename_on_another_branch_or_in_a_stash_goes_too(a):
    rename(a, "uncommitted")
    git(a.dir(), "stash", "-qu")
    git(a.dir(), "switch", "-qc", "side")
    git(a.dir(), "mv", "door.md", "porch.md")
    commit(a)
    git(a.dir(), "switch", "-q", "main")
    a.purge("door")
    assert holders(a, "7x315") == []


@pytest.mark.parametrize("kept", [DOOR, ROOMY], ids=["identical", "similar"])
def test_what_dedupe_joined_into_a_topic_goes_with_it(a, b, remote, kept):
    a.put("lock", kept)
    a.put("bins", "- They are emptied on Monday\n")
    a.put("bins again", "- They are emptied on Monday\n")
    steps = {step.name: step.kept for step in a.dedupe("global").plan}
    assert a.purge(steps.get("door") or steps["lock"]).left == ()
    assert "bins.md" in erased(remote, a, b)
    assert "Monday" in git(a.dir(), "log", "-p", "--", "bins again.md")


def test_a_topic_that_a_revert_took_out_again_is_kept_and_named(a):
    a.put("lock", ROOMY)
    a.dedupe("global")
    a.undo()
    assert a.purge("lock").left == (str(a.dir() / "MEMORY.md"), str(a.dir() / "door.md"))
    assert a.read("door") == DOOR and len(a.log("door")) == 3


def test_what_dedupe_took_for_the_same_exchange_goes_with_it(a):
    for said in ("What does the keypad take?", "What does the keypad take"):
        a.add_exchange(said, f"It takes {SECRET}.")
    a.purge("door")
    (step,) = a.dedupe("archive").plan
    a.purge(f"archive:{step.kept}")
    assert holders(a, "7x315") == []


@pytest.mark.parametrize("pushed", [False, True], ids=["unsynced", "pushed"])
@pytest.mark.parametrize("by", ["dedupe", "hand"])
def test_a_join_elsewhere_does_not_carry_the_text_into_another_topic(a, b, remote, by, pushed):
    own = ROOMY if by == "dedupe" else "Lunch is at one.\n"
    b.put("lock", own)
    settle(b, a)
    if by == "dedupe":
        write_cues(b, "door", "flower and digits")
        assert [step.kept for step in b.dedupe("global").plan] == ["lock"]
    else:
        (b.dir() / "lock.md").write_text(own + DOOR)
        (b.dir() / "door.md").unlink()
    if pushed:
        b.sync()
    b.put("lock", "- Later\n", append=True)
    a.purge("door")
    assert erased(remote, a, b)["lock.md"] == f"{own}- Later\n"


def test_a_duplicate_that_was_joined_into_it_elsewhere_goes_too(a, b, remote):
    b.put("lock", DOOR.replace("- Ring", "* Ring"))
    b.put("door", "- Smile\n", append=True)
    assert [step.kept for step in b.dedupe("global").plan] == ["door"]
    a.purge("door")
    erased(remote, a, b)


def test_an_unsynced_duplicate_keeps_only_its_own_lines(a, b, remote):
    b.put("lock", f"{DOOR}- Smile\n")
    assert [step.kept for step in b.dedupe("global").plan] == ["lock"]
    a.purge("door")
    assert erased(remote, a, b)["lock.md"] == "- Smile\n"


def test_a_copy_that_another_machine_made_is_kept_and_named(a, b):
    b.put("visitors", f"Be kind to them.\n- The keypad takes {SECRET}\n")
    a.purge("door")
    a.sync()
    assert "'visitors' was kept" in b.sync()[0].warnings[0]
    assert SECRET in b.read("visitors")


def test_a_move_to_another_root_elsewhere_is_not_sent(a, b, remote):
    a.write("plans", "None yet.\n")
    for machine in (a, b):
        machine.sync(scope="project")
    b.move("door", to="project")
    a.purge("door")
    a.sync()
    with pytest.raises(SyncError, match="gitmem purge door --scope project"):
        b.sync()
    assert b"7x315" not in stored(remote, reachable=True)
    b.purge("door", "project")
    erased(remote, b, a)


def test_copies_that_only_history_has_are_named(a):
    a.put("visitors", f"Be kind to them.\nSay hello.\nOffer tea.\n- The keypad takes {SECRET}\n")
    a.put("visitors", "Be kind to them.\n")
    a.put("door", "Bricked up.\n")
    assert a.purge("door").left == (f"{a.dir() / 'visitors.md'} (in history)",)


def test_a_topic_that_cannot_be_read_is_named(a):
    (a.dir() / "door.md").write_bytes("门禁".encode("gbk"))
    assert str(a.dir() / "door.md") in a.purge("door").left


def test_cues_that_a_model_wrote_for_a_text_go_with_it(a, b, remote):
    a.purge("door")
    a.put("door", STEPS, cues=["my own cue"])
    a.put("door", f"- The keypad takes {SECRET}\n", append=True)
    write_cues(a, "door", "my own cue", "flower and digits")
    write_cues(a, "notes", "when to eat")
    a.move("door", "gate", "global")
    a.put("safe", f"It opens with {SECRET}.\n")
    settle(a, b)
    b.put("gate", "- Smile\n", append=True)
    write_cues(b, "safe", "flower for the safe")
    a.purge(text=SECRET)
    found = erased(remote, a, b, text="flower")
    cues = {path: topic.parse(found[path], path).cues for path in ("gate.md", "notes.md")}
    assert cues == {"gate.md": ("my own cue",), "notes.md": ("when to eat",)}
    assert found["gate.md"].endswith("takes «purged»\n- Smile\n")
    assert found["safe.md"] == "It opens with «purged».\n"


def test_a_linked_worktree_is_named(a, tmp_path):
    git(a.dir(), "worktree", "add", "-q", tmp_path / "linked")
    assert a.purge("door").left == (str(tmp_path / "linked"),)
