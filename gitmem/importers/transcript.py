"""The base class of transcript readers, which collect the turns that a hook would have captured."""

import glob
import json
import os
import sys
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from gitmem.archive import filters
from gitmem.archive.capture import exchange_id
from gitmem.formats.conversation import Exchange
from gitmem.importers.batch import NO_TURNS, SUBAGENTS, Batch
from gitmem.recall import frame

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Row = dict[str, Any]
# Harnesses do not document these formats, so one unexpected row must not stop the import.
ROW_ERRORS = (AttributeError, LookupError, TypeError, ValueError, RecursionError)
# A prompt that starts with one of these was written by the harness, not by the user.
HARNESS_TEXT = (*filters.MACHINE_TAGS, "<command-", "<bash-", "[Request interrupted")
ENDINGS = (".jsonl", ".jsonl.zstd")
_RECENT_MEMORIES = 16


@dataclass
class _Turn:
    id: str
    line: int
    shared_id: str = ""  # an id that the copies of this turn in other sessions have too
    prompts: list[str] = field(default_factory=list)
    answer: str = ""
    time: float = 0.0
    pages: list[str] = field(default_factory=list)
    web_calls: set[str] = field(default_factory=set)


class Stored(NamedTuple):
    """A session in a harness's file."""

    reader: type["Transcript"]
    path: str
    session: str
    folder: str  # where it was started; "" if the file does not say

    def read(self, batch: Batch, name: str) -> None:
        self.reader(batch, self, name).read()


