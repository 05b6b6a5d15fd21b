"""The adapter for Cursor. It follows the documented payloads, and has not been run in Cursor."""

from gitmem.harness.adapter import HookAdapter, Payload, text_field
from gitmem.quick_typing import ClassVar
from gitmem.recall.budget import Limit


class Cursor(HookAdapter):
    name = "cursor"
    title = "Cursor"
    mcp_client = "cursor-vscode"
    limit = Limit(9_100, "chars")  # of 10,000, which a notice shares
    # One name that Cursor does not know switches off the whole of hooks.json.
    steps: ClassVar = {
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "postToolUse": "file",
        "afterAgentResponse": "answer",
        "preCompact": "compact",
        "sessionEnd": "end",
    }
    file_tools: ClassVar = dict.fromkeys(("Read", "Write"), "file_path")
    context_key = "additional_context"
    appends_payload = True

    def standardize(self, payload: Payload) -> Payload | None:
        # A user's hooks run in ~/.cursor, and a window without a folder has no project.
        roots = payload.get("workspace_roots")
        if not (isinstance(roots, list) and roots and isinstance(roots[0], str)):
            return None
        return payload | {
            "cwd": _native(roots[0]),
            "session_id": payload.get("conversation_id") or payload.get("session_id"),
            "turn_id": payload.get("generation_id"),
            "last_assistant_message": text_field(payload, "text"),
        }

    def files(self, payload: Payload) -> list[str]:
        return [_native(path) for path in super().files(payload)]


def _native(path: str) -> str:
    """On Windows, the editor writes a path as /c:/Users."""
    return path[1:] if path[:1] == "/" and path[2:4] == ":/" else path


ADAPTER = Cursor()
