"""Finding a later memory that may have overtaken a match, even if the prompt does not match it.

"We rejected tenacity" says nothing of retries. It is found through the match that names tenacity.
"""

import math
from collections.abc import Sequence

from gitmem.search import rank, traits
from gitmem.search.query import COMMON, informativeness
from gitmem.search.rank import Match
from gitmem.search.statistics import BACKGROUND, Statistics
from gitmem.search.tables import Index

# A match's subject is its title and this many terms on each side of those that the prompt has.
_AROUND = 12
_MAX_SUBJECT = 60
_MAX_POSTINGS = 400
_CANDIDATES = 16
# How much of the subject, in rare words, a later memory must share. A word counts double in a
# sentence that states a change.
SHARED = {traits.STATES_CHANGE: 1.8, traits.HINTS_CHANGE: 3.0, traits.NO_CHANGE: 4.0}
# Memories from one sitting belong together, unless one of them states a change.
SITTING_SECONDS = 6 * 3600


def find(
    indexes: Sequence[Index], matches: Sequence[Match], others: Sequence[Match]
) -> list[list[Match]]:
    """For each of `matches`, the later memories on its subject, likeliest first.

    They come from `others`, and from all that the indexes hold which speaks of a change.
    """
    subjects = [_subject(match) for match in matches]
    statistics = Statistics(indexes, set[str]().union(*subjects))
    worth = _worth(statistics, others)
    earliest = min(match.time for match in matches)
    candidates = {it.key: it for it in (*_changes(indexes, statistics, worth, earliest), *others)}
    words = [(it, set(it.terms.split()), set(it.changed.split())) for it in candidates.values()]
    found = []
    for match, subject in zip(matches, subjects, strict=True):
        scored = [
            (_evidence(subject, has, changed, worth) / SHARED[later.change], later)
            for later, has, changed in words
            if _may_follow(match, later)
        ]
        scored.sort(key=lambda pair: -pair[0])
        found.append([later for evidence, later in scored if evidence >= 1])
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
    return [term for term in near if informativeness(term) > COMMON][:_MAX_SUBJECT]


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
    if later.time - match.time >= SITTING_SECONDS:
        return later.kind == "topic" or later.change != traits.NO_CHANGE
    # An exchange that states the same change as a note is where the note came from.
    is_source = match.kind != "exchange" and match.change == traits.STATES_CHANGE
    return later.change == traits.STATES_CHANGE and not is_source


def _evidence(
    subject: list[str], has: set[str], changed: set[str], worth: dict[str, float]
) -> float:
    return sum(worth.get(term, 0.0) * (1 + (term in changed)) for term in subject if term in has)
