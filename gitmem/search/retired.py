"""Check whether a memory states a value that a topic has since replaced."""

import json
from collections.abc import Sequence

from gitmem.search.rank import Match
from gitmem.search.tables import SHIFT, STATES_CHANGE, Index

# A value counts only within this many terms of the words that describe it.
_NEAR = 20
_ENOUGH_CONTEXT = 3
# The turn in which a topic was changed may be recorded a little later.
_TURN_SECONDS = 60
_DAY = 86400


def replaced_by(match: Match, indexes: Sequence[Index]) -> tuple[Index, int] | None:
    """The index and item of a topic that has since dropped a value which `match` states."""
    sequence = match.terms.split()
    for index in indexes:
        if index.root.holds_conversations or not index.rows("SELECT 1 FROM retired LIMIT 1"):
            continue
        for file, time, statement in index.rows(
            "SELECT DISTINCT file, time, statement FROM json_each(?) CROSS JOIN retired"
            " ON term = value WHERE time >= ?",
            json.dumps(list(set(sequence))),
            match.time - _TURN_SECONDS,
        ):
            old, context, new = map(set, json.loads(statement))  # see `statements.Statement`
            # If the new value is unknown, this match may be the memory that made the change.
            may_be_source = match.change == STATES_CHANGE and match.time > time - _DAY
            if _states(sequence, old, context, new) and (new or not may_be_source):
                return index, file << SHIFT
    return None


def _states(sequence: list[str], old: set[str], context: set[str], new: set[str]) -> bool:
    needed = min((len(context) + 1) // 2, _ENOUGH_CONTEXT)
    stated = False
    for at, term in enumerate(sequence):
        if term in old:
            near = set(sequence[max(at - _NEAR, 0) : at + _NEAR])
            if new and 2 * len(near & new) >= len(new):
                return False
            stated |= 2 * len(near & old) >= len(old) and len(near & context) >= needed
    return stated
