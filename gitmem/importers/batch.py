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
from gitmem.home import disk

ALREADY_THERE = "it is already there"
NO_TURNS = "it has no turns"
SUBAGENTS = "it is a subagent's"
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
    wording: "Wording"
    offset: int
    session: str
    harness: str
    captured_as: str  # the id that a hook would have given this turn; "" if it is not a turn
    folder: str  # the project that the source names
    is_turn: bool  # whether it was read from a transcript
    export: str  # the name of the export that it is from, or ""
    versions: tuple[str, ...]  # from an export with ids: the `version_of` each text that it has had


class Wording(NamedTuple):
    """Hashes by which exchanges are compared. They are valid only within this process."""

    whole: int
    question: int
    gist: int  # the question and the answer's last line: a hook may keep earlier remarks too

    @classmethod
    def of(cls, exchange: Exchange) -> "Wording":
        question, answer = exchange.question.strip(), exchange.answer.strip()
        last_line = answer.rpartition("\n")[2]
        return cls(hash((question, answer)), hash(question), hash((question, last_line)))


class Note(NamedTuple):
    """A Markdown file from a source, by its path in the folder."""

    path: str
    text: str
    time: float
    folders: tuple[str, ...] | None = None  # its projects, if its source serves every project


@dataclass
class Batch:
    """Readers add to it; nothing is written until all have finished."""

    progress: Callable[[str], None]
    spool: IO[bytes]  # a temporary file for the texts, to save memory: a commit copies them twice
    project_dir: str = ""  # the folder of the project that it is for
    found: list[Found] = field(default_factory=list)
    titles: dict[str, list[tuple[str, float]]] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    redacted: set[str] = field(default_factory=set)
    # By folder, the titles that its transcripts give to rows, perhaps of another transcript.
    summaries: dict[str, dict[str, str]] = field(default_factory=dict)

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
        *,
        is_turn: bool = False,
        export: str = "",
        versions: tuple[str, ...] = (),
    ) -> None:
        """Add an exchange whose text has been through `clean`."""
        key, time, *texts = exchange
        offset = self.spool.seek(0, os.SEEK_END)
        self.spool.write(json.dumps(texts).encode() + b"\n")
        about = (item, key, time, Wording.of(exchange), offset, session, harness, captured_as)
        self.found.append(Found(*about, folder, is_turn, export, versions))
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


def version_of(question: str, answer: str, annotation: str) -> str:
    """A short hash of an exchange's texts, the same on every machine."""
    return disk.key(json.dumps([question.strip(), answer.strip(), annotation.strip()]))[:8]


def shown(text: str) -> str:
    """Text from a source, such as a file's name, redacted and on one line for printing."""
    return one_line(redact(filters.storable(text)).text)
