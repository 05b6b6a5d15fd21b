"""One whole session in the real Copilot CLI and Qwen Code, which take long to start."""

import json
from html import unescape

import pytest

from gitmem import Memory
from gitmem.harness import events, registry
from gitmem.harness.install import hook_command
from gitmem.home import config, failures
from gitmem.search import index
from tests.e2e.harnesses import memory_call
from tests.e2e.model_server import Call
from tests.e2e.test_file_recall import CHILD, GENERATED, LEDGER, script
from tests.support import assert_sound, git

QUESTION, ANSWER = (
    "订单缓存的过期时间是多久？",
    "The stubs are regenerated, and the ledger has a book.",
)
FACT, POINTER = "订单缓存的过期时间是十七分钟。", "(缓存.md)"
HANDED = "The invoice exporter waits on the ledger vacuum."
FLAGS = {"copilot": ["--allow-all-tools"], "qwen": ["--approval-mode", "auto-edit"]}
COMPACT = {"copilot": "/compact", "qwen": "/compress"}


def tool_calls(harness, project):
    """Calls that read a file, create one, and start a subagent."""
    old, new = str(project / "web/gen/api.ts"), str(project / "ledger/book.py")
    task = {"description": "look", "prompt": CHILD}
    if harness == "copilot":
        task |= {"name": "look", "agent_type": "general-purpose", "mode": "sync"}
        create = Call("create", {"path": new, "file_text": "x"})
        return Call("view", {"path": old}), create, Call("task", task)
    task |= {"subagent_type": "general-purpose", "run_in_background": False}
    create = Call("write_file", {"file_path": new, "content": "x"})
    return Call("read_file", {"file_path": old}), create, Call("agent", task)


def add_claude_code_s_hooks(machine, log):
    """Copilot CLI also runs those of the project."""
    adapter = registry.adapter("claude-code")
    line = hook_command.entry(machine.home, adapter)["command"]
    hook = {"type": "command", "command": f"echo >>{log}; {line}"}
    (machine.project / ".claude").mkdir()
    settings = {"hooks": {event: [{"hooks": [hook]}] for event in adapter.steps}}
    (machine.project / ".claude/settings.json").write_text(json.dumps(settings))
    machine.env["GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS"] = "true"


@pytest.mark.parametrize("harness", FLAGS)
def test_a_session(harness, machine, model, tmp_path, no_worker):
    project = machine.project
    for folder in ("web/gen", "ledger"):
        (project / folder).mkdir(parents=True)
    (project / "web/gen/api.ts").write_text("export {}\n")
    machine.install(harness)
    if harness == "copilot":
        add_claude_code_s_hooks(machine, tmp_path / "ran")
    memory = Memory(project, machine.home)
    config.change(memory.project, "hook_timeout_ms", 25_000)
    memory.write("缓存", f"# 缓存\n\n上周商定。\n\n{FACT}")
    memory.write("client", f"Agreed.\n\n{GENERATED}")
    memory.write("money", f"Agreed.\n\n{LEDGER}", paths=["ledger"])
    earlier = events.Session(memory.project, "codex", "earlier")
    events.end_turn(earlier, question="Why does the exporter stall?", answer=HANDED)
    memory.flush()

    read, create, delegate = tool_calls(harness, project)
    save = memory_call(harness, "memory_write", scope="project", topic="port", content="It is 81.")
    child, _ = script(model, CHILD, [read])
    parent, _ = script(model, QUESTION, [read, create, delegate, save, ANSWER])
    model.input_tokens = 30_000  # so that a summary is worth keeping
    session = machine.ask(harness, QUESTION, flags=FLAGS[harness]).session
    for once in (FACT, POINTER, HANDED):
        assert [history.count(once) for history in parent] == [1] * 5, once
    assert [history.count(GENERATED) for history in parent] == [0, 1, 1, 1, 1]
    assert [history.count(LEDGER) for history in parent] == [0, 0, 1, 1, 1]
    assert [history.count(GENERATED) for history in child] == [0, 1]
    assert "gitmem-context" not in child[0]
    trailers = git(memory.project.root("project").dir, "log", "-1", "--format=%B")
    assert f"Gitmem-Harness: {harness}" in trailers and f"Gitmem-Session: {session}" in trailers

    model.when(lambda request: True, "<state_snapshot>Some work was done.</state_snapshot>")
    machine.ask(harness, COMPACT[harness], resume=session)
    assert model.requests[-1].text.count(POINTER) == 1  # a resumed session still has its entry
    model.when(QUESTION, "Seventeen minutes.")
    machine.ask(harness, QUESTION, resume=session)
    compacted = model.request_for(QUESTION)
    assert "Some work was done." in compacted.text and compacted.text.count(POINTER) == 1
    assert f"> {FACT}" in unescape(compacted.new_text)

    machine.settle()
    archive = memory.project.root("archive")
    captured = archive.head()
    stored = sorted((it.question, it.answer) for it in index.exchanges(archive))
    assert stored[1:] == [(QUESTION, "Seventeen minutes."), (QUESTION, ANSWER)]
    assert "New: nothing. Already there: 2." in machine.gitmem("import", "--found", "--yes")
    assert archive.head() == captured
    assert_sound(archive.dir)
    assert not failures.recent(memory.project.home)
    assert (tmp_path / "ran").exists() == (harness == "copilot")
