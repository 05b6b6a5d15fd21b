"""Deleting unused caches from the home, and the temporary files that killed processes left."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress

from gitmem.home import disk
from gitmem.home.project import Home

_STALE_SECONDS = 3600
_UNUSED_SECONDS = 86400


def tidy(home: Home) -> None:
    known = {root.key for project in home.known_projects() for root in project.roots()}
    for name in disk.names(home.state("cache")):
        cache = home.state("cache", name)
        if name.partition("-")[0] not in {"global", *known} and is_stale(cache, _UNUSED_SECONDS):
            drop_cache(cache)
    for folder in ("queue", "projects", "remotes"):
        for path in files_below(home.state(folder)):
            if is_temporary(path) and is_stale(path):
                disk.remove(path)


def drop_cache(folder: str) -> None:
    """Rename the folder first, so that nobody opens a new database beside the old journal."""
    parent = os.path.dirname(folder)
    with suppress(FileNotFoundError):
        disk.rename(folder, os.path.join(parent, disk.TEMPORARY_PREFIX + os.urandom(6).hex()))
    with suppress(FileNotFoundError):
        for name in filter(is_temporary, os.listdir(parent)):
            for path in files_below(os.path.join(parent, name)):
                disk.remove(path)  # a purge must know if one is left
            shutil.rmtree(os.path.join(parent, name), ignore_errors=True)


def files_below(folder: str) -> Iterator[str]:
    """Every file, including the temporary ones that `disk.names` leaves out."""
    for inner, _, names in os.walk(folder):
        yield from (os.path.join(inner, name) for name in names)


def is_temporary(path: str) -> bool:
    return os.path.basename(path).startswith(disk.TEMPORARY_PREFIX)


def is_stale(path: str, seconds: float = _STALE_SECONDS) -> bool:
    try:
        return os.stat(path).st_mtime < time.time() - seconds
    except OSError:
        return False
