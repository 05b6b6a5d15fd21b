"""The commit graph: ancestors, merge bases, and the objects that one history adds to another."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from gitmem.errors import Busy
from gitmem.home import progress
from gitmem.store.git import raw
from gitmem.store.git.listings import Listing
from gitmem.store.git.objects import Objects, nearest_first

# Takes a tree's path, its kind and bytes, and those of its entries that no earlier tree had.
Check = Callable[[str, raw.Content, set[bytes]], None]


def ancestors(parents: Callable[[str], list[str]], heads: Iterable[str | None]) -> set[str]:
    """These commits and all before them."""
    return set(nearest_first(parents, heads))


def oldest_first(
    store: Objects, head: str, known: Callable[[str], bool], most: int | None = None
) -> list[str]:
    """The commits from `head` back to known ones, each after its parents. Busy if over `most`."""
    order: list[str] = []
    seen: set[str] = set()
    stack = [(head, False)]
    while stack:
        commit, parents_done = stack.pop()
        if parents_done:
            order.append(commit)
        elif commit not in seen and not known(commit):
            if len(seen) == most:
                raise Busy(f"The history of {store.root.dir} is not read yet.", "Try again.")
            seen.add(commit)
            stack.append((commit, True))
            stack += [(parent, False) for parent in reversed(store.parents(commit))]
    return order


class Graph:
    """The commits that `objects` holds. Those in `known_parents` need not be read from Git."""

    def __init__(self, objects: Objects, known_parents: dict[str, list[str]]) -> None:
        self.objects = objects
        self._parents = known_parents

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


def missing_objects(
    objects: Objects, head: str, known: Collection[str], check: Check | None = None
) -> list[str]:
    """The objects that `head` needs beyond the history `known`. The commits come last."""
    commits = oldest_first(objects, head, known.__contains__)
    seen: set[bytes] = set()
    listings: dict[str, Listing] = defaultdict(Listing)

    def contents(commit: str, is_new: bool) -> Iterator[str]:
        trees = [("", raw.links(objects.data(commit))[0])]
        for path, tree in trees:
            content = objects.read(tree)
            listings[path].update(content[1])
            fresh = listings[path].differences()[1] - seen
            seen.update(fresh)
            if check and is_new:
                check(path, content, fresh)
            yield tree
            for mode, name, entry in map(raw.fields, fresh):
                if mode == raw.FOLDER:
                    trees.append((f"{path}{name}/", entry))
                elif mode != raw.SUBMODULE:
                    yield entry

    boundary = {p for commit in commits for p in objects.parents(commit) if p in known}
    present = {found for commit in boundary for found in contents(commit, False)}
    new = progress.counted("Checking commits" if check else "Listing commits", commits)
    needed = (it for commit in new for it in contents(commit, True) if it not in present)
    return [*dict.fromkeys(needed), *commits]
