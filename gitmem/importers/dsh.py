"""DSH's session logs."""

import os
from collections.abc import Iterable

from gitmem.importers.transcript import ENDINGS, Row, Transcript, files_in

# The reasons for a turn's end that leave a usable answer.
_ANSWERED = ("completed", "max-tokens")


class Dsh(Transcript):
    HARNESS, TITLE = "dsh", "DSH"
    SIDE_FILES = ("session.lock",)
    _number = _answer = ""
    _is_browsing = False

    @classmethod
    def files(cls) -> Iterable[str]:
        folder = os.path.expanduser(os.environ.get("DSH_HOME", "").strip() or "~/.dsh")
        return files_in(folder, *(f"sessions/*/*/session*{ending}" for ending in ENDINGS))

    @classmethod
    def identify(cls, row: Row, path: str) -> tuple[str, str | None] | None:
        is_header = row.get("type") == "session" and "delegationDepth" in row
        return (row["id"], row.get("cwd")) if is_header else None

    def read_row(self, line: int, row: Row) -> None:
        kind, data = row["type"], row.get("data", {})
        if kind == "session":
            self.is_subagent = row.get("origin") == "subagent" or row["delegationDepth"] > 0
        if self.is_subagent or "time" not in row:
            return
        self.now = row["time"] / 1000
        if kind == "turn/start":
            self.end_turn()
            self._number, self._answer, self._is_browsing = str(data["turn"]), "", False
        elif kind == "user/message" and data["source"]["kind"] == "user":
            self.on_prompt(line, self._number, _text(data))
        elif kind == "user/message":
            self.on_context(_text(data))
        elif kind == "assistant/message":
            self._answer, self._is_browsing = _text(data["message"]) or self._answer, False
        elif kind == "tool/call":
            self._is_browsing = self._is_browsing or data["name"].startswith("web_")
        elif kind == "tool/result" and self._is_browsing:
            self.on_page(data["message"])
        elif kind == "turn/end":
            self.on_answer(self._answer if data["reason"]["kind"] in _ANSWERED else "")
            self.end_turn()
        elif kind == "session/title":
            self.titles.append((str(data["title"]), self.now))


def _text(message: Row) -> str:
    return "\n".join(block["text"] for block in message["content"] if block["type"] == "text")
