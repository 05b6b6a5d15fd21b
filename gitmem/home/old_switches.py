"""Reads dsh-memory-db's switches and turns them into gitmem's `enabled` setting.

They are copied to the home's state when first found, so that a project which is opened only
after that plugin is gone still stays out. Wherever two switches disagree, off wins.
"""

import json
import os
from collections.abc import Callable

from gitmem.errors import InvalidInput
from gitmem.formats import text
from gitmem.home import discovery, disk, settings
from gitmem.home.project import Project
from gitmem.quick_typing import Any

_COPY = "memory-db-switches.json"
_APPLIED = "switches-applied"
_OFF = "gitmem is off in this project, as dsh-memory-db was. `gitmem enable` switches it on."
_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def apply(project: Project) -> str:
    """Set `enabled` as the old switches had it, unless the user has. Returns a notice or ""."""
    if os.path.exists(project.state(_APPLIED)):
        return ""
    chosen = _is_set(project.settings_path)
    try:
        found = disk.load_json(project.home.state(_COPY)) or _read_and_copy(project)
        value = None if chosen else _value_for(project, found)
    except InvalidInput:
        if chosen:
            return ""
        raise
    if value is not None:
        _set(project, value, "project")
    if not found and value is None:
        return ""
    disk.replace(project.state(_APPLIED), b"")
    return "" if chosen or project.settings.enabled else _OFF


def _read_and_copy(project: Project) -> dict[str, Any]:
    """The default and each workspace's switch, by path; empty if that plugin was never used."""
    dsh_home = os.path.expanduser(os.environ.get("DSH_HOME") or "~/.dsh")
    defaults: list[bool | None] = []  # one for each file that was found
    paths: dict[str, bool | None] = {}
    for folder in dict.fromkeys([project.home.dir, os.path.realpath(dsh_home)]):
        for name, read in (("settings.yaml", _in_yaml), ("dsh-memory-db-switches.json", _in_json)):
            if (switches := _load(os.path.join(folder, name), read)) is None:
                continue
            default, by_id = switches
            defaults.append(default)
            for path, value in _by_path(folder, by_id):
                paths[path] = _combined(paths.get(path), value)
    if not defaults:
        return {}
    found = {"default": _combined(*defaults), "paths": paths}
    if not found["default"] and not _is_set(project.home.config_path):
        _set(project, False, "global")
    project.home.prepare()
    disk.save_json(project.home.state(_COPY), found)
    return found


def _value_for(project: Project, found: dict[str, Any]) -> bool | None:
    """The project's own switch; None if it follows the default."""
    paths = found.get("paths", {})
    # That plugin's project was the innermost workspace. gitmem's may hold several of them.
    around = sorted((path for path in paths if _holds(path, project.dir)), key=len)[-1:]
    inside = [
        path
        for path in paths
        if _holds(project.dir, path)
        and os.path.isdir(path)
        and Project(path, project.home).dir == project.dir
    ]
    value = _combined(*(paths[path] for path in (*around, *inside)))
    if value is None and found.get("default") is None:
        # The plugin no longer updates this file, so it is used only if no other switch is set.
        stale = os.path.join(discovery.root_dir(project.dir, "archive"), "config.json")
        value = _load(stale, lambda content: _switch(_json(content).get("enabled")))
        # It lies in the project, where it may have come with a clone: it can only switch off.
        return False if value is False else None
    return value


def _by_path(folder: str, by_id: dict[str, bool | None]) -> list[tuple[str, bool | None]]:
    def read(content: str) -> list[tuple[str, bool | None]]:
        workspaces = _json(content)["tables"]["workspaces"]
        return [(_normal(it["path"]), by_id.get(key)) for key, it in workspaces.items()]

    path = os.path.join(folder, "storages", "workspace.json")
    if False in by_id.values() and not os.path.exists(path):
        raise _unreadable(path, "it is missing")
    return (_load(path, read) if by_id else None) or []


def _in_yaml(content: str) -> tuple[bool | None, dict[str, bool | None]] | None:
    if "memory-db" not in content:
        return None
    import yaml

    try:
        # This loader builds only text, lists and tables, whatever tags DSH's other settings have.
        section = (yaml.load(content, yaml.BaseLoader) or {}).get("memory-db")
    except yaml.YAMLError as error:
        raise ValueError("it is not valid YAML") from error
    return None if section is None else _switches(section or {})


def _in_json(content: str) -> tuple[bool | None, dict[str, bool | None]]:
    switches = _json(content)
    return _switches(switches.get("memory-db", switches))


def _switches(section: Any) -> tuple[bool | None, dict[str, bool | None]]:
    by_id = {key: _switch(value) for key, value in (section.get("projects") or {}).items()}
    return _switch(section.get("defaultEnabled")), by_id


def _switch(value: object) -> bool | None:
    word = str(value).strip().lower()
    if word not in (*_WORDS, "none", "null", "~", ""):
        raise ValueError(f"{text.clip(word, 20)!r} is neither true nor false")
    return _WORDS.get(word)


def _json(content: str) -> Any:
    try:
        return json.loads(content)
    except ValueError:
        raise ValueError("it is not valid JSON") from None


def _load(path: str, read: Callable[[str], Any]) -> Any:
    try:
        data = disk.read(path)
        return None if data is None else read(data.decode("utf-8-sig"))
    except OSError as error:
        raise _unreadable(path, str(error.strerror)) from error
    except UnicodeDecodeError as error:
        raise _unreadable(path, "it is not UTF-8") from error
    except ValueError as error:
        raise _unreadable(path, str(error)) from error
    except (AttributeError, LookupError, TypeError) as error:
        raise _unreadable(path, "it is not laid out as expected") from error


def _unreadable(path: str, why: str) -> InvalidInput:
    return InvalidInput(
        f"Nothing is recorded or injected, since dsh-memory-db's switches need {path} and {why}.",
        "Mend the file, or run `gitmem enable` in the project.",
    )


def _combined(*switches: bool | None) -> bool | None:
    """Off wins. None means that no switch is set."""
    return min((switch for switch in switches if switch is not None), default=None)


def _normal(path: str) -> str:
    # A path of another system would otherwise be taken as relative to the working directory.
    return os.path.realpath(path) if os.path.isabs(path) else path


def _holds(outer: str, inner: str) -> bool:
    outer, inner = (os.path.join(os.path.normcase(path), "") for path in (outer, inner))
    return inner.startswith(outer)


def _is_set(path: str) -> bool:
    return "enabled" in map(settings.known_key, settings.read_file(path))


def _set(project: Project, value: bool, scope: str) -> None:
    from gitmem.home import config

    config.change(project, "enabled", value, scope)
