"""Compare a topic's versions to find the statements that it no longer makes.

This runs when a topic is indexed, so that a prompt need not read history.
"""

from collections.abc import Iterator, Sequence

from gitmem.language import phrases
from gitmem.language.terms import terms
from gitmem.quick_typing import NamedTuple
from gitmem.search.query import DISTINCT, FILLER, informativeness

_MAX_COMPARED = 50


class Statement(NamedTuple):
    """A sentence that was struck or rewritten, as terms."""

    old: list[str]  # what is no longer said
    context: list[str]  # the rest of the sentence
    new: list[str]  # what took the place of `old`, if that is known


def rewritten(before: str, after: str, title: str) -> Iterator[Statement]:
    """The statements that an edit replaced. One that was only deleted may still be true."""
    earlier, later = _sentences(before), _sentences(after)
    lost = [sentence for sentence in earlier if sentence not in later][:_MAX_COMPARED]
    added = [_terms(sentence) for sentence in later if sentence not in earlier]
    if not (lost and added):
        return
    had, has, fresh = _terms(before), _terms(after), set[str]().union(*added)
    for words in map(_terms, lost):
        successor = max(added, key=lambda other: len(other & words))
        old, new = _values(words - fresh, has), _values(successor - words, had)
        if old and new:
            yield Statement(old, sorted((words & has) or _terms(title)), new)


def struck(lines: str, standing: str) -> Iterator[Statement]:
    """The statements in a topic's struck lines."""
    others = [_terms(sentence) for sentence in _sentences(standing)]
    has = set[str]().union(*others)
    for words in map(_terms, list(_sentences(lines))[-_MAX_COMPARED:]):
        nearest = max(others, key=lambda other: len(other & words), default=set[str]())
        # A line that shares half its words with the struck one is taken for its successor.
        successor = nearest if 2 * len(nearest & words) >= len(words) else set()
        if old := _values(words - successor, has):
            yield Statement(old, sorted(words.difference(old)), _values(successor - words, set()))


def still_retired(statements: Sequence[Statement], standing: str) -> list[bool]:
    """For each statement, False if the topic makes it again, as it does after a revert."""
    present = [_terms(sentence) for sentence in _sentences(standing)] if statements else []
    return [not any({*it.old, *it.context} <= words for words in present) for it in statements]


def _values(changed: set[str], elsewhere: set[str]) -> list[str]:
    """The changed terms that most likely are a value: numbers, else names, else any."""
    numbers = {term for term in changed if term[0].isdigit()}
    # A word that stands elsewhere in the topic was moved; a number there may count another thing.
    words = changed - numbers - elsewhere
    return sorted(numbers or {t for t in words if informativeness(t) == DISTINCT} or words)


def _terms(text: str) -> set[str]:
    return {term for term in terms(text) if informativeness(term) > FILLER}


def _sentences(text: str) -> dict[str, None]:
    return dict.fromkeys(sentence.strip() for sentence in phrases.sentences(text))
