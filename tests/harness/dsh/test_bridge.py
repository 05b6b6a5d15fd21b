"""The Python child, spoken to as the plugin does, in cases that are hard to stage in DSH."""

import itertools
import json
import os
import threading

import pytest

from gitmem import worker
from gitmem.archive import schedule
from gitmem.harness.dsh import bridge
from gitmem.harness.dsh.wire import Wire
from gitmem.home import config, failures, queue
from gitmem.home.project import Home
from gitmem.learn import cue_writer, prompt
from tests.support import files, git

NOTE = "Staging deploys go through the zephyr bastion on port 2222."
QUESTION = "Which bastion do staging deploys go through?"
BOTH = ["memory-entry", "memory-relevance"]


class Plugin:
    """DSH's end of the wire. Its model never answers."""

    def __init__(self, home, folder):
        (theirs, self._asks), (self._answers, ours) = (
            (os.fdopen(read, "rb"), os.fdopen(write, "wb", 0))
            for read, write in (os.pipe(), os.pipe())
        )
        self._files = (theirs, self._answers, ours)
        self._folder = str(folder)
        self._ids = itertools.count(1)
        self._serving = threading.Thread(target=bridge.Bridge(Wire(theirs, ours), home).serve)
        self._serving.start()

    def call(self, method, session="one", **params):
        id = next(self._ids)
        params = {"session": session, "cwd": self._folder, **params}
        request = {"id": id, "method": method, "params": params}
        self._asks.write(json.dumps(request).encode() + b"\n")
        replies = map(json.loads, self._answers)
        return next(r for r in replies if r["id"] == id and r.keys() & {"result", "error"})

    def step(self, *prompts, session="one", seen=(), **log):
        log = {"compaction": None, "notices": list(seen), **log}
        route = {"provider": "route", "model": "model"}
        reply = self.call("step", session, prompts=prompts, log=log, route=route, window={})
        return reply["result"]["notices"]

    def turn(self, number, *said, reason="completed"):
        messages = [{"from": who, "text": text} for who, text in said]
        self.call("turn", turn=number, reason=reason, messages=messages, titles=[], fetched=[])

    def close(self):
        self._asks.close()
        self._serving.join()
        for file in self._files:
            file.close()


@pytest.fixture
def plugin(home, project_dir, memory, no_worker):
    memory.write("deploys", NOTE)
    plugin = Plugin(Home.find(home), project_dir)
    yield plugin
    plugin.close()


def channels(notices):
    return [notice["channel"] for notice in notices]


def test_an_answer_that_came_too_late_for_its_step_is_given_again(plugin):
    assert channels(plugin.step(QUESTION)) == BOTH
    taken = plugin.step(QUESTION)
    assert channels(taken) == BOTH
    assert plugin.step(QUESTION, seen=taken) == []


def test_a_compaction_during_a_turn_brings_the_entry_back(plugin):
    plugin.step(QUESTION)
    assert channels(plugin.step(compaction=40)) == ["memory-entry"]


def test_a_fork_is_not_given_what_it_inherited(plugin):
    seen = plugin.step(QUESTION)
    assert plugin.step(QUESTION, session="late", seen=seen, parent="one") == []
    assert channels(plugin.step(QUESTION, session="early", parent="one")) == BOTH


def test_only_a_persons_words_and_the_final_answer_are_recorded(plugin, memory):
    plugin.turn(1, ("user", "Stopped"), ("model", "Half an"), reason="aborted")
    plugin.turn(2, ("subagent-settled", "It is done"), ("model", "Noted"))
    for _ in range(2):
        said = [("plugin:gitmem", NOTE), ("model", "Let me look"), ("model", "Tuesday")]
        plugin.turn(3, ("user", "When do we ship?"), *said)
    worker.flush(memory.project)
    (text,) = files(memory.project.root("archive").dir).values()
    assert text.count("When do we ship?") == text.count("Tuesday") == text.count("Stopped") == 1
    assert not any(word in text for word in ("Half an", "Noted", "zephyr", "Let me look"))


def test_a_headless_run_gives_up_on_a_slow_extraction_and_keeps_it(plugin, project, monkeypatch):
    monkeypatch.setattr(bridge, "_FINISH_SECONDS", 0.2)
    config.change(project, "llm.provider", "harness")
    config.change(project, "extraction_debounce_ms", 0)
    plugin.turn(1, ("user", "We ship on Tuesdays."), ("model", "Noted."))
    plugin.step(QUESTION, session="two")
    assert "result" in plugin.call("finish")
    plugin.close()
    (failure,) = failures.recent(project.home)
    assert "waits for the next session" in failure.message
    assert [job.attempts for job in queue.waiting(project.home) if job.kind == "extract"] == [0]


def test_a_turn_goes_to_its_own_sessions_provider(plugin, project, monkeypatch):
    asked = []

    def complete(model, task, *arguments, **limits):
        asked.append((task, model._provider, model.name))
        return "{}"

    def step(session, provider):
        log, route = {"compaction": None, "notices": []}, {"provider": provider, "model": session}
        plugin.call("step", session, prompts=[], log=log, route=route, window={})

    monkeypatch.setattr(bridge.HostedModel, "complete", complete)
    config.change(project, "llm.provider", "harness")
    step("one", "local")
    plugin.turn(1, ("user", "We ship on Tuesdays."), ("model", "Noted."))
    step("two", "cloud")
    latest = bridge.HostedModel(None, "cloud", "two")
    with monkeypatch.context() as other:
        other.setenv("DEEPSEEK_BASE_URL", "http://127.0.0.1:9")
        worker.drain(project.home, runner="dsh", hosted=latest, now=True)
        assert not asked
    worker.drain(project.home, runner="dsh", hosted=latest, now=True)
    # The cues that the note lacks are asked for next, by the same route.
    assert asked == [(prompt.TASK, "local", "one"), (cue_writer.TASK, "local", "one")]
    assert not schedule.waiting(project)


@pytest.mark.parametrize(
    ("method", "params", "cause"),
    [
        ("command", {"line": " frobnicate"}, "/memory takes"),
        ("switch", {"enabled": "yes"}, "true or false"),
        ("tool", {"name": "memory_write", "arguments": {}, "route": {}}, "needs"),
    ],
)
def test_bad_input_is_answered_and_not_logged(plugin, project, method, params, cause):
    assert cause in plugin.call(method, **params)["error"]
    assert failures.recent(project.home) == []


def test_a_tool_in_a_linked_worktree_records_that_branch(plugin, memory, project_dir, tmp_path):
    git(project_dir, "commit", "-q", "--allow-empty", "-m", "First")
    git(project_dir, "worktree", "add", "-q", tmp_path / "wt")
    write = {"name": "memory_write", "arguments": {"topic": "json", "content": "We use orjson."}}
    plugin.call("tool", cwd=str(tmp_path / "wt"), route={}, **write)
    assert [code[0] for code in memory.log("json")[0].code] == ["wt"]
