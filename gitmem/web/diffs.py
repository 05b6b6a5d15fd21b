"""A diff for reading: the changed lines with a little context, and the changed words marked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Literal, NamedTuple

from rapidfuzz.distance import Indel

from gitmem.formats import text
from gitmem.store.write.draft import Diff

_CONTEXT = 2
_MARKED_CHARS = 2000
# Comparing takes memory for the product of the two sides' lengths.
_MOST_PAIRS = 10**9
_WORD = re.compile(r"[A-Za-z0-9_]+|.", re.DOTALL)

Parts = list[tuple[str, bool]]  # a line's pieces, and whether each is a changed one


class Row(NamedTuple):
    kind: Literal["same", "added", "removed", "gap"]
    parts: Parts


@dataclass(frozen=True)
class Readable:
    """`added` and `removed` count all lines, also where the rows are `cut` short."""

    rows: list[Row]
    added: int
    removed: int
    cut: bool


class _Step(NamedTuple):
    same: list[str]
    removed: list[str]
    added: list[str]


def readable(diff: Diff, limit: int) -> Readable:
    """At most `limit` rows of a diff."""
    steps = list(_steps(text.lines(diff.before or ""), text.lines(diff.after or "")))
    rows = list(islice(_rows(steps), limit + 1))
    added, removed = sum(len(s.added) for s in steps), sum(len(s.removed) for s in steps)
    return Readable(rows[:limit], added, removed, len(rows) > limit)


def _steps(old: list[str], new: list[str]) -> Iterator[_Step]:
    """Each run of shared lines, with the change that follows it. The last has no change."""
    was = now = 0
    same: list[str] = []
    for a, b, size in _shared(old, new):
        if (was, now) != (a, b):
            yield _Step(same, old[was:a], new[now:b])
            same = []
        same += old[a : a + size]
        was, now = a + size, b + size
    yield _Step(same, [], [])


def _shared(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int, int]]:
    """Where each shared run starts on both sides, and its length. An empty one marks the end."""
    if len(old) * len(new) > _MOST_PAIRS:
        return [(len(old), len(new), 0)]
    return [(run.a, run.b, run.size) for run in Indel.opcodes(old, new).as_matching_blocks()]


def _rows(steps: list[_Step]) -> Iterator[Row]:
    for at, (same, removed, added) in enumerate(steps):
        after, before = _CONTEXT * (at > 0), _CONTEXT * (at < len(steps) - 1)
        if len(same) <= after + before:
            yield from (Row("same", _plain(line)) for line in same)
        else:
            yield from (Row("same", _plain(line)) for line in same[:after])
            yield from [Row("gap", [])] * bool(after and before)
            yield from (Row("same", _plain(line)) for line in same[len(same) - before :])
        for line, other in zip_longest(removed, added[: len(removed)], fillvalue=""):
            yield Row("removed", _marked(line, other))
        for line, other in zip_longest(added, removed[: len(added)], fillvalue=""):
            yield Row("added", _marked(line, other))


def _plain(line: str) -> Parts:
    return [(line, False)]


def _marked(line: str, other: str) -> Parts:
    """The line, with the words that `other` lacks marked, unless the two have little in common."""
    if not other or max(len(line), len(other)) > _MARKED_CHARS:
        return _plain(line)
    words, others = _WORD.findall(line), _WORD.findall(other)
    if Indel.normalized_similarity(words, others) < 0.6:
        return _plain(line)
    parts, done = [], 0
    for start, _, size in _shared(words, others):
        # A lone space that both happen to have would cut one change into confetti.
        if size != 1 or words[start] != " " or start == done:
            parts += [("".join(words[done:start]), True), ("".join(words[start:][:size]), False)]
            done = start + size
    return [part for part in parts if part[0]]
