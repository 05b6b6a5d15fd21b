"""gitmem installed in the real Claude Code, Codex and Gemini CLI, seen from the model's side."""

import json
import re

import pytest

from tests.e2e.harnesses import memory_call
from tests.e2e.model_server import Hang
from tests.support import assert_sound, git

FRAME = "gitmem-context"
hooked = pytest.mark.parametrize("harness", ["claude-code", "codex", "gemini"])


def install(machine, *harnesses):
    for harness in harnesses:
        machine.add(harness)
    machine.gitmem("install")
    # A busy test machine must not look like a hook that hangs.
    machine.gitmem("config", "hook_timeout_ms", "25000")


def save(machine, harness, topic, fact):
    prompt = f"Please keep this one, {harness}."
    content = f"# {topic}\n\nAgreed last week.\n\n{fact}"
    call = memory_call(harness, "memory_write", scope="project", topic=topic, content=content)
    machine.model.when(prompt, call)
    return machine.ask(harness, prompt)


def without_cache_marks(value):
    """Claude Code marks its newest message for caching, which turns its text into a block."""
    if isinstance(value, list):
        items = [without_cache_marks(item) for item in value]
        lone = len(items) == 1 and isinstance(items[0], dict) and items[0].get("type") == "text"
        return items[0]["text"] if lone else items
    if isinstance(value, dict):
        return {k: without_cache_marks(v) for k, v in value.items() if k != "cache_control"}
    return value


def test_a_memory_saved_in_one_harness_reaches_the_model_in_the_others(machine, model):
    install(machine, "claude-code", "codex", "dsh")
    facts = {
        "claude-code": ("deploys", "Staging deploys go through the heron pipeline."),
        "codex": ("缓存", "订单缓存的过期时间是十七分钟。"),
    }
    root = machine.project / ".dsh/memory"
    for harness, (topic, fact) in facts.items():
        run = save(machine, harness, topic, fact)
        trailers = git(root, "log", "-1", "--format=%B")
        assert f"Gitmem-Harness: {harness}" in trailers
        assert f"Gitmem-Session: {run.session}" in trailers

    subfolder = machine.project / "src"
    subfolder.mkdir()
    questions = {"claude-code": "How do staging deploys go?", "codex": "订单缓存的过期时间是多久？"}
    for writer, (_, fact) in facts.items():
        for reader in {"claude-code", "codex", "dsh"} - {writer}:
            model.requests.clear()
            machine.ask(reader, questions[writer], cwd=subfolder)
            assert fact in model.request_for(questions[writer]).text, reader
    machine.settle()
    assert_sound(root)
    assert machine.gitmem_json("status")["failures"] == []


@hooked
def test_a_turn_is_captured_then_recalled_and_a_follow_up_gets_nothing(harness, machine, model):
    install(machine, harness)
    question = "Why does the invoice exporter stall at night?"
    answer = "The invoice exporter waits on the ledger vacuum, which runs at 02:10."
    model.when(question, answer)
    first = machine.ask(harness, question)
    machine.settle()
    archive = machine.project / ".dsh/memory-db"
    [conversation] = archive.glob("*/*.md")
    stored = conversation.read_text(encoding="utf-8")
    assert first.session in stored and FRAME not in stored
    assert (stored.count(question), stored.count(answer)) == (1, 1)

    later = "What did we find out last time about the invoice exporter?"
    second = machine.ask(harness, later)
    recalled = model.request_for(later)
    assert answer in recalled.new_text

    machine.ask(harness, "ok, go on", resume=second.session)
    followed = model.request_for("ok, go on")
    assert FRAME not in followed.new_text
    before, after = without_cache_marks([recalled.messages, followed.messages])
    assert json.dumps(after[: len(before)]) == json.dumps(before)
    for part in ("system", "instructions", "systemInstruction", "tools"):
        assert json.dumps(followed.body.get(part)) == json.dumps(recalled.body.get(part)), part
    machine.settle()
    assert_sound(archive)
    assert machine.gitmem_json("status")["failures"] == []


