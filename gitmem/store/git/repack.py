"""Copying objects into a new pack. Each path's newest version goes first, as it is read most."""

from collections import defaultdict
from collections.abc import Callable, Collection, Container

from dulwich.file import adjust_shared_perm

from gitmem.home import progress
from gitmem.store.git import lineage, packs, raw
from gitmem.store.git.listings import Listing
from gitmem.store.git.objects import MAX_LOOSE, Objects


def copy(
    source: Objects, target: Objects, ids: list[str], step: Callable[[], None] = lambda: None
) -> None:
    """Copy objects durably. If the target is a root, call it with `packs.locked` held.

    `step` is called before each object.
    """
    if len(ids) <= MAX_LOOSE:
        for each in ids:
            step()
            target.add(source[each])
        target.save()
        return
    with target.new_pack() as writer:
        Copier(source, set(ids), step).each(writer, ids[::-1])
        path = writer.publish()
    for ending in (".pack", ".idx"):
        adjust_shared_perm(f"{path}{ending}", target.store.shared_perm)


class Copier:
    """Copies each object at most once. With `only`, it skips all other objects."""

    def __init__(
        self,
        objects: Objects,
        only: Container[str] | None = None,
        step: Callable[[], None] = lambda: None,
    ) -> None:
        self.objects = objects
        self.copied: set[str] = set()
        self._only, self._step = only, step
        self._listed: dict[str, Listing] = defaultdict(Listing)  # by folder

    def history(self, writer: packs.Writer, tip: str) -> None:
        """A commit or a tag, and all that it needs."""
        kind, data = self.objects.read(tip)
        if kind == raw.COMMIT:
            commits = lineage.oldest_first(self.objects, tip, self.copied.__contains__)
            self.each(writer, commits[::-1])
        elif kind == raw.TAG:
            self.history(writer, raw.links(data)[0])
        self.copy(writer, tip)

    def each(self, writer: packs.Writer, names: Collection[str]) -> None:
        for name in progress.counted("Packing objects", names):
            self.copy(writer, name)

    def copy(self, writer: packs.Writer, name: str, path: str = "") -> None:
        """An object with its trees and blobs, but not its parents."""
        if name in self.copied or (self._only is not None and name not in self._only):
            return
        self._step()
        kind, data = self.objects.read(name)
        writer.add(kind, data, path, name)
        self.copied.add(name)
        if kind == raw.COMMIT:
            self.copy(writer, raw.links(data)[0])
        elif kind == raw.TREE:
            self._listed[path].update(data)
            for mode, entry, inner in map(raw.fields, sorted(self._listed[path].differences()[1])):
                if mode != raw.SUBMODULE:
                    self.copy(writer, inner, f"{path}/{entry}")
