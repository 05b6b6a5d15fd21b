"""Dates for facts from old exchanges, which must not pass for newer than later notes."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from gitmem.archive import exchanges
from gitmem.errors import InvalidInput, NotFound
from gitmem.formats import names, text
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.learn import facts, proposals, quotes
from gitmem.learn.checks import root_of
from gitmem.learn.prompt import Utterance
from gitmem.learn.proposals import Item
from gitmem.store.history.blame import Line, blame
from gitmem.store.history.cache import History
from gitmem.store.write.draft import Draft
from gitmem.store.write.transaction import preview


def why_outdated(
    project: Project, item: Item, conversation: Sequence[Utterance], said_at: Mapping[str, float]
) -> str:
    """Refuse an item that would replace a line written after its exchange."""
    root = root_of(project, item)
    quoted = [said_at[it.exchange] for it in conversation if quotes.is_in(item.quote, it.text)]
    for named in filter(None, (item.replaces, *item.also_replaces)) if quoted else ():
        found = None
        with suppress(InvalidInput):  # the checks give the reason
            found = proposals.replaced(preview(root), replace(item, replaces=named))
        if found and _last_written(project, root, *found) > max(quoted):
            return f"a later line in {facts.note(root.scope, found[0], ()).where} says otherwise"
    return ""


def keep_dates(draft: Draft, kept: Sequence[Item], said_at: Mapping[str, float]) -> None:
    """Date each changed file by its facts' exchanges, unless it holds something later."""
    dates = History(draft.root).changed_at()
    latest = max(said_at[item.exchange] for item in kept)
    for path in draft.changes:
        own = (said_at[it.exchange] for it in kept if proposals.path_in(draft, it) == path)
        if path != names.INDEX:
            draft.keep_date(path, max(dates.get(path, 0), max(own, default=latest)))


def _last_written(project: Project, root: Root, path: str, passage: str) -> float:
    rows = set(map(facts.words, text.lines(passage)))
    lines = blame(root, path, tuple(project.roots("both")))
    written = (_written(project, root, path, it) for it in lines if facts.words(it.text) in rows)
    return max(written, default=0)


def _written(project: Project, root: Root, path: str, line: Line) -> float:
    """When a line was said, if it was extracted; else the date that its commit gave the file."""
    if line.commit is None:
        return time.time()
    if line.exchange:
        with suppress(NotFound):
            return exchanges.read(project, line.exchange).time
    edits = History(root).edits(paths=[path], changes=[line.commit.change])
    return edits[0].date if edits else line.commit.time
