"""A query or prompt as weighted terms and spans of time. It is only ever text, never syntax."""

import time
from typing import NamedTuple

from gitmem.search import dates
from gitmem.search.terms import is_cjk, terms

# Of a long prompt, the request is at the start or the end; what is pasted lies between.
_EDGE_CHARS = 2000
_DATED_CHARS = 300


class Query(NamedTuple):
    weights: dict[str, float]
    spans: list[dates.Span]


def parse(text: str) -> Query:
    spans: list[dates.Span] = []
    if len(text) <= _DATED_CHARS:
        spans, text = dates.spans(text, time.time())
    elif len(text) > 2 * _EDGE_CHARS:
        text = f"{text[:_EDGE_CHARS]}\n{text[-_EDGE_CHARS:]}"
    return Query({t: 0.5 if len(t) == 1 and is_cjk(t) else 1.0 for t in terms(text)}, spans)
