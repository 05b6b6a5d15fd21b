"""Values that a topic no longer holds, and whether another memory still states one.

A topic's earlier versions are compared when it is indexed, so that a prompt reads no history.
"""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitmem.language import phrases
from gitmem.language.terms import terms
from gitmem.search import traits
from gitmem.search.query import DISTINCT, FILLER, informativeness
from gitmem.search.rank import Match
from gitmem.search.tables import SHIFT, Index

# A value counts only this many terms from the words that say what it is the value of.
_NEAR = 20
_ENOUGH_CONTEXT = 3
_MAX_COMPARED = 50
# The turn in which a topic was changed may be recorded a little later.
_TURN_SECONDS = 60
_DAY = 86400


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
    for said in map(_terms, lost):
        successor = max(added, key=lambda other: len(other & said))
        old, new = _values(said - fresh, has), _values(successor - said, had)
        if old and new:
            yield Statement(old, sorted((said & has) or _terms(title)), new)


def struck(lines: str, standing: str) -> Iterator[Statement]:
    """The statements in a topic's struck lines."""
    others = [_terms(sentence) for sentence in _sentences(standing)]
    has = set[str]().union(*others)
    for said in map(_terms, list(_sentences(lines))[-_MAX_COMPARED:]):
        nearest = max(others, key=lambda other: len(other & said), default=set[str]())
        # A line that shares half its words with the struck one is taken for its successor.
        successor = nearest if 2 * len(nearest & said) >= len(said) else set()
        if old := _values(said - successor, has):
            yield Statement(old, sorted(said.difference(old)), _values(successor - said, set()))


def still_retired(statements: Sequence[Statement], standing: str) -> list[bool]:
    """For each statement, whether the topic has not come to make it again, as after a revert."""
    present = [_terms(sentence) for sentence in _sentences(standing)] if statements else []
    return [not any({*it.old, *it.context} <= said for said in present) for it in statements]


def replaced_by(match: Match, indexes: Sequence[Index]) -> tuple[Index, int] | None:
    """The index and item of a topic that has since dropped a value which `match` states."""
    sequence = match.terms.split()
    for index in indexes:
        if index.root.scope == "archive" or not index.rows("SELECT 1 FROM retired LIMIT 1"):
            continue
        for file, time, statement in index.rows(
            "SELECT DISTINCT file, time, statement FROM json_each(?) CROSS JOIN retired"
            " ON term = value WHERE time >= ?",
            json.dumps(list(set(sequence))),
            match.time - _TURN_SECONDS,
        ):
            old = Statement(*json.loads(statement))
            # Without the new value to tell by, this may be the very memory that made the change.
            may_tell = match.change == traits.STATES_CHANGE and match.time > time - _DAY
            if _states(sequence, old) and (old.new or not may_tell):
                return index, file << SHIFT
    return None


def _states(sequence: list[str], statement: Statement) -> bool:
    old, context, new = map(set, statement)
    needed = min((len(context) + 1) // 2, _ENOUGH_CONTEXT)
    stated = False
    for at, term in enumerate(sequence):
        if term in old:
            near = set(sequence[max(at - _NEAR, 0) : at + _NEAR])
            if new and 2 * len(near & new) >= len(new):
                return False
            stated |= 2 * len(near & old) >= len(old) and len(near & context) >= needed
    return stated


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
