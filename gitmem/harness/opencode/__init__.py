"""The adapter for OpenCode, whose payloads come from the plugin in `hooks/opencode/`."""

from gitmem.formats.markers import unquoted
from gitmem.harness.adapter import Event, HookAdapter, Payload, text_field
from gitmem.quick_typing import ClassVar
from gitmem.recall.budget import Limit

_UNTITLED = "New session - "
_OUTDATED = "gitmem's plugin is from another version. Run `gitmem install opencode`."


class OpenCode(HookAdapter):
    name = "opencode"
    title = "OpenCode"
    mcp_client = "opencode"
    limit = Limit(150_000, "chars")
    file_tools: ClassVar = {
        "read": "filePath",
        "edit": "filePath",
        "write": "filePath",
        "apply_patch": "patchText",
    }

    def standardize(self, payload: Payload) -> Payload | None:
        title = text_field(payload, "session_title")
        return payload | {
            "prompt": unquoted(text_field(payload, "prompt")),  # as `opencode run` sends it
            "session_title": "" if title.startswith(_UNTITLED) else title,
        }

    def files(self, payload: Payload) -> list[str]:
        found = super().files(payload)
        if payload.get("tool_name") != "apply_patch":
            return found
        from gitmem.harness.codex import commands  # the patches have Codex's format

        return [path for patch in found for path in commands.files(patch)]

    def output(self, event: Event, context: str, notice: str = "") -> Payload:
        if event.step == "start":
            from gitmem.harness.opencode import plugin

            if plugin.is_outdated():
                notice = f"{notice} {_OUTDATED}".strip()
        return super().output(event, context, notice)


ADAPTER = OpenCode()
