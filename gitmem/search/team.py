"""Team notes beside the user's own topics: which say the same, and which differ under one name."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gitmem.formats import expiry, names
from gitmem.search import rank
from gitmem.search.present import Choice
from gitmem.search.rank import Match
from gitmem.search.tables import SHIFT, Index


class Counterpart(NamedTuple):
    """The user's own version of a team note, or the team's version of one of the user's topics."""

    index: Index
    item: int
    is_same: bool


def counterpart(indexes: Sequence[Index], source: Index, item: int) -> Counterpart | None:
    """The topic on the other side with the same text, else the one with the same name.

    Text comes first, so that a shared topic is still known after either copy is renamed.
    """
    others = [it for it in reversed(indexes) if _are_opposite(source, it)]
    if not others:
        return None
    topics = (
        "SELECT items.id, path, expires, json_extract(about, '$.digest') AS digest FROM files"
        f" JOIN items ON items.id = files.id << {SHIFT} WHERE kind = 'topic' AND "
    )
    for _, path, _, digest in source.rows(topics + "items.id = ?", item):
        for is_same, condition, value in (
            (True, "instr(about, ?)", f'"digest": "{digest}"'),
            (False, "key = ?", names.topic_name(path)),
        ):
            for index in others:
                for found, where, expires, _ in index.rows(topics + condition, value):
                    if where not in index.behind and not expiry.has_passed(expires, time.time()):
                        return Counterpart(index, found, is_same)
    return None


def _are_opposite(one: Index, other: Index) -> bool:
    return other.root.holds_notes and one.root.is_team != other.root.is_team


def paired(indexes: Sequence[Index], choices: Iterable[Choice]) -> Iterator[tuple[Choice, str]]:
    """The choices with each shared topic once, as the user's own. Versions that differ both come.

    With each choice is the scope of a version that differs from it, or "".
    """
    seen = set()
    for match, reason, earlier in choices:
        other = None if match.expires and reason else counterpart(indexes, match.source, match.item)
        given = [(match, "")]
        if other:
            twin = _in_place_of(match, other)
            if earlier and earlier.key == twin.key:
                earlier = None
            if other.is_same:
                given = [(twin if match.source.root.is_team else match, "")]
            elif not reason:
                given = [(match, twin.source.root.scope), (twin, match.source.root.scope)]
        for each, differs in given:
            if each.key not in seen:
                seen.add(each.key)
                yield (each, reason, earlier), differs
            earlier = None


def _in_place_of(match: Match, other: Counterpart) -> Match:
    """The counterpart as a match for the same prompt, at the same passage if its text is equal."""
    offset = match.passage - match.item if other.is_same else 0
    found = rank.load(other.index, [other.item + offset]) or rank.load(other.index, [other.item])
    return found[0]._replace(score=match.score, matched=match.matched)
