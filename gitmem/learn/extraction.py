"""Extraction: the model reads a session's new turns, and what passes the checks is committed.

    read the unseen turns → ask the model → save its reply with a change id
    → check the items → commit in global, then in project → mark the turns seen → drop the reply

A run that is killed after the reply was saved is finished from it, without the model. If a purge
happens during the call, the reply is discarded and the model is asked again about what is left.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from gitmem.archive import exchanges, schedule
from gitmem.archive.schedule import Unseen
from gitmem.errors import GitmemError, ModelError, NotFound
from gitmem.formats import names
from gitmem.formats.redact import redact
from gitmem.formats.text import listing
from gitmem.home import failures, queue, sessions
from gitmem.home.checkout import Position
from gitmem.home.project import Project
from gitmem.learn import already_read, cue_writer, dropped, old_facts, prompt, proposals
from gitmem.learn.checks import Checks, Dropped, root_of
from gitmem.learn.prompt import Utterance
from gitmem.learn.proposals import Item
from gitmem.llm import calls, origin
from gitmem.llm.choose import choose_for
from gitmem.llm.model import Model
from gitmem.llm.route import Waiting
from gitmem.recall.state import State
from gitmem.store.history import message, timeline
from gitmem.store.history.changes import Change
from gitmem.store.history.message import Actor
from gitmem.store.write.draft import Draft
from gitmem.store.write.transaction import transact

_REPLY = sessions.EXTRACTION_PART
_WHERE = "extract"
# A model that fails for this many sessions in a row is down.
FAILURES_IN_A_ROW = 3
_MAX_ATTEMPTS = 3


@dataclass(frozen=True)
class Extraction:
    """What was learned and what was not. `model` is empty if there is none."""

    change: Change = field(default_factory=Change)
    kept: tuple[Item, ...] = ()
    dropped: tuple[Dropped, ...] = ()
    model: str = ""
    turns: int = 0  # read this time
    waiting: int = 0  # still unread
    failed: tuple[str, ...] = ()  # the error of each session that could not be read


def extract(
    actor: Actor,
    session: str | None = None,
    dry_run: bool = False,
    hosted: Model | None = None,
    reroute: bool = False,
) -> Extraction:
    """Learn from the unread turns of every session, or of those whose id starts with `session`.

    Raises if all fail. A dry run asks the model too, and leaves the turns unread.
    With `reroute`, this process's endpoint and key are used, not those of each turn's session.
    """
    project, settings = actor.project, actor.project.settings
    latest = [turns[-1] for turns in schedule.waiting(project)] if settings.llm_provider else []
    named = [turn for turn in latest if turn.session == session]
    done: list[Extraction] = []
    errors: list[GitmemError] = []
    in_a_row = 0
    for turn in named or [turn for turn in latest if turn.session.startswith(session or "")]:
        try:
            _extract(project, turn.session, hosted, done, dry_run=dry_run, reroute=reroute)
            in_a_row = 0
        except (Waiting, _NoModel) as error:
            errors.append(error)
        except GitmemError as error:
            errors.append(error)
            if not dry_run:
                failures.record(project.home, _WHERE, error)
            if (in_a_row := in_a_row + 1) == FAILURES_IN_A_ROW:
                break
    if errors and not done:
        raise errors[0]
    return Extraction(
        **totals(done),
        model=model_name(project),
        waiting=sum(map(len, schedule.waiting(project))),
        failed=tuple(dict.fromkeys(map(str, errors))),
    )


def totals(done: Sequence[Extraction]) -> dict[str, Any]:
    """The fields of an Extraction that add up over several calls."""
    return {
        "change": Change.joined(part.change for part in done),
        "kept": tuple(item for part in done for item in part.kept),
        "dropped": tuple(item for part in done for item in part.dropped),
        "turns": sum(part.turns for part in done),
    }


def model_name(project: Project) -> str:
    """For messages. Empty if no model is set."""
    settings = project.settings
    return settings.llm_provider and (settings.llm_model or "the default model")


def run_job(project: Project, payload: dict[str, Any], hosted: Model | None = None) -> None:
    """The queued job. The worker retries it if it raises."""
    settings = project.settings
    if not (settings.enabled and settings.enable_extraction and settings.llm_provider):
        return
    turns = schedule.unseen(project, payload["session"])
    try:
        _extract(project, payload["session"], hosted, [])
    except _NoModel as error:  # trying again would not help
        failures.record(project.home, _WHERE, error)
    else:
        if turns:
            cue_writer.schedule(project, turns[-1].origin)


class _NoModel(ModelError):
    pass


def _extract(
    project: Project,
    session: str,
    hosted: Model | None,
    done: list[Extraction],
    *,
    dry_run: bool = False,
    reroute: bool = False,
) -> None:
    """Add to `done` what is learned. A session that was resumed may have used several routes."""
    waiting = None
    with calls.claimed(project, "extract") as call:
        with call.reading():
            turns = schedule.unseen(project, session)
            saved = sessions.load(project, session, _REPLY)
            if answered := [turn for turn in turns if turn.name in saved.get("turns", ())]:
                done.append(_store(project, answered, saved, dry_run))
        turns = [turn for turn in turns if turn not in answered]
        if reroute and turns:
            here = origin.rerouted(project, turns[-1].origin)
            turns = [turn._replace(origin=here) for turn in turns]
        while turns:
            turn_origin = turns[0].origin
            same = {turn.name for turn in turns if turn.origin == turn_origin}
            turns = [turn for turn in turns if turn.name not in same]
            try:
                model = choose_for(project, turn_origin, hosted)
            except Waiting as error:
                waiting = error
                continue
            if model is None:
                raise _NoModel(*origin.why_no_model(turn_origin["harness"]))
            done.append(_learn(project, call, session, same, model, dry_run))
    if waiting:
        raise waiting


def _learn(
    project: Project, call: calls.Call, session: str, wanted: set[str], model: Model, dry_run: bool
) -> Extraction:
    def unseen() -> list[Unseen]:
        return [turn for turn in schedule.unseen(project, session) if turn.name in wanted]

    purged: set[str] = set()
    for _ in range(_MAX_ATTEMPTS):
        with call.reading():
            if not (turns := _readable(project, unseen(), dry_run)):
                return Extraction()
            request = prompt.request(project, _conversation(project, turns))
            topics = _topic_keys(project)
        items = proposals.parse(prompt.ask(project, model, prompt.TASK, request))
        with call.storing() as is_current:
            if is_current and all(turn in unseen() for turn in turns):
                # Drop items for topics purged meanwhile, since the turns still hold their text.
                items = [item for item in items if _topic_key(item.name) not in purged]
                saved = reply_record(items, model, [turn.name for turn in turns])
                if not dry_run:
                    sessions.save(project, session, _REPLY, saved, durable=True)
                return _store(project, turns, saved, dry_run)
            purged |= topics - _topic_keys(project)
    raise ModelError("Memory was purged each time that the model was asked.", "Try again.")


def _topic_keys(project: Project) -> set[str]:
    return {_topic_key(path) for root in project.roots("both") for path in root.scan()}


def _topic_key(topic: str) -> str:
    return topic.casefold().removesuffix(".md")


def _texts(project: Project, turn: Unseen) -> tuple[str, str] | None:
    """The archive's text comes first, since the user may have corrected it."""
    if not project.is_global:
        with suppress(NotFound):
            exchange = exchanges.read(project, turn.exchange)
            return exchange.question, exchange.answer
    return schedule.texts_of(project, turn)


