"""Running the user's `git` for a transfer: their keys and settings, our repository and deadline."""

import os
import queue
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, NamedTuple

from gitmem.errors import SyncError

# These would point Git at another repository, or print credentials.
_DROPPED = re.compile(
    r"GIT_(DIR|WORK_TREE|IMPLICIT_WORK_TREE|COMMON_DIR|INDEX_FILE|PREFIX|NAMESPACE|CONFIG"
    r"|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH|SHALLOW_FILE|GRAFT_FILE"
    r"|REPLACE_REF_BASE|CURL_VERBOSE|TRACE.*)"
)
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    # Git would otherwise run itself inside the root, whose objects the scratch repository borrows.
    "core.alternateRefsCommand=exit 0 #",
    "core.fsmonitor=false",
    "protocol.ext.allow=never",
    "gc.auto=0",
    "maintenance.auto=false",
    "fetch.writeCommitGraph=false",
    "fetch.unpackLimit=1",  # a pack is received with progress, which the deadline listens for
    "fetch.fsckObjects=false",  # vetting does that, and names the file
)
_NO_PROMPT = {
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
# Git reads these only in a repository's own config, or has followed them already.
_NOT_COPIED = re.compile(
    r"(include|includeif|extensions|remote\.gitmem)\..*|core\.(bare|worktree|repositoryformatversion)"
)
_PROGRESS = re.compile(r"(remote: )?\w+ (objects|deltas): +\d+")
_PROGRESS_SECONDS = 2.0
_MOST_OUTPUT = 1 << 20


class Manner(NamedTuple):
    """How a transfer may behave."""

    silence: float  # seconds without a word, after which it is ended
    background: bool = False
    progress: Callable[[str], None] | None = None
    settings_of: str = ""  # the Git folder by which the user's `includeIf` rules are judged


class Done(NamedTuple):
    code: int
    out: str
    said: list[str]  # on stderr, without the progress


def run(git_dir: str, arguments: Sequence[str], manner: Manner) -> Done:
    """Raises TimeoutError once Git has been silent for too long, having ended all it started."""
    may_ask = not manner.background and os.isatty(0)
    env = {name: value for name, value in os.environ.items() if not _DROPPED.fullmatch(name)}
    env |= {"GIT_DIR": git_dir, "LC_ALL": "C"} | (_NO_PROMPT if manner.background else {})
    if not may_ask:
        env["GIT_TERMINAL_PROMPT"] = "0"
    settings = [*_SETTINGS, *["credential.interactive=false"] * manner.background]
    try:
        process = subprocess.Popen(
            ["git", *(part for setting in settings for part in ("-c", setting)), *arguments],
            cwd=git_dir,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            # Without a terminal, SSH cannot ask for anything either.
            start_new_session=not may_ask,
            creationflags=0 if may_ask else getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except FileNotFoundError as error:
        raise SyncError(
            "This remote needs the `git` program, which is not on the PATH.",
            "Install Git, or sync through a path.",
        ) from error
    try:
        out, err = _listen(process, manner)
    except BaseException:
        _end(process, has_group=not may_ask)
        raise
    said = [line for line in _lines(err) if not _PROGRESS.match(line)]
    return Done(process.returncode, out.decode("utf-8", "replace"), said)


def included_settings(git_dir: str, manner: Manner) -> list[tuple[tuple[bytes, ...], bytes, bytes]]:
    """What `includeIf` sets only for `manner.settings_of`, as section, name and value."""
    if not os.path.isdir(manner.settings_of):
        return []
    wanted = _user_settings(manner.settings_of, manner)
    if not any(key.startswith("includeif.") for key in wanted):
        return []
    present = _user_settings(git_dir, manner)
    found = []
    for key, values in wanted.items():
        if _NOT_COPIED.fullmatch(key):
            continue
        section, _, name = key.encode().rpartition(b".")
        # Some keys add up, as `http.extraHeader` does, so what Git has read is not given again.
        if values[: len(known := present.get(key, []))] == known:
            del values[: len(known)]
        found += [(tuple(section.split(b".", 1)), name, value.encode()) for value in values]
    return found


def _user_settings(git_dir: str, manner: Manner) -> dict[str, list[str]]:
    """Without the repository's own, since nothing inside a project may set a command."""
    fields = run(git_dir, ["config", "--list", "--show-scope", "-z"], manner).out.split("\0")
    settings: dict[str, list[str]] = {}
    for scope, setting in zip(fields[::2], fields[1::2], strict=False):
        if scope in ("system", "global"):
            key, has_value, value = setting.partition("\n")
            settings.setdefault(key, []).append(value if has_value else "true")
    return settings


def _listen(process: "subprocess.Popen[bytes]", manner: Manner) -> list[bytes]:
    chunks: queue.SimpleQueue[tuple[int, bytes]] = queue.SimpleQueue()

    def pump(number: int, stream: IO[bytes]) -> None:
        with stream:
            while chunk := stream.read(1 << 16):
                chunks.put((number, chunk))
        chunks.put((number, b""))

    for pair in enumerate((process.stdout, process.stderr)):
        threading.Thread(target=pump, args=pair, daemon=True).start()
    heard, still_open = [b"", b""], 2
    last_heard = last_shown = time.monotonic()
    while still_open:
        try:
            number, chunk = chunks.get(timeout=0.1)
        except queue.Empty:
            if process.poll() is not None:
                break  # SSH's shared connection, or a credential cache, keeps the stream open
            if time.monotonic() - last_heard > manner.silence:
                raise TimeoutError from None
            continue
        still_open -= not chunk
        heard[number] = (heard[number] + chunk)[-_MOST_OUTPUT:]
        last_heard = time.monotonic()
        if manner.progress and last_heard - last_shown > _PROGRESS_SECONDS:
            for line in [line for line in _lines(chunk) if _PROGRESS.match(line)][-1:]:
                manner.progress(line)
                last_shown = last_heard
    process.wait()
    return heard


def _lines(data: bytes) -> list[str]:
    return [line.strip() for line in data.decode("utf-8", "replace").splitlines() if line.strip()]


def _end(process: "subprocess.Popen[bytes]", *, has_group: bool) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
        elif has_group:
            os.killpg(process.pid, signal.SIGKILL)
        else:
            for pid in _family(process.pid):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGTERM)  # lets a prompt give the terminal back
    process.kill()
    process.wait()


def _family(pid: int) -> list[int]:
    """A Git that may ask at the terminal shares our process group, so its children are listed."""
    listed = subprocess.run(["ps", "-A", "-o", "pid=", "-o", "ppid="], capture_output=True).stdout
    pairs = [[int(word) for word in line.split()] for line in listed.splitlines()]
    family = [pid]
    for member in family:
        family += [child for child, parent in pairs if parent == member]
    return family
