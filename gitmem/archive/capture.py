"""Pairs each prompt with its answer, filters both, and queues them for the worker to commit.

Only filtered text is ever written, to the queue or to the session's state.
"""

import time
from collections.abc import Iterable, Mapping, Sequence

from gitmem.archive import filters
from gitmem.home import checkout, disk, queue, sessions, switches
from gitmem.home.project import Project
from gitmem.quick_typing import Any, NamedTuple

_PART = "capture"
_OPEN_TURNS = 4
_ENDED_TURNS = 32
_TITLES = 32
NO_ANSWER = "[no answer: the turn was interrupted or failed]"

Titles = Iterable[tuple[str, float]]


class Turn(NamedTuple):
    """A finished turn of a person's session."""

    harness: str
    session: str
    turn: str  # the harness's own id or number for it
    question: str = ""  # if empty, what `note_prompt` was given for this turn
    answer: str = ""
    title: str = ""
    title_history: Sequence[tuple[str, float]] = ()  # each title and its time, where known
    model: str = ""
    fetched: Sequence[str] = ()  # the text of web pages that the answer may echo


def exchange_id(session: str, turn: str) -> str:
    """The id of a turn's exchange. Hooks and importers agree on it, so a turn is stored once."""
    return disk.key(f"{session}\n{turn}")


def note_prompt(project: Project, session: str, turn: str, prompt: str) -> None:
    """Keep a prompt until its turn ends. Several in one turn make one question."""
    if not _is_on(project) or not (prompt := filters.clean_prompt(prompt)):
        return
    with sessions.editing(project, session, _PART) as state:
        prompts = state.get("prompts", {})
        before = prompts.get(turn, {}).get("text", "")
        if before and f"\n{before}".endswith(f"\n{prompt}"):  # the hook is registered twice
            return
        joined = filters.clean(f"{before}\n{prompt}") if before else prompt
        prompts.pop(turn, None)  # so that this turn becomes the last
        first, *rest = (prompts | {turn: {"text": joined, "at": time.time()}}).items()
        # After several failures the first prompt has the request, and the others say "go on".
        state["prompts"] = dict([first, *rest[1 - _OPEN_TURNS :]])


def reword_prompts(project: Project, session: str, typed: Mapping[str, str]) -> None:
    """Replace each waiting prompt that the harness expanded with what the user typed for it."""
    if not (typed and _is_on(project)):
        return
    clean = {filters.clean_prompt(sent): filters.clean_prompt(typed[sent]) for sent in typed}
    with sessions.editing(project, session, _PART) as state:
        for prompt in state.get("prompts", {}).values():
            prompt["text"] = clean.get(prompt["text"], prompt["text"])


def drop_last_prompt(project: Project, session: str) -> None:
    if _is_on(project):
        with sessions.editing(project, session, _PART) as state:
            if prompts := state.get("prompts"):
                prompts.popitem()


def end_turn(project: Project, turn: Turn) -> None:
    """Queue the turn for the archive and for extraction. One without a question is dropped.

    Earlier prompts that got no answer become the start of its question.
    """
    if not _is_on(project):
        return
    answer = _answer(project, turn)
    try:
        with sessions.editing(project, turn.session, _PART) as state:
            _queue_turn(project, turn, answer, state)
    finally:
        _wake(project)


