"""Where a project's roots lie: in its own `.dsh`, or in a folder of the home.

`roots.json` has an entry for each project that has used the home. The entry alone says where
each root is, so saving it is the commit point of a relocation.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from gitmem.errors import Busy
from gitmem.home import discovery, disk, lock
from gitmem.home.discovery import ROOT_FOLDERS
from gitmem.home.roots import Root
from gitmem.quick_typing import Any, NamedTuple

_MAX_NAME_CHARS = 40


class Moved(Busy):
    """A root was relocated after its folder was looked up. Nothing was changed."""


class Entry(NamedTuple):
    """Clones that share their memory have the same `folder` and `key`."""

    folder: str  # its name under `projects` in the home
    key: str  # names the roots' remotes and caches, wherever the roots lie
    origin: str
    inside: list[str]  # the scopes whose roots lie in the project
    # By scope: the checksum of a copy that an interrupted relocation may have left behind.
    unfinished: dict[str, str]


Entries = dict[str, Entry]  # by the project's folder
_loaded: dict[str, tuple[bytes, Entries]] = {}


def load(home_dir: str) -> Entries:
    """The entries as they are now. Use `editing` to change them."""
    path = entries_path(home_dir)
    # A hook asks many times, and a failing `open` costs several times as much as `access`.
    if not (os.access(path, os.F_OK) and (data := disk.read(path))):
        return {}
    if path not in _loaded or _loaded[path][0] != data:
        _loaded[path] = data, _parse(disk.load_json(path))
    return _loaded[path][1]


@contextmanager
def editing(home_dir: str) -> Iterator[Entries]:
    """The entries, locked against other processes and saved afterwards."""
    path = entries_path(home_dir)
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    with lock.held(os.path.join(os.path.dirname(path), "roots.lock")):
        before = _parse(disk.load_json(path))
        entries = dict(before)
        yield entries
        if entries != before:
            # The path is also given in hex, since one that is not UTF-8 would not survive JSON.
            saved = {
                os.fsencode(folder).hex(): {"dir": folder, **entry._asdict()}
                for folder, entry in entries.items()
            }
            disk.save_json(path, saved)


def find_root(home_dir: str, project_dir: str, scope: str, new_in_home: bool) -> Root:
    """A project's root, which need not exist. Symbolic links are not resolved."""
    entry = entry_for(load(home_dir), project_dir, new_in_home)
    return root_at(home_dir, project_dir, entry, scope, in_home=scope not in entry.inside)


def root_at(home_dir: str, project_dir: str, entry: Entry, scope: str, *, in_home: bool) -> Root:
    in_home = in_home and scope in ROOT_FOLDERS  # a read-only scope always lies in the project
    if in_home:
        folder = os.path.join(projects_dir(home_dir), entry.folder, ROOT_FOLDERS[scope])
    else:
        folder = discovery.root_dir(project_dir, scope)
    cache_dir = os.path.join(home_dir, "gitmem", "cache", f"{entry.key}-{scope}")
    return Root(scope, folder, cache_dir, project_dir, entry.key, home_dir, in_home)


def entry_for(entries: Entries, project_dir: str, new_in_home: bool) -> Entry:
    """The project's entry, or the one that it would get."""
    if entry := entries.get(project_dir):
        return entry
    existing = []
    if entries or new_in_home:  # otherwise the answer does not depend on them
        existing = [scope for scope in ROOT_FOLDERS if lies_in_project(project_dir, scope)]
    if not existing and (other := same_origin(entries, project_dir)):
        return entries[other]._replace(inside=[], unfinished={})
    name = "".join(c if c.isalnum() or c in "-_" else "-" for c in os.path.basename(project_dir))
    key = unused_key(entries, project_dir)
    folder = f"{name[:_MAX_NAME_CHARS].strip('-') or 'project'}-{key}"
    return Entry(folder, key, "", existing if new_in_home else list(ROOT_FOLDERS), {})


def unused_key(entries: Entries, project_dir: str) -> str:
    """A key for a new entry. The path's hash may be taken by a project that moved away."""
    taken, key = {entry.key for entry in entries.values()}, disk.key(project_dir)
    while key in taken:
        key = disk.key(f"{project_dir}\n{key}")
    return key


