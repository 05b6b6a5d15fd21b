"""Whether a match is good enough to put before a model that did not ask for it.

Ranking says which memory fits best; something always does. The gate asks how much of what the
prompt says is in the memory, counting each word by how unlikely it is to be there by chance.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitmem.formats.names import topic_name
from gitmem.search import query, traits
from gitmem.search.query import COMMON, DISTINCT, FILLER, Query, Word
from gitmem.search.rank import Match
from gitmem.search.statistics import BACKGROUND, Statistics
from gitmem.search.terms import is_cjk, terms

# The threshold starts here, in words that say much, and rises each time that the store grows
# tenfold from `SMALL_STORE` terms, since matches by chance grow with it.
THRESHOLD, RISE, HIGHEST = 0.33, 0.16, 0.8
SMALL_STORE = 400
LEAST = 0.33
# What is left of a word's worth when every passage has it.
UBIQUITOUS = 0.6
# Once a leading match has passed, others of them follow it if they score this much of its score.
LEADING = 5
FOLLOWING = 0.5
FOLLOW_MIN = 0.0
CUE = 1.0
CUE_POW = 2.0
CHORE_NAMED = 0.3
CHORE_SCALE = 0.3
COVER = 1.0
UNKNOWN = 1.0
TASK_EX = 1.0
CHANCES = 0.5
FOLLOW_NOTE = 0.5


class _Part(NamedTuple):
    """Words that may be relevant by themselves: the prompt, one of its sentences, or keywords."""

    places: set[int]
    total: float
    chances: float


class Gate:
    """Judges the matches for one prompt. A word is known by its place, which is quick to hash."""

    def __init__(self, query: Query, statistics: Statistics, wants_record: bool) -> None:
        self._query = query
        self._wants_record = wants_record
        growth = math.log10(max(statistics.length / SMALL_STORE, 1))
        self._threshold = min(THRESHOLD + RISE * growth, HIGHEST)
        places: dict[Word, int] = {}
        sentences, keywords = (
            [{places.setdefault(word, len(places)) for word in words} for words in groups]
            for groups in (query.sentences, query.keywords)
        )
        self._words = list(places)
        self._worth = _weighed(self._words, statistics)
        # A version that a match lacks is a detail of the request, not another subject.
        self._versions = {
            at
            for at, word in enumerate(self._words)
            if "." in word.forms[0][0] or word.source == "path"
        }
        self._parts = [self._part(part, 1.0) for part in (set[int]().union(*sentences), *keywords)]
        if len(sentences) > 1:
            # Each further sentence is another chance of a match by accident.
            chances = 1 + CHANCES * math.log2(len(sentences))
            self._parts += [self._part(sentence, chances) for sentence in sentences]

    def judge(self, matches: Sequence[Match]) -> Iterator[tuple[Match, str]]:
        """Each match with the reason to leave it out, which is empty if there is none."""
        barred = [(match, reason) for match in matches if (reason := self._bar(match))]
        matches = [match for match in matches if not self._bar(match)]
        leading = [self._strength(match) for match in matches[:LEADING]]
        passed = [m.score for m, strength in zip(matches, leading, strict=False) if strength >= 1]
        floor = FOLLOWING * max(passed, default=math.inf)
        # A question asked before finds its own echo first, far ahead of the note that answers it.
        note = next((match for match in matches if match.kind != "exchange"), None)
        for at, match in enumerate(matches):
            is_close = match.score >= floor or (match is note and bool(passed))
            if at >= LEADING and not is_close:
                continue
            strength = leading[at] if at < LEADING else self._strength(match)
            follows = at < LEADING and match.score >= floor and strength > FOLLOW_MIN
            if match.kind != "exchange" and match.score < floor / FOLLOWING * FOLLOW_NOTE:
                follows = False
            if follows or (is_close and strength >= 1):
                yield match, ""
            elif strength >= 1:
                yield match, "far weaker than the best match"
            elif strength:
                yield match, f"matches too little of the prompt ({strength:.0%} of what is needed)"
            else:
                yield match, "shares only common words with the prompt"
        yield from barred

    def cue(self, match):
        return ""

    def _bar(self, match: Match) -> str:
        if match.kind != "exchange" or (match.dated and self._query.asks):
            return ""
        if self._query.kind == "chore":
            return "a chore needs no past exchange"
        if match.worth == traits.CHORE and not self._wants_record:
            return "a past chore"
        if match.worth == traits.WORK and self._query.kind == "task" and not match.change:
            return "holds no cause, decision or explanation"
        return ""

    def _part(self, places: set[int], chances: float) -> _Part:
        return _Part(places, self._sum(places - self._versions), chances)

    def _sum(self, places: set[int]) -> float:
        return math.fsum(map(self._worth.__getitem__, places))

    def _shares(self, has: set[str], paths: bool) -> dict[int, float]:
        shares = {}
        for at, word in enumerate(self._words):
            for term, share in word.forms:
                if term in has and (paths or word.source != "path"):
                    shares[at] = share
                    break
        return shares

    def _strength(self, match: Match) -> float:
        """The evidence for a match as a multiple of the threshold."""
        if match.dated and not self._query.has_subject:
            return float(self._query.asks)
        is_chore = self._query.kind == "chore"
        shares = self._shares(set(match.terms.split()), match.kind != "exchange" and not is_chore)
        # Routine requests recur in the archive word for word, and their old answers are no help.
        least = COMMON if match.kind == "exchange" and not match.dated else FILLER
        telling = {at for at in shares if shares[at] > 0.5 and self._words[at].says > least}
        parts, names = [part for part in self._parts if part.places & telling], _names(match)
        cues = [query.parse(cue).sentences for cue in match.cues.splitlines()] if parts else []
        cues = [[word for sentence in cue for word in sentence] for cue in cues]
        found = (self._evidence(part, shares, names, cues, match.dated) for part in parts)
        scale = TASK_EX if match.kind == "exchange" and self._query.kind == "task" else 1.0
        return max(found, default=0.0) / self._threshold * scale

    def _evidence(
        self, part: _Part, shares: dict[int, float], names: list[set[str]], cues, dated: bool
    ) -> float:
        """How much of a part's words a match has, times the share of them that this is."""
        shared = part.places.intersection(shares)
        found = math.fsum([self._worth[at] * shares[at] for at in shared]) + DISTINCT * dated
        total = part.total + self._sum(shared & self._versions) + DISTINCT * dated
        words = [self._words[at] for at in shared]
        called = max((_called(name, words) for name in names), default=0.0)
        has = {term for word in words for term, _ in word.forms}
        cued = max((_cued(cue, has) for cue in cues), default=0.0)
        found += max(called, cued)
        scale = 1.0
        if self._query.kind == "chore" and max(called, cued) < CHORE_NAMED:
            scale = CHORE_SCALE
        return (
            scale * found * min(found / total, 1.0) ** COVER / part.chances
            if found >= LEAST
            else 0.0
        )


