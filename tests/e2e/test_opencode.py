"""gitmem installed in the real OpenCode, seen from the model's side.

OpenCode is slow to start, so each test follows one long story.
"""

import json
import re
import subprocess
import time
from contextlib import contextmanager
from itertools import pairwise

import httpx
import pytest

from tests.e2e.harnesses import memory_call
from tests.e2e.model_server import Call
from tests.support import assert_sound, git

FRAME = "<gitmem-context>"
PROFILE = "Maintains the osprey billing service."
DEPLOYS = "Staging deploys go through the heron pipeline."
PORTS = "The port must stay below 5000, or the firewall drops it."
ASK_DEPLOYS = "How do staging deploys go?"


@pytest.fixture(autouse=True)
def installed(machine, model):
    machine.install("opencode")
    # A busy test machine must not look like a hook that hangs.
    machine.gitmem("config", "hook_timeout_ms", "25000")
    machine.gitmem("profile", "--section", "work", "--add", PROFILE)
    machine.gitmem("write", "deploys", f"# Deploys\n\nAgreed last week.\n\n{DEPLOYS}")
    machine.gitmem("write", "ports", f"# Ports\n\nFrom June.\n\n{PORTS}", "--path", "app.conf")
    (machine.project / "app.conf").write_text("port=4100\n")
    model.when(is_title, "Night work")


def is_title(request):
    return "Generate a title" in request.text


def read(machine):
    return Call("read", {"filePath": str(machine.project / "app.conf")})


def script(model, prompt, *replies):
    """Give the replies in order to the agent whose newest prompt this is."""
    left = list(replies)

    def is_next(request):
        asked = [message for message in request.messages if message["role"] == "user"]
        return left and request.has_tools and prompt in json.dumps(asked[-1], ensure_ascii=False)

    model.when(is_next, lambda _: left.pop(0))


def archived(machine):
    return "".join(it.read_text("utf-8") for it in machine.project.glob(".dsh/memory-db/*/*.md"))


def wait_for_capture(machine, question):
    deadline = time.monotonic() + 60
    while question not in archived(machine):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def assert_nothing_to_import(machine, turns):
    before = archived(machine)
    report = machine.gitmem("import", "--found", "--yes")
    assert f"New: nothing. Already there: {turns}." in report
    assert archived(machine) == before
    assert_sound(machine.project / ".dsh/memory-db")
    assert machine.gitmem_json("status")["failures"] == []


def assert_only_appended(requests):
    assert len(requests) > 1
    for before, after in pairwise(requests):
        assert after.messages[: len(before.messages)] == before.messages


def test_a_headless_session_with_files_a_subagent_and_tools(machine, model):
    question = f'{ASK_DEPLOYS} Check "app.conf" too, 谢谢。'
    answer = "The invoice exporter waits on the ledger vacuum, which runs at 02:10."
    task = {"description": "Look", "prompt": "Find the staging port", "subagent_type": "general"}
    save = memory_call("opencode", "memory_write", topic="缓存", content="订单缓存十七分钟过期。")
    script(model, "Check", read(machine), read(machine), Call("task", task), save, answer)
    script(model, task["prompt"], read(machine), "It is 4100.")
    first = machine.ask("opencode", question)

    [title] = filter(is_title, model.requests)
    assert ASK_DEPLOYS in title.text and FRAME not in title.text
    main = [each for each in model.requests if each.has_tools and ASK_DEPLOYS in each.text]
    assert PROFILE in main[0].new_text and DEPLOYS in main[0].new_text
    assert [PORTS in each.tool_result for each in main] == [False, True, False, False, False]
    assert_only_appended(main)
    asked, informed = (each for each in model.requests if each not in [title, *main])
    assert FRAME not in asked.text and PORTS in informed.tool_result
    assert "Gitmem-Harness: opencode" in git(machine.project / ".dsh/memory", "log", "-1")
    assert "十七分钟" in machine.gitmem("read", "缓存")

    machine.settle()
    stored = archived(machine)
    assert f"> {question}\n" in stored and answer in stored and "Night work" in stored
    assert first.session in stored and FRAME not in stored and task["prompt"] not in stored

    machine.ask("opencode", "ok, go on", resume=first.session)
    resumed = model.request_for("ok, go on")
    assert FRAME not in resumed.new_text
    assert_only_appended([main[-1], resumed])

    machine.settle()
    assert_nothing_to_import(machine, turns=2)


