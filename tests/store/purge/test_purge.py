import os
import shutil
import threading

import pytest

from gitmem import Memory, worker
from gitmem.archive import capture
from gitmem.errors import InvalidInput, NotFound, StoreError
from gitmem.home import disk, failures
from gitmem.recall import inject
from gitmem.store.purge import finish
from gitmem.store.write import followup
from tests.store.machines import Machine, holders
from tests.support import FIXTURES, assert_sound, git

SECRET = "tulip-7315"
KEPT = "--format=%an %at %cn %ct %(trailers:only,unfold)"


@pytest.fixture
def a(tmp_path, monkeypatch, no_worker):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    return Machine(tmp_path / "a")


def gone(machine, text=SECRET):
    assert holders(machine, text) == []
    for root in machine.project.roots("all"):
        if root.head():
            assert_sound(root.dir)


def test_a_topic_goes_and_the_rest_of_history_stays(a):
    first = a.put("first", "Before it.\n").commits[0]
    a.put("office/door", f"The code is {SECRET}.\n")
    later = a.put("later", "After it.\n").commits[0]
    a.put("office/door", f"Still {SECRET}.\n", append=True)
    git(a.dir(), "gc", "-q")
    a.forget("office/door", "global")
    assert a.search(SECRET) == [] and a.search("later")
    before = git(a.dir(), "log", KEPT)
    (done,) = a.purge("office/door").roots
    assert (done.scope, done.commits, done.paths) == ("global", 4, ("MEMORY.md", "office/door.md"))
    gone(a)
    assert git(a.dir(), "log", KEPT, "HEAD~") == before
    assert [a.log()[0].op, a.log()[-1].id] == ["purge", first.id]
    assert a.undo().commits[0].reverts == (later.change,)
    assert sorted(a.files()) == ["MEMORY.md", "first.md"]


def test_a_dry_run_changes_nothing_and_says_the_same(a):
    a.put("door", f"{SECRET}\n")
    a.write("door", "Another topic.\n")
    head = a.head()
    plan = a.purge("door", "global", dry_run=True)
    assert a.head() == head and SECRET in a.read("door", "global")
    assert plan.roots == a.purge("door", "global").roots
    assert a.read("door") == "Another topic.\n"


def test_a_topic_is_followed_back_through_its_moves_but_not_to_a_namesake(a):
    a.write("draft", "An earlier namesake.\n")
    a.forget("draft")
    a.write("draft", f"It was {SECRET} at first.\n")
    a.write("draft", f"Then {SECRET} again.\n")
    a.move("draft", "door")
    a.write("draft", "A later namesake.\n")
    a.move("door", to="global")
    (a.dir() / "door.conflict-0123abcd.md").write_text(f"A copy of {SECRET}.\n")
    a.purge("door", "global")
    gone(a)
    assert a.read("draft") == "A later namesake.\n" and "draft.md" in a.read("MEMORY")
    assert "An earlier namesake" in git(a.dir("project"), "log", "-p", "--", "draft.md")


def test_a_global_topic_is_not_taken_for_a_forgotten_namesake(a):
    a.put("door", "Painted green.\n")
    a.write("door", f"The code is {SECRET}.\n")
    a.forget("door", "project")
    with pytest.raises(InvalidInput, match="--scope project"):
        a.purge("door")
    a.purge("door", "project")
    gone(a)
    assert a.read("door") == "Painted green.\n"


