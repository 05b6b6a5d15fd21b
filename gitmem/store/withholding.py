"""Keeping a root from sending what was purged from another root.

The note names the objects that hold it, so that a purge of something else does not release it.
"""

from collections.abc import Iterable

from gitmem.home import disk
from gitmem.home.project import Home
from gitmem.home.roots import Root
from gitmem.store import lineage, remotes
from gitmem.store.objects import Objects


def withhold(home: Home, root: Root, holders: Iterable[str]) -> None:
    disk.replace(_path(home, root), "\n".join(sorted({*_holders(home, root), *holders})).encode())


def release_if_clean(home: Home, objects: Objects, head: str | None) -> None:
    """Call it when a purge takes the root to `head`."""
    root = objects.root
    if remotes.is_withheld(home, root):
        history = lineage.lacking(objects, head, ()) if head else []
        if _holders(home, root).isdisjoint(history):
            remotes.release(home, root)


def _holders(home: Home, root: Root) -> set[str]:
    return set((disk.read(_path(home, root)) or b"").decode("ascii", "replace").split())


def _path(home: Home, root: Root) -> str:
    return remotes.place(home, root, ".withheld")
