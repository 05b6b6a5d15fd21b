"""Claude Code's and Codex's transcripts, read for the turns that a hook would have captured."""

import json
import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from gitmem.archive import filters
from gitmem.archive.capture import exchange_id
from gitmem.errors import InvalidInput
from gitmem.formats.conversation import Exchange
from gitmem.importers.batch import Batch
from gitmem.recall import frame

CODEX_INDEX = "session_index.jsonl"

Row = dict[str, Any]
# The formats are not promised, and a row that is not as expected must not hide the others.
_ODD_ROW = (AttributeError, LookupError, TypeError, ValueError, RecursionError)
_HARNESS_TEXT = (*filters.MACHINE_TAGS, "<command-", "<bash-", "[Request interrupted")
_WEB_TOOLS = ("WebFetch", "WebSearch")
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


def read(batch: Batch, path: str, name: str) -> None:
    """Add a transcript's turns to the batch."""
    reader = _Reader(batch, name)
    unreadable = []
    for line, data in _lines(path):
        try:
            reader.take(line, json.loads(data.decode("utf-8-sig")))
        except _ODD_ROW:
            unreadable.append(line)
    reader.close()
    if not reader.harness:
        raise InvalidInput(f"{name} is not a Claude Code or Codex transcript in UTF-8.")
    for line in unreadable:
        batch.skip(f"{name}, line {line}", "it cannot be read")
    if not reader.turns:
        batch.skip(name, "it is a subagent's" if reader.subagent else "it has no turns")
    titles = _codex_titles(path, reader.session) if reader.harness == "codex" else reader.titles
    known = batch.titles.setdefault(reader.session, [])
    known += [(filters.clean_title(title), at or reader.started) for title, at in titles]