class Transcript(ABC):
    """Reads one session. A subclass knows where one harness keeps them, and what their rows say."""

    HARNESS: str
    TITLE: str
    MIXES_PROJECTS = False  # whether one folder holds the transcripts of every project
    SIDE_FILES: tuple[str, ...] = ()  # files beside the transcripts that are not transcripts
    WHOLE_FILES: tuple[str, ...] = ()  # patterns for its files that are not JSON Lines
    PLACE = "line"  # what `rows` counts

    def __init__(self, batch: Batch, stored: Stored, name: str) -> None:
        self.batch, self.name = batch, name
        self.path, self.session, self.folder = stored.path, stored.session, stored.folder
        self.branch = ""
        self.is_subagent = False
        self.started = self.now = 0.0
        self.titles: list[tuple[str, float]] = []
        self.turn: _Turn | None = None
        self._turn_count = 0
        self._unanswered: dict[str, str] = {}  # each such turn's place, and its question
        self._memories: deque[str] = deque(maxlen=_RECENT_MEMORIES)

    @classmethod
    @abstractmethod
    def files(cls) -> Iterable[str]:
        """The files in which the harness has stored sessions on this machine."""

    @classmethod
    def identify(cls, row: Row, path: str) -> tuple[str, str | None] | None:
        """The session id and working folder, if this row shows that the file is this harness's."""
        return None

    @classmethod
    def sessions_in(cls, path: str) -> list[tuple[str, str | None]]:
        """The id and working folder of each session in one of `WHOLE_FILES`."""
        return []

    @classmethod
    def is_side_row(cls, row: Row) -> bool:
        """Whether the harness may leave a file with nothing but rows like this one."""
        return False

    @classmethod
    def was_in(cls, path: str, folder: str) -> bool:
        """Whether a file that names no working folder is from this one."""
        return False

    @abstractmethod
    def read_row(self, line: int, row: Row) -> None:
        """Report what the row holds through `on_prompt`, `on_answer`, `on_context`, `end_turn`."""

    def rows(self) -> Iterable[tuple[int, Callable[[], Row]]]:
        """Each row's number, and a function that parses it."""
        return ((line, partial(parse_row, data)) for line, data in numbered_lines(self.path))

    def read(self) -> None:
        """Add the session's turns and titles to the batch."""
        unreadable = []
        for line, parse in self.rows():
            try:
                if "timestamp" in (row := parse()):
                    self.now = parse_time(row["timestamp"])
                self.read_row(line, row)
                self.started = self.started or self.now
            except ROW_ERRORS:
                unreadable.append(line)
        self.end_turn()
        for item in self._unanswered:
            self.batch.skip(item, "the turn has no final answer")
        for line in unreadable:
            self.batch.skip(f"{self.name}, {self.PLACE} {line}", "it cannot be read")
        if not self._turn_count:
            self.batch.skip(self.name, SUBAGENTS if self.is_subagent else NO_TURNS)
        titles = ((title, at or self.started) for title, at in self.titles)
        self.batch.add_titles(self.session, titles)

    def on_prompt(self, line: int, turn_id: str, prompt: str) -> None:
        by_harness = prompt.lstrip().startswith(HARNESS_TEXT)
        if self.turn and (by_harness or self.turn.id != turn_id):
            self.end_turn()
        if not by_harness:
            self.turn = self.turn or _Turn(turn_id, line)
            if prompt not in self.turn.prompts[-1:]:  # a harness may record a prompt twice
                self.turn.prompts.append(prompt)

    def on_answer(self, answer: str) -> None:
        """The last answer of a turn is the one that is kept. "" discards the answer so far."""
        if self.turn:
            self.turn.answer, self.turn.time = str(answer), self.now

    def on_context(self, context: str) -> None:
        """Remember memory that gitmem injected, so that an answer's repeats of it are removed."""
        if frame.strip(context) != context:
            quoted = (row[2:] for row in context.splitlines() if row.startswith("> "))
            bare = (row.removeprefix("User: ").removeprefix("Agent: ") for row in quoted)
            self._memories.append("\n".join(bare))

    def on_page(self, result: object) -> None:
        """Remember a web tool's result, so that an answer's quotes from it are removed."""
        if self.turn:
            self.turn.pages.append("\n".join(_strings(result)))

    def end_turn(self) -> None:
        turn, self.turn = self.turn, None
        if turn is None:
            return
        self._turn_count += 1
        item = f"{self.name}, {self.PLACE} {turn.line}"
        prompts = (filters.clean_prompt(prompt, self.batch.redacted) for prompt in turn.prompts)
        question = "\n".join(filter(None, prompts))
        answer = self.batch.clean(turn.answer).strip()
        if not question:
            self.batch.skip(item, "the question is private or no text")
        elif not answer:
            self._unanswered[item] = question
        else:
            question = "\n".join(dict.fromkeys([*self._unanswered.values(), question]))
            self._unanswered.clear()
            name = exchange_id(self.session, turn.id)
            answer = filters.without_echoes(answer, self._memories, turn.pages)
            # "HEAD" stands for a detached head, which is no branch.
            branch = "" if self.branch == "HEAD" else self.batch.clean(self.branch)
            exchange = Exchange(
                turn.shared_id or name, turn.time, filters.clean(question), answer, branch=branch
            )
            about = (self.session, self.HARNESS, name, self.folder)
            self.batch.add(item, exchange, *about, is_turn=True)


def files_in(folder: str, *patterns: str) -> Iterator[str]:
    for pattern in patterns:
        for name in sorted(glob.glob(pattern, root_dir=folder, recursive=True)):
            yield os.path.join(folder, name)


def numbered_lines(path: str) -> Iterator[tuple[int, bytes]]:
    line = 0
    with zstd.open(path) if path.lower().endswith(".zstd") else open(path, "rb") as file:
        try:
            for line, data in enumerate(file, 1):
                if data.strip():
                    yield line, data
        except (EOFError, zstd.ZstdError):  # a crash can leave the last part cut short
            yield line + 1, b""


def parse_row(data: bytes) -> Any:
    return json.loads(data.decode("utf-8-sig"))


def parse_time(timestamp: str) -> float:
    return round(datetime.fromisoformat(timestamp).timestamp(), 3)


def blocks_of(content: str | list[Row]) -> list[Row]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def text_of(content: str | list[Row]) -> str:
    return "\n".join(block["text"] for block in blocks_of(content) if "text" in block)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
