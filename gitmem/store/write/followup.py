"""Queueing the background work that follows a commit: packing, sync, and finishing a purge."""

import os

from gitmem.errors import GitmemError
from gitmem.home import disk, failures, placement, queue
from gitmem.home.project import Project
from gitmem.home.roots import Root

COMMITS_A_PACK = 50


def schedule(root: Root, project: Project, *, commits: int = 1, sync: bool = True) -> None:
    """Queue packing and sync if due. Never raises, since the commit has succeeded."""
    try:
        root = placement.current(root)
        with open(_tally(root), "ab") as tally:
            tally.write(b"." * min(commits, COMMITS_A_PACK))
        if packing := due(root):
            # Reset the count now, or a slow or failing upkeep would restart at every commit.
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
    """Call before the branch moves, so that another process can finish a killed purge."""
    disk.replace(_purging(root), b"")


def is_purging(root: Root) -> bool:
    """Whether a purge is under way or was killed, so that the old history may be on disk."""
    return os.path.exists(_purging(root))


def end_purge(root: Root) -> None:
    disk.remove(_purging(root))


def restart_count(root: Root) -> None:
    disk.remove(_tally(root))


def _purging(root: Root) -> str:
    return os.path.join(root.state_dir, "purging")


def _tally(root: Root) -> str:
    """The file that counts unpacked commits, one byte each, since appending needs no lock."""
    return os.path.join(root.state_dir, "unpacked")
