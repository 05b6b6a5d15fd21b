"""Three-way merges of single values and of lists whose items each have an identity."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from gitmem.formats.alignment import align
from gitmem.formats.text import BOM, line_end, lines

T = TypeVar("T")


@dataclass(frozen=True)
class Mode:
    """Whether this is a revert, and which side, if any, wins an overlap."""

    reverting: bool = False
    prefer: Literal["ours", "theirs"] | None = None

    def preferred(self, ours: T, theirs: T) -> T:
        """The winning side's value. Only for a mode that prefers one."""
        return ours if self.prefer == "ours" else theirs


class Overlapping(Exception):
    """Both sides changed these lines, in ways that do not combine."""

    def __init__(self, rows: Sequence[str]) -> None:
        self.lines = [row for row in rows if row.strip()]


def pick(base: T | None, ours: T, theirs: T, settle: Callable[[Any, Any], T] = min) -> T:
    """The value of the side that changed it; `settle` decides if both did."""
    if ours in (base, theirs):
        return theirs
    return ours if theirs == base else settle(ours, theirs)


def merge_list(
    base: Sequence[Hashable], ours: Sequence[Hashable], theirs: Sequence[Hashable], mode: Mode
) -> list[tuple[int | None, int | None, int | None]]:
    """Merge lists of keys: both sides' additions stay, shared ones once, and a deletion wins.

    Returns each remaining item, in order, as its indexes in base, ours and theirs.
    """
    mine, yours = _identities(base, ours), _identities(base, theirs)
    orders = [[item for item in side if item in mine and item in yours] for side in (mine, yours)]
    # A side that reordered the list sets the order.
    shared = min(orders, key=lambda order: (_in_base_order(order), repr(order)))
    added_ours, added_theirs = _additions(mine, yours), _additions(yours, mine)
    merged: list[Hashable] = []
    for anchor in (None, *shared):
        runs = [added_theirs.get(anchor, []), added_ours.get(anchor, [])]
        # What a revert brings back is older than anything added since.
        if all(runs) and not mode.reverting:
            runs.sort(key=repr)
        merged += ([] if anchor is None else [anchor]) + runs[0] + runs[1]
    return [
        (item if isinstance(item, int) else None, mine.get(item), yours.get(item))
        for item in merged
    ]


def joined(rows: Sequence[str], base: str | None, ours: str | None, theirs: str | None) -> str:
    """Merged lines as a text, with the byte-order mark and line ends merged as well."""

    def merged(trait: Callable[[str], T], sides: list[str]) -> T:
        return pick(trait(base) if base else None, trait(sides[0]), trait(sides[-1]))

    sides = [side for side in (ours, theirs) if side]
    if not rows or not sides:
        return "".join(f"{row}\n" for row in rows)
    end = merged(line_end, [side for side in sides if "\n" in side or "\r" in side] or sides)
    ending = [side for side in sides if lines(side)[-1:] == [rows[-1]]]
    unended = merged(lambda text: not text.endswith(("\n", "\r")), ending) if ending else False
    mark = BOM if merged(lambda text: text.startswith(BOM), sides) else ""
    return mark + end.join(rows) + ("" if unended else end)


def _identities(base: Sequence[Hashable], side: Sequence[Hashable]) -> dict[Hashable, int]:
    """Map each item's identity to its index in `side`.

    The identity is its index in base, or for a new item its key and occurrence number.
    """
    matched = {at: origin for origin, at in align(base, side)}
    moved: dict[Hashable, list[int]] = {}
    for origin in sorted(set(range(len(base))) - set(matched.values()), reverse=True):
        moved.setdefault(base[origin], []).append(origin)
    seen: Counter[Hashable] = Counter()
    found: dict[Hashable, int] = {}
    for at, key in enumerate(side):
        if at in matched:
            found[matched[at]] = at
        elif moved.get(key):
            found[moved[key].pop()] = at
        else:
            seen[key] += 1
            found[key, seen[key]] = at
    return found


def _in_base_order(order: Sequence[Hashable]) -> bool:
    old = [item for item in order if isinstance(item, int)]
    return old == sorted(old)


def _additions(side: dict[Hashable, int], other: dict[Hashable, int]) -> dict[Any, list[Hashable]]:
    """What only this side added, under the shared item that it follows (None at the start)."""
    added: dict[Hashable, list[Hashable]] = {}
    anchor: Hashable = None
    for item in side:
        if item in other:
            anchor = item
        elif not isinstance(item, int):
            added.setdefault(anchor, []).append(item)
    return added
