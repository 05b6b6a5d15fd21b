"""Replace secrets in a text with a marker, and leave every other byte as it is."""

from collections.abc import Iterator
from itertools import takewhile

from gitmem.formats.secrets import commands, http, names, shapes
from gitmem.formats.secrets.scan import Span, compiled
from gitmem.quick_typing import NamedTuple

MARKER = "[REDACTED]"
# Brackets would start a list in YAML, so front matter gets the bare word.
_FRONT_MATTER_MARKER = "REDACTED"

_BLOCK = 256 * 1024
_OVERLAP = 8 * 1024


class Redacted(NamedTuple):
    """A text without its secrets, and the kinds of secret that were taken out."""

    text: str
    kinds: tuple[str, ...]


def redact(text: str) -> Redacted:
    """Replace each secret in `text`. Redacting the result again changes nothing."""
    kinds: dict[str, None] = {}
    # Taking one secret out can uncover another that was joined to it.
    while spans := sorted(_secrets(_with_lf(text)), key=lambda span: (span[0], -span[1])):
        body_start = _front_matter_end(_with_lf(text))
        parts, done = [], 0
        for start, end, kind in spans:
            if start >= done:
                parts += [text[done:start], _FRONT_MATTER_MARKER if start < body_start else MARKER]
                kinds[kind] = None
            done = max(done, end)
        text = "".join([*parts, text[done:]])
    return Redacted(text, tuple(kinds))


def redact_edited(text: str, before: str) -> str:
    """The text without its secrets, given what `redact` made of an earlier version.

    If that had none, only the edited lines and their surroundings need to be searched.
    """
    if len(before) > 2 * _OVERLAP and _FRONT_MATTER_MARKER not in before:
        new, old = text.split("\n"), before.split("\n")
        start, end = _same_chars(new, old), len(text) - _same_chars(new[::-1], old[::-1])
        start, end = max(min(start, end) - _OVERLAP, 0), max(start, end) + _OVERLAP
        around = text[text.rfind("\n", 0, start) + 1 : text.find("\n", end) + 1 or len(text)]
        if not redact(around).kinds:
            return text
    return redact(text).text


def _same_chars(lines: list[str], others: list[str]) -> int:
    """The length of the lines that both start with."""
    same = takewhile(lambda pair: pair[0] == pair[1], zip(lines, others, strict=False))
    return sum(len(line) + 1 for line, _ in same)


def _with_lf(text: str) -> str:
    """Replace each lone CR with LF, since the rules know only LF and CRLF. Offsets stay valid."""
    return compiled(r"\r(?!\n)").sub("\n", text) if "\r" in text else text


def _front_matter_end(text: str) -> int:
    opening = compiled(r"\ufeff?\s*(?:# .*\n\s*)?---+[ \t]*\r?\n").match(text)
    return text.find("\n---", opening.end() - 1) if opening else -1


def _secrets(text: str) -> Iterator[Span]:
    yield from shapes.private_keys(text)
    # Lower-casing a large text at once needs many times its size in memory. Blocks overlap,
    # because a value may be several lines below its name.
    offset = 0
    while offset < len(text):
        following = text.find("\n", offset + _BLOCK) + 1 or len(text)
        block = text[offset : text.find("\n", following + _OVERLAP) + 1 or len(text)]
        for start, end, kind in _in_block(block):
            yield offset + start, offset + end, kind
        offset = following


def _in_block(text: str) -> Iterator[Span]:
    # U+0130 is the one letter whose lower case is longer, which would shift every position.
    lower = text.replace("İ", "I").lower()
    yield from shapes.keys(text)
    yield from http.find(text, lower)
    yield from commands.find(text, lower)
    if named := names.find(text, lower):
        yield from _by_name(text, lower, named)


def _by_name(text: str, lower: str, named: list[names.Name]) -> Iterator[Span]:
    # Most prompts name no secret, and every hook would pay for these imports.
    from gitmem.formats.secrets import assignments, records, sentences

    done = 0
    for name in named:
        if name.start >= done:
            spans = (
                sentences.after_account(text, name)
                or assignments.after(text, name)
                or records.paired(text, name)
                or sentences.around(text, name)
            )
            done = max([done, *(end for _, end, _ in spans)])
            yield from spans
    yield from records.find(text, lower, named)
