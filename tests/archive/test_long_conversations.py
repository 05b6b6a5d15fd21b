"""A long session goes on in further files, which cost a turn nothing and read as one."""

import json

import pytest

from gitmem import worker
from gitmem.archive import capture, conversations, exchanges
from gitmem.formats import conversation
from gitmem.home import queue
from gitmem.recall import past_sessions
from gitmem.search import fresh
from gitmem.store.git.objects import Objects
from tests.archive.archived import commits, drain, folder, said, turn
from tests.store.machines import Machine, bare, settle
from tests.support import files

pytestmark = pytest.mark.usefixtures("no_worker")


@pytest.fixture(autouse=True)
def short_parts(monkeypatch):
    monkeypatch.setattr(conversations, "_LIVE_EXCHANGES", 3)


def play(project, numbers, **more):
    names = [turn(project, n, f"Is build {n:03} green?", f"{n:03} is.", **more) for n in numbers]
    drain(project)
    return names


def sizes(project):
    paths = project.root("archive").parts(min(files(folder(project))))
    return [files(folder(project))[path].count("### Question") for path in paths]


def test_a_late_turn_parses_and_stores_no_more_than_an_early_one(project, monkeypatch):
    work = []

    def count(owner, name):
        real = getattr(owner, name)

        def counting(*given, **named):
            work.append(len(given[-1]))
            return real(*given, **named)

        monkeypatch.setattr(owner, name, counting)

    def cost(numbers):
        work.clear()
        for number in numbers:
            play(project, [number])
        return sum(work)

    # Otherwise a file as new as the clock's last tick is read again, which depends on timing.
    monkeypatch.setattr(fresh, "is_settled", lambda status, now: True)
    count(conversation, "parse")
    count(Objects, "add_blob")
    play(project, range(3))
    early = cost(range(3, 6))
    play(project, range(6, 60))
    assert 0 < cost(range(60, 63)) < 1.2 * early


def test_a_backlog_is_one_commit_with_the_same_result(project):
    for number in range(30):
        turn(project, number, f"Question {number}?", "Started.")
        turn(project, number, "", f"Done {number}.")
        turn(project, number % 2, session="short")
    drain(project)
    long = [it for it in said(project) if it[0] != "Which queue?"]
    assert long == [(f"Question {number}?", f"Done {number}.") for number in range(30)]
    assert len(commits(project)) == 3 and commits(project)[-1].endswith("and 27 more")


def test_a_bad_job_does_not_hold_up_its_backlog(project, memory):
    for number in range(22):
        turn(project, number)
    bad = queue.waiting(project.home)[5]
    queue.save(bad._replace(payload=bad.payload | {"exchange": {"id": "x"}}))
    assert len(worker.drain(project.home, now=True).failed) == 1
    assert memory.counts("archive").exchanges == 21


def test_a_retry_or_a_later_answer_finds_its_turn_in_an_earlier_part(project, memory):
    name = turn(project, 0, "Fix it", "Fixed.")
    [job] = queue.waiting(project.home)
    play(project, range(1, 7))
    exchanges.commit_turn(project, job.payload)
    turn(project, 0, "", "Fixed and tested.")
    drain(project)
    assert sizes(project) == [3, 3, 1] and memory.exchange(name).answer == "Fixed and tested."


def test_the_parts_are_read_as_one_conversation(project, memory):
    names = play(project, range(10), title="Builds")
    capture.retitle(project, "s1", "Green builds")
    memory.forget_exchanges(names[3:6])  # a whole part
    drain(project)
    left = names[:3] + names[6:]
    assert {memory.exchange(name).titles for name in left} == {("Builds", "Green builds")}
    assert memory.counts("archive").conversations == 1
    for path in (*memory.files("exchange", "archive"), memory.exchange(names[0]).path):
        assert [it.id for it in memory.conversation(path).exchanges] == left
    assert len(memory.files("exchange", "archive")) == 1

    waiting = turn(project, 10)
    [session] = past_sessions.latest(project, (0, float("inf")), (), wait=True)
    assert [it.id for it in session.exchanges] == [*left, waiting]
    assert session.paths == {name: memory.exchange(name).path for name in left}


def test_an_answer_stays_in_one_file_with_the_turn_that_takes_it_back(project):
    play(project, range(3))
    turn(project, 3, "It still fails.", "I was wrong: the real cause is the cache.")
    play(project, [4])
    assert sizes(project) == [4, 1]


def test_a_session_that_another_machine_imported_whole_is_merged_without_repeats(tmp_path):
    one, two = Machine(tmp_path / "one"), Machine(tmp_path / "two")
    names = play(one.project, range(7))
    (tmp_path / "export.json").write_text(json.dumps(one.export()))
    two.import_(tmp_path / "export.json")
    two.correct(names[1], annotation="Only on Linux.")
    assert (sizes(one.project), sizes(two.project)) == ([3, 3, 1], [7])
    remote = bare(tmp_path / "remote.git")
    for machine in (one, two, one):
        machine.sync(remote, "archive")
    settle(one, two, scope="archive")
    assert sizes(one.project) == [3, 3, 1]
    assert one.exchange(names[1]).annotation == "Only on Linux."
