"""History file by file: what each commit did to each file, straight from the cache."""

import json
from collections.abc import Sequence
from itertools import dropwhile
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


def recent_versions(
    root: Root, paths: Sequence[str], most: int
) -> dict[str, list[tuple[str, float]]]:
    """Each file's last blobs with their times, newest first, followed back through renames."""
    history = History(root)

    def changes(paths: Sequence[str]) -> dict[str, list[tuple[str, float, str | None, str | None]]]:
        found: dict[str, list[tuple[str, float, str | None, str | None]]] = {}
        for path, *change in history.query(
            """SELECT p.path, p.new, p.time, p.old, CASE WHEN p.old IS NULL THEN
                (SELECT min(path) FROM paths WHERE seq = p.seq AND new IS NULL AND old = p.new) END
            FROM paths p JOIN commits c USING (seq)
            WHERE p.new IS NOT NULL AND p.path IN (SELECT value FROM json_each(?))
            ORDER BY c.rank DESC, c.seq DESC""",
            json.dumps(list(paths)),
        ):
            found.setdefault(path, []).append(tuple(change))
        return found

    versions = {}
    for path, remaining in changes(paths).items():
        kept: list[tuple[str, float]] = []
        while remaining and len(kept) < most:
            blob, time, before, old_name = remaining.pop(0)
            kept.append((blob, time))
            if before is None:
                earlier = changes([old_name]).get(old_name, []) if old_name else []
                remaining = list(dropwhile(lambda change: change[0] != kept[-1][0], earlier))
        versions[path] = kept
    return versions
