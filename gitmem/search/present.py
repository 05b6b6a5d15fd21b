"""Order a prompt's matches so that current facts come before outdated ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitmem.language.requests import Request
from gitmem.search import rank, retired, successors
from gitmem.search.rank import Match
from gitmem.search.tables import SHIFT, Index

# For this many top matches, look for one later memory that may replace each.
_LEADING = 2
_CHECKED = 3
_DAY = 86400


class Choice(NamedTuple):
    """A match, with the reason to leave it out if there is one."""

    match: Match
    reason: str = ""
    overtakes: Match | None = None  # an earlier match that it may disagree with


def arrange(
    indexes: Sequence[Index], passed: Sequence[Match], others: Sequence[Match], request: Request
) -> Iterator[Choice]:
    """The `passed` matches, each preceded by any later memory that may replace it.

    A match that is known to be untrue gives way to its correction, unless history is asked for.
    """
    standing: dict[object, Match] = {}
    history = request.wants_history
    for match in passed:
        reason, correction = _correction(match, indexes)
        for kept in (correction, match if history or not reason else None):
            if kept:
                standing.setdefault(kept.key, kept)
        if reason and not history:
            yield Choice(match, reason)
    if not (leading := list(standing.values())[:_LEADING]):
        return
    pool = list({it.key: it for it in (*others, *standing.values())}.values())
    later = successors.find(indexes, leading, pool, request.kind)
    given: dict[object, Choice] = {}
    for match, candidates in zip(leading, later, strict=True):
        if true := [it for it in candidates[:_CHECKED] if not _correction(it, indexes)[0]]:
            # A note outranks the exchange that it came from.
            notes = (it for it in true if it.kind == "topic" and abs(it.time - true[0].time) < _DAY)
            successor = next(notes, true[0])
            successor = successor._replace(score=max(successor.score, match.score))
            _put_ahead(given, Choice(successor, overtakes=match), match)
        given.setdefault(match.key, Choice(match))
    yield from given.values()
    yield from (Choice(match) for key, match in standing.items() if key not in given)


def _put_ahead(given: dict[object, Choice], choice: Choice, earlier: Match) -> None:
    """Add or mark a successor. If `earlier` is there already, it moves behind."""
    known = given.get(choice.match.key)
    given[choice.match.key] = known if known and known.overtakes else choice
    order = list(given)
    if earlier.key in given and order.index(earlier.key) < order.index(choice.match.key):
        for key in order[order.index(earlier.key) :]:
            if key != choice.match.key:
                given[key] = given.pop(key)


def _correction(match: Match, indexes: Sequence[Index]) -> tuple[str, Match | None]:
    """Why a match is known to be untrue, or "", and the memory to give in its place."""
    if match.kind not in ("exchange", "daily"):
        return "", None
    found: list[Match] = []
    if match.withdrawn:
        reason = "withdrawn in a later turn"
        sql = "SELECT id FROM items WHERE id > ? AND id < ? AND NOT withdrawn ORDER BY id LIMIT 1"
        rows = match.source.rows(sql, match.item, (match.item >> SHIFT) + 1 << SHIFT)
        found = rank.load(match.source, [item for (item,) in rows])
    elif place := retired.replaced_by(match, indexes):
        reason = "states a value that a topic has since replaced"
        found = rank.load(place[0], [place[1]])
    else:
        return "", None
    if not found:
        return reason, None
    has = set(found[0].terms.split())
    matched = {term: weight for term, weight in match.matched.items() if term in has}
    return reason, found[0]._replace(score=match.score, matched=matched)
