"""A daily log: a heading, then one list item an entry. An entry's later lines are indented."""

import datetime
from collections.abc import Sequence

from gitmem.errors import InvalidInput
from gitmem.formats.text import bullet, extend, heading, lines, splice


def entries(text: str | None) -> list[str]:
    """The entries in order. A paragraph that someone typed without a marker is one too."""
    rows = lines(text or "")
    return [words for span in spans(rows) if (words := entry(rows[span.start : span.stop]))]


def append(text: str | None, date: datetime.date | str, line: str) -> str:
    """The log with one more entry, which may span lines."""
    return extend(text or f"# {str(date)[:10]}\n\n", _item(line))


def replace(text: str, index: int, line: str | None) -> str | None:
    """The log with `line` in place of one of its `entries`, or without it. None if it is empty."""
    rows = lines(text)
    span = [each for each in spans(rows) if entry(rows[each.start : each.stop])][index]
    new = [] if line is None else _item(line)
    left = splice(text, dict.fromkeys(span, ()), {span.start: new})
    return left if entries(left) or len(lines(left.strip())) > 1 else None


def _item(line: str) -> list[str]:
    first, *rest = line.replace("\r\n", "\n").replace("\r", "\n").strip().split("\n")
    if not first:
        raise InvalidInput("The daily entry is empty.", "Say what to note.")
    return [f"- {first}", *(f"  {row}" if row else "" for row in rest)]


def spans(rows: Sequence[str]) -> list[range]:
    """The indexes of each entry's lines. Headings and blank lines between entries are in none."""
    found: list[range] = []
    is_open = False
    for at, row in enumerate(rows):
        if not row.strip():
            continue
        inside = is_open and row.startswith(("  ", "\t"))
        if not inside and heading(row)[0]:
            is_open = False
        # dsh-plugin-memory did not indent an entry's later lines.
        elif inside or (is_open and found[-1].stop == at and bullet(row) is None):
            found[-1] = range(found[-1].start, at + 1)
        else:
            found.append(range(at, at + 1))
            is_open = True
    return found


def entry(rows: Sequence[str]) -> str:
    """The text of the entry on these lines, without its marker and indentation."""
    first = bullet(rows[0])
    rest = (row.removeprefix("  ") for row in rows[1:])
    return "\n".join([rows[0] if first is None else first, *rest]).strip()
