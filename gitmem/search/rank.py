"""BM25 over the passages of several indexes, whose statistics are pooled so that scores compare.

The rarest terms' postings choose a few candidates, which are then scored in full.
"""

import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from heapq import nlargest
from typing import NamedTuple

from gitmem.search.dates import Span
from gitmem.search.query import Query
from gitmem.search.tables import SHIFT, Index

K1 = 1.2
B = 0.15
# An exchange also has its neighbours' terms at these weights, and its conversation's score.
PREVIOUS, NEXT, CONVERSATION = 0.3, 0.2, 0.4
# A conversation's first exchange tends to state its subject.
OPENING = 1.15
# Being from a date that the query names is worth this much of the best score.
DATED = 0.7
# Passages without the query's terms, imagined so that in a small store no term counts for nothing.
BACKGROUND = 50

POOL = 40
MAX_TERMS = 32
MAX_POSTINGS = 2500
_MAX_INTERSECTIONS = 3
_MAX_DATED = 2000
_RIVALS = 5


class Match(NamedTuple):
    """An item's best passage. `label` and `terms` are its terms, with a space around each."""

    source: Index
    score: float
    matched: dict[str, float]
    dated: bool
    passage: int
    item: int
    kind: str
    time: float
    modified: float
    path: str
    struck: bool
    label: str
    terms: str


class Statistics:
    """How many passages there are, and how many have each of some terms."""

    def __init__(self, indexes: Sequence[Index], terms: Iterable[str]) -> None:
        wanted = json.dumps(list(terms))
        sql = "SELECT term, passages FROM json_each(?) CROSS JOIN terms ON term = value"
        self.counts_in = {index.root: dict(index.rows(sql, wanted)) for index in indexes}
        self.counts: Counter[str] = Counter()
        for counts in self.counts_in.values():
            self.counts.update(counts)
        self.passages = sum(index.totals.get("passages", 0) for index in indexes)
        self.length = sum(index.totals.get("length", 0) for index in indexes)

    def idf(self, term: str) -> float:
        return math.log((self.passages + BACKGROUND) / self.counts.get(term, 1))


def rank(
    indexes: Sequence[Index],
    query: Query,
    statistics: Statistics,
    *,
    limit: int,
    within: Span | None = None,
) -> list[Match]:
    """The best matches, at least `limit` if there are so many, optionally only `within` a time."""
    every = {term: query.weights[term] * statistics.idf(term) for term in statistics.counts}
    weights = {
        term: every[term] for term in sorted(every, key=lambda t: (-every[t], t))[:MAX_TERMS]
    }
    pool = max(POOL, 2 * limit)
    found: list[Match] = []
    for index in indexes:
        found += _Search(index, weights, statistics, pool, within).matches(query.spans)
    if query.spans:
        best = max((match.score for match in found), default=0.0) or 1.0
        bonus = best * (DATED if query.has_subject else 2.0)
        found = [match._replace(score=match.score + bonus * match.dated) for match in found]
    found.sort(key=lambda m: (-round(m.score, 9), -m.time, -m.modified, m.path, -m.passage))
    items: dict[object, Match] = {}
    for match in found:
        items.setdefault((match.source.root, match.item, match.struck), match)
    return _newer_first(list(items.values()))