class _Reader:
    def __init__(self, batch: Batch, name: str) -> None:
        self.batch, self.name = batch, name
        self.harness = self.session = self.folder = self.started_turn = self.branch = ""
        self.subagent = self.renamed = False
        self.started = self.now = 0.0
        self.turns = 0
        self.titles: list[tuple[str, float]] = []
        self.turn: _Turn | None = None
        self.memories: deque[str] = deque(maxlen=_RECENT_MEMORIES)

    def take(self, line: int, row: Row) -> None:
        if "timestamp" in row:
            self.now = _time(row["timestamp"])
            self.started = self.started or self.now
        if row.get("type") == "session_meta" and not self.harness:
            meta = row["payload"]
            self._describe("codex", meta["id"], meta.get("cwd"))
            self.branch = str((meta.get("git") or {}).get("branch") or "")
            self.subagent = meta.get("thread_source") == "subagent" or (
                isinstance(meta.get("source"), dict) and "subagent" in meta["source"]
            )
        elif self.harness == "codex":
            if not self.subagent:
                self._take_codex(line, row["type"], row.get("payload", {}))
        elif "sessionId" in row and "type" in row:
            if not self.harness and "message" in row:
                self._describe("claude-code", row["sessionId"], row.get("cwd"))
            self.subagent = self.subagent or bool(row.get("isSidechain"))
            if not row.get("isSidechain"):
                self._take_claude(line, row["type"], row)
                self.branch = str(row.get("gitBranch", self.branch) or "")

    def close(self) -> None:
        turn, self.turn = self.turn, None
        if turn is None:
            return
        self.turns += 1
        item = f"{self.name}, line {turn.line}"
        prompts = (filters.clean_prompt(prompt, self.batch.redacted) for prompt in turn.prompts)
        question = "\n".join(filter(None, prompts))
        answer = self.batch.clean(turn.answer).strip()
        if not question or not answer:
            reason = (
                "the turn has no final answer" if question else "the question is private or no text"
            )
            self.batch.skip(item, reason)
            return
        name = exchange_id(self.session, turn.id)
        answer = filters.without_echoes(answer, self.memories, turn.pages)
        # Claude Code writes HEAD where there is no branch.
        branch = "" if self.branch == "HEAD" else self.batch.clean(self.branch)
        exchange = Exchange(name, turn.time, filters.clean(question), answer, branch=branch)
        self.batch.add(item, exchange, self.session, self.harness, name, self.folder)

    def _describe(self, harness: str, session: str, folder: str | None) -> None:
        self.harness, self.session, self.folder = (
            harness,
            filters.storable(session),
            str(folder or ""),
        )

    def _take_claude(self, line: int, kind: str, row: Row) -> None:
        attachment = row["attachment"] if kind == "attachment" else {}
        if kind in ("custom-title", "ai-title"):
            self.renamed = self.renamed or kind == "custom-title"
            if title := row.get("customTitle" if self.renamed else "aiTitle"):
                self.titles.append((str(title), self.now))
        elif attachment.get("type") == "hook_additional_context":
            self._injected("\n".join(attachment["content"]))
        elif attachment.get("type") == "queued_command":
            prompt = _text(attachment["prompt"])
            if self.turn and not prompt.lstrip().startswith(_HARNESS_TEXT):
                self.turn.prompts.append(prompt)
        elif kind == "user" and not (row.get("isMeta") or row.get("isCompactSummary")):
            self._claude_user(line, row)
        elif kind == "assistant" and self.turn and row["message"].get("model") != "<synthetic>":
            for block in _blocks(row["message"]["content"]):
                if block["type"] == "text":
                    self._answered(block["text"])
                elif block["type"] == "tool_use":
                    self._answered("")  # what was said before a call is a remark
                    if block["name"] in _WEB_TOOLS:
                        self.turn.web_calls.add(block["id"])

    def _claude_user(self, line: int, row: Row) -> None:
        blocks = _blocks(row["message"]["content"])
        if results := [block for block in blocks if block["type"] == "tool_result"]:
            if self.turn:
                web = (it for it in results if it["tool_use_id"] in self.turn.web_calls)
                self.turn.pages += [_text(result["content"]) for result in web]
            return
        prompt = _text(blocks)
        if prompt.startswith("[Request interrupted"):
            self._answered("")
        if row.get("turnOrigin", "human") in ("human", "sdk"):
            self._prompted(line, row.get("promptId") or row["uuid"], prompt)
        else:
            self.close()

    def _take_codex(self, line: int, kind: str, payload: Row) -> None:
        if kind == "response_item" and payload.get("role") == "developer":
            self._injected(_text(payload.get("content", "")))
        event = payload.get("type") if kind == "event_msg" else None
        item = payload["item"] if event == "item_completed" else {}
        if item.get("type") == "UserMessage":
            self._prompted(line, payload["turn_id"], _text(item["content"]))
        elif item.get("type") == "AgentMessage" and item.get("phase") != "commentary":
            self._answered(_text(item["content"]))
        elif event in ("task_complete", "turn_aborted"):
            if event == "turn_aborted":
                self._answered("")
            self.started_turn = ""
            self.close()
        elif event:
            self._take_older_codex(line, event, payload)

    def _take_older_codex(self, line: int, event: str, payload: Row) -> None:
        """Earlier versions write messages as events, and the earliest give turns no ids."""
        if event == "task_started":
            self.started_turn = payload.get("turn_id", "")
        elif event == "user_message":
            self._prompted(line, self.started_turn or f"{self.now}", payload["message"])
        elif event == "agent_message" and payload.get("phase") != "commentary":
            self._answered(payload["message"])

    def _prompted(self, line: int, turn: str, prompt: str) -> None:
        by_machine = prompt.lstrip().startswith(_HARNESS_TEXT)
        if self.turn and (by_machine or self.turn.id != turn):
            self.close()
        if not by_machine:
            self.turn = self.turn or _Turn(turn, line)
            if prompt not in self.turn.prompts[-1:]:  # Codex can write both kinds of row
                self.turn.prompts.append(prompt)

    def _answered(self, answer: str) -> None:
        if self.turn:
            self.turn.answer, self.turn.time = str(answer), self.now

    def _injected(self, context: str) -> None:
        if frame.strip(context) != context:
            quoted = (row[2:] for row in context.splitlines() if row.startswith("> "))
            bare = (row.removeprefix("User: ").removeprefix("Agent: ") for row in quoted)
            self.memories.append("\n".join(bare))


def _codex_titles(path: str, session: str) -> list[tuple[str, float]]:
    """Codex keeps them in one file, beside the `sessions` folder."""
    folders = (os.path.dirname(path), path.rpartition(f"{os.sep}sessions{os.sep}")[0])
    places = (os.path.join(folder, CODEX_INDEX) for folder in folders if folder)
    titles = []
    for place in filter(os.path.isfile, places):
        for _, data in _lines(place):
            with suppress(*_ODD_ROW):
                if session.encode() in data and (row := json.loads(data))["id"] == session:
                    titles.append((str(row["thread_name"]), _time(row["updated_at"])))
    return titles


def _lines(path: str) -> Iterator[tuple[int, bytes]]:
    with open(path, "rb") as file:
        yield from ((line, data) for line, data in enumerate(file, 1) if data.strip())


def _blocks(content: str | list[Row]) -> list[Row]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(content: str | list[Row]) -> str:
    return "\n".join(block["text"] for block in _blocks(content) if "text" in block)


def _time(timestamp: str) -> float:
    return round(datetime.fromisoformat(timestamp).timestamp(), 3)
