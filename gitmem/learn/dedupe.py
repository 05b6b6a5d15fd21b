"""Joins duplicate topics, profile bullets and exchanges, and repairs the index's pointers.

The plan is made without a lock. Under the lock each step is checked again before it is taken.
"""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, islice

from gitmem.errors import InvalidInput
from gitmem.formats import alignment, conversation, names, pointers, profile, text, topic
from gitmem.formats.conversation import Conversation, Exchange
from gitmem.formats.text import listing
from gitmem.home import progress
from gitmem.home.project import Project
from gitmem.language import likeness
from gitmem.learn import duplicates, facts, neighbours
from gitmem.learn.proposals import text_or_empty
from gitmem.store.history.cache import History
from gitmem.store.history.changes import Change
from gitmem.store.history.message import Actor
from gitmem.store.write.draft import Draft
from gitmem.store.write.together import RootEdit, transact_together
from gitmem.store.write.transaction import preview

_SHOWN_CHARS = 80
_SHOWN_DIFFERENCES = 5


@dataclass(frozen=True)
class Step:
    """One thing to tidy.

    A "topic", "bullet" or "exchange" is `identical` or `similar` to the one that is `kept`.
    A "pointer" is `stale`, `doubled` or `missing`.
    """

    scope: str
    kind: str
    why: str
    name: str  # a topic's name, a bullet's text or an exchange's id
    kept: str = ""
    about: str = ""  # the start of an exchange's question
    paths: tuple[str, ...] = ()  # the conversations of an exchange and of the one that is kept
    # The first phrases in which two exchanges differ, as (dropped, kept).
    differences: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Dedupe:
    """The plan, and the change that it made or in a dry run would make."""

    change: Change
    plan: tuple[Step, ...]


def dedupe(
    actor: Actor,
    scope: str | None = None,
    dry_run: bool = False,
    plan: Sequence[Step] | None = None,
    seen: str | None = None,
) -> Dedupe:
    """Tidy each root in one commit. Given a dry run's `plan`, join only what it lists.

    With its `seen` too, raises Outdated if a file to be changed is no longer as it was then.
    """
    edits: list[RootEdit] = []
    done: dict[str, list[Step]] = {}
    if scope == "all":
        raise InvalidInput("Dedupe covers one project at a time.", "Run it in each of them.")
    for root in actor.project.roots(scope):
        if plan is not None:
            steps = [step for step in plan if step.scope == root.scope]
        elif root.holds_notes:
            steps = list(_plan_notes(preview(root)))
        else:
            steps = list(_plan_exchanges(preview(root), actor.project))
        if steps:
            apply = _tidy_notes if root.holds_notes else _drop_exchanges
            edit = partial(apply, steps=steps, done=done.setdefault(root.scope, []))
            edits.append(RootEdit(root, actor, edit))
    change = transact_together(edits, "dedupe", dry_run=dry_run, seen=seen)
    return Dedupe(change, tuple(chain(*done.values())))


def _plan_notes(draft: Draft) -> Iterator[Step]:
    scope = draft.root.scope
    paths = [path for path in draft.paths() if names.kind(path) == "topic"]
    paths = [path for path in paths if text_or_empty(draft, path).strip()]
    read = lru_cache(maxsize=256)(lambda at: text_or_empty(draft, paths[at]))
    changed = History(draft.root).changed_at()
    uncued = (topic.without_cues(read(at)) for at in range(len(paths)))
    ranks = [
        (-content.count("\n"), -len(content), changed.get(path, time.time()), len(path), path)
        for path, content in zip(paths, uncued, strict=True)
    ]
    found = neighbours.duplicates(
        [
            neighbours.sketch("\n".join(facts.lines_of(path, read(at))))
            for at, path in enumerate(progress.counted("Reading topics", paths))
        ],
        sorted(range(len(paths)), key=ranks.__getitem__),
        lambda kept, at: duplicates.join(read(kept), read(at)) is not None,
        strict=False,
    )
    for at, kept in found.items():
        name, other = names.topic_name(paths[at]), names.topic_name(paths[kept])
        how = _similarity(topic.without_cues(read(at)), topic.without_cues(read(kept)))
        yield Step(scope, "topic", how, name, other)
    sections = profile.parse(text_or_empty(draft, names.PROFILE)).sections
    bullets = [bullet for section in sections.values() for bullet in section]
    found = neighbours.duplicates(
        list(map(neighbours.sketch, bullets)),
        sorted(range(len(bullets)), key=lambda at: -len(likeness.gist(bullets[at]).terms)),
        lambda kept, at: likeness.same(bullets[kept], bullets[at], strict=True),
        strict=True,
    )
    for at, kept in found.items():
        how = _similarity(bullets[at], bullets[kept])
        yield Step(scope, "bullet", how, bullets[at], bullets[kept])
    for path, (why, _) in _pointer_repairs(draft).items():
        yield Step(scope, "pointer", why, names.topic_name(path))


