"""What gitmem notes about an open session. Each module keeps a part, so none overwrites another."""

import os
import time
from contextlib import suppress
from typing import Any

from gitmem.home import disk
from gitmem.home.project import Home, Project

KEEP_SECONDS = 30 * 86400


def _path(project: Project, session: str, part: str) -> str:
    return project.state("sessions", f"{disk.key(session)}.{part}.json")


def load(project: Project, session: str, part: str) -> dict[str, Any]:
    return disk.load_json(_path(project, session, part))


def save(
    project: Project, session: str, part: str, state: dict[str, Any], *, durable: bool = False
) -> None:
    project.remember()
    disk.save_json(_path(project, session, part), state, durable=durable)


def drop(project: Project, session: str, part: str) -> None:
    disk.remove(_path(project, session, part))


def expire(home: Home) -> None:
    """Delete state that has not been written for a month."""
    for key in disk.names(home.state("projects")):
        with suppress(FileNotFoundError), os.scandir(home.state("projects", key, "sessions")) as it:
            for entry in it:
                if entry.stat().st_mtime < time.time() - KEEP_SECONDS:
                    disk.remove(entry.path)
