"""SQLite files derived from a root. One that is lost or damaged is rebuilt."""

import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from gitmem.errors import Busy, StoreError
from gitmem.home import disk
from gitmem.quick_typing import TypeVar

T = TypeVar("T")
_BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL)
_UNWRITABLE = (
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
)
# The disk cannot share memory between processes, which a write-ahead log needs.
_NO_SHARED_MEMORY = (
    sqlite3.SQLITE_IOERR_SHMOPEN,
    sqlite3.SQLITE_IOERR_SHMLOCK,
    sqlite3.SQLITE_IOERR_SHMMAP,
)
_OLDEST_SQLITE = (3, 26)
_FEATURES = {
    "FTS5": "CREATE VIRTUAL TABLE probe USING fts5 (words)",
    "JSON": "SELECT value FROM json_each('[]')",
}
_kept: dict[tuple[str, str], sqlite3.Connection] | None = None


def keep_open() -> None:
    """From now on, a cache that was only read stays open. For a process that is about to exit."""
    global _kept
    _kept = {}


def use(
    path: str, schema: str, work: Callable[[sqlite3.Connection], T], *, wait: float = 60.0
) -> T:
    """Run `work` on the cache at `path`, which is empty when new or when `schema` has changed.

    `work` runs again on an empty cache if this one proves damaged, and on one in memory if the
    disk takes no writes. Raises Busy if another writer holds it for more than `wait` seconds.
    """
    log_ahead = True
    for _ in range(2):
        try:
            with _opened(path, schema, wait, log_ahead) as db:
                return work(db)
        except (sqlite3.DatabaseError, PermissionError) as error:
            if is_busy(error):
                raise Busy(f"{path} is being rebuilt.", "Try again in a moment.") from error
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_PERM)
            if code == sqlite3.SQLITE_ERROR:
                if fault := sqlite_fault():
                    raise fault from error
                if "malformed" not in str(error) and _is_intact(path, schema):
                    raise  # the query is wrong, and a new cache would not help
            log_ahead = code not in _NO_SHARED_MEMORY
            if (log_ahead and code & 0xFF in _UNWRITABLE) or not drop(path):
                break
    with closing(connect(":memory:", schema)) as db:
        return work(db)


@contextmanager
def _opened(path: str, schema: str, wait: float, log_ahead: bool) -> Iterator[sqlite3.Connection]:
    if db := _kept and _kept.pop((path, schema), None):
        db.execute(f"PRAGMA busy_timeout = {int(wait * 1000)}")
    else:
        db = connect(path, schema, wait=wait, log_ahead=log_ahead)
    try:
        yield db
    except BaseException:
        db.close()
        raise
    # Closing moves the write-ahead log into the file. Otherwise each later hook would replay it.
    if _kept is None or db.total_changes:
        db.close()
    else:
        db.rollback()
        _kept[path, schema] = db


def _is_intact(path: str, schema: str) -> bool:
    """Whether a cache has all that its schema defines, and each of its tables can be read."""
    layout = "SELECT type, name, sql FROM sqlite_master"
    with (
        suppress(sqlite3.DatabaseError, PermissionError),
        closing(connect(":memory:", schema)) as new,
        closing(connect(path, schema, wait=1)) as db,
    ):
        expected = set(new.execute(layout))
        for name in (name for kind, name, _ in expected if kind == "table"):
            db.execute(f'SELECT * FROM "{name}" LIMIT 1').fetchall()
        return expected <= set(db.execute(layout))
    return False


def is_busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _BUSY


def sqlite_fault() -> StoreError | None:
    """Why this Python's SQLite cannot be used, or None if it can."""
    missing = []
    with closing(sqlite3.connect(":memory:")) as db:
        for feature, statement in _FEATURES.items():
            try:
                db.execute(statement)
            except sqlite3.OperationalError:
                missing.append(feature)
    if not missing and sqlite3.sqlite_version_info >= _OLDEST_SQLITE:
        return None
    fault = f"lacks {' and '.join(missing)}" if missing else "is too old"
    oldest = ".".join(map(str, _OLDEST_SQLITE))
    return StoreError(
        f"This Python's SQLite {sqlite3.sqlite_version} {fault}, so memory cannot be searched.",
        f"Install gitmem with a Python that has SQLite {oldest} or newer, with FTS5 and JSON.",
    )


def connect(
    path: str, schema: str, *, wait: float = 60.0, log_ahead: bool = True
) -> sqlite3.Connection:
    """A connection in autocommit mode. `schema` must use IF NOT EXISTS: processes race here."""
    if path != ":memory:":
        try:
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        except OSError as error:
            raise PermissionError(str(error)) from error
    # Seeded with 1 to rebuild the caches of 0.1.0, which use a write-ahead log on any disk.
    version = zlib.crc32(schema.encode(), 1) >> 1
    db = sqlite3.connect(path, timeout=wait, isolation_level=None)
    try:
        db.execute("PRAGMA synchronous = NORMAL")
        found = db.execute("PRAGMA user_version").fetchone()[0]
        if found == 0:
            from gitmem.home import network_disk

            # On a network disk, a write-ahead log breaks once a second machine opens the file.
            if log_ahead and path != ":memory:" and not network_disk.holds(os.path.dirname(path)):
                _log_ahead(db, wait)
            db.executescript(f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {version}; COMMIT")
        elif found != version:
            outdated = sqlite3.DatabaseError("the cache has another layout")
            outdated.sqlite_errorcode = sqlite3.SQLITE_SCHEMA
            raise outdated
        # Without a write-ahead log, a write blocks readers. This delays writes until the commit.
        db.execute("PRAGMA cache_spill = OFF")
    except BaseException:
        db.close()
        raise
    return db


def _log_ahead(db: sqlite3.Connection, wait: float) -> None:
    """Turn on the write-ahead log. Retry, since SQLite does not wait for the lock it needs."""
    end = time.monotonic() + wait
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not is_busy(error) or time.monotonic() > end:
                raise
            time.sleep(0.005)


def drop(path: str) -> bool:
    """Delete a cache, and say whether the disk allowed it."""
    try:
        for suffix in ("-wal", "-shm", "-journal", ""):
            disk.remove(path + suffix)
    except OSError:
        return False
    return True
