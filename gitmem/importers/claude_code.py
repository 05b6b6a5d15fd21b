"""Claude Code's transcripts, and where it keeps its own notes."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from gitmem.archive.capture import exchange_id
from gitmem.formats import shell
from gitmem.home import disk
from gitmem.importers import transcript
from gitmem.importers.batch import Batch
from gitmem.importers.transcript import HARNESS_TEXT, Row, Stored, Transcript, blocks_of, text_of
from gitmem.llm.claude_code.session_route import account, user_folder

_WEB_TOOLS = ("WebFetch", "WebSearch")
_MAX_SLUG = 200  # a longer one is cut, and ends in a hash


class ClaudeCode(Transcript):
    HARNESS, TITLE = "claude-code", "Claude Code"

    def __init__(self, batch: Batch, stored: Stored, name: str) -> None:
        super().__init__(batch, stored, name)
        self._renamed = False  # once the user has set a title, generated titles are ignored
        self._command: tuple[int, Row, str] | None = None  # one that may not reach the model
        self._seen: set[tuple[str, int]] = set()
        self._times: dict[str, float] = {}  # of the messages, by uuid
        folder = os.path.dirname(self.path)
        if folder not in batch.summaries:
            batch.summaries[folder] = dict(_leading_summaries(folder))
        self._summaries = batch.summaries[folder]

    @classmethod
    def files(cls) -> Iterable[str]:
        return transcript.files_in(user_folder(os.environ), "projects/*/*.jsonl")

    @classmethod
    def identify(cls, row: Row, path: str) -> tuple[str, str | None] | None:
        is_message = row.keys() >= {"sessionId", "type", "message"} and "content" in row["message"]
        return (row["sessionId"], row.get("cwd")) if is_message else None

    @classmethod
    def is_side_row(cls, row: Row) -> bool:
        is_of_session = row.keys() >= {"sessionId", "type"} and "message" not in row
        return is_of_session or row.get("type") in ("summary", "file-history-snapshot")

    def read(self) -> None:
        super().read()
        if not self._renamed:
            known = (uuid for uuid in self._times if uuid in self._summaries)
            titles = ((self._summaries[uuid], self._times[uuid]) for uuid in known)
            self.batch.add_titles(self.session, titles)

    def read_row(self, line: int, row: Row) -> None:
        if row.get("type") == "summary":
            self._summaries[row["leafUuid"]] = str(row["summary"])
        if not row.keys() >= {"sessionId", "type"}:
            return
        if row.get("isSidechain"):
            self.is_subagent = not self._times
            return
        kind = row["type"]
        if kind in ("user", "assistant") and self._is_repeated(row):
            return
        if kind in ("custom-title", "ai-title"):
            self._renamed = self._renamed or kind == "custom-title"
            if title := row.get("customTitle" if self._renamed else "aiTitle"):
                self.titles.append((str(title), self.now))
        elif kind == "attachment":
            self._read_attachment(row["attachment"])
        elif kind == "user" and not (row.get("isMeta") or row.get("isCompactSummary")):
            self._read_user(line, row)
        elif kind == "assistant" and row["message"].get("model") != "<synthetic>":
            self._read_assistant(row)
        self.branch = str(row.get("gitBranch", self.branch) or "")

    def _is_repeated(self, row: Row) -> bool:
        """Version 1.0 writes a resumed session's rows again, with new times."""
        uuid, self.is_subagent = row.get("uuid", ""), False
        key = (uuid, hash(str(row["message"]["content"])))
        is_repeated = bool(uuid) and key in self._seen
        self._seen.add(key)
        self._times.setdefault(uuid, self.now)
        return is_repeated

    def _read_attachment(self, attachment: Row) -> None:
        if attachment.get("type") == "hook_additional_context":
            self.on_context("\n".join(attachment["content"]))
        elif attachment.get("type") == "queued_command":
            prompt = text_of(attachment["prompt"])
            if self.turn and not prompt.lstrip().startswith(HARNESS_TEXT):
                self.turn.prompts.append(prompt)

    def _read_user(self, line: int, row: Row) -> None:
        blocks = blocks_of(row["message"]["content"])
        if results := [block for block in blocks if block["type"] == "tool_result"]:
            if self.turn:
                web = (it for it in results if it["tool_use_id"] in self.turn.web_calls)
                self.turn.pages += [text_of(result["content"]) for result in web]
            return
        prompt = text_of(blocks)
        if prompt.startswith("[Request interrupted"):
            self.on_answer("")
        if not prompt.lstrip().startswith("<local-command-"):
            self._command = None
        command = _typed_command(prompt)
        if row.get("turnOrigin", "human") not in ("human", "sdk"):
            self.end_turn()
        elif command and prompt.lstrip().startswith("<command-name>"):
            # In this order the tags usually mean a built-in command, such as /clear.
            self.end_turn()
            self._command = (line, row, command)
        else:
            self._start_turn(line, row, command or prompt)

    def _start_turn(self, line: int, row: Row, prompt: str) -> None:
        self.on_prompt(line, row.get("promptId") or row["uuid"], prompt)
        if self.turn and not row.get("promptId"):
            # Version 1.0 also copies the rows into a new session's file.
            self.turn.shared_id = exchange_id(row["uuid"], prompt)

    def _read_assistant(self, row: Row) -> None:
        if command := self._command:
            self._command = None
            self._start_turn(*command)
        for block in blocks_of(row["message"]["content"]):
            if block["type"] == "text":
                self.on_answer(block["text"])
            elif block["type"] == "tool_use" and self.turn:
                self.on_answer("")  # text before a tool call is not the final answer
                if block["name"] in _WEB_TOOLS:
                    self.turn.web_calls.add(block["id"])


