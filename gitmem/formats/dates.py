"""The grammar of dates in English and Chinese, by the user's local calendar.

`spans` finds a date inside a query. `days` and `age` read a value that is only a date, such as
that of `--since`, so they also take words that would be ambiguous in a sentence.
"""

import re
from datetime import date, datetime, timedelta

Span = tuple[float, float]
_Days = tuple[date, date]  # the first day, and the day after the last

# A date without a year may be in any of this many years.
_YEARS_BACK = 10

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    name: number
    for number, full in enumerate(_NAMES.split(), 1)
    for name in (full, full[:3], full[:4] if number == 9 else full)
}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMERALS = "一二三四五六七八九"
_COUNTS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_CHINESE_WEEKDAYS = "一二三四五六日"
_UNITS = {"天": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month", "年": "year"}
_LENGTHS = {"day": 1, "week": 7, "month": 30, "year": 365}
_SECONDS = {
    "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800, "mo": 2592000, "y": 31536000,
    "秒": 1, "分钟": 60, "小时": 3600, "天": 86400, "周": 604800, "星期": 604800, "礼拜": 604800,
    "月": 2592000, "年": 31536000,
}  # fmt: skip
_NAMED = {
    "day before yesterday": ("day", 2),
    "yesterday": ("day", 1),
    "last night": ("day", 1),
    "today": ("day", 0),
    "this morning": ("day", 0),
    "大前天": ("day", 3),
    "前天": ("day", 2),
    "昨天": ("day", 1),
    "昨日": ("day", 1),
    "昨晚": ("day", 1),
    "今天": ("day", 0),
    "今早": ("day", 0),
    "去年": ("year", 1),
    "今年": ("year", 0),
}
# After these, a date's first character belongs to the previous word: 版本周期 has no 本周.
_ENDS_WORD = {
    "前": "当目之以提此先从",
    "本": "版脚成日文基样副根原账",
    "上": "加线以马早晚网向会",
    "去": "过失减除",
}
# How many days or weeks back "a few" reaches.
_FEW = 6
_N = "([0-9]{1,2}|[一二三四五六七八九十两]{1,3})"
_DAY = r"([0-9]{1,2})(?:st|nd|rd|th)?"
_YEAR = r"((?:19|20)[0-9]{2})"
_AGE = (
    rf"(\d{{1,4}}|last|an?|{'|'.join(_COUNTS)}|上|[{_NUMERALS}十两]{{1,3}})[ .]*个?"
    r"(mo(?=nth|\b)|[smhdwy]|秒|分钟|小时|天|周|星期|礼拜|月|年(?=以?前))"
    r"(?:ec(?:ond)?|in(?:ute)?|our|ay|eek|nth|ear)?s?[ .]*(ago|以?前)?"
)


def spans(text: str, now: float) -> tuple[list[Span], str]:
    """The spans of time that `text` names, and the text without the words that name them."""
    lowered = text.lower()
    if len(lowered) != len(text):
        text = lowered
    if not (found := _find(lowered, now)):
        return [], text
    named, (start, end) = found
    return [(midnight(a), midnight(b)) for a, b in named], f"{text[:start]} {text[end:]}"


def days(text: str, now: float) -> _Days | None:
    """The latest days that the whole of a lower-case text names, or None."""
    today = date.fromtimestamp(now)
    for weekday, (name, chinese) in enumerate(zip(_WEEKDAYS, _CHINESE_WEEKDAYS, strict=True)):
        if text == name[:3] or re.fullmatch(
            f"{name}|(?:周|星期|礼拜){chinese}", text.replace("天", "日")
        ):
            return _back(today, "day", (today.weekday() - weekday) % 7)
    text = re.sub("^今(?=[个周星月])", "本", text.replace("last.", "last "))
    # In a sentence, a month or a year counts only after a word such as "in".
    for phrase in (text, f"in {text}"):
        if found := _find(phrase, now):
            named, (start, end) = found
            rest = f"{phrase[:start]} {phrase[end:]}".split()
            if {"a", "the", "in", "on", "during", "since", "以来"}.issuperset(rest):
                return named[0]
    return None


def age(text: str) -> int | None:
    """The seconds in a lower-case text such as "two hours ago", "3d" or 三天前, or None."""
    match = re.fullmatch(_AGE, text)
    return _seconds(match) if match else None


def midnight(day: date) -> float:
    """When a local day begins."""
    return datetime(day.year, day.month, day.day).timestamp()


# Each reader first looks for a plain substring, because compiling its pattern is most of the cost.
_Found = tuple[list[_Days], tuple[int, int]] | None


def _find(text: str, now: float) -> _Found:
    today = date.fromtimestamp(now)
    readers = _numeric, _chinese, _english, _year, _named, _english_relative, _chinese_relative
    found = next(filter(None, (read(text, today) for read in readers)), None) or _ago(text, now)
    if found:
        named, (start, end) = found
        if text.endswith("since ", 0, start) or text.startswith("以来", end):
            return [(named[0][0], today + timedelta(1))], (start, end)
    return found


def _numeric(text: str, today: date) -> _Found:
    if "20" not in text:
        return None
    pattern = r"(?<![0-9./-])(20[0-9]{2})[-/.]([0-9]{1,2})(?:[-/.]([0-9]{1,2}))?(?![0-9])"
    match = re.search(pattern, text)
    if not match and ("since 20" in text or "on 20" in text):  # without a cue it could be an id
        match = re.search(r"(?:\bon |(?<=since ))(20[0-9]{2})([0-9]{2})([0-9]{2})\b", text)
    if not match or ("." in match[0] and not match[3]):  # 2024.1 is a version
        return None
    named = _calendar(today, match[1], int(match[2]), int(match[3] or 0))
    return (named, match.span()) if named else None


def _chinese(text: str, today: date) -> _Found:
    if "月" not in text:
        return None
    match = re.search(rf"(?:([0-9]{{4}}|去|今) ?年 ?)?{_N} ?月份? ?(?:{_N} ?[日号])?", text)
    if not match:
        return None
    year = {"去": str(today.year - 1), "今": str(today.year)}.get(match[1], match[1])
    named = _calendar(today, year, _number(match[2]), _number(match[3] or "0"))
    return (named, match.span()) if named else None


def _english(text: str, today: date) -> _Found:
    present = set(re.findall(r"\w+", text))
    if names := "|".join(sorted(present & _MONTHS.keys())):
        cues = "in|on|during|last|early|late"
        pattern = rf"\b(?:({cues}) )?(?:{_DAY} (?:of )?)?({names})\b\.?(?: {_DAY}\b)?"
        for match in re.finditer(rf"{pattern}(?:,? ?{_YEAR}\b)?", text):
            cue, before, month, after, year = match.groups()
            named = _calendar(today, year, _MONTHS[month], int(before or after or 0))
            is_verb = match[0] == f"{before} may"
            since = text.endswith("since ", 0, match.start())
            if named and (cue or since or after or year or (before and not is_verb)):
                return named, match.span()
    for weekday, name in enumerate(_WEEKDAYS):
        pattern = rf"(?:\blast |(?<=since ))(?:{name}|{name[:3]}\b)|\bon {name}"
        if present & {name, name[:3]} and (hit := re.search(pattern, text)):
            return [_back(today, "day", (today.weekday() - weekday - 1) % 7 + 1)], hit.span()
    return None


def _year(text: str, today: date) -> _Found:
    if "in 20" not in text and not ("20" in text and "年" in text):
        return None
    if not (match := re.search(r"\bin (20[0-9]{2})\b(?! ?ms\b)|(20[0-9]{2}) ?年", text)):
        return None
    year = int(match[1] or match[2])
    return [(date(year, 1, 1), date(year + 1, 1, 1))], match.span()


def _named(text: str, today: date) -> _Found:
    for phrase, (unit, count) in _NAMED.items():
        if (at := text.find(phrase)) >= 0 and _stands_alone(text, at, at + len(phrase)):
            return [_back(today, unit, count)], (at, at + len(phrase))
    return None


def _stands_alone(text: str, start: int, end: int) -> bool:
    """Whether text[start:end] is a word of its own, unlike `today` in `date.today()`."""
    before, after = text[start - 1 : start] or " ", text[end : end + 1] or " "
    if not text[start].isascii():
        return before not in _ENDS_WORD.get(text[start], "")
    joined = any(each.isascii() and each.isalnum() for each in (before, after))
    return not (joined or before in "._" or after in "(_")


def _english_relative(text: str, today: date) -> _Found:
    if any(unit in text for unit in _LENGTHS):
        amount = r"(?:(last|past|this) )?(?:(couple of|\w{1,5}) )?"
        pattern = rf"\b{amount}(day|week|month|year)(?:s|end)?\b(?! of\b)( ago)?"
        for match in re.finditer(pattern, text):
            which, word, unit, ago = match.groups()
            if word in ("last", "past", "this"):
                which, word = word, None
            count = _number(word) if word else 0
            if word in ("few", "couple of") and (ago or which):
                return [_recent(today, unit, _FEW)], match.span()
            if ago and count:
                return [_back(today, unit, count)], match.span()
            if which and (count or (which == "past" and not word)):
                return [_recent(today, unit, count or 1)], match.span()
            if which and not word:
                return [_back(today, unit, int(which == "last"))], match.span()
    return None


def _chinese_relative(text: str, today: date) -> _Found:
    if any(unit in text for unit in _UNITS):
        units = "个?(天|周(?!期)|星期|礼拜|月|年)"
        weekday = "([一二三四五六日](?![下些起共直志])|(?<=[期拜])天|天$)?末?"
        hit = re.search(f"(上上|上|这|本)(?!天){units}{weekday}", text)
        if hit and _stands_alone(text, *hit.span()):
            first, last = _back(today, _UNITS[hit[2]], hit[1].count("上"))
            if hit[3] and _UNITS[hit[2]] == "week":
                first += timedelta(_CHINESE_WEEKDAYS.index(hit[3].replace("天", "日")))
                last = first + timedelta(1)
            return [(first, last)], hit.span()
        if "几" in text and (hit := re.search(f"(?:最近|过去|[前这近])几{units}|几(天)前", text)):
            return [_recent(today, _UNITS[hit[1] or hit[2]], _FEW)], hit.span()
        if hit := re.search(f"(最近|过去|近|这)? ?{_N} ?{units}(以?前)?", text):
            if hit[4]:
                return [_back(today, _UNITS[hit[3]], _number(hit[2]))], hit.span()
            if hit[1]:
                return [_recent(today, _UNITS[hit[3]], _number(hit[2]))], hit.span()
    return None


def _ago(text: str, now: float) -> _Found:
    """The day meant by an age that no other reader matches: "3 hours ago", "2w ago"."""
    if not any(sign in text for sign in (" ago", ".ago", "秒前", "分钟前", "小时前")):
        return None
    for match in re.finditer(rf"(?<![a-z0-9.]){_AGE}(?![a-z])", text):
        if match[3]:
            day = date.fromtimestamp(max(now - _seconds(match), 2 * 86400))
            return [_back(day, "day", 0)], match.span()
    return None


def _seconds(age: re.Match[str]) -> int:
    count = int(age[1]) if age[1].isdecimal() else _number(age[1]) or 1
    return count * _SECONDS[age[2]]


def _calendar(today: date, year: str | None, month: int, day: int) -> list[_Days]:
    """A day, or with day 0 a month, in each year that it may mean."""
    found = []
    for number in [int(year)] if year else range(today.year, today.year - _YEARS_BACK, -1):
        try:
            first = date(number, month, day or 1)
        except ValueError:
            continue
        if 1971 <= number <= 2999 and (year or first <= today):
            found.append((first, first + timedelta(1) if day else _month(first, 1)))
    return found


def _back(today: date, unit: str, count: int) -> _Days:
    """The calendar day, week, month or year that lies `count` before the present one."""
    if unit == "year":
        year = today.year - min(count, 50)
        return date(year, 1, 1), date(year + 1, 1, 1)
    if unit == "month":
        return _month(today, -count), _month(today, 1 - count)
    first = today - timedelta(count if unit == "day" else today.weekday() + 7 * count)
    return first, first + timedelta(_LENGTHS[unit])


def _recent(today: date, unit: str, count: int) -> _Days:
    return today - timedelta(min(_LENGTHS[unit] * count, 365 * 50)), today + timedelta(1)


def _month(day: date, later: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + later, 12)
    return date(year, month + 1, 1)


def _number(word: str) -> int:
    """A count below 100 in digits, English or Chinese; 0 for any other word."""
    if word.isascii():
        if word.isdigit():
            return int(word) if len(word) < 3 else 0
        return _COUNTS.index(word) + 1 if word in _COUNTS else int(word == "a")
    tens, ten, ones = word.replace("两", "二").rpartition("十")
    value = _NUMERALS.find(ones) + 1 if len(ones) == 1 else 0
    return value + 10 * (_NUMERALS.find(tens) + 1) if ten else value