def _cued(cue, has):
    total = found = 0.0
    for word in cue:
        total += word.says * word.size
        found += (
            word.says * word.size * next((share for term, share in word.forms if term in has), 0.0)
        )
    return CUE * min(found, 1.0) * (found / total) ** CUE_POW if total else 0.0


def _weighed(words: list[Word], statistics: Statistics) -> list[float]:
    """What each word is worth: how much it says, less if many passages have it."""
    rarest, idf, worth = math.log(statistics.passages + BACKGROUND), statistics.idf, []
    for says, size, forms, _ in words:
        known = [idf[term] for term, share in forms if share == 1 and term in idf]
        rarity = max(known) / rarest if known else 1.0
        worth.append(
            says * size * (UBIQUITOUS + (1 - UBIQUITOUS) * rarity) * (1 if known else UNKNOWN)
        )
    return worth


def _names(match: Match) -> list[set[str]]:
    """The terms of a topic's name and of its title, by which a prompt can call for it."""
    if match.kind != "topic":
        return []
    both = terms(topic_name(match.path).rpartition("/")[2]), match.title.split()
    return [{t for t in name if len(t) > 1 or not is_cjk(t)} or set(name) for name in both if name]


def _called(name: set[str], words: list[Word]) -> float:
    """The evidence in saying a name: one more word if it is whole, and much less for a part."""
    said = {term: word.says for word in words for term, _ in word.forms if term in name}
    most, part = max(said.values(), default=0.0), len(said) / len(name)
    return most * part**2 if part == 1 or most > COMMON else 0.0
