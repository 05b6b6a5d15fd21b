"""Finds the stored exchange that an imported one is a copy of.

Ids decide where both sides have the same. Otherwise texts and times do: a hook, a transcript and
an export each give one turn a slightly different time, and some harnesses have no id for a turn.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

from gitmem.importers.batch import Found, Wording

_NEAR_SECONDS = 60.0
_HOOK_SECONDS = 5.0  # how soon after an answer its hook runs
SAME_TIME = 0.002
_time = attrgetter("time")


class Known(NamedTuple):
    """An exchange that the archive has or had, in one of its versions."""

    id: str
    time: float
    wording: Wording
    session: str  # "" if it was forgotten


class _Rule(NamedTuple):
    """Exchanges match if their keys are equal, their times are close, and `holds` agrees."""

    key: Callable[[Found | Known], Hashable]
    seconds: float
    holds: Callable[[Found, Known], bool] = lambda new, old: True


def _in_session(each: Found | Known) -> Hashable:
    return each.session, each.wording.gist


def _lacks_session(each: Found | Known) -> bool:
    return not each.session or each.session.startswith("added-")


_RULES = (
    _Rule(lambda each: each.wording.whole, SAME_TIME),
    _Rule(_in_session, _NEAR_SECONDS),
    # A transcript has the whole session, so each stored exchange is one of its turns.
    _Rule(_in_session, math.inf, lambda new, old: new.is_turn),
    _Rule(lambda each: each.session, _HOOK_SECONDS, lambda new, old: new.is_turn),
    _Rule(
        lambda each: each.wording.gist,
        _NEAR_SECONDS,
        lambda new, old: _lacks_session(new) or _lacks_session(old),
    ),
    # In an export without ids, a corrected answer keeps its question and its time.
    _Rule(lambda each: each.wording.question, SAME_TIME, lambda new, old: bool(new.export)),
)


def match(found: Sequence[Found], known: Sequence[Known]) -> dict[int, str]:
    """The known exchange's id, by the index of each imported one that has a match.

    Texts are matched one to one, so an exchange that the source has twice is kept twice.
    """
    ids = {each.id for each in known}
    matches = {
        at: name
        for at, each in enumerate(found)
        for name in (each.captured_as, each.id)
        if name in ids
    }
    for rule in _RULES:
        taken = set(matches.values())
        if waiting := {at: each for at, each in enumerate(found) if at not in matches}:
            matches |= _pairs(rule, waiting, (each for each in known if each.id not in taken))
    return matches


def _pairs(rule: _Rule, waiting: dict[int, Found], known: Iterable[Known]) -> dict[int, str]:
    groups: dict[Hashable, list[Known]] = {}
    for each in sorted(known, key=_time):
        groups.setdefault(rule.key(each), []).append(each)

    def nearest(new: Found) -> tuple[float, int]:
        """The distance to the nearest exchange that fits, and its index in its group, or -1."""
        group = groups.get(rule.key(new), [])
        after = bisect_left(group, new.time, key=_time)
        fitting = (
            (distance, at)
            for at in range(max(after - 1, 0), min(after + 1, len(group)))
            if (distance := abs(group[at].time - new.time)) <= rule.seconds
            and rule.holds(new, group[at])
        )
        return min(fitting, default=(math.inf, -1))

    pairs: dict[str, int] = {}
    for at in sorted(waiting, key=lambda at: nearest(waiting[at])):
        if (index := nearest(waiting[at])[1]) >= 0:
            pairs.setdefault(groups[rule.key(waiting[at])].pop(index).id, at)
    return {at: name for name, at in pairs.items()}
