"""What only a live transcript tells: context in use, the title, a /command, fetched pages.

Transcripts reach hundreds of megabytes and their format is not promised, so only the end is
read, and a row that is not as expected is passed over.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from gitmem.recall.budget import Window

_TAIL_BYTES = 1 << 20
_RECENT_BYTES = 64 << 10
_ODD_ROW = (AttributeError, LookupError, TypeError, ValueError)
_CLAUDE_USAGE = (
    "input_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "output_tokens",
)
_WEB_TOOLS = ("WebFetch", "WebSearch", "web_fetch", "google_web_search")


def window(harness: str, transcript: str) -> Window:
    """The context as of the model's last reply. Only Codex's transcript has its size."""
    found = _window(harness, _tail(transcript, _RECENT_BYTES))
    return found if found.used else _window(harness, _tail(transcript))


def _window(harness: str, tail: bytes) -> Window:
    if harness == "claude-code":
        tail = _after_last(tail, b'"subtype":"compact_boundary"')
    marker = {"claude-code": b'"usage"', "codex": b'"token_count"', "gemini": b'"tokens"'}[harness]
    for row in _rows(tail, marker):
        with suppress(*_ODD_ROW):
            if harness == "codex":
                info = row["payload"]["info"]
                size = int(info.get("model_context_window") or 0)
                return Window(size or None, int(info["last_token_usage"]["total_tokens"]))
            if harness == "gemini":
                return Window(used=int(row["tokens"]["total"]))
            if row["type"] == "assistant" and row["message"]["model"] != "<synthetic>":
                usage = row["message"]["usage"]
                return Window(used=sum(int(usage.get(key) or 0) for key in _CLAUDE_USAGE))
    return Window()


def title(harness: str, transcript: str, session: str) -> str:
    """The session's title, if it has one. A name that the user gave beats a generated one."""
    if harness == "claude-code":
        tail = _tail(transcript)
        rows = [(key, _rows(tail, f'"{key}"'.encode())) for key in ("customTitle", "aiTitle")]
        titles = (row.get(key) for key, found in rows for row in found)
    elif harness == "codex" and (folder := transcript.rpartition(f"{os.sep}sessions{os.sep}")[0]):
        index = _rows(_tail(os.path.join(folder, "session_index.jsonl")), session.encode())
        titles = (row.get("thread_name") for row in index if row.get("id") == session)
    else:
        return ""
    return next((found for found in titles if isinstance(found, str)), "")


def command(harness: str, transcript: str, prompt: str) -> str:
    """The /command that Gemini CLI expanded into this prompt, files and all, if it did."""
    if harness != "gemini":
        return ""
    for row in _rows(_tail(transcript), b'"displayContent"'):
        with suppress(*_ODD_ROW):
            parts = (part.get("text", "") for part in row["content"])
            sent = "".join(part for part in parts if not part.startswith("<hook_context>"))
            typed = "".join(part["text"] for part in row["displayContent"])
            if row["type"] == "user" and typed.startswith("/") and sent.strip() == prompt.strip():
                return typed
    return ""


def fetched(harness: str, transcript: str) -> list[str]:
    """The text of the latest web pages and searches, which an answer may echo."""
    if harness == "codex":  # it browses at the provider, and the pages never reach the transcript
        return []
    tail = _tail(transcript)
    pages: list[str] = []
    for tool in _WEB_TOOLS:
        for row in _rows(tail, f'"name":"{tool}"'.encode()):
            with suppress(*_ODD_ROW):
                if harness == "gemini":
                    pages += _gemini_pages(row, tool)
                else:
                    pages += _claude_pages(row, tool, tail)
    return pages


def _claude_pages(row: dict[str, Any], tool: str, tail: bytes) -> Iterator[str]:
    for call in (block["id"] for block in row["message"]["content"] if block.get("name") == tool):
        for reply in _rows(tail, f'"tool_use_id":"{call}"'.encode()):
            for block in reply["message"]["content"] if reply["type"] == "user" else ():
                content = block["content"] if block.get("tool_use_id") == call else []
                yield from [content] if isinstance(content, str) else (c["text"] for c in content)


def _gemini_pages(row: dict[str, Any], tool: str) -> Iterator[str]:
    for part in row["content"] if row["type"] == "user" else ():
        if part["functionResponse"]["name"] == tool:
            yield str(part["functionResponse"]["response"]["output"])


def _tail(path: str, size: int = _TAIL_BYTES) -> bytes:
    if not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - size))
            return file.read(size)
    except OSError:
        return b""


def _after_last(tail: bytes, marker: bytes) -> bytes:
    return tail.rpartition(marker)[2]


def _rows(tail: bytes, marker: bytes) -> Iterator[dict[str, Any]]:
    """The rows that hold `marker`, newest first. No other row is parsed."""
    end = len(tail)
    while (at := tail.rfind(marker, 0, end)) >= 0:
        end = tail.rfind(b"\n", 0, at) + 1
        line_end = tail.find(b"\n", at)
        try:
            row = json.loads(tail[end : line_end if line_end >= 0 else None])
        except ValueError:
            continue
        if isinstance(row, dict):
            yield row
