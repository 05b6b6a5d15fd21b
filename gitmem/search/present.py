"""Order a prompt's matches so that current facts come before outdated ones."""

import json
import time
from collections.abc import Iterator, Sequence

from gitmem.language.requests import Request
from gitmem.search import rank, successors
from gitmem.search.rank import Match
from gitmem.search.tables import SHIFT, STATES_CHANGE, Index, term_set

# For this many top matches, look for one later memory that may replace each.
_LEADING = 2
_CHECKED = 3
_DAY = 86400
# A value counts only within this many terms of the words that describe it.
_NEAR = 20
_ENOUGH_CONTEXT = 3
# The turn in which a topic was changed may be recorded a little later.
_TURN_SECONDS = 60

# A match, the reason to leave it out or "", and an earlier match that it may disagree with.
Choice = tuple[Match, str, Match | None]


def arrange(
    indexes: Sequence[Index], passed: Sequence[Match], others: Sequence[Match], request: Request
) -> Iterator[Choice]:
    """The `passed` matches, each preceded by any later memory that may replace it.

    A match that is known to be untrue gives way to its correction, unless history is asked for.
    """
    standing: dict[object, Match] = {}
    for match in passed:
        history = request.wants_history and not match.expires
        reason, correction = _correction(match, indexes)
        for kept in (correction, match if history or not reason else None):
            if kept:
                standing.setdefault(kept.key, kept)
        if reason and not history:
            yield match, reason, None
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
            _put_ahead(given, successor, match)
        given.setdefault(match.key, (match, "", None))
    yield from given.values()
    yield from ((match, "", None) for key, match in standing.items() if key not in given)


def _put_ahead(given: dict[object, Choice], successor: Match, earlier: Match) -> None:
    """Add or mark a successor. If `earlier` is there already, it moves behind."""
    _, _, overtaken = given.get(successor.key, (successor, "", None))
    if not overtaken:
        given[successor.key] = successor, "", earlier
    order = list(given)
    if earlier.key in given and order.index(earlier.key) < order.index(successor.key):
        for key in order[order.index(earlier.key) :]:
            if key != successor.key:
                given[key] = given.pop(key)


def _correction(match: Match, indexes: Sequence[Index]) -> tuple[str, Match | None]:
    """Why a match is known to be untrue, or "", and the memory to give in its place."""
    if match.expires:
        from gitmem.formats.expiry import has_passed

        is_over = has_passed(match.expires, time.time())
        return f"expired after {match.expires}" if is_over else "", None
    if match.kind not in ("exchange", "daily"):
        return "", None
    found: list[Match] = []
    if match.withdrawn:
        reason = "withdrawn in a later turn"
        sql = "SELECT id FROM items WHERE id > ? AND id < ? AND NOT withdrawn ORDER BY id LIMIT 1"
        rows = match.source.rows(sql, match.item, (match.item >> SHIFT) + 1 << SHIFT)
        found = rank.load(match.source, [item for (item,) in rows])
    elif place := _replacing_topic(match, indexes):
        reason = "states a value that a topic has since replaced"
        found = rank.load(place[0], [place[1]])
    else:
        return "", None
    if not found or _correction(found[0], ())[0]:
        return reason, None
    has = term_set(found[0].terms)
    matched = {term: weight for term, weight in match.matched.items() if term in has}
    return reason, found[0]._replace(score=match.score, matched=matched)


def _replacing_topic(match: Match, indexes: Sequence[Index]) -> tuple[Index, int] | None:
    """The index and item of a topic that has since dropped a value which `match` states."""
    for index in indexes:
        if index.root.holds_conversations or not index.rows("SELECT 1 FROM retired LIMIT 1"):
            continue
        for file, changed, statement in index.rows(
            "SELECT DISTINCT file, time, statement FROM json_each(?) CROSS JOIN retired"
            " ON term = value WHERE time >= ?",
            json.dumps(list(term_set(match.terms))),
            match.time - _TURN_SECONDS,
        ):
            old, context, new = map(set, json.loads(statement))  # see `statements.Statement`
            # If the new value is unknown, this match may be the memory that made the change.
            may_be_source = match.change == STATES_CHANGE and match.time > changed - _DAY
            if _states(match.terms.split(), old, context, new) and (new or not may_be_source):
                return index, file << SHIFT
    return None


def _states(sequence: list[str], old: set[str], context: set[str], new: set[str]) -> bool:
    needed = min((len(context) + 1) // 2, _ENOUGH_CONTEXT)
    stated = False
    for at, term in enumerate(sequence):
        if term in old:
            near = set(sequence[max(at - _NEAR, 0) : at + _NEAR])
            if new and 2 * len(near & new) >= len(new):
                return False
            stated |= 2 * len(near & old) >= len(old) and len(near & context) >= needed
    return stated