def _pointer_repairs(draft: Draft) -> dict[str, tuple[str, str | None]]:
    """What is wrong with each pointer that needs mending, and the line that it should have."""
    try:
        index = draft.read(names.INDEX)
    except InvalidInput:
        return {}
    lines = {names.fold(path): line for path, line in pointers.by_path(index).items()}
    listed = filter(None, map(pointers.parse_line, text.lines(index or "")))
    counts = Counter(names.fold(pointer.path) for pointer in listed)
    # A file that cannot be read is not in the draft, and its pointer is not stale.
    there = {*draft.root.scan(), *draft.paths()} - {p for p in draft.changes if not draft.has(p)}
    paths = {names.fold(path): path for path in sorted(there) if names.kind(path) == "topic"}
    wrong: dict[str, tuple[str, str | None]] = {}
    for pointer in pointers.parse(index):
        key = names.fold(pointer.path)
        if key not in paths:
            wrong[pointer.path] = "stale", None
        elif pointer.summary in facts.struck_lines(content := text_or_empty(draft, paths[key])):
            line = pointers.render(pointer._replace(summary=topic.summary(content)))
            if line != lines[key]:
                wrong[pointer.path] = "stale", line
        elif counts[key] > 1:
            wrong[pointer.path] = "doubled", pointers.line_of(index, pointer.path)
    for key, path in paths.items():
        if key not in counts and (content := text_or_empty(draft, path)):
            line = pointers.derive(path, content)
            if pointers.parse_line(line):
                wrong[path] = "missing", line
    return wrong


def _tidy_notes(draft: Draft, steps: list[Step], done: list[Step]) -> None:
    done.clear()
    sections = profile.parse(text_or_empty(draft, names.PROFILE)).sections
    for step in steps:
        joined = step.kind == "topic" and _join(draft, f"{step.kept}.md", f"{step.name}.md")
        if joined or (step.kind == "bullet" and _drop_bullet(sections, step)):
            done.append(step)
    _keep_dates(draft, [step for step in done if step.kind == "topic"])
    if any(step.kind == "bullet" for step in done):
        content = draft.read(names.PROFILE) or ""
        before, now = profile.parse(content), profile.timestamp(time.time())
        for section, bullets in sections.items():
            if bullets != before.sections[section]:
                content = profile.with_bullets(content, section, bullets)
        draft.write(names.PROFILE, profile.stamped(content, before.version + 1, now))
    if wrong := _pointer_repairs(draft):
        wanted = {path: line for path, (_, line) in wrong.items()}
        draft.write(names.INDEX, pointers.assign(draft.read(names.INDEX), wanted))
    gone = {f"{step.name}.md" for step in done if step.kind == "topic"}
    done += [
        Step(draft.root.scope, "pointer", why, names.topic_name(path))
        for path, (why, _) in wrong.items()
        if path not in gone
    ]
    named = (names.topic_name(names.PROFILE) if s.kind == "bullet" else s.name for s in done)
    draft.subject = listing(list(dict.fromkeys(named)))


def _join(draft: Draft, kept: str, path: str) -> bool:
    ours, theirs = text_or_empty(draft, kept), text_or_empty(draft, path)
    joined = duplicates.join(ours, theirs) if ours and theirs else None
    if joined is None or len(joined.encode()) > topic.MAX_BYTES:
        return False
    draft.write(kept, joined)
    draft.delete(path)
    return True


def _keep_dates(draft: Draft, joins: list[Step]) -> None:
    """A joined topic says nothing new, so it is as old as the newest of its duplicates."""
    dates = History(draft.root).changed_at()
    for step in joins:
        kept = f"{step.kept}.md"
        dates[kept] = max(dates.get(path, time.time()) for path in (kept, f"{step.name}.md"))
    for path in sorted({f"{step.kept}.md" for step in joins} & draft.changes.keys()):
        draft.keep_date(path, dates[path])


def _drop_bullet(sections: dict[str, list[str]], step: Step) -> bool:
    """Remove the last copy of the step's bullet, if the bullet to keep is still there."""
    every = [bullet for bullets in sections.values() for bullet in bullets]
    if step.name not in every or every.count(step.kept) <= (step.name == step.kept):
        return False
    bullets = next(each for each in reversed(sections.values()) if step.name in each)
    del bullets[len(bullets) - 1 - bullets[::-1].index(step.name)]
    return True


