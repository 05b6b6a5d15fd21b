"""Whether a match is good enough to put before a model that did not ask for it.

Ranking says which memory fits best; something always does. The gate asks how much of what the
prompt says is in the memory, counting each word by how unlikely it is to be there by chance.
"""

import math
from collections.abc import Iterator, Sequence

from gitmem.formats.names import topic_name
from gitmem.search.query import COMMON, DISTINCT, FILLER, Query, Word
from gitmem.search.rank import BACKGROUND, Match, Statistics
from gitmem.search.terms import is_cjk, terms

THRESHOLD = 0.72
# With fewer terms than this in all, chance matches are rarer and the threshold falls.
SMALL_STORE = 3000
# What is left of a word's worth when every passage has it.
UBIQUITOUS = 0.5
PHRASE = 0.4
NAMED = 1.0
# Once a leading match has passed, others of them follow it if they score this much of its score.
LEADING = 5
FOLLOWING = 0.5


class Gate:
    """Judges the matches for one prompt."""

    def __init__(self, query: Query, statistics: Statistics) -> None:
        self._query, self._statistics = query, statistics
        self._threshold = THRESHOLD * min(max(statistics.length / SMALL_STORE, 0.05), 1) ** 0.25
        whole = [word for sentence in query.sentences for word in sentence]
        self._parts = [(self._weighed(words), 1.0) for words in (whole, *query.keywords)]
        if len(query.sentences) > 1:
            # Each further sentence is another chance of a match by accident.
            chances = 1 + 0.5 * math.log2(len(query.sentences))
            self._parts += [(self._weighed(words), chances) for words in query.sentences]

    def judge(self, matches: Sequence[Match]) -> Iterator[tuple[Match, str]]:
        """Each match with the reason to leave it out, which is empty if there is none."""
        leading = [self._strength(match) for match in matches[:LEADING]]
        passed = [m.score for m, strength in zip(matches, leading, strict=False) if strength >= 1]
        floor = FOLLOWING * max(passed, default=math.inf)
        for at, match in enumerate(matches):
            strength = leading[at] if at < LEADING else self._strength(match)
            if not passed and at >= LEADING:
                return
            if match.score >= floor and (strength >= 1 or (at < LEADING and strength > 0)):
                yield match, ""
            elif strength >= 1:
                yield match, "far weaker than the best match"
            elif strength:
                yield match, f"matches too little of the prompt ({strength:.0%} of what is needed)"
            else:
                yield match, "shares only common words with the prompt"

    def _weighed(self, words: list[Word]) -> dict[Word, float]:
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
            return 1.0
        said = match.label + match.terms
        has = set(said.split())
        name = _name(match)
        best = max(
            _evidence(part, match, said, has, name) / chances for part, chances in self._parts
        )
        return best / self._threshold


def _evidence(
    part: dict[Word, float], match: Match, said: str, has: set[str], name: set[str]
) -> float:
    """How much of a sentence the match has, times the share of the sentence that this is."""
    found = most = 0.0
    previous: Word | None = None
    asked: set[str] = set()
    for word, worth in part.items():
        shared = [(share, term) for term, share in word.forms if term in has]
        if not shared:
            previous = None
            continue
        share = max(shared)[0]
        asked.update(term for _, term in shared)
        found += worth * share
        if share > 0.5:
            most = max(most, word.says)
        if previous and word.size == 1 and f" {previous.forms[0][0]} {word.forms[0][0]} " in said:
            found += PHRASE * math.sqrt(previous.says * word.says)
        previous = word
    # Routine requests recur in the archive word for word, and their old answers are no help.
    if most <= (COMMON if match.kind == "exchange" and not match.dated else FILLER):
        return 0.0
    total = sum(part.values())
    if match.dated:
        found, total = found + DISTINCT, total + DISTINCT
    if name and name <= asked:
        found += NAMED * most
    return found * min(found / total, 1.0)


def _name(match: Match) -> set[str]:
    """The terms of a topic's name, by which a prompt can call for it."""
    if match.kind != "topic":
        return set()
    found = terms(topic_name(match.path).rpartition("/")[2])
    return {term for term in found if len(term) > 1 or not is_cjk(term)} or set(found)
