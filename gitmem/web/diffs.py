"""A diff for reading: the changed lines with a little context, and the changed words marked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Literal, NamedTuple

from rapidfuzz.distance import Indel

from gitmem.formats import alignment, text
from gitmem.store.history.changes import Diff

_CONTEXT = 2
_MARKED_CHARS = 2000
_WORD = re.compile(r"[A-Za-z0-9_]+|.", re.DOTALL)

Parts = list[tuple[str, bool]]  # a line's pieces, and whether each is a changed one
_Step = tuple[list[str], list[str], list[str]]  # the shared, removed and added lines


class Row(NamedTuple):
    kind: Literal["same", "added", "removed", "gap"]
    parts: Parts


@dataclass(frozen=True)
class Readable:
    """`added` and `removed` count every changed line, even if the rows were `cut` short."""

    rows: list[Row]
    added: int
    removed: int
    cut: bool


def readable(diff: Diff, limit: int) -> Readable:
    """At most `limit` rows of a diff."""
    steps = list(_steps(text.lines(diff.before or ""), text.lines(diff.after or "")))
    rows = list(islice(_rows(steps), limit + 1))
    added, removed = sum(len(new) for _, _, new in steps), sum(len(old) for _, old, _ in steps)
    return Readable(rows[:limit], added, removed, len(rows) > limit)


def _steps(old: list[str], new: list[str]) -> Iterator[_Step]:
    """Each run of shared lines, with the change that follows it. The last has no change."""
    done = 0
    for removed, added in alignment.changes(old, new):
        yield old[done : removed.start], old[removed], new[added]
        done = removed.stop
    yield old[done:], [], []


def _rows(steps: list[_Step]) -> Iterator[Row]:
    for at, (same, removed, added) in enumerate(steps):
        after, before = _CONTEXT if at else 0, _CONTEXT if removed or added else 0
        if len(same) <= after + before:
            yield from (Row("same", [(line, False)]) for line in same)
        else:
            yield from (Row("same", [(line, False)]) for line in same[:after])
            if after and before:
                yield Row("gap", [])
            yield from (Row("same", [(line, False)]) for line in same[len(same) - before :])
        for line, other in zip_longest(removed, added[: len(removed)], fillvalue=""):
            yield Row("removed", _marked(line, other))
        for line, other in zip_longest(added, removed[: len(added)], fillvalue=""):
            yield Row("added", _marked(line, other))


def _marked(line: str, other: str) -> Parts:
    """The line, with the words that `other` lacks marked, unless the two have little in common."""
    if not other or max(len(line), len(other)) > _MARKED_CHARS:
        return [(line, False)]
    words, others = _WORD.findall(line), _WORD.findall(other)
    if Indel.normalized_similarity(words, others) < 0.6:
        return [(line, False)]
    parts: Parts = []
    for same, removed, _ in _steps(words, others):
        shared, changed = "".join(same), "".join(removed)
        # A single shared space between two changes would split one highlight into many.
        if shared == " " and parts and parts[-1][1]:
            parts[-1] = (parts[-1][0] + shared + changed, True)
        else:
            parts += [part for part in ((shared, False), (changed, True)) if part[0]]
    return parts
