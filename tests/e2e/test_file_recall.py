"""A file's note reaches the model after a real harness has read or edited the file."""

import threading

import pytest

from gitmem import Memory
from gitmem.home import config, failures
from tests.e2e.model_server import Call, strings

GENERATED = "web/gen/** is generated, so run `make client` there."
LEDGER = "Amounts are whole cents."
PARENT, CHILD = "Please begin.", "Have a look, helper."


def read(harness, project, name):
    path = project / name
    return {
        "claude-code": Call("Read", {"file_path": str(path)}),
        "codex": Call(
            "exec_command", {"cmd": f"sed -n '1,200p' {path.name}", "workdir": str(path.parent)}
        ),
        "gemini": Call("read_file", {"file_path": name}),
        "dsh": Call("read", {"file_path": name}),
    }[harness]


def create(harness, project, name):
    patch = f"*** Begin Patch\n*** Add File: {name}\n+x\n*** End Patch\n"
    return {
        "claude-code": Call("Write", {"file_path": str(project / name), "content": "x"}),
        "codex": Call("apply_patch", patch),
        "gemini": Call("write_file", {"file_path": name, "content": "x"}),
        "dsh": Call("write", {"file_path": name, "content": "x"}),
    }[harness]


def delegate(harness):
    task = {"description": "look", "prompt": CHILD, "run_in_background": False}
    return {
        "claude-code": [Call("Agent", task | {"subagent_type": "general-purpose"})],
        "codex": [
            Call(
                "spawn_agent",
                {"task_name": "look", "message": CHILD, "fork_turns": "none"},
                "collaboration",
            ),
            Call("wait_agent", {"timeout_ms": 60_000}, "collaboration"),
        ],
        "gemini": [Call("invoke_agent", {"agent_name": "generalist", "prompt": CHILD})],
        "dsh": [Call("subagent", task)],
    }[harness]


FLAGS = {
    "claude-code": ["--permission-mode", "acceptEdits"],
    "codex": ["--sandbox", "danger-full-access"],
    "gemini": ["--approval-mode", "yolo"],
    "dsh": [],
}


def script(model, prompt, calls, last_after=None):
    """Make these calls in turn. Gives the history sent with each request, and an end signal."""
    histories, waiting, finished = [], list(calls), threading.Event()

    def reply(request):
        histories.append("\n".join(strings(request.messages)))
        if last_after and len(waiting) == 1:
            last_after.wait(60)  # a subagent may run in the background
        if not waiting:
            finished.set()
        return waiting.pop(0) if waiting else "Done."

    model.when(lambda request: request.has_tools and prompt in request.text, reply)
    return histories, finished


@pytest.mark.parametrize("harness", FLAGS)
def test_a_file_brings_its_note_once_to_the_agent_and_once_to_a_subagent(harness, machine, model):
    project = machine.project
    (project / "web/gen").mkdir(parents=True)
    for name in ("web/gen/api.ts", "web/gen/models.ts", "other.txt"):
        (project / name).write_text("export {}\n", encoding="utf-8")
    machine.install(harness)
    memory = Memory(project, machine.home)
    config.change(memory.project, "hook_timeout_ms", 25_000)
    memory.write("client", f"Agreed.\n\n{GENERATED}")
    memory.write("money", f"Agreed.\n\n{LEDGER}", paths=["ledger"])

    calls = [read(harness, project, name) for name in ("other.txt", "web/gen/api.ts")]
    calls += [read(harness, project, "web/gen/models.ts"), *delegate(harness)]
    calls.append(create(harness, project, "ledger/book.py"))
    inner = [read(harness, project, name) for name in ("web/gen/api.ts", "web/gen/models.ts")]
    inner.append(create(harness, project, "ledger/page.py"))
    child, finished = script(model, CHILD, inner)
    parent, _ = script(model, PARENT, calls, last_after=finished)
    machine.ask(harness, PARENT, flags=FLAGS[harness])

    assert [history.count(GENERATED) for history in parent[:4]] == [0, 0, 1, 1]
    assert [history.count(GENERATED) for history in child[:3]] == [0, 1, 1]
    assert [history.count(LEDGER) for history in child[2:4]] == [0, 1]
    assert [history.count(LEDGER) for history in parent[len(calls) - 1 :][:2]] == [0, 1]
    assert (project / "ledger/book.py").exists()
    assert "(ledger/book.py: its paths cover ledger)" in machine.gitmem("why")
    assert not failures.recent(memory.project.home)
