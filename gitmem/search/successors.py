"""Finding a later memory that may have overtaken a match, even if the prompt does not match it.

"We rejected tenacity" says nothing of retries. It is found through the match that names tenacity.
"""

import math
from collections.abc import Sequence

from gitmem.search import rank, traits
from gitmem.search.query import FILLER, informativeness
from gitmem.search.rank import Match
from gitmem.search.requests import Kind
from gitmem.search.statistics import BACKGROUND, Statistics
from gitmem.search.tables import Index
from gitmem.search.terms import is_cjk

# A match's subject is its title and this many terms on each side of those that the prompt has.
_AROUND = 40
_MAX_SUBJECT = 60
_MAX_POSTINGS = 400
_CANDIDATES = 16
# How much of the subject, in rare words, a later memory of a usual length must share. A word
# counts once more in a sentence that speaks of a change, and half as much more in the prompt.
_SHARED, _SHARED_WITHOUT_CHANGE = 1.5, 4.0
_USUAL_WORDS = 15
# It must share this many times as much if the match is unlikely to have been overtaken.
_UNLIKELY = 2.0
# Memories from one sitting belong together, unless one of them states a change.
_SITTING_SECONDS = 6 * 3600


def find(
    indexes: Sequence[Index], matches: Sequence[Match], others: Sequence[Match], kind: Kind
) -> list[list[Match]]:
    """For each of `matches`, the later memories on its subject, likeliest first.

    They come from `others`, and from all that the indexes hold which speaks of a change.
    """
    subjects = [_subject(match) for match in matches]
    statistics = Statistics(indexes, set[str]().union(*subjects))
    worth = _worth(statistics, others)
    earliest = min(match.time for match in matches)
    candidates = {it.key: it for it in (*_changes(indexes, statistics, worth, earliest), *others)}
    found: list[list[Match]] = []
    for match, subject in zip(matches, subjects, strict=True):
        possible = (later for later in candidates.values() if _may_follow(match, later))
        scored = [(_evidence(match, subject, later, worth), later) for later in possible]
        scored.sort(key=lambda pair: -pair[0])
        # The cause of a fault stays true, and so, for a while, does what was just changed.
        is_likely = not found and kind not in ("fault", "paste")
        needed = 1.0 if is_likely and match.change != traits.STATES_CHANGE else _UNLIKELY
        found.append([later for evidence, later in scored if evidence >= needed])
    return found


def _worth(statistics: Statistics, matches: Sequence[Match]) -> dict[str, float]:
    """What sharing each term proves. It is rare if few passages have it besides `matches`."""
    every, worth = statistics.passages + BACKGROUND, {}
    for term, count in statistics.counts.items():
        if count > 1:
            elsewhere = count - sum(f" {term} " in match.terms for match in matches)
            rarity = math.log(every / max(elsewhere, 1)) / math.log(every)
            worth[term] = informativeness(term) * rarity
    return worth


def _subject(match: Match) -> list[str]:
    sequence = match.own_terms
    places = [at for at, term in enumerate(sequence) if term in match.matched]
    places.sort(key=lambda at: -match.matched[sequence[at]])
    # A topic that was found by a cue has the prompt's words nowhere in its text.
    stretches = (sequence[max(at - _AROUND, 0) : at + _AROUND] for at in places or [_AROUND])
    near = dict.fromkeys([*match.title.split(), *(term for each in stretches for term in each)])
    return [term for term in near if informativeness(term) > FILLER][:_MAX_SUBJECT]


def _changes(
    indexes: Sequence[Index], statistics: Statistics, worth: dict[str, float], since: float
) -> list[Match]:
    """The memories that speak of a change and have some of the rarest of these terms."""
    chosen, room = {}, _MAX_POSTINGS
    for term in sorted(worth, key=lambda term: (-worth[term], term)):
        if statistics.counts[term] <= room:
            chosen[term] = worth[term]
            room -= statistics.counts[term]
    found: list[Match] = []
    for index in indexes:
        if present := statistics.present(index, chosen):
            rows = index.rows(
                "SELECT p.id FROM postings CROSS JOIN passages p ON p.id = postings.rowid"
                " JOIN items ON items.id = item WHERE postings MATCH ? AND change > 0 AND time >= ?"
                " ORDER BY change DESC, time DESC LIMIT ?",
                " OR ".join(f'"{term}"' for term in present),
                since,
                _CANDIDATES,
            )
            found += rank.load(index, [passage for (passage,) in rows])
    return found


def _may_follow(match: Match, later: Match) -> bool:
    if later.struck or later.withdrawn or later.kind in ("profile", "conflict"):
        return False
    if (later.time, later.modified) <= (match.time, match.modified) or later.key == match.key:
        return False
    if later.time - match.time >= _SITTING_SECONDS:
        return later.kind == "topic" or later.change != traits.NO_CHANGE
    # An exchange that states the same change as a note is where the note came from.
    is_source = match.kind != "exchange" and match.change == traits.STATES_CHANGE
    return later.change == traits.STATES_CHANGE and not is_source


def _evidence(match: Match, subject: list[str], later: Match, worth: dict[str, float]) -> float:
    """What two memories share, as a multiple of what is needed."""
    has, changed = set(later.terms.split()), set(later.changed.split())
    shared = sum(
        worth.get(term, 0.0) * (1 + (term in changed) + (term in match.matched) / 2)
        for term in subject
        if term in has
    )
    needed = _SHARED if later.change else _SHARED_WITHOUT_CHANGE
    # A long text shares more by chance, the more so with one that was written beside it.
    length = max(_size(has) / _USUAL_WORDS, 1.0)
    is_beside = later.time - match.time < _SITTING_SECONDS
    return shared / needed / (length if is_beside else math.sqrt(length))


def _size(terms: set[str]) -> float:
    """The number of words. A Chinese word gives two terms for each of its two characters."""
    return sum(0.25 if is_cjk(term[0]) else 1 for term in terms)