class _Search:
    def __init__(
        self,
        index: Index,
        weights: dict[str, float],
        statistics: Statistics,
        pool: int,
        within: Span | None,
    ) -> None:
        self._index, self._pool, self._within = index, pool, within
        self._counts = statistics.counts_in[index.root]
        self._weights = {term: weight for term, weight in weights.items() if term in self._counts}
        self._average = statistics.length / (statistics.passages or 1) or 1.0
        self._postings: dict[str, Counter[int]] = {}
        self._files: dict[int, float] = {}

    def matches(self, spans: list[Span]) -> list[Match]:
        own = self._rough_scores()
        near, files = own.get, self._files.get
        rough = {
            passage: score
            + PREVIOUS * near(passage - 1, 0.0)
            + NEXT * near(passage + 1, 0.0)
            + CONVERSATION * files(passage >> SHIFT, 0.0)
            for passage, score in own.items()
        }
        chosen = self._best(rough)
        if spans:
            dated = self._dated(spans)
            chosen += self._best({item: rough[item] for item in dated if item in rough})
            chosen += dated[: self._pool]
        if not chosen:
            return []
        rows = self._index.rows(
            "SELECT length, passages.id, item, kind, items.time, modified, files.path,"
            " passages.struck, ' ' || passages.label || ' ', ' ' || terms || ' '"
            " FROM json_each(?) CROSS JOIN passages ON passages.id = value"
            " JOIN items ON items.id = item JOIN files ON files.id = item >> ?",
            json.dumps(list(set(chosen))),
            SHIFT,
        )
        found = []
        for length, *row in rows:
            passage, _, kind, time, _, path, _, label, terms = row
            if path not in self._index.behind and _is_in(
                time, [self._within] if self._within else None
            ):
                score, matched = self._score(passage, kind, length, label + terms)
                dated_too = _is_in(time, spans)
                found.append(Match(self._index, score, matched, dated_too, *row))
        return found

    def _rough_scores(self) -> dict[int, float]:
        """BM25 without lengths or neighbours, reading no more postings than the budget allows."""
        scores: dict[int, float] = {}
        # With a time limit, any posting may be the only one inside it.
        budget = math.inf if self._within else MAX_POSTINGS + self._pool
        intersections = _MAX_INTERSECTIONS
        rarer: list[str] = []
        for term, weight in self._weights.items():
            if self._counts[term] <= budget:
                budget -= self._counts[term]
                sql = "SELECT json_group_array(doc) FROM occurrences WHERE term = ?"
                found = json.loads(self._index.rows(sql, term)[0][0])
                self._postings[term] = has = Counter(found)
                _add(self._files, Counter([passage >> SHIFT for passage in found]), weight)
            elif intersections:
                intersections -= 1
                alone = self._having(f'"{term}"', self._pool) if len(scores) < self._pool else []
                both = f'"{term}" AND ({" OR ".join(rarer)})'
                has = Counter({*alone, *(self._having(both, MAX_POSTINGS // 4) if rarer else [])})
            else:
                continue
            _add(scores, has, weight)
            rarer.append(f'"{term}"')
        return scores

    def _having(self, expression: str, most: int) -> list[int]:
        # A term is only letters and digits, so in quotes it cannot be read as syntax.
        sql = "SELECT rowid FROM postings WHERE postings MATCH ? ORDER BY rowid DESC LIMIT ?"
        [(found,)] = self._index.rows(
            f"SELECT json_group_array(rowid) FROM ({sql})", expression, most
        )
        return list(json.loads(found))

    def _best(self, rough: dict[int, float]) -> list[int]:
        """The passages worth scoring in full. Of those that tie for the last places, the newest."""
        if self._within:
            inside = self._timed("WHERE time BETWEEN ? AND ?", list(rough), *self._within)
            rough = {passage: rough[passage] for passage in inside}
        if len(rough) <= self._pool:
            return list(rough)
        lowest = nlargest(self._pool, rough.values())[-1]
        above = [passage for passage, score in rough.items() if score > lowest]
        tied = sorted(passage for passage, score in rough.items() if score == lowest)
        room = self._pool - len(above)
        if len(tied) > room:
            tied = self._timed(
                "ORDER BY time DESC, key DESC LIMIT ?", tied[-10 * self._pool :], room
            )
        return above + tied

    def _timed(self, clause: str, passages: list[int], *arguments: float) -> list[int]:
        sql = (
            "SELECT passages.id FROM (SELECT value FROM json_each(?))"
            " CROSS JOIN passages ON passages.id = value JOIN items ON items.id = item "
        )
        return [row[0] for row in self._index.rows(sql + clause, json.dumps(passages), *arguments)]

    def _dated(self, spans: list[Span]) -> list[int]:
        """The items from these spans, newest first."""
        kinds = "'exchange'" if self._index.root.scope == "archive" else "'topic', 'daily'"
        sql = f"SELECT id FROM items WHERE kind IN ({kinds}) AND time >= ? AND time < ?"
        found: list[int] = []
        for span in spans:
            rows = self._index.rows(
                f"{sql} ORDER BY time DESC LIMIT ?", *span, _MAX_DATED - len(found)
            )
            found += [item for (item,) in rows]
        return found

    def _score(
        self, passage: int, kind: str, length: int, terms: str
    ) -> tuple[float, dict[str, float]]:
        damping = K1 * (1 - B + B * length / self._average)
        score, matched = 0.0, {}
        for term, weight in self._weights.items():
            has = self._postings.get(term)
            times: float = terms.count(f" {term} ") if has is None else has.get(passage, 0)
            if times:
                matched[term] = weight
            if has and kind == "exchange":
                times += PREVIOUS * has.get(passage - 1, 0) + NEXT * has.get(passage + 1, 0)
            score += weight * times * (K1 + 1) / (times + damping)
        # A log's entries have nothing to do with each other, unlike a file's other passages.
        whole = score if kind == "daily" else self._files.get(passage >> SHIFT, 0.0)
        score += CONVERSATION * whole * bool(matched)
        opens = kind == "exchange" and passage % (1 << SHIFT) == 0
        return score * (OPENING if opens else 1), matched


def _add(scores: dict[int, float], has: Counter[int], weight: float) -> None:
    weight *= K1 + 1
    known = scores.get
    for key, times in has.items():
        scores[key] = known(key, 0.0) + weight * times / (times + K1)


def _is_in(time: float, spans: list[Span] | None) -> bool:
    return spans is None or any(start <= time < end for start, end in spans)


def _newer_first(found: list[Match]) -> list[Match]:
    """Of two top matches that say much the same, the newer may correct the older: it goes first."""
    for last in range(1, min(len(found), _RIVALS)):
        for at in range(last, 0, -1):
            above, below = found[at - 1], found[at]
            if (below.time, below.modified) <= (above.time, above.modified) or not _rivals(
                above, below
            ):
                break
            found[at - 1 : at + 1] = (
                below._replace(score=above.score),
                above._replace(score=below.score),
            )
    return found


def _rivals(above: Match, below: Match) -> bool:
    if below.struck or above.dated != below.dated:
        return False
    if sum(below.matched.values()) < 0.8 * sum(above.matched.values()):
        return False
    ours, theirs = set(above.terms.split()), set(below.terms.split())
    return len(ours & theirs) >= 0.4 * min(len(ours), len(theirs)) > 0