def test_a_text_goes_from_every_root_and_from_all_state(a, tmp_path):
    (tmp_path / "a/other").mkdir()
    other = Memory(tmp_path / "a/other", a.project.home)
    other.daily(f"Changed it to {SECRET}")
    a.put(f"about {SECRET}", f"---\ntitle: {SECRET}\n---\nThe door code is {SECRET}, not 1234.\n")
    a.update_profile("focus", add=f"记住{SECRET}这个门禁码")
    a.add_exchange(f"Is it {SECRET}?", f"Yes:\n{SECRET}", title=f"On {SECRET}")
    capture.end_turn(a.project, capture.Turn("codex", "s1", "t1", f"Use {SECRET}", "Done."))
    capture.note_prompt(a.project, "s1", "t2", f"Again {SECRET}")
    assert SECRET in inject.preview(a.project, f"what is the door code {SECRET}").text
    failures.record(a.project.home, "extract", f"The model said {SECRET}.")
    assert len(a.search(SECRET, "all")) >= 3
    done = a.purge(text=f"{SECRET}\r\n")
    assert [root.scope for root in done.roots] == ["global", "archive", "project"]
    gone(a)
    assert "The door code is «purged», not 1234." in a.read("about «purged»")
    assert [(topic.id, topic.title) for topic in a.list()] == [("about «purged»", "«purged»")]
    assert a.profile().sections["当前关注"] == ["记住«purged»这个门禁码"]
    assert not worker.flush(a.project).failed
    assert {hit.question for hit in a.search("purged", "archive")} == {
        "Is it «purged»?",
        "Use «purged»",
    }
    gone(a)


@pytest.mark.parametrize(
    "text", ['pa"ss\\wo[r]d-7x315', "first line-7x315\nsecond line", "café-7x315"]
)
def test_a_text_is_found_however_a_file_spells_it(a, text):
    a.add_exchange(text, text.replace("\n", "\r\n"), title=text)
    a.daily(text)
    a.put("title", f"# {text}\n")
    a.put("quoted", "> " + text.replace("\n", "\r\n> ").replace("é", "e\u0301"))
    a.purge(text=text)
    gone(a, "7x315")


def test_the_start_of_a_text_goes_from_a_summary_that_was_cut(a):
    a.put("door", f"{'word ' * 22}{SECRET}-and-a-long-tail-that-is-cut\n")
    assert SECRET in a.files()["MEMORY.md"] and "is-cut" not in a.files()["MEMORY.md"]
    a.purge(text=f"{SECRET}-and-a-long-tail-that-is-cut")
    gone(a)


def test_two_names_that_become_one_both_stay(a):
    for name in ("alice", "bobby"):
        a.put(name, f"Number {len(a.list())}\n")
        a.purge(text=name)
        gone(a, name)
    assert {"Number 0\n", "Number 1\n"} < set(a.files().values())


def test_an_exchange_goes_from_its_conversation_and_from_the_queue(a):
    for turn, said in enumerate(["Which port?", f"Is it {SECRET}?", "Which host?"]):
        capture.end_turn(a.project, capture.Turn("codex", "s1", str(turn), said, "That one."))
    worker.flush(a.project)
    capture.end_turn(a.project, capture.Turn("codex", "s1", "3", "And rose-2208?", "No."))
    a.purge(f"archive:{capture.exchange_id('s1', '1')}")
    a.purge(capture.exchange_id("s1", "3"))
    worker.flush(a.project)
    gone(a)
    gone(a, "rose-2208")
    assert {hit.question for hit in a.search("port host", "archive")} == {
        "Which port?",
        "Which host?",
    }


def test_state_is_purged_under_the_names_that_earlier_releases_gave_it(a, gitmem):
    a.put("door", f"The code is {SECRET}.\n")
    deleted = ["why.json", "sessions/s.recall.json", "sessions/s.extraction.json"]
    for name in deleted:
        disk.save_json(a.project.state(name), {"fragment": SECRET[:5]})
    other = a.project.state("sessions", "s.unknown.json")
    disk.save_json(other, {"text": f"It is {SECRET}."})
    # In a new process, which has imported none of the modules that use this state.
    gitmem("--home", a.project.home.dir, "purge", "--text", "--yes", input=SECRET)
    recall = "sessions/s.recall.json"
    assert [name for name in deleted if os.path.exists(a.project.state(name))] == [recall]
    assert disk.load_json(a.project.state(recall)) == {"opened": False, "retractions": []}
    assert disk.load_json(other) == {"text": "It is «purged»."}


