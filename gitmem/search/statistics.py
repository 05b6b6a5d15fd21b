"""How common terms are, over all the indexes that are searched together."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence

from gitmem.search.tables import Index

# Passages without the query's terms, imagined so that in a small store no term counts for nothing.
BACKGROUND = 50


class Statistics:
    """How many passages there are, how long in all, and how many have each of some terms."""

    def __init__(self, indexes: Sequence[Index], terms: Iterable[str]) -> None:
        wanted = json.dumps(list(terms))
        sql = "SELECT term, passages FROM json_each(?) CROSS JOIN terms ON term = value"
        self._counts_in = {index.root: dict(index.rows(sql, wanted)) for index in indexes}
        self.counts: dict[str, int] = {}
        for counts in self._counts_in.values():
            for term, count in counts.items():
                self.counts[term] = self.counts.get(term, 0) + count
        self.passages = sum(index.totals.get("passages", 0) for index in indexes)
        self.length = sum(index.totals.get("length", 0) for index in indexes)

    def idf(self, term: str) -> float:
        return math.log((self.passages + BACKGROUND) / self.counts.get(term, 1))

    def present(self, index: Index, weights: Mapping[str, float]) -> dict[str, float]:
        """Those of the weighted terms that this index has."""
        counts = self._counts_in[index.root]
        return {term: weight for term, weight in weights.items() if term in counts}
