"""What the sources of one import have yielded so far."""

import json
import os
from collections.abc import Callable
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
    """An exchange from a source. Its text is in the batch's spool, at `place`."""

    item: str
    id: str
    time: float
    content: int
    place: int
    session: str
    harness: str
    captured_as: str  # the id that the turn has if gitmem captured it; "" if it is no turn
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
    spool: IO[bytes]  # a commit holds every text twice already, so this third copy waits on disk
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
        """Take an exchange whose text is clean."""
        place = self.spool.seek(0, os.SEEK_END)
        self.spool.write(json.dumps(exchange[2:]).encode() + b"\n")
        about = (item, exchange.id, exchange.time, content_of(exchange), place)
        self.found.append(Found(*about, session, harness, captured_as, folder))
        if len(self.found) % _PROGRESS_STEP == 0:
            self.progress(f"Read {len(self.found):,} exchanges")

    def exchange(self, found: Found) -> Exchange:
        """What was added, under the id that `found` has now."""
        self.spool.seek(found.place)
        return Exchange(found.id, found.time, *json.loads(self.spool.readline()))

    def skip(self, item: str, reason: str) -> None:
        self.skipped.append(Skipped(shown(item), shown(reason)))


def content_of(exchange: Exchange) -> int:
    """Equal, within one process, for exchanges with the same words and time."""
    return hash((round(exchange.time * 1000), exchange.question, exchange.answer))


def shown(text: str) -> str:
    """A source's own words, such as a file's name, fit to print."""
    return one_line(redact(filters.storable(text)).text)
