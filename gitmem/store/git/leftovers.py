"""The second copy of a root that a relocation makes, until it is deleted."""

import os
from contextlib import suppress

from gitmem.home import disk, placement
from gitmem.home.roots import Root
from gitmem.store.git import hiding, repository

Listing = dict[str, tuple[int, int]]  # by path: size and mtime, or FOLDER
FOLDER = (-1, -1)
_OWN = os.path.join(".git", "gitmem")
_LOCKS = ("lock", "packs.lock")


def other_place(root: Root) -> Root:
    """The root as it would be after a relocation. Its project must have an entry."""
    entry = placement.load(root.home)[root.owner]
    return placement.root_at(root.home, root.owner, entry, root.scope, in_home=not root.in_home)


def scratch(root: Root) -> str:
    """A folder beside a root, for a copy that is being made or deleted. Git and npm skip it."""
    folder = _scratch_path(root)
    disk.make_folder(folder)
    with open(os.path.join(folder, ".gitignore"), "wb") as file:
        file.write(b"*\n")
    return folder


def listing(folder: str) -> Listing:
    """Every file and folder in a root, except gitmem's lock files. Links are not followed."""
    found, pending = {}, [""]
    while pending:
        prefix = pending.pop()
        for entry in list(os.scandir(os.path.join(folder, prefix))):
            path = os.path.join(prefix, entry.name)
            if entry.is_dir(follow_symlinks=False):
                found[path] = FOLDER
                pending.append(path)
            elif not (prefix == _OWN and entry.name in _LOCKS):
                with suppress(FileNotFoundError):
                    status = entry.stat(follow_symlinks=False)
                    found[path] = status.st_size, status.st_mtime_ns
    return found


def checksum(files: Listing) -> str:
    """Changes with an edit or a commit, and not with a lock or a `git status`."""
    ignored = (_OWN + os.sep, os.path.join(".git", "index"))
    kept = [(path, *status) for path, status in files.items() if not path.startswith(ignored)]
    return disk.key(ascii(sorted(kept)))


def holds_files(folder: str) -> bool:
    """Whether it has more than the empty folders and lock files that taking a lock creates."""
    try:
        return any(status != FOLDER for status in listing(folder).values())
    except FileNotFoundError:
        return False


def record_copy(root: Root, copy_checksum: str | None) -> None:
    """Record that the root's other place may hold a copy, or with None that it holds none."""
    with placement.editing(root.home) as entries:
        entry = entries[root.owner]
        unfinished = {scope: it for scope, it in entry.unfinished.items() if scope != root.scope}
        if copy_checksum is not None:
            unfinished[root.scope] = copy_checksum
        entries[root.owner] = entry._replace(unfinished=unfinished)


def clear(root: Root) -> bool:
    """Delete a relocation's copy, unless it has been changed since. Hold the root's lock.

    Returns whether none is left.
    """
    entry = placement.load(root.home).get(root.owner) if root.home else None
    if entry is None or root.scope not in entry.unfinished:
        return True
    copy = other_place(root)
    delete_scratch(copy)
    if entry.unfinished[root.scope] and holds_files(copy.dir):
        is_unchanged = checksum(listing(copy.dir)) == entry.unfinished[root.scope]
        if not (is_unchanged and holds_files(root.dir)):
            return False
        # Rename first, so that a kill cannot leave a half-deleted copy that looks like a root.
        disk.rename(copy.dir, os.path.join(scratch(copy), "old"))
        delete_scratch(copy)
    remove_if_empty(copy)
    record_copy(root, None)
    return True


def remove_if_empty(root: Root) -> None:
    """Delete a root that has only lock files and empty folders, and its parent if empty."""
    with suppress(OSError):
        if not holds_files(root.dir):
            for name in _LOCKS:
                disk.remove(os.path.join(root.dir, _OWN, name))
            for folder, _, _ in os.walk(root.dir, topdown=False):
                os.rmdir(folder)
        hiding.remove_unused_gitignore(root)
        os.rmdir(os.path.dirname(root.dir))


def _scratch_path(root: Root) -> str:
    parent, name = os.path.split(root.dir)
    return os.path.join(parent, f"{disk.TEMPORARY_PREFIX}gitmem-{name}")


def delete_scratch(root: Root) -> None:
    """Its `.gitignore` goes last, so that nothing is exposed after a kill."""
    folder = _scratch_path(root)
    for name in () if os.path.islink(folder) else disk.names(folder):
        repository.delete(os.path.join(folder, name))
    repository.delete(folder)
