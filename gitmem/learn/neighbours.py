"""Finding the duplicates among many texts without comparing every pair.

Two texts that say the same share their rarest terms and lines. So each text goes into a bucket
for each of its rarest shared features, and is compared only with the latest texts in those buckets.
"""

import zlib
from array import array
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from gitmem.formats.text import encode_lenient
from gitmem.home import progress
from gitmem.language import likeness

_KEYS = 5
_BUCKET_SIZE = 8
_MAX_COUNTERS = 1 << 25


class Sketch(NamedTuple):
    """A text as hashes, which take a few hundred bytes."""

    terms: "array[int]"
    lines: "array[int]"  # the last stands for the whole text
    numbers: int


def sketch(text: str) -> Sketch:
    """Texts that `likeness.same` accepts get sketches that differ in a few terms at most."""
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
    best_first: Sequence[int],
    alike: Callable[[int, int], bool],
    *,
    strict: bool,
) -> dict[int, int]:
    """Map each duplicate to the text that stays. `alike(kept, candidate)` makes the decision.

    If `strict`, a candidate needs the same numbers, and one text's terms must include the other's.
    """
    counts = _counts(sketches)
    buckets: dict[int, tuple[int, ...]] = {}
    found = {}
    for at in progress.counted("Comparing texts", best_first):
        own = sketches[at]
        keys = [key ^ own.numbers if strict else key for key in _keys(own, counts)]
        terms = set(own.terms)
        for other in dict.fromkeys(each for key in keys for each in buckets.get(key, ())):
            theirs = sketches[other].terms
            common = len(terms.intersection(theirs))
            fewer, more = sorted((len(terms), len(theirs)))
            close = common == fewer if strict else common >= 0.7 * fewer
            if close and common >= 0.5 * more and alike(other, at):
                found[at] = other
                break
        else:
            for key in keys:
                buckets[key] = (at, *buckets.get(key, ())[: _BUCKET_SIZE - 1])
    return found


def _keys(own: Sketch, counts: bytearray) -> list[int]:
    """A text's bucket keys: its rare hashes, and sums of its common ones with one left out."""
    mask = len(counts) - 1
    shared = ((counts[each & mask], each) for each in {*own.lines, *own.terms})
    ranked = sorted(pair for pair in shared if pair[0] > 1)
    rare = [each for count, each in ranked[:_KEYS] if count <= _BUCKET_SIZE]
    frequent = [each for count, each in ranked if count > _BUCKET_SIZE]
    common = frequent[:_KEYS] if len(rare) < 3 else []
    together = sum(common)
    sums = [*(together - each for each in common), together] if common else []
    return [own.lines[-1], *rare, *sums]


def _counts(sketches: Sequence[Sketch]) -> bytearray:
    """How many texts have each hash, up to 255. A dictionary of them would not fit in memory."""
    total = sum(len(each.terms) + len(each.lines) for each in sketches)
    counts = bytearray(min(16 << total.bit_length(), _MAX_COUNTERS))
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
    term = likeness.term(token)
    if not term.isascii():
        return tuple(zlib.crc32(encode_lenient(character)) for character in term)
    if len(term) >= likeness.TYPO_LETTERS and term.isalpha():
        term = term[0] + "".join(sorted(set(term)))  # the same for swapped or doubled letters
    return (zlib.crc32(term.encode()),) if term else ()


@lru_cache(maxsize=100_000)
def _is_number(token: str) -> bool:
    term = likeness.term(token)
    return bool(term) and not term.isalpha()
