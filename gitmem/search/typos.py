"""Forgiving a typo: a word that no memory has stands for the nearest one that some do."""

from collections.abc import Sequence
from string import ascii_lowercase

from gitmem.search.query import DISTINCT, Query
from gitmem.search.statistics import Statistics
from gitmem.search.tables import Index

WEIGHT = 0.6
_MAX_WORDS = 3
_MIN_LETTERS = 4
_LONG_WORD = 8


def corrections(indexes: Sequence[Index], query: Query, statistics: Statistics) -> dict[str, float]:
    """Terms to search as well, with their weights."""
    meant = (word.forms[0][0] for said in query.sentences for word in said if word.says == DISTINCT)
    unknown = [
        term
        for term in dict.fromkeys(meant)
        if term not in statistics.counts and len(term) >= _MIN_LETTERS and term.isalpha()
    ]
    found = (_nearest(indexes, term) for term in unknown[:_MAX_WORDS])
    return {term: WEIGHT for term in found if term and term not in query.weights}


def _nearest(indexes: Sequence[Index], term: str) -> str:
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    edits = 2 if len(term) >= _LONG_WORD else 1
    # A mistyped ending escapes the stemmer, so the stem may be far shorter than the term.
    shortest = min(len(term) - edits, max(len(term) - 5, 5))
    # Reading the whole vocabulary would cost too much, so a wrong first letter must be alone.
    others = (letter + rest for letter in ascii_lowercase for rest in (term, term[1:]))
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
