"""Edits to a harness's JSON settings: gitmem's hooks and its MCP server entry."""

import codecs
import contextlib
import copy
import json
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

from gitmem.errors import InvalidInput
from gitmem.harness.adapter import HookAdapter
from gitmem.harness.install import hook_command, json_text
from gitmem.harness.install.placeholders import Placeholders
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
        self._placeholders = Placeholders(path)
        self.has_bom = (self.old or b"").startswith(codecs.BOM_UTF8)
        try:
            self.text = (self.old or b"").decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise self.refusal("it is not UTF-8") from error

    def refusal(self, why: object) -> InvalidInput:
        return InvalidInput(f"Cannot use {self.path}: {why}.", "Fix it and try again.")

    def edit_to(self, text: str, what: str, *, empty: str = "") -> Edit:
        """The edit to `text`. A file that is left `empty` is removed if gitmem made it."""
        if text == self.text:
            return Edit(self.path, self.old, self.old, what)
        placeholders = self._placeholders
        new: bytes | None = text.encode("utf-8-sig" if self.has_bom else "utf-8")
        if self.old is not None and self.text.strip() == empty:
            placeholders.text = self.old.decode()
        elif text.strip() == empty and placeholders.text is not None:
            new = placeholders.text.encode()
        elif text.strip() == empty and not self.path.is_symlink():
            new = None
        if SERVER not in text:
            placeholders.text = None
        return Edit(self.path, self.old, new, what, record=placeholders.edit())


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
        if keys[-1] in parent and not parent[keys[-1]]:
            self._placeholders.values[".".join(keys)] = copy.copy(parent[keys[-1]])
        if parent.get(keys[-1]) is None:
            parent[keys[-1]] = empty
        found: _Container = parent[keys[-1]]
        if not isinstance(found, type(empty)):
            kind = "a list" if isinstance(empty, list) else "an object"
            raise self.refusal(f'"{".".join(keys)}" is not {kind}')
        return found

    def drop(self, *keys: str) -> None:
        """Remove a key or a list's item, and each container of ours that this leaves empty."""
        parent = self.get(*keys[:-1])
        if not isinstance(parent, dict | list) or keys[-1] not in parent:
            return
        if isinstance(parent, list):
            parent.remove(keys[-1])
        elif (name := ".".join(keys)) in self._placeholders.values:
            parent[keys[-1]] = self._placeholders.values[name]
        else:
            del parent[keys[-1]]
        if not parent and keys[:-1]:
            self.drop(*keys[:-1])

    def require(self, key: str, value: object) -> None:
        """Add a key that the harness needs in a file that has any setting."""
        if (key in self.value) != bool(self.value.keys() - {key}):
            self._placeholders.had[key] = key in self.value
        self.value.setdefault(key, value)

    def drop_required(self, key: str) -> None:
        """Undo `require`. The key stays for settings that were put in a file of ours."""
        if not self._placeholders.had.pop(key, bool(self.value.keys() - {key})):
            self.value.pop(key, None)

    def edit(self, what: str) -> Edit:
        for name in list(self._placeholders.values):
            if SERVER not in json.dumps(self.get(*name.split("."))):
                del self._placeholders.values[name]
        text = self.text if self.value == self._parsed else json_text.rewrite(self.text, self.value)
        return self.edit_to(text, what, empty="{}")


def bom_problems(title: str, file: JsonFile) -> list[Finding]:
    """Report a byte-order mark, for a harness that cannot read JSON that starts with one."""
    detail = f"{title} cannot read {file.path}, which starts with a byte-order mark."
    return [Finding(title, detail, "Save it as UTF-8 without one.")] if file.has_bom else []


def switched_off(title: str, settings: JsonFile) -> list[Finding]:
    """Report the setting by which several harnesses skip all hooks."""
    mend = f'Remove "disableAllHooks" from {settings.path}.'
    is_off = settings.get("disableAllHooks")
    return [Finding(title, "All hooks are switched off.", mend)] if is_off else []


