"""Reads a hook's payload from Claude Code, Codex or Gemini CLI into one shape."""

import os
from typing import Any, NamedTuple

from gitmem.archive.filters import MACHINE_TAGS, as_typed
from gitmem.errors import InvalidInput
from gitmem.recall.budget import Limit

# Each harness cuts or files away a longer context. The margin is for what it wraps around ours.
LIMITS = {
    "claude-code": Limit(9_800, "chars"),
    "codex": Limit(9_500, "bytes"),
    "gemini": Limit(150_000, "chars"),
}
_STEPS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "BeforeAgent": "prompt",
    "Stop": "answer",
    "AfterAgent": "answer",
    "SessionEnd": "end",
}
_GLUED = ("<hook_context>", "</hook_context>")
# After this line Gemini CLI puts each `@file`, whose text may hold the closing line too.
_ATTACHED = "\n--- Content from referenced files ---"


class Event(NamedTuple):
    """A step of a session: `start`, `prompt`, `answer` or `end`. `name` is the harness's word."""

    step: str
    name: str
    session: str
    directory: str
    cause: str  # why a session starts or ends
    turn: str
    prompt: str
    answer: str
    title: str
    model: str
    window: int
    transcript: str


def parse(harness: str, payload: dict[str, Any]) -> Event | None:
    """The event, or None for one that gitmem leaves alone: a subagent's, or a machine's prompt."""

    def text(*keys: str) -> str:
        found = next((payload[key] for key in keys if isinstance(payload.get(key), str)), "")
        # A harness that cuts text by UTF-16 units can leave half a character.
        return found.encode("utf-8", "replace").decode().replace("\0", "")

    name, session = text("hook_event_name"), text("session_id")
    if not name or not session:
        raise InvalidInput("The payload names no event or no session.")
    prompt = _unglued(text("prompt"))
    if harness == "gemini":
        prompt = prompt.partition(_ATTACHED)[0]
    retried = harness == "gemini" and payload.get("stop_hook_active")  # another hook's prompt
    if name not in _STEPS or text("agent_id") or retried:
        return None
    if prompt.lstrip().startswith(MACHINE_TAGS):
        return None
    window = payload.get("context_window")
    size = window.get("context_window_size") if isinstance(window, dict) else None
    return Event(
        step=_STEPS[name],
        name=name,
        session=session,
        directory=_start_directory(harness, session) or text("cwd"),
        cause=text("source", "reason"),
        turn=text("prompt_id", "turn_id", "timestamp"),
        prompt=as_typed(prompt),
        answer=text("last_assistant_message", "prompt_response"),
        title=text("session_title"),
        model=text("model"),
        window=size if isinstance(size, int) else 0,
        transcript=text("transcript_path"),
    )


def _start_directory(harness: str, session: str) -> str:
    """Claude Code's `cwd` follows the agent's shell, but its MCP server stays where it began."""
    if harness == "claude-code" and os.environ.get("CLAUDE_CODE_SESSION_ID") == session:
        return os.environ.get("CLAUDE_PROJECT_DIR", "")
    return ""


def _unglued(prompt: str) -> str:
    """Gemini CLI puts what hooks said at the session's start in front of the user's words."""
    opening, closing = _GLUED
    while prompt.startswith(opening) and closing in prompt:
        prompt = prompt.partition(closing)[2].lstrip()
    return prompt
