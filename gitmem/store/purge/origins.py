"""Tracing a topic through renames, moves and joins, so that a purge finds all its versions."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import cache
from time import time as now
from typing import NamedTuple

from gitmem.errors import InvalidInput
from gitmem.formats import names
from gitmem.formats.redact import redact
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.store.git import lineage, objects, refs
from gitmem.store.history.cache import History
from gitmem.store.purge.resemblance import Moves, Texts, is_topic, own_changes

UNCOMMITTED = ""  # in place of a commit and of a change
_BY_HAND = "edit"
# A rename by hand can be committed in two steps, this far apart at most.
_RENAME_SECONDS = 86400


class Place(NamedTuple):
    root: Root
    path: str


class Edit(NamedTuple):
    """One commit's change to one file."""

    place: Place
    old: str | None
    new: str | None
    commit: str
    change: str
    op: str
    time: float
    parents: tuple[str, ...]


class Versions(ExitStack):
    """The roots' files on every branch, in stashes and on disk. Use it in a `with` statement."""

    def __init__(self, project: Project) -> None:
        super().__init__()
        self.project = project
        self.texts = Texts(self._read)
        self.store = cache(lambda root: self.enter_context(objects.opened(root)))
        self._edits: dict[Root, dict[str, list[Edit]]] = {}
        self._changes: dict[tuple[Root, str], list[Edit]] = {}
        self._current: dict[Root, dict[str, str]] = {}
        self._holders: dict[str, Root] = {}
        self._uncommitted: dict[str, str] = {}

    def by_path(self, root: Root) -> dict[str, list[Edit]]:
        """Each Markdown file's edits, oldest first."""
        if root not in self._edits:
            found = self._edits.setdefault(root, {})
            on_branch = [
                Edit(Place(root, e.path), e.old, e.new, e.commit, e.change, e.op, e.time, e.parents)
                for e in History(root).edits(oldest_first=True)
            ]
            for edit in (*on_branch, *self._beside_branch(root), *self._on_disk(root)):
                found.setdefault(edit.place.path, []).append(edit)
                self._changes.setdefault((root, edit.change), []).append(edit)
                self._holders |= dict.fromkeys(filter(None, (edit.old, edit.new)), root)
        return self._edits[root]

    def edits(self, root: Root) -> list[Edit]:
        return [edit for edits in self.by_path(root).values() for edit in edits]

    def of(self, place: Place) -> list[Edit]:
        return self.by_path(place.root).get(place.path, [])

    def blobs(self, place: Place) -> set[str]:
        return {blob for edit in self.of(place) for blob in (edit.old, edit.new) if blob}

    def current(self, place: Place) -> str | None:
        self.by_path(place.root)
        return self._current[place.root].get(place.path)

    def of_change(self, root: Root, change: str) -> list[Edit]:
        self.by_path(root)
        return self._changes.get((root, change), [])

    def at(self, place: Place, commit: str) -> str | None:
        entry = self.store(place.root).entry(commit, place.path)
        if entry:
            self._holders[entry[1]] = place.root
        return entry and entry[1]

    def topics_at(self, root: Root, commit: str) -> dict[Place, str]:
        files = self.store(root).files(commit)
        self._holders |= dict.fromkeys(files.values(), root)
        return {Place(root, path): blob for path, blob in files.items() if is_topic(path)}

    def _read(self, blob: str) -> str:
        if blob in self._uncommitted:
            return self._uncommitted[blob]
        return self.store(self._holders[blob]).lenient_text(blob)

    def _beside_branch(self, root: Root) -> Iterator[Edit]:
        if not (tips := [*refs.own(root).values(), *refs.stashes(root)]):
            return
        store, seen = self.store(root), set(History(root).parents())
        for tip in filter(None, (refs.commit_of(store, tip) for tip in tips)):
            commits = lineage.oldest_first(store, tip, seen.__contains__)
            seen.update(commits)
            for commit in commits:
                parents, time = store.parents(commit), store.commit(commit).author_time
                # A stash's commits are one change.
                change = tip if tip in refs.stashes(root) else commit
                for path, blobs in own_changes(store, commit).items():
                    if path.endswith(".md"):
                        place = Place(root, path)
                        yield Edit(place, *blobs, commit, change, _BY_HAND, time, (*parents[:1],))

    def _on_disk(self, root: Root) -> Iterator[Edit]:
        committed, present = History(root).blobs(), root.scan()
        self._current[root] = current = {p: committed[p] for p in present if p in committed}
        for path in present:
            with suppress(InvalidInput):  # it stays as it was committed
                content = root.read(path) or ""
                if names.blob_id(content) != committed.get(path):
                    content = redact(content).text
                    current[path] = names.blob_id(content)
                    self._uncommitted[current[path]] = content
        head = (*filter(None, [root.head()]),)
        for path in sorted({*committed, *current}):
            if (old := committed.get(path)) != (new := current.get(path)):
                place = Place(root, path)
                yield Edit(place, old, new, UNCOMMITTED, UNCOMMITTED, _BY_HAND, now(), head)


