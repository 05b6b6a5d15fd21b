"""Qwen Code's transcripts."""

import os
from collections.abc import Iterable

from gitmem.formats.markers import ATTACHMENTS
from gitmem.importers.transcript import Row, Transcript, files_in

_WEB_TOOLS = ("web_fetch", "web_search")
_CONTEXT = "<qwen:user-prompt-submit-context>"


class Qwen(Transcript):
    HARNESS, TITLE = "qwen", "Qwen Code"

    @classmethod
    def files(cls) -> Iterable[str]:
        folder = os.environ.get("QWEN_RUNTIME_DIR") or os.environ.get("QWEN_HOME") or "~/.qwen"
        return files_in(os.path.expanduser(folder), "projects/*/chats/*.jsonl")

    @classmethod
    def identify(cls, row: Row, path: str) -> tuple[str, str | None] | None:
        is_message = row.keys() >= {"sessionId", "type", "message"} and "parts" in row["message"]
        return (row["sessionId"], row.get("cwd")) if is_message else None

    @classmethod
    def is_side_row(cls, row: Row) -> bool:
        return "systemPayload" in row

    def read_row(self, line: int, row: Row) -> None:
        if row.get("isSidechain"):
            return
        parts = row.get("message", {}).get("parts", ())
        texts = [part["text"] for part in parts if "text" in part and not part.get("thought")]
        about = row.get("systemPayload") or {}
        if row["type"] == "user" and row.get("provenance", "real_user") != "real_user":
            self.end_turn()
        elif row["type"] == "user":
            self.on_context(about.get("hookContext", "").replace("&lt;", "<").replace("&gt;", ">"))
            sent = "".join(text for text in texts if not text.startswith(_CONTEXT))
            self.on_prompt(
                line, row["uuid"], about.get("displayText") or sent.partition(ATTACHMENTS)[0]
            )
        elif row["type"] == "assistant":
            self.on_answer("" if any("functionCall" in part for part in parts) else "".join(texts))
        elif row["type"] == "tool_result":
            for result in (part.get("functionResponse", {}) for part in parts):
                if result.get("name") in _WEB_TOOLS:
                    self.on_page(result["response"])
        elif title := about.get("customTitle"):
            self.titles.append((str(title), self.now))
        self.branch = str(row.get("gitBranch", self.branch) or "")
