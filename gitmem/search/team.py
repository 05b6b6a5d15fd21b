"""Team notes beside the user's own topics: which say the same, and which differ under one name."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence

from gitmem.formats import expiry, names
from gitmem.home.roots import Root
from gitmem.quick_typing import NamedTuple
from gitmem.search import fresh, rank
from gitmem.search.present import Choice
from gitmem.search.rank import Match
from gitmem.search.tables import SHIFT, Index


class Copy(NamedTuple):
    """One side's version of a topic. Equal digests mean equal words."""

    source: Index
    item: int
    path: str
    digest: str


class Counterpart(NamedTuple):
    """The user's own version of a team note, or the team's version of one of the user's topics."""

    copy: Copy
    is_same: bool


def copies(index: Index, like: Sequence[Copy] = ()) -> list[Copy]:
    """A root's topics, without those that have expired or changed since they were indexed.

    With `like`, only those that have the words or the name of one of these.
    """
    sql = (
        "SELECT items.id, path, digest, expires FROM files"
        " CROSS JOIN items ON items.id = files.id << ? WHERE kind = 'topic'"
    )
    wanted = []
    if like:
        listed = "IN (SELECT value FROM json_each(?))"
        sql += f" AND (digest {listed} OR folded {listed})"
        wanted = [[it.digest for it in like], [names.fold(it.path) for it in like]]
    rows = sorted(index.rows(sql, SHIFT, *map(json.dumps, wanted)), key=lambda row: row[1])
    now = time.time()
    return [
        Copy(index, item, path, digest)
        for item, path, digest, expires in rows
        if path not in index.behind and not expiry.has_passed(expires, now)
    ]


def counterparts(indexes: Sequence[Index]) -> dict[tuple[str, str], Counterpart]:
    """By scope and path, each topic's version on the other side: equal in text, else in name.

    Text comes first, so that a shared topic is still known after either copy is renamed or moved.
    """
    theirs = [copy for index in indexes if index.root.is_team for copy in copies(index)]
    notes = [index for index in indexes if index.root.holds_notes and not index.root.is_team]
    own = [copy for index in reversed(notes) for copy in copies(index, theirs)] if theirs else []
    found: dict[tuple[str, str], Counterpart] = {}
    for is_same in (True, False):
        unpaired: dict[str, Copy] = {}
        for copy in own:
            if _key(copy) not in found:
                unpaired.setdefault(copy.digest if is_same else names.fold(copy.path), copy)
        for copy in theirs:
            mine = unpaired.get(copy.digest if is_same else names.fold(copy.path))
            if mine and _key(copy) not in found:
                found[_key(copy)] = Counterpart(mine, is_same)
                found[_key(mine)] = Counterpart(copy, is_same)
    return found


def _key(copy: Copy) -> tuple[str, str]:
    return copy.source.root.scope, copy.path


def counterparts_in(
    roots: Sequence[Root], *, wait_for_index: bool = True
) -> dict[tuple[str, str], Counterpart]:
    """Like `counterparts`, for roots whose search indexes are not open."""
    return fresh.using(roots, lambda opened, _: counterparts(opened), wait_for_index=wait_for_index)


def paired(indexes: Sequence[Index], choices: Iterable[Choice]) -> Iterator[tuple[Choice, str]]:
    """The choices with each shared topic once, as the user's own. Versions that differ both come.

    With each choice is the scope of a version that differs from it, or "".
    """
    choices = list(choices)
    known = counterparts(indexes) if any(it[0].kind == "topic" for it in choices) else {}
    seen = set()
    for match, reason, earlier in choices:
        given = [(match, "")]
        if other := known.get((match.source.root.scope, match.path)):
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
    """The counterpart as a match for the same prompt, at the same passage if it has one."""
    index, item = other.copy.source, other.copy.item
    found = rank.load(index, [item + match.passage - match.item, item])
    best = next(each for each in found if not each.struck or each.passage == item)
    return best._replace(score=match.score, matched=match.matched)
