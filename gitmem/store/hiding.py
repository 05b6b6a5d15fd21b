"""Keeping a root out of the checkout around it."""

import os
from contextlib import suppress

from gitmem.home import discovery, disk
from gitmem.home.roots import Root


def hide(root: Root) -> None:
    """Keep a root out of the `git status` of the checkout around it."""
    top = discovery.top_level(os.path.dirname(root.dir))
    # A linked worktree may have outlived its main checkout, which must not be made again.
    if top is None or not os.path.isdir(common := discovery.common_dir(top)):
        return
    relative = os.path.relpath(root.dir, top).replace(os.sep, "/")
    escaped = "".join(f"\\{char}" if char in "*?[\\" else char for char in relative)
    line = os.fsencode(f"/{escaped}/")
    path = os.path.join(common, "info", "exclude")
    # A checkout whose Git folder cannot be written can still have memory.
    with suppress(OSError):
        before = disk.read(path) or b"\n"
        if line not in before.splitlines():
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "ab") as file:
                file.write((b"" if before.endswith(b"\n") else b"\n") + line + b"\n")


def is_tracked_outside(root: Root) -> bool:
    """Whether the checkout around a root tracks files of it, which `hide` cannot undo."""
    top = root.owner and discovery.top_level(root.owner)
    if not top:
        return False
    # Git's index holds its paths as they are, and parsing a large one would take seconds.
    folder = os.path.relpath(root.dir, top).replace(os.sep, "/") + "/"
    return os.fsencode(folder) in (disk.read(os.path.join(top, ".git", "index")) or b"")
