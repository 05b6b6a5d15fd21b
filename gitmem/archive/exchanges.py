"""Exchanges in the archive: committing a captured one, and reading and changing them by id."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from time import time as now
from typing import Any

from gitmem.archive import filters, schedule
from gitmem.archive.conversations import Conversations, on_disk, withdrawn
from gitmem.errors import InvalidInput, NotFound
from gitmem.formats import conversation, times
from gitmem.formats.conversation import Conversation, Exchange
from gitmem.formats.text import clip, encode_lenient, listing, one_line
from gitmem.home import disk
from gitmem.home.checkout import Position
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.llm.model import Model
from gitmem.search import documents, hits, index, tables
from gitmem.search.hits import Hit
from gitmem.store.history import timeline
from gitmem.store.history.changes import Change
from gitmem.store.history.message import Actor
from gitmem.store.write.draft import Draft
from gitmem.store.write.together import RootEdit, transact_together
from gitmem.store.write.transaction import transact

_MEMORY_DB_ID = re.compile(r"m\d+-[0-9a-z]+")
_MEMORY_DB_HEADING = "Z m"  # the end of a time, and the start of such an id


def commit_turn(project: Project, payload: dict[str, Any], hosted: Model | None = None) -> None:
    """Job `capture`: a turn, a later answer to one, or a new title. Doing it twice is harmless."""
    commit_turns(project, [payload])


def commit_turns(project: Project, payloads: Sequence[dict[str, Any]]) -> None:
    """Several such jobs in one commit. They have the same session, harness and model."""
    session, harness = payloads[0]["session"], payloads[0].get("harness", "")
    ids = list(dict.fromkeys(it["exchange"]["id"] for it in payloads if "exchange" in it))

    def edit(draft: Draft) -> None:
        draft.subject = listing([f"archive:{name}" for name in ids]) or f"title of {session}"
        files = Conversations(draft)
        stored = dict(files.mentioning(session, [*ids, _MEMORY_DB_HEADING] if ids else []))
        held = {path: list(parsed.exchanges) for path, parsed in stored.items()}
        gone = {old.id for old in withdrawn(draft.root, session)}
        added: list[Exchange] = []
        titles: list[tuple[str, float]] = []
        for payload in payloads:
            if "exchange" in payload:
                code = {key: payload.get(key, "") for key in ("branch", "commit")}
                new = Exchange(**payload["exchange"], **code)
                is_held = _update_held([*held.values(), added], new, payload.get("replaces"))
                if is_held or not new.question or new.id in gone:
                    continue
                added.append(new)
            titles += payload["titles"]
        for path, parsed in stored.items():
            if held[path] != list(parsed.exchanges):
                files.put(path, parsed, held[path])
        if added or titles:
            files.add(session, harness, titles, added, live=True)

    actor = Actor(project, harness, session, payloads[0].get("model", ""))
    transact(project.root("archive"), actor, "capture", edit)


def _update_held(held: Iterable[list[Exchange]], new: Exchange, replaces: str | None) -> bool:
    """Whether the turn is among these exchanges. If so, it gets the later answer."""
    for exchanges in held:
        for at, old in enumerate(exchanges):
            # Replace the earlier answer only if nobody has corrected it meanwhile.
            if old.id == new.id and disk.key(old.answer) == replaces:
                exchanges[at] = old._replace(
                    answer=new.answer, branch=new.branch, commit=new.commit
                )
            if old.id == new.id or _is_memory_db_copy(old, new):
                return True
    return False


def read(project: Project, exchange_id: str, at: times.When | None = None) -> Hit:
    """An exchange, now or at a revision or date."""
    root = project.root("archive")
    for path, content in _candidates(project, root, exchange_id, at):
        with suppress(InvalidInput):
            parsed = conversation.parse(content)
            for exchange in parsed.exchanges:
                if exchange.id == exchange_id:
                    return _hit(root, path, parsed._replace(exchanges=(exchange,)))
    raise _missing(root, exchange_id)


def text(project: Project, exchange_id: str, at: times.When | None = None) -> str:
    """An exchange as Markdown, for a person or an agent to read."""
    hit = read(project, exchange_id, at)
    about = [f"# archive:{hit.id}", "", f"Time: {times.iso(hit.time)}", f"Session: {hit.session}"]
    about += [f"Title: {' → '.join(hit.titles)}"] if hit.titles else []
    about += [f"Code: {code}"] if (code := str(Position(hit.branch, hit.commit))) else []
    parts = {"Question": hit.question, "Answer": hit.answer, "Annotation": hit.annotation}
    sections = (f"## {label}\n\n{body}" for label, body in parts.items() if body)
    return "\n\n".join(["\n".join(about), *sections]) + "\n"


def add(
    actor: Actor, question: str, answer: str, time: float | None = None, title: str = ""
) -> Change:
    """Add an exchange by hand, to the conversation for its title, or without one for its day."""
    name, title = os.urandom(8).hex(), filters.clean_title(title)
    when = now() if time is None else time

    def edit(draft: Draft) -> None:
        new = Exchange(name, when, _filtered(draft, question, "question"), _filtered(draft, answer))
        Conversations(draft).add(loose_session(title, when), "", [(title, when)], [new])
        draft.subject = f"archive:{name}"

    return transact(actor.project.root("archive"), actor, "write", edit)


def correct(
    actor: Actor,
    exchange_id: str,
    question: str | None = None,
    answer: str | None = None,
    annotation: str | None = None,
) -> Change:
    """Set the parts that are given. An empty annotation removes the one that was there."""

    def corrected(draft: Draft, old: Exchange) -> Exchange:
        return old._replace(
            question=old.question if question is None else _filtered(draft, question, "question"),
            answer=old.answer if answer is None else _filtered(draft, answer),
            annotation=old.annotation if annotation is None else _filtered(draft, annotation),
        )

    return transact_together([_rewrite(actor, [exchange_id], corrected)], "write")


def forget(
    chosen: Mapping[Actor, Sequence[str]], dry_run: bool = False, seen: str | None = None
) -> Change:
    """Remove exchanges from these archives as one change. An emptied conversation is deleted."""
    steps = [_rewrite(actor, ids, lambda draft, old: None) for actor, ids in chosen.items()]
    change = transact_together(steps, "forget", dry_run=dry_run, seen=seen)
    for actor, ids in () if dry_run else chosen.items():
        schedule.forget(actor.project, set(ids))
    return change


def loose_session(title: str, time: float) -> str:
    """A session id for an exchange that has none."""
    day = times.iso(time)[:10]
    return f"added-{day[:7]}-{disk.key(title)}" if title else f"added-{day}"


def _rewrite(
    actor: Actor, ids: Sequence[str], change: Callable[[Draft, Exchange], Exchange | None]
) -> RootEdit:
    root, wanted = actor.project.root("archive"), dict.fromkeys(ids)

    def edit(draft: Draft) -> None:
        files, found = Conversations(draft), set()
        # Scan the files instead of the search index, since a conflict copy repeats the same ids.
        for path, parsed in on_disk(root, wanted) if wanted else ():
            if here := wanted.keys() & {old.id for old in parsed.exchanges}:
                found |= here
                parsed = conversation.parse(draft.read(path) or conversation.render(parsed))
                after = (change(draft, old) if old.id in here else old for old in parsed.exchanges)
                files.put(path, parsed, [exchange for exchange in after if exchange])
        if missing := [name for name in wanted if name not in found]:
            raise _missing(root, missing[0])
        draft.subject = listing([f"archive:{name}" for name in wanted])

    return RootEdit(root, actor, edit)


def _is_memory_db_copy(old: Exchange, new: Exchange) -> bool:
    """Whether dsh-memory-db recorded this turn too. Its ids are random, so texts are compared."""
    same = (old.question.strip(), old.answer.strip()) == (new.question, new.answer)
    return same and _MEMORY_DB_ID.fullmatch(old.id) is not None


def _filtered(draft: Draft, given: str, required_part: str = "") -> str:
    if len(encode_lenient(given)) > filters.MAX_BYTES:
        raise InvalidInput("The text is over an exchange's limit of 64 KiB.", "Save it as a topic.")
    kinds: set[str] = set()
    kept = filters.clean(given, kinds).rstrip()
    draft.redacted += sorted(kinds)
    if required_part and not kept:
        raise InvalidInput(f"The {required_part} is empty.", "To remove an exchange, forget it.")
    return kept


def _candidates(
    project: Project, root: Root, exchange_id: str, at: times.When | None
) -> Iterable[tuple[str, str]]:
    path = index.locate(root, exchange_id)
    if at is None:
        return [(path, root.read(path) or "")] if path else []
    then = timeline.files_at(root, timeline.moment(project.roots(), at))
    likeliest_first = sorted(then, key=lambda each: each != path)
    return ((each, timeline.text_of(root, then[each], each)) for each in likeliest_first)


def _hit(root: Root, path: str, parsed: Conversation) -> Hit:
    """The hit for a conversation's only exchange, as the search index would return it."""
    [item] = documents.contents(root.scope, path, conversation.render(parsed)).items
    question, answer, annotation = tables.exchange_parts(item.text, *item.cuts)
    titles = tuple(filters.clean_title(title) for title, _ in parsed.titles)
    return Hit(
        scope=root.scope,
        id=item.key,
        title=titles[-1] if titles else clip(one_line(question[:200]), 80),
        excerpt=clip(item.text.strip(), hits.EXCERPT_CHARS),
        score=0.0,
        kind=item.kind,
        time=parsed.exchanges[0].time,
        project=root.owner,
        path=path,
        version=item.version,
        session=parsed.session,
        harness=parsed.harness,
        question=question,
        answer=answer,
        annotation=annotation,
        titles=titles,
        branch=filters.clean(parsed.exchanges[0].branch),
        commit=filters.clean(parsed.exchanges[0].commit),
    )


def _missing(root: Root, exchange_id: str) -> NotFound:
    for path, problem in index.problems(root).items():
        with suppress(InvalidInput):
            if exchange_id in (root.read(path) or "").split():
                return NotFound(f"Exchange {exchange_id} is in {path}.", problem)
    return NotFound(
        f"There is no exchange {clip(exchange_id, 60)!r} in this project's archive.",
        "`gitmem search --scope archive QUERY` shows ids.",
    )
