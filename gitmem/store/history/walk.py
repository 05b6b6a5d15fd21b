"""Reading from Git the commits that the history cache lacks."""

from collections.abc import Callable, Iterator, Sequence

from gitmem.errors import Busy
from gitmem.formats import topic
from gitmem.home.roots import Root
from gitmem.store.git import objects
from gitmem.store.history import cache


def oldest_first(
    store: objects.Objects, head: str, known: Callable[[str], bool], most: int | None = None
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


def records_after(
    root: Root, head: str, known: Callable[[str], bool], most: int | None = None
) -> Iterator[cache.Record]:
    with objects.opened(root) as store:
        for commit in oldest_first(store, head, known, most):
            parents = store.parents(commit)
            first = store.changes(parents[0] if parents else None, commit)
            others = [store.changes(parent, commit) for parent in parents[1:]]
            # As in `git log`, a merge changes only what it took from neither side.
            blobs = {path: first[path] for path in first if all(path in each for each in others)}
            taken = {p: side[p][1] for side in (first, *others) for p in side if p not in blobs}
            record = cache.describe(store.commit(commit), parents, blobs, taken)
            if others and root.scope != "archive":
                same = {path: _same_text(store, path, [first, *others]) for path in record.blobs}
                record = record._replace(same_text=same)
            yield record


def _same_text(store: objects.Objects, path: str, sides: Sequence[cache.Blobs]) -> list[str]:
    """The blobs of a merge's parents from which its version differs only in cues."""

    def read(blob: str | None) -> str | None:
        return blob and store.data(blob).decode("utf-8", "replace")

    changes = (side[path] for side in sides)
    return [old for old, new in changes if old and topic.same_text(read(old), read(new))]