def server_entry(home: Path) -> dict[str, Any]:
    """The keys with which a harness starts `gitmem mcp`."""
    program, *args = command(home, "mcp")
    return {"command": program, "args": args}


def is_foreign(server: Any) -> bool:
    """Whether an entry under our server's name starts another program, such as npm's gitmem-mcp."""
    if not isinstance(server, dict) or not server.keys() & {"command", "url", "httpUrl"}:
        return False
    args = server.get("args")
    words = [
        str(word) for word in (server.get("command"), *(args if isinstance(args, list) else ()))
    ]
    return not ("mcp" in words and any(PureWindowsPath(word).stem == SERVER for word in words))


def refuse_foreign(file: TextFile, server: Any) -> None:
    if is_foreign(server):
        raise InvalidInput(
            f'The MCP server "{SERVER}" in {file.path} is another program.',
            "Rename or remove that entry, and try again.",
        )


def put_server(file: JsonFile, home: Path, **more: object) -> dict[str, Any]:
    """Add our server, keeping what the user added to its entry. Returns the entry."""
    server = file.ensure("mcpServers", SERVER, empty={})
    refuse_foreign(file, server)
    server.update(server_entry(home), **more)
    return server


def drop_server(file: JsonFile) -> None:
    if not is_foreign(file.get("mcpServers", SERVER)):
        file.drop("mcpServers", SERVER)


def put_hooks(
    file: JsonFile,
    adapter: HookAdapter,
    home: Path,
    timeout: int,
    at_end: int,
    grouped: bool = True,
) -> None:
    """Add our hook to each of the adapter's events, with a timeout in the harness's own unit.

    An event lists groups of hooks or, if not `grouped`, the hooks themselves.
    """
    for event, step in adapter.steps.items():
        groups = file.ensure("hooks", event, empty=[])
        entry = {"type": "command", **hook_command.entry(home, adapter)}
        matcher = {"matcher": adapter.file_matcher} if step == "file" else {}
        ours = list(_ours(groups, adapter))
        for group, hook in ours:  # updated in place, so that its approval stays valid
            for key in {"args", "shell"} - entry.keys():
                hook.pop(key, None)
            hook.update(entry)
            if _is_alone(group, hook):  # otherwise the matcher is also another hook's
                group.update(matcher)
        if not ours:
            hook = {**entry, "timeout": at_end if step == "end" else timeout}
            groups.append({**matcher, "hooks": [hook]} if grouped else hook | matcher)


def drop_hooks(file: JsonFile, adapter: HookAdapter) -> None:
    """Remove our hooks, and the groups and events that held nothing else."""
    for event, groups in _events(file):
        for group, hook in list(_ours(groups, adapter)):
            if _is_alone(group, hook):
                groups[:] = [other for other in groups if other is not group]
            else:
                group["hooks"].remove(hook)
            if not groups:
                file.drop("hooks", event)


def installed_hooks(file: JsonFile, adapter: HookAdapter) -> dict[str, dict[str, Any]]:
    """Our hook for each event that has one."""
    return {event: hook for event, groups in _events(file) for _, hook in _ours(groups, adapter)}


def _events(file: JsonFile) -> list[tuple[str, list[Any]]]:
    events = file.get("hooks")
    if not isinstance(events, dict):
        return []
    return [(event, groups) for event, groups in events.items() if isinstance(groups, list)]


def _is_alone(group: dict[str, Any], hook: dict[str, Any]) -> bool:
    return group is hook or len(group["hooks"]) == 1


def _ours(
    groups: list[Any], adapter: HookAdapter
) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    for group in groups:
        # An entry of another shape is the user's, and is left alone.
        with contextlib.suppress(AttributeError, KeyError, TypeError):
            hooks = group.get("hooks", [group])
            yield from [(group, h) for h in hooks if hook_command.is_ours(h, adapter)]
