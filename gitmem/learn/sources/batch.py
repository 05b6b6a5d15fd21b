"""What the sources of one import have yielded so far."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from gitmem.formats.conversation import Exchange
from gitmem.formats.redact import redact
from gitmem.formats.text import one_line
from gitmem.learn import filters

ALREADY_THERE = "it is already there"
_PROGRESS_STEP = 5000


class Skipped(NamedTuple):
    """An item that was left out. It is named by its place, never by its text."""

    item: str
    reason: str


class Found(NamedTuple):
    """An exchange from a source, already filtered."""

    item: str
    session: str
    harness: str
    exchange: Exchange
    captured_as: str = ""  # the id that the turn has if gitmem captured it; else ""
    folder: str = ""  # the project that the source names


class Note(NamedTuple):
    """A Markdown file from a source, by its path in the folder."""

    path: str
    text: str
    time: float


@dataclass
class Batch:
    """Readers add to it; nothing is written until all have finished."""

    progress: Callable[[str], None]
    found: list[Found] = field(default_factory=list)
    titles: dict[str, list[tuple[str, float]]] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    redacted: set[str] = field(default_factory=set)

    def clean(self, text: str) -> str:
        return filters.clean(text, self.redacted)

    def add(self, found: Found) -> None:
        self.found.append(found)
        if len(self.found) % _PROGRESS_STEP == 0:
            self.progress(f"Read {len(self.found):,} exchanges")

    def skip(self, item: str, reason: str) -> None:
        self.skipped.append(Skipped(shown(item), shown(reason)))


def shown(text: str) -> str:
    """A source's own words, such as a file's name, fit to print."""
    return one_line(redact(filters.storable(text)).text)
