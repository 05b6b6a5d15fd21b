"""`profile.md`: a version, a date, and bullets in four sections, as dsh-plugin-memory has it."""

import re
import time
from collections.abc import Mapping, Sequence

from gitmem.errors import InvalidInput
from gitmem.formats.text import bullet, clip, extend, heading, is_rule, lines, one_line, splice
from gitmem.quick_typing import NamedTuple

ALIASES = {"work": "工作背景", "personal": "个人背景", "focus": "当前关注", "recent": "近期动态"}
SECTIONS = tuple(ALIASES.values())
ENGLISH = dict(zip(SECTIONS, ("Work", "Personal", "Current focus", "Recent"), strict=True))
EMPTY = "(empty)"
BLANK = "# User Memory Profile\n> Last updated:\n> Version: 0\n\n## Memory Block\n" + "\n".join(
    f"## {section}\n{EMPTY}\n" for section in SECTIONS
)

_UPDATED, _VERSION = "Last updated", "Version"


class Profile(NamedTuple):
    """A parsed profile. `sections` always has all four, in order."""

    version: int
    updated: str
    sections: dict[str, list[str]]


class Layout(NamedTuple):
    """The indexes of the lines that gitmem manages. Edits leave all other lines alone."""

    stamps: dict[str, tuple[int, str]]
    headings: dict[str, int]
    bullets: dict[str, list[tuple[range, str]]]
    placeholders: dict[str, list[int]]


def section_name(name: str) -> str:
    """The section that a name or an alias, in any case, stands for."""
    if section := _section(name):
        return section
    choices = ", ".join(f"{alias} ({section})" for alias, section in ALIASES.items())
    raise InvalidInput(f"The profile has no section {clip(name, 40)!r}.", f"Use {choices}.")


def in_english(text: str) -> str:
    """The file, or a commit's subject, with the sections' English titles. Only for showing."""

    def translated(found: re.Match[str]) -> str:
        return found[1] + ", ".join(ENGLISH[section] for section in found[2].split(", "))

    name = f"(?:{'|'.join(SECTIONS)})"
    return re.sub(rf"(?m)(^#+ |profile: )({name}(?:, {name})*)(?=\s*$)", translated, text)


def parse(text: str | None) -> Profile:
    """Read a profile. A missing one is empty, at version 0."""
    found = layout(lines(text or ""))
    digits = found.stamps.get(_VERSION, (0, ""))[1].lstrip("vV")
    return Profile(
        int(digits) if digits.isdecimal() and len(digits) < 19 else 0,
        found.stamps.get(_UPDATED, (0, ""))[1],
        {section: [item for _, item in found.bullets[section]] for section in SECTIONS},
    )


def update(text: str | None, changes: Mapping[str, Sequence[str]], now: float) -> str | None:
    """Set these sections' bullets and raise the version, or return None if nothing changes."""
    before = parse(text)
    changed = text if text and lines(text.strip()) else BLANK
    for name, given in changes.items():
        section = section_name(name)
        known = set(before.sections[section])
        # A caller may give a line with its marker; a bullet that is already there stays as it is.
        wanted = (item if item in known else _without_marker(item) for item in map(one_line, given))
        unique = list(dict.fromkeys(filter(None, wanted)))
        if unique != list(dict.fromkeys(before.sections[section])):
            changed = with_bullets(changed, section, unique)
    if parse(changed).sections == before.sections:
        return None
    return stamped(changed, before.version + 1, timestamp(now))


def timestamp(now: float) -> str:
    """A time in the format of the `Last updated` line."""
    seconds, millis = divmod(round(now * 1000), 1000)
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(seconds))}.{millis:03}Z"


def stamped(text: str, version: int, updated: str) -> str:
    """The profile with this version and, unless it is empty, this date."""
    for label, value in ((_VERSION, str(version)), (_UPDATED, updated)):
        rows = lines(text)
        at, old = layout(rows).stamps.get(label, (None, ""))
        line = [f"> {label}: {value}"]
        if value != old and value and at is not None:
            text = splice(text, {at: line})
        elif value != old and value:
            level, title = heading(rows[0] if rows else "")
            text = splice(text, insert={int(level == 1 and not _section(title)): line})
    return text


def with_bullets(text: str, section: str, wanted: Sequence[str]) -> str:
    """The profile with exactly these bullets in one section. Those that stay keep their lines."""
    found = layout(rows := lines(text))
    if section not in found.headings:
        return extend(text, ["", f"## {section}", *(f"- {b}" for b in wanted)]) if wanted else text
    present, placeholders = found.bullets[section], found.placeholders[section]
    spans = {item: span for span, item in reversed(present)}
    dropped = {at for span, _ in present for at in span} | set(placeholders if wanted else ())
    place = min(dropped, default=found.headings[section] + 1)
    insert = {place: [EMPTY] if present and not wanted and not placeholders else []}
    for item in wanted:
        if item in spans and spans[item].start >= place:
            dropped.difference_update(spans[item])
            place = spans[item].stop
        else:
            insert.setdefault(place, []).append(f"- {item}")
    for at, new in insert.items():
        # Indented prose right below a new bullet would be read as its continuation.
        below = next((row for n, row in enumerate(rows[at:], at) if n not in dropped), "")
        if new and len(_wrapped(["", below], 0)) > 1:
            new.append("")
    return splice(text, dict.fromkeys(dropped, ()), insert)


def layout(rows: Sequence[str]) -> Layout:
    """Find the stamps, section headings, bullets and `(empty)` lines."""
    found = Layout({}, {}, {name: [] for name in SECTIONS}, {name: [] for name in SECTIONS})
    section, depth, in_comment = None, 0, False
    for at, row in enumerate(rows):
        level, title = heading(row)
        if in_comment or row.lstrip().startswith("<!--"):
            in_comment = "-->" not in row and not level
            if not level:
                continue
        if level:
            if _section(title) or level <= depth:
                section, depth = _section(title), level
            if section:
                found.headings.setdefault(section, at)
        elif section is None:
            label, _, value = row.replace("：", ":").replace("*", "").partition(":")
            if (label := label.strip("> \t").capitalize()) in (_UPDATED, _VERSION):
                found.stamps.setdefault(label, (at, value.strip()))
        elif row.strip().lower() == EMPTY:
            found.placeholders[section].append(at)
        elif not is_rule(row.replace("- ", "+ ", 1)) and (item := one_line(bullet(row) or "")):
            span = _wrapped(rows, at)
            item = one_line(" ".join([item, *rows[at + 1 : span.stop]]))
            found.bullets[section].append((span, item))
    return found


def _wrapped(rows: Sequence[str], start: int) -> range:
    """A bullet's lines: its own, and the indented ones that it wraps onto."""
    stop = start + 1
    while stop < len(rows) and rows[stop].startswith((" ", "\t")) and bullet(rows[stop]) is None:
        if rows[stop].strip().lower() in ("", EMPTY) or rows[stop].lstrip()[0] in "#<":
            break
        stop += 1
    return range(start, stop)


def _section(name: str) -> str | None:
    key = name.strip(" \t*:：").lower()
    return key if key in SECTIONS else ALIASES.get(key)


def _without_marker(item: str) -> str:
    return item[2:] if item.startswith(("- ", "* ", "+ ")) else item
