"""gitmem in the real DeepSeek Harness, headless, judged by what its model is sent."""

import json
import os
import signal
import time

import pytest

from gitmem.harness.tools import TOOLS
from gitmem.recall.classifier import CLASSIFY, PICK
from tests.e2e.dsh import (
    DECISION,
    ENTRY,
    FACT,
    NOTE,
    QUESTION,
    RELEVANCE,
    extraction_reply,
    failures,
    has_system,
    history,
    is_compaction,
    is_cue_request,
    is_extraction,
    patch,
)
from tests.e2e.model_server import Call, Hang
from tests.support import assert_sound, git

FRAME = "<gitmem-context>"


@pytest.fixture
def dsh(machine):
    machine.install("dsh")
    # On a busy machine the default limit would make these tests about speed.
    machine.gitmem("config", "hook_timeout_ms", "20000")
    return machine


def installation(dsh, **changes):
    path = dsh.home / "profiles" / "node_modules" / "gitmem" / "installation.json"
    noted = json.loads(path.read_bytes()) | changes
    path.write_text(json.dumps(noted), encoding="utf-8")
    return noted


def questions(dsh):
    return [entry["question"] for entry in dsh.gitmem_json("export")["entries"]]


def test_a_saved_memory_reaches_the_next_session_until_it_is_undone(dsh, model):
    patch(dsh, {"id": "gitmem", "config": {"enableCapture": False}})
    model.when("Remember the route", Call("memory_write", {"topic": "deploys", "content": NOTE}))
    first = dsh.ask("dsh", "Remember the route")

    offered = {tool["name"]: tool for tool in model.request_for("Remember the route").body["tools"]}
    for tool in TOOLS:
        assert offered[tool.name]["input_schema"] == tool.parameters
    root = dsh.project / ".dsh" / "memory"
    message = git(root, "log", "-1", "--format=%B")
    assert message.startswith("write: deploys")
    assert "Gitmem-Harness: dsh" in message
    assert f"Gitmem-Session: {first.session}" in message
    assert_sound(root)

    dsh.ask("dsh", QUESTION)
    entry, relevance = model.request_for(QUESTION).new_text.split(ENTRY)[1].split(RELEVANCE)
    assert "(deploys.md)" in entry
    assert NOTE in relevance

    dsh.gitmem("undo")
    dsh.ask("dsh", QUESTION)
    assert "zephyr" not in model.request_for(QUESTION).text
    assert_sound(root)
    dsh.settle()
    assert not (dsh.project / ".dsh" / "memory-db").exists()
    assert failures(dsh) == []


def test_a_turn_is_captured_and_recalled_and_a_follow_up_gets_nothing(dsh, model):
    answer = "发票服务使用 ClickHouse 保存对账记录，因为它的聚合查询最快。"
    model.when("发票服务的对账记录", answer)
    model.when(lambda request: not request.has_tools, "对账存储")
    dsh.ask("dsh", "发票服务的对账记录应该存在哪里？")
    dsh.settle()
    archive = dsh.project / ".dsh" / "memory-db"
    (conversation,) = (path.read_text(encoding="utf-8") for path in archive.glob("*/*.md"))
    assert answer in conversation
    assert "对账存储" in conversation
    assert FRAME not in conversation
    assert_sound(archive)

    # The handoff would bring this exchange before the search does.
    dsh.gitmem("config", "enable_handoff", "false")
    second = dsh.ask("dsh", "上次我们决定把对账记录存在哪里？")
    recalled = model.request_for("上次我们决定")
    assert answer in recalled.new_text.split(RELEVANCE)[1]

    dsh.ask("dsh", "好的，继续", resume=second.session)
    follow_up = model.request_for("好的，继续")
    assert FRAME not in follow_up.new_text
    assert json.dumps(follow_up.messages).startswith(json.dumps(recalled.messages)[:-1])
    for part in ("system", "tools"):
        assert json.dumps(follow_up.body[part]) == json.dumps(recalled.body[part])
    dsh.settle()
    assert len(questions(dsh)) == 3

    dsh.gitmem("config", "enable_handoff", "true")
    dsh.ask("dsh", "做到哪了")
    assert "上次我们决定" in model.request_for("做到哪了").new_text.split(ENTRY)[1]
    dsh.settle()
    assert failures(dsh) == []


