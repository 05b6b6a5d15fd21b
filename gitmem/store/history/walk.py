"""Reading from Git the commits that the history cache lacks."""

from collections.abc import Callable

from gitmem.errors import Busy
from gitmem.store.git import objects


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
