"""Measure how much of a prompt a memory contains.

Each shared word counts by how unlikely it is to be there by chance. The sum is multiplied by the
share of the prompt that it is, so that one word out of many proves little.
"""

import math
from collections.abc import Iterable

from gitmem.formats.names import topic_name
from gitmem.language.terms import is_cjk, terms
from gitmem.search.query import COMMON, DISTINCT, FILLER, Query, Word, words_of
from gitmem.search.rank import Match
from gitmem.search.statistics import BACKGROUND, Statistics
from gitmem.search.tables import term_set

# The least evidence that counts, in informative words, however short the prompt is.
LEAST = 0.45
# What is left of a word's worth when every passage has it.
UBIQUITOUS = 0.6
# Having all of a cue is worth one more word, and all of a topic's name this much of one.
NAME = 0.3
# With this much evidence, the prompt counts as containing the cue or the name.
NAMED = 0.18
# A note that names a file is about it, whereas every exchange that touched the file names it.
PATH_IN_NOTE = 1.8
IDENTIFIER_IN_EXCHANGE = 0.3
# An exchange has no cues, so even the right one lacks more of the prompt's words.
EXCHANGE_COVERAGE = 0.6
# This is worse in Chinese, because the list of common Chinese words is incomplete.
EXCHANGE_CHINESE = 1.2

# The amount of evidence; whether the prompt has the topic's name or one of its cues; whether they
# share only words that are common in programming; and the term, if they share just one word.
Found = tuple[float, bool, bool, str]
_NOTHING: Found = 0.0, False, False, ""
# Words that may be relevant by themselves (the prompt, one sentence, or keywords): their positions,
# their total worth, and a divisor for the chance of matching by accident.
_Part = tuple[set[int], float, float]


