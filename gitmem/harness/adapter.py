"""The base classes of a harness's adapter, and helpers for reading its live transcript.

The defaults describe the hook protocol that most harnesses share. An adapter overrides what its
harness does differently.
"""

import json
import os
from collections.abc import Iterator

from gitmem.errors import InvalidInput
from gitmem.formats.text import clip, one_line, well_formed
from gitmem.quick_typing import Any, ClassVar
from gitmem.recall.budget import Limit, Window

Payload = dict[str, Any]

# No harness promises its transcript's format, so a row that raises one of these is skipped.
UNEXPECTED_ROW = (AttributeError, LookupError, TypeError, ValueError)
# The variable that gives an MCP server its project, where a harness starts the server elsewhere.
WORKSPACE = "GITMEM_WORKSPACE"
_NOTICE_CHARS = 600
_TAIL_BYTES = 1 << 20
_RECENT_BYTES = 64 << 10


class Adapter:
    """What the shared code needs to know about any harness."""

    name: str  # in commands, commit trailers and the archive
    title: str  # in messages
    mcp_client = ""  # the name by which the harness introduces itself to an MCP server
    model_uses: tuple[str, ...] = ()  # what its own model can do: "extraction", "classifier"

    def mcp_caller(self, meta: Payload) -> tuple[str, str]:
        """The session and the model that made a tool call, given its `_meta`. "" if unknown."""
        return str(meta.get("sessionId") or ""), ""


class Event:
    """One step of a session, read from a payload that has the standard keys."""

    def __init__(self, step: str, payload: Payload) -> None:
        self.step = step
        self.name = text_field(payload, "hook_event_name")
        self.session = text_field(payload, "session_id")
        self.agent = text_field(payload, "agent_id")  # a subagent's id; "" for the main agent
        self.files: list[str] = []  # what a tool read or edited: absolute, or from `directory`
        self.directory = text_field(payload, "cwd")
        # Why the session starts or ends, such as "clear" or "compact".
        self.cause = text_field(payload, "source") or text_field(payload, "reason")
        self.turn = text_field(payload, "turn_id")
        self.time = text_field(payload, "timestamp")
        self.prompt = text_field(payload, "prompt")
        self.answer = text_field(payload, "last_assistant_message")
        self.title = text_field(payload, "session_title")
        self.model = text_field(payload, "model")
        self.transcript = text_field(payload, "transcript_path")
        size = payload.get("context_window_size")
        self.window_size = size if isinstance(size, int) else 0
        # A plugin sends these two, where a harness has no transcript to read them from.
        used, pages = payload.get("context_tokens"), payload.get("fetched_pages")
        self.window_used = used if isinstance(used, int) else 0
        self.pages = [it for it in pages if isinstance(it, str)] if isinstance(pages, list) else []

    @property
    def reader(self) -> str:
        """Who gets the context. A subagent has a history of its own, so it counts as a session."""
        return f"{self.session}/{self.agent}" if self.agent else self.session


