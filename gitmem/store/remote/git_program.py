"""Running `git` for a transfer, with the user's keys and settings, and a timeout."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple

from gitmem.errors import SyncError
from gitmem.formats.text import decode_lenient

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
    "fetch.unpackLimit=1",  # receiving a pack prints progress, which resets the timeout
    "fetch.fsckObjects=false",  # gitmem checks the objects itself, and names the bad file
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
_POLL_SECONDS = 0.02
_MOST_OUTPUT = 1 << 20


class TransferOptions(NamedTuple):
    silence: float  # seconds without output, after which Git is killed
    background: bool = False
    progress: Callable[[str], None] | None = None
    settings_of: str = ""  # the Git folder to match the user's `includeIf` rules against


class Result(NamedTuple):
    code: int
    stdout: str
    stderr: list[str]  # without progress lines


def run(git_dir: str, arguments: Sequence[str], options: TransferOptions) -> Result:
    """If Git is silent for too long, kill it and its children, and raise TimeoutError."""
    may_ask = not options.background and os.isatty(0)
    env = {name: value for name, value in os.environ.items() if not _DROPPED.fullmatch(name)}
    env |= {"GIT_DIR": git_dir, "LC_ALL": "C"} | (_NO_PROMPT if options.background else {})
    if not may_ask:
        env["GIT_TERMINAL_PROMPT"] = "0"
    settings = [*_SETTINGS, "credential.interactive=false"] if options.background else _SETTINGS
    # Not pipes: SSH's shared connection or a credential cache keeps one open after Git has ended,
    # so nothing would tell when all of Git's output has been read.
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder, ExitStack() as stack:
        paths = [os.path.join(folder, name) for name in ("out", "err")]
        writers = [stack.enter_context(open(path, "ab")) for path in paths]
        readers = [stack.enter_context(open(path, "rb", buffering=0)) for path in paths]
        try:
            process = subprocess.Popen(
                ["git", *(part for setting in settings for part in ("-c", setting)), *arguments],
                cwd=git_dir,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=writers[0],
                stderr=writers[1],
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
            out, err = _read_output(process, readers, options)
        except BaseException:
            _kill(process, has_group=not may_ask)
            raise
    stderr = [line for line in _lines(err) if not _PROGRESS.match(line)]
    return Result(process.returncode, decode_lenient(out), stderr)


def included_settings(
    git_dir: str, options: TransferOptions
) -> list[tuple[tuple[bytes, ...], bytes, bytes]]:
    """What `includeIf` sets only for `options.settings_of`, as section, name and value."""
    if not os.path.isdir(options.settings_of):
        return []
    wanted = _user_settings(options.settings_of, options)
    if not any(key.startswith("includeif.") for key in wanted):
        return []
    present = _user_settings(git_dir, options)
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


def _user_settings(git_dir: str, options: TransferOptions) -> dict[str, list[str]]:
    """Only system and global settings, since nothing inside a project may set a command."""
    fields = run(git_dir, ["config", "--list", "--show-scope", "-z"], options).stdout.split("\0")
    settings: dict[str, list[str]] = {}
    for scope, setting in zip(fields[::2], fields[1::2], strict=False):
        if scope in ("system", "global"):
            key, has_value, value = setting.partition("\n")
            settings.setdefault(key, []).append(value if has_value else "true")
    return settings


def _read_output(
    process: "subprocess.Popen[bytes]", streams: Sequence[IO[bytes]], options: TransferOptions
) -> list[bytes]:
    output = [b"" for _ in streams]
    last_output = last_shown = time.monotonic()
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_SECONDS)
        chunks = [stream.read() for stream in streams]
        output = [(old + new)[-_MOST_OUTPUT:] for old, new in zip(output, chunks, strict=True)]
        if process.returncode is not None:
            return output
        if any(chunks):
            last_output = time.monotonic()
        elif time.monotonic() - last_output > options.silence:
            raise TimeoutError
        if options.progress and last_output - last_shown > _PROGRESS_SECONDS:
            for line in [line for line in _lines(chunks[-1]) if _PROGRESS.match(line)][-1:]:
                options.progress(line)
                last_shown = last_output


def _lines(data: bytes) -> list[str]:
    return [line.strip() for line in decode_lenient(data).splitlines() if line.strip()]


def _kill(process: "subprocess.Popen[bytes]", *, has_group: bool) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
        elif has_group:
            os.killpg(process.pid, signal.SIGKILL)
        else:
            for pid in _process_tree(process.pid):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGTERM)  # lets a prompt give the terminal back
    process.kill()
    process.wait()


def _process_tree(pid: int) -> list[int]:
    """A Git that can prompt shares our process group, so the group cannot be killed whole."""
    listed = subprocess.run(["ps", "-A", "-o", "pid=", "-o", "ppid="], capture_output=True).stdout
    pairs = [[int(word) for word in line.split()] for line in listed.splitlines()]
    tree = [pid]
    for member in tree:
        tree += [child for child, parent in pairs if parent == member]
    return tree
