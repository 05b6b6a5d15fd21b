"""Quoting for the commands that gitmem prints, so that they can be pasted into the user's shell."""

import re
import shlex
import sys
from collections.abc import Iterable

_WINDOWS = sys.platform == "win32"


def quote(word: str) -> str:
    """One argument. On Windows it is for PowerShell, and where possible for cmd and Bash too."""
    if not _WINDOWS:
        return shlex.quote(word)
    if re.fullmatch(r"[\w/:.=+-]+", word):
        return word
    return for_powershell(word) if re.search('["“”„$`]', word) else f'"{word}"'


def join(words: Iterable[str]) -> str:
    return " ".join(map(quote, words))


def about_topic(command: str, topic: str, *options: str) -> str:
    """A gitmem command whose argument is a topic, whose name may look like an option."""
    words = [*options, "--", topic] if topic.startswith("-") else [topic, *options]
    return join(["gitmem", command, *words])


def for_powershell(word: str) -> str:
    """A literal string. PowerShell takes curly quotes for quotes too."""
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"


def editor() -> str:
    """The command that opens a file for editing."""
    return "notepad" if _WINDOWS else "$EDITOR"
