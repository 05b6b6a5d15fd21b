"""Keeping a root out of the checkout around it, and out of that project's npm package."""

import os
from contextlib import suppress

from gitmem.home import discovery, disk
from gitmem.home.roots import Root

_RULES = [f"/{name}/".encode() for name in discovery.ROOT_FOLDERS.values()]
# The file ignores itself too, so that `git status` stays clean.
_GITIGNORE = b"\n".join([*_RULES, b"/.gitignore", b""])


def hide(root: Root) -> None:
    """Never raises: a project that cannot be written to can still have memory."""
    with suppress(OSError):
        _ignore(root)
    with suppress(OSError):
        _exclude(root)


def remove_unused_gitignore(root: Root) -> None:
    """Delete the `.gitignore` beside a relocated root, if it is ours and no root needs it."""
    folder = os.path.dirname(root.dir)
    is_ours = disk.read(path := os.path.join(folder, ".gitignore")) == _GITIGNORE
    if is_ours and not {*discovery.ROOT_FOLDERS.values()} & {*disk.names(folder)}:
        disk.remove(path)


def _ignore(root: Root) -> None:
    """Write a `.gitignore`: npm does not read `info/exclude`, which only a checkout has."""
    if not root.owner or root.dir != discovery.root_dir(root.owner, root.scope):
        return
    path = os.path.join(os.path.dirname(root.dir), ".gitignore")
    if os.path.islink(path):
        return  # the link may have come with a clone, and point at any file of the user's
    if not (before := disk.read(path)):
        with open(path, "wb") as file:
            file.write(_GITIGNORE)
        return
    lines = {line.strip().strip(b"/") for line in before.removeprefix(b"\xef\xbb\xbf").splitlines()}
    if b"*" not in lines:
        _append(path, before, [rule for rule in _RULES if rule.strip(b"/") not in lines])


def _append(path: str, before: bytes, lines: list[bytes]) -> None:
    if lines:
        end = b"\r\n" if b"\r\n" in before else b"\n"
        with open(path, "ab") as file:
            file.write((b"" if before.endswith(b"\n") else end) + end.join(lines) + end)


def _exclude(root: Root) -> None:
    top = discovery.top_level(os.path.dirname(root.dir))
    # A linked worktree may have outlived its main checkout, which must not be made again.
    if top is None or not os.path.isdir(common := discovery.common_dir(top)):
        return
    relative = os.path.relpath(root.dir, top).replace(os.sep, "/")
    escaped = "".join(f"\\{char}" if char in "*?[\\" else char for char in relative)
    line = os.fsencode(f"/{escaped}/")
    path = os.path.join(common, "info", "exclude")
    before = disk.read(path) or b"\n"
    if line not in before.splitlines():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        _append(path, before, [line])


def is_tracked_outside(root: Root) -> bool:
    """Whether the checkout around a root tracks files of it, which `hide` cannot undo."""
    top = root.owner and discovery.top_level(root.owner)
    if not top or root.in_home:
        return False
    # Search the Git index's bytes for the path, since parsing a large one would take seconds.
    folder = os.path.relpath(root.dir, top).replace(os.sep, "/") + "/"
    return os.fsencode(folder) in (disk.read(os.path.join(top, ".git", "index")) or b"")
