"""`claude -p` as a model, against the real Claude Code and a scripted model server."""

import json
import sys
import time

import pytest

from gitmem.errors import ModelError
from gitmem.home import NESTED
from gitmem.llm.claude_code.program import Claude
from gitmem.llm.model import Message
from tests.chat_server import ChatServer, Failure
from tests.e2e.conftest import machine, model  # noqa: F401
from tests.e2e.model_server import Cut, Hang

# ruff: noqa: F811

ASK = """
import sys, time
from gitmem.errors import ModelError
from gitmem.llm.claude_code.program import Claude
from gitmem.llm.model import Message

model = Claude("claude")
deadline = time.monotonic() + float(sys.argv[1])
try:
    print(model.complete("You sort notes.", [Message("user", sys.stdin.read())],
                         max_tokens=321, deadline=deadline, json=True))
except ModelError as error:
    print("failed:", error)
"""


def ask(machine, prompt, seconds=60):
    machine.add("claude-code")
    return machine.run([sys.executable, "-c", ASK, seconds], input=prompt).stdout.strip()


def test_the_model_gets_our_text_and_nothing_of_the_users_setup(machine, model):
    folder = machine.user_home / ".claude"
    folder.mkdir()
    hook = [{"hooks": [{"type": "command", "command": f"touch {folder}/hook-ran"}]}]
    events = dict.fromkeys(["SessionStart", "UserPromptSubmit", "Stop"], hook)
    (folder / "settings.json").write_text(json.dumps({"hooks": events, "verbose": True}))
    (folder / "CLAUDE.md").write_text("Always mention walruses.")
    mentioned = machine.project / "notes.txt"
    mentioned.write_text("A file about narwhals.")
    model.when(lambda request: True, '{"topics": ["缓存"]}')
    prompt = f'/clear 缓存一天, see @{mentioned} and @"{mentioned}"。@{mentioned} ann@example.com'

    assert ask(machine, prompt) == '{"topics": ["缓存"]}'

    [request] = model.requests
    assert "narwhals" not in request.text
    assert "walruses" not in request.text
    assert "You sort notes." in request.text
    assert prompt in request.text
    assert not request.has_tools
    assert request.body["max_tokens"] == 321
    assert request.body["output_config"]["effort"] == "low"
    assert not (folder / "hook-ran").exists()
    assert not list(folder.glob("projects/*/*.jsonl"))


@pytest.mark.parametrize("rest", ['{"last": "piece"}', Cut("more")], ids=["ended", "cut again"])
def test_a_cut_reply_is_asked_for_again_with_more_room(machine, model, rest):
    def reply(request):
        if request.body["max_tokens"] > 321:
            return '{"whole": true}'
        return rest if model.requests[1:] else Cut('{"topics": [')

    model.when(lambda request: True, reply)
    assert ask(machine, "hello") == '{"whole": true}'
    assert model.requests[-1].body["max_tokens"] == 321 * 8


def test_claude_is_ended_at_the_deadline(machine, model):
    model.when(lambda request: True, Hang())
    assert "did not answer in time" in ask(machine, "hello", seconds=2)
    machine.settle(5)


def test_a_refusal_is_reported_without_the_key(machine):
    machine.add("claude-code")
    with ChatServer([Failure(400, "No such model for dummy")]) as server:
        machine.env["ANTHROPIC_BASE_URL"] = server.url
        said = ask(machine, "hello")
    assert said.startswith("failed: Claude Code gave no answer")
    assert "No such model for [REDACTED]" in said


def complete(program):
    turns = [Message("user", "hello")]
    return Claude(str(program)).complete("", turns, max_tokens=9, deadline=time.monotonic() + 30)


def test_a_missing_program_is_reported(tmp_path):
    with pytest.raises(ModelError, match="Cannot start Claude Code"):
        complete(tmp_path / "claude")


def test_the_child_is_marked_and_a_marked_process_starts_none(tmp_path, monkeypatch):
    program = tmp_path / "claude"
    program.write_text(f'#!/bin/sh\necho "{{\\"result\\": \\"${NESTED}\\"}}"\n')
    program.chmod(0o755)
    assert complete(program) == "1"
    monkeypatch.setenv(NESTED, "1")
    with pytest.raises(ModelError, match="within its own"):
        complete(program)


def test_install_says_that_a_setup_token_does_not_reach_hooks(gitmem, tmp_path, monkeypatch):
    (tmp_path / "claude").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    words = ("install", "claude-code", "--extraction", "--dry-run")
    assert "may not reach" not in gitmem(*words).stdout
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "dummy")
    assert "Hooks are not given CLAUDE_CODE_OAUTH_TOKEN" in gitmem(*words).stdout
