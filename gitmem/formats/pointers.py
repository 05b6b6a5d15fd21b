"""`MEMORY.md`: one pointer a topic, among whatever else a person wrote there."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from itertools import filterfalse

from gitmem.formats import names, topic
from gitmem.formats.private import without_private
from gitmem.formats.text import bullet, clip, heading, lines, one_line, splice
from gitmem.quick_typing import NamedTuple

HEADING = "# Memory Index"
MAX_CHARS = 150
_MIN_TITLE = 20
# Matches most pointers, and nothing else, many times faster than `parse_line` reads them.
_PLAIN = r"- \[[^\]\\]*\]\((?!MEMORY\.|profile\.|[\d-]{10}\.)[\w-]+(?:/[\w-]+)*\.md\)"
_ESCAPES = {ord(char): "\\" + char for char in "\\[]"}


class Pointer(NamedTuple):
    """One line of the index: `- [title](path) — summary`."""

    title: str
    path: str
    summary: str


def parse(text: str | None) -> list[Pointer]:
    """The pointers in order, one a path. Of duplicates the last, and so newest, counts."""
    found: dict[str, Pointer] = {}
    for pointer in filter(None, map(parse_line, lines(text or ""))):
        found.pop(names.fold(pointer.path), None)
        found[names.fold(pointer.path)] = pointer
    return list(found.values())


def parse_line(line: str) -> Pointer | None:
    """The pointer on this line: a list item that starts with a link to a topic."""
    item = bullet(line) or ""
    if not item.startswith("["):
        return None
    # Mask escaped brackets with text of the same length, so that positions stay valid.
    middle = item.replace("\\\\", "__").replace("\\]", "__").find("](")
    link = _link(item[middle + 2 :]) if middle > 0 else None
    if link is None:
        return None
    path = unicodedata.normalize("NFC", link[0].removeprefix("./"))
    if not path.lower().endswith(".md") or names.unsafe(path) or names.kind(path) != "topic":
        return None
    parts = item[1:middle].split("\\\\")
    title = "\\".join(part.replace("\\[", "[").replace("\\]", "]") for part in parts)
    summary = link[1].strip()
    for dash in ("——", "—", "–", "-- ", "- ", ":", "："):
        if summary.startswith(dash):
            return Pointer(title, path, summary[len(dash) :].lstrip())
    return Pointer(title, path, summary)


def prose(text: str) -> str:
    """What people wrote beside the pointers, with its headings. "" if there are only headings."""
    others = filterfalse(re.compile(_PLAIN).match, lines(topic.standing(text)))
    rows = [row for row in others if not parse_line(row)]
    if all(heading(row)[0] or not row.strip() for row in rows):
        return ""
    return "\n".join(row for row in rows if row.strip() != HEADING).strip()


def render(pointer: Pointer) -> str:
    """The pointer's line. The summary is cut to fit, then the title, and never the path."""
    target = _target(pointer.path)
    room = max(MAX_CHARS - len(f"- []({target})"), _MIN_TITLE)
    title = clip(one_line(pointer.title), room)
    while len(title.translate(_ESCAPES)) > room:
        title = clip(title, len(title) - 1)
    link = f"- [{title.translate(_ESCAPES)}]({target})"
    summary = clip(one_line(pointer.summary), MAX_CHARS - len(f"{link} — "))
    return f"{link} — {summary}" if summary.strip("…") else link


def derive(path: str, topic_text: str, index_line: str | None = None) -> str:
    """The line for a topic. `index_line` is a whole pointer, or only a summary, to use instead."""
    # Remove private spans first, because clipping the line could cut off their tags.
    parsed = topic.parse(without_private(topic_text), path)
    given = one_line(without_private(index_line or ""))
    whole = parse_line(given) or parse_line(f"- {given}")
    title, summary = (whole.title, whole.summary) if whole else ("", given.removeprefix("- "))
    summary = summary or parsed.description or topic.summary(topic_text)
    return render(Pointer(title or parsed.title, path, summary))


def put(text: str | None, path: str, line: str) -> str:
    """The index with this line as the topic's only pointer: in its place, else at the end."""
    return assign(text, {path: " ".join(line.splitlines())})


def remove(text: str | None, path: str) -> str:
    """The index without any pointer to this topic."""
    return splice(text or "", dict.fromkeys(_places(text or "", [path]), ()))


def line_of(text: str | None, path: str) -> str | None:
    """The line that points to this topic, as it is written."""
    places = _places(text or "", [path])
    return lines(text or "")[max(places)] if places else None


def by_path(text: str | None) -> dict[str, str]:
    """Each pointer's line as it is written, by the path it gives. Of duplicates the last counts."""
    return {pointer.path: line for line in lines(text or "") if (pointer := parse_line(line))}


def assign(text: str | None, wanted: Mapping[str, str | None]) -> str:
    """The index with these topics' pointers set, or for None removed, in one pass.

    Paths that differ only by case share one line. Setting one wins over removing another.
    """
    text = text or f"{HEADING}\n"
    pending = {names.fold(path): line for path, line in sorted(wanted.items()) if line}
    places = reversed(_places(text, wanted).items())
    replace = {at: [pending.pop(key)] if key in pending else [] for at, key in places}
    return splice(text, replace, {len(lines(text)): list(pending.values())})


def refresh(line: str, old_text: str, new_text: str) -> str:
    """Update the parts of a pointer that were derived from the topic's old text."""
    pointer = parse_line(line)
    if pointer is None:
        return line
    old, new = (derive(pointer.path, text) for text in (old_text, new_text))
    if line == old:
        return new
    if line == derive(pointer.path, old_text, pointer.summary):
        return derive(pointer.path, new_text, pointer.summary)
    return line


def renamed(line: str, path: str, topic_text: str) -> str:
    """The pointer of a topic that moved to `path`. A title taken from its name changes too."""
    pointer = parse_line(line)
    if pointer is None:
        return line
    old, new = (topic.parse(topic_text, each).title for each in (pointer.path, path))
    return render(Pointer(new if pointer.title == old else pointer.title, path, pointer.summary))


def _places(text: str, paths: Iterable[str]) -> dict[int, str]:
    """The folded path of each pointer to one of these topics, by its line's index."""
    keys = set(map(names.fold, paths))
    # For a single topic, a substring test avoids parsing thousands of lines at each write.
    needle = min(keys) if len(keys) == 1 else ""
    if "%" not in text and needle not in names.fold(text):
        return {}
    return {
        at: key
        for at, line in enumerate(lines(text))
        if ("%" in line or needle in names.fold(line))
        and (pointer := parse_line(line))
        and (key := names.fold(pointer.path)) in keys
    }


def _link(rest: str) -> tuple[str, str] | None:
    """A link's target and what follows the link, given what follows its `](`."""
    if rest.startswith("<"):
        target, closed, after = rest[1:].partition(">)")
        return (target, after) if closed else None
    # Targets with raw spaces and brackets are common, so the extension marks the end.
    end = rest.replace(".MD)", ".md)").find(".md)") + 3
    target = rest[:end].lstrip()
    if end < 3 or "](" in target:
        return None
    if "%" in target:
        from urllib.parse import unquote

        target = unquote(target)
    return target, rest[end + 1 :]


def _target(path: str) -> str:
    if not path.isprintable() or any(char in path for char in "<>\\") or "  " in path:
        from urllib.parse import quote

        return quote(path)
    return f"<{path}>" if any(char in path for char in " ()%") else path