def test_what_plain_git_holds_is_purged_and_kept(a):
    a.put("door", f"The code is {SECRET}.\n")
    git(a.dir(), "tag", "-am", f"with {SECRET}", "v1")
    git(a.dir(), "branch", "side")
    (a.dir() / "door.md").write_text(f"Stashed {SECRET}.\n")
    git(a.dir(), "stash", "-q")
    git(a.dir(), "commit", "-q", "--allow-empty", "-m", f"about {SECRET}")
    git(a.dir(), "gc", "-q")
    a.purge(text=SECRET)
    gone(a)
    assert git(a.dir(), "show", "v1:door.md", "side:door.md") == "The code is «purged».\n" * 2
    assert git(a.dir(), "show", "stash@{0}:door.md") == "Stashed «purged».\n"


def test_a_text_that_no_commit_of_the_branch_holds(a):
    a.put("notes", "One.\n")
    head = a.head()
    a.put("door", f"{SECRET}\n")
    git(a.dir(), "reset", "-q", "--hard", head)
    a.purge(text=SECRET)
    gone(a)
    assert a.head() == head
    key = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    (a.dir() / "typed.md").write_text(f"The token is {key}\n")
    a.search("token")
    a.purge(text=key)
    assert holders(a, key) == [] and a.read("typed") == "The token is «purged»\n"


def test_copies_that_it_leaves_are_named(a):
    shutil.copytree(FIXTURES / "dsh-memory-db/project/.dsh", a.folder / "shop/.dsh")
    old = a.dir("archive") / "memory.json"
    a.import_(old)
    assert a.purge("m1-mtl8yudt").left == (str(old),)
    line = f"The office door code is {SECRET}"
    a.put("door", f"- {line}\n")
    a.daily(line)
    (a.dir() / "door.md~").write_text(line)
    (log,) = a.dir("project").glob("2*.md")
    assert a.purge("door").left == (str(a.dir() / "door.md~"), str(log))
    assert a.purge(text=SECRET).left == (str(a.dir() / "door.md~"),)
    with pytest.raises(NotFound, match=r"door\.md~"):
        a.purge(text=SECRET)


def test_a_folder_that_was_never_adopted(a):
    shutil.copytree(FIXTURES / "dsh-plugin-memory/dsh-home", a.folder / "home")
    with (a.dir() / "profile.md.bak").open("a", encoding="utf-8") as file:
        file.write(f"- {SECRET}\n")
    assert a.purge(text=SECRET, dry_run=True).roots and a.head() is None
    a.purge(text=SECRET)
    gone(a)


@pytest.mark.parametrize("text", ["", "abc", " \n", "purge", "x" * 70_000])
def test_a_text_that_cannot_be_erased_is_refused(a, text):
    with pytest.raises(InvalidInput):
        a.purge(text=text)


def test_nothing_to_erase_makes_no_commit_and_no_root(a):
    head = a.put("door", "Open.\n").commits[0].id
    for what in ({"topic": "dor"}, {"topic": "archive:abc"}, {"text": SECRET}):
        with pytest.raises(NotFound):
            a.purge(**what)
    assert a.head() == head and not (a.folder / "shop/.dsh").exists()


def test_a_root_that_cannot_be_written_does_not_stop_the_others(a):
    a.put("door", f"{SECRET}\n")
    a.write("door", f"{SECRET}\n")
    git(a.dir(), "switch", "-q", "--detach")
    with pytest.raises(StoreError, match=r"detached.*purge again"):
        a.purge(text=SECRET)
    assert a.read("door", "project") == "«purged»\n"


@pytest.mark.parametrize("then", ["flush", "write"])
def test_later_work_finishes_a_purge_that_stopped_after_its_commit(a, monkeypatch, then):
    a.put("door", f"{SECRET}\n")
    with monkeypatch.context() as patch:
        patch.setattr(finish, "finish_purge", lambda *_: None)
        patch.setattr(followup, "schedule", lambda *_, **__: None)
        a.purge("door")
    assert holders(a, SECRET)
    if then == "flush":
        worker.flush(a.project)
    else:
        a.put("next", "One more.\n")
        worker.drain(a.project.home)
    gone(a)


def test_writers_lose_nothing_beside_a_purge(a):
    a.put("door", f"{SECRET}\n")
    writer = threading.Thread(target=lambda: [a.put(f"n{n}", f"{n}\n") for n in range(20)])
    writer.start()
    a.purge("door")
    writer.join()
    gone(a)
    assert len(a.list()) == 20
