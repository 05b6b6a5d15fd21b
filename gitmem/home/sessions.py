"""The state of an open session. Each module keeps its own part of it, in a file of its own."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from gitmem.errors import Busy
from gitmem.home import disk, lock
from gitmem.home.project import Home, Project
from gitmem.quick_typing import Any

KEEP_SECONDS = 30 * 86400
_WAIT_SECONDS = 3.0
_LOCK = ".lock"

# State with a purge rule of its own. It is declared here so that a purge knows each rule without
# importing the module that uses the state. In any other JSON file, a purge erases the text from
# the values. Earlier releases wrote the same names, so none may change.
RECALL_PART, EXTRACTION_PART, DROPPED_PART = "recall", "extraction", "dropped"
# The check of memory against the code keeps these for each checkout, as if that were a session.
CHECK_PARTS = STAMP_PART, VERDICTS_PART, MEMO_PART = "checked", "verdicts", "memo"
WHY_FILE, NEWS_FILE = "why.json", "news.json"
FILES_WHY_FILE, USES_FILE = "why-files.json", "uses.json"
ENTRY_PART = "entry"  # kept for each checkout and limit, as if that were a session
SUMMARIES_PART = "summaries"  # kept for each scope in the same way
UNSEEN_FOLDER = "unseen"  # for each session, a record of each turn that extraction has not read
# These repeat memory and prompts in fragments too small to search for.
DELETED_BY_PURGE = (
    WHY_FILE,
    FILES_WHY_FILE,
    f".{ENTRY_PART}.json",
    f".{SUMMARIES_PART}.json",
    f".{EXTRACTION_PART}.json",
    f".{DROPPED_PART}.json",
    *(f".{part}.json" for part in CHECK_PARTS),
)
_ERASED = (
    "Some memory has been erased. Of what gitmem gave earlier, rely only on what it gives again, "
    "or what memory_search still finds."
)
# These files, and these keys in any file, hold identifiers and names, and no text of memory.
SKIPPED_BY_PURGE = ("project.json", NEWS_FILE)
IDENTIFIER_KEYS = ("id", "session", "harness", "exchange", "replaces", "next")


def path(project: Project, session: str, part: str) -> str:
    return project.state("sessions", f"{disk.key(session)}.{part}.json")


def load(project: Project, session: str, part: str) -> dict[str, Any]:
    return disk.load_json(path(project, session, part))


def save(
    project: Project, session: str, part: str, state: dict[str, Any], *, durable: bool = False
) -> None:
    project.remember()
    disk.save_json(path(project, session, part), state, durable=durable)


@contextmanager
def locked(project: Project, session: str, part: str) -> Iterator[None]:
    """Keep other processes from changing a part between a `load` and a `save`. Not reentrant.

    A hook must neither block nor fail, so it goes on without the lock if the holder is stuck or
    the disk refuses one.
    """
    with ExitStack() as stack:
        with suppress(Busy, OSError):
            project.remember()
            stack.enter_context(lock.held(path(project, session, part) + _LOCK, _WAIT_SECONDS))
        yield


@contextmanager
def editing(project: Project, session: str, part: str) -> Iterator[dict[str, Any]]:
    """A part to change in place, under its lock. It is saved afterwards if it has changed."""
    with locked(project, session, part):
        state = load(project, session, part)
        before = repr(state)
        yield state
        if repr(state) != before:
            save(project, session, part, state)


def drop(project: Project, session: str, part: str) -> None:
    disk.remove(path(project, session, part))


def recall_after_purge(state: dict[str, Any]) -> dict[str, Any]:
    """A purge drops the record of what a session received, so it gets one general retraction."""
    has_received = state.get("receipts") or state.get("retractions")
    return {"opened": bool(state.get("opened")), "retractions": [_ERASED] if has_received else []}


def turn_part(name: str) -> str:
    """The part that holds the text of an unseen turn."""
    return f"turn-{name}"


def files_of_turn(project: Project, exchange: str) -> list[str]:
    """The text and the record of the unseen turn that was stored as this exchange."""
    found = []
    for key in disk.names(project.state(UNSEEN_FOLDER)):
        for name in disk.names(project.state(UNSEEN_FOLDER, key)):
            record = project.state(UNSEEN_FOLDER, key, name)
            if disk.load_json(record).get("exchange") == exchange:
                found += [project.state("sessions", f"{key}.{turn_part(name)}.json"), record]
    return list(filter(os.path.exists, found))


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
