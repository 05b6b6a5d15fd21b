"""Settings, the project and its roots, session state and the work queue."""

import os

FILE_TABLES = ("cache", "files")  # in the home's state: see recall/file_table.py
# Set to 1 for a harness that gitmem itself started. Hooks do nothing there.
NESTED = "GITMEM_NESTED"


def find_dir(given: "str | os.PathLike[str] | None") -> str:
    """The home's folder. It is here because the file hook cannot afford to import `Home`."""
    chosen = given or os.environ.get("GITMEM_HOME") or os.environ.get("DSH_HOME") or "~/.dsh"
    return os.path.realpath(os.path.expanduser(chosen))
