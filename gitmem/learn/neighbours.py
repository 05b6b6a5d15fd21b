"""Finding the duplicates among many texts without comparing every pair.

Two texts that say the same share their rarest terms and lines. So each text is filed under the
few rarest that some other text has too, and is compared only with the latest filed under those.
"""

import zlib
from array import array
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from gitmem.language import likeness

_KEYS = 5
_FILED = 8
_MOST_COUNTERS = 1 << 25


class Sketch(NamedTuple):
    """A text as hashes, which take a few hundred bytes."""

    terms: "array[int]"
    lines: "array[int]"  # the last stands for the whole text
    numbers: int


def sketch(text: str) -> Sketch:
    """Texts that `likeness.same` accepts get the same sketch, but for a few terms."""
    terms: set[int] = set()
    lines, numbers = set(), []
    for line in text.split("\n"):
        tokens = likeness.tokens(line)
        own = {each for token in set(tokens) for each in _hashes(token)}
        numbers += [each for token in filter(_is_number, tokens) for each in _hashes(token)]
        lines.add(_combined(own))
        terms |= own
    return Sketch(array("I", terms), array("I", [*lines, _combined(terms)]), hash(tuple(numbers)))


def duplicates(
    sketches: Sequence[Sketch],
    best_first: Iterable[int],
    alike: Callable[[int, int], bool],
    *,
    strict: bool,
) -> dict[int, int]:
    """For each duplicate, the text that stays. `alike` is asked of that one and a candidate.

    If `strict`, a candidate must have the same numbers, and one of the two all the other's terms.
    """
    counts = _counts(sketches)
    filed: dict[int, tuple[int, ...]] = {}
    found = {}
    for at in best_first:
        own = sketches[at]
        keys = [key ^ own.numbers * strict for key in _keys(own, counts)]
        terms = set(own.terms)
        for other in dict.fromkeys(each for key in keys for each in filed.get(key, ())):
            theirs = sketches[other].terms
            common, (fewer, more) = (
                len(terms.intersection(theirs)),
                sorted((len(terms), len(theirs))),
            )
            close = common == fewer if strict else common >= 0.7 * fewer
            if close and common >= 0.5 * more and alike(other, at):
                found[at] = other
                break
        else:
            for key in keys:
                filed[key] = (at, *filed.get(key, ())[: _FILED - 1])
    return found


def _keys(own: Sketch, counts: bytearray) -> list[int]:
    """A hash that few texts have is a key by itself. Common ones are so together, less any one."""
    mask = len(counts) - 1
    shared = ((counts[each & mask], each) for each in {*own.lines, *own.terms})
    ranked = sorted(pair for pair in shared if pair[0] > 1)
    rare = [each for count, each in ranked[:_KEYS] if count <= _FILED]
    common = [each for count, each in ranked if count > _FILED][: _KEYS * (len(rare) < 3)]
    together = sum(common)
    return [own.lines[-1], *rare, *(together - each for each in common), *[together] * bool(common)]


def _counts(sketches: Sequence[Sketch]) -> bytearray:
    """How many texts have each hash, up to 255. A dictionary of them would not fit in memory."""
    total = sum(len(each.terms) + len(each.lines) for each in sketches)
    counts = bytearray(min(16 << total.bit_length(), _MOST_COUNTERS))
    mask = len(counts) - 1
    for each in sketches:
        for feature in {*each.terms, *each.lines}:
            if counts[feature & mask] < 255:
                counts[feature & mask] += 1
    return counts


def _combined(hashes: set[int]) -> int:
    return (sum(hashes) + 1) & 0xFFFFFFFF


@lru_cache(maxsize=100_000)
def _hashes(token: str) -> tuple[int, ...]:
    said = likeness.term(token)
    if not said.isascii():
        return tuple(zlib.crc32(character.encode("utf-8", "replace")) for character in said)
    if len(said) >= likeness.TYPO_LETTERS and said.isalpha():
        said = said[0] + "".join(sorted(set(said)))  # the same for swapped or doubled letters
    return (zlib.crc32(said.encode()),) if said else ()


@lru_cache(maxsize=100_000)
def _is_number(token: str) -> bool:
    said = likeness.term(token)
    return bool(said) and not said.isalpha()
