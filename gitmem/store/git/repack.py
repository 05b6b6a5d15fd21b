"""Copying objects into a new pack, each path's newest version first, which is read the most."""

from collections.abc import Container, Iterable

from gitmem.store.git import packs
from gitmem.store.git.objects import Objects, damaged
from gitmem.store.history import walk


class Copier:
    """Copies what it meets, or with `only` just those objects. None is copied twice."""

    def __init__(self, objects: Objects, only: Container[str] | None = None) -> None:
        self.objects = objects
        self.copied: set[str] = set()
        self._only = only
        self._listed: dict[str, set[bytes]] = {}  # folder: the entries of its last version

    def history(self, writer: packs.Writer, tip: str) -> None:
        """A commit or a tag, and all that it needs."""
        while packs.read(self.objects, tip)[0] == packs.TAG:
            self.copy(writer, tip)
            [tip] = packs.links(packs.read(self.objects, tip)[1])
        if packs.read(self.objects, tip)[0] == packs.COMMIT:
            self.each(writer, walk.oldest_first(self.objects, tip, self.copied.__contains__)[::-1])
        self.copy(writer, tip)

    def each(self, writer: packs.Writer, names: Iterable[str]) -> None:
        for name in names:
            self.copy(writer, name)

    def copy(self, writer: packs.Writer, name: str, path: str = "") -> None:
        """An object with its trees and blobs, but not its parents."""
        if name in self.copied or (self._only is not None and name not in self._only):
            return
        kind, data = packs.read(self.objects, name)
        if writer.add(kind, data, path) != name:
            raise damaged(self.objects.root, name)
        self.copied.add(name)
        if kind == packs.COMMIT:
            self.copy(writer, packs.links(data)[0])
        elif kind == packs.TREE:
            before = self._listed.get(path, set())
            self._listed[path] = now = set(packs.entries(data))
            for mode, entry, inner in map(packs.fields, sorted(now - before)):
                if mode != packs.SUBMODULE:
                    self.copy(writer, inner, f"{path}/{entry}")
