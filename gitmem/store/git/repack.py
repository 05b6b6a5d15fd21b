"""Copying objects into a new pack. Each path's newest version goes first, as it is read most."""

from collections.abc import Container, Iterable

from dulwich.file import adjust_shared_perm

from gitmem.store.git import lineage, packs, raw
from gitmem.store.git.objects import MAX_LOOSE, Objects


def copy(source: Objects, target: Objects, ids: list[str]) -> None:
    """Copy objects durably. If the target is a root, call it with `packs.locked` held."""
    if len(ids) <= MAX_LOOSE:
        for each in ids:
            target.add(source[each])
        target.save()
        return
    with target.new_pack() as writer:
        Copier(source, set(ids)).each(writer, reversed(ids))
        path = writer.publish()
    for ending in (".pack", ".idx"):
        adjust_shared_perm(f"{path}{ending}", target.store.shared_perm)


class Copier:
    """Copies each object at most once. With `only`, it skips all other objects."""

    def __init__(self, objects: Objects, only: Container[str] | None = None) -> None:
        self.objects = objects
        self.copied: set[str] = set()
        self._only = only
        self._listed: dict[str, set[bytes]] = {}  # folder: the entries of its last version

    def history(self, writer: packs.Writer, tip: str) -> None:
        """A commit or a tag, and all that it needs."""
        kind, data = self.objects.read(tip)
        if kind == raw.COMMIT:
            commits = lineage.oldest_first(self.objects, tip, self.copied.__contains__)
            self.each(writer, reversed(commits))
        elif kind == raw.TAG:
            self.history(writer, raw.links(data)[0])
        self.copy(writer, tip)

    def each(self, writer: packs.Writer, names: Iterable[str]) -> None:
        for name in names:
            self.copy(writer, name)

    def copy(self, writer: packs.Writer, name: str, path: str = "") -> None:
        """An object with its trees and blobs, but not its parents."""
        if name in self.copied or (self._only is not None and name not in self._only):
            return
        kind, data = self.objects.read(name)
        writer.add(kind, data, path)
        self.copied.add(name)
        if kind == raw.COMMIT:
            self.copy(writer, raw.links(data)[0])
        elif kind == raw.TREE:
            before = self._listed.get(path, set())
            self._listed[path] = now = set(raw.entries(data))
            for mode, entry, inner in map(raw.fields, sorted(now - before)):
                if mode != raw.SUBMODULE:
                    self.copy(writer, inner, f"{path}/{entry}")
