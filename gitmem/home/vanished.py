"""Which roots this machine has seen, so that a deleted one is not mistaken for a new one."""

import os

from gitmem.home import disk
from gitmem.home.roots import Root

GONE = "gone"
RESTARTED = "restarted"  # it was gone, and a write has started an empty one


def note(root: Root) -> None:
    """Record that the root exists."""
    if root.home and not os.path.exists(_path(root)):
        disk.replace(_path(root), b"", durable=False)


def note_creation(root: Root) -> None:
    """Call before creating the root's repository, to record whether it replaces a lost one."""
    if root.home and os.path.exists(_path(root)) and not disk.names(root.dir):
        disk.replace(_path(root), RESTARTED.encode())


def state(root: Root) -> str:
    """GONE, RESTARTED, or "" if nothing was lost."""
    seen = disk.read(_path(root)) if root.home else None
    if seen is None:
        return ""
    is_there = os.path.exists(os.path.join(root.git_dir, "HEAD")) or disk.names(root.dir)
    return seen.decode("ascii", "replace") if is_there else GONE


def accept(root: Root) -> None:
    """Stop reporting a loss."""
    if state(root):
        disk.remove(_path(root))


def _path(root: Root) -> str:
    return os.path.join(root.home, "gitmem", "seen", f"{root.key}-{root.scope}")
