"""BM25 over the passages of several indexes, with their statistics pooled."""

import json
import math
from collections import Counter
from typing import NamedTuple

from gitmem.search.query import Query
from gitmem.search.tables import SHIFT, Index


class Match(NamedTuple):
    index: Index  # type: ignore[assignment]
    passage: int
    score: float
    kind: str
    time: float
    struck: bool
    matched: dict[str, float]


class Ranking:
    def __init__(self, indexes: list[Index], query: Query) -> None:
        counts: Counter[str] = Counter()
        size = 0
        for index in indexes:
            sql = "SELECT term, passages FROM json_each(?) JOIN terms ON term = value"
            counts.update(dict(index.rows(sql, json.dumps(list(query.weights)))))
            size += dict(index.rows("SELECT name, value FROM state")).get("passages", 0)
        best = {}
        for index in indexes:
            has: dict[int, dict[str, float]] = {}
            for term in sorted(counts, key=counts.__getitem__)[:24]:
                weight = query.weights[term] * math.log(1 + size / counts[term])
                sql = "SELECT doc, count(*) FROM occurrences WHERE term = ? GROUP BY doc"
                for passage, tf in index.rows(sql, term):
                    has.setdefault(passage, {})[term] = weight * tf / (tf + 1.2)
            for passage in sorted(has, key=lambda p: sum(has[p].values()))[-50:]:
                [(item, path, *rest)] = index.rows(
                    "SELECT item, path, kind, items.time, passages.struck FROM passages"
                    " JOIN items ON items.id = item JOIN files ON files.id = item >> ?"
                    " WHERE passages.id = ?",
                    SHIFT,
                    passage,
                )
                if path not in index.behind:
                    kind, time, struck = rest
                    score = sum(has[passage].values())
                    match = Match(index, passage, score, kind, time, struck, has[passage])
                    best[index.root, item] = match
        self.matches = sorted(best.values(), key=lambda m: (-m.score, -m.time))
