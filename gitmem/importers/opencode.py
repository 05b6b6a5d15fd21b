"""OpenCode's sessions, which are all in one SQLite database."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from gitmem.formats.markers import unquoted
from gitmem.importers.transcript import Row, Transcript, files_in

_WEB_TOOLS = ("webfetch", "websearch")
_UNTITLED = "New session - "


class OpenCode(Transcript):
    HARNESS, TITLE = "opencode", "OpenCode"
    MIXES_PROJECTS = True
    WHOLE_FILES = ("opencode*.db",)
    PLACE = "message"

    @classmethod
    def files(cls) -> Iterable[str]:
        data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
        return files_in(os.path.join(data, "opencode"), *cls.WHOLE_FILES)

    @classmethod
    def sessions_in(cls, path: str) -> list[tuple[str, str | None]]:
        with _opened(path) as database:  # a session with a parent is a subagent's
            query = "SELECT id, directory FROM session WHERE parent_id IS NULL"
            return database.execute(f"{query} ORDER BY time_created").fetchall()

    def rows(self) -> Iterator[tuple[int, Callable[[], Row]]]:
        self.name = f"{self.name}, {self.session}"
        with _opened(self.path) as database:
            titles = database.execute("SELECT title FROM session WHERE id = ?", [self.session])
            self.titles = [(title, 0) for (title,) in titles if not title.startswith(_UNTITLED)]
            query = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
            for number, (key, data) in enumerate(database.execute(query, [self.session]), 1):
                query = "SELECT data FROM part WHERE message_id = ? ORDER BY id"
                parts = [part for (part,) in database.execute(query, [key])]
                yield number, partial(_message, key, data, parts)

    def read_row(self, line: int, row: Row) -> None:
        self.now = (row["time"].get("completed") or row["time"]["created"]) / 1000
        texts = [part for part in row["parts"] if part["type"] == "text"]
        text = "\n".join(part["text"] for part in texts if not part.get("synthetic"))
        if row["role"] == "user":
            self.on_context("\n".join(part["text"] for part in texts if part.get("synthetic")))
            if text:  # a message without any asks for a compaction, or goes on after one
                self.on_prompt(line, row["id"], unquoted(text))
        elif row.get("summary") is not True:
            calls = [part for part in row["parts"] if part["type"] == "tool"]
            is_final = "completed" in row["time"] and not (calls or row.get("error"))
            self.on_answer(text if is_final else "")
            for call in calls:
                if call["tool"] in _WEB_TOOLS:
                    self.on_page(call["state"].get("output"))


def _opened(path: str) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro", uri=True))


def _message(key: str, data: str, parts: list[str]) -> Row:
    return {**json.loads(data), "id": key, "parts": [json.loads(part) for part in parts]}