def _readable(project: Project, turns: list[Unseen], dry_run: bool) -> list[Unseen]:
    """The turns whose text is found. The others are dropped, unless a capture is still queued."""
    capture_queued = any(job.kind == "capture" for job in queue.waiting(project.home))
    found = [turn for turn in turns if _texts(project, turn)]
    if turns and not (capture_queued or dry_run):
        schedule.drop(project, turns[0].session, [turn.name for turn in turns if turn not in found])
    return found


def _conversation(project: Project, turns: list[Unseen]) -> list[Utterance]:
    messages = [
        Utterance(role, redact(text).text, turn.exchange, int(turn.name) / 1e9)
        for turn in turns
        for role, text in zip(("user", "assistant"), _texts(project, turn) or (), strict=False)
    ]
    return messages[-project.settings.extraction_lookback :]


def _store(
    project: Project, turns: list[Unseen], saved: dict[str, Any], dry_run: bool
) -> Extraction:
    session, conversation = turns[0].session, _conversation(project, turns)
    actor = Actor(project, turns[-1].harness, session, saved["model"])
    code = {turn.exchange: Position(turn.branch, turn.commit) for turn in turns}
    result = store(actor, conversation, saved, code, dry_run=dry_run)
    if not dry_run:
        already_read.note(project, dict.fromkeys(message.exchange for message in conversation))
        schedule.drop(project, session, [turn.name for turn in turns])
        sessions.drop(project, session, _REPLY)
    return replace(result, turns=len(turns))


def reply_record(items: Sequence[Item], model: Model, turns: list[str]) -> dict[str, Any]:
    """A reply as it is saved, with the change id by which a retry commits it only once."""
    fields = [vars(item) for item in items]
    return {"items": fields, "change": message.new_change_id(), "model": model.name, "turns": turns}


def store(
    actor: Actor,
    conversation: list[Utterance],
    saved: dict[str, Any],
    code: Mapping[str, Position],
    *,
    dry_run: bool = False,
    said_at: Mapping[str, float] | None = None,
) -> Extraction:
    """Check a saved reply's items and commit the rest.

    `code` is where the project's code stood at each exchange, and `said_at` dates each old one.
    """
    project, roots = actor.project, actor.project.roots("both")
    # A killed run may have committed in one root. If that was reverted since, store nothing more.
    if not saved["items"] or any(c.reverted for c in timeline.log(roots, change=saved["change"])):
        return Extraction()
    checks = Checks(project, conversation, State.load(project, actor.session).recent)
    for item in (Item(**fields) for fields in saved["items"]):
        if said_at and (why := old_facts.why_outdated(project, item, conversation, said_at)):
            checks.dropped.append(Dropped(item, why))
        else:
            checks.judge(item)
    commit = partial(transact, change_id=saved["change"], dry_run=dry_run)
    change = Change.joined(
        commit(root, actor, "extract", partial(_write, kept=kept, code=code, said_at=said_at))
        for root in roots
        if (kept := [item for item in checks.kept if root_of(project, item) == root])
    )
    if not dry_run:
        dropped.record(project, actor.session, saved["change"], checks.dropped)
    return Extraction(change, tuple(checks.kept), tuple(checks.dropped))


def _write(
    draft: Draft,
    kept: list[Item],
    code: Mapping[str, Position],
    said_at: Mapping[str, float] | None,
) -> None:
    for item in kept:
        proposals.write(draft, item)
    for exchange in () if draft.root.is_global else dict.fromkeys(it.exchange for it in kept):
        draft.trailers += message.code_trailers(code.get(exchange, Position()), exchange)
    if said_at:
        old_facts.keep_dates(draft, kept, said_at)
    changed = (path for path in draft.changes if path != names.INDEX)
    draft.subject = listing([names.topic_name(path) for path in changed])
