"""Purging the home: caches, session state, queued jobs and the log.

`home.sessions` and `home.queue` declare the rule for each kind of state.
"""

import json
import mmap
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any

from gitmem.formats.text import decode_lenient, encode_lenient
from gitmem.home import FILE_TABLES, disk, failures, queue, sessions
from gitmem.home.project import Home, Project
from gitmem.home.tidying import files_below, is_temporary

PurgeText = Callable[[str], str]
_IDENTIFIER_KEYS = (*sessions.IDENTIFIER_KEYS, *queue.IDENTIFIER_KEYS)


def delete_derived(home: Home, keys: Collection[str] | None = None) -> None:
    """Delete the session state that repeats memory, for these projects or for all."""
    for path in files_below(home.state(*FILE_TABLES)):
        disk.remove(path)
    for key in disk.names(home.state("projects")) if keys is None else keys:
        for path in files_below(home.state("projects", key)):
            if path.endswith(f".{sessions.RECALL_PART}.json"):
                disk.save_json(path, sessions.recall_after_purge(disk.load_json(path)))
            elif path.endswith(sessions.DELETED_BY_PURGE):
                disk.remove(path)


def caches_holding(home: Home, data: bytes) -> list[str]:
    """The folders of the caches that contain `data`, which may be long gone from their roots."""
    folder = home.state("cache")
    names = os.listdir(folder) if os.path.isdir(folder) else []
    caches = (os.path.join(folder, name) for name in names)
    return [cache for cache in caches if any(_holds(path, data) for path in files_below(cache))]


def purge_text(home: Home, purge: PurgeText, *, dry_run: bool = False) -> int:
    """Apply `purge` to each text in the queue, the sessions and the log. Count changed files."""
    changed = [_purge_json(path, purge, dry_run) for path in _state_files(home)]
    return sum(changed) + sum(_purge_log(path, purge, dry_run) for path in failures.paths(home))


def purge_exchange(project: Project, exchange: str, *, dry_run: bool = False) -> int:
    """Delete an exchange's queued capture and its unseen turn. Count the files."""
    found = sessions.files_of_turn(project, exchange)
    for path in files_below(project.home.state("queue")):
        job = disk.load_json(path)
        turn = job.get("payload", {}).get("exchange")
        if job.get("project") == project.dir and isinstance(turn, dict) and turn["id"] == exchange:
            found.insert(0, path)
    for path in () if dry_run else found:
        disk.remove(path)
    return len(found)


def _holds(path: str, data: bytes) -> bool:
    with (
        suppress(FileNotFoundError, ValueError),  # an empty file cannot be mapped
        open(path, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        return content.find(data) >= 0
    return False


def _purge_json(path: str, purge: PurgeText, dry_run: bool) -> bool:
    if before := {} if is_temporary(path) else disk.load_json(path):
        after: dict[str, Any] = _purged(before, purge)
        if after != before and not dry_run:
            disk.save_json(path, after)
        return after != before
    half_written = decode_lenient(disk.read(path))
    if (changed := purge(half_written) != half_written) and not dry_run:
        disk.remove(path)
    return changed


def _purge_log(path: str, purge: PurgeText, dry_run: bool) -> bool:
    def purge_line(line: str) -> str:
        try:
            entry = json.loads(line)
        except ValueError:
            return purge(line)
        purged = _purged(entry, purge)
        return line if purged == entry else json.dumps(purged, ensure_ascii=False) + "\n"

    before = decode_lenient(disk.read(path))
    after = "".join(purge_line(f"{line}\n") for line in before.split("\n") if line)
    if after != before and not dry_run:
        disk.replace(path, encode_lenient(after), mode=0o600)
    return after != before


def _purged(value: Any, purge: PurgeText) -> Any:
    if isinstance(value, str):
        return purge(value)
    if isinstance(value, list):
        return [_purged(item, purge) for item in value]
    if isinstance(value, dict):
        return {
            key: item if key in _IDENTIFIER_KEYS and isinstance(item, str) else _purged(item, purge)
            for key, item in value.items()
        }
    return value


def _state_files(home: Home) -> Iterator[str]:
    yield from files_below(home.state("queue"))
    for path in files_below(home.state("projects")):
        is_skipped = os.path.basename(path) in sessions.SKIPPED_BY_PURGE
        if not is_skipped and (path.endswith(".json") or is_temporary(path)):
            yield path