def lies_in_project(project_dir: str, scope: str) -> bool:
    """Whether the project's `.dsh` holds this root. dsh-memory-db's JSON files do not count."""
    folder = discovery.root_dir(project_dir, scope)
    if os.path.exists(os.path.join(folder, ".git")) or os.path.islink(folder):
        return True
    return os.access(folder, os.R_OK) and any(".json" not in name for name in disk.names(folder))


def same_origin(entries: Entries, project_dir: str) -> str:
    """The folder of another clone whose memory in the home this project can use, or ""."""
    if not entries:
        return ""
    from gitmem.home import identity

    origin = identity.origin(project_dir)
    for folder, entry in entries.items() if origin else ():
        if entry.origin not in (origin, "") or len(entry.inside) == len(ROOT_FOLDERS):
            continue
        if not os.path.isdir(folder):
            if entry.origin:
                return folder
        # Its origin may have changed since it was noted.
        elif not entry.inside and identity.origin(folder) == origin:
            return folder
    return ""


def has_root(home_dir: str, folder: str, below_top: str) -> bool:
    """Whether a folder has a root in the home. `below_top` is its path in its checkout, if any."""
    entries = load(home_dir)
    entry = entries.get(folder)
    if not entry and below_top:
        ending = "/" + below_top.replace(os.sep, "/")
        if any(each.origin.endswith(ending) for each in entries.values()):
            entry = entries.get(same_origin(entries, folder))
    return entry is not None and os.path.isdir(os.path.join(projects_dir(home_dir), entry.folder))


def owner_of(home_dir: str, folder: str) -> str:
    """The project whose folder in the home is `folder` or holds it; "" if there is none."""
    top = os.path.join(projects_dir(home_dir), "")
    if not folder.startswith(top):
        return ""
    name = folder.removeprefix(top).partition(os.sep)[0]
    owners = [path for path, entry in load(home_dir).items() if entry.folder == name]
    return next(filter(os.path.isdir, owners), owners[0] if owners else "")


def current(root: Root) -> Root:
    """The same root where it lies now."""
    if not root.home or not (root.in_home or root.owner in load(root.home)):
        return root
    now = find_root(root.home, root.owner, root.scope, root.in_home)
    return root if (now.in_home, now.key) == (root.in_home, root.key) else now


def check_current(root: Root) -> None:
    if (now := current(root)) != root:
        raise Moved(f"{root.dir} has just moved to {now.dir}.", "Try again.")


def claim(root: Root) -> None:
    """Before a write: give the project its entry if the root lies in the home. May raise Moved."""
    if root.in_home:
        register(root.home, root.owner, new_in_home=True)
        os.makedirs(projects_dir(root.home), mode=0o700, exist_ok=True)
    check_current(root)


def register(home_dir: str, project_dir: str, *, new_in_home: bool) -> None:
    """Save the project's entry, with the origin that it has now."""
    from gitmem.home import identity

    known = load(home_dir).get(project_dir)
    origin = identity.origin(project_dir) if os.path.isdir(project_dir) else ""
    if known and origin in (known.origin, ""):
        return
    with editing(home_dir) as entries:
        entry = entry_for(entries, project_dir, new_in_home)
        entries[project_dir] = entry._replace(origin=origin)
        for folder, other in list(entries.items()):
            # A deleted clone that kept a root inside it would share this root's remote and cache.
            if folder != project_dir and other.key == entry.key and other.inside:
                del entries[folder]


def projects_dir(home_dir: str) -> str:
    return os.path.join(home_dir, "projects")


def entries_path(home_dir: str) -> str:
    return os.path.join(home_dir, "gitmem", "roots.json")


def _parse(saved: dict[str, Any]) -> Entries:
    return {
        os.fsdecode(bytes.fromhex(path)): Entry(*(fields[name] for name in Entry._fields))
        for path, fields in saved.items()
        if isinstance(fields, dict) and fields.keys() >= set(Entry._fields)
    }
