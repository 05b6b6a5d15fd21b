"""Running a harness's program for one model call."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO, NamedTuple

from gitmem.errors import ModelError
from gitmem.formats.text import decode_lenient, encode_lenient
from gitmem.home import NESTED
from gitmem.llm.model import MAX_REPLY_BYTES, Message, Request, TryLater, too_late
from gitmem.llm.route import Environment

_MAX_OUTPUT_BYTES = 8 * MAX_REPLY_BYTES  # a reply comes inside JSON, among other events


class Output(NamedTuple):
    stdout: str
    stderr: str


def run(
    title: str,
    command: Sequence[str],
    prompt: str,
    folder: Path,
    environment: Environment,
    deadline: float,
) -> Output:
    """Run `command` in `folder`, with `prompt` on stdin. It is killed at the deadline."""
    if os.environ.get(NESTED):
        raise ModelError(f"gitmem will not start {title} from within its own model call.")
    advice = f"Put `{Path(command[0]).stem}` on PATH, or set llm.provider to openai."
    program = shutil.which(command[0], path=environment.get("PATH", os.defpath))
    if program is None:
        raise ModelError(f"Cannot start {title}: it was not found.", advice)
    # Files, not pipes or arguments: other users can read arguments, and a grandchild that keeps
    # a pipe open would hold us past the deadline. They have no name, so a kill leaves none behind.
    with (
        tempfile.TemporaryFile() as stdin,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
    ):
        stdin.write(encode_lenient(prompt))
        stdin.seek(0)
        try:
            process = subprocess.Popen(
                [program, *command[1:]],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=folder,
                env={**environment, NESTED: "1"},
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise ModelError(f"Cannot start {title}: {error.strerror}.", advice) from None
        _wait(process, deadline)
        return Output(_read(stdout), _read(stderr))


def instructions(request: Request) -> str:
    extra = "\n\nAnswer with one JSON object and nothing else." if request.json else ""
    return request.system + extra


def one_prompt(messages: Sequence[Message]) -> str:
    """The conversation as one prompt. It is always tagged, so it cannot be a /command."""
    return "\n\n".join(f"<{role}>\n{content}\n</{role}>" for role, content in messages)


def no_answer(title: str, trial: str, detail: str, kind: type[TryLater] = TryLater) -> TryLater:
    advice = f"Check that it is up to date and that `{trial} hello` works."
    return kind(f"{title} gave no answer: {detail}.", advice)


def _wait(process: subprocess.Popen[bytes], deadline: float) -> None:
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


def _read(file: IO[bytes]) -> str:
    file.seek(0)
    return decode_lenient(file.read(_MAX_OUTPUT_BYTES))
