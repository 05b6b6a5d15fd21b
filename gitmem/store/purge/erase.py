"""Erasing from the home: caches, session state, queued work and the log."""

import json
import mmap
import os
import shutil
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any

from gitmem.home import disk, failures, placement
from gitmem.home.project import Home, Project
from gitmem.home.roots import Root

Scrub = Callable[[str], str]

STALE_SECONDS = 3600
_UNUSED_SECONDS = 86400
# What only repeats memory and prompts, in pieces too small to be recognised.
_DISPOSABLE = ("why.json", ".recall.json", ".extraction.json")
# Their values say whose work it is, and hold none of its words.
_NAMING = ("id", "session", "harness", "exchange", "replaces", "kind", "project", "runner", "next")


def forget_locally(project: Project, root: Root) -> None:
    """Drop what this machine has derived from a root. Turns that wait to be kept stay."""
    home = project.home
    drop_cache(root.cache_dir)
    clones = [path for path, entry in placement.load(home.dir).items() if entry.key == root.key]
    forget_sessions(home, list(map(disk.key, {root.owner, *clones})) if root.owner else None)
    for path in (failures.path(home), failures.path(home) + ".1"):
        disk.remove(path)  # an error may quote memory
    tidy(home)


def forget_sessions(home: Home, keys: Collection[str] | None = None) -> None:
    """Drop what the sessions of these projects, or of all, were given and told."""
    for key in disk.names(home.state("projects")) if keys is None else keys:
        for path in _files(home.state("projects", key)):
            if path.endswith(_DISPOSABLE):
                disk.remove(path)


def drop_cache(folder: str) -> None:
    """In one step, so that nobody opens a new database beside the old one's journal."""
    parent = os.path.dirname(folder)
    with suppress(FileNotFoundError):
        os.rename(folder, os.path.join(parent, disk.TEMPORARY_PREFIX + os.urandom(6).hex()))
    with suppress(FileNotFoundError):
        for name in os.listdir(parent):
            if name.startswith(disk.TEMPORARY_PREFIX):
                shutil.rmtree(os.path.join(parent, name), ignore_errors=True)


def caches_holding(home: Home, data: bytes) -> list[str]:
    """Their folders. A cache keeps the bytes of what its root has long lost."""
    found = []
    for name in os.listdir(folder) if os.path.isdir(folder := home.state("cache")) else ():
        for path in _files(os.path.join(folder, name)):
            with (
                suppress(FileNotFoundError, ValueError),  # an empty file cannot be mapped
                open(path, "rb") as file,
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
            ):
                if content.find(data) >= 0:
                    found.append(os.path.join(folder, name))
                    break
    return found


def scrub_state(home: Home, scrub: Scrub, *, dry_run: bool = False) -> int:
    """Pass every text in the queue, the sessions and the log through `scrub`.

    Returns how many files that changes.
    """
    changed = 0
    for path in _state_files(home):
        data = (disk.read(path) or b"{}").decode("utf-8", "replace")
        before = {} if _is_temporary(path) else disk.load_json(path)
        after = _scrubbed(before, scrub)
        if after != before or (not before and scrub(data) != data):
            changed += 1
            if dry_run:
                continue
            if before:
                disk.save_json(path, after)
            else:
                disk.remove(path)  # half written

    def line_of(line: str) -> str:
        try:
            said = json.loads(line)
        except ValueError:
            return scrub(line)
        clean = _scrubbed(said, scrub)
        return line if clean == said else json.dumps(clean, ensure_ascii=False) + "\n"

    return changed + _filter_log(home, line_of, dry_run)


def drop_turns(project: Project, exchange: str, *, dry_run: bool = False) -> int:
    """Delete the job that would capture an exchange, and the note that would extract from it."""
    found = []
    for path in _files(project.home.state("queue")):
        job = disk.load_json(path)
        turn = job.get("payload", {}).get("exchange")
        if job.get("project") == project.dir and isinstance(turn, dict) and turn["id"] == exchange:
            found.append(path)
    for path in _files(project.state("unseen")):
        if disk.load_json(path).get("exchange") == exchange:
            session, name = os.path.basename(os.path.dirname(path)), os.path.basename(path)
            found += [project.state("sessions", f"{session}.turn-{name}.json"), path]
    found = [path for path in found if os.path.exists(path)]
    for path in () if dry_run else found:
        disk.remove(path)
    return len(found)


def tidy(home: Home) -> None:
    """Delete the caches of projects that are gone, and what killed processes left."""
    known = {"global", *(root.key for each in home.known_projects() for root in each.roots())}
    for name in disk.names(home.state("cache")):
        cache = home.state("cache", name)
        if name.partition("-")[0] not in known and _is_older(cache, _UNUSED_SECONDS):
            drop_cache(cache)
    for folder in ("queue", "projects", "remotes"):
        for path in _files(home.state(folder)):
            if _is_temporary(path) and _is_older(path, STALE_SECONDS):
                disk.remove(path)


def _scrubbed(value: Any, scrub: Scrub) -> Any:
    if isinstance(value, str):
        return scrub(value)
    if isinstance(value, list):
        return [_scrubbed(item, scrub) for item in value]
    if isinstance(value, dict):
        return {
            key: item if key in _NAMING and isinstance(item, str) else _scrubbed(item, scrub)
            for key, item in value.items()
        }
    return value


def _filter_log(home: Home, change: Scrub, dry_run: bool = False) -> int:
    changed = 0
    for path in (failures.path(home), failures.path(home) + ".1"):
        before = (disk.read(path) or b"").decode("utf-8", "replace")
        after = "".join(change(f"{line}\n") for line in before.split("\n") if line)
        changed += after != before
        if after != before and not dry_run:
            disk.replace(path, after.encode("utf-8", "replace"), mode=0o600)
    return changed


def _state_files(home: Home) -> Iterator[str]:
    yield from _files(home.state("queue"))
    for path in _files(home.state("projects")):
        has_words = os.path.basename(path) not in ("project.json", "news.json")
        if has_words and (path.endswith(".json") or _is_temporary(path)):
            yield path


def _files(folder: str) -> Iterator[str]:
    for inner, _, names in os.walk(folder):
        yield from (os.path.join(inner, name) for name in names)


def _is_temporary(path: str) -> bool:
    return os.path.basename(path).startswith(disk.TEMPORARY_PREFIX)


def _is_older(path: str, seconds: float) -> bool:
    try:
        return os.stat(path).st_mtime < time.time() - seconds
    except OSError:
        return False
