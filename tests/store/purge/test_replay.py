"""A purge on its way to other machines."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from gitmem import worker
from gitmem.archive import capture
from gitmem.errors import SyncError
from gitmem.home import queue
from gitmem.store.purge import finish
from gitmem.store.remote import transport
from tests.store.machines import Machine, clone, holders, settle, stored
from tests.support import git

SECRET = "tulip 7x315"  # the x keeps a commit id from holding the code by chance
EITHER = pytest.mark.parametrize("what", [{"text": SECRET}, {"topic": "door"}], ids=str)


@pytest.fixture
def a(tmp_path, remote):
    machine = Machine(tmp_path / "a")
    machine.put("notes", "one\ntwo\n")
    machine.put("door", f"The code is {SECRET} {SECRET}.\nKnock first.\n")
    machine.sync(remote)
    return machine


@pytest.fixture
def b(tmp_path, a, remote):
    machine = Machine(tmp_path / "b")
    machine.sync(remote)
    assert machine.search("tulip")
    return machine


def erased(remote, *machines, text="7x315", scope="global"):
    found = settle(*machines, scope=scope)
    assert [holders(machine, text) for machine in machines] == [[] for _ in machines]
    assert text.encode() not in stored(remote, reachable=True)
    return found


@EITHER
@pytest.mark.parametrize("pushed", [False, True], ids=["unsynced", "moved unseen"])
def test_the_other_machine_keeps_its_work_and_loses_the_text(a, b, remote, what, pushed):
    b.put("notes", "a tulip\n", append=True)
    b.put("door", f"Or {SECRET}!\n", append=True)
    b.move("door", "gate", "global")
    (b.dir() / "typed.md").write_text("By hand.\n")
    if pushed:
        b.sync()
    a.purge(**what)
    a.put("after", "Later.\n")
    first, second = a.sync()[0], b.sync()[0]
    assert (first.purge, second.purge) == ("sent", "received")
    found = erased(remote, a, b)
    assert found["notes.md"] == "one\ntwo\na tulip\n" and {"typed.md", "after.md"} < set(found)
    if "text" in what:
        assert found["gate.md"] == "The code is «purged» «purged».\nKnock first.\nOr «purged»!\n"
    else:
        assert "gate" not in found["MEMORY.md"] and "gate.md" not in found
        assert "'door' were dropped" in (first if pushed else second).warnings[0]
    assert len(a.log("notes")) == 2


def test_edits_made_elsewhere_under_a_topics_old_name_go_with_it(a, b, remote):
    a.move("door", "gate", "global")
    for line in ("One.\n", "Two.\n"):
        b.put("door", line, append=True)
    a.put("notes", "three\n", append=True)
    assert settle(a, b)["gate.md"].endswith("One.\nTwo.\n")
    a.purge("gate")
    erased(remote, a, b)


def test_a_new_topic_under_a_purged_name_is_kept(a, b, remote):
    b.forget("door", "global")
    b.put("door", "Painted green.\n")
    a.purge("door")
    found = erased(remote, a, b)
    assert found["door.md"] == "Painted green.\n" and "Painted green" in found["MEMORY.md"]


def test_the_push_fails_rather_than_overwrite_what_it_has_not_seen(a, b, remote, monkeypatch):
    a.purge(text=SECRET)
    push = transport._Folder.push

    def after_the_other(*arguments, **named):
        monkeypatch.setattr(transport._Folder, "push", push)
        b.put("late", f"Just in time: {SECRET}\n")
        b.sync()
        push(*arguments, **named)

    b.put("early", "First.\n")
    b.sync()
    with pytest.raises(SyncError, match="nothing was pushed"):
        a.sync(pull=False)
    monkeypatch.setattr(transport._Folder, "push", after_the_other)
    assert erased(remote, a, b)["late.md"] == "Just in time: «purged»\n"


def test_a_machine_that_missed_several_purges(a, b, remote, tmp_path):
    a.put(f"of {SECRET}", "Line of rose-2208 and\nmore words here.\n")
    settle(a, b)
    b.put(f"of {SECRET}", f"rose-2208, {SECRET}\n", append=True)
    b.put("notes", "more words here. Line of rose-2208 and more words\n", append=True)
    for what in ({"text": "rose-2208 and\nmore"}, {"text": SECRET}, {"topic": "door"}):
        a.purge(**what)
        a.sync()
    found = erased(remote, a, b)
    assert found["of «purged».md"] == "Line of «purged» words here.\nrose-2208, «purged»\n"
    assert found["notes.md"].endswith("more words here. Line of «purged» words\n")


@EITHER
def test_when_both_purged_the_second_is_told_to_repeat(a, b, remote, what):
    a.put("safe", "It opens with rose-2208.\n")
    settle(a, b)
    b.put("door", f"Again {SECRET}.\n", append=True)
    b.put("mine", "Unsynced.\n")
    a.purge(**what)
    b.purge(text="rose-2208")
    a.sync()
    with pytest.raises(SyncError, match="Repeat that `gitmem purge`"):
        b.sync()
    assert b.status().roots[0].sync.repeat_purge
    b.purge(text="rose-2208")
    assert b.sync()[0].warnings == ()
    erased(remote, a, b)
    assert erased(remote, a, b, text="rose-2208")["mine.md"] == "Unsynced.\n"


@pytest.mark.parametrize("by", ["exchange", "text"])
def test_a_conversation_that_went_on_elsewhere(a, b, remote, by):
    def turn(machine, number, said):
        capture.end_turn(machine.project, capture.Turn("codex", "s1", number, said, "Yes."))
        worker.drain(machine.project.home, now=True)

    turn(a, "1", 'Is it "rose"\n2208?')
    for machine in (a, b):
        machine.sync(scope="archive")
    turn(b, "2", "And the port?")
    if by == "text":
        a.purge(text='"rose"\n2208')
    else:
        a.purge(f"archive:{capture.exchange_id('s1', '1')}")
    erased(remote, a, b, text='"rose"', scope="archive")
    assert [hit.question for hit in a.search("port", "archive")] == ["And the port?"]


def test_the_queue_is_cleaned_and_what_is_out_of_reach_is_named(a, b):
    b.write("local", f"Here too: {SECRET}\n")
    capture.end_turn(b.project, capture.Turn("codex", "s1", "1", f"Try {SECRET}", "Yes."))
    git(b.dir(), "tag", "old")
    a.purge(text=SECRET)
    a.sync()
    warnings = " ".join(b.sync()[0].warnings)
    assert f"{b.dir('project')} is not synced" in warnings and "refs/tags/old" in warnings
    assert all(str(b.dir("project")) in str(place) for place in holders(b, SECRET))


@pytest.mark.parametrize("then", ["purge", "push"])
def test_another_root_does_not_send_the_text_back(a, b, remote, then):
    for machine in (a, b):
        machine.sync(scope="project")
    b.write("quoted", f"It was {SECRET}.\n")
    a.purge(text=SECRET)
    a.sync()
    for _ in range(2):
        with pytest.raises(SyncError, match=r"Nothing was sent.*purge --text"):
            b.sync()
    assert b"7x315" not in stored(remote, reachable=True)
    if then == "purge":
        b.purge(text=SECRET)
        assert erased(remote, b, a, scope="project")["quoted.md"] == "It was «purged».\n"
    else:
        assert b.sync(scope="project", pull=False)[0].sent == 1
    assert [each.warnings for each in b.sync()] == [(), ()]


def test_a_root_that_gets_the_purge_too_is_not_withheld(a, b, remote):
    a.write("quoted", f"It was {SECRET}.\n")
    for machine in (a, b):
        machine.sync(scope="project")
    b.write("again", f"Still {SECRET}.\n")
    a.purge(text=SECRET)
    a.sync()
    assert [each.warnings for each in b.sync()] == [(), ()]
    assert erased(remote, a, b, scope="project")["again.md"] == "Still «purged».\n"


def test_a_purge_is_pulled_before_an_earlier_root_is_sent(a, b, remote):
    a.write("safe", "It opens with rose-2208.\n")
    for machine in (a, b):
        machine.sync(scope="project")
    b.put("quoted", "It was rose-2208.\n")
    a.purge(text="rose-2208")
    a.sync()
    with pytest.raises(SyncError, match="holds a text that another machine purged"):
        b.sync()
    assert b"rose-2208" not in stored(remote, reachable=True)


@pytest.mark.parametrize("again", [False, True], ids=["bare sync", "the set-up command"])
def test_every_sync_names_the_topics_that_are_still_withheld(a, b, remote, again):
    text = "The safe opens with rose-2208.\n"
    a.write("safe", text)
    for machine in (a, b):
        machine.sync(remote, scope="all")
    b.sync(scope="project")
    b.put("my safe", text)
    b.forget("my safe", "global")
    a.purge("safe")
    a.sync()
    for _ in range(2):
        with pytest.raises(SyncError) as refused:
            b.sync(remote, scope="all") if again else b.sync()
        assert str(refused.value).count("`gitmem purge 'my safe' --scope global`") == 1
        assert "--text" not in str(refused.value)
    assert b"rose-2208" not in stored(remote, reachable=True)
    b.purge("my safe", "global")
    assert [each.warnings for each in b.sync()] == [(), ()]
    assert b"rose-2208" not in stored(remote, reachable=True)


def test_a_hanging_background_sync_holds_up_only_its_own_root_and_says_so(a, monkeypatch):
    hanging, released = threading.Event(), threading.Event()
    connect, told = transport.connect, []

    def hang(*arguments):
        hanging.set()
        assert released.wait(60)
        return connect(*arguments)

    a.write("local", "Never synced.\n")
    a.configure("sync.auto", True)
    queue.enqueue(a.project, "sync", key="sync")
    monkeypatch.setattr(transport, "connect", hang)
    with ThreadPoolExecutor(1) as thread:
        draining = thread.submit(worker.drain, a.project.home)
        assert hanging.wait(60)
        a.purge("local", progress=told.append)
        assert not told and not draining.done()
        a.purge("door", progress=lambda line: (told.append(line), released.set()))
    assert told == [f"{a.dir()} is still being synced or purged. Waiting for that to end."]
    assert not holders(a, SECRET)


def test_a_sync_that_stopped_before_erasing_is_finished_by_the_next(a, b, remote, monkeypatch):
    a.purge(text=SECRET)
    a.sync()
    with monkeypatch.context() as patch:
        patch.setattr(finish, "finish_purge", lambda *_: None)
        b.sync()
    assert holders(b, SECRET)
    erased(remote, a, b)


@pytest.mark.parametrize("how", ["forced", "merged", "pulled in a root"])
def test_old_history_that_plain_git_brings_back_is_erased_again(a, b, remote, tmp_path, how):
    plain = b.dir() if how == "pulled in a root" else clone(remote, tmp_path / "plain")
    (plain / "plain.md").write_text("By hand.\n")
    git(plain, "add", "-A")
    git(plain, "commit", "-qm", "by hand")
    a.purge(text=SECRET)
    a.sync()
    if how != "forced":
        git(plain, "pull", "-q", "--no-rebase", "-Xtheirs")
    if how != "pulled in a root":
        git(plain, "push", "-qf")
    assert erased(remote, b, a)["plain.md"] == "By hand.\n"


@pytest.fixture
def commit(monkeypatch):
    """Plain commits that agree in author, time and message."""
    for who in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{who}_DATE", "1700000000 +0000")

    def commit(machine, path, text):
        (machine.dir() / path).write_text(text)
        git(machine.dir(), "add", "-A")
        git(machine.dir(), "commit", "-qm", "by hand")

    return commit


@EITHER
@pytest.mark.parametrize("pushed", [False, True], ids=["unsynced", "pushed"])
def test_commits_that_differ_only_in_content_are_not_paired(a, b, remote, commit, what, pushed):
    commit(a, "from a.md", "A's.\n")
    commit(b, "from b.md", "B's.\n")
    if pushed:
        b.sync()
    a.purge(**what)
    assert a.sync()[0].warnings == b.sync()[0].warnings == ()
    assert {"from a.md", "from b.md"} < set(erased(remote, a, b))


@pytest.mark.parametrize("pushed", [False, True], ids=["unsynced", "pushed"])
@pytest.mark.parametrize("what", [{"text": "rose-2208"}, {"topic": "safe"}], ids=str)
def test_a_commit_that_only_looks_purged_is_kept_and_named(a, b, remote, commit, what, pushed):
    path = "safe.md" if "text" in what else "mine.md"
    commit(a, "safe.md", "It opens with rose-2208.\n")
    commit(b, path, "It opens with a kick.\n")
    if pushed:
        b.sync()
    a.purge(**what)
    first, second = a.sync()[0], b.sync()[0]
    assert "Could not tell whether" in (first if pushed else second).warnings[0]
    assert "a kick" in "".join(erased(remote, a, b, text="rose-2208").values())


@pytest.mark.parametrize("by", ["gitmem", "plain Git"])
def test_a_topic_that_only_plain_git_committed_is_erased(a, b, remote, commit, by):
    commit(a, "safe.md", "It opens with rose-2208.\n")
    if by == "gitmem":
        settle(a, b)
    else:
        git(a.dir(), "push", "-q")
        git(b.dir(), "pull", "-q")
    a.purge("safe")
    assert a.sync()[0].warnings == b.sync()[0].warnings == ()
    erased(remote, a, b, text="rose-2208")


def test_what_was_amended_into_a_synced_commit_is_kept(a, b, remote, monkeypatch):
    name, email, time = git(b.dir(), "log", "-1", "--format=%cn%n%ce%n%cI").splitlines()
    for key, value in {"NAME": name, "EMAIL": email, "DATE": time}.items():
        monkeypatch.setenv(f"GIT_COMMITTER_{key}", value)
    (b.dir() / "mine.md").write_text("Amended.\n")
    git(b.dir(), "add", "-A")
    git(b.dir(), "commit", "-q", "--amend", "--no-edit")
    a.purge("door")
    assert erased(remote, a, b)["mine.md"] == "Amended.\n"


@EITHER
@pytest.mark.parametrize("to", ["HEAD~", "origin/main"])
def test_a_machine_that_was_reset_keeps_no_old_objects(a, b, remote, what, to):
    a.purge(**what)
    a.sync()
    git(b.dir(), "fetch", "-q")
    git(b.dir(), "reset", "-q", "--hard", to)
    assert b.sync()[0].purge == "received"
    erased(remote, a, b)
    assert b.sync()[0].purge == ""


@EITHER
def test_branches_tags_and_stashes_are_kept_without_the_text(a, b, remote, what):
    git(b.dir(), "tag", "-am", "first", "v1")
    git(b.dir(), "switch", "-qc", "side")
    (b.dir() / "notes.md").write_text("On a branch.\n")
    git(b.dir(), "commit", "-qam", "side")
    git(b.dir(), "switch", "-q", "main")
    (b.dir() / "notes.md").write_text("Stashed.\n")
    (b.dir() / "door.md").write_text(f"Still {SECRET}.\n")
    git(b.dir(), "stash", "-q")
    git(b.dir(), "reset", "-q", "--hard", "HEAD~")
    a.purge(**what)
    erased(remote, a, b)
    shown = git(b.dir(), "show", "v1:notes.md", "side:notes.md", "stash@{0}:notes.md")
    assert shown == "one\ntwo\nOn a branch.\nStashed.\n"


@pytest.mark.parametrize("has_remote", [True, False])
def test_another_root_does_not_send_a_text_that_it_has_forgotten(a, b, remote, has_remote):
    b.write("other", "It opens with rose-2208.\n")
    if has_remote:
        b.sync(scope="project")
    b.write("quoted", f"It was {SECRET}.\n")
    b.forget("quoted")
    a.purge(text=SECRET)
    a.sync()
    b.sync(scope="global")
    # A purge of something else is no reason to send it.
    b.purge("other")
    with pytest.raises(SyncError, match="Nothing was sent"):
        b.sync(scope="project")
    assert b"7x315" not in stored(remote, reachable=True)
    b.purge(text=SECRET)
    b.sync(scope="project")
    erased(remote, a, b)
