"""Searching: what a query finds, and what a prompt should be given."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from gitmem.formats.names import conflict_of, fold
from gitmem.home.roots import Root
from gitmem.language import requests
from gitmem.quick_typing import NamedTuple
from gitmem.search import fresh, hits, present, query, typos
from gitmem.search.gate import Gate
from gitmem.search.hits import Hit
from gitmem.search.present import Choice
from gitmem.search.rank import Match, in_order, rank
from gitmem.search.statistics import Statistics
from gitmem.search.tables import Index

__all__ = ["Hit", "Relevant", "relevant", "search"]

# Each open index holds files and stack frames, so very many roots are searched in groups.
_OPEN_AT_ONCE = 48
_NEAR_MISSES = 3


class Relevant(NamedTuple):
    """What a prompt gets, the near misses with their reasons, and the roots yet to be indexed."""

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
    """The best hits for a query, from `since` to `until`, both included. Typos are forgiven."""
    within = None
    if since is not None or until is not None:
        last = math.inf if until is None else math.nextafter(until, math.inf)
        within = (-math.inf if since is None else since, last)
    work = partial(_search, query.parse(text), limit, within)
    found: list[Hit] = []
    for first in range(0, len(roots), _OPEN_AT_ONCE):
        found += fresh.using(roots[first : first + _OPEN_AT_ONCE], work)
    return sorted(found, key=lambda hit: -round(hit.score, 9))[:limit]


def _search(
    asked: query.Query,
    limit: int,
    within: tuple[float, float] | None,
    indexes: list[Index],
    stale: list[Root],
) -> list[Hit]:
    statistics = Statistics(indexes, asked.weights)
    if meant := typos.widened(indexes, asked, statistics):
        asked = asked._replace(weights=asked.weights | meant)
        statistics = Statistics(indexes, asked.weights)
    matches = zip(range(limit), in_order(indexes, asked, statistics, within), strict=False)
    return [_hit(match, hits.EXCERPT_CHARS) for _, match in matches]


def relevant(
    roots: Sequence[Root],
    prompt: str,
    *,
    limit: int,
    keywords: Sequence[str] = (),
    skip: Callable[[Hit], bool] = lambda hit: False,
    known: Callable[[Hit], bool] = lambda hit: False,
    chars: int = 2000,
    gate: bool = True,
    wait_for_index: bool = True,
) -> Relevant:
    """The hits that a prompt should get, with excerpts of at most `chars`.

    Hits for which `skip` or `known` is true are left out, but a `known` hit is still named on an
    older hit that it may contradict. Without `wait_for_index`, only small changes are indexed
    here: after a large one the root is listed as stale, and its changed files are left out.
    """
    keywords = [*keywords, *requests.implied(prompt)]
    parsed = query.parse(prompt, keywords)

    def work(indexes: list[Index], stale: list[Root]) -> Relevant:
        asked, statistics = parsed, Statistics(indexes, parsed.weights)
        if (meant := typos.corrected(indexes, prompt, parsed, statistics)) != prompt:
            asked = query.parse(meant, keywords)
            statistics = Statistics(indexes, asked.weights)
        matches = list(filter(_may_inject, rank(indexes, asked, statistics, limit=limit)))
        judge = Gate(asked, statistics)
        judged = list(judge.judge(matches)) if gate else [(match, "") for match in matches]
        passed = [match for match, reason in judged if not reason]
        choices = list(present.arrange(indexes, passed, matches, asked.request))
        chosen = {match.key for match, _, _ in choices}
        choices += [(match, reason, None) for match, reason in judged if match.key not in chosen]
        found, overtaken = Relevant([], [], stale), dict[str, str]()
        for (match, reason, earlier), differs in _with_team(indexes, choices):
            # Two versions of one topic are not parted.
            is_second = differs and found.hits and fold(found.hits[-1].id) == fold(match.id)
            if len(found.hits) >= limit + bool(is_second):
                break
            if reason:
                if len(found.rejected) < _NEAR_MISSES:
                    found.rejected.append((_hit(match, min(chars, hits.EXCERPT_CHARS)), reason))
                continue
            hit = _hit(match, chars)._replace(differs=differs)
            if not hit.excerpt or skip(hit):
                continue
            overtakes = hits.name_of(earlier.kind, earlier.id) if earlier else ""
            if known(hit):
                overtaken[overtakes] = hit.name
                continue
            cue, later = judge.evidence.cue(match), overtaken.get(hit.name, "")
            found.hits.append(hit._replace(cue=cue, overtakes=overtakes, overtaken_by=later))
        return found

    return fresh.using(roots, work, wait_for_index=wait_for_index, items_only=True)


def _with_team(indexes: list[Index], choices: list[Choice]) -> Iterable[tuple[Choice, str]]:
    if not any(index.root.is_team for index in indexes):
        return ((choice, "") for choice in choices)
    from gitmem.search import team

    return team.paired(indexes, choices)


def _may_inject(match: Match) -> bool:
    if match.kind == "conflict":
        # A conflict copy without its topic holds an edit to a topic that was forgotten.
        topic, index = conflict_of(match.path), match.source
        if topic in index.behind or not index.rows("SELECT 1 FROM files WHERE path = ?", topic):
            return False
    return not match.struck and match.kind != "profile"


def _hit(match: Match, chars: int) -> Hit:
    return hits.load(match.source, match.passage, chars, match.matched, match.score)
