"""Following a topic through its renames: back to its past, or forward from a commit.

A rename is one change that deletes a file and creates another with the same blob, in any root.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence

from gitmem.formats import names
from gitmem.home.project import Home
from gitmem.home.roots import Root
from gitmem.store.history.cache import Commit, Edit, History

Place = tuple[Root, str]  # a root, and a path in it
# An edit that left the file in place and, if it is a rename, the deletion of the previous name.
Version = tuple[Edit, Edit | None]
_Deletions = dict[tuple[str, str | None], list[Edit]]  # by change id and deleted blob


def past(
    roots: Sequence[Root], root: Root, paths: Sequence[str], *, deletions: bool = False
) -> dict[str, Iterator[Version]]:
    """The versions of these files of `root`, newest first, followed through renames in `roots`.

    If a file was created and not renamed, the versions of earlier files of that name follow,
    and with `deletions` also the edits that deleted them.
    """

    def steps(edits: list[Edit], deleted: _Deletions, followed: set[str]) -> Iterator[Version]:
        for edit in (edit for edit in edits if edit.new or deletions):
            is_new_topic = not edit.old and _is_topic(edit)
            sources = deleted.get((edit.change, edit.new), []) if is_new_topic else []
            source = min(sources, key=lambda each: each.commit != edit.commit, default=None)
            yield edit, source
            if source:
                if source.change not in followed:
                    all_edits = History(source.root).edits(paths=[source.path])
                    older = [each for each in all_edits if each.order < source.order]
                    yield from steps(older, _sources(roots, older), followed | {source.change})
                return

    edits = History(root).edits(paths=list(paths))
    deleted = _sources(roots, edits)
    by_path: dict[str, list[Edit]] = {}
    for edit in edits:
        by_path.setdefault(edit.path, []).append(edit)
    return {path: steps(own, deleted, set()) for path, own in by_path.items()}


def recent_versions(root: Root, paths: Sequence[str], limit: int) -> dict[str, list[Edit]]:
    """Each topic's last versions, newest first, back to its creation in whichever root."""

    def collect(roots: Sequence[Root], wanted: Sequence[str]) -> dict[str, list[Edit]]:
        found: dict[str, list[Edit]] = {}
        for path, steps in past(roots, root, wanted).items():
            for edit, source in steps:
                found.setdefault(path, []).append(edit)
                is_first = not (edit.old or source or edit.op in ("revert", "restore"))
                if len(found[path]) == limit or is_first:
                    break
        return found

    found = collect([root], paths)
    # Other roots are opened only for a topic that may have come from one.
    arrivals = {
        path: edit
        for path, edits in found.items()
        for edit in edits
        if not edit.old and edit.op in ("move", "revert")
    }
    if arrivals:
        found |= collect(_with_neighbours(root, arrivals.values()), list(arrivals))
    return found


def _with_neighbours(root: Root, arrivals: Iterable[Edit]) -> list[Root]:
    """`root` and the roots from which these topics may have been moved to it."""
    cache_folder = os.path.dirname(root.cache_dir)  # the global root does not name its home
    projects = Home(os.path.dirname(os.path.dirname(cache_folder))).known_projects()
    if root.is_global:
        commits = History(root).log(ids=[edit.commit for edit in arrivals])
        origins = {commit.origin.partition("/")[2] for commit in commits}
    else:
        origins = {project.origin for project in projects if project.dir == root.owner}
    known = [project for project in projects if project.origin in origins]
    # A move that was made on another machine names no project of this one.
    searched = known if len(known) == len(origins) > 0 else projects
    others = (each for project in searched for each in project.roots("both"))
    return list({each.dir: each for each in (*others, root)}.values())


class Renames:
    """All renames of topics in some roots, so that a revert can follow a topic to where it is."""

    def __init__(
        self, roots: Sequence[Root], undone: Collection[str], among: Sequence[str] | None = None
    ) -> None:
        """The renames of `undone` changes are not followed. `among` limits the changes read."""
        self._undone = undone
        roots = [root for root in roots if root.holds_notes]
        deletions = _deletions(roots, among)
        changes = [change for change, _ in deletions]
        # For each old place, its renames, oldest first: the deletion and the creation.
        self._from: dict[Place, list[tuple[Edit, Edit]]] = {}
        for root in roots:
            for edit in History(root).edits(changes=changes, oldest_first=True):
                sources = [] if edit.old else deletions.get((edit.change, edit.new), [])
                if _is_topic(edit) and sources:
                    source = sources.pop(0)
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
            now = self.destination(self._renamed_unseen(start) or start)
            if now != (root, start.path):
                found[start.path] = now
        return found

    def destination(self, edit: Edit) -> Place:
        """Where the renames that came after an edit have taken its topic."""
        seen = set()  # two machines' clocks can put moves between roots in a circle
        while (later := self._next(edit)) and later not in seen:
            seen.add(edit := later)
        return edit.root, edit.path

    def includes(self, deletion: Edit) -> bool:
        """Whether a deletion is half of a rename."""
        renames = self._from.get((deletion.root, deletion.path), ())
        return any(source == deletion for source, _ in renames)

    def _renamed_unseen(self, edit: Edit) -> Edit | None:
        """An earlier version of the edited file, if another machine renamed that one first."""
        renames = self._from[edit.root, edit.path]
        earlier = [deletion for deletion, _ in renames if deletion.order < edit.order]
        version = edit
        for each in History(edit.root).edits(paths=[edit.path]) if earlier else ():
            if version.old and each.new == version.old and each.order < version.order:
                version = each
                if any(it.old == each.new and it.order > each.order for it in earlier):
                    return each
        return None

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
            if _is_topic(edit):
                found.setdefault((edit.change, edit.old), []).append(edit)
    return found


def _is_topic(edit: Edit) -> bool:
    return names.kind(edit.path) == "topic"
