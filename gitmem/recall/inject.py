"""What a session is given: the entry block once, and relevant memories at each prompt.

The code for each is imported where it is used, since a hook needs only one of them.
"""

import time
from collections.abc import Sequence
from contextlib import nullcontext

from gitmem.errors import GitmemError
from gitmem.home import auto_sync, failures, queue, sessions
from gitmem.home.project import Project
from gitmem.quick_typing import TYPE_CHECKING
from gitmem.recall import changes, outcome
from gitmem.recall.budget import Limit, Window
from gitmem.recall.outcome import Recall
from gitmem.recall.state import State

if TYPE_CHECKING:
    from gitmem.llm.model import Model
    from gitmem.recall.classifier import Classifier

_UNKNOWN_WINDOW = Window()
# Kept back from the caller's deadline, for the rules to finish in when the model is late.
_FALLBACK_SECONDS = 0.3
# After this many prompts, memory that a sync brings is injected only when it is relevant.
_EARLY_PROMPTS = 5


def entry(project: Project, session: str, *, limit: Limit | None = None) -> str:
    """The entry block; "" if this session has had it, or it is switched off.

    A session does not wait for the sync that it starts, so it gets the rest once that has arrived.
    """
    settings = project.settings
    if not (settings.enabled and settings.enable_entry_injection):
        return ""
    arrival = auto_sync.last_arrival(project)
    # At most prompts the answer is no, and finding that out needs no lock.
    if not _entry_is_due(State.load(project, session), arrival):
        return ""
    with sessions.locked(project, session, sessions.RECALL_PART):
        state = State.load(project, session)
        if not _entry_is_due(state, arrival):
            return ""
        from gitmem.recall import opening

        block = opening.give(project, session, state, limit)
        if state.withdrawn is not None:  # else the handoff is still to come
            state.arrival = arrival
        state.save(project, session)
    # Queue indexing now, so that the worker may finish before the first prompt.
    if not block.is_whole:
        _queue_index(project)
    return block.text


def _entry_is_due(state: State, arrival: float) -> bool:
    is_early = state.counts.get("prompts", 0) < _EARLY_PROMPTS
    return not state.had_entry or (is_early and arrival > state.arrival)


def reset(project: Project, session: str) -> None:
    """After a compaction or a clear: everything may be injected again."""
    if project.settings.enabled:
        with sessions.locked(project, session, sessions.RECALL_PART):
            old = State.load(project, session)
            kept = {"side": old.side, "recent": old.recent, "counts": old.counts}
            State({**kept, "opened": old.opened, "compacted_at": time.time()}).save(
                project, session
            )


def relevant(
    project: Project,
    session: str,
    prompt: str,
    *,
    window: Window = _UNKNOWN_WINDOW,
    limit: Limit | None = None,
    hosted: "Model | None" = None,
    deadline: float | None = None,
) -> Recall:
    """What this prompt gets. `deadline` is the `time.monotonic()` by which the caller needs it."""
    if not project.settings.enabled:
        return Recall(window=window)
    from gitmem.recall.turn import Turn

    classifier = _classifier(project, hosted, deadline)
    # No lock may be held during a model call.
    with nullcontext() if classifier else sessions.locked(project, session, sessions.RECALL_PART):
        state = State.load(project, session)
        changes.catch_up(project, state)
        turn = Turn(project, session, state, prompt, classifier)
        recall = turn.run(window, limit)
        state.count(
            prompts=1, injections=bool(recall.hits), memories=len(recall.hits), tokens=recall.tokens
        )
        state.save(project, session)
    if turn.selection.stale or state.withdrawn is None:
        _queue_index(project)
    recall = recall._replace(session=session, counts=state.counts)
    outcome.keep(project, recall)
    return recall


def for_files(
    project: Project,
    session: str,
    directory: str,
    files: Sequence[str],
    *,
    window: Window = _UNKNOWN_WINDOW,
    limit: Limit | None = None,
) -> Recall:
    """What a session gets for reading or editing files, named absolutely or from `directory`."""
    from gitmem.recall.files import give

    recall, is_stale = give(project, session, directory, files, window, limit)
    if is_stale:
        _queue_index(project)
    return recall


def preview(project: Project, prompt: str) -> Recall:
    """What a new session's first prompt would get as relevant. Keeps no state."""
    if not project.settings.enabled:
        return Recall()
    from gitmem.recall.turn import Turn

    turn = Turn(project, None, State(), prompt, _classifier(project, None, None))
    return turn.run(_UNKNOWN_WINDOW, None)


def news(project: Project) -> str:
    """A line for the user on what has changed since this was last asked; "" if nothing."""
    if project.settings.enabled:
        with failures.recording(project.home, "news", OSError, GitmemError):
            return changes.news(project)
    return ""


def _classifier(
    project: Project, hosted: "Model | None", deadline: float | None
) -> "Classifier | None":
    settings = project.settings
    if settings.classifier == "rules" or not settings.enable_relevance:
        return None
    from gitmem.llm.choose import choose
    from gitmem.recall.classifier import Classifier

    until = time.monotonic() + settings.classifier_timeout_ms / 1000
    if deadline is not None:
        until = min(until, deadline - _FALLBACK_SECONDS)
    model = choose(settings, hosted=hosted, home=project.home)
    return Classifier(project, model, until) if model else None


def _queue_index(project: Project) -> None:
    with failures.recording(project.home, "queueing the index", OSError):
        # A linked worktree has team notes of its own.
        folder = project.checkout_dir
        queue.enqueue(project, "index", {"checkout": folder}, key=f"index {folder}")
        queue.wake(project.home)
