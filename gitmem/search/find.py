"""Searching: what a query finds, and what a prompt should be given."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gitmem.home.roots import Root
from gitmem.search import fresh, hits, query
from gitmem.search.hits import Hit
from gitmem.search.rank import Ranking
from gitmem.search.tables import Index

__all__ = ["Hit", "Relevant", "relevant", "search"]


class Relevant(NamedTuple):
    hits: list[Hit]
    rejected: list[tuple[Hit, str]]
    stale: list[Root]


def search(
    roots: Sequence[Root],
    text: str,
    *,
    limit: int = 10,
    since: float | None = None,
    until: float | None = None,
) -> list[Hit]:
    def work(indexes: list[Index], stale: list[Root]) -> list[Hit]:
        found = Ranking(indexes, query.parse(text)).matches
        found = [m for m in found if (since or 0) <= m.time <= (until or 1e18)]
        return [hits.load(m.index, m.passage, 240, m.matched, m.score) for m in found[:limit]]

    return fresh.using(roots, work)


def relevant(
    roots: Sequence[Root],
    prompt: str,
    *,
    limit: int,
    keywords: Sequence[str] = (),
    skip: Callable[[Hit], bool] | None = None,
    chars: int = 2000,
    gate: bool = True,
    patient: bool = True,
) -> Relevant:
    def work(indexes: list[Index], stale: list[Root]) -> Relevant:
        asked = query.parse(" ".join([prompt[:4000], *keywords]))
        found: list[Hit] = []
        for m in Ranking(indexes, asked).matches:
            if m.struck or m.kind == "profile" or len(found) >= limit:
                continue
            if gate and len(m.matched) < min(2, len(asked.weights)):
                continue
            hit = hits.load(m.index, m.passage, chars, m.matched, m.score)
            if not (skip and skip(hit)):
                found.append(hit)
        return Relevant(found, [], stale)

    return fresh.using(roots, work, patient=patient)
