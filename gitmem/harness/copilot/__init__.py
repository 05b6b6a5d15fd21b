"""The adapter for GitHub Copilot CLI."""

import os
import time
from contextlib import suppress

from gitmem.errors import NotFound
from gitmem.harness.adapter import (
    UNEXPECTED_ROW,
    Event,
    HookAdapter,
    Payload,
    read_tail,
    rows_with,
    text_field,
)
from gitmem.quick_typing import ClassVar
from gitmem.recall.budget import Limit, Window

_ANSWER_SECONDS = 3.0
_POLL_SECONDS = 0.02


def user_folder() -> str:
    return os.path.expanduser(os.environ.get("COPILOT_HOME") or os.path.join("~", ".copilot"))


class Copilot(HookAdapter):
    name = "copilot"
    title = "Copilot CLI"
    mcp_client = "copilot-cli"
    limit = Limit(150_000, "chars")
    file_limit = Limit(9_500, "bytes")
    steps: ClassVar = HookAdapter.steps | {"PreCompact": "compact"}
    file_tools: ClassVar = dict.fromkeys(("Read", "Edit", "Write"), "path")
    context_key = "additionalContext"
    entry_at_start = False  # the start context is not kept for a resumed session
    has_turn_ids = False
    retries_with_prompt = True

    def mcp_caller(self, meta: Payload) -> tuple[str, str]:
        return os.environ.get("COPILOT_AGENT_SESSION_ID", ""), ""

    def standardize(self, payload: Payload) -> Payload | None:
        if "sessionId" in payload and "hook_event_name" not in payload:  # a subagent's start
            return None
        # A subagent has a session id of its own, and only some events name the transcript.
        session = text_field(payload, "parent_agent_id") or text_field(payload, "session_id")
        transcript = os.path.join(user_folder(), "session-state", session, "events.jsonl")
        return {"transcript_path": transcript, **payload, "session_id": session}

    def files(self, payload: Payload) -> list[str]:
        if patch := text_field(payload, "tool_input"):  # OpenAI's models edit as they do in Codex
            from gitmem.harness.codex import commands

            return commands.files(patch)
        return super().files(payload)

    def answer(self, event: Event, asked: str) -> str:
        """The payload has no answer, and the transcript gets it a moment after the hook starts."""
        if event.answer:
            return event.answer
        give_up = time.monotonic() + _ANSWER_SECONDS
        while (answer := _answer_in(read_tail(event.transcript), asked)) is None:
            if time.monotonic() > give_up:
                raise NotFound(
                    f"The answer did not appear in {event.transcript}.",
                    "`gitmem import --found` adds the turns that are missing.",
                )
            time.sleep(_POLL_SECONDS)
        return answer

    def window_in(self, tail: bytes) -> Window:
        since_compaction = tail.rpartition(b'"session.compaction_complete"')[2]
        for row in rows_with(since_compaction, '"session.usage_record"'):
            with suppress(*UNEXPECTED_ROW):
                if "agentId" not in row:
                    usage = row["data"]["usage"]
                    size = int(usage.get("maxPromptTokens") or 0)
                    return Window(size or None, int(usage["inputTokens"] + usage["outputTokens"]))
        return Window()

    def fetched_pages(self, transcript: str) -> list[str]:
        tail, pages = read_tail(transcript), []
        for start in rows_with(tail, '"tool.execution_start"'):
            with suppress(*UNEXPECTED_ROW):
                if start["data"]["toolName"] in ("web_fetch", "web_search"):
                    for row in rows_with(tail, start["data"]["toolCallId"]):
                        if row["type"] == "tool.execution_complete":
                            pages.append(str(row["data"]["result"]["content"]))
        return pages


def _answer_in(tail: bytes, asked: str) -> str | None:
    """What the main agent has answered since the time `asked`; None if it has not finished.

    It answers again when a background task reports, so a turn can have several parts.
    """
    parts: list[str] = []
    for row in rows_with(tail, '"assistant.message"'):
        with suppress(*UNEXPECTED_ROW):
            if row["timestamp"] < asked:
                break
            if row["type"] != "assistant.message" or "agentId" in row:
                continue
            calls = {call["name"]: call for call in row["data"].get("toolRequests") or ()}
            if "task_complete" in calls:  # how a turn ends in autopilot mode
                parts.append(text_field(calls["task_complete"]["arguments"], "summary"))
            elif not calls:
                parts.append(text_field(row["data"], "content"))
            elif not parts:
                break
    return "\n\n".join(dict.fromkeys(filter(None, reversed(parts)))) if parts else None


ADAPTER = Copilot()
