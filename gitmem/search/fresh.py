"""Open search indexes, and update each from its root's files if there is time."""

import _thread
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from gitmem.errors import Busy, InvalidInput
from gitmem.formats import names
from gitmem.formats.private import without_private
from gitmem.formats.text import well_formed
from gitmem.home import cache
from gitmem.home.roots import Root
from gitmem.quick_typing import TypeVar
from gitmem.search.tables import FILE_NAME, SCHEMA, Damaged, Index, has_prose

T = TypeVar("T")

# The most that a hook indexes itself, and how long it waits for another writer.
INLINE_FILES = 100
INLINE_BYTES = 512 << 10
_INLINE_WAIT = 0.05

# A root of more files than this is scanned for hand edits only at intervals: see `_scan_due`.
_FEW_FILES, _FEW_NOTES = 64, 1000
_SECONDS_PER_FILE = 0.002
_scanned: dict[str, tuple[float, int]] = {}
# The threads inside `sharing_scans`. A ContextVar would cost every hook two more imports.
_sharing: set[int] = set()


def using(
    roots: Sequence[Root],
    work: Callable[[list[Index], list[Root]], T],
    *,
    wait_for_index: bool = True,
    items_only: bool = False,
) -> T:
    """Call `work` with the indexes of the roots that exist, and the roots whose index is stale.

    With `items_only`, a hook leaves a `MEMORY.md` that holds no item for a later caller to index.
    """

    def enter(opened: list[Index], stale: list[Root], rest: Sequence[Root]) -> T:
        if not rest:
            return work(opened, stale)
        root = rest[0]

        def within(db: sqlite3.Connection) -> T:
            behind = _catch_up(db, root, wait_for_index, items_only)
            index = Index(root, db, behind or frozenset())
            try:
                return enter(
                    [*opened, index], stale if behind is None else [*stale, root], rest[1:]
                )
            except Damaged as damaged:
                if damaged.db is not db:
                    raise
                raise damaged.error from None

        path = os.path.join(root.cache_dir, FILE_NAME)
        if wait_for_index:
            from gitmem.search import connections

            return connections.use(path, SCHEMA, within)
        try:
            return cache.use(path, SCHEMA, within, wait=_INLINE_WAIT)
        except Busy:
            return enter(opened, [*stale, root], rest[1:])

    return enter([], [], [root for root in dict.fromkeys(roots) if os.path.isdir(root.dir)])


def ask(root: Root, read: Callable[[Index], T], absent: T, wait_for_index: bool = True) -> T:
    """Call `read` with one root's search index, or return `absent` if there is none to open."""
    return using(
        [root],
        lambda opened, _: read(opened[0]) if opened else absent,
        wait_for_index=wait_for_index,
    )


def force_rescan(root: Root) -> None:
    """Make the next search that waits for this root's index compare every file."""
    _scanned.pop(root.dir, None)


@contextmanager
def sharing_scans() -> Iterator[None]:
    """Inside this block, notes are scanned for hand edits as rarely as the archive is."""
    _sharing.add(_thread.get_ident())
    try:
        yield
    finally:
        _sharing.discard(_thread.get_ident())


def _catch_up(
    db: sqlite3.Connection, root: Root, wait_for_index: bool, items_only: bool
) -> frozenset[str] | None:
    """Update the search index. Returns None if it is now current, else its outdated files."""
    # Read the head first: if no transaction is running after that, the files include that commit.
    head = root.head() or ""
    settled = not root.unfinished()
    state = dict(db.execute("SELECT name, value FROM state"))
    at_head = settled and state.get("head") == head
    if at_head and head and not _scan_due(root, state.get("files", 0), wait_for_index):
        return None
    now, folder = time.time_ns(), _folder_stamp(root)
    unseen = dict(db.execute("SELECT path, stamp FROM files"))
    changed: dict[str, tuple[int, os.stat_result | None]] = {}
    for path, it in root.walk():
        stamp = stamp_of(it)
        if unseen.pop(path, None) != stamp and well_formed(path) == path:
            changed[path] = stamp if is_settled(it, now) else 0, it
    changed |= dict.fromkeys(unseen, (0, None))
    _scanned[root.dir] = time.monotonic(), folder
    if items_only and not wait_for_index and names.INDEX in changed and _only_points(db, root):
        del changed[names.INDEX]
    if at_head and not changed:
        return None
    # Team notes get their dates from the `git` program, which a hook leaves to the worker.
    awaits_dates = root.is_team and not wait_for_index
    if awaits_dates and not changed:
        return frozenset()
    size = sum(it.st_size for _, it in changed.values() if it)
    if not wait_for_index and (
        len(changed) > INLINE_FILES or size > INLINE_BYTES or not _history_is_ready(root)
    ):
        return frozenset(changed)
    from gitmem.search.update import update

    try:
        reached = head if settled and not awaits_dates else None
        update(db, root, changed, reached, is_brief=not wait_for_index)
    except sqlite3.OperationalError as error:
        if wait_for_index or error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise
        return frozenset(changed)
    return frozenset() if awaits_dates else None


def _only_points(db: sqlite3.Connection, root: Root) -> bool:
    """Whether `MEMORY.md` has nothing but pointers and headings, now and as it was indexed."""
    from gitmem.formats import pointers

    if not root.holds_notes or has_prose(db):
        return False
    try:
        return not pointers.prose(without_private(root.read(names.INDEX) or ""))
    except InvalidInput:
        return False


def _history_is_ready(root: Root) -> bool:
    """Whether the history, which gives notes their dates, can be read within a user's turn."""
    if root.holds_conversations or not root.head():
        return True
    from gitmem.store.history.cache import History

    return History(root).catch_up_briefly()


def _scan_due(root: Root, files: int, wait_for_index: bool) -> bool:
    """Whether to scan for hand edits. A hook always scans notes, and never the archive.

    A search scans if it is the first in its process or the root is small, and otherwise at
    intervals that grow with the root.
    """
    seldom = root.holds_conversations or _thread.get_ident() in _sharing
    if not wait_for_index:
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


def stamp_of(status: os.stat_result) -> int:
    """Changes when a file is edited or replaced, once it `is_settled`."""
    # Python randomises the hash of strings, but a hash of numbers is the same in every process.
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino))


def is_settled(status: os.stat_result, now: int) -> bool:
    """Whether the file is older than one clock tick, so that a further edit changes its stamp."""
    tick = 20_000_000 if status.st_ctime_ns % 10_000_000 else 2_000_000_000
    return all(abs(now - moment) > tick for moment in (status.st_mtime_ns, status.st_ctime_ns))
