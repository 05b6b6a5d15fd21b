"""An indexed item as callers get it."""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple

from gitmem.formats.text import clip
from gitmem.search.items import exchange_parts
from gitmem.search.tables import SHIFT, Index
from gitmem.search.terms import terms

EXCERPT_CHARS = 240


class Hit(NamedTuple):
    """A topic, a daily-log entry, an exchange, a conflict copy or the profile. Text is redacted."""

    scope: str
    id: str
    title: str
    excerpt: str
    score: float
    kind: str
    time: float
    project: str
    path: str
    version: str  # changes with the text
    session: str = ""
    harness: str = ""
    question: str = ""
    answer: str = ""
    annotation: str = ""
    titles: tuple[str, ...] = ()  # the conversation's, oldest first
    matched: tuple[str, ...] = ()  # the query's terms that it has


def load(
    index: Index,
    passage: int,
    chars: int,
    weights: Mapping[str, float] | None = None,
    score: float = 0.0,
) -> Hit:
    """The hit for a passage's item. `weights` are the matched terms, which steer the excerpt."""
    [(path, about, kind, key, time, version, question, answer, text, start, stop)] = index.rows(
        "SELECT path, about, kind, key, items.time, version, question, answer,"
        " iif(passages.struck, items.struck, text), start, stop"
        " FROM passages JOIN items ON items.id = item JOIN files ON files.id = item >> ?"
        " WHERE passages.id = ?",
        SHIFT,
        passage,
    )
    about, weights, root = json.loads(about), weights or {}, index.root
    shown = text.strip() if len(text) <= chars else excerpt(text, start, stop, chars, weights)
    hit = Hit(root.scope, key, about["title"], shown, score, kind, time, root.owner, path, version)
    if kind != "exchange":
        return hit._replace(matched=tuple(weights))
    parts = exchange_parts(text, question, answer)
    title = hit.title or clip(" ".join(parts[0][:200].split()), 80)
    more = about["session"], about["harness"], *parts, tuple(about["titles"]), tuple(weights)
    return Hit(*hit._replace(title=title)[:10], *more)


def excerpt(text: str, start: int, stop: int, chars: int, weights: Mapping[str, float]) -> str:
    """At most `chars` of a text, around the sentences in start:stop that match best."""
    room = max(chars - 2, 1)
    # A sentence may be longer than the excerpt, so the pieces are cut shorter than it.
    pattern = (
        rf"[^\n。！？]{{1,{max(min(room // 2, 400), 1)}}}(?:[\n。！？]|$|(?<=[.!?]) )|\S{{1,20}}\s*"
    )
    found: list[tuple[int, int, set[str]]] = []
    lowered = text[start:stop].lower()
    # Stems are mostly prefixes, which spares most sentences the stemmer.
    signs = [term[: max(len(term) - 1, 2)] for term in weights]
    if not any(sign in lowered for sign in signs):
        signs = [""] * bool(weights)
    for piece in re.finditer(pattern, text[start:stop]) if signs else ():
        said = piece[0].lower()
        if any(sign in said for sign in signs) and (has := weights.keys() & terms(piece[0])):
            found.append((start + piece.start(), start + piece.end(), has))
    best, first, last = 0.0, start, start
    for at, (begin, end, has) in enumerate(found):
        for _, later_end, more in found[at + 1 : at + 20]:
            if later_end - begin <= room and not more <= has:
                end, has = later_end, has | more
        if (worth := sum(weights[term] for term in sorted(has))) > best:
            best, first, last = worth, begin, end
    # Spare room goes to what leads up to the match, from the start of a line or sentence.
    spare = max(room - (last - first), 0)
    low = max(min(first - spare // 3, len(text) - room), 0)
    if low:
        marks = (text.find(mark, low - 1, first) for mark in ("\n", "。", " "))
        low = next((at + 1 for at in marks if at >= 0), first)
    high = low + room
    if high < len(text):
        marks = (text.rfind(mark, max(last - 1, high - room // 4), high) for mark in "\n。 ")
        high = next((at + 1 for at in marks if at >= 0), high)
    shown = "…" * (low > 0 and text[low - 1] != "\n") + text[low:high].strip()
    return (shown + "…" * bool(text[high : high + 9].strip()))[:chars]
