"""Asking Claude Code's model by running `claude -p`."""

import contextlib
import json as jsonlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import IO

from gitmem.errors import ModelError
from gitmem.formats.text import decode_lenient, encode_lenient
from gitmem.llm.claude_code import session_route
from gitmem.llm.model import (
    MAX_REPLY_BYTES,
    NESTED,
    Message,
    Rejected,
    TryLater,
    cut_reply,
    final_text,
    safe_detail,
    too_late,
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


class Claude:
    """Runs `program` once for each reply. `route` defaults to that of this terminal."""

    def __init__(self, program: str, model: str = "", route: Route | None = None) -> None:
        self.name = model or "haiku"
        self._program = program
        self._route = route or session_route.of_terminal(os.environ)

    def complete(
        self,
        system: str,
        messages: Sequence[Message],
        *,
        max_tokens: int,
        deadline: float,
        json: bool = False,
    ) -> str:
        if os.environ.get(NESTED):
            raise ModelError("gitmem will not start Claude Code from within its own model call.")
        if json:
            system += "\n\nAnswer with one JSON object and nothing else."
        return with_more_room(partial(self._ask, system, messages, deadline), max_tokens)

    def _ask(
        self, system: str, messages: Sequence[Message], deadline: float, max_tokens: int
    ) -> str:
        given = self._route.environment
        environment = {
            **{name: value for name, value in given.items() if name not in _SESSION_VARIABLES},
            NESTED: "1",
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(max_tokens),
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
        # Files, not pipes or arguments: other users can read arguments, and a grandchild that
        # keeps a pipe open would hold us past the deadline. The files with the user's words
        # have no name, so neither a purge nor a kill leaves them behind.
        with (
            tempfile.TemporaryDirectory(prefix="gitmem-", ignore_cleanup_errors=True) as name,
            tempfile.TemporaryFile() as prompt,
            tempfile.TemporaryFile() as output,
            tempfile.TemporaryFile() as errors,
        ):
            folder = Path(name)
            (folder / "system").write_text(system, "utf-8", "replace")
            (folder / "settings.json").write_text(jsonlib.dumps(settings), "utf-8")
            prompt.write(encode_lenient(_prompt(messages)))
            prompt.seek(0)
            self._run(folder, (prompt, output, errors), environment, deadline)
            keys = [environment.get(variable, "") for variable in _KEY_VARIABLES]
            return _result(_read(output), _read(errors), keys)

    def _run(
        self,
        folder: Path,
        streams: Sequence[IO[bytes]],
        environment: dict[str, str],
        deadline: float,
    ) -> None:
        command = [self._program, "-p", *_ISOLATED, "--output-format", "json"]
        command += ["--settings", str(folder / "settings.json")]
        command += ["--system-prompt-file", str(folder / "system"), f"--model={self.name}"]
        try:
            process = subprocess.Popen(
                command,
                stdin=streams[0],
                stdout=streams[1],
                stderr=streams[2],
                cwd=folder,
                env=environment,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise ModelError(
                f"Cannot start Claude Code: {error.strerror}.",
                "Put `claude` on PATH, or set llm.provider to openai.",
            ) from None
        try:
            process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            raise too_late() from None
        finally:
            if process.returncode is None:
                if sys.platform == "win32":
                    process.kill()
                else:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
                process.wait()


def _prompt(messages: Sequence[Message]) -> str:
    """The conversation as one prompt. It is always tagged, so it cannot be a /command."""
    return "\n\n".join(f"<{role}>\n{content}\n</{role}>" for role, content in messages)


def _read(file: IO[bytes]) -> str:
    file.seek(0)
    return decode_lenient(file.read(MAX_REPLY_BYTES))


def _result(output: str, errors: str, keys: Sequence[str]) -> str:
    try:
        answer = jsonlib.loads(output)
    except ValueError:
        answer = None
    # With `verbose` in the user's settings, the result is the last of a list of events.
    if isinstance(answer, list) and answer:
        answer = answer[-1]
    if not isinstance(answer, dict):
        answer = {"is_error": True, "result": errors or output}
    result = str(answer.get("result") or "")
    if answer.get("is_error") and "output token maximum" not in result:
        detail = safe_detail(result, *keys)
        # Claude Code has already retried whatever is worth retrying.
        kind = Rejected if answer.get("api_error_status") == 400 else TryLater
        raise kind(
            f"Claude Code gave no answer: {detail}.",
            "Check that it is up to date and that `claude -p hello` works.",
        )
    # Without tools, a second turn is Claude Code asking for the rest of a cut reply. It then
    # prints only the last piece.
    continued = answer.get("num_turns") not in (None, 0, 1)
    if continued or answer.get("is_error") or answer.get("stop_reason") == "max_tokens":
        raise cut_reply()
    return final_text(result)
