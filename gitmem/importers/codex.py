"""Codex's transcripts."""

import os
from collections.abc import Iterable
from contextlib import suppress

from gitmem.importers import transcript
from gitmem.importers.transcript import Row, Transcript, files_in, text_of
from gitmem.llm.codex.session_route import user_folder

_TITLES_FILE = "session_index.jsonl"


class Codex(Transcript):
    HARNESS, TITLE = "codex", "Codex"
    MIXES_PROJECTS = True
    SIDE_FILES = (_TITLES_FILE,)
    _has_meta = False
    _started_turn = ""
    _plan = ""

    @classmethod
    def files(cls) -> Iterable[str]:
        folder = user_folder(os.environ)
        return files_in(folder, "sessions/**/rollout-*.jsonl", "archived_sessions/rollout-*.jsonl")

    @classmethod
    def identify(cls, row: Row, path: str) -> tuple[str, str | None] | None:
        is_meta = row.get("type") == "session_meta"
        return (row["payload"]["id"], row["payload"].get("cwd")) if is_meta else None

    def read_row(self, line: int, row: Row) -> None:
        payload = row.get("payload", {})
        if not self._has_meta:  # only the first counts: a fork repeats its parent's metadata
            if self.identify(row, self.path):
                self._read_meta(payload)
        elif self.is_subagent:
            return
        elif row["type"] == "response_item" and payload.get("role") == "developer":
            self.on_context(text_of(payload.get("content", "")))
        elif row["type"] == "event_msg":
            self._read_event(line, payload.get("type"), payload)

    def _read_meta(self, meta: Row) -> None:
        self._has_meta = True
        self._read_titles()
        self.branch = str((meta.get("git") or {}).get("branch") or "")
        self.is_subagent = meta.get("thread_source") == "subagent" or (
            isinstance(meta.get("source"), dict) and "subagent" in meta["source"]
        )

    def _read_event(self, line: int, event: str | None, payload: Row) -> None:
        item = payload["item"] if event == "item_completed" else {}
        if item.get("type") == "UserMessage":
            self.on_prompt(line, payload["turn_id"], text_of(item["content"]))
        elif item.get("type") == "AgentMessage" and item.get("phase") != "commentary":
            self._read_answer(text_of(item["content"]))
        elif item.get("type") == "Plan":
            self._plan = item["text"]
            self._read_answer("")
        elif event in ("task_complete", "turn_aborted"):
            if event == "turn_aborted":
                self.on_answer("")
            self._started_turn = ""
            self.end_turn()
        # Older versions write each message as an event, and the oldest give turns no ids.
        elif event == "task_started":
            self._started_turn = payload.get("turn_id", "")
        elif event == "user_message":
            self.on_prompt(line, self._started_turn or f"{self.now}", payload["message"])
        elif event == "agent_message" and payload.get("phase") != "commentary":
            self._read_answer(payload["message"])

    def _read_answer(self, message: str) -> None:
        """In plan mode the plan is the answer, and a remark after it does not replace it."""
        self.on_answer(f"{self._plan.strip()}\n\n{message}")

    def end_turn(self) -> None:
        self._plan = ""
        super().end_turn()

    def _read_titles(self) -> None:
        """Codex keeps every session's titles in one file, beside the `sessions` folder."""
        folders = [os.path.dirname(self.path)]
        for name in ("sessions", "archived_sessions"):
            folders.append(self.path.rpartition(f"{os.sep}{name}{os.sep}")[0])
        paths = (os.path.join(folder, _TITLES_FILE) for folder in folders if folder)
        for path in filter(os.path.isfile, paths):
            for _, data in transcript.numbered_lines(path):
                with suppress(*transcript.ROW_ERRORS):
                    row = transcript.parse_row(data) if self.session.encode() in data else {}
                    if row.get("id") == self.session:
                        time = transcript.parse_time(row["updated_at"])
                        self.titles.append((str(row["thread_name"]), time))
