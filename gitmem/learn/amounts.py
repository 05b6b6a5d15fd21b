"""The numbers in a text, however they are written: 10k, 两百, twenty-five, 3pm."""

import re
from collections.abc import Iterator

from gitmem.language import wording
from gitmem.learn import facts

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {
    **{word: value for value, word in enumerate(_SMALL.split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    **{numeral: value for numeral, value in wording.NUMERALS.items() if value < 10},
}
_SCALES = {
    "十": 10, "dozen": 12, "百": 100, "hundred": 100, "千": 1000, "thousand": 1000, "k": 1000,
    "万": 10**4, "w": 10**4, "million": 10**6, "m": 10**6, "亿": 10**8, "billion": 10**9,
}  # fmt: skip
_PHRASES = {"half an hour": 30, "半小时": 30, "半个小时": 30, "点半": 30, "noon": 12, "中午": 12}


def in_digits(text: str) -> set[str]:
    """Single digits are left out, since they may stand for a word: "twice", "Monday"."""
    runs = map(int, re.findall(r"\d{1,100}", _without_commas(text)))
    return {str(number) for number in runs if number > 9}


def meant(text: str) -> set[str]:
    """Each number that a text states, in the digits with which a model may write it."""
    lowered = _without_commas(facts.folded(text))
    values = [*_spelled(lowered), *(n for phrase, n in _PHRASES.items() if phrase in lowered)]
    afternoon = r"(?<![\d:])(\d\d?)(?::\d\d)? ?pm|(?:下午|晚上|傍晚) ?(\w{1,2}?) ?[点:]"
    hours = (" ".join(match) for match in re.findall(afternoon, lowered))
    values += [hour + 12 for written in hours for hour in _spelled(written)]
    # A version that is joined to its name loses its dot: "py311".
    minors = " ".join(re.findall(r"[a-z]{2}\d(\d\d)(?![\da-z])", lowered))
    return in_digits(f"{text} {minors}") | set(map(str, values))


def _without_commas(text: str) -> str:
    return re.sub(r",(?=\d{3})", "", text)


def _spelled(lowered: str) -> Iterator[int]:
    """The value of each run of number words."""
    run: list[str] = []
    for token in re.findall(r"\d{1,15}(?:\.\d{1,6})?|[a-z]+|[^\s-]", f"{lowered} ;"):
        if token[0].isdecimal() and run:
            yield _value(run)
            run = []
        # A letter is a scale only after a number.
        is_scale = token in _SCALES and (run or token not in "kwm")
        if is_scale or token in _VALUES or token[0].isdecimal():
            run.append(token)
        elif run and (token, run[-1]) != ("and", "hundred"):
            yield _value(run)
            run = []


def _value(run: list[str]) -> int:
    parts: list[float] = []
    for token in run:
        if scale := _SCALES.get(token):
            # A scale multiplies all the smaller parts before it: 三百五十万.
            smaller = 0.0
            while parts and parts[-1] < scale:
                smaller += parts.pop()
            parts.append((smaller or 1) * scale)
        else:
            parts.append(_VALUES[token] if token in _VALUES else float(token))
    # Chinese leaves out the last scale: 三千五 is 3,500.
    if len(run) > 2 and run[-1] in wording.NUMERALS and run[-1] != "十" and run[-2] in "百千万":
        parts[-1] *= _SCALES[run[-2]] // 10
    return round(sum(parts))
