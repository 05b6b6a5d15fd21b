"""Being replaced by `History.edits` and `History.sources`."""

from collections.abc import Sequence

from gitmem.home.roots import Root
from gitmem.store.history.cache import Edit as Edit
from gitmem.store.history.cache import History
from gitmem.store.history.renames import recent_versions as recent_versions


def standing(root: Root, ops: Sequence[str]) -> list[Edit]:
    return History(root).edits(ops=ops, skip_reverted=True)


def extracted_lines(root: Root) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for _, line, path in History(root).sources():
        found.setdefault(path, set()).add(line)
    return found


def extracted_exchanges(root: Root) -> set[str]:
    return {exchange for exchange, _, _ in History(root).sources()}
