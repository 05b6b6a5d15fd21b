"""Removing purged texts, topics and exchanges from a file, a path or a commit message."""

import json
import re
import unicodedata
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import quote

from gitmem.errors import InvalidInput
from gitmem.formats import conversation, names, pointers, topic
from gitmem.formats.conversation import Conversation, Exchange
from gitmem.formats.text import bullet, heading, lines, one_line
from gitmem.home.roots import Root
from gitmem.store.git.listings import LINE, Listing
from gitmem.store.git.raw import decode, encode
from gitmem.store.purge.purged_cues import PurgedCues

# Unlike square brackets, these mean nothing to YAML, to a link or to a file system.
MARK = "«purged»"
MIN_BYTES = 4
_MOST_LINES = 20
# A line may have been wrapped, indented or quoted since.
_GAP = r"(?:\s|(?<=\n)>)+"
_OWN_TRAILER = re.compile(r"(^Gitmem-(?:(?:Op|Change|Reverts|Origin): .*|\w+: ))", re.MULTILINE)
_Pointed = tuple[set[str], list[tuple[bytes, str]]]  # the topics, and each line with its own


def is_purgeable(text: str) -> bool:
    """Whether the text is long enough, and inserting MARK cannot create it again."""
    overlaps = text in MARK or MARK in text or text.startswith(MARK[-1]) or text.endswith(MARK[0])
    return len(encode(text.strip())) >= MIN_BYTES and not overlaps


def distinctive_lines(text: str, least_bytes: int) -> list[str]:
    """The longest lines, without list or heading markers. A file that has one holds a copy."""
    rows = {(bullet(row) or heading(row)[1] or row).strip()[:200] for row in lines(text)}
    long = [row for row in rows if len(encode(row)) >= least_bytes and is_purgeable(row)]
    return sorted(long, key=lambda row: (-len(row), row))[:_MOST_LINES]


def message_of(commit: bytes) -> str:
    return decode(commit.partition(b"\n\n")[2])


class Purger:
    """The texts, topics and exchanges to purge, and the ways to remove them."""

    def __init__(self, texts: Iterable[str] = (), exchanges: Iterable[str] = ()) -> None:
        self.exchanges = set(exchanges)
        # The blobs to remove at each path. None means all, and the path's conflict copies too.
        self.topics: dict[str, Collection[str] | None] = {}
        self.spared_pointers: set[str] = set()
        self.texts: list[str] = []
        self._patterns: list[re.Pattern[str]] = []
        self._fragments: set[bytes] = set()
        self._rows: Purger | None = None  # a pointer can repeat one line of a longer text
        # The last version of the index, and the topics that each piece of it points to.
        self._index = Listing(LINE)
        self._pointed: dict[bytes, _Pointed] = {}
        self._path_of = cache(_path_of)
        self.cues = PurgedCues()
        for text in texts:
            self.add_text(text)

    def add_text(self, text: str) -> None:
        self.texts = sorted({*self.texts, text}, key=lambda each: (-len(each), each))
        spellings = [spelling for each in self.texts for spelling in _spellings(each)]
        self._patterns = [re.compile(_GAP.join(map(re.escape, s.split()))) for s in spellings]
        # Quoting and escaping keep these fragments, so a file without any need not be parsed.
        starts = [*spellings, *(_start(each) for each in self.texts)]
        self._fragments = {
            encode(max(re.findall(r"[^\s\"\\&]*", each), key=len)) for each in starts
        }
        rows = [row for each in self.texts if "\n" in each for row in distinctive_lines(each, 12)]
        self._rows = Purger(rows) if rows else None

    def text(self, content: str) -> str:
        for pattern in self._patterns:
            content = pattern.sub(MARK, content)
        for text in self.texts if "…" in content else ():
            if _start(text) in content:
                *cut, last = content.split("…")
                content = "…".join([*(_without_start(piece, text) for piece in cut), last])
        return content

    def holds_text(self, data: bytes) -> bool:
        return self._may_hold(data) and self.text(content := decode(data)) != content

    def path(self, path: str) -> str:
        if not self.texts or path.startswith(".git") or path in (names.INDEX, names.PROFILE):
            return path
        stem = names.topic_name(path)
        return "/".join(map(self.text, stem.split("/"))) + path[len(stem) :]

    def message(self, content: str) -> str:
        """Purge a commit message, but not the trailers that identify the change."""
        parts = _OWN_TRAILER.split(content)
        parts[::2] = map(self.text, parts[::2])
        return "".join(parts)

    def drops(self, path: str, blob: str) -> bool:
        blobs = self.topics.get(path, ())
        owner = names.conflict_of(path) or ""
        return blobs is None or blob in blobs or self.topics.get(owner, ()) is None

    def reads(self, path: str) -> bool:
        """Whether `content` could change this file."""
        is_listing = bool(self.topics) and path == names.INDEX
        return is_listing or (bool(self.texts or self.exchanges) and not path.startswith(".git"))

    def version(self, root: Root, path: str, data: bytes) -> bytes | None:
        """Like `content`, but removes the text's cues too. Pass a file's versions oldest first."""
        if self.texts and root.holds_notes and b"cues" in data:
            holds = self.holds_text(encode(topic.without_cues(decode(data))))
            data = encode(self.cues.without(f"{root.scope}:{path}", decode(data), holds))
        return self.content(root, path, data)

    def content(self, root: Root, path: str, data: bytes) -> bytes | None:
        """The purged file, or None for a conversation that is left with no exchange."""
        if self.topics and path == names.INDEX:
            data = self._without_pointers(data)
        if self._rows and path == names.INDEX:
            data = encode(self._rows.text(self.text(decode(data))))
        ids = (json.dumps(name, ensure_ascii=False)[1:-1] for name in self.exchanges)
        listed = any(encode(name) in data for name in ids)
        if not listed and not self._may_hold(data):
            return data
        content = decode(data)
        if root.holds_conversations:
            content = self._without_exchanges(content) if listed else content
            if not content:
                return None
            with suppress(InvalidInput):
                parsed = conversation.parse(content)
                purged = _map_texts(parsed, self.text)
                return encode(content if purged == parsed else conversation.render(purged))
        return encode(self.text(content))

    def _may_hold(self, data: bytes) -> bool:
        return any(sign in data for sign in self._fragments)

    def _without_pointers(self, index: bytes) -> bytes:
        spared = self.spared_pointers and self.spared_pointers.intersection(lines(decode(index)))
        kept = {found.path for found in map(pointers.parse_line, spared) if found}
        gone = set(map(names.fold, self.topics.keys() - kept))
        body = index.removeprefix(BOM_UTF8)
        self._index.update(body)
        last_line = body[body.rfind(b"\n") + 1 :]
        pieces = [*(piece.data for piece in self._index.pieces), last_line]
        known = self._pointed
        self._pointed = {piece: known.get(piece) or self._pointed_to(piece) for piece in pieces}
        left = [index[: len(index) - len(body)]]
        for piece in pieces:
            paths, by_row = self._pointed[piece]
            if not paths.isdisjoint(gone):
                piece = b"".join(row for row, path in by_row if path not in gone)
            left.append(piece)
        return b"".join(left)

    def _pointed_to(self, piece: bytes) -> _Pointed:
        by_row = [(row, self._path_of(row)) for row in piece.splitlines(keepends=True)]
        return {path for _, path in by_row}, by_row

    def _without_exchanges(self, content: str) -> str:
        """Split at the headings, so that a version which does not parse is purged too."""
        top, *blocks = re.split(r"(?m)^(?=## )", content)
        kept = [block for block in blocks if exchange_of(block) not in self.exchanges]
        if len(kept) == len(blocks):
            return content
        whole = top + "".join(kept) if kept else ""
        return whole if kept[-1:] == blocks[-1:] else re.sub(r"(?<=\n)\r?\n\Z", "", whole)


