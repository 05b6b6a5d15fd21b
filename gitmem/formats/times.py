"""The value of `--since`, `--until`, `--at` or a date field, and times as gitmem prints them.

Words are read by `dates`. This module adds the time of day. All is in the user's time zone.
"""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

from dateutil import parser

from gitmem.errors import InvalidInput
from gitmem.formats import dates

When = str | float | date | datetime
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FIRST, _LAST = -62135596800, 253402300799  # the years 1 to 9999, in Unix seconds


def span(when: When) -> dates.Span:
    """The first and last moment that `when` stands for. For a time they are the same."""
    try:
        return _span(when)
    except (ValueError, OverflowError, OSError) as error:
        cause = f"{str(when)[:100]!r} is not a date."
        raise InvalidInput(cause, "Write 2026-09-01, yesterday or 3 days ago.") from error


def start(when: When | None) -> float | None:
    return None if when is None else span(when)[0]


def end(when: When | None) -> float | None:
    return None if when is None else span(when)[1]


def local(moment: float) -> datetime:
    """A moment in the user's time zone, or in UTC if its local year would not be 1 to 9999."""
    utc = _EPOCH + timedelta(seconds=min(_LAST, max(_FIRST, moment)))
    try:
        return utc.astimezone()
    except (ValueError, OverflowError, OSError):
        return utc


def iso(moment: float) -> str:
    return local(moment).isoformat(timespec="seconds")


def _span(when: When) -> dates.Span:
    if isinstance(when, datetime):
        return when.timestamp(), when.timestamp()
    if isinstance(when, date):
        return _days(when, when)
    if not isinstance(when, str):
        return when, when
    text, now = " ".join(when[:100].split()), datetime.now().timestamp()
    lowered = text.lower()
    age = 0 if lowered in ("now", "现在") else dates.age(lowered)
    # "A week ago" is a moment. "Last week" is the calendar week, although it reads as an age too.
    if (age is None or not lowered.endswith(("ago", "前"))) and (days := dates.days(lowered, now)):
        return _days(days[0], days[1] - timedelta(1))
    if age is not None:
        return _span(max(now - age, 0))
    if clock := re.search(r"(?i)\d\d?(?::\d\d| ?[ap]m)", text):
        days = dates.days(text[: clock.start()].strip().lower() or "today", now)
        if days and days[1] - days[0] == timedelta(1):
            with suppress(ValueError):  # the year may follow the time, as `date` prints it
                return _absolute(f"{days[0]} {text[clock.start() :]}")
    return _absolute(text)


def _days(first: date, last: date) -> dates.Span:
    return dates.midnight(first), datetime.combine(last, time.max).timestamp()


def _absolute(text: str) -> dates.Span:
    spelled = re.sub("[日号]", " ", re.sub(r"\s*[年月]\s*", "-", text)).strip(" -")
    # dateutil follows POSIX, where UTC+8 is eight hours west. People mean east.
    spelled = re.sub(r"(?i)(?:utc|gmt)(?=[+-]\d)", "", spelled)
    if spelled.isdecimal() and len(spelled) not in (4, 8):
        raise ValueError(text)
    # An omitted field takes its least value at the start and its greatest at the end.
    year = date.today().year
    first = parser.parse(spelled, default=datetime(year, 1, 1))
    last = parser.parse(spelled, default=datetime(year, 12, 31, 23, 59, 59, 999999))
    day_first = parser.parse(spelled, default=datetime(year, 1, 1), dayfirst=True)
    if day_first != first and "月" not in text and not re.match(r"\d{4}", spelled):
        cause = f"{text!r} could be {first:%Y-%m-%d} or {day_first:%Y-%m-%d}."
        raise InvalidInput(cause, "Write the one you mean.")
    return first.timestamp(), (first if first.hour == last.hour else last).timestamp()
