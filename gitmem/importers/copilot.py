"""GitHub Copilot CLI's transcripts."""

import os
from collections.abc import Iterable

from gitmem.importers.transcript import Row, Transcript, files_in

_WEB_TOOLS = ("web_fetch", "web_search")


class Copilot(Transcript):
    HARNESS, TITLE = "copilot", "Copilot CLI"
    MIXES_PROJECTS = True

    @classmethod
    def files(cls) -> Iterable[str]:
        folder = os.path.expanduser(os.environ.get("COPILOT_HOME") or "~/.copilot")
        return files_in(folder, "session-state/*/events.jsonl")

    @classmethod
    def identify(cls, row: Row, path: str) -> tuple[str, str | None] | None:
        if row.get("type") != "session.start":
            return None
        return row["data"]["sessionId"], row["data"].get("context", {}).get("cwd")

    def read_row(self, line: int, row: Row) -> None:
        kind, data = row["type"], row.get("data", {})
        if row.get("agentId"):  # a subagent's
            return
        if kind == "session.start":
            self.branch = str(data.get("context", {}).get("branch") or "")
        elif kind == "user.message" and data.get("source", "user") == "user":
            self.on_context(data.get("transformedContent", ""))
            self.on_prompt(line, row["id"], data["content"])
        elif kind == "assistant.message" and not data.get("parentToolCallId"):
            self.on_answer("" if data.get("toolRequests") else data["content"])
        elif kind == "tool.execution_start" and self.turn and data["toolName"] in _WEB_TOOLS:
            self.turn.web_calls.add(data["toolCallId"])
        elif self.turn and "result" in data and data.get("toolCallId") in self.turn.web_calls:
            self.on_page(data["result"])
