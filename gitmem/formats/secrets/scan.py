"""What all rules need: patterns compiled on first use, and where a value starts and ends."""

import re
from collections.abc import Iterator
from functools import cache

from gitmem.quick_typing import Literal, NamedTuple

Span = tuple[int, int, str]  # start, end, and the kind of secret
# How likely a place is to hold a secret. The less likely, the more the value must look like one.
Place = Literal["certain", "likely", "possible"]

# What quoting, a diff, a list or numbered lines put before a line's own text.
MARGIN = r"(?:[> \t+-]|\d{1,6}(?:\t|→|[:|-](?=[ \t]))){0,80}+"
# The start of a string, with the letters that some languages put before the quote.
QUOTE = r"""(?:(?i:[bruefnl@]|br|rb|u8|r\#)(?=["']))?(?:\\?["'`]|[“‘「]|\$\$(?=.{4,99}\$\$))"""

_LOOK_BACK = 200
_SAMPLE_CHARS = 200
_CLOSERS = {"“": "”", "‘": "’", "「": "」"}
_OPENERS = {")": "(", "]": "[", "}": "{"}
_POSSIBLE_END = r"""\\[ nrt"']|\]\(|</[\w:.-]{1,60}>|<br ?/?>|["'`;&,|()\[\]{}]|[^!-~]"""
_NEXT_FIELD = r"(?:amp;)?([A-Za-z_][\w.-]{0,40}(?: [A-Za-z]{2,20}){0,3})([=:])"


class Value(NamedTuple):
    """A value without its quotes. For a long value, `text` is only its beginning."""

    start: int
    text: str
    quote: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def find_all(text: str, hint: str) -> Iterator[int]:
    at = text.find(hint)
    while at >= 0:
        yield at
        at = text.find(hint, at + len(hint))


def starts_word(text: str, at: int) -> bool:
    before = text[max(at - 3, 0) : at]
    escapes = ("\\n", "\\t", "\\r", "%20", "%3D", "%3A", "%22")
    return not _is_letter_or_digit(before[-1:]) or before.endswith(escapes)


def has_digit(value: str) -> bool:
    return any(map(str.isdigit, value))


def words_of(value: str) -> list[str]:
    """The words and numbers of a name in any style."""
    return re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", value)


def line_before(text: str, at: int) -> str:
    return text[max(at - _LOOK_BACK, 0) : at].rpartition("\n")[2].removeprefix("\ufeff")


def line_after(text: str, at: int) -> str:
    return text[at : at + _SAMPLE_CHARS].partition("\n")[0].removesuffix("\r")


def lines(text: str, start: int = 0) -> Iterator[tuple[int, str]]:
    """Each line from `start` on, without its end, and where it starts."""
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield start, text[start:end].rstrip("\r\n")
        start = end


def margin(line: str) -> tuple[int, int]:
    """Where a line's own text starts, and its indentation, which leaves out a line number."""
    found = compiled(MARGIN).match(line)
    before = found[0] if found else ""
    is_numbered = any(map(str.isdigit, before))
    return len(before), len(before.lstrip("> ").lstrip("0123456789") if is_numbered else before)


def read(text: str, at: int) -> Value:
    """The value at `at`. Only its beginning is read, so many names on a long line stay cheap."""
    quote = ""
    if opening := compiled(QUOTE).match(text, at):
        quote = opening[0].lstrip("bruefnlBRUEFNL@8#")
        at = opening.end()
        while len(quote) < 3 and quote[0] in "\"'`" and text.startswith(quote[0], at):
            quote, at = quote + quote[0], at + 1
        # Two quotes are an empty string, unless they are YAML's way to write one.
        if quote == '""' or (quote == "''" and not text[at : at + 1].isalnum()):
            return Value(at, "", quote)
    return read_inside(text, at, quote)


def read_inside(text: str, at: int, quote: str) -> Value:
    """The rest of a string that `quote` opened before `at`."""
    return Value(at, text[at : _end(text, at, quote, at + _SAMPLE_CHARS)], quote)


def whole(text: str, value: Value, kind: str) -> Span:
    """The full span of a secret, of which `value` may hold only the beginning."""
    is_cut = len(value.text) > _SAMPLE_CHARS // 2
    end = _end(text, value.start, value.quote, len(text) + 1) if is_cut else 0
    return value.start, max(end, value.end), kind


