"""Connections that a long-lived process keeps, since opening one costs as much as a search."""

import os
import sqlite3
import threading
from collections.abc import Callable
from typing import TypeVar

from gitmem.home import cache

T = TypeVar("T")
WAIT = 600.0
_MAX_KEPT = 6


class _Kept:
    def __init__(self, identity: tuple[int, ...]) -> None:
        self.identity = identity
        self.db: sqlite3.Connection | None = None

    def __del__(self) -> None:
        try:
            if self.db:
                self.db.close()
        except sqlite3.ProgrammingError:  # collected on another thread: SQLite closes it then
            pass


_thread = threading.local()


def use(path: str, schema: str, work: Callable[[sqlite3.Connection], T]) -> T:
    """Like `cache.use`, but keeps the connection open once it finds the file unchanged."""
    kept: dict[str, _Kept] = vars(_thread).setdefault("kept", {})
    # The entry is removed while in use, so a nested call or a later one after an error gets none.
    entry, identity = kept.pop(path, None), _identity(path)
    if identity and entry and entry.identity == identity:
        try:
            entry.db = entry.db or cache.connect(path, schema, wait=WAIT)
            result = work(entry.db)
            entry.db.rollback()
        except (sqlite3.DatabaseError, PermissionError):
            identity = ()
    else:
        identity = ()
    if not (identity and entry):
        if entry and entry.db:
            entry.db.close()
        result = cache.use(path, schema, work, wait=WAIT)
        entry = _Kept(_identity(path))
    kept[path] = entry
    if len(kept) > _MAX_KEPT:
        del kept[next(iter(kept))]
    return result


def _identity(path: str) -> tuple[int, ...]:
    # Windows cannot delete a file that is open, and a purge must be able to.
    if os.name == "nt":
        return ()
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return os.getpid(), status.st_ino, status.st_size, status.st_ctime_ns
