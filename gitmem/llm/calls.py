"""A job's model call. Purges, writes and other jobs can run while it waits for the reply.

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

from gitmem.home import lock, queue, sessions
from gitmem.home.project import Project

# A purge holds MODEL_CALL_LOCK, and deletes this part of every session that it concerns.
_PART = sessions.EXTRACTION_PART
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
        """Yields whether the reply may be stored: False if a purge has run since `reading`."""
        with self._between_purges():
            yield bool(sessions.load(self._project, self._mark, _PART))

    def _between_purges(self) -> AbstractContextManager[None]:
        path = self._project.home.state(queue.MODEL_CALL_LOCK)
        return lock.held(path, _LOCK_SECONDS, "A purge is still running.")


@contextmanager
def claimed(project: Project, kind: str) -> Iterator[Call]:
    """Keep out other jobs of this kind and project, which would send the same request."""
    project.remember()
    seconds = project.settings.llm_timeout_ms / 1000 + _LOCK_SECONDS
    with lock.held(project.state(f"{kind}.claim"), seconds, "The model is still being asked."):
        yield Call(project, kind)