@contextmanager
def served(machine):
    """A client of the server that OpenCode's terminal interface talks to."""
    command = [machine.bin / "opencode", "serve", "--hostname", "127.0.0.1", "--port", "0"]
    options = {"cwd": machine.project, "env": machine.env, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as server:
        try:
            url = next(it for line in server.stdout if (it := re.search(r"http://\S+", line)))[0]
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield client
        finally:
            server.kill()


def text(prompt):
    return [{"type": "text", "text": prompt}]


def test_undo_commands_queued_prompts_and_compaction(machine, model):
    commands = machine.user_home / ".config/opencode/commands"
    commands.mkdir()
    (commands / "audit.md").write_text("Go through every ledger of $ARGUMENTS.")
    with served(machine) as client:

        def post(path, **body):
            return client.post(path, json=body).raise_for_status().json()

        session = f"/session/{post('/session')['id']}"

        def ask(prompt):
            reply = post(f"{session}/message", parts=text(prompt))
            return reply["info"]["parentID"], model.request_for(prompt)

        # What an undone prompt brought comes again, and the entry block only if it went too.
        undone, _ = ask("Good morning")
        post(f"{session}/revert", messageID=undone)
        assert PROFILE in ask("Good evening")[1].new_text
        undone, _ = ask(ASK_DEPLOYS)
        post(f"{session}/revert", messageID=undone)
        again = ask(ASK_DEPLOYS)[1]
        assert DEPLOYS in again.new_text and again.text.count(PROFILE) == 1

        model.when("every ledger of March", "March balances.")
        post(f"{session}/command", command="audit", arguments="March")

        def interject(_):
            post(f"{session}/message", parts=text("And the dunning job?"), noReply=True)
            return "The exporter runs at two."

        model.when("When does the exporter run?", interject)
        model.when("And the dunning job?", "Dunning runs at four.")
        ask("When does the exporter run?")

        # A full window makes OpenCode compact in the middle of a turn.
        def fill(_):
            model.input_tokens = 199_000
            return read(machine)

        def summarize(_):
            model.input_tokens = 1200
            return "They talked about jobs."

        model.when("Open the settings", fill)
        model.when(lambda request: not request.has_tools, summarize)
        model.when("Continue if you have next steps", "The settings are fine.")
        ask("Open the settings")
        continued = model.request_for("Continue if you have next steps")
        assert "They talked about jobs." in continued.text and continued.text.count(PROFILE) == 1
        assert DEPLOYS in ask("Remind me how staging deploys go")[1].new_text
        assert_only_appended([continued, model.requests[-1]])

        # The block was saved with the session, so it outlives this process.
        saved = [part for each in client.get(f"{session}/message").json() for part in each["parts"]]
        assert sum(PROFILE in part.get("text", "") for part in saved) == 2

        wait_for_capture(machine, "Remind me")
        later = f"/session/{post('/session')['id']}"
        post(f"{later}/message", parts=text("Hello again"))
        assert "The settings are fine." in model.request_for("Hello again").new_text  # the handoff
        wait_for_capture(machine, "Hello again")

    machine.settle()
    assert {
        ("/audit March", "March balances."),
        ("When does the exporter run?", "The exporter runs at two."),
        ("And the dunning job?", "Dunning runs at four."),
        ("Open the settings", "The settings are fine."),
    } < set(re.findall(r"Question\n\n> (.*)\n\n### Answer\n\n> (.*)", archived(machine)))
    assert_nothing_to_import(machine, turns=8)  # OpenCode has deleted the two undone ones
