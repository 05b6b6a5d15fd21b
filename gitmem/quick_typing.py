"""The names from `typing` that a hook's modules use, without what they cost at run time.

Importing `typing`, and compiling a constructor for each named tuple, took a sixth of a prompt hook.
Type checkers see the real names.
"""

__all__ = [
    "TYPE_CHECKING",
    "Any",
    "ClassVar",
    "Literal",
    "NamedTuple",
    "NoReturn",
    "TypeVar",
    "TypedDict",
    "cast",
]

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import Any, ClassVar, Literal, NamedTuple, NoReturn, TypedDict, TypeVar, cast
else:
    from operator import itemgetter

    Any = NoReturn = object
    TypedDict = dict

    def cast(kind: object, value: object) -> object:
        return value

    def TypeVar(name: str) -> type:
        return object

    class Literal:
        def __class_getitem__(cls, values: object) -> type:
            return str

    class ClassVar:
        def __class_getitem__(cls, kind: type) -> type:
            return kind

    class _WithFields(type):
        """Makes each annotated name in a class a field."""

        def __new__(cls, name: str, bases: tuple, namespace: dict) -> type:
            made = super().__new__(cls, name, bases, namespace | {"__slots__": ()})
            made._fields = made.__match_args__ = fields = tuple(made.__annotations__)
            made._field_defaults = {it: namespace[it] for it in fields if it in namespace}
            for at, field in enumerate(fields):
                setattr(made, field, property(itemgetter(at)))
            return made

    class NamedTuple(tuple, metaclass=_WithFields):
        def __new__(cls, /, *values: object, **named: object) -> tuple:
            if named or len(values) != len(cls._fields):
                given, defaults = list(values), cls._field_defaults
                for field in cls._fields[len(values) :]:
                    if field not in named and field not in defaults:
                        raise TypeError(f"{cls.__name__} needs a value for {field}")
                    given.append(named.pop(field) if field in named else defaults[field])
                if named or len(given) > len(cls._fields):
                    raise TypeError(f"{cls.__name__} takes one value for each of {cls._fields}")
                values = given
            return tuple.__new__(cls, values)

        @classmethod
        def _make(cls, values: object) -> tuple:
            made = tuple.__new__(cls, values)
            if len(made) != len(cls._fields):
                raise TypeError(f"{cls.__name__} takes one value for each of {cls._fields}")
            return made

        def _replace(self, /, **changes: object) -> tuple:
            changed = tuple.__new__(type(self), map(changes.pop, self._fields, self))
            if changes:
                raise ValueError(f"{type(self).__name__} has no field {', '.join(changes)}")
            return changed

        __replace__ = _replace

        def _asdict(self) -> dict:
            return dict(zip(self._fields, self, strict=True))

        def __getnewargs__(self) -> tuple:
            return tuple(self)

        def __repr__(self) -> str:
            shown = (f"{field}={value!r}" for field, value in self._asdict().items())
            return f"{type(self).__name__}({', '.join(shown)})"
