"""Whether the patterns of a `.gitignore` or a `.dockerignore` leave a file out."""

import re
from collections.abc import Iterable

_TOKEN = r"\*\*/|\*\*|\[[^\]]+\]|\\.|."
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def matches(patterns: Iterable[str], path: str, *, anchored: bool = False) -> bool:
    """Whether the last pattern that matches the file, or a folder above it, is not a `!` one.

    Docker's patterns are `anchored`: one without a slash matches only at the top.
    """
    found = False
    for line in map(str.strip, patterns):
        pattern = line.removeprefix("!")
        if not pattern or line.startswith("#"):
            continue
        if anchored:
            pattern = pattern.removeprefix("./")
        elif "/" not in pattern.rstrip("/"):
            pattern = "**/" + pattern
        if _matches(pattern.strip("/"), path):
            found = not line.startswith("!")
    return found


def _matches(pattern: str, path: str) -> bool:
    # Compiling is the slow part, and most patterns have a word that the path lacks.
    if "[" not in pattern and any(word not in path for word in re.findall(r"[\w.-]+", pattern)):
        return False
    expression = "".join(map(_translate, re.findall(_TOKEN, pattern)))
    try:
        return re.match(expression + "(?:/|$)", path) is not None
    except re.error:  # such as the range [z-a]
        return False


def _translate(token: str) -> str:
    if token.startswith("[") and len(token) > 1:
        inner = token[1:-1].replace("\\", "\\\\").replace("[", "\\[")
        return f"[^{inner[1:]}]" if inner.startswith("!") else f"[{inner}]"
    return _WILDCARDS.get(token) or re.escape(token[-1])
