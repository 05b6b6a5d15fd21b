"""Encoding, lines and Markdown basics. Edits keep a file's line ends and byte-order mark."""

import re
from collections.abc import Mapping, Sequence

from gitmem.errors import InvalidInput

BOM = "\ufeff"

# Control characters would reach a terminal as commands.
_CONTROLS = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), ord(BOM)], " ")


def decode(data: bytes, name: str) -> str:
    """A file's text, byte-order mark included, so that it encodes to the same bytes."""
    try:
        text = data.decode("utf-8")
    except UnicodeDecodeError as error:
        cause = f"{name} is not UTF-8 text (byte {error.start})."
        raise InvalidInput(cause, "Save it as UTF-8.") from None
    if "\0" in text:
        raise InvalidInput(f"{name} is not UTF-8 text: it holds a NUL byte.", "Save it as UTF-8.")
    return text


def encode(text: str, name: str) -> bytes:
    """The bytes to store for a text, which `decode` gives back."""
    if "\0" in text:
        raise InvalidInput(f"{name} is not text: it holds a NUL character.", "Remove it.")
    try:
        return text.encode("utf-8")
    except UnicodeEncodeError as error:
        cause = f"{name} is not valid Unicode (character {error.start})."
        raise InvalidInput(cause, "Give it as UTF-8.") from None


def decode_lenient(data: bytes | None) -> str:
    """Text from bytes that may be damaged or missing. Invalid bytes become U+FFFD."""
    return data.decode("utf-8", "replace") if data else ""


def encode_lenient(text: str) -> bytes:
    """UTF-8 bytes for any string. Lone surrogates become "?"."""
    return text.encode("utf-8", "replace")


def well_formed(text: str) -> str:
    """The text with "?" for each lone surrogate, which JSON, argv and file names can contain.

    Call it where such text enters gitmem, so that later code can encode it.
    """
    return text if text.isascii() else encode_lenient(text).decode()


def counted(number: int, noun: str) -> str:
    """Such as "1 note" or "5,000 notes"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def one_line(text: str) -> str:
    """The text with each run of white space and control characters made one space."""
    return " ".join((text if text.isprintable() else text.translate(_CONTROLS)).split())


def clip(text: str, limit: int) -> str:
    """At most `limit` characters, the last being … if any were cut."""
    if len(text) <= limit:
        return text
    return text[: limit - 1].rstrip() + "…" if limit > 0 else ""


def lines(text: str) -> list[str]:
    """The lines, without byte-order mark or line ends. As in Markdown: LF, CRLF or CR."""
    found = text.removeprefix(BOM).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return found if found[-1] else found[:-1]


def ended_lines(text: str) -> list[str]:
    """The same lines as `lines`, each with its own line end."""
    return re.findall(r"[^\r\n]*+(?:\r\n?|\n)|.+", text.removeprefix(BOM))


def line_end(text: str) -> str:
    """The line end that this text uses, going by its first line."""
    first = re.search(r"\r\n?|\n", text)
    return first[0] if first else "\n"


def splice(
    text: str,
    replace: Mapping[int, Sequence[str]] | None = None,
    insert: Mapping[int, Sequence[str]] | None = None,
) -> str:
    """Replace some lines and insert before others, by index; every other byte stays.

    Inserting at the number of lines appends.
    """
    replace, insert, end = replace or {}, insert or {}, line_end(text)
    result: list[str] = []
    for at, line in enumerate([*ended_lines(text), ""]):
        if at in insert or at in replace:
            new = [*insert.get(at, ()), *replace.get(at, ())]
            if new and result and not result[-1].endswith(("\n", "\r")):
                result.append(end)
            result += [each + end for each in new]
        if at not in replace:
            result.append(line)
    return (BOM if text.startswith(BOM) else "") + "".join(result)


def extend(text: str, new: Sequence[str]) -> str:
    """The text with these lines added at its end."""
    return splice(text, insert={len(lines(text)): new})


def heading(line: str) -> tuple[int, str]:
    """A Markdown heading's level and words; level 0 for any other line."""
    marked = line.lstrip(" ")
    rest = marked.lstrip("#")
    level = len(marked) - len(rest)
    if not 1 <= level <= 6 or len(line) - len(marked) > 3 or rest[:1].strip():
        return 0, ""
    words = rest.strip()
    unclosed = words.rstrip("#")
    return level, unclosed.rstrip() if unclosed.endswith(" ") else words


def bullet(line: str) -> str | None:
    """What follows a list marker (`-`, `*`, `+`, `•`, `1.`), or None if the line has none."""
    marker, *rest = line.split(None, 1) or [""]
    numbered = marker.endswith((".", ")")) and marker[:-1].isdecimal() and len(marker) <= 4
    if numbered or marker in ("-", "*", "+", "•"):
        return rest[0] if rest else ""
    return None


def is_table_rule(line: str) -> bool:
    """Whether this is the line below a table's header, such as `|---|:-:|`."""
    return "|" in line and "-" in line and not line.strip("|-: \t")


def is_rule(line: str) -> bool:
    """Whether the line only draws a rule, or underlines a heading."""
    marks = "".join(line.split())
    return len(marks) >= 3 and marks[0] in "-*_=" and not marks.strip(marks[0])


def listing(items: Sequence[str], limit: int = 3) -> str:
    """A few names, and how many more there are."""
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + more
