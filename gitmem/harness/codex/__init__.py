"""The adapter for Codex. It browses at the provider, so its transcript has no fetched pages."""

import os
from contextlib import suppress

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


class Codex(HookAdapter):
    name = "codex"
    title = "Codex"
    mcp_client = "codex-mcp-client"
    model_uses = ("extraction",)
    limit = Limit(9_500, "bytes")
    # Codex has no tool for reading a file, and uses the shell.
    file_tools: ClassVar = {"Bash": "command", "apply_patch": "command"}

    def files(self, payload: Payload) -> list[str]:
        from gitmem.harness.codex import commands

        return [path for command in super().files(payload) for path in commands.files(command)]

    def mcp_caller(self, meta: Payload) -> tuple[str, str]:
        turn = meta.get("x-codex-turn-metadata")
        model = turn.get("model") if isinstance(turn, dict) else None
        return str(meta.get("sessionId") or ""), str(model or "")

    def answer(self, event: Event, asked: str) -> str:
        """In plan mode it is the plan, which the payload leaves out, and any remark after that."""
        tail, remark = read_tail(event.transcript), ""
        for row in rows_with(tail, '"item_completed"') if b'"Plan"' in tail else ():
            with suppress(*UNEXPECTED_ROW):
                if row["payload"]["turn_id"] != event.turn:
                    break
                item = row["payload"]["item"]
                if item["type"] == "Plan":
                    return f"{text_field(item, 'text').strip()}\n\n{remark}".strip()
                if item["type"] == "AgentMessage":
                    remark = event.answer
        return event.answer

    def window_in(self, tail: bytes) -> Window:
        for row in rows_with(tail, '"token_count"'):
            with suppress(*UNEXPECTED_ROW):
                info = row["payload"]["info"]
                size = int(info.get("model_context_window") or 0)
                return Window(size or None, int(info["last_token_usage"]["total_tokens"]))
        return Window()

    def session_title(self, transcript: str, session: str) -> str:
        if folder := transcript.rpartition(f"{os.sep}sessions{os.sep}")[0]:
            for row in rows_with(read_tail(os.path.join(folder, "session_index.jsonl")), session):
                if row.get("id") == session and isinstance(title := row.get("thread_name"), str):
                    return title
        return ""


ADAPTER = Codex()
