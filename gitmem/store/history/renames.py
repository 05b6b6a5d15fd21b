"""Following a topic through its renames: back to its past, or forward from a commit.

A rename is one change that deletes a file and creates another with the same blob, in any root.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence

from gitmem.formats import names
from gitmem.home.roots import Root
from gitmem.store.history.cache import Commit, Edit, History

Place = tuple[Root, str]  # a root, and a path in it
# An edit that left the file in place and, if it is a rename, the deletion of the previous name.
Step = tuple[Edit, Edit | None]
_Deletions = dict[tuple[str, str | None], list[Edit]]  # by change id and deleted blob


def past(roots: Sequence[Root], root: Root, paths: Sequence[str]) -> dict[str, Iterator[Step]]:
    """The versions of these files of `root`, newest first, followed through renames in `roots`.

    If a file was created and not renamed, the versions of earlier files of that name follow.
    """

    def steps(edits: list[Edit], deletions: _Deletions, followed: set[str]) -> Iterator[Step]:
        for edit in (edit for edit in edits if edit.new):
            sources = [] if edit.old else deletions.get((edit.change, edit.new), [])
            source = min(sources, key=lambda each: each.commit != edit.commit, default=None)
            yield edit, source
            if source:
                if source.change not in followed:
                    all_edits = History(source.root).edits(paths=[source.path])
                    older = [each for each in all_edits if each.order < source.order]
                    yield from steps(older, _sources(roots, older), followed | {source.change})
                return

    edits = History(root).edits(paths=list(paths))
    deletions = _sources(roots, edits)
    by_path: dict[str, list[Edit]] = {}
    for edit in edits:
        by_path.setdefault(edit.path, []).append(edit)
    return {path: steps(own, deletions, set()) for path, own in by_path.items()}


def recent_versions(
    root: Root, paths: Sequence[str], limit: int
) -> dict[str, list[tuple[str, float]]]:
    """Each file's last blobs and their dates, newest first, back to its creation in this root."""
    found: dict[str, list[tuple[str, float]]] = {}
    for path, steps in past([root], root, paths).items():
        for edit, source in steps:
            found.setdefault(path, []).append((edit.new or "", edit.date))
            if len(found[path]) == limit or not (edit.old or source):
                break
    return found


class Renames:
    """All renames of topics in some roots, so that a revert can follow a topic to where it is."""

    def __init__(self, roots: Sequence[Root], undone: Collection[str]) -> None:
        """`undone` are the changes being reverted. Their renames are not followed."""
        self._undone = undone
        roots = [root for root in roots if root.holds_notes]
        deletions = _deletions(roots, None)
        changes = [change for change, _ in deletions]
        # For each old place, its renames, oldest first: the deletion and the creation.
        self._from: dict[Place, list[tuple[Edit, Edit]]] = {}
        for root in roots:
            for edit in History(root).edits(changes=changes, oldest_first=True):
                sources = [] if edit.old else deletions.get((edit.change, edit.new), [])
                if _is_topic(edit) and (source := next(filter(_is_topic, sources), None)):
                    sources.remove(source)
                    self._from.setdefault((source.root, source.path), []).append((source, edit))
        for renames in self._from.values():
            renames.sort(key=lambda rename: rename[0].order)

    def since(self, root: Root, commit: Commit) -> dict[str, Place]:
        """The present place of each topic that a commit changed and that has moved since."""
        found = {}
        paths = [path for path in commit.paths if (root, path) in self._from]
        for start in History(root).edits(paths=paths, changes=[commit.change]) if paths else ():
            # If the commit deleted the topic, what moved later is another topic of that name.
            if start.commit != commit.id or start.new is None:
                continue
            latest = start
            seen = set()  # two machines' clocks can put moves between roots in a circle
            while (later := self._next(latest)) and later not in seen:
                seen.add(latest := later)
            if (latest.root, latest.path) != (root, start.path):
                found[start.path] = latest.root, latest.path
        return found

    def _next(self, edit: Edit) -> Edit | None:
        for deletion, creation in self._from.get((edit.root, edit.path), ()):
            if deletion.order > edit.order:
                return None if deletion.change in self._undone else creation
        return None


def _sources(roots: Sequence[Root], edits: Iterable[Edit]) -> _Deletions:
    """The deletions that may be the other half of a creation among `edits`."""
    changes = list({edit.change for edit in edits if edit.old is None})
    return _deletions(roots, changes) if changes else {}


def _deletions(roots: Sequence[Root], changes: Sequence[str] | None) -> _Deletions:
    found: _Deletions = {}
    for root in roots:
        for edit in History(root).edits(changes=changes, only_deletions=True, oldest_first=True):
            found.setdefault((edit.change, edit.old), []).append(edit)
    return found


def _is_topic(edit: Edit) -> bool:
    return names.kind(edit.path) == "topic"
