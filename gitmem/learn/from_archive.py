"""Extraction from the exchanges that the archive already holds, oldest first.

Each call's facts are committed before the next call, so that the model sees what a later decision
replaces. A run's commits all name one session of its own, by which it is taken back whole.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gitmem.archive import conversations, filters, schedule
from gitmem.errors import GitmemError, InvalidInput, ModelError
from gitmem.formats import conversation, times
from gitmem.formats.conversation import Exchange
from gitmem.formats.text import counted
from gitmem.home import disk, sessions
from gitmem.home.checkout import Position
from gitmem.home.project import Project
from gitmem.learn import already_read, extraction, prompt, proposals
from gitmem.learn.extraction import Extraction
from gitmem.learn.prompt import Utterance
from gitmem.llm import calls, origin
from gitmem.llm.choose import choose_for
from gitmem.llm.model import Model
from gitmem.search import tables, traits
from gitmem.store.history import message
from gitmem.store.history.message import Actor

# The unfinished run's session, which a resumed run keeps.
_RUN_FILE = "archive-run.json"
_REPLY = sessions.EXTRACTION_PART
# No more than the prompt shows uncut.
_BATCH_CHARS = 24_000


@dataclass(frozen=True)
class ArchiveExtraction(Extraction):
    """`turns` and `waiting` count exchanges. In a dry run, `calls` are those still to be made."""

    calls: int = 0
    chores: int = 0  # skipped
    read_before: int = 0  # skipped
    session: str = ""  # `revert` takes the run back by it


@dataclass(frozen=True)
class _Batch:
    """What one call reads: exchanges of one conversation and one day."""

    path: str
    exchanges: list[Exchange]


def extract(
    project: Project,
    since: float | None = None,
    *,
    dry_run: bool = False,
    progress: Callable[[str], None] | None = None,
) -> ArchiveExtraction:
    """Learn from the unread exchanges. A dry run only counts them, and asks no model."""
    if not project.settings.enabled:
        raise InvalidInput("Memory is switched off in this project.", "Run `gitmem enable`.")
    batches, plan = _plan(project, since)
    if not plan.model:
        return plan
    # The user starts this at a terminal, so it takes that terminal's route.
    model = choose_for(project, origin.note(project, "")) if batches else None
    if batches and model is None:
        raise ModelError(
            "llm.provider is harness, but no harness's model can be reached from this terminal.",
            "Set llm.provider to openai, with llm.base_url.",
        )
    if dry_run:
        return plan
    run = _Run(project)
    errors: list[GitmemError] = []
    in_a_row = 0
    run.finish_saved()
    for number, batch in enumerate(batches, 1):
        assert model
        if progress:
            day = times.local(batch.exchanges[0].time).date()
            size = counted(len(batch.exchanges), "exchange")
            progress(f"Call {number} of {len(batches)}: {size} from {day}")
        try:
            run.learn(batch, model)
            in_a_row = 0
        except GitmemError as error:
            errors.append(error)
            if (in_a_row := in_a_row + 1) == extraction.FAILURES_IN_A_ROW:
                break
    if errors and not run.done:
        raise errors[0]
    if not errors:
        disk.remove(project.state(_RUN_FILE))
    return replace(
        plan,
        **extraction.totals(run.done),
        waiting=_plan(project, since)[1].waiting,
        failed=tuple(dict.fromkeys(map(str, errors))),
        calls=run.calls,
        session=run.session,
    )


def _plan(project: Project, since: float | None) -> tuple[list[_Batch], ArchiveExtraction]:
    read, batches = already_read.keys(project), list[_Batch]()
    chores = read_before = 0
    for path, parsed in () if project.is_global else conversations.on_disk(project.root("archive")):
        wanted = [it for it in parsed.exchanges if since is None or it.time >= since]
        unread = [it for it in wanted if disk.key(it.id) not in read]
        worthwhile = [it for it in unread if not _is_chore(it)]
        read_before += len(wanted) - len(unread)
        chores += len(unread) - len(worthwhile)
        batches += (_Batch(path, part) for part in _split(project, worthwhile))
    batches.sort(key=lambda batch: batch.exchanges[0].time)
    return batches, ArchiveExtraction(
        model=extraction.model_name(project),
        waiting=sum(len(batch.exchanges) for batch in batches),
        calls=len(batches),
        chores=chores,
        read_before=read_before,
    )


def _is_chore(exchange: Exchange) -> bool:
    found = traits.of_exchange(exchange.question, exchange.answer, exchange.annotation, ("", ""))
    return found.worth == tables.CHORE


def _split(project: Project, exchanges: Sequence[Exchange]) -> Iterator[list[Exchange]]:
    """A call has one day's exchanges, so that "tomorrow" in them means one date."""
    most = (project.settings.extraction_lookback + 1) // 2
    part: list[Exchange] = []
    for exchange in sorted(exchanges, key=lambda it: it.time):
        if part and (
            len(part) == most
            or times.local(exchange.time).date() != times.local(part[0].time).date()
            or sum(len(it.question) + len(it.answer) for it in (*part, exchange)) > _BATCH_CHARS
        ):
            yield part
            part = []
        part.append(exchange)
    if part:
        yield part


