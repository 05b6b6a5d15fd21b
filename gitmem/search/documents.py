"""What a root's file contributes to the search index: its items, redacted, and their passages."""

import json
import zlib
from collections.abc import Iterator
from datetime import date
from functools import lru_cache

from gitmem.formats import daily, mentions, names, path_rules, pointers, topic
from gitmem.formats.dates import midnight
from gitmem.formats.private import without_private
from gitmem.formats.redact import redact, redact_edited
from gitmem.formats.text import lines, well_formed
from gitmem.home import disk, scopes
from gitmem.quick_typing import NamedTuple
from gitmem.search import traits
from gitmem.search.tables import PART_GAP
from gitmem.search.traits import Traits

# A longer text is indexed in parts, so that ranking and excerpts cost the same for any item.
PASSAGE_CHARS = 3000


class Item(NamedTuple):
    """One thing that a search can find."""

    kind: str
    key: str
    label: str  # says what the item is about: searched with each of its passages
    text: str
    struck: str = ""
    time: float | None = None  # None for a note, whose time is its file's
    cuts: tuple[int, ...] = ()  # the lengths of an exchange's question and answer
    title: str = ""
    cues: str = ""  # one a line
    traits: Traits = Traits()
    expires: str = ""

    @property
    def version(self) -> str:
        data = f"{self.label if self.time is None else self.cuts}\0{self.text}".encode()
        return f"{zlib.crc32(data):08x}{len(data):x}"


class Contents(NamedTuple):
    """A file's items, what else is shown about it (as JSON), and what is wrong with it."""

    items: list[Item]
    about: str = "{}"
    problem: str = ""
    digest: str = ""  # of a topic's words


def contents(scope: str, path: str, text: str, before: str = "") -> Contents:
    """Read one file. Raises InvalidInput if none of it can be used.

    `before` is its previous version, redacted, which spares searching all of it for secrets.
    """
    # Editors and sync tools keep deleted notes and old versions in hidden folders.
    if "/." in f"/{path}":
        return Contents([])
    if scope == "team" and names.kind(path) not in ("topic", "index"):
        return Contents([], problem=f"{path} is not read: team notes are topics. Rename it.")
    if scope in scopes.CONVERSATIONS:
        return _conversation(text)
    return _note(scope, path, text, before)


def _note(scope: str, path: str, text: str, before: str) -> Contents:
    kind, name = names.kind(path), names.topic_name(path)
    text = redacted(without_private(text), before)
    if kind == "daily":
        entries = [
            Item(kind, name, "", entry, traits=traits.of_note(entry))
            for entry in daily.entries(text)
        ]
        return Contents(entries, json.dumps({"title": name}))
    if kind == "index":
        return _index_prose(name, text)
    note = topic.parse(text, path)
    title, description = _clean(note.title), _clean(note.description)
    tags = [_clean(tag) for tag in note.tags]
    subject = names.topic_name(names.conflict_of(path) or path)
    label = " ".join(dict.fromkeys([subject, title, description, *tags]))
    struck = "\n".join(filter(topic.is_struck, lines(note.body))) if "~~" in text else ""
    standing = "\n".join(lines(topic.standing(note.body))).strip("\n")
    summary = description or topic.summary(text)[:200]
    about = {"title": title, "description": summary, "tags": tags, "pinned": note.pinned}
    problem = _clean(
        note.front_matter_error and f"The header of {path} is ignored: {note.front_matter_error}."
    )
    item = Item(
        kind, name, label, standing or description, struck, title=title, expires=note.expires
    )
    cues = tuple(filter(None, map(_clean, note.cues)))
    item = item._replace(cues="\n".join(cues), traits=traits.of_note(item.text))
    named = mentions.paths(f"{title}\n{description}\n{item.text}")
    if rules := path_rules.of_topic(map(_clean, note.paths), named, is_global=scope == "global"):
        about["files"] = rules
    # Spacing and line ends do not count, since a checkout or a formatter may change them.
    digest = disk.key(" ".join(item.text.split()))
    about |= {"cues": cues, "expires": note.expires}
    return Contents([item], json.dumps(about), problem, digest)


def _index_prose(name: str, text: str) -> Contents:
    """What people wrote in `MEMORY.md` beside its pointers, which only repeat their topics."""
    # Redacting this long file is slow, so the session-start hook takes the result from here.
    about = json.dumps({"title": name, "redacted": text}, ensure_ascii=False)
    prose = pointers.prose(text)
    return Contents([Item("index", name, "", prose)] if prose else [], about)


def _conversation(text: str) -> Contents:
    from gitmem.formats import conversation

    parsed = conversation.parse(text)
    titles = [_clean(title) for title, _ in parsed.titles]
    items: list[Item] = []
    code = {}
    texts = [[*map(_clean, (it.question, it.answer, it.annotation))] for it in parsed.exchanges]
    for exchange, parts, following in zip(
        parsed.exchanges, texts, [*texts[1:], ["", ""]], strict=False
    ):
        # Only the first exchange gets the titles; otherwise every exchange would match them.
        label = "" if items else " ".join(dict.fromkeys(titles))
        key, cuts = well_formed(exchange.id), (len(parts[0]), len(parts[1]))
        item = Item("exchange", key, label, PART_GAP.join(parts), "", exchange.time, cuts)
        judged = traits.of_exchange(parts[0], parts[1], parts[2], (following[0], following[1]))
        items.append(item._replace(traits=judged))
        if exchange.branch or exchange.commit:
            code[key] = _clean(exchange.branch), _clean(exchange.commit)
    about = {"titles": titles, "session": parsed.session, "harness": parsed.harness, "code": code}
    return Contents(items, json.dumps(about | {"title": titles[-1] if titles else ""}))


def passages(text: str) -> Iterator[tuple[int, int]]:
    """Where each passage starts and stops: at a paragraph if one is near, else a line or word."""
    start = 0
    while len(text) - start > PASSAGE_CHARS:
        low, high = start + PASSAGE_CHARS // 2, start + PASSAGE_CHARS
        marks = (text.rfind(mark, low, high) for mark in ("\n#", "\n\n", "\n", "。", " "))
        stop = next((at + 1 for at in marks if at >= 0), high)
        yield start, stop
        start = stop
    yield start, len(text)


def note_time(path: str, changed: float) -> float:
    """When a note was last changed; for a daily log, the nearest moment of its own day."""
    if names.kind(path) != "daily":
        return changed
    try:
        start = midnight(date.fromisoformat(names.topic_name(path)))
    except (ValueError, OverflowError, OSError):
        return changed
    return min(max(changed, start), start + 23 * 3600 - 1)


def _clean(text: str) -> str:
    return well_formed(redact(without_private(text)).text) if text else ""


@lru_cache(maxsize=1)
def redacted(text: str, before: str) -> str:
    """A file's text without secrets. Cached, since its blob id and its items both need it."""
    return redact_edited(text, before)
