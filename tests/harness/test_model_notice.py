import time

from gitmem import Memory, worker
from gitmem.archive import capture
from gitmem.harness import events
from gitmem.home import failures


def turn_ends(memory, harness):
    memory.configure("llm.provider", "harness")
    project = Memory(memory.project.dir).project
    turn = capture.Turn(harness, "s1", "1", "Staging listens on port 8443.", "Noted, thank you.")
    capture.end_turn(project, turn)
    return project


def start(project):
    return events.start_session(events.Session(project, "codex", "s2"))


def test_a_failure_that_was_given_up_is_told_once_for_each_cause(memory, no_worker):
    project = turn_ends(memory, "other")
    failures.record(project.home, "extract", "Busy.")
    assert not start(project)  # the job may yet succeed
    worker.drain(project.home, now=True)
    assert "other lends gitmem no model" in start(project)
    assert not start(project)
    failures.record(project.home, "extract", "Not logged in (request a1).")
    assert "Not logged in" in start(project)
    failures.record(project.home, "extract", "Not logged in (request b2).")
    assert not start(project)


def test_a_turn_that_waits_is_told_of_after_an_hour(memory, no_worker, monkeypatch):
    project = turn_ends(memory, "codex")
    worker.drain(project.home, now=True)
    assert not start(project)
    later = time.time() + 3700
    monkeypatch.setattr(time, "time", lambda: later)
    assert "kept no transcript" in start(project)
    assert not start(project)
