"""Every kind of caller, and plain Git, on one root at once, while writers are killed."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from gitmem import Memory
from gitmem.formats.names import blob_id
from tests.e2e.harnesses import Machine
from tests.support import IDENTITY, assert_sound, git

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds processes in /proc")

GITMEM = [sys.executable, "-m", "gitmem"]
ROUNDS, KILLS = 8, 10
WRITES = KILLS + 1  # So that a writer who takes every kill still gets one through.


def note(name):
    return f"The note named {name} is about zephyr.\n"


def succeeds(machine, *command, input=""):
    """False only for a process that was killed, or refused in one line."""
    done = machine.run(command, input=input, check=False)
    assert "Traceback" not in done.stderr
    return done.returncode == 0


def by_command(machine):
    names = [f"command-{n}" for n in range(WRITES)]
    return [name for name in names if succeeds(machine, *GITMEM, "write", name, note(name))]


def by_server(machine, kind, connect):
    """Through a long-lived process, started again whenever it is killed."""
    acknowledged, names = [], [f"{kind[0]}-{n}" for n in range(WRITES)]
    while names:
        with (
            subprocess.Popen(
                [*GITMEM, *kind],
                cwd=machine.project,
                env=machine.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
            ) as server,
            connect(server) as write,
            suppress(EOFError, httpx.TransportError),
        ):
            while names:
                name = names.pop()
                acknowledged += [name] * write(name)
            server.terminate()
    return acknowledged


@contextmanager
def mcp(server):
    def send(method, **rest):
        server.stdin.write(
            json.dumps({"jsonrpc": "2.0", "method": method, **rest}).encode() + b"\n"
        )
        if "id" in rest and not (reply := server.stdout.readline()):
            raise EOFError
        return "id" in rest and json.loads(reply)["result"]

    def write(name):
        call = {"name": "memory_write", "arguments": {"topic": name, "content": note(name)}}
        return not send("tools/call", id=name, params=call).get("isError")

    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    send("initialize", id=0, params=hello)
    send("notifications/initialized")
    yield write


@contextmanager
def web(server):
    with httpx.Client(trust_env=False, timeout=120) as client:
        page = client.get(server.stdout.readline().decode().strip(), follow_redirects=True).url
        origin = {"Origin": f"http://127.0.0.1:{page.port}"}

        def write(name):
            form = {"do": "save", "name": name, "text": note(name), "base": blob_id("")}
            return client.post(page.join("edit"), data=form, headers=origin).status_code == 303

        yield write


def by_hook(machine):
    for n in range(ROUNDS):
        turn = {"session_id": "s", "turn_id": str(n), "cwd": str(machine.project)}
        for event in (
            {"hook_event_name": "UserPromptSubmit", "prompt": f"Is zephyr number {n} ready?"},
            {"hook_event_name": "Stop", "last_assistant_message": "It is."},
        ):
            machine.gitmem("hook", "codex", input=json.dumps(turn | event))
        succeeds(machine, *GITMEM, "flush")
    return []


def by_git(machine):
    """Git may be refused a lock, but a file that was saved must be kept even then."""
    root, names = machine.project / ".dsh" / "memory", [f"git-{n}" for n in range(ROUNDS)]
    for name in names:
        (root / "saving").write_text(note(name))
        (root / "saving").rename(root / f"{name}.md")
        for command in (["add", "."], ["commit", "-m", name], ["gc"], ["pack-refs", "--all"]):
            succeeds(machine, "git", "-C", root, *IDENTITY, *command)
            time.sleep(0.2)
    return names


def kill_writers(machine, callers):
    """Kill processes of this test that have a root's lock open, at any point of their work."""
    chance, killed = random.Random(7), 0
    while killed < KILLS and not all(caller.done() for caller in callers):
        time.sleep(0.005)
        if not list(machine.project.glob(".dsh/*/.git/index.lock")) or chance.random() < 0.7:
            continue
        for pid, command in machine.processes().items():
            with suppress(OSError):
                files = map(os.readlink, list(Path(f"/proc/{pid}/fd").iterdir()))
                if "gitmem" in command and any(f.endswith(".git/gitmem/lock") for f in files):
                    os.kill(pid, signal.SIGKILL)
                    killed += 1
                    time.sleep(chance.random())
                    break
    return killed


def test_nothing_acknowledged_is_lost(tmp_path):
    machine = Machine(tmp_path / "machine", None)
    memory = Memory(machine.project, machine.home)
    memory.configure("hook_timeout_ms", 120_000)
    memory.write("first", note("first"))
    with ThreadPoolExecutor(5) as pool:
        callers = [pool.submit(caller, machine) for caller in (by_command, by_hook, by_git)]
        callers.append(pool.submit(by_server, machine, ["mcp"], mcp))
        callers.append(pool.submit(by_server, machine, ["web", "--no-open"], web))
        assert kill_writers(machine, callers) > 0
    acknowledged = [name for caller in callers for name in caller.result()]
    machine.gitmem("flush")
    machine.gitmem("write", "last", note("last"))
    machine.settle()

    root = machine.project / ".dsh" / "memory"
    assert len(acknowledged) >= 3 * WRITES + ROUNDS - KILLS
    assert {name.partition("-")[0] for name in acknowledged} == {"command", "git", "mcp", "web"}
    for name in acknowledged:
        assert git(root, "show", f"HEAD:{name}.md") == note(name)
    questions = sorted(hit.question for hit in memory.exchanges())
    assert questions == [f"Is zephyr number {n} ready?" for n in range(ROUNDS)]
    for each in (root, root.with_name("memory-db")):
        assert_sound(each)
        assert not list(each.glob(".git/*.lock"))

    def answers():
        return [machine.gitmem_json(*args) for args in (["search", "zephyr", "-n99"], ["log"])]

    kept = answers()
    shutil.rmtree(machine.home / "gitmem" / "cache")
    assert answers() == kept
