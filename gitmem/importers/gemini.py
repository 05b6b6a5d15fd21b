"""Gemini CLI's sessions: a log of changes to a list of messages, or in older versions the list."""

import hashlib
import os
from collections.abc import Callable, Iterable
from functools import partial

from gitmem.formats.markers import ATTACHMENTS, NO_ANSWER
from gitmem.home import disk
from gitmem.importers import transcript
from gitmem.importers.transcript import Row, Transcript
from gitmem.llm.gemini.session_route import user_folder

_WEB_TOOLS = ("web_fetch", "google_web_search")
_CONTEXT_OPEN, _CONTEXT_CLOSE = "<hook_context>", "</hook_context>"
# What Gemini CLI itself says in the user's name.
_OWN_PROMPTS = ("<session_context>", "<state_snapshot>", "System: ")


class Gemini(Transcript):
    HARNESS, TITLE = "gemini", "Gemini CLI"
    WHOLE_FILES = ("session-*.json",)

    @classmethod
    def files(cls) -> Iterable[str]:
        patterns = ("tmp/*/chats/session-*.jsonl", "tmp/*/chats/session-*.json")
        return transcript.files_in(user_folder(os.environ), *patterns)

    @classmethod
    def identify(cls, row: Row, path: str) -> tuple[str, str | None] | None:
        if not row.keys() >= {"sessionId", "projectHash"}:
            return None
        marker = disk.read(os.path.join(_project_folder(path), ".project_root"))
        return row["sessionId"], os.fsdecode(marker or b"").strip()

    @classmethod
    def sessions_in(cls, path: str) -> list[tuple[str, str | None]]:
        if not (identity := cls.identify(_whole(path), path)):
            raise ValueError("it has no session id")
        return [identity]

    @classmethod
    def was_in(cls, path: str, folder: str) -> bool:
        """Older versions name a project's folder by the hash of its path, and leave no marker."""
        name = os.path.basename(_project_folder(path))
        return name == hashlib.sha256(os.fsencode(folder)).hexdigest()

    def rows(self) -> Iterable[tuple[int, Callable[[], Row]]]:
        """Each message once, as it was last written. Those that were rewound stay, as in a hook."""
        is_whole = self.path.lower().endswith(".json")
        messages: dict[object, tuple[int, Callable[[], Row]]] = {}
        for line, parse in [(1, partial(_whole, self.path))] if is_whole else super().rows():
            try:
                row = parse()
                changes = row.get("$set", row)
                for message in [row] if "id" in row else changes.get("messages", ()):
                    first, _ = messages.get(message["id"], (line, None))
                    messages[message["id"]] = (first, partial(dict, message))
                self._read_about(changes)
            except transcript.ROW_ERRORS:
                messages[line] = (line, partial(transcript.parse_row, b""))
        return messages.values()

    def _read_about(self, session: Row) -> None:
        self.is_subagent = self.is_subagent or session.get("kind") == "subagent"
        if isinstance(title := session.get("summary"), str):
            self.titles = [(title, 0)]

    def read_row(self, line: int, row: Row) -> None:
        if self.is_subagent:
            return
        if row["type"] == "user":
            self._read_user(line, row)
        elif row["type"] == "gemini":
            answer = "".join(_texts(row["content"]))
            calls = row.get("toolCalls") or ()
            self.on_answer("" if calls or answer.strip() == NO_ANSWER else answer)
            for call in calls:
                if call["name"] in _WEB_TOOLS:
                    self.on_page(call.get("result"))

    def _read_user(self, line: int, row: Row) -> None:
        sent = "".join(_texts(row["content"]))
        for context in sent.split(_CONTEXT_OPEN)[1:]:
            self.on_context(context.replace("&lt;", "<").replace("&gt;", ">"))
        # `displayContent` has the typed line of a slash command, in place of its expansion.
        first, *rest = ("".join(_texts(row.get("displayContent") or "")) or sent).split(
            _CONTEXT_OPEN
        )
        prompt = first + "".join(part.partition(_CONTEXT_CLOSE)[2] for part in rest)
        prompt = prompt.partition(ATTACHMENTS)[0].strip()
        if prompt and not prompt.startswith(_OWN_PROMPTS):
            self.on_prompt(line, row["id"], prompt)


def _project_folder(path: str) -> str:
    return os.path.dirname(os.path.dirname(path))


def _whole(path: str) -> Row:
    with open(path, "rb") as file:
        return dict(transcript.parse_row(file.read()))


def _texts(content: str | list[Row]) -> list[str]:
    parts = transcript.blocks_of(content)
    return [part["text"] for part in parts if "text" in part and not part.get("thought")]
