"""Matching the lines or words of two versions, for merges, diffs and blame.

difflib is not used, because it takes minutes on long repetitive texts.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from rapidfuzz.distance import Indel, Postfix, Prefix

# An exact alignment needs one bit of memory for each pair of items.
_MAX_PAIRS = 10**8
_MAX_SPLITS = 12


def align(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The index pairs, ascending, of the items that the two lists have in common."""
    numbers: dict[Hashable, int] = {}
    left, right = ([numbers.setdefault(item, len(numbers)) for item in side] for side in (old, new))
    return _align(left, right, _MAX_SPLITS)


def changes(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[slice, slice]]:
    """Each run of `old` that differs from `new`, with the run that replaces it, in order."""
    i = j = 0
    for same_i, same_j in [*align(old, new), (len(old), len(new))]:
        if same_i > i or same_j > j:
            yield slice(i, same_i), slice(j, same_j)
        i, j = same_i + 1, same_j + 1


def _align(old: list[int], new: list[int], splits: int) -> list[tuple[int, int]]:
    # Items that only one list has cannot match, and dropping them first saves work.
    common = set(old) & set(new)
    at_old, at_new = ([at for at, item in enumerate(s) if item in common] for s in (old, new))
    left, right = [old[at] for at in at_old], [new[at] for at in at_new]
    head = Prefix.similarity(left, right)
    tail = Postfix.similarity(left[head:], right[head:])
    middle = _align_middle(left[head : len(left) - tail], right[head : len(right) - tail], splits)
    pairs = [(at, at) for at in range(head)] + [(head + i, head + j) for i, j in middle]
    pairs += [(at, at) for at in range(-tail, 0)]
    return [(at_old[i], at_new[j]) for i, j in pairs]


def _align_middle(old: list[int], new: list[int], splits: int) -> list[tuple[int, int]]:
    if len(old) * len(new) <= _MAX_PAIRS:
        return [
            (block.src_start + at, block.dest_start + at)
            for block in Indel.opcodes(old, new)
            if block.tag == "equal"
            for at in range(block.src_end - block.src_start)
        ]
    in_old, in_new = Counter(old), Counter(new)
    unique = [item for item in old if in_old[item] == in_new[item] == 1]
    if not unique or not splits:
        # Treating it all as one change is always correct. At worst a merge sees an overlap.
        return []
    i, j = old.index(unique[len(unique) // 2]), new.index(unique[len(unique) // 2])
    after = _align(old[i:], new[j:], splits - 1)
    return _align(old[:i], new[:j], splits - 1) + [(i + a, j + b) for a, b in after]
