"""Giving each commit a clean twin.

Every commit is kept, even one left empty, with its author, times, trailers and order of parents:
that is how another machine pairs it with its own. One that needs no change keeps its id.
"""

import re
from collections.abc import Callable, Sequence

from gitmem.formats import names
from gitmem.store.git import packs
from gitmem.store.git.objects import Objects
from gitmem.store.history import walk
from gitmem.store.purge.purger import Purger, decode, encode

Save = Callable[[int, bytes, str], str]  # takes an object's kind, content and path; gives its id
_SIGNATURES = re.compile(rb"\n(?:gpgsig\S*|mergetag) .*(?:\n .*)*")


def twin(data: bytes, links: Sequence[str], purger: Purger) -> bytes:
    """A commit with another tree and parents, or a tag of another object, and a clean message."""
    header, _, said = data.partition(b"\n\n")
    given = iter(links)
    new = packs.LINK.sub(lambda found: b"%s %s" % (found[1], next(given).encode()), header)
    clean = encode(purger.message(decode(said)))
    return data if (new, clean) == (header, said) else _SIGNATURES.sub(b"", new) + b"\n\n" + clean


class Rewriter:
    """It remembers what it has done, so a second call does only what was committed since."""

    def __init__(self, objects: Objects, purger: Purger) -> None:
        self.objects, self.purger = objects, purger
        self.commits: set[str] = set()  # that get a new id
        self.blobs: set[str] = set()  # whose content changes
        self.paths: set[str] = set()  # that held something, under their clean names
        self.seen: set[str] = set()
        self._twins: dict[str, str] = {}
        self._entries: dict[str, dict[bytes, bytes]] = {}  # by folder; b"" for one that goes

    def history(self, tip: str, save: Save) -> str:
        """The twin of a commit or a tag."""
        kind, data = self._read(tip)
        if kind == packs.TAG:
            target = self.history(packs.links(data)[0], save)
            new = twin(data, [target], self.purger)
            return tip if new == data else save(kind, new, "")
        if kind != packs.COMMIT:
            return self._below(kind == packs.TREE, "", tip, save) or save(kind, b"", "")
        for commit in walk.oldest_first(self.objects, tip, self._twins.__contains__):
            data = self._read(commit)[1]
            tree, *parents = packs.links(data)
            tree = self._below(True, "", tree, save) or save(packs.TREE, b"", "")
            new = twin(data, [tree, *(self._twins[parent] for parent in parents)], self.purger)
            self._twins[commit] = commit if new == data else save(packs.COMMIT, new, "")
            self.commits.update([commit] * (new != data))
        return self._twins[tip]

    def _read(self, name: str) -> tuple[int, bytes]:
        self.seen.add(name)
        return packs.read(self.objects, name)

    def _below(self, is_tree: bool, path: str, name: str, save: Save) -> str | None:
        if is_tree:
            data = self._read(name)[1]
            new = self._tree(path and f"{path}/", data, save)
        elif self.purger.drops(path, name):
            return None
        elif self.purger.reads(path):
            data = self._read(name)[1]
            new = self.purger.version(self.objects.root.scope, path, data)
            self.blobs.update([name] * (new != data))
        else:
            return name
        if new == data:
            return name
        return None if new is None else save(packs.TREE if is_tree else packs.BLOB, new, path)

    def _tree(self, folder: str, data: bytes, save: Save) -> bytes | None:
        done = self._entries.setdefault(folder, {})
        entries = packs.entries(data)
        for entry in set(entries).difference(done):
            done[entry] = self._entry(folder, entry, save)
        made = list(map(done.__getitem__, entries))
        if made == entries:
            return data
        if self.purger.texts and self.purger.holds_text(data):
            made = _in_order(made, entries)
        return b"".join(made) or None

    def _entry(self, folder: str, entry: bytes, save: Save) -> bytes:
        mode, name, old = packs.fields(entry)
        path = folder + name
        new = old if mode == packs.SUBMODULE else self._below(mode == packs.FOLDER, path, old, save)
        clean = self.purger.path(path)
        if (clean, new) == (path, old):
            return entry
        if mode != packs.FOLDER:
            self.paths.add(clean)
        return _packed(mode, clean.rpartition("/")[2], new) if new else b""


def _packed(mode: bytes, name: str, object_id: str) -> bytes:
    return b"%s %s\0%s" % (mode, encode(name), bytes.fromhex(object_id))


def _in_order(made: list[bytes], entries: list[bytes]) -> list[bytes]:
    """Sorted as Git wants them. A name that has become another file's gives way."""
    named: dict[str, tuple[bytes, str]] = {}
    pairs = sorted(zip(made, entries, strict=True), key=lambda two: two[0][:-20] != two[1][:-20])
    for mode, name, object_id in (packs.fields(new) for new, _ in pairs if new):
        while name in named:
            stem = names.topic_name(name)
            name = f"{stem}+{name[len(stem) :]}"
        named[name] = mode, object_id
    order = sorted(named, key=lambda name: encode(name + "/" * (named[name][0] == packs.FOLDER)))
    return [_packed(named[name][0], name, named[name][1]) for name in order]
