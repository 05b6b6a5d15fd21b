"""The base class of transcript readers, which collect the turns that a hook would have captured."""

import json
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from gitmem.archive import filters
from gitmem.archive.capture import exchange_id
from gitmem.formats.conversation import Exchange
from gitmem.importers.batch import Batch
from gitmem.recall import frame

Row = dict[str, Any]
# Harnesses do not document these formats, so one unexpected row must not stop the import.
ROW_ERRORS = (AttributeError, LookupError, TypeError, ValueError, RecursionError)
# A prompt that starts with one of these was written by the harness, not by the user.
HARNESS_TEXT = (*filters.MACHINE_TAGS, "<command-", "<bash-", "[Request interrupted")
_RECENT_MEMORIES = 16


@dataclass
class _Turn:
    id: str
    line: int
    prompts: list[str] = field(default_factory=list)
    answer: str = ""
    time: float = 0.0
    pages: list[str] = field(default_factory=list)
    web_calls: set[str] = field(default_factory=set)


class Transcript(ABC):
    """Reads one JSON Lines file. A subclass interprets the rows of one harness."""

    HARNESS: str
    TITLE: str
    MIXES_PROJECTS = False  # whether one folder holds the transcripts of every project
    SIDE_FILES: tuple[str, ...] = ()  # files beside the transcripts that are not transcripts

    def __init__(self, batch: Batch, path: str, name: str) -> None:
        self.batch, self.path, self.name = batch, path, name
        self.session = self.folder = self.branch = ""
        self.is_subagent = False
        self.started = self.now = 0.0
        self.titles: list[tuple[str, float]] = []
        self.turn: _Turn | None = None
        self._turn_count = 0
        self._unanswered: dict[str, str] = {}  # each such turn's place, and its question
        self._memories: deque[str] = deque(maxlen=_RECENT_MEMORIES)

    @abstractmethod
    def identify(self, row: Row) -> tuple[str, str | None] | None:
        """The session id and working folder, if this row shows that the file is this harness's."""

    @abstractmethod
    def read_row(self, line: int, row: Row) -> None:
        """Report what the row holds through `on_prompt`, `on_answer`, `on_context`, `end_turn`."""

    def read(self, session: str, folder: str) -> None:
        """Add the file's turns and titles to the batch."""
        self.session, self.folder = session, folder
        unreadable = []
        for line, data in numbered_lines(self.path):
            try:
                row = parse_row(data)
                if "timestamp" in row:
                    self.now = parse_time(row["timestamp"])
                    self.started = self.started or self.now
                self.read_row(line, row)
            except ROW_ERRORS:
                unreadable.append(line)
        self.end_turn()
        for item in self._unanswered:
            self.batch.skip(item, "the turn has no final answer")
        for line in unreadable:
            self.batch.skip(f"{self.name}, line {line}", "it cannot be read")
        if not self._turn_count:
            reason = "it is a subagent's" if self.is_subagent else "it has no turns"
            self.batch.skip(self.name, reason)
        self.batch.add_titles(session, ((title, at or self.started) for title, at in self.titles))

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

    def end_turn(self) -> None:
        turn, self.turn = self.turn, None
        if turn is None:
            return
        self._turn_count += 1
        item = f"{self.name}, line {turn.line}"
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
            exchange = Exchange(name, turn.time, filters.clean(question), answer, branch=branch)
            self.batch.add(item, exchange, self.session, self.HARNESS, name, self.folder)


def numbered_lines(path: str) -> Iterator[tuple[int, bytes]]:
    with open(path, "rb") as file:
        yield from ((line, data) for line, data in enumerate(file, 1) if data.strip())


def parse_row(data: bytes) -> Any:
    return json.loads(data.decode("utf-8-sig"))


def parse_time(timestamp: str) -> float:
    return round(datetime.fromisoformat(timestamp).timestamp(), 3)


def blocks_of(content: str | list[Row]) -> list[Row]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def text_of(content: str | list[Row]) -> str:
    return "\n".join(block["text"] for block in blocks_of(content) if "text" in block)
