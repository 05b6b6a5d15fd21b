"""The facts that were taken back, read from history so that any clone knows them.

A line is withdrawn by an unreverted commit that removed it, and stays so until a later commit
writes the fact on purpose. Nothing is recorded, so a revert of that commit needs no bookkeeping.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from gitmem.errors import InvalidInput
from gitmem.formats import names
from gitmem.home import disk
from gitmem.home.roots import Root
from gitmem.learn import facts
from gitmem.learn.facts import Claim, Note
from gitmem.store.git import objects
from gitmem.store.history.cache import Edit, History
from gitmem.store.write.worktree import uncommitted

REPLACED = "replaced"
_HOW = {
    "revert": "reverted",
    "restore": "taken back by a restore",
    "forget": "forgotten",
    "profile": "removed",
    "edit": "removed by hand",
    "write": "removed",
    "extract": REPLACED,
}
_DELIBERATE_OPS = ("write", "daily", "profile", "edit", "restore", "import")
_NOW = float("inf")


@dataclass(frozen=True)
class Withdrawal:
    """Lines that one change took out of one file."""

    how: str
    note: Note
    scope: str
    order: tuple[float, int]  # the commit's time, then its place in its own root


class Withdrawn:
    """What was taken back in these roots. History is read on the first call of `find`."""

    def __init__(self, roots: Sequence[Root]) -> None:
        self._roots = [root for root in roots if root.head()]

    def find(self, claim: Claim) -> Withdrawal | None:
        """The latest withdrawal of this fact, unless it has been written on purpose since."""
        latest = next((each for each in self._all if claim.repeats(each.note)), None)
        if latest and any(claim.stated_in(self._written(root, latest)) for root in self._roots):
            return None
        return latest

    @cached_property
    def _all(self) -> list[Withdrawal]:
        found = [each for root in self._roots for each in _withdrawals(root)]
        return sorted(found, key=lambda each: each.order, reverse=True)

    def _written(self, root: Root, since: Withdrawal) -> Iterator[Note]:
        with objects.opened(root) as store:
            for edit in History(root).edits(ops=_DELIBERATE_OPS, skip_reverted=True):
                # Commits in different roots are ordered by time alone. A tie leaves it withdrawn.
                place = edit.seq if root.scope == since.scope else 0
                if (edit.rank, place) >= since.order and edit.new and facts.holds_facts(edit.path):
                    before, after = _texts(store, edit)
                    yield facts.note(root.scope, edit.path, _only_in(after, before, edit.path))


def _withdrawals(root: Root) -> Iterator[Withdrawal]:
    history = History(root)
    extracted: dict[str, set[str]] = {}
    for _, line, path in history.sources():
        extracted.setdefault(path, set()).add(line)
    with objects.opened(root) as store:
        for edit in history.edits(ops=list(_HOW), skip_reverted=True):
            if not edit.old or not facts.holds_facts(edit.path):
                continue
            # A `write` withdraws only the extracted lines that it drops, not a person's own lines.
            keys = extracted.get(edit.path, set()) if edit.op == "write" else None
            if keys == set() or (edit.op == "extract" and edit.path != names.PROFILE):
                continue
            before, after = _texts(store, edit)
            gone = _only_in(before, after, edit.path)
            struck = set(facts.struck_lines(after))
            gone = [row for row in gone if facts.words(row) not in struck]
            if gone := [row for row in gone if keys is None or disk.key(row) in keys]:
                note = facts.note(root.scope, edit.path, gone)
                yield Withdrawal(_HOW[edit.op], note, root.scope, (edit.rank, edit.seq))
    for diff in uncommitted(root)[0]:
        if facts.holds_facts(diff.path) and (gone := _only_in(diff.before, diff.after, diff.path)):
            note = facts.note(root.scope, diff.path, gone)
            yield Withdrawal(_HOW["edit"], note, root.scope, (_NOW, 0))


def _only_in(content: str | None, other: str | None, path: str) -> list[str]:
    kept = {"", *facts.lines_of(path, other)}
    gone = [row for row in facts.lines_of(path, content) if row not in kept]
    kept_words = set(map(facts.words, kept)) if gone else set()
    return [row for row in gone if facts.words(row) not in kept_words]


def _texts(store: objects.Objects, edit: Edit) -> tuple[str, str]:
    try:
        return store.text(edit.old, edit.path) or "", store.text(edit.new, edit.path) or ""
    except InvalidInput:  # plain Git can commit what is not text
        return "", ""
