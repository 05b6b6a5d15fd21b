"""SQLite files that only repeat what a root holds: lost or damaged, they are made anew."""

import os
import sqlite3
import time
import zlib
from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

from gitmem.errors import Busy
from gitmem.home import disk

T = TypeVar("T")
_BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL)
_UNWRITABLE = (
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
)


def use(
    path: str, schema: str, work: Callable[[sqlite3.Connection], T], *, wait: float = 60.0
) -> T:
    """Run `work` on the cache at `path`, which is empty when new or when `schema` has changed.

    `work` runs again on an empty cache if this one proves damaged, and on one in memory if the
    disk takes no writes. Raises Busy if another writer holds it for more than `wait` seconds.
    """
    for _ in range(2):
        try:
            with closing(connect(path, schema, wait=wait)) as db:
                return work(db)
        except (sqlite3.DatabaseError, PermissionError) as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_PERM) & 0xFF
            if code in _BUSY:
                raise Busy(f"{path} is being rebuilt.", "Try again in a moment.") from error
            if code in _UNWRITABLE or not drop(path):
                break
    with closing(connect(":memory:", schema)) as db:
        return work(db)


def connect(path: str, schema: str, *, wait: float = 60.0) -> sqlite3.Connection:
    """A connection in autocommit mode. `schema` must use IF NOT EXISTS: processes race here."""
    if path != ":memory:":
        try:
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        except OSError as error:
            raise PermissionError(str(error)) from error
    version = zlib.crc32(schema.encode()) >> 1
    db = sqlite3.connect(path, timeout=wait, isolation_level=None)
    try:
        db.execute("PRAGMA synchronous = NORMAL")
        found = db.execute("PRAGMA user_version").fetchone()[0]
        if found == 0:
            _log_ahead(db, wait)
            db.executescript(f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {version}; COMMIT")
        elif found != version:
            outdated = sqlite3.DatabaseError("the cache has another layout")
            outdated.sqlite_errorcode = sqlite3.SQLITE_SCHEMA
            raise outdated
    except BaseException:
        db.close()
        raise
    return db


def _log_ahead(db: sqlite3.Connection, wait: float) -> None:
    """Let readers go on beside a writer. SQLite does not wait for the lock that this needs."""
    end = time.monotonic() + wait
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF not in _BUSY or time.monotonic() > end:
                raise
            time.sleep(0.005)


def drop(path: str) -> bool:
    """Delete a cache, and say whether the disk allowed it."""
    try:
        for suffix in ("-wal", "-shm", ""):
            disk.remove(path + suffix)
    except OSError:
        return False
    return True
