"""Extraction: the model reads a session's new turns, and what passes the checks is committed.

    read the unseen turns → ask the model → save its reply with a change id
    → check the items → commit in global, then in project → mark the turns seen → drop the reply

A run that is killed after the reply was saved is finished from it, without the model.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from filelock import FileLock, Timeout

from gitmem.errors import Busy, GitmemError, ModelError, NotFound
from gitmem.formats import names
from gitmem.formats.redact import redact
from gitmem.home import failures, queue, sessions
from gitmem.home.project import Project
from gitmem.learn import archive, items, prompt, schedule
from gitmem.learn.checks import Checks, Dropped, root_of
from gitmem.learn.items import Item
from gitmem.learn.prompt import Said
from gitmem.learn.schedule import Unseen
from gitmem.llm.choose import choose
from gitmem.llm.model import Message, Model, parse_json
from gitmem.recall.state import State
from gitmem.store import message, timeline
from gitmem.store.draft import Change, Draft
from gitmem.store.message import Actor
from gitmem.store.transaction import listing, transact

_REPLY = "extraction"
_WHERE = "extract"
# A model that fails for this many sessions in a row is down.
_FAILURES_IN_A_ROW = 3
_LOCK_SECONDS = 120


@dataclass(frozen=True)
class Extraction:
    """What was learned and what was not. `model` is empty if there is none."""

    change: Change = field(default_factory=Change)
    kept: tuple[Item, ...] = ()
    dropped: tuple[Dropped, ...] = ()
    model: str = ""
    turns: int = 0  # read this time
    waiting: int = 0  # still unread
    failed: tuple[str, ...] = ()  # why, for each session that could not be read


def extract(
    actor: Actor, session: str | None = None, dry_run: bool = False, hosted: Model | None = None
) -> Extraction:
    """Learn from the unread turns of every session, or of those whose id starts with `session`.

    Raises if all fail. A dry run asks the model too, and leaves the turns unread.
    """
    project, settings = actor.project, actor.project.settings
    latest = [turns[-1] for turns in schedule.waiting(project)] if settings.llm_provider else []
    named = [turn for turn in latest if turn.session == session]
    done: list[Extraction] = []
    errors: list[GitmemError] = []
    in_a_row = 0
    for turn in named or [turn for turn in latest if turn.session.startswith(session or "")]:
        # By the session's harness, so that its words go to no other vendor's model.
        model = choose(settings, turn.harness, background=True, hosted=hosted)
        if model is None:
            errors.append(_no_model(turn.harness))
            continue
        try:
            done.append(_extract(project, turn.session, model, dry_run))
            in_a_row = 0
        except GitmemError as error:
            errors.append(error)
            if not dry_run:
                failures.record(project.home, _WHERE, error)
            if (in_a_row := in_a_row + 1) == _FAILURES_IN_A_ROW:
                break
    if errors and not done:
        raise errors[0]
    return replace(
        _joined(done),
        model=settings.llm_provider and (settings.llm_model or "the default model"),
        waiting=sum(map(len, schedule.waiting(project))),
        failed=tuple(dict.fromkeys(map(str, errors))),
    )


def run_job(project: Project, payload: dict[str, Any], hosted: Model | None = None) -> None:
    """The queued job. The worker retries it if it raises."""
    settings = project.settings
    if not (settings.enabled and settings.enable_extraction and settings.llm_provider):
        return
    if model := choose(settings, payload["harness"], background=True, hosted=hosted):
        _extract(project, payload["session"], model, False)
    else:  # trying again would not help
        failures.record(project.home, _WHERE, _no_model(payload["harness"]))


def _no_model(harness: str) -> ModelError:
    if harness == "dsh":
        return ModelError(
            "DSH lends gitmem its model only while it runs.", "Start it; the turns wait till then."
        )
    return ModelError(
        f"llm.provider is harness, but {harness} lends gitmem no model.",
        "Set llm.provider to openai, with llm.base_url, then run `gitmem extract`.",
    )


def _extract(project: Project, session: str, model: Model, dry_run: bool) -> Extraction:
    done = []
    with _alone(project):
        turns = schedule.unseen(project, session)
        saved = sessions.load(project, session, _REPLY)
        if answered := [turn for turn in turns if turn.name in saved.get("turns", ())]:
            done.append(_store(project, answered, saved, dry_run))
        if turns := _readable(project, [turn for turn in turns if turn not in answered], dry_run):
            saved = _ask(project, turns, model)
            if not dry_run:
                sessions.save(project, session, _REPLY, saved, durable=True)
            done.append(_store(project, turns, saved, dry_run))
    return _joined(done)


def _joined(parts: list[Extraction]) -> Extraction:
    return Extraction(
        Change.joined(part.change for part in parts),
        tuple(item for part in parts for item in part.kept),
        tuple(item for part in parts for item in part.dropped),
        turns=sum(part.turns for part in parts),
    )


@contextmanager
def _alone(project: Project) -> Iterator[None]:
    """One extraction at a time for each home, so that each sees what the last one stored."""
    lock = FileLock(project.home.state("extract.lock"))
    try:
        lock.acquire(timeout=project.settings.llm_timeout_ms / 1000 + _LOCK_SECONDS)
    except Timeout as error:
        raise Busy("Another extraction is still running.", "Try again later.") from error
    try:
        yield
    finally:
        lock.release()


def _words(project: Project, turn: Unseen) -> tuple[str, str] | None:
    """The archive's text comes first, since the user may have corrected it."""
    if not project.is_global:
        with suppress(NotFound):
            exchange = archive.read(project, turn.exchange)
            return exchange.question, exchange.answer
    return schedule.words(project, turn)


