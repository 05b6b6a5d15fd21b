"""Asking Claude Code's model by running `claude -p`."""

import json
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from gitmem.llm import child
from gitmem.llm.claude_code import session_route
from gitmem.llm.model import (
    Model,
    Rejected,
    Request,
    TryLater,
    cut_reply,
    final_text,
    safe_detail,
    with_more_room,
)
from gitmem.llm.route import Route

# No hooks, MCP servers, project instructions or tools, and no transcript to be imported later.
# No settings files either, since their `env` would override the route.
_ISOLATED = ("--safe-mode", "--tools", "", "--no-session-persistence", "--setting-sources=")
# Without the user's settings, Claude Code must not delete transcripts by its default period.
_KEEP_TRANSCRIPTS = {"cleanupPeriodDays": 36500}
# These would make the child take itself for a part of the session that it works for.
_SESSION_VARIABLES = (
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_CHILD_NOTES_DIR",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
)
_KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")


class Claude(Model):
    """Runs `program` once for each reply. `route` defaults to that of this terminal."""

    def __init__(self, program: str, model: str = "", route: Route | None = None) -> None:
        self.name = model or "haiku"
        self._program = program
        self._route = route or session_route.of_terminal(os.environ)

    def _reply_to(self, request: Request) -> str:
        return with_more_room(self._ask, request)

    def _ask(self, request: Request) -> str:
        given = self._route.environment
        environment = {
            **{name: value for name, value in given.items() if name not in _SESSION_VARIABLES},
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(request.max_tokens),
            "MAX_THINKING_TOKENS": "0",
            "CLAUDE_CODE_EFFORT_LEVEL": "low",  # for the models that think regardless
            # Even without tools, an @path in a conversation would get that file read and sent.
            "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
        }
        settings = {**self._route.settings, **_KEEP_TRANSCRIPTS}
        for helper in settings.keys() & session_route.HELPERS:
            # The command may hold the key itself, so the file only names a variable.
            variable = f"GITMEM_{helper.upper()}"
            environment[variable] = str(settings[helper])
            settings[helper] = f"%{variable}%" if os.name == "nt" else f'eval "${variable}"'
        with tempfile.TemporaryDirectory(prefix="gitmem-", ignore_cleanup_errors=True) as name:
            folder = Path(name)
            (folder / "system").write_text(child.instructions(request), "utf-8", "replace")
            (folder / "settings.json").write_text(json.dumps(settings), "utf-8")
            command = [self._program, "-p", *_ISOLATED, "--output-format", "json"]
            command += ["--settings", str(folder / "settings.json")]
            command += ["--system-prompt-file", str(folder / "system"), f"--model={self.name}"]
            prompt, deadline = child.one_prompt(request.messages), request.deadline
            output = child.run("Claude Code", command, prompt, folder, environment, deadline)
        keys = [environment.get(variable, "") for variable in _KEY_VARIABLES]
        return _result(output.stdout, output.stderr, keys)


def _result(output: str, errors: str, keys: Sequence[str]) -> str:
    try:
        answer = json.loads(output)
    except ValueError:
        answer = None
    # With `verbose` in the user's settings, the result is the last of a list of events.
    if isinstance(answer, list) and answer:
        answer = answer[-1]
    if not isinstance(answer, dict):
        answer = {"is_error": True, "result": errors or output}
    result = str(answer.get("result") or "")
    if answer.get("is_error") and "output token maximum" not in result:
        # Claude Code has already retried whatever is worth retrying.
        kind = Rejected if answer.get("api_error_status") == 400 else TryLater
        raise child.no_answer("Claude Code", "claude -p", safe_detail(result, *keys), kind)
    # Without tools, a second turn is Claude Code asking for the rest of a cut reply. It then
    # prints only the last piece.
    continued = answer.get("num_turns") not in (None, 0, 1)
    if continued or answer.get("is_error") or answer.get("stop_reason") == "max_tokens":
        raise cut_reply()
    return final_text(result)
