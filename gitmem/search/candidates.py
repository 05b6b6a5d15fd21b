"""Choose the few passages worth scoring fully, at a cost that barely grows with the store."""

import json
from collections import Counter
from collections.abc import Iterable

from gitmem.formats.dates import Span
from gitmem.search.tables import SHIFT, Index

K1 = 1.2
# An exchange also has its neighbours' terms at these weights, and its conversation's score.
PREVIOUS, NEXT, CONVERSATION = 0.3, 0.2, 0.4

# If a query has fewer rare terms than this, common terms are added to reach this number.
_ENOUGH_TERMS = 4
_MAX_SHARED = 300
_MAX_DATED = 2000
_MAX_TIED = 400


class Candidates:
    """Scores passages by BM25 without lengths. Only the `rare` terms' postings are read in full."""

    def __init__(
        self,
        index: Index,
        weights: dict[str, float],
        rare: set[str],
        pool: int,
        within: Span | None,
    ) -> None:
        self.index, self.weights, self._pool = index, weights, pool
        self.postings: dict[str, Counter[int]] = {}
        self.files: dict[int, float] = {}
        self._scores: dict[int, float] = {}
        for term in filter(rare.__contains__, weights):
            found = self._ids("SELECT doc AS id FROM occurrences WHERE term = ?", term)
            self.postings[term] = Counter(found)
            _add(self._scores, self.postings[term], weights[term])
            _add(self.files, Counter([passage >> SHIFT for passage in found]), weights[term])
        # A term is only letters, digits and dots, so in quotes it cannot be read as syntax.
        read = [f'"{term}"' for term in self.postings]
        common = [term for term in weights if term not in rare]
        for term in common[: max(_ENOUGH_TERMS - len(rare), len(self._scores) < pool and not read)]:
            found = self._having(f'"{term}" AND ({" OR ".join(read)})', _MAX_SHARED) if read else []
            if len(self._scores) < pool:
                found += self._having(f'"{term}"', pool)
            _add(self._scores, Counter(set(found)), weights[term])
            read.append(f'"{term}"')
        inside: Iterable[int] = self._scores
        if within:
            inside = self._timed(self._scores, "WHERE time >= ? AND time < ?", *within)
        self.best = self._best(inside, neighbours=not within)

    def dated(self, spans: list[Span]) -> set[int]:
        """The best and the newest items from these spans."""
        kinds = "'exchange'" if self.index.root.holds_conversations else "'topic', 'daily'"
        sql = f"SELECT id FROM items WHERE kind IN ({kinds}) AND time >= ? AND time < ?"
        found: list[int] = []
        for span in spans:
            room = _MAX_DATED - len(found)
            found += self._ids(f"{sql} ORDER BY time DESC, id DESC LIMIT ?", *span, room)
        matching = filter(self._scores.__contains__, found)
        return {*found[: self._pool], *self._best(matching, neighbours=False)}

    def _best(self, passages: Iterable[int], *, neighbours: bool) -> dict[int, float]:
        """The top passages, scored with their neighbours. The newest win a tie for last place."""
        own, pool = self._scores, self._pool
        ranked = sorted(passages, key=own.__getitem__, reverse=True)
        leading = set(ranked[: 3 * pool])
        if len(ranked) > 3 * pool and own[ranked[pool - 1]] == own[ranked[3 * pool]]:
            tied = sorted(passage for passage in ranked if own[passage] == own[ranked[pool - 1]])
            leading.update(self._timed(tied[-_MAX_TIED:], "ORDER BY time DESC LIMIT ?", pool))
        if neighbours:
            leading.update(own.keys() & {at + step for at in ranked[:pool] for step in (-1, 1, 2)})
        near, files = own.get, self.files.get
        scores = {
            passage: own[passage]
            + PREVIOUS * near(passage - 1, 0.0)
            + NEXT * near(passage + 1, 0.0)
            + CONVERSATION * files(passage >> SHIFT, 0.0)
            for passage in leading
        }
        if len(scores) <= pool:
            return scores
        lowest = sorted(scores.values())[-pool]
        best = {passage: score for passage, score in scores.items() if score > lowest}
        tied = [passage for passage, score in scores.items() if score == lowest]
        if len(best) + len(tied) > pool + 4:
            tied = self._timed(tied, "ORDER BY time DESC LIMIT ?", pool - len(best))
        return best | dict.fromkeys(tied, lowest)

    def _having(self, expression: str, most: int) -> list[int]:
        sql = "SELECT rowid AS id FROM postings WHERE postings MATCH ? ORDER BY rowid DESC LIMIT ?"
        return self._ids(sql, expression, most)

    def _timed(self, passages: Iterable[int], clause: str, *arguments: float) -> list[int]:
        sql = (
            "SELECT passages.id FROM json_each(?) CROSS JOIN passages ON passages.id = value"
            f" JOIN items ON items.id = item {clause}"
        )
        return self._ids(sql, json.dumps(list(passages)), *arguments)

    def _ids(self, sql: str, *arguments: object) -> list[int]:
        # One row of JSON reaches Python several times faster than a row for each number.
        [(ids,)] = self.index.rows(f"SELECT json_group_array(id) FROM ({sql})", *arguments)
        found: list[int] = json.loads(ids)
        return found


def _add(scores: dict[int, float], has: Counter[int], weight: float) -> None:
    known, top = scores.get, weight * (K1 + 1)
    for key, times in has.items():
        scores[key] = known(key, 0.0) + (weight if times == 1 else top * times / (times + K1))
