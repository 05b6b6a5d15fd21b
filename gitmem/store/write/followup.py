"""Background work that a commit calls for."""

import os

from gitmem.errors import GitmemError
from gitmem.home import disk, failures, placement, queue
from gitmem.home.project import Project
from gitmem.home.roots import Root

COMMITS_A_PACK = 50


def schedule(root: Root, project: Project, *, commits: int = 1, sync: bool = True) -> None:
    """Never raises: the commit stands, whatever happens here."""
    try:
        root = placement.current(root)
        with open(_tally(root), "ab") as tally:
            tally.write(b"." * min(commits, COMMITS_A_PACK))
        if packing := due(root):
            # Now, so that neither a slow upkeep nor a failing one is started at each commit.
            restart_count(root)
            queue.enqueue(project, "upkeep", key="upkeep")
        if syncing := sync and project.settings.sync_auto:
            queue.enqueue(project, "sync", key="sync", delay=2)
        if packing or syncing:
            queue.wake(project.home)
    except (GitmemError, OSError) as error:
        failures.record(project.home, "queue", error)


def due(root: Root) -> bool:
    """Whether enough has been committed since the last upkeep to start a worker for it."""
    return len(disk.read(_tally(root)) or b"") >= COMMITS_A_PACK or is_purging(root)


def note_purge(root: Root) -> None:
    """Before the branch moves: from then on the old history has to be erased, by whoever comes."""
    disk.replace(_purging(root), b"")


def is_purging(root: Root) -> bool:
    """Whether a purge is under way or was killed, so that the old history may be on disk."""
    return os.path.exists(_purging(root))


def end_purge(root: Root) -> None:
    disk.remove(_purging(root))


def restart_count(root: Root) -> None:
    disk.remove(_tally(root))


def _purging(root: Root) -> str:
    return os.path.join(os.path.dirname(root.pending_path), "purging")


def _tally(root: Root) -> str:
    """A byte a commit: appending needs no lock."""
    return os.path.join(os.path.dirname(root.pending_path), "unpacked")
