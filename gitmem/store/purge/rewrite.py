"""Rewriting a history without the purged content.

Every commit is kept, even if left empty, with its author, times, trailers and order of parents.
Another machine uses those to pair it with its old commit. An unchanged commit keeps its id.
"""

import operator
import re
from collections.abc import Callable, Sequence

from gitmem.formats import names
from gitmem.home import progress
from gitmem.store.git import lineage, raw
from gitmem.store.git.listings import Listing
from gitmem.store.git.objects import Objects
from gitmem.store.purge.purger import Purger

Save = Callable[[int, bytes, str], str]  # takes an object's kind, content and path; gives its id
_SIGNATURES = re.compile(rb"\n(?:gpgsig\S*|mergetag) .*(?:\n .*)*")


def without_saving(kind: int, data: bytes, path: str) -> str:
    return raw.id_of(kind, data)


def relink(data: bytes, links: Sequence[str], purger: Purger) -> bytes:
    """A commit or tag with a purged message, and `links` as its tree and parents, or its target."""
    header, _, body = data.partition(b"\n\n")
    given = iter(links)
    new = raw.LINK.sub(lambda found: b"%s %s" % (found[1], next(given).encode()), header)
    purged = raw.encode(purger.message(raw.decode(body)))
    return data if (new, purged) == (header, body) else _SIGNATURES.sub(b"", new) + b"\n\n" + purged


class Rewriter:
    """Remembers its results, so a second call rewrites only the commits added since the first."""

    def __init__(self, objects: Objects, purger: Purger) -> None:
        self.objects, self.purger = objects, purger
        self.commits: set[str] = set()  # the commits that get a new id
        self.blobs: set[str] = set()  # the blobs whose content changes
        self.paths: set[str] = set()  # the files that change, under their purged names
        self.seen: set[str] = set()
        self._rewritten: dict[str, str] = {}
        self._entries: dict[str, dict[bytes, bytes]] = {}  # by folder; b"" for a removed entry
        # By folder: its last version, and what each piece of that became.
        self._listed: dict[str, tuple[Listing, dict[bytes, bytes]]] = {}

    def history(self, tip: str, save: Save) -> str:
        """Rewrite a commit or a tag, with its history, and return its new id."""
        kind, data = self._read(tip)
        if kind == raw.TAG:
            target = self.history(raw.links(data)[0], save)
            new = relink(data, [target], self.purger)
            return tip if new == data else save(kind, new, "")
        if kind != raw.COMMIT:
            return self._object(kind == raw.TREE, "", tip, save) or save(kind, b"", "")
        commits = lineage.oldest_first(self.objects, tip, self._rewritten.__contains__)
        for commit in progress.counted("Going through commits", commits):
            data = self._read(commit)[1]
            tree, *parents = raw.links(data)
            tree = self._object(True, "", tree, save) or save(raw.TREE, b"", "")
            new = relink(data, [tree, *(self._rewritten[each] for each in parents)], self.purger)
            self._rewritten[commit] = commit if new == data else save(raw.COMMIT, new, "")
            if new != data:
                self.commits.add(commit)
        return self._rewritten[tip]

    def _read(self, name: str) -> tuple[int, bytes]:
        self.seen.add(name)
        return self.objects.read(name)

    def _object(self, is_tree: bool, path: str, name: str, save: Save) -> str | None:
        if is_tree:
            data = self._read(name)[1]
            new = self._tree(path and f"{path}/", data, save)
        elif self.purger.drops(path, name):
            return None
        elif self.purger.reads(path):
            data = self._read(name)[1]
            new = self.purger.version(self.objects.root, path, data)
            if new != data:
                self.blobs.add(name)
        else:
            return name
        if new == data:
            return name
        return None if new is None else save(raw.TREE if is_tree else raw.BLOB, new, path)

    def _tree(self, folder: str, data: bytes, save: Save) -> bytes | None:
        done = self._entries.setdefault(folder, {})
        listing, before = self._listed.pop(folder, (Listing(), {}))
        listing.update(data)
        for at in listing.added:
            entries = listing.pieces[at].items
            for entry in entries:
                if entry not in done:
                    done[entry] = self._entry(folder, entry, save)
            before[listing.pieces[at].data] = b"".join(map(done.__getitem__, entries))
        made = {piece.data: before[piece.data] for piece in listing.pieces}
        self._listed[folder] = listing, made
        if all(map(operator.eq, made, made.values())):
            return data
        if self.purger.holds_text(data):
            entries = raw.entries(data)
            return b"".join(_in_order(list(map(done.__getitem__, entries)), entries)) or None
        return b"".join([made[piece.data] for piece in listing.pieces]) or None

    def _entry(self, folder: str, entry: bytes, save: Save) -> bytes:
        mode, name, old = raw.fields(entry)
        path = folder + name
        new = old if mode == raw.SUBMODULE else self._object(mode == raw.FOLDER, path, old, save)
        purged = self.purger.path(path)
        if (purged, new) == (path, old):
            return entry
        if mode != raw.FOLDER:
            self.paths.add(purged)
        return _packed(mode, purged.rpartition("/")[2], new) if new else b""


def _packed(mode: bytes, name: str, object_id: str) -> bytes:
    return b"%s %s\0%s" % (mode, raw.encode(name), bytes.fromhex(object_id))


def _in_order(made: list[bytes], entries: list[bytes]) -> list[bytes]:
    """Sort the entries as Git requires. A purged name that collides with another gets a "+"."""
    named: dict[str, tuple[bytes, str]] = {}
    pairs = sorted(zip(made, entries, strict=True), key=lambda two: two[0][:-20] != two[1][:-20])
    for mode, name, object_id in (raw.fields(new) for new, _ in pairs if new):
        while name in named:
            stem = names.topic_name(name)
            name = f"{stem}+{name[len(stem) :]}"
        named[name] = mode, object_id
    folders = {name for name, (mode, _) in named.items() if mode == raw.FOLDER}
    order = sorted(named, key=lambda name: raw.encode(f"{name}/" if name in folders else name))
    return [_packed(named[name][0], name, named[name][1]) for name in order]