def test_a_model_that_hangs_leaves_the_prompt_to_the_rules(machine, model):
    install(machine, "claude-code")
    fact = "Staging deploys go through the heron pipeline."
    machine.gitmem("write", "deploys", f"# Deploys\n\nAgreed last week.\n\n{fact}")
    settings = {"llm.provider": "openai", "llm.base_url": f"{model.url}/v1", "llm.model": "slow"}
    for key, value in (settings | {"classifier": "inline", "enable_extraction": "false"}).items():
        machine.gitmem("config", key, value)
    model.when(lambda request: request.body["model"] == "slow", Hang())

    machine.ask("claude-code", "How do staging deploys go?")
    assert fact in model.request_for("How do staging deploys go?").new_text
    assert [request.body["model"] for request in model.requests].count("slow") == 1
    [failure] = machine.gitmem_json("status")["failures"]
    assert "did not answer in time" in failure["message"]


def test_gemini_saves_a_memory_unasked(machine):
    install(machine, "gemini")
    save(machine, "gemini", "deploys", "Staging deploys go through the heron pipeline.")
    assert "heron" in machine.gitmem("read", "deploys")
    assert "Gitmem-Harness: gemini" in git(machine.project / ".dsh/memory", "log", "-1")


def test_doctor_learns_from_codex_that_the_hooks_await_approval(machine):
    install(machine, "codex")
    report = json.loads(machine.gitmem("doctor", "--json", check=False))
    problems = [finding["detail"] for finding in report["findings"] if finding["mend"]]
    assert problems == ["The hooks are not approved."]


def test_an_extraction_by_claude_code_is_reverted_and_not_learned_again(machine, model):
    machine.install("claude-code", "--extraction")
    machine.gitmem("config", "hook_timeout_ms", "25000")
    said = "Our staging database listens on port 6543."
    item = {"scope": "project", "name": "staging-db", "summary": "Staging database port"}
    item |= {"content": "The staging database listens on port 6543.", "quote": said}

    def extractions():
        return [r for r in model.requests if not r.has_tools and said in r.text]

    model.when(lambda r: not r.has_tools, "{}")
    model.when(lambda r: r in extractions(), lambda r: json.dumps({"topics": [item]}))
    run = machine.ask("claude-code", said)
    machine.settle()
    [commit] = machine.gitmem_json("log", "--op", "extract")["commits"]
    root = machine.project / ".dsh/memory"
    assert f"Gitmem-Session: {run.session}" in git(root, "log", "-1")
    assert "6543" in machine.gitmem("read", "staging-db")
    # The model call is itself a Claude Code run, which must not be captured or extracted from.
    assert len(extractions()) == len(list(machine.project.glob(".dsh/memory-db/*/*.md"))) == 1

    question = "Which port does the staging database use?"
    informed = machine.ask("claude-code", question)
    given = model.request_for(question).new_text
    assert item["content"] in given and said in given
    machine.settle()

    machine.gitmem("write", "releases", "Releases go out on Tuesdays.")
    machine.gitmem("revert", commit["id"])
    machine.ask("claude-code", "ok, go on", resume=informed.session)
    retraction = model.request_for("ok, go on").new_text.partition("Retracted")[2]
    assert '"staging-db"' in retraction
    machine.settle()

    item |= {"name": "database", "content": "Staging database: it listens on port 6543."}
    machine.ask("claude-code", said)
    assert not re.search(r"\b6543\b", model.request_for(said).text.replace(said, "", 1))
    machine.settle()
    assert len(extractions()) == 2
    assert sorted(path.name for path in root.glob("*.md")) == ["MEMORY.md", "releases.md"]
    assert "6543" not in (root / "MEMORY.md").read_text(encoding="utf-8")
    assert machine.gitmem_json("status")["failures"] == []
    assert_sound(root)
