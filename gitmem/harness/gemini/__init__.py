"""The adapter for Gemini CLI."""

import os
from contextlib import suppress

from gitmem.formats.markers import ATTACHMENTS, NO_ANSWER
from gitmem.harness.adapter import (
    UNEXPECTED_ROW,
    HookAdapter,
    Payload,
    read_tail,
    rows_with,
    text_field,
)
from gitmem.quick_typing import ClassVar
from gitmem.recall.budget import Limit, Window

_CONTEXT_OPEN, _CONTEXT_CLOSE = "<hook_context>", "</hook_context>"


class Gemini(HookAdapter):
    name = "gemini"
    title = "Gemini CLI"
    mcp_client = "gemini-cli-mcp-client"
    model_uses = ("extraction",)
    limit = Limit(150_000, "chars")
    steps: ClassVar = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "AfterTool": "file",
        "AfterAgent": "answer",
        "SessionEnd": "end",
    }
    file_tools: ClassVar = dict.fromkeys(("read_file", "replace", "write_file"), "file_path")
    # Gemini CLI prepends the start context to the first question, and drops both on resume.
    entry_at_start = False
    reports_compaction = False
    retries_with_prompt = True

    def standardize(self, payload: Payload) -> Payload | None:
        prompt = text_field(payload, "prompt")
        while prompt.startswith(_CONTEXT_OPEN) and _CONTEXT_CLOSE in prompt:
            prompt = prompt.partition(_CONTEXT_CLOSE)[2].lstrip()
        answer = text_field(payload, "prompt_response")
        return payload | {
            "prompt": prompt.partition(ATTACHMENTS)[0],
            "agent_id": _subagent(payload) if "tool_name" in payload else "",
            "turn_id": payload.get("timestamp"),
            "last_assistant_message": "" if answer.strip() == NO_ANSWER else answer,
        }

    def window_in(self, tail: bytes) -> Window:
        for row in rows_with(tail, '"tokens"'):
            with suppress(*UNEXPECTED_ROW):
                return Window(used=int(row["tokens"]["total"]))
        return Window()

    def commands(self, transcript: str) -> dict[str, str]:
        """For a /command, the payload has its expansion, and only the transcript has the line."""
        typed: dict[str, str] = {}
        for row in rows_with(read_tail(transcript), '"displayContent"'):
            with suppress(*UNEXPECTED_ROW):
                parts = (part.get("text", "") for part in row["content"])
                sent = "".join(part for part in parts if not part.startswith(_CONTEXT_OPEN))
                shown = "".join(part["text"] for part in row["displayContent"])
                if row["type"] == "user" and shown.startswith("/"):
                    typed.setdefault(sent.partition(ATTACHMENTS)[0].strip(), shown)
        return typed

    def fetched_pages(self, transcript: str) -> list[str]:
        tail, pages = read_tail(transcript), []
        for tool in ("web_fetch", "google_web_search"):
            for row in rows_with(tail, f'"name":"{tool}"'):
                with suppress(*UNEXPECTED_ROW):
                    for part in row["content"] if row["type"] == "user" else ():
                        if part["functionResponse"]["name"] == tool:
                            pages.append(str(part["functionResponse"]["response"]["output"]))
        return pages


def _subagent(payload: Payload) -> str:
    """The subagent that called a tool, or "". A payload looks the same whoever made the call.

    Each agent writes to its own transcript just before it calls a tool, so the newest one tells.
    """
    main = text_field(payload, "transcript_path")
    folder = os.path.join(os.path.dirname(main), text_field(payload, "session_id"))
    try:
        with os.scandir(folder) as entries:
            written = {entry.name: entry.stat().st_mtime_ns for entry in entries}
        written[""] = os.stat(main).st_mtime_ns
    except OSError:
        return ""
    return max(sorted(written), key=written.__getitem__)


ADAPTER = Gemini()