class HookAdapter(Adapter):
    """A harness that runs `gitmem hook NAME` with a JSON payload for each event."""

    limit: Limit  # the most context that the harness passes on whole, less a margin for its frame
    file_limit: Limit | None = None  # the same after a tool, if that is less
    # The harness's name for each event, and the step in steps.py that handles it.
    steps: ClassVar[dict[str, str]] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PostToolUse": "file",
        "Stop": "answer",
        "SessionEnd": "end",
    }
    # The tools that read or edit files, each with the key in `tool_input` that has the path.
    # The step "file" is registered for these only.
    file_tools: ClassVar[dict[str, str]] = {}
    # "named" if a hook must ask for PowerShell, or "none" if the harness takes `args` as a list.
    windows_shell = "powershell"
    appends_payload = False  # whether it adds the payload to the command, as a here-document
    context_key = ""  # if set, the output has only this key, and the harness shows no notice
    entry_at_start = True  # if False, the entry block comes with the first prompt
    reports_compaction = True  # if False, compaction is inferred when the used context shrinks
    has_turn_ids = True  # if False, they are missing or can repeat, and a prompt's time is used
    retries_with_prompt = False  # whether another hook's order to go on arrives as a prompt

    def is_borrowed(self) -> bool:
        """Whether the environment shows that another harness runs this one's hook."""
        return False

    def parse(self, payload: Payload) -> Event | None:
        """The event, or None if it is unknown, names no file, or is a machine-written prompt.

        Of a subagent's events, only those about files are kept.
        """
        name = text_field(payload, "hook_event_name")
        if name and name not in self.steps:
            return None
        if (standard := self.standardize(payload)) is None:
            return None
        event = Event(self.steps.get(name, ""), standard)
        if not name or not event.session:
            raise InvalidInput("The payload names no event or no session.")
        if self.retries_with_prompt and payload.get("stop_hook_active"):
            event.step = "retry"
        if event.step == "file":
            event.files = self.files(standard)
            return event if event.files else None
        from gitmem.archive.filters import MACHINE_TAGS, as_typed  # too slow for the file hook

        if event.agent or event.prompt.lstrip().startswith(MACHINE_TAGS):
            return None
        event.prompt = as_typed(event.prompt)
        return event

    def standardize(self, payload: Payload) -> Payload | None:
        """The payload with the keys that `Event` reads, or None to ignore the event."""
        return payload

    @property
    def file_matcher(self) -> str:
        """The pattern by which the harness's settings select the file tools."""
        return f"^({'|'.join(self.file_tools)})$"

    def files(self, payload: Payload) -> list[str]:
        """The files that a tool read or edited, given the standardized payload."""
        key = self.file_tools.get(text_field(payload, "tool_name"))
        arguments = payload.get("tool_input")
        path = text_field(arguments, key) if key and isinstance(arguments, dict) else ""
        return [path] if path else []

    def output(self, event: Event, context: str, notice: str = "") -> Payload:
        """What the hook prints: `context` is for the model, and `notice` for the user."""
        if self.context_key:
            from gitmem.recall import frame

            # A notice can name files of the project, so it is quoted like any memory.
            notice = frame.quote(clip(one_line(notice), _NOTICE_CHARS))
            told = notice and frame.wrap(f"Pass this notice on to the user:\n{notice}")
            text = "\n\n".join(filter(None, (context, told)))
            return {self.context_key: text} if text else {}
        output: Payload = {"systemMessage": notice} if notice else {}
        if context:
            specific = {"hookEventName": event.name, "additionalContext": context}
            output["hookSpecificOutput"] = specific
        return output

    def answer(self, event: Event, asked: str) -> str:
        """The turn's answer. `asked` is its prompt's time, in a harness without turn ids."""
        return event.answer

    def window(self, transcript: str) -> Window:
        """The context window as of the model's last reply."""
        found = self.window_in(read_tail(transcript, _RECENT_BYTES))
        return found if found.used else self.window_in(read_tail(transcript))

    def window_in(self, tail: bytes) -> Window:
        """The context window according to the end of a transcript."""
        return Window()

    def session_title(self, transcript: str, session: str) -> str:
        """The title that the harness has stored for the session, or ""."""
        return ""

    def commands(self, transcript: str) -> dict[str, str]:
        """For each recent prompt that the harness expanded, the /command that the user typed."""
        return {}

    def fetched_pages(self, transcript: str) -> list[str]:
        """The text of the latest web pages and searches, which an answer may repeat."""
        return []


def text_field(payload: Payload, key: str) -> str:
    """A string in a payload, or ""."""
    value = payload.get(key)
    # A harness that cuts text by UTF-16 units can leave half a character.
    return well_formed(value).replace("\0", "") if isinstance(value, str) else ""


def read_tail(path: str, size: int = _TAIL_BYTES) -> bytes:
    """The end of a file, or b"" if it cannot be read. Transcripts reach hundreds of megabytes."""
    if not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - size))
            return file.read(size)
    except OSError:
        return b""


def rows_with(tail: bytes, marker: str) -> Iterator[Payload]:
    """The JSON lines that contain `marker`, newest first. Other lines are not parsed."""
    end, wanted = len(tail), marker.encode()
    while (at := tail.rfind(wanted, 0, end)) >= 0:
        end = tail.rfind(b"\n", 0, at) + 1
        line_end = tail.find(b"\n", at)
        try:
            row = json.loads(tail[end : line_end if line_end >= 0 else None])
        except ValueError:
            continue
        if isinstance(row, dict):
            yield row
