"""Opening indexes: each is compared with its root, and brought up to date if there is time."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from gitmem.errors import Busy
from gitmem.home import cache
from gitmem.home.roots import Root
from gitmem.search.tables import FILE_NAME, SCHEMA, Damaged, Index

T = TypeVar("T")

# What a user's turn will index by itself, and how long it waits for another writer.
INLINE_FILES = 100
INLINE_BYTES = 512 << 10
_INLINE_WAIT = 0.05

# A root of more files than this is searched for hand edits once in a while: see `_due`.
_FEW_FILES, _FEW_NOTES = 64, 1000
_SECONDS_PER_FILE = 0.002
_scanned: dict[str, tuple[float, int]] = {}
_sharing = ContextVar("sharing", default=False)


def using(
    roots: Sequence[Root], work: Callable[[list[Index], list[Root]], T], *, patient: bool = True
) -> T:
    """Call `work` with the indexes of the roots that exist, and the roots whose index is stale."""

    def enter(opened: list[Index], stale: list[Root], rest: Sequence[Root]) -> T:
        if not rest:
            return work(opened, stale)
        root = rest[0]

        def within(db: sqlite3.Connection) -> T:
            behind = _catch_up(db, root, patient)
            db.execute("BEGIN")
            totals = dict(db.execute("SELECT name, value FROM state WHERE name != 'head'"))
            index = Index(root, db, behind or frozenset(), totals)
            try:
                return enter([*opened, index], stale + [root] * (behind is not None), rest[1:])
            except Damaged as damaged:
                if damaged.db is not db:
                    raise
                raise damaged.error from None

        path = os.path.join(root.cache_dir, FILE_NAME)
        if patient:
            from gitmem.search import connections

            return connections.use(path, within)
        try:
            return cache.use(path, SCHEMA, within, wait=_INLINE_WAIT)
        except Busy:
            return enter(opened, [*stale, root], rest[1:])

    return enter([], [], [root for root in dict.fromkeys(roots) if os.path.isdir(root.dir)])


def look_again(root: Root) -> None:
    """Make the next patient use of this root's index compare every file."""
    _scanned.pop(root.dir, None)


@contextmanager
def sharing_scans() -> Iterator[None]:
    """Within this, notes are searched for hand edits as seldom as an archive is."""
    token = _sharing.set(True)
    try:
        yield
    finally:
        _sharing.reset(token)


def _catch_up(db: sqlite3.Connection, root: Root, patient: bool) -> frozenset[str] | None:
    """None once the index is current; otherwise the files in which it is behind."""
    # In this order: if no transaction is under way after the head is read, the files have it all.
    head = root.head() or ""
    settled = not root.unfinished()
    state = dict(db.execute("SELECT name, value FROM state"))
    at_head = settled and state.get("head") == head
    if at_head and head and not _due(root, state.get("files", 0), patient):
        return None
    now, folder = time.time_ns(), _folder_stamp(root)
    unseen = dict(db.execute("SELECT path, stamp FROM files"))
    changed: dict[str, tuple[int, os.stat_result | None]] = {}
    size = 0
    for path, it in root.walk():
        # Unlike that of text, the hash of numbers is the same in every process.
        stamp = hash((it.st_mtime_ns, it.st_ctime_ns, it.st_size, it.st_ino))
        if unseen.pop(path, None) != stamp and storable(path):
            changed[path] = stamp if _settled(it, now) else 0, it
            size += it.st_size
    changed |= dict.fromkeys(unseen, (0, None))
    _scanned[root.dir] = time.monotonic(), folder
    if at_head and not changed:
        return None
    if not patient and (len(changed) > INLINE_FILES or size > INLINE_BYTES or not _datable(root)):
        return frozenset(changed)
    from gitmem.search.update import update

    try:
        update(db, root, changed, head if settled else None)
    except sqlite3.OperationalError as error:
        if patient or error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise
        return frozenset(changed)
    return None


def _datable(root: Root) -> bool:
    """Whether the history, which gives notes their dates, can be read within a user's turn."""
    if root.scope == "archive" or not root.head():
        return True
    from gitmem.store.history.cache import History

    return History(root).catch_up_briefly()


def _due(root: Root, files: int, patient: bool) -> bool:
    """Whether to look for hand edits. A prompt always does in notes, and never in an archive.

    A search does if it is its process's first, or the root is small; later ones share the cost.
    """
    seldom = root.scope == "archive" or _sharing.get()
    if not patient:
        return not seldom
    if files <= (_FEW_FILES if seldom else _FEW_NOTES) or root.dir not in _scanned:
        return True
    last, folder = _scanned[root.dir]
    return time.monotonic() - last > files * _SECONDS_PER_FILE or folder != _folder_stamp(root)


def _folder_stamp(root: Root) -> int:
    """Changes when a file at the top is added or removed, or saved as most editors do it."""
    try:
        return os.stat(root.dir).st_mtime_ns
    except OSError:
        return 0


def _settled(status: os.stat_result, now: int) -> bool:
    """Whether the file system's clock has ticked since, so that another edit changes the stamp."""
    tick = 20_000_000 if status.st_ctime_ns % 10_000_000 else 2_000_000_000
    return all(abs(now - moment) > tick for moment in (status.st_mtime_ns, status.st_ctime_ns))


def storable(path: str) -> bool:
    """Whether a file's name is valid Unicode, as SQLite needs."""
    return path.isascii() or path.encode("utf-8", "replace").decode("utf-8") == path
