"""The hooks' named tuple must behave like the standard one, which type checkers take it for."""

import copy
import json
import pickle
import typing

import pytest

from gitmem import quick_typing


class Standard(typing.NamedTuple):
    name: str
    size: int = 1
    tags: tuple = ()


class Quick(quick_typing.NamedTuple):
    name: str
    size: int = 1
    tags: tuple = ()


USES = [
    lambda kind: kind("a"),
    lambda kind: kind("a", 2, ("b",)),
    lambda kind: kind(tags=("b",), name="a"),
    lambda kind: kind("a", tags=None).tags,
    lambda kind: kind(),
    lambda kind: kind("a", 2, (), 4),
    lambda kind: kind("a", name="b"),
    lambda kind: kind("a", colour="red"),
    lambda kind: kind._make(iter(["a", 2, ()])),
    lambda kind: kind._make(["a"]),
    lambda kind: kind("a")._replace(size=3),
    lambda kind: kind("a")._asdict(),
    lambda kind: (kind._fields, kind._field_defaults, kind.__match_args__),
    lambda kind: typing.get_type_hints(kind),
    lambda kind: setattr(kind("a"), "size", 2),
    lambda kind: setattr(kind("a"), "colour", "red"),
    lambda kind: (kind("a") == ("a", 1, ()), hash(kind("a")), json.dumps(kind("a"))),
    lambda kind: (copy.deepcopy(kind("a", 2)), pickle.loads(pickle.dumps(kind("a", 2)))),
]


@pytest.mark.parametrize("use", USES)
def test_it_gives_the_same_result_or_error(use):
    def outcome(kind):
        try:
            return repr(use(kind)).replace(kind.__name__, "")
        except (TypeError, AttributeError) as error:
            return type(error)

    assert outcome(Quick) == outcome(Standard)


def test_an_unknown_field_cannot_be_replaced():
    with pytest.raises(ValueError, match="colour"):
        Quick("a")._replace(colour="red")
