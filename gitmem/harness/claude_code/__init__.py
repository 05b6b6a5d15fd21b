"""The adapter for Claude Code."""

import os
from collections.abc import Iterator
from contextlib import suppress

from gitmem.harness.adapter import UNEXPECTED_ROW, HookAdapter, Payload, read_tail, rows_with
from gitmem.quick_typing import ClassVar
from gitmem.recall.budget import Limit, Window

_USAGE = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


class ClaudeCode(HookAdapter):
    name = "claude-code"
    title = "Claude Code"
    mcp_client = "claude-code"
    model_uses = ("extraction",)
    limit = Limit(9_800, "chars")
    file_tools: ClassVar = {
        **dict.fromkeys(("Read", "Edit", "MultiEdit", "Write"), "file_path"),
        "NotebookEdit": "notebook_path",
    }
    windows_shell = "none"  # its shell is Git Bash or PowerShell, whichever is installed

    def mcp_caller(self, meta: Payload) -> tuple[str, str]:
        return os.environ.get("CLAUDE_CODE_SESSION_ID", ""), ""

    def is_borrowed(self) -> bool:
        # Cursor runs these hooks beside its own, and may leave them without a payload.
        return "CURSOR_VERSION" in os.environ and "CLAUDE_CODE_SESSION_ID" not in os.environ

    def standardize(self, payload: Payload) -> Payload | None:
        is_own = os.environ.get("CLAUDE_CODE_SESSION_ID") == payload.get("session_id", "")
        # Copilot CLI runs a project's hooks too. Its payloads have a time, which these lack.
        if not is_own and ("timestamp" in payload or "cursor_version" in payload):
            return None
        standard = {"turn_id": payload.get("prompt_id"), **payload}
        if isinstance(window := payload.get("context_window"), dict):
            standard["context_window_size"] = window.get("context_window_size")
        # `cwd` follows the agent's shell, but the MCP server stays in the start directory.
        if is_own:
            standard["cwd"] = os.environ.get("CLAUDE_PROJECT_DIR") or payload.get("cwd")
        return standard

    def window_in(self, tail: bytes) -> Window:
        since_compaction = tail.rpartition(b'"subtype":"compact_boundary"')[2]
        for row in rows_with(since_compaction, '"usage"'):
            with suppress(*UNEXPECTED_ROW):
                if row["type"] == "assistant" and row["message"]["model"] != "<synthetic>":
                    usage = row["message"]["usage"]
                    return Window(used=sum(int(usage.get(key) or 0) for key in _USAGE))
        return Window()

    def session_title(self, transcript: str, session: str) -> str:
        tail = read_tail(transcript)
        # The user's own title comes before a generated one.
        for key in ("customTitle", "aiTitle"):
            for row in rows_with(tail, f'"{key}"'):
                if isinstance(title := row.get(key), str):
                    return title
        return ""

    def fetched_pages(self, transcript: str) -> list[str]:
        tail = read_tail(transcript)
        pages: list[str] = []
        for tool in ("WebFetch", "WebSearch"):
            for row in rows_with(tail, f'"name":"{tool}"'):
                with suppress(*UNEXPECTED_ROW):
                    pages += _tool_results(row, tool, tail)
        return pages


def _tool_results(row: Payload, tool: str, tail: bytes) -> Iterator[str]:
    for call in (block["id"] for block in row["message"]["content"] if block.get("name") == tool):
        for reply in rows_with(tail, f'"tool_use_id":"{call}"'):
            for block in reply["message"]["content"] if reply["type"] == "user" else ():
                content = block["content"] if block.get("tool_use_id") == call else []
                yield from [content] if isinstance(content, str) else (c["text"] for c in content)


ADAPTER = ClaudeCode()
