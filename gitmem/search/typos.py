"""Typo tolerance: replace a word that no memory contains with the nearest indexed word."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

from gitmem.language.terms import is_cjk, stems, word_terms
from gitmem.search.query import DISTINCT, Query
from gitmem.search.statistics import Statistics
from gitmem.search.tables import Index

WEIGHT = 0.6
# Importing these from `string` would cost each prompt half a millisecond.
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_MAX_WORDS = 4
_MIN_LETTERS = 4
_LONG_WORD = 8
# Most short words are one letter away from another word, so only swaps are corrected there.
_ANY_TYPO_LETTERS = 7
# Letters that are typed for each other: neighbours on a keyboard, and vowels.
_CONFUSED = ("qwertyuiop", "asdfghjkl", "zxcvbnm", "aeiaoeuo")
_PROMPT_CHARS = 300
_SHORT_QUERY_TERMS = 2
_MAX_COMPLETIONS = 4


def corrected(indexes: Sequence[Index], prompt: str, query: Query, statistics: Statistics) -> str:
    """A short prompt with its typos corrected.

    This is stricter than `widened`: nobody asked for a search, and most of a prompt's unknown words
    are spelled right.
    """
    if len(prompt) > _PROMPT_CHARS or not (unknown := set(_unknown(query, statistics))):
        return prompt
    suspects = [
        word
        for word in dict.fromkeys(re.findall("[A-Za-z]+", prompt))
        if word[1:].islower() and unknown.intersection(word_terms(word))
    ]
    for word in suspects[:_MAX_WORDS]:
        spellings = list(_corrections(word.lower()))
        meant = dict(zip(stems(spellings), spellings, strict=True))
        if counts := Statistics(indexes, meant).counts:
            best = max(sorted(counts), key=counts.__getitem__)
            prompt = re.sub(f"(?<![A-Za-z]){word}(?![A-Za-z])", meant[best], prompt)
    return prompt


def widened(indexes: Sequence[Index], query: Query, statistics: Statistics) -> dict[str, float]:
    """Extra search terms: completions of the query's words, and their nearest spellings."""
    unknown = _unknown(query, statistics)[:_MAX_WORDS]
    # In a longer query, only unknown words are completed.
    own = [word.forms[0][0] for word in chain(*query.sentences)]
    starts = own if len(own) <= _SHORT_QUERY_TERMS else unknown
    longer = {start: _completions(indexes, start) for start in starts}
    found = [_nearest(indexes, term) for term in unknown if not longer.get(term)]
    found += [term for terms in longer.values() for term in terms]
    return {term: WEIGHT for term in found if term and term not in query.weights}


def _unknown(query: Query, statistics: Statistics) -> list[str]:
    meant = (
        word.forms[0][0] for word in chain(*query.sentences) if word.informativeness == DISTINCT
    )
    return [
        term
        for term in dict.fromkeys(meant)
        if term not in statistics.counts and len(term) >= _MIN_LETTERS - 1 and term.isalpha()
        if not is_cjk(term[0])
    ]


def _corrections(word: str) -> Iterator[str]:
    """The words that one typo after the first letter could have turned into this one."""
    if len(word) < _MIN_LETTERS:
        return
    for at in range(1, len(word) + 1):
        before, after = word[:at], word[at:]
        if len(after) > 1:
            yield before + after[1] + after[0] + after[2:]
        if len(word) >= _ANY_TYPO_LETTERS:
            yield before + after[1:]
            yield from (before + letter + after for letter in _LETTERS)
            for row in _CONFUSED if after else ():
                for pair in pairwise(row):
                    if after[0] in pair:
                        yield from (before + letter + after[1:] for letter in pair)
        elif len(word) > _MIN_LETTERS:
            # A letter typed twice for once, or once for twice.
            yield (
                before + after[1:] if after.startswith(before[-1]) else before + before[-1] + after
            )


def _completions(indexes: Sequence[Index], start: str) -> list[str]:
    """The commonest terms that start with this one."""
    if len(start) < _MIN_LETTERS - 1 or not (start.isascii() and start.isalpha()):
        return []
    sql = (
        "SELECT passages, term FROM terms WHERE term > ?1 AND term < ?1 || '{'"
        " ORDER BY passages DESC LIMIT ?"
    )
    found = [row for index in indexes for row in index.rows(sql, start, _MAX_COMPLETIONS)]
    return list(dict.fromkeys(term for _, term in sorted(found, reverse=True)))[:_MAX_COMPLETIONS]


def _nearest(indexes: Sequence[Index], term: str) -> str:
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    if len(term) < _MIN_LETTERS:
        return ""
    edits = 2 if len(term) >= _LONG_WORD else 1
    # A mistyped ending escapes the stemmer, so the stem may be far shorter than the term.
    shortest = min(len(term) - edits, max(len(term) - 5, 5))
    # Reading the whole vocabulary would cost too much, so a wrong first letter must be alone.
    others = (letter + rest for letter in _LETTERS for rest in (term, term[1:]))
    known = set(Statistics(indexes, others).counts)
    for index in indexes:
        for start in (term[0], term[1] + term[0], term[1:3]):
            [(terms,)] = index.rows(
                "SELECT group_concat(term, ' ') FROM terms"
                " WHERE term >= ?1 AND term < ?1 || char(1114111) AND length(term) BETWEEN ? AND ?",
                start,
                shortest,
                len(term) + edits,
            )
            known.update((terms or "").split())
    near = process.extract(term, sorted(known), scorer=OSA.distance, score_cutoff=edits, limit=None)
    if near:
        counts = Statistics(indexes, (word for word, _, _ in near)).counts
        return min((distance, -counts[word], word) for word, distance, _ in near)[2]
    return next((term[:end] for end in range(len(term), 4, -1) if term[:end] in known), "")
