"""While the model has not answered, all else goes on, and its late reply undoes nothing."""

import subprocess
import sys
import threading
import time

import pytest

from gitmem.archive import capture
from tests.learn.extracting import Learner, fact
from tests.support import files, git

SECRET = "heron-7731"
SAID = f"The staging door code is {SECRET} now."


@pytest.fixture
def asked(learner, project_dir):
    """A real worker that waits for the model. Gives the turn's id, and a way to let it finish."""
    hurried = Learner(project_dir, learner.server, cue_topics_per_day=0)
    arrived, released = threading.Event(), threading.Event()

    def reply(request):
        arrived.set()
        released.wait()
        # Like a real model, it can repeat only what it was sent.
        return {"topics": [fact("door", SAID)] if SECRET in request.text else []}

    def finish():
        released.set()
        assert process.wait(60) == 0
        assert not learner.memory.status().failures

    learner.server.script = reply
    learner.memory.write("door", "The door is blue.")
    exchange = hurried.say(SAID)
    capture.end_session(hurried.project, "s1")
    process = subprocess.Popen([sys.executable, "-m", "gitmem.worker", learner.project.home.dir])
    try:
        assert arrived.wait(60)
        yield exchange, finish
    finally:
        released.set()
        process.kill()
        process.wait()


def history(project, scope="project"):
    return git(project.root(scope).dir, "log", "--all", "-p")


def test_a_finished_turn_is_archived_meanwhile(learner, project_dir, asked):
    Learner(project_dir, learner.server, enable_extraction=False).say("And lunch?", session="s2")
    deadline = time.monotonic() + 30
    while "And lunch?" not in history(learner.project, "archive"):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    asked[1]()
    assert SECRET in learner.memory.read("door")


def test_a_purged_text_is_not_brought_back(learner, asked, home):
    learner.memory.purge(text=SECRET)
    asked[1]()
    assert SECRET not in history(learner.project) + history(learner.project, "archive")
    assert [SECRET in request.text for request in learner.server.requests] == [True, False]
    assert not any(SECRET.encode() in p.read_bytes() for p in home.rglob("*") if p.is_file())


def test_a_purged_topic_is_not_brought_back(learner, asked):
    learner.memory.purge("door")
    asked[1]()
    assert "door.md" not in files(learner.project.root("project").dir)


@pytest.mark.parametrize("command", ["purge", "forget"])
def test_nothing_is_learned_from_an_exchange_that_went(learner, asked, command):
    getattr(learner.memory, command)(f"archive:{asked[0]}")
    asked[1]()
    assert SECRET not in history(learner.project) and len(learner.server.requests) == 1