def _queue_turn(project: Project, turn: Turn, answer: str, state: dict[str, Any]) -> None:
    prompts, ended = state.get("prompts", {}), state.get("ended", {})
    question = filters.clean_prompt(turn.question) or prompts.get(turn.turn, {}).get("text", "")
    name = exchange_id(turn.session, turn.turn or f"{question}\n{answer}")
    if not answer or not (question or name in ended) or ended.get(name) == disk.key(answer):
        return
    order = list(prompts)
    if turn.turn in prompts:
        order = order[: order.index(turn.turn) + 1]
    elif name in ended:
        order = []
    earlier = [prompts.pop(key)["text"] for key in order]
    if len(said := dict.fromkeys(filter(None, [*earlier, question]))) > 1:
        question = filters.clean("\n".join(said))
    titles = _titles(state, turn.title, turn.title_history)
    job = {"harness": turn.harness, "session": turn.session, "model": turn.model, "titles": titles}
    code = checkout.position(project.checkout_dir)
    code = code._replace(branch=filters.clean(code.branch))
    # These are outside "exchange", because a 0.1.0 worker would reject an unknown key there.
    job |= {"branch": code.branch, "commit": code.commit, "checkout": project.checkout_dir}
    # Another hook can make the agent go on, and then the turn ends again with a later answer.
    exchange = {"id": name, "time": time.time(), "question": question, "answer": answer}
    _queue(project, job | {"exchange": exchange, "replaces": ended.get(name, "")})
    if name not in ended:
        from gitmem.archive import schedule  # the prompt hook does not need it

        schedule.note_turn(project, turn.harness, turn.session, name, question, answer, code)
    state["ended"] = _last(ended | {name: disk.key(answer)}, _ENDED_TURNS)
    state["titles"] = titles


def retitle(project: Project, session: str, title: str = "", history: Titles = ()) -> None:
    """Record the session's title, or its titles with their times, outside a turn's end."""
    if not _is_on(project):
        return
    with sessions.editing(project, session, _PART) as state:
        titles = _titles(state, title, history)
        if titles == _titles(state, "", ()):
            return
        state["titles"] = titles
    # During the first turn there is no conversation yet. That turn's job carries the titles.
    if state.get("ended") or (not project.is_global and project.root("archive").head()):
        _queue(project, {"session": session, "titles": titles})
        _wake(project)


def end_unanswered(project: Project, harness: str, session: str) -> None:
    """Queue the prompts that a session leaves without an answer, as one exchange.

    Codex reports an end late, when the session may have been resumed. If the turn is in fact still
    running, its answer replaces `NO_ANSWER`.
    """
    if prompts := sessions.load(project, session, _PART).get("prompts"):
        end_turn(project, Turn(harness, session, list(prompts)[-1], answer=NO_ANSWER))


def end_session(project: Project, session: str) -> None:
    """Make the session's extraction due."""
    if not _is_on(project):
        return
    from gitmem.archive import schedule  # the prompt hook does not need it

    schedule.end_session(project, session)
    _wake(project)


def joined_titles(*histories: Titles) -> list[tuple[str, float]]:
    """Merge title histories into one, oldest first, with an entry for each change of title."""
    joined: list[tuple[str, float]] = []
    every = dict.fromkeys((title, round(at, 3)) for history in histories for title, at in history)
    for title, at in sorted(every, key=lambda entry: entry[1]):
        if title and not (joined and joined[-1][0] == title):
            joined.append((title, at))
    return joined


def _is_on(project: Project) -> bool:
    switches.carry_over(project)
    settings = project.settings
    archived = settings.enable_capture and not project.is_global
    return settings.enabled and (
        archived or bool(settings.enable_extraction and settings.llm_provider)
    )


def _answer(project: Project, turn: Turn) -> str:
    # Imported here, because importing it at the top would slow hooks that do not need it.
    from gitmem.recall.state import State

    memories = State.load(project, turn.session).recent
    return filters.without_echoes(filters.clean(turn.answer).strip(), memories, turn.fetched)


def _titles(state: dict[str, Any], title: str, history: Titles) -> list[tuple[str, float]]:
    given = [(filters.clean_title(text), at) for text, at in history]
    known = joined_titles(state.get("titles", ()), given)
    latest = max([time.time(), *(at for _, at in known)])
    return joined_titles(known, [(filters.clean_title(title), latest)])[-_TITLES:]


def _queue(project: Project, job: dict[str, Any]) -> None:
    if project.settings.enable_capture and not project.is_global:
        queue.enqueue(project, "capture", job)


def _wake(project: Project) -> None:
    if not queue.is_empty(project.home):
        queue.wake(project.home)


def _last(entries: dict[str, Any], count: int) -> dict[str, Any]:
    return dict(list(entries.items())[-count:])
