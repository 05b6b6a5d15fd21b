"""Checks an installation by running the commands that the harness's settings contain."""

import contextlib
import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from gitmem.errors import GitmemError
from gitmem.formats.text import decode_lenient
from gitmem.harness.adapter import Adapter, HookAdapter
from gitmem.harness.hook import PROBE
from gitmem.harness.install import wiring
from gitmem.harness.install.plan import Finding, Plan, apply

_SECONDS = 30
_WINDOWS_SHELLS = {"cmd": [], "bash": ["bash", "-c"], "powershell": ["powershell", "-Command"]}
_PROBE = {"hook_event_name": PROBE}  # leaves no trace in the home
_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "gitmem-doctor", "version": "1"},
}


class TrialFailed(GitmemError):
    """A program did not give the answer that it was asked for."""


def hooks(
    adapter: HookAdapter, home: Path, file: wiring.JsonFile, install: Callable[[Path], Plan]
) -> Finding:
    """Whether each of the adapter's events has a hook in `file` that uses the memory in `home`."""
    title, mend = adapter.title, f"Run `gitmem install {adapter.name}`."
    lines = wiring.installed_hooks(file, adapter)
    if missing := [event for event in adapter.steps if event not in lines]:
        return Finding(title, f"There is no hook for {', '.join(missing)}.", mend)
    shell = _WINDOWS_SHELLS[adapter.windows_shell] if os.name == "nt" else []
    for line in set(lines.values()):
        try:
            reached = str(ask([*shell, line] if shell else line, _PROBE, "home"))
        except TrialFailed as error:
            # Installing again is safe if only Python has moved, and the home is the same.
            moved = line.endswith(wiring.hook_command(home, adapter).partition("-Xutf8")[2])
            fix = (lambda: apply(install(home))) if moved else None
            return Finding(title, f"The hook does not run: {error}", mend, fix)
        if Path(reached).resolve() != home.resolve():
            return Finding(title, f"The hook uses the memory in {reached}, not {home}.", mend)
    return Finding(title, "The hooks run.")


def server(adapter: Adapter, entry: Any) -> Finding:
    """Whether a harness's entry for our MCP server starts one that lists tools."""
    title, mend = adapter.title, f"Run `gitmem install {adapter.name}`."
    if not isinstance(entry, dict) or "command" not in entry:
        return Finding(title, "The MCP server is not set up.", mend)
    try:
        command = [entry["command"], *entry.get("args", [])]
        tools = request(command, "notifications/initialized", "tools/list")["tools"]
    except (TrialFailed, LookupError, TypeError) as error:
        return Finding(title, f"The MCP server does not run: {error}", mend)
    return Finding(title, f"The MCP server offers {len(tools)} tools.")


def request(command: Sequence[str], ready: str, method: str, **params: Any) -> Any:
    """Start a JSON-RPC server, greet it, send the `ready` notice, and return one call's result."""
    with tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors
            )
        except OSError as error:
            raise TrialFailed(f"{command[0]}: {error.strerror}.") from error
        timer = threading.Timer(_SECONDS, process.kill)
        timer.start()
        try:
            with contextlib.suppress(OSError, ValueError, LookupError), process:
                _send(process, id=1, method="initialize", params=_HELLO)
                _result(process, 1)
                _send(process, method=ready)
                _send(process, id=2, method=method, params=params)
                return _result(process, 2)
        finally:
            timer.cancel()
        errors.seek(0)
        raise _failure(errors.read())


def _send(process: "subprocess.Popen[bytes]", **message: Any) -> None:
    assert process.stdin
    process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
    process.stdin.flush()


def _result(process: "subprocess.Popen[bytes]", number: int) -> Any:
    assert process.stdout
    replies = {}
    while number not in replies:
        message = json.loads(process.stdout.readline())
        replies[message.get("id")] = message
    return replies[number]["result"]


def ask(command: str | Sequence[str], message: dict[str, Any], key: str) -> Any:
    """Give a program one line of JSON, and return `key` from the last line that it prints."""
    try:
        done = subprocess.run(
            command,
            shell=isinstance(command, str),
            input=json.dumps(message).encode() + b"\n",
            capture_output=True,
            timeout=_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise TrialFailed(f"{error}.") from error
    try:
        return json.loads(done.stdout.splitlines()[-1])[key]
    except (ValueError, LookupError, TypeError):
        raise _failure(done.stderr) from None


def _failure(stderr: bytes) -> TrialFailed:
    lines = decode_lenient(stderr).strip().splitlines()
    return TrialFailed(f"{lines[-1].rstrip('.')}." if lines else "it gave no answer.")
