"""A hook's command: written for the shell that its harness uses, recognised, and started."""

import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from gitmem.formats import shell
from gitmem.harness.adapter import HookAdapter
from gitmem.harness.install.plan import command

_WINDOWS = sys.platform == "win32"
_ANY_QUOTE = re.compile("[\"'‘’‚‛]")


def entry(home: Path, adapter: HookAdapter) -> dict[str, Any]:
    """The keys that name a hook's command.

    Without gitmem it must not exit with 2, which blocks the prompt. A shell's line always succeeds,
    unless the payload is appended to it and would go to `true`.
    """
    words = command(home, "hook", adapter.name)
    if not _WINDOWS:
        return {"command": shlex.join(words) + ("" if adapter.appends_payload else " || true")}
    if adapter.windows_shell == "none":
        return {"command": words[0], "args": words[1:]}
    # PowerShell needs & to run a quoted path, and version 5.1 has no ||.
    quoted = map(shell.for_powershell, words)
    named = {"shell": "powershell"} if adapter.windows_shell == "named" else {}
    return {"command": f"& {' '.join(quoted)}; exit 0", **named}


def is_ours(hook: dict[str, Any], adapter: HookAdapter) -> bool:
    """Whether some release of gitmem wrote this hook, for any shell, Python and home."""
    return _match(hook, adapter) is not None


def names_home(hook: dict[str, Any], home: Path, adapter: HookAdapter) -> bool:
    """Whether one of our hooks uses the memory in `home`."""
    found, wanted = _match(hook, adapter), _match(entry(home, adapter), adapter)
    return bool(found and wanted and found["home"] == wanted["home"])


def needs_git_bash(hook: dict[str, Any], adapter: HookAdapter) -> bool:
    """Whether it is an earlier release's line, for a harness that now gets no shell on Windows."""
    return _WINDOWS and adapter.windows_shell == "none" and "args" not in hook


def as_started(hook: dict[str, Any]) -> str | list[str]:
    """What the harness starts for one of our hooks: a program's words, or a line for `sh`."""
    line: str = hook["command"]
    if "args" in hook:
        return [line, *hook["args"]]
    if not _WINDOWS:
        return line
    # The harnesses prefer PowerShell 7 to the 5.1 that comes with Windows.
    return [shutil.which("pwsh") or "powershell", "-NoProfile", "-NonInteractive", "-Command", line]


def _match(hook: dict[str, Any], adapter: HookAdapter) -> re.Match[str] | None:
    words = [hook.get("command"), *hook.get("args", [])]
    pattern = rf"-m gitmem (?P<home>--home .+ )?hook {adapter.name}(\s*(\|\||;) (true|exit 0))?$"
    return re.search(pattern, _ANY_QUOTE.sub("", " ".join(map(str, words))))
