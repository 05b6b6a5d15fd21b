"""The days that a message may mean, and the dates that a model writes for them.

`formats.dates` reads a search query, which looks back and needs one answer. A fact mostly looks
ahead, and "next Monday" has two readings, so here every reading counts.
"""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from gitmem.learn import amounts, facts

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"\b(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_WEEKDAYS = (
    r"\bmon(?:day)?\b|(?:周|星期|礼拜)一",
    r"\btue(?:s|sday)?\b|(?:周|星期|礼拜)二",
    r"\bwed(?:nesday)?\b|(?:周|星期|礼拜)三",
    r"\bthu(?:rs?|rsday)?\b|(?:周|星期|礼拜)四",
    r"\bfri(?:day)?\b|(?:周|星期|礼拜)五",
    r"\bsat(?:urday)?\b|(?:周|星期|礼拜)六|weekend|周末",
    r"\bsun(?:day)?\b|(?:周|星期|礼拜)[日天]|weekend|周末",
)
_OFFSETS = {
    "tomorrow|tmrw?|明[天早晚日]": 1, "day after tomorrow|后天": 2, "大后天": 3,
    "yesterday|last night|昨[天晚日]": -1, "day before yesterday|前天": -2, "fortnight": 14,
}  # fmt: skip
_UNITS = {
    "day|天": relativedelta(days=1),
    "week|wk|周|星期|礼拜": relativedelta(weeks=1),
    "month|月": relativedelta(months=1),
    "quarter|季度": relativedelta(months=3),
    "year|年": relativedelta(years=1),
}
_COUNT = r"\d{1,3}|\b[a-z]+|[一二两三四五六七八九十]{1,3}"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_DATES = (
    r"(?<!\d)(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)",
    r"(?:(?P<year>\d{4}) ?年 ?)?(?P<month>\d\d?) ?月 ?(?P<day>\d\d?) ?[日号]",
    rf"(?P<month>{_MONTH})\.? {_DAY}(?:,? (?P<year>\d{{4}})\b)?",
    rf"\b{_DAY} (?:of )?(?P<month>{_MONTH})(?:,? (?P<year>\d{{4}})\b)?",
)


def meant(message: str, today: date) -> set[date]:
    """The days that a message written `today` may name."""
    text = facts.folded(message)
    days = {today + timedelta(n) for words, n in _OFFSETS.items() if _has(words, text)}
    if _has(r"today|tonight|\beod\b|今[天晚日]", text):
        days.add(today)
    monday = today - timedelta(today.weekday())
    weeks = range(-1 if _has(r"\blast\b|since|上个?(?:周|星期|礼拜)", text) else 0, 2)
    for weekday, words in enumerate(_WEEKDAYS):
        if _has(words, text):
            later = [2] if "下下" in text or "after next" in text else []
            days |= {monday + timedelta(weekday, weeks=week) for week in (*weeks, *later)}
    return days | {*_counted(text, today), *_periods(text, today), *_on_calendar(text, today)}


def without(sentence: str, days: Collection[date]) -> str:
    """The sentence without each date that is one of `days`, and without that day's weekday."""
    for pattern in _DATES:
        for match in list(re.finditer(pattern, sentence, re.IGNORECASE | re.ASCII)):
            if day := next((day for day in days if _is_written(day, match)), None):
                rest = sentence.replace(match[0], " ")
                sentence = re.sub(_WEEKDAYS[day.weekday()], " ", rest, flags=re.I | re.ASCII)
    return sentence


def _has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text, re.ASCII))


def _is_written(day: date, match: re.Match[str]) -> bool:
    written = int(match["year"] or day.year), _month(match["month"]), int(match["day"])
    return written == (day.year, day.month, day.day)


def _month(written: str) -> int:
    return int(written) if written.isdecimal() else _MONTHS.index(written[:3].lower()) + 1


def _count(written: str) -> int:
    return 1 if written in ("a", "an") else max(map(int, amounts.meant(written)), default=0)


def _counted(text: str, today: date) -> Iterator[date]:
    """The ends of a length of time: "in two weeks", 三天前."""
    # 三月 is March, and 三个月 three months.
    text = re.sub("(?<!个)月", " ", text)
    for words, unit in _UNITS.items():
        for written, ago in set(re.findall(rf"({_COUNT}) ?个?(?:{words})s?( ago|以?前)?", text)):
            if 0 < (count := _count(written)) < 400:
                yield today + unit * (-count if ago else count)


def _periods(text: str, today: date) -> Iterator[date]:
    """The first and last day of a period such as "next month", and a week's last working day."""
    firsts = (
        today - timedelta(today.weekday()),
        today.replace(day=1),
        date(today.year, (today.month - 1) // 3 * 3 + 1, 1),
        date(today.year, 1, 1),
    )
    for (words, unit), first in zip([*_UNITS.items()][1:], firsts, strict=True):
        this = rf"(?:this |end of (?:the )?|[这本今]个?)(?:{words})|(?:{words})[底末]"
        for later, pattern in enumerate((this, rf"(?:next |[下明]个?)(?:{words})")):
            if _has(pattern, text):
                start = first + unit * later
                yield from (start, start + unit - timedelta(1))
                yield from [start + timedelta(4)] if unit.weeks else ()


def _on_calendar(text: str, today: date) -> Iterator[date]:
    """Days named by a month, a day's number or both. What is left out may be any that is near."""
    text = re.sub("[一二三四五六七八九十]{1,3}(?=[月日号])", lambda it: str(_count(it[0])), text)
    partial = (
        r"(?<![\d/])(?P<month>\d\d?)/(?P<day>\d\d?)(?![\d/])",
        r"(?<![\d/])(?P<day>\d\d?)/(?P<month>\d\d?)(?![\d/])",
        r"(?<!\d)(?P<day>\d\d?)(?:(?:st|nd|rd|th)\b| ?号)",
        rf"(?:until|till|through|of|in|by|from) (?P<month>{_MONTH})",
        r"(?<!\d)(?P<month>\d\d?) ?月",
    )
    for pattern in (*_DATES, *partial):
        for match in {it[0]: it for it in re.finditer(pattern, text, re.ASCII)}.values():
            with suppress(ValueError):
                yield from _completed(match.groupdict(), today)
        text = re.sub(pattern, " ", text, flags=re.ASCII) if pattern in _DATES else text


def _completed(parts: dict[str, str], today: date) -> list[date]:
    if "month" in parts:
        years = [int(parts["year"])] if parts.get("year") else range(today.year - 1, today.year + 2)
        months = [date(year, _month(parts["month"]), 1) for year in years]
    else:
        months = [today + relativedelta(months=later) for later in (-1, 0, 1)]
    # relativedelta takes day 31 as the last day of a shorter month.
    numbers = [int(parts["day"])] if "day" in parts else [1, 31]
    return [month + relativedelta(day=number) for month in months for number in numbers]