class _Run:
    def __init__(self, project: Project) -> None:
        self.done: list[Extraction] = []
        self.calls = 0
        self._project = project
        unfinished = disk.load_json(project.state(_RUN_FILE)).get("session")
        self.session: str = unfinished or message.ARCHIVE_RUN + os.urandom(4).hex()

    def finish_saved(self) -> None:
        """Store the reply that a killed run had saved."""
        with calls.claimed(self._project, "extract") as call, call.reading():
            if saved := sessions.load(self._project, self.session, _REPLY):
                self._store(self._current(saved["path"], saved["turns"]), saved)

    def learn(self, batch: _Batch, model: Model) -> None:
        """The claim is taken for each call, so that open sessions are learned from in between."""
        project, ids = self._project, [exchange.id for exchange in batch.exchanges]
        with calls.claimed(project, "extract") as call:
            with call.reading():
                read = already_read.keys(project)
                ids = [each for each in ids if disk.key(each) not in read]
                if not (exchanges := self._current(batch.path, ids)):
                    return
                request = prompt.request(project, _conversation(exchanges))
            self.calls += 1
            items = proposals.parse(prompt.ask(project, model, prompt.TASK, request))
            with call.storing() as is_current:
                if not is_current:
                    raise ModelError("Memory was purged while the model was asked.", "Try again.")
                saved = extraction.reply_record(items, model, ids) | {"path": batch.path}
                disk.save_json(project.state(_RUN_FILE), {"session": self.session})
                sessions.save(project, self.session, _REPLY, saved, durable=True)
                self._store(self._current(batch.path, ids), saved)

    def _current(self, path: str, ids: Sequence[str]) -> list[Exchange]:
        """These exchanges as they are now: they may have been corrected or forgotten."""
        content = self._project.root("archive").read(path)
        found = conversation.parse(content).exchanges if content else ()
        return sorted((it for it in found if it.id in ids), key=lambda it: it.time)

    def _store(self, exchanges: list[Exchange], saved: dict[str, Any]) -> None:
        project = self._project
        said_at = {exchange.id: exchange.time for exchange in exchanges}
        actor = Actor(project, "", self.session, saved["model"])
        code = {exchange.id: Position(exchange.branch, exchange.commit) for exchange in exchanges}
        result = extraction.store(actor, _conversation(exchanges), saved, code, said_at=said_at)
        self.done.append(replace(result, turns=len(exchanges)))
        already_read.note(project, said_at)
        schedule.forget(project, set(said_at))
        sessions.drop(project, self.session, _REPLY)


def _conversation(exchanges: Sequence[Exchange]) -> list[Utterance]:
    """The texts are filtered again, since a file may have been edited by hand."""
    found = []
    for it in exchanges:
        answer = f"{it.answer}\n\nAdded later: {it.annotation}" if it.annotation else it.answer
        found.append(Utterance("user", filters.clean(it.question), it.id, it.time))
        found.append(Utterance("assistant", filters.clean(answer), it.id, it.time))
    return found
