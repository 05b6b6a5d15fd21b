"""Whether a match is good enough to put before a model that did not ask for it.

Ranking says which memory fits best; something always does. The gate asks how much of what the
prompt says is in the memory, counting each word by how unlikely it is to be there by chance.
"""

import math
from collections.abc import Iterator, Sequence

from gitmem.formats.names import topic_name
from gitmem.search.query import COMMON, DISTINCT, FILLER, Query, Word
from gitmem.search.rank import Match
from gitmem.search.statistics import BACKGROUND, Statistics
from gitmem.search.terms import is_cjk, terms

# The threshold starts here, in words that say much, and rises each time that the store grows
# tenfold from `SMALL_STORE` terms, since matches by chance grow with it.
THRESHOLD, RISE, HIGHEST = 0.33, 0.16, 0.8
SMALL_STORE = 400
# What is left of a word's worth when every passage has it.
UBIQUITOUS = 0.6
# Once a leading match has passed, others of them follow it if they score this much of its score.
LEADING = 5
FOLLOWING = 0.5


class Gate:
    """Judges the matches for one prompt."""

    def __init__(self, query: Query, statistics: Statistics) -> None:
        self._query, self._statistics = query, statistics
        growth = math.log10(max(statistics.length / SMALL_STORE, 1))
        self._threshold = min(THRESHOLD + RISE * growth, HIGHEST)
        whole = [word for sentence in query.sentences for word in sentence]
        self._worth = self._weighed({word for words in (whole, *query.keywords) for word in words})
        self._parts = [(words, 1.0) for words in (whole, *query.keywords)]
        if len(query.sentences) > 1:
            # Each further sentence is another chance of a match by accident.
            chances = 1 + 0.5 * math.log2(len(query.sentences))
            self._parts += [(words, chances) for words in query.sentences]

    def judge(self, matches: Sequence[Match]) -> Iterator[tuple[Match, str]]:
        """Each match with the reason to leave it out, which is empty if there is none."""
        leading = [self._strength(match) for match in matches[:LEADING]]
        passed = [m.score for m, strength in zip(matches, leading, strict=False) if strength >= 1]
        floor = FOLLOWING * max(passed, default=math.inf)
        for at, match in enumerate(matches):
            if at >= LEADING and match.score < floor:
                return
            strength = leading[at] if at < LEADING else self._strength(match)
            if match.score >= floor and (strength >= 1 or (at < LEADING and strength > 0)):
                yield match, ""
            elif strength >= 1:
                yield match, "far weaker than the best match"
            elif strength:
                yield match, f"matches too little of the prompt ({strength:.0%} of what is needed)"
            else:
                yield match, "shares only common words with the prompt"

    def _weighed(self, words: set[Word]) -> dict[Word, float]:
        statistics, weighed = self._statistics, {}
        rarest = math.log(statistics.passages + BACKGROUND)
        for word in words:
            known = [t for t, share in word.forms if share == 1 and t in statistics.counts]
            rarity = max(map(statistics.idf, known)) / rarest if known else 1.0
            weighed[word] = word.says * word.size * (UBIQUITOUS + (1 - UBIQUITOUS) * rarity)
        return weighed

    def _strength(self, match: Match) -> float:
        """The evidence for a match as a multiple of the threshold."""
        if match.dated and not self._query.has_subject:
            return float(self._query.asks)
        has = set(match.terms.split())
        shares = {}
        for word in self._worth:
            for term, share in word.forms:
                if term in has:
                    shares[word] = share
                    break
        names = _names(match)
        found = (self._evidence(words, match, shares, names) / odds for words, odds in self._parts)
        return max(found) / self._threshold

    def _evidence(
        self, words: list[Word], match: Match, shares: dict[Word, float], names: list[set[str]]
    ) -> float:
        """How much of these words the match has, times the share of them that this is."""
        shared = [word for word in dict.fromkeys(words) if word in shares]
        most = max((word.says for word in shared if shares[word] > 0.5), default=0.0)
        # Routine requests recur in the archive word for word, and their old answers are no help.
        if most <= (COMMON if match.kind == "exchange" and not match.dated else FILLER):
            return 0.0
        found = math.fsum(self._worth[word] * shares[word] for word in shared)
        # A number that the match lacks is a detail of the request, not another subject.
        lacked = {word for word in words if word not in shares and not word.is_number}
        total = math.fsum(self._worth[word] for word in lacked.union(shared))
        if match.dated:
            found, total = found + DISTINCT, total + DISTINCT
        found += max((_called(name, shared) for name in names), default=0.0)
        return found * min(found / total, 1.0) if found >= THRESHOLD else 0.0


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
