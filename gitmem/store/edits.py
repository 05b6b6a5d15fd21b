"""History file by file: what each commit did to each file, straight from the cache."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from gitmem.home.roots import Root
from gitmem.store.history import History


class Edit(NamedTuple):
    """One commit's change to one file, as the blobs before and after."""

    rank: int  # the commit's time, never before its parents'
    seq: int
    op: str
    path: str
    old: str | None
    new: str | None


def standing(root: Root, ops: Sequence[str]) -> list[Edit]:
    """The edits of these operations that have not been reverted, newest first."""
    history = History(root)
    rows = history.query(
        """SELECT c.rank, c.seq, c.op, p.path, p.old, p.new FROM commits c JOIN paths p USING (seq)
        WHERE c.op IN (SELECT value FROM json_each(?))
            AND c.change NOT IN (SELECT value FROM json_each(?))
        ORDER BY c.rank DESC, c.seq DESC""",
        json.dumps(list(ops)),
        json.dumps(list(history.reverted())),
    )
    return [Edit(*row) for row in rows]


def extracted_lines(root: Root) -> dict[str, set[str]]:
    """For each path, the keys of the lines that extraction has ever added to it."""
    found: dict[str, set[str]] = {}
    for path, line in History(root).query("SELECT path, line FROM sources"):
        found.setdefault(path, set()).add(line)
    return found


def extracted_exchanges(root: Root) -> set[str]:
    """The exchanges that extraction has ever drawn on."""
    return {row[0] for row in History(root).query("SELECT DISTINCT exchange FROM sources")}
