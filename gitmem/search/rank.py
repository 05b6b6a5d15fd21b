"""BM25 over the passages of several indexes, whose statistics are pooled so that scores compare."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence

from gitmem.formats import parts
from gitmem.formats.dates import Span
from gitmem.quick_typing import Any, NamedTuple
from gitmem.search.candidates import CONVERSATION, K1, NEXT, PREVIOUS, Candidates
from gitmem.search.query import COMMON, Query
from gitmem.search.statistics import Statistics
from gitmem.search.tables import SHIFT, Index

B = 0.75
# A passage gains nothing by having fewer terms than this: the shortest ones say the least.
SHORT = 40
RECURRENCE = 0.6
# What a topic gains if the query has all the words of its title.
TITLED = 0.3
# A conversation's first exchange tends to state its subject.
OPENING = 1.15
# Being from a date that the query names is worth this much of the best score.
DATED = 0.7

POOL = 24
_POOL_GROWTH = 4
MAX_TERMS = 32
# How many postings are read in full: this many, and more in step with the store.
POSTINGS, POSTINGS_PER_PASSAGE = 1000, 0.05
# Among the top `_RIVALS` matches, a newer one moves ahead of an older one if it covers `_AS_MUCH`
# as much of the query, and the two have the share `_ALIKE` of their terms in common.
_RIVALS, _AS_MUCH, _ALIKE = 5, 0.8, 0.4


class Match(NamedTuple):
    """An item's best passage. `terms` has a space around each term."""

    source: Index
    score: float
    matched: dict[str, float]
    covered: float  # how much of the query it has, with its neighbours, whatever its length
    dated: bool
    passage: int
    item: int
    kind: str
    time: float
    modified: float
    path: str
    struck: bool
    terms: str
    title: str
    cues: str  # one a line
    expires: str
    text_length: int  # how many of `terms` are the text's; its cues' come after them
    worth: int
    change: int
    changed: str  # the terms of the sentences that state a change
    withdrawn: bool
    id: str  # a topic's name or an exchange's id

    @property
    def key(self) -> object:
        """What identifies its item."""
        return self.source.root, self.item

    @property
    def own_terms(self) -> list[str]:
        """Its terms in their order, without those of its cues."""
        return self.terms.split()[: self.text_length]


def load(index: Index, passages: Iterable[int]) -> list[Match]:
    """Passages as matches of no query."""
    return [Match(index, 0.0, {}, 0.0, False, *row) for _, *row in _rows(index, passages)]


def _rows(index: Index, passages: Iterable[int]) -> list[Any]:
    """Each passage's length, then the fields of its `Match`. Outdated files are left out."""
    rows = index.rows(
        "SELECT length, passages.id, item, kind, items.time, modified, files.path,"
        " passages.struck, terms, title, cues, expires, text_length, worth, change, changed,"
        " withdrawn, items.key FROM json_each(?) CROSS JOIN passages ON passages.id = value"
        " JOIN items ON items.id = item JOIN files ON files.id = item >> ?",
        json.dumps(list(passages)),
        SHIFT,
    )
    return [row for row in rows if row[6] not in index.behind]


def rank(
    indexes: Sequence[Index], query: Query, statistics: Statistics, *, limit: int
) -> list[Match]:
    """The best matches, from a pool of candidates that is large enough for `limit` of them."""
    return _rank_pool(indexes, query, statistics, max(POOL, 2 * limit), None)[0]


def in_order(
    indexes: Sequence[Index], query: Query, statistics: Statistics, within: Span | None
) -> Iterator[Match]:
    """Each matching item once, best first, in an order that is the same however many are taken.

    A larger pool may rank differently, so pools grow in fixed steps, and each only adds to what the
    smaller ones gave. Otherwise the pages of a search would repeat and skip.
    """
    given: set[object] = set()
    pool, score, is_cut = POOL, math.inf, True
    while is_cut:
        matches, is_cut = _rank_pool(indexes, query, statistics, pool, within)
        for match in matches:
            if is_cut and 2 * len(given) >= pool:
                break
            if match.key not in given:
                given.add(match.key)
                score = min(score, match.score)
                yield match._replace(score=score)
        pool *= _POOL_GROWTH


