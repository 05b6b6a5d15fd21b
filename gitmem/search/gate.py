"""Whether a match is relevant enough to inject.

Ranking says which memory fits best; something always does. The gate compares the evidence for a
match with a threshold, which depends on the store's size and on what kind of request was made.
"""

import math
from collections.abc import Iterator, Sequence

from gitmem.language.requests import Kind
from gitmem.search.evidence import Evidence
from gitmem.search.query import Query
from gitmem.search.rank import Match
from gitmem.search.statistics import Statistics
from gitmem.search.tables import CHORE, LESSON

SMALL_STORE = 400  # terms
# If one of the top `LEADING` matches passes, others with this share of its score pass too.
LEADING = 5
NOTE_FOLLOWS, EXCHANGE_FOLLOWS = 0.6, 0.5

# How likely each kind of request is to need a note, a lesson, and an exchange that only records
# what was done. The evidence is multiplied by this.
NEEDS: dict[Kind, tuple[float, float, float]] = {
    "chore": (0.3, 0.0, 0.0),
    "general": (0.5, 0.5, 0.0),
    "task": (1.0, 1.2, 0.0),
    "question": (1.0, 1.3, 1.0),
    "fault": (1.4, 1.8, 1.0),
    "remark": (1.7, 1.3, 0.5),
    "paste": (1.0, 0.65, 0.5),
}
# A chore is more likely to need a note whose cue or name it has.
NAMED_CHORE = 0.5
# One word is weaker evidence if more notes than this have it, and over a twentieth of the store.
MOST_SHARING = 3
# "We" and "our" show that a prompt is about this project.
OURS = 1.5


class Gate:
    """Judges the matches for one prompt."""

    def __init__(self, query: Query, statistics: Statistics) -> None:
        self._query = query
        self.evidence = Evidence(query, statistics)
        self._notes: list[Match] = []
        self._most_sharing = max(MOST_SHARING, statistics.passages / 20)
        # The evidence needed, in informative words, rises each time the store grows tenfold.
        growth = math.log10(max(statistics.length / SMALL_STORE, 1))
        self._note_threshold = min(0.33 + 0.24 * growth, 0.8)
        self._exchange_threshold = min(max(0.2 + 0.43 * growth, 0.42), 1.1)

    def judge(self, matches: Sequence[Match]) -> Iterator[tuple[Match, str]]:
        """Each match with the reason to leave it out, which is empty if there is none."""
        reasons = [(match, self._exclusion(match)) for match in matches]
        barred = [(match, reason) for match, reason in reasons if reason]
        matches = [match for match, reason in reasons if not reason]
        self._notes = [match for match in matches if match.kind != "exchange"]
        leading = [self._strength(match) for match in matches[:LEADING]]
        passed = [m.score for m, strength in zip(matches, leading, strict=False) if strength >= 1]
        best, strongest = max(passed, default=math.inf), max(leading, default=0.0)
        # A repeated question matches its old exchange far better than the note that answers it.
        note = next(iter(self._notes), None)
        for at, match in enumerate(matches):
            share = EXCHANGE_FOLLOWS if match.kind == "exchange" else NOTE_FOLLOWS
            follows = match.score >= share * best
            is_close = follows or (match is note and bool(passed))
            if at >= LEADING and not is_close:
                continue
            strength = leading[at] if at < LEADING else self._strength(match)
            is_strong = strength >= 1 and (is_close or strength >= strongest)
            if is_strong or (at < LEADING and follows and strength):
                yield match, ""
            elif strength >= 1:
                yield match, "far weaker than the best match"
            elif strength:
                yield match, f"matches too little of the prompt ({strength:.0%} of what is needed)"
            else:
                yield match, "shares only common words with the prompt"
        yield from barred

    def _exclusion(self, match: Match) -> str:
        """Why a match is left out however well it matches, or ""."""
        request = self._query.request
        if match.kind != "exchange" or self._is_asked_for(match):
            return ""
        if request.kind == "chore":
            return "a chore needs no past exchange"
        if match.worth == CHORE and not request.wants_record:
            return "a past chore"
        return "" if self._need(match) else "holds no cause, decision or explanation"

    def _is_asked_for(self, match: Match) -> bool:
        return match.dated and self._query.asks

    def _need(self, match: Match) -> float:
        note, lesson, work = NEEDS[self._query.request.kind]
        if match.kind != "exchange":
            return note
        return lesson if match.worth == LESSON else work

    def _strength(self, match: Match) -> float:
        """The evidence for a match as a multiple of the threshold."""
        if match.dated and not self._query.has_subject:
            return float(self._query.asks)
        amount, is_named, is_common, only_term = self.evidence.weigh(match)
        need = self._need(match)
        if self._is_asked_for(match):
            need = max(need, 1.0)
        elif is_named and self._query.request.kind == "chore":
            need = NAMED_CHORE
        elif self._query.request.is_ours:
            need *= OURS
        if is_common:
            # Any note may have the words of "make the change".
            is_routine = self._query.request.kind == "task" and not is_named
            need = 0.0 if is_routine else min(need, 1.0)
        threshold = self._exchange_threshold if match.kind == "exchange" else self._note_threshold
        strength = need * amount / threshold
        if match.kind != "exchange" and only_term and not is_named:
            sharing = sum(only_term in note.matched for note in self._notes)
            if sharing > self._most_sharing * max(strength, 1):
                return 0.0
        return strength