class Evidence:
    """Weighs matches for one prompt. Words are referred to by position, which hashes quickly."""

    def __init__(self, query: Query, statistics: Statistics) -> None:
        self._kind, self._asks_if_done = query.request.kind, query.request.asks_if_done
        places: dict[Word, int] = {}
        sentences, keywords = (
            [{places.setdefault(word, len(places)) for word in words} for words in groups]
            for groups in (query.sentences, query.keywords)
        )
        self._words = list(places)
        self._worth = _weighed(self._words, statistics)
        # A version or a path that a match lacks is a detail of the request, not another subject.
        self._details = {
            at for word, at in places.items() if "." in word.forms[0][0] or word.source == "path"
        }
        parts = [(part, 1.0) for part in (set[int]().union(*sentences), *keywords)]
        if len(sentences) > 1:
            # Each further sentence is another chance of a match by accident.
            chances = 1 + math.log2(len(sentences)) / 2
            parts += [(sentence, chances) for sentence in sentences]
        self._parts = [(part, self._sum(part - self._details), chances) for part, chances in parts]
        self._cues: dict[str, list[Word]] = {}

    def weigh(self, match: Match) -> Found:
        """The evidence for a match, from the part of the prompt that gives most."""
        shares = self._shares(match)
        # Routine requests recur in the archive word for word, and their old answers are no help.
        is_asked_for = match.dated or self._asks_if_done
        least = COMMON if match.kind == "exchange" and not is_asked_for else FILLER
        telling = {
            at for at in shares if shares[at] > 0.5 and self._words[at].informativeness > least
        }
        names = _names(match) if telling else []
        found = (self._in_part(it, shares, match, names) for it in self._parts if it[0] & telling)
        return max(found, default=_NOTHING)

    def cue(self, match: Match) -> str:
        """The topic's cue that the prompt has most of, or "" if it has too little of any."""
        if not match.cues:
            return ""
        amount, cue = self._best_cue(match, [self._words[at] for at in self._shares(match)])
        is_only_way = bool(amount) and match.matched.keys().isdisjoint(match.own_terms)
        return cue if amount >= NAMED or is_only_way else ""

    def _sum(self, places: set[int]) -> float:
        return math.fsum(map(self._worth.__getitem__, places))

    def _shares(self, match: Match) -> dict[int, float]:
        """How much of each of the prompt's words a match has."""
        has, shares = term_set(match.terms), {}
        for at, word in enumerate(self._words):
            for term, share in word.forms:
                if term in has:
                    if self._factor(word, match):
                        shares[at] = share
                    break
        return shares

    def _factor(self, word: Word, match: Match) -> float:
        """The weight of a shared path or identifier, relative to an ordinary word."""
        if word.source == "path" and not self._asks_if_done:
            return 0.0 if match.kind == "exchange" or self._kind == "chore" else PATH_IN_NOTE
        if word.source == "identifier" and match.kind == "exchange" and self._kind == "task":
            return IDENTIFIER_IN_EXCHANGE
        return 1.0

    def _in_part(
        self, part: _Part, shares: dict[int, float], match: Match, names: list[set[str]]
    ) -> Found:
        places, total, chances = part
        shared = places.intersection(shares)
        words = [self._words[at] for at in shared]
        named = max([self._best_cue(match, words)[0], *(_named(name, words) for name in names)])
        each = (
            self._worth[at] * shares[at] * self._factor(self._words[at], match) for at in shared
        )
        found = math.fsum(each) + named + DISTINCT * match.dated
        if found < LEAST:
            return _NOTHING
        total = total + self._sum(shared & self._details) + DISTINCT * match.dated
        coverage = min(found / total, 1.0) if total else 1.0
        if match.kind == "exchange":
            coverage **= EXCHANGE_COVERAGE
            if any(is_cjk(word.forms[0][0][0]) and word.informativeness > FILLER for word in words):
                found *= EXCHANGE_CHINESE
        is_common = all(word.informativeness <= COMMON for word in words)
        telling = [self._words[at] for at in shared if shares[at] > 0.5]
        telling = [word for word in telling if word.informativeness > FILLER]
        only = telling[0].forms[0][0] if 0 < sum(word.size for word in telling) <= 1 else ""
        return found * coverage / chances, named >= NAMED, is_common, only

    def _best_cue(self, match: Match, words: list[Word]) -> tuple[float, str]:
        cues = match.cues.splitlines()
        has = {term for word in words for term, _ in word.forms} if cues else set()
        for cue in cues:
            if cue not in self._cues:
                self._cues[cue] = list(words_of(cue))
        return max(((_cued(self._cues[cue], has), cue) for cue in cues), default=(0.0, ""))


def _weighed(words: list[Word], statistics: Statistics) -> list[float]:
    """What each word is worth: how much it says, less if many passages have it."""
    rarest, idf, worth = math.log(statistics.passages + BACKGROUND), statistics.idf, []
    for informativeness, size, forms, _ in words:
        known = [idf[term] for term, share in forms if share == 1 and term in idf]
        rarity = max(known) / rarest if known else 1.0
        worth.append(informativeness * size * (UBIQUITOUS + (1 - UBIQUITOUS) * rarity))
    return worth


def _cued(cue: Iterable[Word], has: set[str]) -> float:
    """The evidence from a cue: up to one word if the prompt has all of it, far less for part."""
    total = found = 0.0
    for informativeness, size, forms, _ in cue:
        total += informativeness * size
        found += informativeness * size * next((share for term, share in forms if term in has), 0.0)
    return min(found, 1.0) * (found / total) ** 2 if found else 0.0


def _names(match: Match) -> list[set[str]]:
    """The terms of a topic's name and of its title, by which a prompt can call for it."""
    if match.kind != "topic":
        return []
    both = terms(topic_name(match.path).rpartition("/")[2]), match.title.split()
    return [{t for t in name if len(t) > 1 or not is_cjk(t)} or set(name) for name in both if name]


def _named(name: set[str], words: list[Word]) -> float:
    """The evidence from a prompt that has a topic's name, or an informative part of it."""
    shared = {
        term: word.informativeness for word in words for term, _ in word.forms if term in name
    }
    most, share = max(shared.values(), default=0.0), len(shared) / len(name)
    return NAME * most * share if share == 1 or most > COMMON else 0.0
