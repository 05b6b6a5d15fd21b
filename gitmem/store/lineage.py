"""Which commits come before which, and the objects that one repository lacks of another's."""

import os
import stat
from collections.abc import Callable, Collection, Iterable, Iterator

from dulwich.objects import ObjectID, parse_tree
from dulwich.pack import generate_unpacked_objects

from gitmem.home import disk
from gitmem.home.roots import Root
from gitmem.store import walk
from gitmem.store.history import History
from gitmem.store.objects import Objects

_MOST_LOOSE = 64
TreeEntry = tuple[bytes, int, bytes]  # a name, a mode and an id


def recorded(root: Root) -> dict[str, list[str]]:
    """The parents of each of a root's commits, from the history cache."""
    rows = History(root).query("SELECT id, parents FROM commits")
    return {commit: parents.split() for commit, parents in rows}


def ancestors(parents: Callable[[str], list[str]], heads: Iterable[str | None]) -> set[str]:
    """These commits and all before them."""
    found = [head for head in heads if head]
    seen = set(found)
    for commit in found:
        fresh = [parent for parent in parents(commit) if parent not in seen]
        seen.update(fresh)
        found += fresh
    return seen


class Graph:
    """A root's commits, and any others that `objects` holds."""

    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        self._parents = recorded(objects.root)

    def parents(self, commit: str) -> list[str]:
        if commit not in self._parents:
            self._parents[commit] = self.objects.parents(commit)
        return self._parents[commit]

    def ancestors(self, *heads: str | None) -> set[str]:
        return ancestors(self.parents, heads)

    def bases(self, ours: Iterable[str], theirs: Iterable[str]) -> list[str]:
        """The newest commits that both sides have. Crossing merges leave more than one."""
        common = self.ancestors(*ours) & self.ancestors(*theirs)
        return sorted(common.difference(*map(self.parents, common)))


def lacking(
    objects: Objects,
    head: str,
    known: Collection[str],
    check: Callable[[str, str, list[TreeEntry], set[TreeEntry]], None] | None = None,
) -> list[str]:
    """The objects that `head` needs beyond the history `known`.

    `check` is given each new tree's path, id and entries, and the entries not met before.
    """
    commits = walk.oldest_first(objects, head, known.__contains__)
    met: set[TreeEntry] = set()

    def below(commit: str, is_new: bool) -> Iterator[str]:
        trees = [("", objects.commit(commit).tree.decode())]
        for path, tree in trees:
            entries = list(parse_tree(objects.data(tree), 20))
            fresh = set(entries) - met
            met.update(fresh)
            if check and is_new:
                check(path, tree, entries, fresh)
            yield tree
            for name, mode, entry in fresh:
                if stat.S_ISDIR(mode):
                    trees.append((f"{path}{name.decode('utf-8', 'replace')}/", entry.decode()))
                elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
                    yield entry.decode()

    edge = {parent for commit in commits for parent in objects.parents(commit) if parent in known}
    had = {found for commit in edge for found in below(commit, False)}
    needed = (found for commit in commits for found in below(commit, True) if found not in had)
    return [*dict.fromkeys(needed), *commits]


def copy(source: Objects, target: Objects, ids: list[str]) -> None:
    """Durably. Many objects go as one pack, which keeps the deltas that they came with."""
    if len(ids) <= _MOST_LOOSE:
        for each in ids:
            target.add(source[each])
        target.save()
        return
    packs = os.fspath(target.store.pack_dir)
    disk.make_folder(packs)
    for name in disk.names(packs):
        # dulwich's own lock, left by a kill, would refuse the same pack for ever.
        if name.endswith(".idx.lock"):
            disk.remove(os.path.join(packs, name))
    wanted = [(ObjectID(each.encode()), None) for each in ids]
    target.store.add_pack_data(len(ids), generate_unpacked_objects(source.store, wanted))
    disk.sync_folder(packs)
