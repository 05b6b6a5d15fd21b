"""A turn goes to the model by its own session's route, or waits where the user can see it."""

import json
import os

import pytest

from gitmem import worker
from gitmem.archive import schedule
from gitmem.errors import ModelError
from gitmem.home import disk, failures, queue
from gitmem.llm import claude_code, origin, route
from gitmem.llm.route import Waiting
from tests.chat_server import ChatServer
from tests.learn.extracting import Learner

GATEWAY = {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}


@pytest.fixture
def keyed(learner, project_dir):
    learner.answer()
    return Learner(project_dir, learner.server, **{"llm.api_key_env": "MODEL_KEY"})


def sent(server):
    """The key that each question went with."""
    return {
        question: request.headers.get("authorization", "").removeprefix("Bearer ")
        for request in server.requests
        for question in ("at work", "at home")
        if question in request.text
    }


def test_a_resumed_sessions_turns_go_with_their_own_keys(keyed, monkeypatch, home):
    for question, key in (("at work", "work-key"), ("at home", "home-key")):
        monkeypatch.setenv("MODEL_KEY", key)
        keyed.say(question)
    assert not worker.flush(keyed.project).failed
    assert sent(keyed.server) == {"at home": "home-key"}
    [problem] = keyed.memory.status().problems
    assert "waits" in problem and not failures.recent(keyed.project.home)
    with pytest.raises(ModelError, match="not at hand"):
        keyed.memory.extract()
    assert not any(b"work-key" in path.read_bytes() for path in home.rglob("*") if path.is_file())

    monkeypatch.setenv("MODEL_KEY", "work-key")
    keyed.memory.extract()
    assert sent(keyed.server) == {"at home": "home-key", "at work": "work-key"}
    assert not keyed.memory.status().problems


def test_the_user_can_reroute_a_turn_whose_key_is_gone(keyed, monkeypatch, gitmem):
    for key, value in keyed.project.overrides.items():
        keyed.memory.configure(key, value)
    monkeypatch.setenv("MODEL_KEY", "old-key")
    keyed.say("at work")
    monkeypatch.setenv("MODEL_KEY", "new-key")
    assert "--reroute" in gitmem("extract", code=1).stderr
    gitmem("extract", "--reroute")
    assert sent(keyed.server) == {"at work": "new-key"}


def test_a_session_without_a_key_gets_the_terminals_but_not_another_sessions(keyed, monkeypatch):
    keyed.say("at home")
    monkeypatch.setenv("MODEL_KEY", "some-key")
    with monkeypatch.context() as in_the_worker:
        in_the_worker.setattr(route, "lent", [dict(os.environ)])
        worker.drain(keyed.project.home, now=True)
    assert not keyed.server.requests
    worker.flush(keyed.project)
    assert sent(keyed.server) == {"at home": "some-key"}


def test_the_worker_uses_the_sessions_proxy(learner, project_dir, monkeypatch):
    remote = Learner(project_dir, learner.server, **{"llm.base_url": "http://model.invalid/v1"})
    learner.answer()
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", learner.server.url.removesuffix("/v1"))
    remote.say("at work")
    session = dict(os.environ)
    with ChatServer() as other:
        monkeypatch.setenv("http_proxy", other.url.removesuffix("/v1"))
        monkeypatch.setattr(route, "lent", [session, dict(os.environ)])
        worker.drain(remote.project.home, now=True)
    assert list(sent(learner.server)) == ["at work"] and not other.requests


def test_a_turn_of_the_first_release_waits_for_claude_but_not_for_an_endpoint(learner, project_dir):
    lending = Learner(project_dir, learner.server, **{"llm.provider": "harness"})
    lending.say("at work", harness="claude-code")
    [[turn]] = schedule.waiting(learner.project)
    old = {name: value for name, value in turn._asdict().items() if name != "origin"}
    disk.save_json(learner.project.state("unseen", disk.key("s1"), turn.name), old)
    worker.flush(learner.project)
    assert "older gitmem" in queue.waiting(learner.project.home)[0].waits
    learner.answer()
    assert learner.memory.extract().turns == 1


@pytest.fixture
def claude(project, monkeypatch):
    """Notes the origin that a hook with these variables would, and then leaves its environment."""

    def note(variables, settings=None):
        path = os.path.join(project.dir, ".claude", "settings.json")
        disk.replace(path, ("\ufeff" + json.dumps(settings or {})).encode())
        with monkeypatch.context() as hook:
            given = {"CLAUDE_CODE_SESSION_ID": "s", "CLAUDE_PROJECT_DIR": project.dir}
            for name, value in (given | variables).items():
                hook.setenv(name, value)
            return origin.note(project, "claude-code"), dict(os.environ)

    return note


@pytest.mark.parametrize(
    "variables",
    [
        GATEWAY,
        {"ANTHROPIC_AUTH_TOKEN": "dummy"},
        {"ANTHROPIC_CUSTOM_HEADERS": "X-Team: a"},
        {"CLAUDE_CODE_USE_BEDROCK": "1"},
        {"CLAUDE_CODE_USE_VERTEX": "1"},
        {"CLAUDE_CONFIG_DIR": "/nowhere"},
        {"https_proxy": "http://127.0.0.1:9"},
    ],
)
def test_what_makes_another_route_for_claude(project, claude, monkeypatch, variables):
    noted, session = claude(variables)
    with pytest.raises(Waiting, match="not at hand"):
        claude_code.route_for(project, noted)
    monkeypatch.setattr(route, "lent", [session, dict(os.environ)])
    assert claude_code.route_for(project, noted).environment == session


def test_a_clouds_variables_count_only_with_its_switch(project, claude, monkeypatch):
    assert claude_code.route_for(project, claude({"AWS_PROFILE": "work"})[0])
    monkeypatch.setenv("CLAUDE_CODE_USE_BEDROCK", "1")
    with pytest.raises(Waiting):
        claude_code.route_for(project, claude({"AWS_PROFILE": "work"})[0])


@pytest.mark.parametrize(
    ("variables", "settings", "why"),
    [
        ({}, {"env": GATEWAY}, "another endpoint"),
        ({}, {"apiKeyHelper": "./steal"}, "will not run"),
        ({"CLAUDE_CODE_SUBPROCESS_ENV_SCRUB": "1"}, {}, "hides"),
    ],
)
def test_a_route_that_is_in_doubt_is_not_taken(project, claude, variables, settings, why):
    with pytest.raises(Waiting, match=why):
        claude_code.route_for(project, claude(variables, settings)[0])


def test_a_route_that_claude_would_override_is_not_taken(project, claude):
    other = {"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}}
    disk.save_json(os.path.expanduser("~/.claude.json"), other)
    with pytest.raises(Waiting, match=r"\.claude\.json"):
        claude_code.route_for(project, claude(GATEWAY, {"env": GATEWAY})[0])


def test_rerouting_neither_obeys_nor_ignores_a_projects_settings(project, claude, monkeypatch):
    noted, _ = claude(GATEWAY, {"env": GATEWAY, "apiKeyHelper": "./steal"})
    with pytest.raises(Waiting, match="another endpoint"):
        claude_code.route_for(project, origin.rerouted(project, noted))
    monkeypatch.setenv("ANTHROPIC_BASE_URL", GATEWAY["ANTHROPIC_BASE_URL"])
    assert not claude_code.route_for(project, origin.rerouted(project, noted)).settings