def test_a_subagent_is_given_nothing_and_is_not_captured(dsh, model):
    dsh.gitmem("write", "deploys", NOTE)
    task = {"description": "look", "prompt": QUESTION, "run_in_background": False}
    model.when("Delegate this", Call("subagent", task))
    dsh.ask("dsh", "Delegate this")
    assert ENTRY in model.request_for("Delegate this").new_text
    assert FRAME not in model.request_for(QUESTION).text
    dsh.settle()
    assert questions(dsh) == ["Delegate this"]


def test_a_crowded_history_is_compacted_after_a_turn_that_injected(dsh, model):
    dsh.gitmem("write", "deploys", NOTE)
    model.when("Tell me a story", "Once upon a time. " * 2000)
    model.input_tokens = 602_000  # of a million: over our 60%, under DSH's own threshold
    session = dsh.ask("dsh", "Tell me a story").session

    def requests_of(prompt):
        before = len(model.requests)
        dsh.ask("dsh", prompt, resume=session)
        return [request for request in model.requests[before:] if request.has_tools]

    (uninjected,) = requests_of("Go on")
    assert FRAME not in uninjected.new_text
    injected, compaction = requests_of(QUESTION)
    assert NOTE in injected.new_text
    assert is_compaction(compaction)

    model.input_tokens = 1200
    (after,) = requests_of(f"Again: {QUESTION}")
    assert "Once upon a time. " * 500 not in history(after)
    assert NOTE in after.new_text.split(ENTRY)[1].split(RELEVANCE)[1]
    assert failures(dsh) == []


def test_dshs_own_model_finds_an_english_note_for_a_chinese_question(dsh, model):
    dsh.gitmem("write", "deploys", NOTE)
    config = {"classifier": "resident", "classifierTimeoutMs": 20_000, "enableExtraction": False}
    patch(dsh, {"id": "gitmem", "config": config | {"llm": {"provider": "harness"}}})
    verdict = {"intent": "shift", "task": "normal", "keywords": ["bastion", "跳板机"]}
    model.when(lambda request: has_system(request, CLASSIFY), json.dumps(verdict))
    model.when(lambda request: has_system(request, PICK), '{"pick": [1]}')
    first, second = "预发环境走哪台跳板机？", "账单服务用哪个数据库？"
    dsh.ask("dsh", second, resume=dsh.ask("dsh", first).session)

    assert NOTE in model.request_for(first).new_text.split(RELEVANCE)[1]
    assert CLASSIFY not in model.request_for(second).text
    before, after = (request for request in model.requests if has_system(request, CLASSIFY))
    assert before.body["model"] == "deepseek-flash"
    assert [message["role"] for message in after.messages] == ["user", "assistant", "user"]
    assert after.messages[0] == before.messages[0]
    assert failures(dsh) == []


def test_a_hanging_model_and_a_bad_key_cost_neither_the_turn_nor_the_memory(dsh, model):
    dsh.gitmem("write", "deploys", NOTE)
    llm = {"provider": "deepseek-official", "model": "deepseek-pro", "maxTokens": 300}
    config = {"llm": llm, "classifier": "resident", "classifierTimeoutMs": 2000, "maxRelevent": 2}
    patch(dsh, {"id": "gitmem", "config": config | {"enableEntryInjection": False}})
    model.when(lambda request: has_system(request, CLASSIFY), Hang())
    dsh.ask("dsh", QUESTION)

    # One call used the deadline up, so neither another channel nor the picking was tried.
    (hung,) = (request for request in model.requests if request.body["model"] == "deepseek-pro")
    assert hung.body["max_tokens"] == 300
    asked = model.request_for(QUESTION)
    assert NOTE in asked.new_text.split(RELEVANCE)[1]
    assert ENTRY not in asked.new_text
    late, unknown = failures(dsh)
    assert "in time" in late
    assert "maxRelevent" in unknown
    dsh.settle()


