"""Finding a later memory that may have overtaken a match, even if the prompt does not match it.

"We rejected tenacity" says nothing of retries. It is found through the match that names tenacity.
"""

import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice

from gitmem.language.requests import Kind
from gitmem.search import rank
from gitmem.search.query import FILLER, informativeness
from gitmem.search.rank import Match
from gitmem.search.statistics import BACKGROUND, Statistics
from gitmem.search.tables import NO_CHANGE, SHIFT, STATES_CHANGE, Index, term_set

# A match's subject is its title and this many terms on each side of those that the prompt has.
_AROUND = 40
_MAX_SUBJECT = 60
_MAX_POSTINGS = 400
_CANDIDATES = 16
# How much of the subject, in rare words, a later memory of a usual length must share. A word
# counts once more in a sentence that speaks of a change, and half as much more in the prompt.
_SHARED, _SHARED_WITHOUT_CHANGE = 1.5, 4.0
_USUAL_WORDS = 15
# The threshold is multiplied by this if the match is unlikely to be outdated.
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
    wanted = set[str]().union(*subjects)
    statistics = Statistics(indexes, wanted)
    has = {match.key: wanted & term_set(match.terms) for match in others}
    worth = _worth(statistics, has.values())
    earliest = min(match.time for match in matches)
    changes = [it for it in _changes(indexes, statistics, worth, earliest) if it.key not in has]
    has |= {match.key: wanted & term_set(match.terms) for match in changes}
    found: list[list[Match]] = []
    for match, subject in zip(matches, subjects, strict=True):
        # The cause of a fault stays true, and so, for a while, does what was just changed.
        is_likely = not found and kind not in ("fault", "paste")
        needed = 1.0 if is_likely and match.change != STATES_CHANGE else _UNLIKELY
        scored = []
        for later in (*changes, *others):
            if _may_follow(match, later):
                shared = {term: worth.get(term, 0.0) for term in subject & has[later.key]}
                scored.append((_evidence(match, later, shared), later))
        scored.sort(key=lambda pair: -pair[0])
        found.append([later for evidence, later in scored if evidence >= needed])
    return found


def _as_written(match: Match) -> Match:
    """Date a topic by its best-matching sentence, so that unrelated edits do not make it newer."""
    sql = "SELECT time, terms FROM sentences WHERE file = ? ORDER BY time"
    rows = match.source.rows(sql, match.item >> SHIFT) if match.kind == "topic" else []
    if not rows:
        return match
    time, _ = max(rows, key=lambda row: len(match.matched.keys() & row[1].split()))
    return match._replace(time=min(time, match.time))


def _worth(statistics: Statistics, matches: Iterable[set[str]]) -> dict[str, float]:
    """The evidence in sharing each term: more if few passages besides the matches have it."""
    every, worth = statistics.passages + BACKGROUND, {}
    matching = Counter(chain.from_iterable(matches))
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
                # The small partial index saves reading the many passages that state no change.
                "SELECT p.id FROM"
                " (SELECT DISTINCT doc FROM json_each(?) CROSS JOIN occurrences ON term = value)"
                " CROSS JOIN passages p INDEXED BY changing_passages ON p.id = doc AND has_change"
                " CROSS JOIN items ON items.id = item WHERE time >= ?"
                " ORDER BY change DESC, time DESC, p.id LIMIT ?",
                json.dumps(list(present)),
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
        return later.kind == "topic" or later.change != NO_CHANGE
    # An exchange that states the same change as a note is where the note came from.
    is_source = match.kind != "exchange" and match.change == STATES_CHANGE
    return later.change == STATES_CHANGE and not is_source


def _evidence(match: Match, later: Match, shared: dict[str, float]) -> float:
    """What two memories share, as a multiple of what is needed. Any value below 1 becomes 0."""
    changed = later.changed.split()
    amount = math.fsum(
        worth * (1 + (term in changed) + (term in match.matched) / 2)
        for term, worth in shared.items()
    )
    needed = _SHARED if later.change else _SHARED_WITHOUT_CHANGE
    if amount < needed:
        return 0.0
    has = term_set(later.terms)
    # A Chinese word gives two terms for each of its two characters.
    words = (len(has) + 3 * sum(map(str.isascii, has))) / 4
    # A long text shares more words by chance, especially with one written at about the same time.
    length = max(words / _USUAL_WORDS, 1.0)
    is_beside = later.time - match.time < _SITTING_SECONDS
    return amount / needed / (length if is_beside else math.sqrt(length))
