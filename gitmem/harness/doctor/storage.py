"""The checks of `gitmem doctor` on what is stored: the roots, the home and the caches."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from gitmem import worker
from gitmem.formats.text import counted
from gitmem.harness.install.plan import Finding
from gitmem.home import cache, network_disk
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.search.tables import FILE_NAME
from gitmem.store.git import advice, repository
from gitmem.store.history.cache import History
from gitmem.store.history.message import Actor
from gitmem.store.repair import damage, mending

FIX = f"Run {advice.DOCTOR_FIX}."
_MAKE_WRITABLE = "Check the disk's space, how it is mounted, and that path's owner and permissions."
_IF_STILL_LOST = (
    "If neither the files nor the remote have a copy, restore .git from a backup, or move it "
    "away: the next write then starts a new history from the files."
)
_PROBE_BYTES = 16 << 10


def subject_of(root: Root) -> str:
    return f"{root.scope.capitalize()} root"


def check_home(project: Project) -> Iterator[Finding]:
    if why := _why_unwritable(Path(project.home.state()), skipped="cache"):
        yield Finding("Home", why, _MAKE_WRITABLE)


def check_root(project: Project, root: Root) -> Iterator[Finding]:
    """Problems that stop a root from being created, or from being used by gitmem or Git."""
    subject = subject_of(root)
    if why := _why_unwritable(Path(root.dir)):
        yield Finding(subject, why, _MAKE_WRITABLE)
    if not os.path.isdir(root.git_dir):
        return
    repository.check_supported(root)
    for lock in damage.held_locks(root):
        step = "If no Git command is running there, delete that file."
        yield Finding(subject, f"{lock} is held, which can stop writes.", step)
    fix = partial(mending.repair, Actor(project), root)
    if repository.is_branch_lost(root):
        step = f"{FIX} {_IF_STILL_LOST}"
        yield Finding(subject, f"The branch of {root.dir} is damaged.", step, fix)
    for detail in damage.describe(root):
        yield Finding(subject, detail, FIX, fix)
    if missing := damage.missing_objects(root):
        detail = f"{root.dir} cannot read {counted(len(missing), 'object')}, such as {missing[0]}."
        yield Finding(subject, detail, f"{FIX} {_IF_STILL_LOST}", fix)


def check_caches(project: Project, root: Root) -> Iterator[Finding]:
    subject = f"{root.scope.capitalize()} index"
    if not os.path.isdir(root.dir):
        return
    if why := _why_unwritable(Path(root.cache_dir), skipped="transfer"):
        yield Finding(subject, f"{why} Each prompt therefore rebuilds the index.", _MAKE_WRITABLE)
        return
    paths = (os.path.join(root.cache_dir, FILE_NAME), History(root).path)
    faults = {path: why for path in paths if (why := _why_unusable(path))}
    for path, why in faults.items():
        yield Finding(subject, f"{path} {why}.", FIX, partial(_rebuild, project, path))
    if not faults:
        yield Finding(subject, "No damage.")


def _why_unwritable(top: Path, skipped: str = "") -> str | None:
    """Why a folder, or one inside it, cannot be written or created."""
    nearest = next(path for path in (top, *top.parents) if os.path.lexists(path))
    try:
        # A real write, since permissions say nothing of a full disk or a quota.
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as probe:
            probe.write(os.urandom(_PROBE_BYTES))
            os.fsync(probe.fileno())
    except OSError as error:
        return f"{nearest} cannot be written: {error.strerror}."
    for folder, subfolders, files in os.walk(top):
        subfolders[:] = sorted(name for name in subfolders if name != skipped)
        # Other files are replaced by renaming, which needs only the folder's permission.
        opened = [name for name in files if name.endswith(("lock", ".db", ".sqlite", "-shm"))]
        for path in (os.path.join(folder, name) for name in (*subfolders, *opened)):
            if not os.access(path, os.R_OK | os.W_OK) and os.path.exists(path):
                return f"{path} cannot be written: Permission denied."
    return None


def _why_unusable(path: str) -> str | None:
    if not os.path.exists(path):
        return None
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db:
            is_wal = db.execute("PRAGMA journal_mode").fetchone() == ("wal",)
            if is_wal and network_disk.holds(path):
                return "was made for a local disk, and is now on a network disk"
            if db.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
                return "is damaged"
            # That check does not look inside a full-text table, so every word in it is read.
            # FTS5's integrity-check is not used: in SQLite 3.26 it fails on a healthy table.
            word_lists = "SELECT name FROM sqlite_master WHERE sql LIKE '%USING fts5vocab%'"
            for (table,) in db.execute(word_lists).fetchall():
                db.execute(f'SELECT count(*) FROM "{table}"').fetchall()
    except sqlite3.DatabaseError as error:
        if not cache.is_busy(error):
            return f"is damaged or cannot be used ({error})"
    return None


def _rebuild(project: Project, path: str) -> None:
    cache.drop(path)
    worker.refresh(project)
