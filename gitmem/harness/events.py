"""What gitmem does at each step of a session, the same in every harness.

Recall and capture are imported where they are used, since a hook pays for each module it loads.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from gitmem.home import failures, queue
from gitmem.home.project import Project
from gitmem.recall.budget import Limit, Window

if TYPE_CHECKING:
    from gitmem.llm.model import Model
    from gitmem.recall.inject import Recall

_GAP = "\n\n"
_UNKNOWN = Window()


class Session(NamedTuple):
    """One conversation in one harness."""

    project: Project
    harness: str
    id: str


class Context(NamedTuple):
    """What a prompt gets: the entry block if the session has not had it, and what is relevant."""

    entry: str = ""
    recall: "Recall | None" = None

    @property
    def text(self) -> str:
        """Both as one text, within the limit that they were made for."""
        return _GAP.join(filter(None, (self.entry, self.recall.text if self.recall else "")))


def start_session(session: Session) -> str:
    """Start the background work that is due. Returns a notice for the user, often empty."""
    from gitmem.recall import inject

    project = session.project
    with _aside(session, "session start"):
        if _enabled(session):
            project.remember()
            if project.settings.sync_auto:
                queue.enqueue(project, "sync", key="sync")
        if not queue.is_empty(project.home):
            queue.wake(project.home)
        return inject.news(project)
    return ""


def entry(session: Session, limit: Limit | None = None) -> str:
    """The entry block, or "" if this session has had it."""
    from gitmem.recall import inject

    return inject.entry(session.project, session.id, limit=limit) if _enabled(session) else ""


def reset(session: Session) -> None:
    """The model has lost its history, by compaction or clearing: all may be injected again."""
    from gitmem.recall import inject

    inject.reset(session.project, session.id)


def on_prompt(
    session: Session,
    prompt: str,
    *,
    turn: str = "",
    window: Window = _UNKNOWN,
    limit: Limit | None = None,
    hosted: "Model | None" = None,
    deadline: float | None = None,
) -> Context:
    """What a prompt that a person wrote gets. With `turn`, it is kept for `end_turn`."""
    from gitmem.recall import inject

    if not _enabled(session):
        return Context()
    first = ""
    with _aside(session, "entry"):
        first = inject.entry(session.project, session.id, limit=limit)
    if limit and first:
        limit = limit._replace(size=max(0, limit.size - limit.measure(first + _GAP)))
    recall = None
    with _aside(session, "recall"):
        recall = inject.relevant(
            session.project,
            session.id,
            prompt,
            harness=session.harness,
            window=window,
            limit=limit,
            hosted=hosted,
            deadline=deadline,
        )
    return Context(first, recall)


def _enabled(session: Session) -> bool:
    return session.project.settings.enabled


@contextmanager
def _aside(session: Session, step: str) -> Iterator[None]:
    """Record a step's failure and go on, so that it does not cost the user the other steps."""
    try:
        yield
    except Exception as error:
        failures.record(session.project.home, f"{session.harness} {step}", error)