def note_folders(candidates: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each folder of Claude Code's notes with its project's folder, or with "" if that is unknown.

    A folder's name cannot be turned back into a path, so it is compared with the candidates'.
    """
    by_slug: dict[str, list[str]] = {}
    listed = None
    with suppress(OSError):
        listed = account(os.environ).get("projects")
    for folder in dict.fromkeys([*candidates, *(listed if isinstance(listed, dict) else ())]):
        # JavaScript counts a character outside the Basic Multilingual Plane as two.
        slug = re.sub(r"[^A-Za-z0-9]", lambda it: "--" if it[0] > "\uffff" else "-", folder)
        by_slug.setdefault(slug[:_MAX_SLUG], []).append(folder)
    for path in transcript.files_in(user_folder(os.environ), "projects/*/memory"):
        if not os.access(path, os.R_OK) or disk.names(path):  # reading it names the error
            slug = os.path.basename(os.path.dirname(path))[:_MAX_SLUG]
            yield from ((path, folder) for folder in by_slug.get(slug, [""]))


def moved_notes(project_dir: str) -> Iterator[tuple[str, str]]:
    """Each folder of notes that the setting `autoMemoryDirectory` names, and how to import it.

    They are not read unasked: the user's setting serves every project, and a project's may have
    come with a clone.
    """
    own = os.path.join(project_dir, ".claude")
    for folder, name, flag in (
        (user_folder(os.environ), "settings.json", " --scope global"),
        (own, "settings.json", ""),
        (own, "settings.local.json", ""),
    ):
        with suppress(OSError, ValueError):
            given = disk.load_json(os.path.join(folder, name)).get("autoMemoryDirectory")
            if given and isinstance(given, str):
                path = os.path.join(project_dir, os.path.expanduser(given))
                if disk.names(path):
                    command = f"`gitmem import {shell.quote(path)}{flag}`"
                    yield path, f"it is Claude Code's autoMemoryDirectory; {command} takes it"


def _typed_command(prompt: str) -> str:
    """The slash command and arguments that a row's tags stand for, or ""."""
    if not prompt.lstrip().startswith("<command-"):
        return ""
    name = re.search(r"<command-name>/?([^<]+)</command-name>", prompt)
    arguments = prompt.partition("<command-args>")[2].rpartition("</command-args>")[0]
    return f"/{name[1]} {arguments}".strip() if name else ""


def _leading_summaries(folder: str) -> Iterator[tuple[str, str]]:
    """Version 1.0 puts a session's title at the top of a later file, with its last row's uuid."""
    for path in transcript.files_in(folder, "*.jsonl"):
        with suppress(OSError, *transcript.ROW_ERRORS):
            for _, data in transcript.numbered_lines(path):
                row = transcript.parse_row(data)
                yield row["leafUuid"], str(row["summary"])
