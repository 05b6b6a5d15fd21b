"""What gitmem does at each step of a session, the same in every harness.

Recall is imported where it is used, so that the turn-end hook does not load it.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from gitmem.archive import capture
from gitmem.home import auto_sync, failures, queue, sessions, switches
from gitmem.home.project import Project
from gitmem.quick_typing import TYPE_CHECKING, NamedTuple
from gitmem.recall.budget import Limit, Window

if TYPE_CHECKING:
    from gitmem.llm.model import Model
    from gitmem.recall.outcome import Recall

_GAP = "\n\n"
_UNKNOWN = Window()


class Session(NamedTuple):
    """One conversation in one harness."""

    project: Project
    harness: str
    id: str


class Context:
    """What a prompt gets: the entry block if the session has not had it, and what is relevant."""

    # Not a NamedTuple: its quoted annotation would be compiled at every prompt.
    def __init__(self, entry: str = "", recall: "Recall | None" = None) -> None:
        self.entry = entry
        self.recall = recall

    @property
    def text(self) -> str:
        return _GAP.join(filter(None, (self.entry, self.recall.text if self.recall else "")))


def start_session(session: Session) -> str:
    """Start the background work that is due. Returns a notice for the user, often empty."""
    from gitmem.harness import model_notice, root_checks
    from gitmem.outdated import verdicts
    from gitmem.recall import inject

    project, notices = session.project, []
    with _logging_failure(session, "session start"):
        notices.append(switches.carry_over(project))
        if project.settings.enabled:
            project.remember()
            if project.settings.sync_auto:
                queue.enqueue(project, "sync", key="sync")
            verdicts.request(project, thorough=True, wake=False)
        if not queue.is_empty(project.home):
            queue.wake(project.home)
        notices.append(inject.news(project))
    with _logging_failure(session, "session start"):
        if project.settings.enabled:
            notices += [root_checks.notice(project), auto_sync.notice(project)]
            notices.append(model_notice.notice(project))
    return " ".join(filter(None, notices))


def entry(session: Session, limit: Limit | None = None) -> str:
    """The entry block, or "" if this session has had it."""
    from gitmem.recall import inject

    return inject.entry(session.project, session.id, limit=limit) if enabled(session) else ""


def reset(session: Session) -> None:
    """Allow everything to be injected again, after the history was compacted or cleared."""
    from gitmem.recall import inject

    inject.reset(session.project, session.id)


def prompt_seconds(session: Session) -> float:
    """How long a prompt may wait for its memories."""
    settings = session.project.settings
    classifier_ms = 0 if settings.classifier == "rules" else settings.classifier_timeout_ms
    return (settings.hook_timeout_ms + classifier_ms) / 1000


def on_prompt(
    session: Session,
    prompt: str,
    *,
    turn: str | None = None,
    window: Window = _UNKNOWN,
    limit: Limit | None = None,
    hosted: "Model | None" = None,
    deadline: float | None = None,
    on_entry: Callable[[str], None] | None = None,
) -> Context:
    """The context for a user's prompt. With `turn`, the prompt is stored for `end_turn`.

    A session gets its entry block only once, so `on_entry` receives it before the search, which
    may miss the deadline.
    """
    from gitmem.recall import inject

    if not enabled(session):
        return Context()
    if turn is not None:
        with _logging_failure(session, "capture"):
            capture.note_prompt(session.project, session.id, turn, prompt)
    entry_block = ""
    with _logging_failure(session, "entry"):
        entry_block = inject.entry(session.project, session.id, limit=limit)
    if on_entry and entry_block:
        on_entry(entry_block)
    if limit and entry_block:
        limit = limit._replace(size=max(0, limit.size - limit.measure(entry_block + _GAP)))
    recall = None
    with _logging_failure(session, "recall"):
        recall = inject.relevant(
            session.project,
            session.id,
            prompt,
            window=window,
            limit=limit,
            hosted=hosted,
            deadline=deadline,
        )
    return Context(entry_block, recall)


def on_files(
    session: Session,
    directory: str,
    files: Sequence[str],
    *,
    window: Window = _UNKNOWN,
    limit: Limit | None = None,
) -> "Recall":
    """What comes with files that were read or edited. Ask `file_table.is_quiet` first."""
    from gitmem.recall import inject

    enabled(session)  # may switch the project off, which the file table then records
    return inject.for_files(
        session.project, session.id, directory, files, window=window, limit=limit
    )


def end_turn(
    session: Session,
    *,
    answer: str,
    turn: str = "",
    question: str = "",
    title: str = "",
    title_history: Sequence[tuple[str, float]] = (),
    model: str = "",
    fetched: Sequence[str] = (),
) -> None:
    """Queue a finished turn. Without `question`, the prompt that `on_prompt` stored is used."""
    finished = capture.Turn(
        session.harness, session.id, turn, question, answer, title, title_history, model, fetched
    )
    capture.end_turn(session.project, finished)


def retitle(session: Session, title: str = "", history: capture.Titles = ()) -> None:
    capture.retitle(session.project, session.id, title, history)


def end_session(session: Session) -> None:
    """The session is over, so extraction need not wait for it to go idle."""
    capture.end_unanswered(session.project, session.harness, session.id)
    capture.end_session(session.project, session.id)
    # The worker does this too, but with capture off it may never run.
    sessions.expire(session.project.home)


def enabled(session: Session) -> bool:
    """Whether memory is on in the session's project, after importing dsh-memory-db's switches."""
    try:
        switches.carry_over(session.project)
    except OSError:
        # Memory still works on a read-only disk, unless an old switch needs to be saved.
        from gitmem.home import old_switches

        old_switches.apply(session.project)
    return session.project.settings.enabled


def _logging_failure(session: Session, step: str) -> AbstractContextManager[None]:
    """Log an exception and continue, so that one failed step does not stop the others."""
    return failures.recording(session.project.home, f"{session.harness} {step}", Exception)
