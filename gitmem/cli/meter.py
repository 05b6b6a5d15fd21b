"""One line at a terminal that shows how far long work has got, and is erased at its end."""

import shutil
import sys

from gitmem.home import progress

_shown = ""


def start() -> None:
    """Nothing is shown in a pipe or a log, where a line cannot be replaced."""
    progress.listener = show if sys.stderr.isatty() else None


def show(line: str) -> None:
    global _shown
    line = line[: shutil.get_terminal_size().columns - 1] if line else ""
    if line != _shown:
        # Spaces instead of an escape code, which not every Windows console knows.
        sys.stderr.write(f"\r{line:{len(_shown) or 1}}" + ("" if line else "\r"))
        sys.stderr.flush()
        _shown = line