def _end(text: str, start: int, quote: str, limit: int) -> int:
    if quote == "$$":
        return max(text.find(quote, start, start + _SAMPLE_CHARS), start)
    if quote:
        closer = _CLOSERS.get(quote, quote[-1])
        inside = rf"[^{closer}{quote[-1]}\\\r\n]"
        if quote[0] == "\\":
            inside += rf"|\\\\\\{closer}|\\[^{closer}\r\n]"
        elif len(quote) == 3:
            inside += rf"|\\[^\r\n]|{closer}(?!{closer * 2})"
        else:
            inside += r"|\\[^\r\n]"
        if quote in "\"'":  # escaped quotes in SQL and in shells
            inside += rf"""|{quote * 2}|'\\''|'"'"'"""
        link = r"(?!\]\()" if "[" in line_before(text, start) else ""
        found = compiled(rf"(?:{link}(?:{inside}))*+").match(text, start, limit)
        # A quote that is never closed must not take the rest of its line.
        if found and (found.end() >= limit - 1 or text.startswith((closer, quote), found.end())):
            return found.end()
    return _bare_end(text, start, limit)


def _bare_end(text: str, start: int, limit: int) -> int:
    """Punctuation belongs to a value unless the surrounding text shows that it ends it."""
    before = line_before(text, start)
    is_variable = before.endswith("=") and before.isupper() and " " not in before
    end, opened = min(limit, len(text)), dict.fromkeys("([{", 0)
    for found in compiled(_POSSIBLE_END).finditer(text, start, limit):
        mark, following = found[0], text[found.end() : found.end() + 1]
        if mark in opened:
            opened[mark] += 1
        elif opened.get(_OPENERS.get(mark, "")):
            opened[_OPENERS[mark]] -= 1
        elif is_variable and mark.isalpha() and _value_continues(text, found.end()):
            continue
        elif _ends_value(mark, following, before) or _starts_field(text, found, before):
            end = found.start()
            break
    trailing = "\"'`\\"
    if not (is_variable and text[end : end + 1] in "\r\n" and ";" not in before):
        is_setting = is_variable or (before.startswith(" ") and before.endswith(": "))
        trailing += ",;" if is_setting else ",;.:"
    trailing += "".join(closer for opener, closer in ("**", "<>") if opener in before)
    trailing += "" if before.rstrip(" ").endswith((":", "=", "：")) else "?"
    return start + len(text[start:end].rstrip(trailing))


def _value_continues(text: str, at: int) -> bool:
    """Whether a few Chinese characters stand inside a value, and not after it."""
    return bool(compiled(r"[^\x00-\x7f，。；、（）]{0,5}\w").match(text, at))


def _ends_value(mark: str, following: str, before: str) -> bool:
    if mark in ('"', "'", "`"):
        is_line_cut = len(before) == _LOOK_BACK
        return before.count(mark) % 2 == 1 or (is_line_cut and not following.isalnum())
    if mark in _OPENERS:
        return _is_open(_OPENERS[mark], mark, before) and not _is_letter_or_digit(following)
    if mark == "](":
        return "[" in before
    if mark == "|":
        return before.lstrip("> \t").startswith("|")
    if mark in (";", "&", ",", "\\ "):
        return False
    if mark.startswith("\\"):
        return any(part in before for part in ('"', "'", "\\n"))
    # Letters with accents, Greek, Cyrillic and currency signs are typed in passwords too.
    return not (mark in "£€§¥" or (mark.isalpha() and mark < "\u0530"))


def _starts_field(text: str, found: re.Match[str], before: str) -> bool:
    """Whether another `name=` follows, as in a query, a connection string or a call."""
    if found[0] not in (";", "&", ",", "\\n"):
        return False
    if not (field := compiled(_NEXT_FIELD).match(text, found.end())):
        return False
    if found[0] == "," and (_is_open("(", ")", before) or _is_open("{", "}", before)):
        return True
    if found[0] == "&" and ("?" in before or "&" in before):
        return field[2] == "="
    words = r"(?:[A-Z]?[a-z]{3,}|[A-Z]{3,}|(?i:db|id|[a-z]{1,2}(?=_))|[ ._-])++\d?"
    return field[2] == "=" and bool(compiled(words).fullmatch(field[1]))


def _is_open(opener: str, closer: str, before: str) -> bool:
    return before.count(opener) > before.count(closer)


def _is_letter_or_digit(character: str) -> bool:
    return character.isascii() and character.isalnum()
