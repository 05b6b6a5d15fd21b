"""Checks that a quote which the model gives really appears in a message."""

import re

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA, Indel

from gitmem.language import likeness, wording
from gitmem.language.terms import is_cjk
from gitmem.learn import facts

_MIN_WORDS = 3
_MIN_SCORE = 88
_MARGIN = 24
# The cost of matching loosely grows with the square of this.
_MAX_LOOSE_CHARS = 600
_DENIALS = (" not", " never", " 不", " 不 要", " 禁 止")


def is_trivial(quote: str, message: str = "") -> bool:
    """Whether the quote is too short to be evidence. Quoting the whole `message` is enough."""
    terms = likeness.gist(quote).terms
    if not terms or _flat(quote) == _flat(message):
        return not terms and _length(quote) <= _MIN_WORDS
    return _length(quote) < _MIN_WORDS and (len(terms) < 2 or is_cjk(terms[0][0]))


def is_in(quote: str, message: str) -> bool:
    """Whether the message has the quote. Typos may differ, but not numbers, names or negations."""
    flat = _flat(message)
    pieces = list(filter(None, map(_flat, re.split(r"\.{3,}|…+", quote))))
    if _has_exactly(flat, _flat(quote)):
        return True
    return bool(pieces) and all(_has_exactly(flat, p) or _has_loosely(flat, p) for p in pieces)


def is_denied(quote: str, message: str) -> bool:
    """Whether the quote is only ever said right after a negation, which it leaves out."""
    wanted = f" {_flat(quote)} "
    clauses = (f" {_flat(clause)} " for clause in re.split(r"[,.;:!?]\s|[，。；：！？\n]", message))
    before = [clause.partition(wanted)[0] for clause in clauses if wanted in clause]
    return bool(before) and all(words.endswith(_DENIALS) for words in before)


def _has_exactly(flat: str, wanted: str) -> bool:
    return bool(wanted) and f" {wanted} " in f" {flat} "


def _has_loosely(flat: str, wanted: str) -> bool:
    # partial_ratio looks for the shorter text in the longer, whichever that is.
    if len(wanted) > min(_MAX_LOOSE_CHARS, len(flat) * 1.1):
        return False
    match = fuzz.partial_ratio_alignment(wanted, flat, score_cutoff=_MIN_SCORE)
    if match is None:
        return False
    # A word that the quote skips moves the match, so the passage is taken a little wider.
    passage = flat[max(match.dest_start - _MARGIN, 0) : match.dest_end + _MARGIN].split()
    words = wanted.split()
    steps = Indel.opcodes(words, passage)
    shared = [step for step in steps if step.tag == "equal"]
    if not shared:
        return False
    inside = passage[shared[0].dest_start : shared[-1].dest_end]
    negations = [sum(word in wording.NEGATIONS for word in side) for side in (words, inside)]
    unsaid = [word for word in words if word not in passage and likeness.term(word)]
    return negations[0] == negations[1] and all(_is_misspelled(word, passage) for word in unsaid)


def _is_misspelled(word: str, passage: list[str]) -> bool:
    """Whether the passage has the word with a typo or another ending. Short words must match."""
    meant = likeness.term(word)
    return any(
        likeness.term(other) == meant
        or (word.isalpha() and min(len(word), len(other)) > 4 and OSA.distance(word, other) == 1)
        for other in passage
    )


def _flat(text: str) -> str:
    """Lower-case words and Chinese characters, with one space between them."""
    plain = facts.folded(text).replace("’", "'").replace("n't", " not")
    return " ".join(re.findall(r"[\u2e80-\U0010ffff](?<=\w)|[^\W_\u2e80-\U0010ffff]+", plain))


def _length(quote: str) -> float:
    """The length in words. Chinese has about three words for every four characters."""
    return sum(0.75 if is_cjk(word[0]) else 1 for word in _flat(quote).split())
