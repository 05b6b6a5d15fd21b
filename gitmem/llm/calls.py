"""A job's model call, during which a purge, a write and the other jobs all go on.

with calls.claimed(project, "cues") as call:
    with call.reading():
        request = ...
    reply = model.complete(...)
    with call.storing() as is_current:
        if is_current:
            ...
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from filelock import FileLock, Timeout

from gitmem.errors import Busy
from gitmem.home import sessions
from gitmem.home.project import Project

# A purge holds this lock while it works, and deletes this part of every session that it concerns.
_LOCK = "extract.lock"
_PART = "extraction"
_LOCK_SECONDS = 120


class Call:
    def __init__(self, project: Project, kind: str) -> None:
        self._project = project
        self._mark = f"call for {kind}"

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Read what the model is to be sent. No purge runs meanwhile."""
        with self._between_purges():
            sessions.save(self._project, self._mark, _PART, {"read": True})
            yield

    @contextmanager
    def storing(self) -> Iterator[bool]:
        """Store the reply, unless this gives False: then a purge has come since the reading."""
        with self._between_purges():
            yield bool(sessions.load(self._project, self._mark, _PART))

    def _between_purges(self) -> AbstractContextManager[None]:
        return _held(self._project.home.state(_LOCK), _LOCK_SECONDS, "A purge is still running.")


@contextmanager
def claimed(project: Project, kind: str) -> Iterator[Call]:
    """Only another job of this kind and project waits for the claim: it would ask the same."""
    project.remember()
    seconds = project.settings.llm_timeout_ms / 1000 + _LOCK_SECONDS
    with _held(project.state(f"{kind}.claim"), seconds, "The model is still being asked."):
        yield Call(project, kind)


@contextmanager
def _held(path: str, seconds: float, busy: str) -> Iterator[None]:
    lock = FileLock(path)
    try:
        lock.acquire(timeout=seconds)
    except Timeout as error:
        raise Busy(busy, "Try again later.") from error
    try:
        yield
    finally:
        lock.release()
