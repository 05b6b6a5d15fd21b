"""The topics that are about files, read from the search indexes."""

import json
import os
import time
from collections.abc import Iterator, Sequence

from gitmem.formats import expiry, path_rules
from gitmem.formats.path_rules import Rule
from gitmem.language.terms import terms
from gitmem.search import hits
from gitmem.search.hits import Hit
from gitmem.search.tables import SHIFT, Index


def rules(indexes: Sequence[Index], *, with_expired: bool) -> Iterator[tuple[Rule, str]]:
    """Each rule of each topic, with a word by which `load` finds this version of the topic."""
    now, user_home = time.time(), path_rules.fold(os.path.expanduser("~"))
    for index in indexes:
        rows = index.rows(
            "SELECT items.id, path, version, expires, json_extract(about, '$.files') AS rules"
            " FROM items JOIN files ON files.id = items.id >> ?"
            " WHERE kind = 'topic' AND rules IS NOT NULL",
            SHIFT,
        )
        for item, path, version, expires, stored in rows:
            if path in index.behind or (not with_expired and expiry.has_passed(expires, now)):
                continue
            for source, reach, pattern in json.loads(stored):
                if reach == path_rules.ABSOLUTE and pattern.startswith("~/"):
                    pattern = user_home + pattern[1:]
                yield (source, reach, pattern), f"{index.root.scope} {item} {version}"


def load(indexes: Sequence[Index], topic: str, rule: Sequence[str], file: str, chars: int) -> Hit:
    """The hit for a rule that matched `file`. Of a long topic, it has the part that names it."""
    index, item = _locate(indexes, topic)
    source, reach, pattern = rule[0], rule[1], rule[-1]  # as the topic has it
    is_named = source == path_rules.TEXT
    # The last two are for a name that the text spells with braces or `~`.
    spellings = (
        pattern,
        pattern.removesuffix("**"),
        pattern.rpartition("/")[0],
        os.path.basename(pattern),
    )
    [(text,)] = index.rows("SELECT text FROM items WHERE id = ?", item)
    folded = text.replace("\\", "/").lower()
    at = next((folded.index(each) for each in spellings if is_named and each and each in folded), 0)
    weights = dict.fromkeys(terms(pattern), 1.0) if is_named else {}
    hit = hits.load(index, item, chars, weights)
    if at and len(text) > chars:
        start, stop = text.rfind("\n", 0, at) + 1, text.find("\n", at) % (len(text) + 1)
        hit = hit._replace(excerpt=hits.excerpt(text, start, stop, chars, weights))
    shown = pattern if reach == path_rules.ABSOLUTE else pattern.removesuffix("/**")
    reason = f"its text names {shown}" if is_named else f"its paths cover {shown}"
    if pattern != rule[2]:
        reason += ", which has moved"
    return hit._replace(score=score(rule), file=file, file_reason=reason)


def score(rule: Sequence[str]) -> float:
    """`paths` rank above a name in the text, and within each, the narrower pattern first."""
    source, _, pattern = rule[:3]
    fixed = sum("*" not in part for part in pattern.split("/"))
    return (source == path_rules.PATHS) + (fixed + 1) / (fixed + 2)


def changed(indexes: Sequence[Index], topic: str) -> float:
    """When a topic was last changed."""
    index, item = _locate(indexes, topic)
    return float(index.rows("SELECT time FROM items WHERE id = ?", item)[0][0])


def _locate(indexes: Sequence[Index], topic: str) -> tuple[Index, int]:
    scope, item, _ = topic.split()
    return next(index for index in indexes if index.root.scope == scope), int(item)
