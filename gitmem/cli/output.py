"""Printing results: colour and relative times at a terminal, plain in a pipe, JSON on request."""

import dataclasses
import json
import locale
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import click

from gitmem.cli import meter
from gitmem.errors import GitmemError
from gitmem.formats import times
from gitmem.harness.report import Report
from gitmem.store.history.changes import Change, Diff

_TIME_FIELDS = ("time", "at", "since", "until")
# Control characters in notes are replaced, so `style` writes this placeholder in place of ESC.
# It is random, so that no note can hold it.
_ESCAPE = os.urandom(8).hex()
_CONTROLS = dict.fromkeys({*range(0x20), *range(0x7F, 0xA0)} - {9, 10}, "�") | {13: ""}


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("json"))


def style(text: str, colour: str) -> str:
    """`colour` is one of click's, `bold` or `dim`. It shows only at a terminal."""
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR"):
        return text
    how: dict[str, Any] = {colour: True} if colour in ("bold", "dim") else {"fg": colour}
    return click.style("{}", **how).replace("\x1b", _ESCAPE).replace("{}", text)


def report() -> Report:
    return Report(style if sys.stdout.isatty() else None, english=not _reads_chinese())


def _reads_chinese() -> bool:
    """Windows sets none of the variables, and its locale has the language's English name."""
    names = (
        *map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG")),
        locale.setlocale(locale.LC_CTYPE),
    )
    return next(filter(None, names), "").startswith(("zh", "Chinese"))


def show(value: Any, lines: Iterable[str], if_empty: str = "") -> None:
    """Print `value` if `--json` was given, else `lines`, or `if_empty` on stderr if it has none."""
    if wants_json():
        click.echo(json.dumps(plain(value), ensure_ascii=False, indent=2))
    elif listed := list(lines):
        say(listed)
    elif if_empty:
        note(if_empty)


def say(lines: Iterable[str], *, err: bool = False) -> None:
    if text := "".join(f"{line}\n" for line in lines):
        meter.show("")
        click.echo(text.translate(_CONTROLS).replace(_ESCAPE, "\x1b"), nl=False, err=err)


def note(line: str) -> None:
    """A remark or progress, on stderr, where it does not mix with the result."""
    say([line], err=True)


def changed(change: Change, *remarks: str) -> None:
    """Print what an operation did or would do, with `remarks` if it did."""
    show(change, [*report().change(change), *(remarks if change.commits else ())])
    warn(change)


def warn(change: Change) -> None:
    """Print a change's warnings and redactions on stderr."""
    say(report().cautions(change), err=True)


def confirm(question: str, plan: Any, lines: Iterable[str]) -> None:
    """Show a plan and ask. Raises if the user declines or there is no terminal."""
    if not sys.stdin.isatty():
        show(plan, lines)
        raise GitmemError(
            "Nothing was changed: gitmem cannot ask for confirmation without a terminal.",
            "Add --yes.",
        )
    say(lines, err=True)
    click.confirm(question, abort=True, err=True)


def plain(value: Any, field: str = "") -> Any:
    """A result as JSON's values, with times in ISO 8601."""
    if isinstance(value, Diff):
        return {"scope": value.scope, "path": value.path, "patch": value.patch}
    if isinstance(value, Change):
        # Omit a committed change's diffs, which can be huge. `gitmem show` prints them.
        diffs = () if value.commits else value.diffs
        value = {"changed": value.changed, **vars(value), "diffs": diffs}
    elif dataclasses.is_dataclass(value):
        value = {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {key: plain(item, key) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item) for item in value]
    if (field in _TIME_FIELDS or field.endswith("_at")) and isinstance(value, int | float):
        return times.iso(value) if value else None
    return value