def trace(versions: Versions, start: Place) -> dict[Place, set[str]]:
    """Every version of a topic under any of its names, and of the topics joined with it.

    A topic that still exists under another name is left alone: nobody asked to purge that one.
    """
    tracer = _Tracer(versions)
    found: dict[Place, set[str]] = {}
    waiting = [(start, versions.blobs(start))]
    for place, blobs in waiting:
        if not (blobs := blobs - found.get(place, set())):
            continue
        found.setdefault(place, set()).update(blobs)
        for path in versions.by_path(place.root):
            if names.conflict_of(path) == place.path:
                copy = Place(place.root, path)
                every = versions.blobs(copy)
                if place == start or any(
                    versions.texts.resembles(one, other) for one in every for other in blobs
                ):
                    waiting.append((copy, every))
        for other, blob in tracer.neighbours(place, blobs) if is_topic(place.path) else ():
            if blob not in found.get(other, ()):
                waiting.append((other, tracer.former_versions(other, blob)))
    return found


class _Tracer:
    def __init__(self, versions: Versions) -> None:
        self.versions, self.texts = versions, versions.texts
        self._moves: dict[tuple[Root, str], Moves[Place]] = {}
        self._topics: dict[str, dict[Place, str]] = {}  # by commit

    def neighbours(self, place: Place, blobs: set[str]) -> Iterator[tuple[Place, str]]:
        """The versions that `blobs` were renamed from, renamed to, or joined with."""
        for edit in self.versions.of(place):
            if len(edit.parents) > 1 or not blobs & {edit.old, edit.new}:
                continue
            moves = self._moves_of(edit)
            if edit.new in blobs:
                sources = moves.sources(place)
                sources += [each for each in moves.left if moves.is_joined(each, place)]
                yield from ((each, moves.left[each]) for each in sources)
                if not sources and not edit.old:
                    yield from self._other_half(edit)
            if edit.old in blobs:
                targets = moves.targets(place)
                yield from ((each, moves.arrived[each]) for each in targets)
                if not targets and not edit.new:
                    yield from self._other_half(edit)
        yield from self._joined_by_dedupe(place, blobs)

    def former_versions(self, place: Place, blob: str) -> set[str]:
        """The versions that edits link to `blob`, or none if the file still has that text."""
        links: dict[str, list[str]] = {}
        for old, new in self._successions(place):
            links.setdefault(old, []).append(new)
            links.setdefault(new, []).append(old)
        linked = lineage.ancestors(lambda each: links.get(each, []), [blob])
        if (current := self.versions.current(place)) is None or current not in linked:
            return linked
        if self.texts.resembles(blob, current):
            return set()
        return {each for each in linked if not self.texts.resembles(each, current)}

    def _successions(self, place: Place) -> Iterator[tuple[str, str]]:
        for edit in self.versions.of(place):
            if edit.new and len(edit.parents) > 1:
                # One side of a merge may have had another topic of this name.
                olds = filter(None, (self.versions.at(place, parent) for parent in edit.parents))
                yield from ((old, edit.new) for old in olds if self.texts.resembles(old, edit.new))
            elif edit.new and edit.old:
                moves = self._moves_of(edit)
                if not moves.targets(place) and not moves.sources(place):
                    yield edit.old, edit.new

    def _moves_of(self, edit: Edit) -> Moves[Place]:
        if (key := (edit.place.root, edit.change)) not in self._moves:
            is_move = edit.op in ("move", "revert")
            roots = self._roots("all" if is_move else "both", edit.place.root)
            changes = {
                each.place: (each.old, each.new)
                for root in roots
                for each in self.versions.of_change(root, edit.change)
                if is_topic(each.place.path)
            }
            self._moves[key] = Moves(self.texts, changes, by_hand=edit.op == _BY_HAND)
        return self._moves[key]

    def _other_half(self, edit: Edit) -> Iterator[tuple[Place, str]]:
        """Find the other half of a rename by hand that spans two commits, or two roots."""
        # The first commit of a root adopts what was put there by hand.
        if edit.op != _BY_HAND and edit.parents:
            return
        for root in self._roots("both", edit.place.root):
            for other in self.versions.edits(root):
                gone, added = (other, edit) if edit.new else (edit, other)
                if not gone.old or gone.new or added.old or not added.new:
                    continue
                is_by_hand = gone.op == _BY_HAND and (added.op == _BY_HAND or not added.parents)
                is_near = abs(edit.time - other.time) <= _RENAME_SECONDS or not other.commit
                if not (is_by_hand and is_near and is_topic(other.place.path)):
                    continue
                if self.texts.is_copied(gone.old, added.new) and not (
                    self._moves_of(gone).targets(gone.place)
                    or self._moves_of(added).sources(added.place)
                ):
                    yield other.place, gone.old if edit.new else added.new

    def _joined_by_dedupe(self, place: Place, blobs: set[str]) -> Iterator[tuple[Place, str]]:
        """A dedupe commit may neither name nor change the topic that it kept, so compare texts."""
        for edit in self.versions.edits(place.root):
            if edit.op != "dedupe" or edit.new or not edit.old or not is_topic(edit.place.path):
                continue
            kept = self._topics_after(edit)
            if edit.place == place and edit.old in blobs:
                yield from ((each, kept[each]) for each in self.texts.closest(edit.old, kept))
            elif kept.get(place) in blobs and self.texts.is_closest(
                kept[place], edit.old, kept.values()
            ):
                yield edit.place, edit.old

    def _topics_after(self, edit: Edit) -> dict[Place, str]:
        if edit.commit not in self._topics:
            topics = self.versions.topics_at(edit.place.root, edit.commit).items()
            self._topics[edit.commit] = {
                place: blob for place, blob in topics if not names.conflict_of(place.path)
            }
        return self._topics[edit.commit]

    def _roots(self, scope: str, own: Root) -> Iterable[Root]:
        roots = dict.fromkeys([own, *self.versions.project.roots(scope)])
        return [root for root in roots if root.holds_notes]
