"""Checks an installation by running the commands that the harness's settings contain."""

import contextlib
import json
import re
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
from gitmem.harness.install import hook_command, wiring
from gitmem.harness.install.plan import Finding, Plan, apply

_SECONDS = 30
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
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
    installed = wiring.installed_hooks(file, adapter)
    if missing := [event for event in adapter.steps if event not in installed]:
        return Finding(title, f"There is no hook for {', '.join(missing)}.", mend)
    for hook in {str(hook_command.as_started(it)): it for it in installed.values()}.values():
        # Installing again is safe if only Python or the shell differs, and the home is the same.
        is_safe = hook_command.names_home(hook, home, adapter)
        fix = (lambda: apply(install(home))) if is_safe else None
        if hook_command.needs_git_bash(hook, adapter):
            return Finding(title, "The hooks run only with Git Bash.", mend, fix)
        if problem := hook_problem(adapter, home, hook_command.as_started(hook), fix):
            return problem
    return Finding(title, "The hooks run.")


def hook_problem(
    adapter: Adapter, home: Path, command: str | Sequence[str], fix: Callable[[], object] | None
) -> Finding | None:
    """Why a hook's command does not reach the memory in `home`, if it does not."""
    title, mend = adapter.title, f"Run `gitmem install {adapter.name}`."
    try:
        reached = str(ask(command, _PROBE, "home"))
    except TrialFailed as error:
        return Finding(title, f"The hook does not run: {error}", mend, fix)
    if Path(reached).resolve() != home.resolve():
        return Finding(title, f"The hook uses the memory in {reached}, not {home}.", mend)
    return None


def server(adapter: Adapter, entry: Any) -> Finding:
    """Whether a harness's entry for our MCP server starts one that lists tools."""
    title, mend = adapter.title, f"Run `gitmem install {adapter.name}`."
    if not isinstance(entry, dict) or "command" not in entry or wiring.is_foreign(entry):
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
    printed = _COLOUR.sub("", decode_lenient(stderr)).strip()
    if not printed:
        return TrialFailed("it gave no answer.")
    if "ParserError" in printed:
        return TrialFailed("it is not written for PowerShell.")
    # PowerShell starts with the cause, after the name of the operator. Python ends with it.
    cause = printed.lstrip("&: ").splitlines()[0 if printed.startswith("&") else -1]
    return TrialFailed(f"{cause.rstrip('.')}.")
