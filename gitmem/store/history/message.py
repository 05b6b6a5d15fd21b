"""A commit's message: a subject, then trailers that name the operation and who made it."""

import os
import time
from collections.abc import Iterable

from gitmem.formats.redact import redact
from gitmem.formats.text import clip, one_line
from gitmem.home.checkout import Position
from gitmem.home.project import Project
from gitmem.quick_typing import NamedTuple

OPS = (
    *("write", "daily", "forget", "profile", "extract", "capture", "edit"),
    *("import", "revert", "restore", "move", "dedupe", "merge", "purge", "cues"),
)
# How the session of the commits of one `extract --archive` starts.
ARCHIVE_RUN = "archive-run-"
_PREFIX = "Gitmem-"
_UNKNOWN = ".."  # for an unknown branch or commit. Git forbids it in a branch's name.
_PLAIN_REVERT = "This reverts commit "
# A key without the prefix, and its value. Other modules add these trailers:
#   Reverts   <change id>, or <change id>/<exchange id> if only facts from that exchange went
#   Date      <Unix seconds> <path>: a file's date, if it is imported or not reworded
#   Exchange  <exchange id> <disk.key of the line> <path>: where an extracted line came from
#   Code      <commit> <branch> [<exchange id>]: where the project's code stood; `..` if unknown
Trailer = tuple[str, str]


class Actor(NamedTuple):
    """Who makes a change: the project and, where known, the harness, session and model."""

    project: Project
    harness: str = ""
    session: str = ""
    model: str = ""

    def origin(self) -> str:
        return f"{self.project.home.machine_id()}/{self.project.origin}"

    def trailers(self) -> list[Trailer]:
        known = (("Harness", self.harness), ("Session", self.session), ("Model", self.model))
        return [(key, clip(value, 200)) for key, value in known if value]


class Code(NamedTuple):
    """Where the project's code stood at a write, or at an exchange that a fact came from."""

    branch: str
    commit: str
    exchange: str = ""

    @classmethod
    def parse(cls, trailer: str) -> "Code":
        commit, branch, exchange = [*trailer.split(" ", 2), "", ""][:3]
        return cls(branch.replace(_UNKNOWN, ""), commit.replace(_UNKNOWN, ""), exchange)


def code_trailers(position: Position, exchange: str = "") -> list[Trailer]:
    """The `Code` trailer, or none outside Git."""
    parts = (position.commit, position.branch)
    words = ["-".join(redact(part).text.split()) or _UNKNOWN for part in parts]
    return [("Code", " ".join([*words, exchange]).strip())] if any(position) else []


def new_change_id() -> str:
    """A time prefix, which orders changes made within one second, and random digits."""
    return f"{time.time_ns() // 1000:013x}{os.urandom(6).hex()[1:]}"


def render(subject: str, trailers: Iterable[Trailer]) -> str:
    lines = [f"{_PREFIX}{key}: {_printable(value)}\n" for key, value in trailers]
    return f"{clip(redact(_printable(subject)).text, 250)}\n\n{''.join(lines)}"


def parse(message: str) -> tuple[str, list[Trailer]]:
    """The subject and trailers. Plain `git revert`'s message counts as a `Reverts` trailer."""
    subject, *body = message.split("\n")
    trailers = []
    for line in body:
        key, colon, value = line.partition(": ")
        if colon and key.startswith(_PREFIX):
            trailers.append((key.removeprefix(_PREFIX), value.strip()))
        elif line.startswith(_PLAIN_REVERT):
            # With `revert.reference` set, Git writes an abbreviated id followed by the subject.
            trailers.append(("Reverts", line.removeprefix(_PLAIN_REVERT)[:40].partition(" ")[0]))
    return subject.strip(), trailers


def _printable(value: str) -> str:
    """Replace control characters, which could start another trailer or control a terminal."""
    if value.isprintable():
        return value
    return one_line("".join(char if char.isprintable() else " " for char in value))
