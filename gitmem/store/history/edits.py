"""History file by file: what each commit did to each file, straight from the cache."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from gitmem.home.roots import Root
from gitmem.store.history.cache import History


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
    versions = {}
    for path, writes in _writes(root, paths).items():
        kept: list[tuple[str, float]] = []
        while writes and len(kept) < most:
            write = writes.pop(0)
            kept.append((write.blob, write.time))
            if write.is_first:
                old_path = write.renamed_from
                earlier = _writes(root, [old_path]).get(old_path, []) if old_path else []
                writes = [it for it in earlier if it.order < write.order]
        versions[path] = kept
    return versions


class _Write(NamedTuple):
    blob: str
    time: float
    is_first: bool
    renamed_from: str | None
    order: tuple[int, int]


def _writes(root: Root, paths: Sequence[str]) -> dict[str, list[_Write]]:
    """The commits that left each file in place with new contents, newest first."""
    found: dict[str, list[_Write]] = {}
    for path, blob, time, is_first, renamed_from, rank, seq in History(root).query(
        """SELECT p.path, p.new, p.time, p.old IS NULL, (
                SELECT min(path) FROM paths INDEXED BY deletions
                WHERE seq = p.seq AND new IS NULL AND old = p.new
            ), c.rank, c.seq FROM paths p JOIN commits c USING (seq)
        WHERE p.new IS NOT NULL AND p.path IN (SELECT value FROM json_each(?))
        ORDER BY c.rank DESC, c.seq DESC""",
        json.dumps(list(paths)),
    ):
        found.setdefault(path, []).append(_Write(blob, time, is_first, renamed_from, (rank, seq)))
    return found