def _rank_pool(
    indexes: Sequence[Index], query: Query, statistics: Statistics, pool: int, within: Span | None
) -> tuple[list[Match], bool]:
    """The matches among the best `pool` candidates, and whether there may be more candidates."""
    every = {
        term: query.weights[term] * idf * statistics.recurrence(term) ** RECURRENCE
        for term, idf in statistics.idf.items()
    }
    weights = {t: every[t] for t in sorted(every, key=lambda t: (-every[t], t))[:MAX_TERMS]}
    budget, rare = POSTINGS + POSTINGS_PER_PASSAGE * statistics.passages, set()
    for term in weights:
        # With a time limit, any posting may be the only one inside it.
        if within or statistics.counts[term] <= budget:
            budget -= statistics.counts[term]
            rare.add(term)
    sources = [
        Candidates(index, statistics.present(index, weights), rare, pool, within)
        for index in indexes
    ]
    rough = sorted((score for each in sources for score in each.best.values()), reverse=True)
    lowest = min(rough[:pool], default=0.0)
    found: list[Match] = []
    for each in sources:
        chosen = {passage for passage, score in each.best.items() if score >= lowest}
        if chosen := chosen | each.dated(query.spans):
            found += _scored(each, chosen, statistics, query)
    is_cut = max(len(rough), len(found)) >= pool
    if within:
        found = [match for match in found if within[0] <= match.time < within[1]]
    if query.spans:
        best = max((match.score for match in found), default=0.0) or 1.0
        bonus = best * (DATED if query.has_subject else 2.0)
        found = [match._replace(score=match.score + bonus * match.dated) for match in found]
    found.sort(key=lambda m: (-round(m.score, 9), -m.time, -m.modified, m.path, -m.passage))
    items: dict[object, Match] = {}
    for match in found:
        items.setdefault((match.key, match.struck), match)
    return _newer_first(list(items.values())), is_cut


def _scored(
    source: Candidates, passages: set[int], statistics: Statistics, query: Query
) -> list[Match]:
    index, found = source.index, []
    average = max(statistics.length / statistics.passages, SHORT)
    postings = [
        (term, weight, source.postings.get(term), COMMON if query.is_common(term) else 1.0)
        for term, weight in source.weights.items()
    ]
    for length, *row in _rows(index, passages):
        passage, _, kind, time, _, path, _, terms, title, *_ = row
        damping = K1 * (1 - B + B * max(length, SHORT) / average)
        score, covered, matched = 0.0, 0.0, {}
        for term, weight, has, informativeness in postings:
            times: float = terms.count(f" {term} ") if has is None else has.get(passage, 0)
            if times:
                matched[term] = weight
            if has and kind == "exchange":
                times += PREVIOUS * has.get(passage - 1, 0) + NEXT * has.get(passage + 1, 0)
            if times:
                score += weight * times * (K1 + 1) / (times + damping)
                covered += weight * informativeness
        # A log's entries have nothing to do with each other, unlike a file's other passages.
        whole = score if kind == "daily" else source.files.get(passage >> SHIFT, 0.0)
        score = score + CONVERSATION * whole if matched else 0.0
        if kind == "exchange" and passage % (1 << SHIFT) == 0 and parts.split(path)[1] == 1:
            score *= OPENING
        if named := title.split():
            score *= 1 + TITLED * len(matched.keys() & named) / len(named)
        dated = any(start <= time < end for start, end in query.spans)
        found.append(Match(index, score, matched, covered, dated, *row))
    return found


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
    if below.struck or above.dated != below.dated or below.covered < _AS_MUCH * above.covered:
        return False
    ours, theirs = set(above.terms.split()), set(below.terms.split())
    return len(ours & theirs) >= _ALIKE * min(len(ours), len(theirs)) > 0
