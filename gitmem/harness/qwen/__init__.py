"""The adapter for Qwen Code."""

import os
from contextlib import suppress

from gitmem.formats.markers import ATTACHMENTS, NO_ANSWER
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

_PASTED = "[Pasted Content "  # stands for a long paste in `submitted_prompt`


class Qwen(HookAdapter):
    name = "qwen"
    title = "Qwen Code"
    mcp_client = "qwen-cli-mcp-client-gitmem"
    limit = Limit(150_000, "chars")
    file_tools: ClassVar = {
        **dict.fromkeys(("read_file", "edit", "write_file"), "file_path"),
        "notebook_edit": "notebook_path",
    }
    windows_shell = "named"  # otherwise it is cmd or Git Bash
    entry_at_start = False  # the start context is not kept for a resumed session
    has_turn_ids = False  # it numbers the prompts anew when a session is resumed
    retries_with_prompt = True

    def mcp_caller(self, meta: Payload) -> tuple[str, str]:
        return os.environ.get("QWEN_CODE_SESSION_ID", ""), ""

    def parse(self, payload: Payload) -> Event | None:
        event = super().parse(payload)
        # The prompt's event comes again after each round of tools, with nothing typed.
        return None if event and event.step == "prompt" and not event.prompt.strip() else event

    def standardize(self, payload: Payload) -> Payload:
        typed = text_field(payload, "submitted_prompt")
        if not typed or _PASTED in typed:
            typed = text_field(payload, "prompt").partition(ATTACHMENTS)[0]
        answer = text_field(payload, "last_assistant_message")
        return payload | {
            "prompt": typed,
            "turn_id": payload.get("prompt_id"),
            "last_assistant_message": "" if answer.strip() == NO_ANSWER else answer,
            "context_window_size": payload.get("context_limit"),
        }

    def window_in(self, tail: bytes) -> Window:
        for row in rows_with(tail.rpartition(b'"chat_compression"')[2], '"usageMetadata"'):
            with suppress(*UNEXPECTED_ROW):
                return Window(used=int(row["usageMetadata"]["totalTokenCount"]))
        return Window()

    def session_title(self, transcript: str, session: str) -> str:
        for row in rows_with(read_tail(transcript), '"customTitle"'):
            with suppress(*UNEXPECTED_ROW):
                return str(row["systemPayload"]["customTitle"])
        return ""

    def fetched_pages(self, transcript: str) -> list[str]:
        pages = []
        for row in rows_with(read_tail(transcript), '"functionResponse"'):
            with suppress(*UNEXPECTED_ROW):
                for result in (part["functionResponse"] for part in row["message"]["parts"]):
                    if result["name"] in ("web_fetch", "web_search"):
                        pages.append(str(result["response"]["output"]))
        return pages


ADAPTER = Qwen()
