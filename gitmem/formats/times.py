"""Dates as people type them, and times as gitmem prints them. All in the user's time zone."""

import re
from datetime import UTC, date, datetime, time, timedelta

from dateutil import parser

from gitmem.errors import InvalidInput

When = str | float | date | datetime
_DAYS_BACK = {"today": 0, "今天": 0, "yesterday": 1, "昨天": 1, "前天": 2}
_WEEKDAYS = parser.parserinfo()
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800, "mo": 2592000, "y": 31536000}
_CHINESE_UNITS = {"秒": "s", "分钟": "m", "小时": "h", "天": "d", "周": "w", "月": "mo", "年": "y"}
_CLOCK = re.compile(r"\d\d?(?::\d\d| ?[ap]m)")
_CHINESE_COUNTS = dict(zip("一二三四五六七八九十两", (*range(1, 11), 2), strict=True))
_CHINESE_WEEKDAY = re.compile(r"([上本这]?)个?(?:周|星期|礼拜)([一二三四五六日天])")
_THIS = re.compile(r"(?:this |[本这今]个?)(week|month|year|周|星期|月|年)")
_AGO = re.compile(
    r"(\d{1,4}|last|an?|[上一二三四五六七八九十两])[ .]*个?"
    r"(mo(?=nth|$)|[smhdwy]|秒|分钟|小时|天|周|月|年(?=前))"
    r"(?:ec(?:ond)?|in(?:ute)?|our|ay|eek|nth|ear)?s?[ .]*(?:ago|前)?"
)


def span(when: When) -> tuple[float, float]:
    """The first and last moment that `when` stands for: a day has two, a time one."""
    if isinstance(when, datetime):
        return when.timestamp(), when.timestamp()
    if isinstance(when, date):
        return span(datetime.combine(when, time.min))[0], span(datetime.combine(when, time.max))[1]
    if not isinstance(when, str):
        return when, when
    said = when.strip().lower()
    if named := _named_day(said):
        day, clock = named
        return _calendar(when, f"{day} {clock}") if clock else span(day)
    if said in ("now", "现在"):
        return span(datetime.now())
    if this := _THIS.fullmatch(said):
        return span(_first_day_of(this[1]))[0], span(date.today())[1]
    if ago := _AGO.fullmatch(said):
        count = int(ago[1]) if ago[1].isdecimal() else _CHINESE_COUNTS.get(ago[1], 1)
        age = count * _SECONDS[_CHINESE_UNITS.get(ago[2], ago[2])]
        return span(max(datetime.now().timestamp() - age, 0))
    return _calendar(when, when)


def start(when: When | None) -> float | None:
    return None if when is None else span(when)[0]


def end(when: When | None) -> float | None:
    return None if when is None else span(when)[1]


def iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).astimezone().isoformat(timespec="seconds")


def _named_day(said: str) -> tuple[date, str] | None:
    """`yesterday` or the latest `monday`, and the time after it. A time alone is today's."""
    found = _CLOCK.search(said[:100])
    word, clock = (said[: found.start()].strip(), said[found.start() :]) if found else (said, "")
    today = date.today()
    if word in _DAYS_BACK or (clock and not word):
        return today - timedelta(days=_DAYS_BACK.get(word, 0)), clock
    if chinese := _CHINESE_WEEKDAY.fullmatch(word):
        back = today.weekday() - _CHINESE_COUNTS.get(chinese[2], 7) + 1
        # 上周三 is always in the week before this one, unlike "last Wednesday".
        return today - timedelta({"上": back + 7, "": back % 7}.get(chinese[1], back)), clock
    weekday = _WEEKDAYS.weekday(word.removeprefix("last "))
    if weekday is None:
        return None
    back = (today.weekday() - weekday) % 7 or 7 * word.startswith("last ")
    return today - timedelta(days=back), clock


def _first_day_of(period: str) -> date:
    today = date.today()
    if period in ("week", "周", "星期"):
        return today - timedelta(days=today.weekday())
    return today.replace(month=1 if period in ("year", "年") else today.month, day=1)


def _calendar(when: str, said: str) -> tuple[float, float]:
    spelled = re.sub("[日号]", " ", re.sub(r"\s*[年月]\s*", "-", said[:100])).strip(" -")
    # dateutil takes UTC+8 for eight hours west, as POSIX does and people do not.
    spelled = re.sub(r"(?i)(?:utc|gmt)(?=[+-]\d)", "", spelled)
    year = date.today().year
    try:
        if spelled.isdecimal() and len(spelled) not in (4, 8):
            raise ValueError(when)
        # What is left unsaid takes its least value at the start and its greatest at the end.
        first = parser.parse(spelled, default=datetime(year, 1, 1))
        last = parser.parse(spelled, default=datetime(year, 12, 31, 23, 59, 59, 999999))
        if first.hour == last.hour:
            last = first
        day_first = parser.parse(spelled, default=datetime(year, 1, 1), dayfirst=True)
        found = first.timestamp(), last.timestamp()
    except (ValueError, OverflowError, OSError) as error:
        raise InvalidInput(
            f"{when[:100]!r} is not a date.", "Write 2026-09-01, yesterday or 3 days ago."
        ) from error
    if day_first != first and "月" not in when and not re.match(r"\d{4}", spelled):
        raise InvalidInput(
            f"{when!r} could be {first:%Y-%m-%d} or {day_first:%Y-%m-%d}.",
            "Write the one you mean.",
        )
    return found