def _path_of(row: bytes) -> str:
    pointer = pointers.parse_line(decode(row).rstrip("\r\n"))
    return names.fold(pointer.path) if pointer else ""


def exchange_of(block: str) -> str:
    """The id in the heading that starts this text."""
    found = re.match(r'## \S+(?: \d\d:\S+)? +(".*"|\S+)', block)
    name = found[1] if found else ""
    with suppress(ValueError):
        return str(json.loads(name)) if name.startswith('"') else name
    return name


def texts_of(exchange: Exchange) -> dict[str, str]:
    return {key: value for key, value in exchange._asdict().items() if key not in ("id", "time")}


def _map_texts(parsed: Conversation, purge: Callable[[str], Any]) -> Conversation:
    return parsed._replace(
        session=purge(parsed.session),
        titles=tuple(title._replace(title=purge(title.title)) for title in parsed.titles),
        exchanges=tuple(
            each._replace(**{key: purge(value) for key, value in texts_of(each).items()})
            for each in parsed.exchanges
        ),
    )


def _spellings(text: str) -> list[str]:
    """The text as given, and as front matter, JSON or a pointer would write it."""
    found = [text, *(unicodedata.normalize(form, text) for form in ("NFC", "NFD"))]
    found += [json.dumps(text, ensure_ascii=only_ascii)[1:-1] for only_ascii in (False, True)]
    found += [re.sub(r"[\\\[\]]", r"\\\g<0>", text), quote(encode(text))]
    return [*dict.fromkeys(found)]


def _start(text: str) -> str:
    """The shortest prefix by which to recognise this text in a truncated summary."""
    return one_line(text)[: min(max(len(text) // 2 + 1, MIN_BYTES), 12)]


def _without_start(cut: str, text: str) -> str:
    whole, start = one_line(text), _start(text)
    at = cut.find(start, max(0, len(cut) - len(whole)))
    while at >= 0 and not whole.startswith(cut[at:]):
        at = cut.find(start, at + 1)
    return cut if at < 0 else cut[:at] + MARK
