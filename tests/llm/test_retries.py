"""How often the model is asked after a failure, counted over the client and the worker together."""

import time

import pytest

from gitmem import worker
from gitmem.errors import ModelError
from gitmem.home import queue
from gitmem.llm import route
from tests.chat_server import Cut, Failure, Raw
from tests.learn.conftest import learner  # noqa: F401
from tests.learn.extracting import Learner, fact

# ruff: noqa: F811

PORT = fact("staging", "The staging server listens on port 8443.")
NO_CUES = {"cue_topics_per_day": 0}


@pytest.fixture
def told(learner, project_dir, monkeypatch):
    """A learner with one turn whose job is due."""
    monkeypatch.setattr("gitmem.llm.endpoint._FIRST_PAUSE", 0.001)
    monkeypatch.setattr(route, "lent", [])
    told = Learner(project_dir, learner.server, extraction_debounce_ms=0, **NO_CUES)
    told.say(PORT["quote"])
    return told


def jobs(told):
    return [job for job in queue.waiting(told.project.home) if job.kind == "extract"]


@pytest.mark.parametrize(
    ("reply", "requests", "said"),
    [
        (Failure(402), 1, "Add credit"),
        (Failure(401), 1, "llm.api_key"),
        (Failure(404), 1, "llm.model"),
        (Failure(503), 3, "503"),
        (Cut("{"), 2, "cut off"),
        (Raw(b'{"error": {"code": 402, "message": "Insufficient credits"}}'), 1, "Add credit"),
    ],
)
def test_the_worker_puts_the_job_off_and_flush_does_it(told, reply, requests, said):
    told.server.script = [reply]
    worker.serve(told.project.home)
    worker.serve(told.project.home)
    assert len(told.server.requests) == requests
    assert len(jobs(told)) == 1
    assert said in " ".join(told.memory.status().problems)

    told.answer(PORT)
    assert not told.memory.flush().failed
    assert "8443" in told.memory.read("staging")
    assert not told.memory.status().problems


def test_each_wait_is_twice_as_long_and_the_turns_outlast_the_job(told):
    told.server.script = [Failure(402)]
    minutes = []
    while worker.drain(told.project.home, now=True).failed and jobs(told):
        minutes.append(round((jobs(told)[0].due - time.time()) / 60))
    assert minutes == [10, 20, 40, 80, 160, 320, 640, 1280]
    told.answer(PORT)
    assert told.memory.extract().kept


def test_a_job_is_due_when_retry_after_has_passed(told):
    told.server.script = [Failure(429, headers={"Retry-After": 120})]
    before = time.time()
    assert "429" in worker.flush(told.project).failed[0]
    assert len(told.server.requests) == 1
    assert before + 120 <= jobs(told)[0].due <= time.time() + 120


def test_the_worker_stays_for_a_short_retry_after(told, project_dir):
    def reply(request):
        asked.append(time.time())
        return {"topics": [PORT]} if asked[1:] else Failure(429, headers={"Retry-After": 3})

    asked, told.server.script = [], reply
    limits = {"llm.timeout_ms": 2900, "extraction_debounce_ms": 0}
    Learner(project_dir, told.server, **limits, **NO_CUES).say("Thank you, that is all for now.")
    worker.serve(told.project.home)
    assert len(asked) == 2 and asked[1] - asked[0] >= 3
    assert "8443" in told.memory.read("staging")


def test_nothing_asks_during_retry_after(told):
    told.server.script = [Failure(429, headers={"Retry-After": 120})]
    told.say("The docs are built on Fridays.", session="s2")
    worker.flush(told.project)
    told.say("Thank you, that is all for now.")
    worker.flush(told.project)
    with pytest.raises(ModelError, match="asked for a pause"):
        told.memory.extract()
    assert len(told.server.requests) == 1
    assert len(jobs(told)) == 2


def test_a_prompt_does_not_ask_during_retry_after(told, project_dir):
    told.memory.write("staging", PORT["content"])
    told.server.script = [Failure(429, headers={"Retry-After": 120})]
    memory = Learner(project_dir, told.server, classifier="inline").memory
    assert memory.recall("Which port does the staging server listen on?").hits
    assert memory.recall("Which port does the staging server listen on?").hits
    assert len(told.server.requests) == 1
