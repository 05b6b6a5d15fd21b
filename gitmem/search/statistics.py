"""How common terms are, over all the indexes that are searched together."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence

from gitmem.home.roots import Root
from gitmem.search.tables import Index

# Added to the passage count, so that even in a small store every term has some weight.
BACKGROUND = 50
_MAX_RECURRENCE = 4.0


class Statistics:
    """How many passages there are, how long in all, and how many have each of some terms."""

    def __init__(self, indexes: Sequence[Index], terms: Iterable[str]) -> None:
        wanted = json.dumps(list(terms))
        sql = "SELECT term, passages, times FROM json_each(?) CROSS JOIN terms ON term = value"
        self._terms_in: dict[Root, set[str]] = {index.root: set() for index in indexes}
        self.counts: dict[str, int] = {}
        self._times: dict[str, int] = {}
        for index in indexes:
            for term, count, times in index.rows(sql, wanted):
                self._terms_in[index.root].add(term)
                self.counts[term] = self.counts.get(term, 0) + count
                self._times[term] = self._times.get(term, 0) + times
        self.passages = sum(index.totals.get("passages", 0) for index in indexes)
        self.length = sum(index.totals.get("length", 0) for index in indexes)
        every = self.passages + BACKGROUND
        self.idf = {term: math.log(every / count) for term, count in self.counts.items()}

    def recurrence(self, term: str) -> float:
        """The term's mean count in the passages that have it. A passage repeats its subject."""
        return min((self._times[term] + 1) / (self.counts[term] + 1), _MAX_RECURRENCE)

    def present(self, index: Index, weights: Mapping[str, float]) -> dict[str, float]:
        """Those of the weighted terms that this index has."""
        has = self._terms_in[index.root]
        return {term: weight for term, weight in weights.items() if term in has}
