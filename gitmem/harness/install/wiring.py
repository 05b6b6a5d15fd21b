"""Edits to a harness's JSON settings: gitmem's hooks and its MCP server entry."""

import codecs
import contextlib
import copy
import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from gitmem.errors import InvalidInput
from gitmem.harness.adapter import HookAdapter
from gitmem.harness.install import json_text
from gitmem.harness.install.plan import Edit, Finding, command, read
from gitmem.home import commented_json

SERVER = "gitmem"
"""The name of our MCP server in a harness's settings."""

_Container = TypeVar("_Container", dict[str, Any], list[Any])


class TextFile:
    """A harness's settings file. Its byte-order mark, if it has one, is kept out of `text`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.old = read(path)
        self.has_bom = (self.old or b"").startswith(codecs.BOM_UTF8)
        try:
            self.text = (self.old or b"").decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise self.refusal("it is not UTF-8") from error

    def refusal(self, why: object) -> InvalidInput:
        return InvalidInput(f"Cannot use {self.path}: {why}.", "Fix it and try again.")

    def edit_to(self, text: str, what: str, *, empty: str = "") -> Edit:
        """The edit to `text`. A file that is left `empty` is removed, unless it is a link."""
        new: bytes | None = text.encode("utf-8-sig" if self.has_bom else "utf-8")
        if text == self.text:
            new = self.old
        elif text.strip() == empty and not self.path.is_symlink():
            new = None
        return Edit(self.path, self.old, new, what)


class JsonFile(TextFile):
    """A JSON settings file. Change `value`, then ask for the `edit`."""

    def __init__(self, path: Path, *, comments: bool = False) -> None:
        super().__init__(path)
        self.text = self.text if self.text.strip() else "{}\n"
        try:
            self._parsed = commented_json.loads(self.text) if comments else json.loads(self.text)
        except json.JSONDecodeError as error:
            raise self.refusal(f"line {error.lineno} is not valid JSON ({error.msg})") from error
        if not isinstance(self._parsed, dict):
            raise self.refusal("it does not hold a JSON object")
        self.value: dict[str, Any] = copy.deepcopy(self._parsed)

    def get(self, *keys: str) -> Any:
        """The value under nested keys, or None."""
        found: Any = self.value
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        return found

    def ensure(self, *keys: str, empty: _Container) -> _Container:
        """The object or list under nested keys, put there if it is missing."""
        parent = self.ensure(*keys[:-1], empty={}) if keys[:-1] else self.value
        if parent.get(keys[-1]) is None:
            parent[keys[-1]] = empty
        found: _Container = parent[keys[-1]]
        if not isinstance(found, type(empty)):
            kind = "a list" if isinstance(empty, list) else "an object"
            raise self.refusal(f'"{".".join(keys)}" is not {kind}')
        return found

    def drop(self, *keys: str) -> None:
        """Remove a key or a list's item, and each container that this leaves empty."""
        parent = self.get(*keys[:-1])
        if not isinstance(parent, dict | list) or keys[-1] not in parent:
            return
        if isinstance(parent, list):
            parent.remove(keys[-1])
        else:
            del parent[keys[-1]]
        if not parent and keys[:-1]:
            self.drop(*keys[:-1])

    def edit(self, what: str) -> Edit:
        text = self.text if self.value == self._parsed else json_text.rewrite(self.text, self.value)
        return self.edit_to(text, what, empty="{}")


def bom_problems(title: str, file: JsonFile) -> list[Finding]:
    """Report a byte-order mark, for a harness that cannot read JSON that starts with one."""
    detail = f"{title} cannot read {file.path}, which starts with a byte-order mark."
    return [Finding(title, detail, "Save it as UTF-8 without one.")] if file.has_bom else []


def server_entry(home: Path) -> dict[str, Any]:
    """The keys with which a harness starts `gitmem mcp`."""
    program, *args = command(home, "mcp")
    return {"command": program, "args": args}


def hook_command(home: Path, adapter: HookAdapter) -> str:
    """The hook's shell line. It succeeds even without gitmem: a failure could block prompts."""
    words = command(home, "hook", adapter.name)
    if os.name != "nt" or adapter.windows_shell == "bash":
        return f"{shlex.join(words)} || true"
    if adapter.windows_shell == "powershell":
        return "& " + " ".join("'" + word.replace("'", "''") + "'" for word in words) + "; exit 0"
    return f"{subprocess.list2cmdline(words)} || exit 0"


def put_hooks(file: JsonFile, adapter: HookAdapter, home: Path, timeout: int, at_end: int) -> None:
    """Add our hook to each of the adapter's events, with a timeout in the harness's own unit."""
    for event, step in adapter.steps.items():
        groups = file.ensure("hooks", event, empty=[])
        entry = {"type": "command", "command": hook_command(home, adapter)}
        ours = [hook for _, hook in _ours(groups, adapter)]
        for hook in ours:  # updated in place, so that its approval stays valid
            hook.update(entry)
        if not ours:
            groups.append({"hooks": [{**entry, "timeout": at_end if step == "end" else timeout}]})


def drop_hooks(file: JsonFile, adapter: HookAdapter) -> None:
    """Remove our hooks, and the groups and events that held nothing else."""
    for event, groups in _events(file):
        for group, hook in list(_ours(groups, adapter)):
            group["hooks"].remove(hook)
            if not group["hooks"]:
                groups.remove(group)
            if not groups:
                file.drop("hooks", event)


def installed_hooks(file: JsonFile, adapter: HookAdapter) -> dict[str, str]:
    """Our hook's shell line for each event that has one."""
    return {
        event: hook["command"]
        for event, groups in _events(file)
        for _, hook in _ours(groups, adapter)
    }


def is_ours(line: object, adapter: HookAdapter) -> bool:
    """Whether a hook's shell line is one that `hook_command` made, for any Python and home."""
    pattern = rf"-m gitmem (--home .+ )?hook {adapter.name}(\s*(\|\||;) (true|exit 0))?$"
    return isinstance(line, str) and bool(re.search(pattern, line.replace("'", "")))


def _events(file: JsonFile) -> list[tuple[str, list[Any]]]:
    events = file.get("hooks")
    if not isinstance(events, dict):
        return []
    return [(event, groups) for event, groups in events.items() if isinstance(groups, list)]


def _ours(
    groups: list[Any], adapter: HookAdapter
) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    for group in groups:
        # An entry of another shape is the user's, and is left alone.
        with contextlib.suppress(AttributeError, KeyError, TypeError):
            yield from [(group, h) for h in group["hooks"] if is_ours(h.get("command"), adapter)]
