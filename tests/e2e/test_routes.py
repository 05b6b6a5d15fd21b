"""Where the real Claude Code's turns are sent for extraction, with two endpoints to choose from."""

import json
import sys

import pytest

from gitmem.home import queue
from gitmem.home.project import Home
from tests.e2e.model_server import ModelServer

KEY = "dummy-key-of-the-gateway"


@pytest.fixture
def gateway(machine, model):
    machine.install("claude-code", "--extraction")
    machine.gitmem("config", "hook_timeout_ms", "25000")
    with ModelServer() as server:
        for each in (model, server):
            each.when(lambda request: not request.has_tools, "{}")
        yield server


def extracted(server, said):
    return any(not request.has_tools and said in request.text for request in server.requests)


def add_settings(path, **settings):
    path.parent.mkdir(exist_ok=True)
    before = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(before | settings))


def test_the_running_worker_sends_each_turn_by_its_own_route(machine, model, gateway):
    # The user's settings name the default endpoint, and would win over a mere variable.
    add_settings(machine.user_home / ".claude/settings.json", env={"ANTHROPIC_BASE_URL": model.url})
    work, other = (machine.project.with_name(name) for name in ("work", "other"))
    work.mkdir(), other.mkdir()
    (work / "key.sh").write_text(f"echo {KEY}")
    add_settings(
        work / ".claude/settings.local.json",
        env={"ANTHROPIC_BASE_URL": gateway.url, "ANTHROPIC_API_KEY": ""},
        apiKeyHelper="sh key.sh",
    )
    # A job that is not due keeps the first session's worker alive for the others.
    folder = machine.home / "gitmem/queue"
    keeper = queue.Job(str(folder / "9.json"), "index", str(work), {}, {}, "worker", 9e9)
    queue.save(keeper)

    machine.ask("claude-code", "A private question.")
    machine.ask("claude-code", "A question at work.", cwd=work)
    flag = json.dumps({"env": {"ANTHROPIC_BASE_URL": gateway.url, "ANTHROPIC_API_KEY": KEY}})
    machine.ask("claude-code", "A question by a flag.", flags=["--settings", flag], cwd=other)
    (folder / "9.json").unlink()
    machine.settle()

    assert extracted(model, "A private question.")
    assert extracted(gateway, "A question at work.") and extracted(gateway, "by a flag.")
    assert not any("A question " in request.text for request in model.requests)
    assert not any("A private question." in request.text for request in gateway.requests)
    assert not queue.waiting(Home(str(machine.home)))
    assert not any(KEY.encode() in p.read_bytes() for p in machine.home.rglob("*") if p.is_file())


def test_a_command_finds_the_route_in_the_settings_or_lets_the_turn_wait(machine, model, gateway):
    local = machine.project / ".claude/settings.local.json"
    route = {"ANTHROPIC_BASE_URL": gateway.url, "ANTHROPIC_API_KEY": KEY}
    add_settings(local, env=route)
    # Without a model the turn stays unread, as it does if its worker is killed.
    machine.gitmem("config", "llm.provider", "")
    machine.ask("claude-code", "A question at work.")
    machine.settle()
    machine.gitmem("config", "llm.provider", "harness")

    add_settings(local, env={})
    assert (
        "not at hand"
        in machine.run([sys.executable, "-m", "gitmem", "extract"], check=False).stderr
    )
    add_settings(local, env=route)
    machine.gitmem("extract")
    assert extracted(gateway, "A question at work.") and not model.requests
