"""Which commits come before which, and the objects that one repository lacks of another's."""

from collections.abc import Callable, Collection, Iterable, Iterator

from dulwich.file import adjust_shared_perm

from gitmem.errors import StoreError
from gitmem.home.roots import Root
from gitmem.store.git import advice, packs
from gitmem.store.git.objects import Objects
from gitmem.store.git.repack import Copier
from gitmem.store.history import walk
from gitmem.store.history.cache import History

_MOST_LOOSE = 64
# Takes a tree's path, its id, its entries and those of them that were not met before.
Check = Callable[[str, str, list[bytes], set[bytes]], None]


def check_whole(root: Root) -> None:
    """Refuse a shallow clone, whose history can be neither sent nor rewritten."""
    if root.shallow():
        raise StoreError(
            f"{root.dir} is a shallow clone, which lacks part of its history.",
            f"Run {advice.git(root, 'fetch --unshallow')}, then try again.",
        )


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
            self._parents[commit] = packs.parents(self.objects, commit)
        return self._parents[commit]

    def ancestors(self, *heads: str | None) -> set[str]:
        return ancestors(self.parents, heads)

    def bases(self, ours: Iterable[str], theirs: Iterable[str]) -> list[str]:
        """The newest commits that both sides have. Crossing merges leave more than one."""
        common = self.ancestors(*ours) & self.ancestors(*theirs)
        return sorted(common.difference(*map(self.parents, common)))


def lacking(
    objects: Objects, head: str, known: Collection[str], check: Check | None = None
) -> list[str]:
    """The objects that `head` needs beyond the history `known`. The commits come last."""
    commits = walk.oldest_first(objects, head, known.__contains__)
    met: set[bytes] = set()

    def below(commit: str, is_new: bool) -> Iterator[str]:
        trees = [("", packs.links(packs.read(objects, commit)[1])[0])]
        for path, tree in trees:
            entries = packs.entries(packs.read(objects, tree)[1])
            fresh = set(entries) - met
            met.update(fresh)
            if check and is_new:
                check(path, tree, entries, fresh)
            yield tree
            for mode, name, entry in map(packs.fields, fresh):
                if mode == packs.FOLDER:
                    trees.append((f"{path}{name}/", entry))
                elif mode != packs.SUBMODULE:
                    yield entry

    edge = {p for commit in commits for p in packs.parents(objects, commit) if p in known}
    had = {found for commit in edge for found in below(commit, False)}
    needed = (found for commit in commits for found in below(commit, True) if found not in had)
    return [*dict.fromkeys(needed), *commits]


def copy(source: Objects, target: Objects, ids: list[str]) -> None:
    """Durably. If the target is a root, call it with its packs locked."""
    if len(ids) <= _MOST_LOOSE:
        for each in ids:
            target.add(source[each])
        target.save()
        return
    with packs.writing(target) as writer:
        Copier(source, set(ids)).each(writer, reversed(ids))
        path = writer.publish()
    for ending in (".pack", ".idx"):
        adjust_shared_perm(f"{path}{ending}", target.store.shared_perm)
