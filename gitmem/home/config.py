"""Showing and changing settings. A change keeps the rest of the file, comments included."""

import os
from collections.abc import MutableMapping
from typing import Any

import tomlkit
from rapidfuzz import process

from gitmem.errors import InvalidInput
from gitmem.formats import text
from gitmem.formats.redact import redact
from gitmem.home import disk, lock, settings
from gitmem.home.project import Project


def key_for(spelling: str) -> str:
    if key := settings.known_key(spelling):
        return key
    near = process.extractOne(spelling, list(settings.KEYS), score_cutoff=70)
    raise InvalidInput(
        f"There is no setting {spelling!r}.",
        f"Did you mean {near[0]}?" if near else "Run `gitmem config` to list them.",
    )


def shown(project: Project) -> dict[str, settings.Value]:
    """The current settings, with the API key and any password hidden."""
    values: dict[str, settings.Value] = dict(zip(settings.KEYS, project.settings, strict=True))
    values["llm.api_key"] = "(set)" if values["llm.api_key"] else ""
    values["llm.base_url"] = redact(str(values["llm.base_url"])).text
    return values


def unknown_keys(project: Project) -> list[str]:
    spellings = settings.read_file(project.home.config_path)
    return [spelling for spelling in spellings if not settings.known_key(spelling)]


def classifier_problem(now: settings.Settings) -> str:
    """Empty unless `classifier` asks for a model while none is set."""
    if now.classifier == "rules" or now.llm_provider:
        return ""
    return (
        f"The {now.classifier} classifier has no model, so rules decide. "
        "Set llm.provider, or run `gitmem config classifier rules`."
    )


def change(project: Project, spelling: str, value: object, scope: str = "global") -> None:
    """Set a key for every project, or with scope `project` for this one. None unsets it."""
    key = key_for(spelling)
    if scope not in ("global", "project"):
        raise InvalidInput(f"Settings have no scope {scope!r}.", "Use global or project.")
    if scope == "project" and key.startswith("llm."):
        raise InvalidInput(f"{key} is the same for every project.", "Leave the scope out.")
    checked = None if value is None else settings.check(key, value)
    path = project.settings_path if scope == "project" else project.home.config_path
    project.home.prepare()
    if scope == "project":
        project.remember()
        project.note_folder()
    with lock.held(project.home.state("config.lock")):
        settings.read_file(path)  # refuses a file that does not parse
        before = text.decode(disk.read(path) or b"", path).removeprefix(text.BOM)
        document = tomlkit.parse(before.replace("\r\n", "\n"))
        places = _places(document, key)
        if checked is not None:
            group, _, name = key.rpartition(".")
            if not places:
                places = [(document.setdefault(group, {}) if group else document, name)]
            table, name = places.pop()
            if not isinstance(table, MutableMapping):
                raise InvalidInput(
                    f"{path} gives {group} a value, but it is a group of settings.",
                    "Remove that line.",
                )
            table[name] = checked
        for table, name in places:
            del table[name]
        after = tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in before else "\n")
        disk.replace(os.path.realpath(path), after.encode(), mode=0o600)


def _places(table: MutableMapping[str, Any], key: str, prefix: str = "") -> list[tuple[Any, str]]:
    """Where a file sets this key, in whichever spelling."""
    found = []
    for name, value in table.items():
        if isinstance(value, MutableMapping):
            found += _places(value, key, f"{prefix}{name}.")
        elif settings.known_key(prefix + name) == key:
            found.append((table, name))
    return found


def own_keys(project: Project) -> set[str | None]:
    """The settings in which a project does not follow the default."""
    return set(map(settings.known_key, settings.read_file(project.settings_path)))