def _readable(project: Project, turns: list[Unseen], dry_run: bool) -> list[Unseen]:
    """A turn whose words are nowhere is given up, unless they may be on their way."""
    on_the_way = any(job.kind == "capture" for job in queue.waiting(project.home))
    found = [turn for turn in turns if _words(project, turn)]
    if turns and not (on_the_way or dry_run):
        schedule.drop(project, turns[0].session, [turn.name for turn in turns if turn not in found])
    return found


def _conversation(project: Project, turns: list[Unseen]) -> list[Said]:
    said = [
        Said(role, redact(words).text, turn.exchange)
        for turn in turns
        for role, words in zip(("user", "assistant"), _words(project, turn) or (), strict=False)
    ]
    return said[-project.settings.extraction_lookback :]


def _ask(project: Project, turns: list[Unseen], model: Model) -> dict[str, Any]:
    settings = project.settings
    request = prompt.request(project, _conversation(project, turns))
    reply = model.complete(
        prompt.TASK,
        [Message("user", request)],
        max_tokens=settings.llm_max_tokens,
        deadline=time.monotonic() + settings.llm_timeout_ms / 1000,
        json=True,
    )
    return {
        "items": [vars(item) for item in items.parse(parse_json(reply))],
        "change": message.new_change_id(),
        "model": model.name,
        "turns": [turn.name for turn in turns],
    }


def _store(
    project: Project, turns: list[Unseen], saved: dict[str, Any], dry_run: bool
) -> Extraction:
    session, roots = turns[0].session, project.roots("both")
    result = Extraction(turns=len(turns))
    # If the half that was committed before a kill has been reverted, the rest is not wanted.
    if saved["items"] and not any(c.reverted for c in timeline.log(roots, change=saved["change"])):
        checks = Checks(project, _conversation(project, turns), State.load(project, session).recent)
        for fields in saved["items"]:
            checks.judge(Item(**fields))
        actor = Actor(project, turns[-1].harness, session, saved["model"])
        steps = ((root, [i for i in checks.kept if root_of(project, i) == root]) for root in roots)
        commit = partial(transact, change_id=saved["change"], dry_run=dry_run)
        change = Change.joined(
            commit(root, actor, "extract", partial(_write, kept=kept))
            for root, kept in steps
            if kept
        )
        kept, dropped = tuple(checks.kept), tuple(checks.dropped)
        result = replace(result, change=change, kept=kept, dropped=dropped)
    if not dry_run:
        schedule.drop(project, session, [turn.name for turn in turns])
        sessions.drop(project, session, _REPLY)
    return result


def _write(draft: Draft, kept: list[Item]) -> None:
    for item in kept:
        items.write(draft, item)
    changed = (path for path in draft.changes if path != names.INDEX)
    draft.subject = listing([names.topic_name(path) for path in changed])
