"""Printing results: colour and relative times at a terminal, plain in a pipe, JSON on request."""

import dataclasses
import json
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import click

from gitmem.formats import times
from gitmem.harness.report import Report
from gitmem.store.write.draft import Change, Diff

_TIME_FIELDS = ("time", "at", "since", "until")
# Memory's text must not drive the terminal, so `style` marks its own escapes as ours.
_ESCAPE = "\U0010fffd"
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
    return Report(style if sys.stdout.isatty() else None)


def show(value: Any, lines: Iterable[str]) -> None:
    """Print `value` if `--json` was given, else `lines`, which may be lazy."""
    if wants_json():
        click.echo(json.dumps(plain(value), ensure_ascii=False, indent=2))
    else:
        say(lines)


def say(lines: Iterable[str], *, err: bool = False) -> None:
    if text := "".join(f"{line}\n" for line in lines):
        click.echo(text.translate(_CONTROLS).replace(_ESCAPE, "\x1b"), nl=False, err=err)


def note(line: str) -> None:
    """A remark or progress, on stderr, where it does not mix with the result."""
    say([line], err=True)


def changed(change: Change, *remarks: str) -> None:
    """Print what an operation did or would do, with `remarks` if it did."""
    show(change, [*report().change(change), *(remarks if change.commits else ())])
    say(report().cautions(change), err=True)


def plain(value: Any, field: str = "") -> Any:
    """A result as JSON's values, with times in ISO 8601."""
    if isinstance(value, Diff):
        return {"scope": value.scope, "path": value.path, "patch": value.patch}
    if isinstance(value, Change):
        # A committed change can be a whole import; `show` gives its diffs.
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
