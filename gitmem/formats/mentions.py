"""The files, folders and globs that a text names."""

import re
from collections.abc import Iterator

_MAX_CHARS = 200
# Files that are known by a name without an extension.
_PLAIN_NAMES = {"makefile", "dockerfile", "justfile", "gemfile", "jenkinsfile", "procfile"}
_PLAIN_NAMES |= {"rakefile", "vagrantfile", "caddyfile", "codeowners"}
_ADDRESS = r"[A-Za-z]{2,12}://[!-'*-~]+"
# Brackets belong to a path only as a whole part of it, as in app/(shop)/[id]/page.tsx.
_RUN = (
    r"(?:\b[A-Za-z]:(?=[/\\]))?"
    r"(?:[\w.*/\\~@+$-]|(?<=[/.])\{[\w.,-]{1,60}\}|(?<=/)\[{1,2}[\w.-]{1,60}\]{1,2}"
    r"|(?<=/)\([\w.-]{1,60}\)(?=/))+"
)
_SPACED = r"(?<=`)[\w.-]+/[\w./-]* [\w ./-]*\.\w+(?=`)"
_EXTENSION = r"\.(?:[A-Za-z][\w-]*|\{[\w.,-]+\}|\*)$"


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each path starts and stops. Only the disk can tell `os.path` from a file's name."""
    for match in re.finditer(f"({_ADDRESS})|{_SPACED}|{_RUN}", text):
        run = match[0]
        if match[1] or len(run) > _MAX_CHARS or (run.isalnum() and run.lower() not in _PLAIN_NAMES):
            continue
        parts = [(match.start(), run)]
        if not run.isascii():
            # Chinese has no spaces, so the letters around a path may or may not be part of it.
            parts += [(match.start() + m.start(), m[0]) for m in re.finditer(r"[!-~]+", run)]
        for start, part in parts:
            skipped, path = _trimmed(part)
            if _is_path(path):
                yield start + skipped, start + skipped + len(path)


def paths(text: str) -> list[str]:
    """Each path once, with `/`. A folder ends in `/` if the text wrote it so."""
    found = (text[start:stop].replace("\\", "/").removeprefix("./") for start, stop in spans(text))
    return list(dict.fromkeys(found))


def _trimmed(run: str) -> tuple[int, str]:
    """A run without Markdown's emphasis or the sentence's full stop, and its new offset."""
    path, skipped = run.rstrip(".-"), 0
    for mark in ("**", "*"):
        if path.startswith(mark) and path[len(mark) :][:1] not in ("/", ".", "*"):
            if path.endswith(mark) or mark == "**":
                path, skipped = path[len(mark) :].removesuffix(mark), len(mark)
            break
    if path.endswith("**") and path[-3:-2] not in "/\\":
        path = path[:-2]
    if path.startswith("@") and "." in path:  # the way to attach a file in a prompt
        path, skipped = path[1:], skipped + 1
    return skipped, path.rstrip(".")


def _is_path(path: str) -> bool:
    *folders, name = path.replace("\\", "/").split("/")
    if not any(map(str.isalpha, path)) or path.lower() in ("e.g", "i.e"):
        return False
    if not path.isascii() and re.search(r"\.[A-Za-z]+[^\0-\x7f]", name):
        return False  # the sentence goes on after the extension
    return bool(folders or name.lower() in _PLAIN_NAMES or re.search(_EXTENSION, name))
