"""Finding a later memory that may have overtaken a match, even if the prompt does not match it.

"We rejected tenacity" says nothing of retries. It is found through the match that names tenacity.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice

from gitmem.language.requests import Kind
from gitmem.search import rank, traits
from gitmem.search.query import FILLER, informativeness
from gitmem.search.rank import Match
from gitmem.search.statistics import BACKGROUND, Statistics
from gitmem.search.tables import SHIFT, Index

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
    matches = [_as_written(match) for match in matches]
    subjects = [_subject(match) for match in matches]
    statistics = Statistics(indexes, set[str]().union(*subjects))
    has = {match.key: set(match.terms.split()) for match in others}
    worth = _worth(statistics, has.values())
    earliest = min(match.time for match in matches)
    changes = [it for it in _changes(indexes, statistics, worth, earliest) if it.key not in has]
    has |= {match.key: set(match.terms.split()) for match in changes}
    found: list[list[Match]] = []
    for match, subject in zip(matches, subjects, strict=True):
        # The cause of a fault stays true, and so, for a while, does what was just changed.
        is_likely = not found and kind not in ("fault", "paste")
        needed = 1.0 if is_likely and match.change != traits.STATES_CHANGE else _UNLIKELY
        scored = []
        for later in (*changes, *others):
            if _may_follow(match, later):
                shared = {term: worth.get(term, 0.0) for term in subject & has[later.key]}
                scored.append((_evidence(match, later, shared, has[later.key]), later))
        scored.sort(key=lambda pair: -pair[0])
        found.append([later for evidence, later in scored if evidence >= needed])
    return found


def _as_written(match: Match) -> Match:
    """A topic with the date of its sentence that matches best, which a later edit leaves alone."""
    sql = "SELECT time, terms FROM sentences WHERE file = ? ORDER BY time"
    rows = match.source.rows(sql, match.item >> SHIFT) if match.kind == "topic" else []
    if not rows:
        return match
    time, _ = max(rows, key=lambda row: len(match.matched.keys() & row[1].split()))
    return match._replace(time=min(time, match.time))


def _worth(statistics: Statistics, matches: Iterable[set[str]]) -> dict[str, float]:
    """What sharing each term proves. It is rare if few passages have it besides the matches."""
    every, worth = statistics.passages + BACKGROUND, {}
    matching = Counter(chain.from_iterable(statistics.counts.keys() & it for it in matches))
    for term, count in statistics.counts.items():
        if count > 1:
            rarity = math.log(every / max(count - matching[term], 1)) / math.log(every)
            worth[term] = informativeness(term) * rarity
    return worth


def _subject(match: Match) -> set[str]:
    sequence = match.own_terms
    # A topic that was found by a cue has the prompt's words nowhere in its text.
    leading = sorted(match.matched.keys() & sequence, key=lambda it: (-match.matched[it], it))
    places = [sequence.index(term) for term in leading] or [_AROUND]
    stretches = (sequence[max(at - _AROUND, 0) : at + _AROUND] for at in places)
    near = dict.fromkeys(chain(match.title.split(), *stretches))
    return set(islice((term for term in near if informativeness(term) > FILLER), _MAX_SUBJECT))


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


def _evidence(match: Match, later: Match, shared: dict[str, float], has: set[str]) -> float:
    """What two memories share, as a multiple of what is needed. The later one `has` these terms."""
    changed = later.changed.split()
    amount = math.fsum(
        worth * (1 + (term in changed) + (term in match.matched) / 2)
        for term, worth in shared.items()
    )
    # A Chinese word gives two terms for each of its two characters.
    words = (len(has) + 3 * sum(map(str.isascii, has))) / 4
    # A long text shares more by chance, the more so with one that was written beside it.
    length = max(words / _USUAL_WORDS, 1.0)
    is_beside = later.time - match.time < _SITTING_SECONDS
    needed = _SHARED if later.change else _SHARED_WITHOUT_CHANGE
    return amount / needed / (length if is_beside else math.sqrt(length))
