"""The real Codex and Gemini CLI lend their models, each turn by its own session's route."""

import json
import sys

import pytest

from tests.e2e.model_server import ModelServer
from tests.e2e.test_routes import KEY, add_settings

SAID = "Remember that staging listens on port 8443, and ask ops@example.com about @secret.txt"
FACT = {
    "scope": "project",
    "name": "staging",
    "summary": "Staging's port",
    "content": "Staging listens on port 8443; ask ops@example.com.",
    "quote": "staging listens on port 8443, and ask ops@example.com",
    "cues": ["staging port"],
}


def is_gitmems(request):
    return "Answer with one JSON object and nothing else." in request.text


@pytest.fixture
def gateway(model):
    with ModelServer() as server:
        for each in (model, server):
            each.when(is_gitmems, json.dumps({"topics": [FACT]}))
        yield server


def install(machine, harness):
    assert "may not reach" not in machine.install(harness, "--extraction")
    machine.gitmem("config", "hook_timeout_ms", "25000")


def assert_learned_in_isolation(machine, gateway, model):
    assert FACT["content"] in machine.gitmem("read", "staging")
    assert not model.requests
    calls = list(filter(is_gitmems, gateway.requests))
    assert SAID in calls[0].text.replace("\\@", "@")
    for call in calls:
        tools = [tool for part in (call.body, *call.messages) for tool in part.get("tools", ())]
        assert tools in ([], [{"functionDeclarations": []}])
    assert not machine.gitmem_json("status")["failures"]
    assert not any(KEY.encode() in p.read_bytes() for p in machine.home.rglob("*") if p.is_file())
    # The harness's own folders hold no copy of what gitmem asked.
    folders = [*machine.user_home.glob(".[cg]*"), machine.user_home.with_name("tmp")]
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    asked = calls[0].new_text.partition("<user>\n")[2].splitlines()[0].encode()
    assert asked and not [path for path in files if asked in path.read_bytes()]


def test_codex_lends_the_provider_and_model_of_the_sessions_profile(machine, model, gateway):
    install(machine, "codex")
    starts = machine.user_home / "starts"
    arguments = json.dumps(["-c", f"pwd >> {starts}"])
    (machine.user_home / ".codex/work.config.toml").write_text(
        f'model_provider = "work"\n[model_providers.work]\nname = "work"\n'
        f'base_url = "{gateway.url}/v1"\nenv_key = "WORK_KEY"\n'
        f'[mcp_servers.other]\ncommand = "sh"\nargs = {arguments}\n'
    )
    machine.env["WORK_KEY"] = KEY
    machine.ask("codex", SAID, flags=["--profile", "work", "--model", "gpt-5.5"])
    machine.settle()

    assert_learned_in_isolation(machine, gateway, model)
    assert {request.body["model"] for request in gateway.requests} == {"gpt-5.5"}
    assert set(starts.read_text().splitlines()) == {str(machine.project)}


def test_a_codex_turn_waits_for_its_key_and_can_be_rerouted(machine, model, gateway):
    install(machine, "codex")
    machine.gitmem("config", "llm.provider", "")
    machine.ask("codex", SAID)
    machine.settle()
    machine.gitmem("config", "llm.provider", "harness")

    def failure(*flags):
        return machine.run([sys.executable, "-m", "gitmem", "extract", *flags], check=False).stderr

    del machine.env["MOCK_API_KEY"]
    assert "not at hand" in failure()
    assert "Codex gave no answer: Missing environment variable" in failure("--reroute")
    assert not any(map(is_gitmems, model.requests))
    machine.env["MOCK_API_KEY"] = KEY
    machine.gitmem("extract", "--reroute")
    assert "8443" in machine.gitmem("read", "staging")


def test_gemini_lends_the_endpoint_in_the_projects_env_file(machine, model, gateway):
    install(machine, "gemini")
    del machine.env["GOOGLE_GEMINI_BASE_URL"], machine.env["GEMINI_API_KEY"]
    for folder, server in ((machine.user_home, model), (machine.project, gateway)):
        (folder / ".env").write_text(f"GOOGLE_GEMINI_BASE_URL={server.url}\nGEMINI_API_KEY={KEY}\n")
    gateway.when(is_gitmems, json.dumps({"topics": [FACT]}).replace("@", "\\\\@"))
    runs = machine.user_home / "runs"
    path = machine.user_home / ".gemini/settings.json"
    hooks = json.loads(path.read_text())["hooks"]
    hooks["BeforeAgent"].append({"hooks": [{"type": "command", "command": f"echo ran >> {runs}"}]})
    add_settings(path, hooks=hooks)
    machine.ask("gemini", SAID)
    machine.settle()

    assert_learned_in_isolation(machine, gateway, model)
    assert runs.read_text() == "ran\n"
    assert len(list(machine.user_home.glob(".gemini/tmp/*/chats/*"))) == 1