def _plan_exchanges(draft: Draft, project: Project) -> Iterator[Step]:
    """Only sketches stay in memory. A conversation is read again to compare a candidate in it."""
    read = lru_cache(maxsize=32)(partial(_conversation, draft))
    # Blame names the exchange that a line was extracted from, so that one should stay.
    cited = {name for root in project.roots("both") for name, _, _ in History(root).sources()}
    places, sketches, ranks = [], [], []
    files = sorted(path for path in draft.paths() if not names.conflict_of(path))
    for path in progress.counted("Reading conversations", files):
        for at, each in enumerate(read(path).exchanges):
            places.append((path, at))
            sketches.append(neighbours.sketch(f"{each.question}\n{each.answer}"))
            is_loose = not read(path).harness
            ranks.append((-len(sketches[-1].terms), each.id not in cited, is_loose, each.time))

    def exchange(at: int) -> Exchange:
        path, position = places[at]
        there = read(path).exchanges[position:]  # empty if the file was shortened meanwhile
        return there[0] if there else Exchange("", 0, "", "")

    found = neighbours.duplicates(
        sketches,
        sorted(range(len(places)), key=ranks.__getitem__),
        lambda kept, at: _same(exchange(kept), exchange(at)),
        strict=True,
    )
    for at, kept in sorted(found.items()):
        one, other = exchange(at), exchange(kept)
        texts = _spoken(one), _spoken(other)
        how, differences = _similarity(*texts), _differences(*texts)
        about = text.clip(text.one_line(one.question[:1000]), _SHOWN_CHARS)
        paths = places[at][0], places[kept][0]
        yield Step(draft.root.scope, "exchange", how, one.id, other.id, about, paths, differences)


def _drop_exchanges(draft: Draft, steps: list[Step], done: list[Step]) -> None:
    done.clear()
    changed: dict[str, Conversation] = {}
    stored = lru_cache(maxsize=32)(partial(_conversation, draft))

    def find(path: str, name: str) -> list[Exchange]:
        return [each for each in (changed.get(path) or stored(path)).exchanges if each.id == name]

    def put(path: str, old: Exchange, *new: Exchange) -> None:
        parsed = changed.get(path) or stored(path)
        at = parsed.exchanges.index(old)
        exchanges = (*parsed.exchanges[:at], *new, *parsed.exchanges[at + 1 :])
        changed[path] = parsed._replace(exchanges=exchanges)

    for step in steps:
        path, kept_path = step.paths
        doubles, kept = find(path, step.name), find(kept_path, step.kept)
        if (path, step.name) == (kept_path, step.kept):
            doubles = doubles[1:]
        if doubles and kept and _still_holds(step, doubles[-1], kept[0]):
            put(path, doubles[-1])
            if (note := doubles[-1].annotation) not in kept[0].annotation:
                both = f"{kept[0].annotation}\n\n{note}".lstrip("\n")
                put(kept_path, kept[0], kept[0]._replace(annotation=both))
            done.append(step)
    while changed:
        path, parsed = changed.popitem()
        draft.apply({path: conversation.render(parsed) if parsed.exchanges else None})
    draft.subject = listing([f"archive:{step.name}" for step in done])


def _still_holds(step: Step, dropped: Exchange, kept: Exchange) -> bool:
    how = _similarity(_spoken(dropped), _spoken(kept))
    return how in ("identical", step.why) and _same(kept, dropped)


def _conversation(draft: Draft, path: str) -> Conversation:
    """A conversation. One that cannot be read counts as empty, and `status` names it."""
    try:
        return conversation.parse(draft.read(path) or "")
    except InvalidInput:
        return Conversation("", "")


def _same(one: Exchange, other: Exchange) -> bool:
    pairs = (one.question, other.question), (one.answer, other.answer)
    return all(likeness.same(*pair, strict=True) for pair in pairs)


def _similarity(one: str, other: str) -> str:
    """Indentation counts, since it can change what code does."""
    first, second = ([row.rstrip() for row in text.lines(side.strip())] for side in (one, other))
    return "identical" if first == second else "similar"


def _spoken(exchange: Exchange) -> str:
    return f"{exchange.question.strip()}\n\n{exchange.answer.strip()}"


def _differences(dropped: str, kept: str) -> tuple[tuple[str, str], ...]:
    ours, theirs = dropped.split(), kept.split()
    return tuple(
        (
            text.clip(" ".join(ours[own]), _SHOWN_CHARS),
            text.clip(" ".join(theirs[other]), _SHOWN_CHARS),
        )
        for own, other in islice(alignment.changes(ours, theirs), _SHOWN_DIFFERENCES)
    )
