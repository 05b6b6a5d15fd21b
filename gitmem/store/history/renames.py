"""Where a topic has gone since a commit, so that a revert can follow it there.

A rename is one change that deletes a file and adds the same text elsewhere, in any root.
"""

import json
from collections.abc import Collection, Sequence
from typing import NamedTuple

from gitmem.formats import names
from gitmem.home.roots import Root
from gitmem.store.history.cache import Commit, History


class Place(NamedTuple):
    root: Root
    path: str


class _Event(NamedTuple):
    place: Place
    order: tuple[int, int]  # within its root's history


class Renames:
    def __init__(self, roots: Sequence[Root], undone: Collection[str]) -> None:
        """`undone` are the changes being taken back: their renames end a topic's trail."""
        self._undone = undone
        notes = [root for root in roots if root.scope != "archive"]
        gone = [found for root in notes for found in _events(root, "p.old", "p.new IS NULL")]
        changes = json.dumps([change for (change, _), _ in gone])
        test = "p.old IS NULL AND c.change IN (SELECT value FROM json_each(?))"
        arrived: dict[tuple[str, str], list[_Event]] = {}
        for root in notes:
            for key, event in _events(root, "p.new", test, changes):
                arrived.setdefault(key, []).append(event)
        self._from: dict[Place, list[tuple[str, _Event, _Event]]] = {}
        for key, event in gone:
            if arrived.get(key):
                self._from.setdefault(event.place, []).append((key[0], event, arrived[key].pop(0)))

    def since(self, root: Root, commit: Commit) -> dict[str, Place]:
        """The present place of each topic that a commit changed and that has moved since."""
        found = {}
        paths = [path for path in commit.paths if Place(root, path) in self._from]
        for path, (_, blob) in History(root).blobs_of(commit.id, paths).items() if paths else ():
            if blob is None:
                continue  # what moved later is another topic of that name
            [order] = History(root).query("SELECT rank, seq FROM commits WHERE id = ?", commit.id)
            at = _Event(Place(root, path), order)
            seen = set()  # two machines' clocks can put moves between roots in a circle
            while (later := self._next(at)) and later not in seen:
                seen.add(at := later)
            if at.place != (root, path):
                found[path] = at.place
        return found

    def _next(self, at: _Event) -> _Event | None:
        for change, left, arrived in self._from.get(at.place, ()):
            if left.order > at.order:
                return None if change in self._undone else arrived
        return None


def _events(root: Root, blob: str, test: str, *values: str) -> list[tuple[tuple[str, str], _Event]]:
    """Topics' deletions or creations, oldest first, each with its change and its blob."""
    rows = History(root).query(
        f"SELECT c.change, {blob}, p.path, c.rank, c.seq FROM paths p JOIN commits c USING (seq) "
        f"WHERE {test} ORDER BY c.rank, c.seq, p.path",
        *values,
    )
    return [
        ((change, content), _Event(Place(root, path), (rank, seq)))
        for change, content, path, rank, seq in rows
        if names.kind(path) == "topic"
    ]
