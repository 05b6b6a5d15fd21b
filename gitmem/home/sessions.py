"""What gitmem notes about an open session. Each module keeps a part, so none overwrites another."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from gitmem.errors import Busy
from gitmem.home import disk, lock
from gitmem.home.project import Home, Project

KEEP_SECONDS = 30 * 86400
_WAIT_SECONDS = 3.0
_LOCK = ".lock"


def _path(project: Project, session: str, part: str) -> str:
    return project.state("sessions", f"{disk.key(session)}.{part}.json")


def load(project: Project, session: str, part: str) -> dict[str, Any]:
    return disk.load_json(_path(project, session, part))


def save(
    project: Project, session: str, part: str, state: dict[str, Any], *, durable: bool = False
) -> None:
    project.remember()
    disk.save_json(_path(project, session, part), state, durable=durable)


@contextmanager
def locked(project: Project, session: str, part: str) -> Iterator[None]:
    """Keep other processes from changing a part between a `load` and a `save`. Not reentrant.

    A hook must neither block nor fail, so it goes on without the lock if the holder is stuck or
    the disk refuses one.
    """
    with ExitStack() as stack:
        with suppress(Busy, OSError):
            project.remember()
            stack.enter_context(lock.held(_path(project, session, part) + _LOCK, _WAIT_SECONDS))
        yield


@contextmanager
def editing(
    project: Project, session: str, part: str, *, durable: bool = False
) -> Iterator[dict[str, Any]]:
    """A part to change in place, under its lock. It is saved afterwards if it has changed."""
    with locked(project, session, part):
        state = load(project, session, part)
        before = repr(state)
        yield state
        if repr(state) != before:
            save(project, session, part, state, durable=durable)


def drop(project: Project, session: str, part: str) -> None:
    disk.remove(_path(project, session, part))


def expire(home: Home) -> None:
    """Delete state that has not been written for a month."""
    for key in disk.names(home.state("projects")):
        with suppress(FileNotFoundError), os.scandir(home.state("projects", key, "sessions")) as it:
            for entry in it:
                # A lock is as old as its part, since taking it does not change its time.
                part = entry.path.removesuffix(_LOCK)
                with suppress(FileNotFoundError):
                    written = os.stat(part if os.path.exists(part) else entry.path).st_mtime
                    if written < time.time() - KEEP_SECONDS:
                        disk.remove(entry.path)
