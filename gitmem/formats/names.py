"""Topic names, and the kinds of file in a root. Paths are POSIX and relative."""

import datetime
import os
import unicodedata
from collections.abc import Collection

from gitmem.errors import InvalidInput
from gitmem.formats.text import clip, encode_lenient, well_formed
from gitmem.quick_typing import Literal

INDEX = "MEMORY.md"
PROFILE = "profile.md"
MAX_BYTES = 200

Kind = Literal["index", "profile", "daily", "conflict", "topic"]

_CONFLICT = ".conflict-"
_FIXED = {INDEX.lower(): INDEX, PROFILE: PROFILE}
_DEVICES = {"con", "prn", "aux", "nul", "conin$", "conout$"} | {
    port + digit for port in ("com", "lpt") for digit in "0123456789¹²³"
}
# HFS+ skips these when it compares names, so they could disguise `.git`.
_IGNORED = dict.fromkeys(
    [*range(0x200C, 0x2010), *range(0x202A, 0x202F), *range(0x206A, 0x2070), 0xFEFF]
)


def topic_path(name: str) -> str:
    """The path for a new topic, whose name must be free to use and work on every system."""
    path = file_path(name.strip())
    stem = topic_name(path)
    if stem != topic_name(stem):  # its name would then mean another file
        raise _refusal(name, "it ends in .md twice")
    if why := _reserved(path) or _unportable(stem):
        raise _refusal(name, why)
    return path


def file_path(name: str) -> str:
    """The path of a file that may exist already, even under a name `topic_path` refuses."""
    stem = unicodedata.normalize("NFC", topic_name(name))
    if well_formed(stem) != stem:
        raise _refusal(name, "it is not valid Unicode")
    if why := unsafe(stem):
        raise _refusal(name, why)
    return _FIXED.get(f"{stem.lower()}.md", f"{stem}.md")


def existing(name: str, paths: Collection[str]) -> str | None:
    """The path among `paths` that a name refers to. A file from macOS may have an NFD name."""
    path = file_path(name)
    spellings = [path, unicodedata.normalize("NFD", path), f"{topic_name(name)}.md", f"{name}.md"]
    if name != name.strip() and name.strip():  # a new topic's name is trimmed
        spellings.append(file_path(name.strip()))
    return next((spelling for spelling in spellings if spelling in paths), None)


def topic_name(path: str) -> str:
    """A topic's name: its path without `.md`."""
    return path[:-3] if path[-3:].lower() == ".md" else path


def fold(path: str) -> str:
    """A key that is equal for paths which macOS or Windows would take for one file."""
    if path.isascii():
        return path.lower()
    if any(chr(ignored) in path for ignored in _IGNORED):
        path = path.translate(_IGNORED)
    decomposed = unicodedata.normalize("NFD", path)
    return unicodedata.normalize("NFC", decomposed.casefold())


def kind(path: str) -> Kind:
    """Which kind of file a path in the global or project root is."""
    if path == INDEX:
        return "index"
    if path == PROFILE:
        return "profile"
    if _is_date(topic_name(path)):
        return "daily"
    return "conflict" if conflict_of(path) else "topic"


def unsafe(path: str) -> str | None:
    """Why this path may never be in a tree or on disk, or None if it may."""
    if not path:
        return "it is empty"
    if "\0" in path:
        return "it holds a NUL character"
    slashed = path.replace("\\", "/")
    if slashed[0] == "/" or slashed[1:3] == ":/" or (os.name == "nt" and ":" in path):
        return "it leads outside the memory folder"
    for part in slashed.split("/"):
        if part == "..":
            return "it leads outside the memory folder"
        if not part.strip(". "):
            return "a part of it is empty or only dots"
        # Windows drops a stream name and trailing dots and spaces, and knows short names.
        if fold(part).partition(":")[0].rstrip(". ") in (".git", "git~1", ".gitmodules"):
            return "it names Git's own files"
    return None


def daily_path(date: datetime.date | str) -> str:
    """The daily log of a date, given as a date or as YYYY-MM-DD."""
    return f"{str(date)[:10]}.md"


def blob_id(text: str) -> str:
    """The id that Git gives a file with this text."""
    try:
        from _sha1 import sha1  # type: ignore[import-not-found]  # hashlib is slow to load
    except ImportError:  # some systems build Python without it
        from hashlib import sha1
    data = text.encode("utf-8")
    return str(sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest())


def conflict_path(path: str, text: str) -> str:
    """The path of the conflict copy for this version of a file."""
    return f"{topic_name(conflict_of(path) or path)}{_CONFLICT}{blob_id(text)[:8]}.md"


def conflict_of(path: str) -> str | None:
    """The path of the file that this is a conflict copy of, or None if it is not a copy."""
    stem, _, digits = topic_name(path).rpartition(_CONFLICT)
    if stem and len(digits) == 8 and not digits.strip("0123456789abcdef"):
        return f"{stem}.md"
    return None


def _is_date(stem: str) -> bool:
    digits = stem.replace("-", "")
    shaped = len(stem) == 10 and stem[4] == stem[7] == "-" and len(digits) == 8
    return shaped and digits.isascii() and digits.isdigit()


def _reserved(path: str) -> str | None:
    folded = fold(path)
    *folders, _ = parts = folded.split("/")
    if folded in _FIXED:
        return f"it is reserved for the {kind(_FIXED[folded])}"
    if kind(path) == "daily":
        return "dates are reserved for daily logs"
    if _CONFLICT in folded:
        return f"'{_CONFLICT}' is reserved for conflict copies"
    if any(part.startswith(".") for part in parts):
        return "names that start with a dot are reserved"
    if any(folder.endswith(".md") for folder in folders):
        return "a folder's name cannot end in .md"
    return None


def _unportable(stem: str) -> str | None:
    if len(encode_lenient(stem)) > MAX_BYTES:
        return f"it is longer than {MAX_BYTES} bytes"
    for char in stem:
        if char in '<>:"\\|?*':
            return f"Windows does not allow {char} in a file name"
        if unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") or ord(char) in _IGNORED:
            return f"it holds the invisible character U+{ord(char):04X}"
    for part in stem.split("/"):
        if part != part.strip() or part.endswith("."):
            return "a part of it starts with a space, or ends with a space or a dot"
        if part.partition(".")[0].rstrip().lower() in _DEVICES:
            return "it is reserved for a device on Windows"
    return None


def _refusal(name: str, why: str) -> InvalidInput:
    return InvalidInput(f"{clip(name, 60)!r} cannot name a topic: {why}.", "Choose another name.")
