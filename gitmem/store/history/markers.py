"""Reading the marker file `.gitmem` from history, and rebuilding it if it is damaged."""

from contextlib import suppress
from typing import Any, cast

from dulwich.objects import Tree

from gitmem.errors import StoreError
from gitmem.store.git import repository
from gitmem.store.git.objects import Objects
from gitmem.store.git.repository import MARKER
from gitmem.store.history.cache import History


def at(objects: Objects, commit: str) -> bytes | None:
    """A commit's `.gitmem`. If it is damaged or deleted, it is rebuilt from the nearest ancestors.

    If no ancestor has a valid one either, the commit's own is returned unchanged.
    """
    own = _file(objects, commit, MARKER)
    earlier: list[dict[str, Any]] = []
    commits, seen = [commit], {commit}
    with suppress(StoreError):  # a shallow fetch has no earlier commits
        for each in commits:
            data = _file(objects, each, MARKER)
            if found := repository.read_marker(data, objects.root.dir, refuse_newer=False):
                if each == commit or found["format"] > repository.FORMAT:
                    return data
                earlier.append(found)
            elif data is not None or was_deleted(objects, each):
                parents = [parent for parent in objects.parents(each) if parent not in seen]
                seen.update(parents)
                commits += parents
    if not earlier:
        return own
    purges = sorted({purge for found in earlier for purge in found["purges"]})
    return repository.render_marker(earlier[0]["scope"], purges).encode()


def purges(objects: Objects, commit: str | None) -> set[str]:
    """The ids of the purges that a commit's history has been through."""
    data = at(objects, commit) if commit else None
    return set(repository.parse_marker(data, objects.root.dir)["purges"]) if data else set()


def repaired(objects: Objects, head: str) -> str | None:
    """What the root's `.gitmem` should be, or None if nothing is wrong with it at `head`.

    A valid marker may still have lost purge ids: release 0.1.0 replaced a deleted marker
    with a new one. Each purge's own commit still has its id.
    """
    root, nearest = objects.root, at(objects, head)
    marker = repository.read_marker(nearest, root.dir)
    purges = set(marker["purges"] if marker else ())
    with suppress(StoreError):  # damage far back in history must not stop a write
        for commit in History(root).log(ops=["purge"]):
            if found := repository.read_marker(_file(objects, commit.id, MARKER), root.dir):
                purges.update(found["purges"])
    if nearest is None and not purges:
        return None  # a repository that gitmem has not adopted yet
    if marker and nearest == _file(objects, head, MARKER) and purges == set(marker["purges"]):
        return None
    return repository.render_marker(marker["scope"] if marker else root.scope, sorted(purges))


def was_deleted(objects: Objects, commit: str) -> bool:
    """Whether a commit lacks the marker although its `.gitignore` shows that it is a root's."""
    rules = _file(objects, commit, ".gitignore") or b""
    tree = cast(Tree, objects[objects.commit(commit).tree.decode()])
    return f"!/{MARKER}".encode() in rules and MARKER.encode() not in tree


def _file(objects: Objects, commit: str, name: str) -> bytes | None:
    return objects.data(blob) if (blob := objects.blob(commit, name)) else None