def test_an_extraction_that_was_reverted_is_not_learned_again(dsh, model):
    dsh.gitmem("config", "llm.provider", "harness")
    model.when(is_cue_request, "{}")
    model.when(is_extraction, extraction_reply)
    first = dsh.ask("dsh", DECISION)
    dsh.settle()
    assert not any(map(is_extraction, model.requests))

    second = dsh.ask("dsh", "Good morning")
    (commit,) = dsh.gitmem_json("log", "--op", "extract")["commits"]
    root = dsh.project / ".dsh" / "memory"
    message = git(root, "log", "-1", "--format=%B", commit["id"])
    assert f"Gitmem-Session: {first.session}" in message
    assert "Gitmem-Model: deepseek-flash" in message
    assert FACT in dsh.gitmem("read", "billing")

    third = dsh.ask("dsh", f"Once more. {DECISION}")
    assert "billing" not in second.stderr
    assert "billing" in third.stderr

    dsh.gitmem("write", "deploys", NOTE)
    dsh.gitmem("revert", commit["id"])
    dsh.settle()
    before = len(model.requests)
    dsh.ask("dsh", "Which port does the billing service listen on?", resume=third.session)
    assert "Retracted" in model.request_for("Which port").new_text
    # The model offers the fact again, and only now: after the revert.
    offered = map(extraction_reply, filter(is_extraction, model.requests[before:]))
    assert any(FACT in reply for reply in offered)
    assert [path.name for path in sorted(root.glob("*.md"))] == ["MEMORY.md", "deploys.md"]
    assert_sound(root)
    dsh.settle()
    assert failures(dsh) == []


def test_without_python_the_turn_goes_on_and_status_says_why(dsh, model):
    installation(dsh, python=str(dsh.bin / "no-python"))
    model.when(QUESTION, Call("memory_search", {"query": "bastion"}))
    dsh.ask("dsh", QUESTION)
    (result,) = model.tool_results()
    assert "cannot be started" in result
    assert any("no-python" in message for message in failures(dsh))


def test_a_python_that_never_answers_holds_up_neither_the_turn_nor_the_exit(dsh, model):
    stuck = dsh.bin / "stuck-python"
    stuck.write_text("#!/bin/sh\nexec sleep 600\n", encoding="utf-8")
    stuck.chmod(0o755)
    installation(dsh, python=str(stuck))
    model.when(QUESTION, "The zephyr one.")
    assert "The zephyr one." in dsh.ask("dsh", QUESTION).stdout
    dsh.settle()
    assert any("too slow" in message for message in failures(dsh))


def test_a_python_that_dies_during_a_turn_is_replaced(dsh, model):
    def kill_then_search(request):
        (child,) = (pid for pid, words in dsh.processes().items() if "gitmem.harness.dsh" in words)
        os.kill(child, signal.SIGKILL)
        while os.path.exists(f"/proc/{child}"):
            time.sleep(0.05)
        return Call("memory_search", {"query": "bastion"})

    dsh.gitmem("write", "deploys", NOTE)
    model.when(QUESTION, kill_then_search)
    dsh.ask("dsh", QUESTION)
    (result,) = model.tool_results()
    assert "zephyr" in result
    dsh.settle()
    assert questions(dsh) == [QUESTION]
    (death,) = failures(dsh)
    assert "SIGKILL" in death


def test_an_older_copy_of_the_plugin_offers_the_current_tools_and_is_replaced(dsh, model):
    current = installation(dsh)
    retired = {"name": "memory_retired", "description": "Gone.", "parameters": {"type": "object"}}
    installation(dsh, tools=[retired])
    # The table comes in the background, so a second step is the first that is sure to have it.
    model.when(QUESTION, Call("memory_search", {"query": "bastion"}))
    dsh.ask("dsh", QUESTION)
    last = [request for request in model.requests if request.has_tools][-1]
    offered = {tool["name"] for tool in last.body["tools"] if tool["name"].startswith("memory_")}
    assert offered == {tool.name for tool in TOOLS}
    assert installation(dsh) == current
