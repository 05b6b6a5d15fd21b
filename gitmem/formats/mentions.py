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
# Chinese has no spaces. These end the words that usually come before a file's name.
_LEAD_INS = "改看在见的和与及或把将是到从给于由动读写辑除开考查"
_CHINESE = r"[^\0-\x7f]"


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each path starts and stops. Only the disk can tell `os.path` from a file's name."""
    for match in re.finditer(f"({_ADDRESS})|{_SPACED}|{_RUN}", text):
        run = match[0]
        if match[1] or len(run) > _MAX_CHARS or (run.isalnum() and run.lower() not in _PLAIN_NAMES):
            continue
        parts = [(match.start(), run)]
        if not run.isascii():
            is_quoted = text.endswith("`", 0, match.start()) and text.startswith("`", match.end())
            inner = {*_ascii_parts(run), *(() if is_quoted else _chinese_names(run))} - {(0, run)}
            parts += [(match.start() + at, part) for at, part in sorted(inner)]
        for start, part in parts:
            skipped, path = _trimmed(part)
            if _is_path(path):
                yield start + skipped, start + skipped + len(path)


def paths(text: str) -> list[str]:
    """Each path once, with `/`. A folder ends in `/` if the text wrote it so."""
    found = (text[start:stop].replace("\\", "/").removeprefix("./") for start, stop in spans(text))
    return list(dict.fromkeys(found))


def _ascii_parts(run: str) -> Iterator[tuple[int, str]]:
    """Each ASCII stretch with its offset, since the letters around a path may be a sentence."""
    for match in re.finditer(r"[!-~]+", run):
        # src/pages/首页.vue names one file, and web/gen/下的.ts文件 a folder.
        goes_on = re.match(rf"{_CHINESE}+(?<!的)(?:/|\.[A-Za-z])", run[match.end() :])
        if not (goes_on and match[0].endswith(("/", "\\"))):
            yield match.start(), match[0]


def _chinese_names(run: str) -> Iterator[tuple[int, str]]:
    """Each way to read a file's name out of a sentence such as 修改文档/说明.md之前."""
    start = 0
    for extension in re.finditer(rf"\.[A-Za-z][A-Za-z0-9]*(?={_CHINESE}|\.*$)", run):
        for at in range(start, extension.start()):
            before = run[at - 1] if at > start else ""
            if before in _LEAD_INS or (run[at].isascii() and run[at].isalnum()):
                yield at, run[at : extension.end()]
            if run[at].isascii():
                break
        start = extension.end()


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
    if not path.isascii() and re.search(rf"\.[A-Za-z]+{_CHINESE}", name):
        return False  # the sentence goes on after the extension
    return bool(folders or name.lower() in _PLAIN_NAMES or re.search(_EXTENSION, name))
