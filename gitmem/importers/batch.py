"""The notes and exchanges that one import has read so far."""

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import IO, NamedTuple

from gitmem.archive import filters
from gitmem.formats.conversation import Exchange
from gitmem.formats.redact import redact
from gitmem.formats.text import one_line

ALREADY_THERE = "it is already there"
_PROGRESS_STEP = 5000


class Skipped(NamedTuple):
    """An item that was left out. It is named by its place, never by its text."""

    item: str
    reason: str


class Found(NamedTuple):
    """An exchange from a source. Its text is in the batch's spool, at `offset`."""

    item: str
    id: str
    time: float
    content: int  # see `content_of`
    offset: int
    session: str
    harness: str
    captured_as: str  # the id that a hook would have given this turn; "" if it is not a turn
    folder: str  # the project that the source names


class Note(NamedTuple):
    """A Markdown file from a source, by its path in the folder."""

    path: str
    text: str
    time: float


@dataclass
class Batch:
    """Readers add to it; nothing is written until all have finished."""

    progress: Callable[[str], None]
    spool: IO[bytes]  # a temporary file for the texts, to save memory: a commit copies them twice
    found: list[Found] = field(default_factory=list)
    titles: dict[str, list[tuple[str, float]]] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    redacted: set[str] = field(default_factory=set)

    def clean(self, text: str) -> str:
        """Filter a text, and note what was redacted."""
        return text and filters.clean(text, self.redacted)

    def add(
        self,
        item: str,
        exchange: Exchange,
        session: str,
        harness: str,
        captured_as: str = "",
        folder: str = "",
    ) -> None:
        """Add an exchange whose text has been through `clean`."""
        key, time, *texts = exchange
        offset = self.spool.seek(0, os.SEEK_END)
        self.spool.write(json.dumps(texts).encode() + b"\n")
        about = (item, key, time, content_of(exchange), offset)
        self.found.append(Found(*about, session, harness, captured_as, folder))
        if len(self.found) % _PROGRESS_STEP == 0:
            self.progress(f"Read {len(self.found):,} exchanges")

    def add_titles(self, session: str, titles: Iterable[tuple[str, float]]) -> None:
        known = self.titles.setdefault(session, [])
        known += [(filters.clean_title(title), at) for title, at in titles]

    def exchange(self, found: Found) -> Exchange:
        """Read an exchange back from the spool, with the id that `found` has now."""
        self.spool.seek(found.offset)
        return Exchange(found.id, found.time, *json.loads(self.spool.readline()))

    def skip(self, item: str, reason: str) -> None:
        self.skipped.append(Skipped(shown(item), shown(reason)))

    def skip_notes(self, reason: str) -> None:
        for note in self.notes:
            self.skip(note.path, reason)
        self.notes.clear()


def content_of(exchange: Exchange) -> int:
    """A hash of an exchange's text and time. It is valid only within this process."""
    return hash((round(exchange.time * 1000), exchange.question, exchange.answer))


def shown(text: str) -> str:
    """Text from a source, such as a file's name, redacted and on one line for printing."""
    return one_line(redact(filters.storable(text)).text)
