"""A topic's identity: where it is now, and its versions under every name that it has had."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from gitmem.errors import NotFound
from gitmem.formats import names, times
from gitmem.home.roots import Root
from gitmem.store.history import timeline
from gitmem.store.history.cache import Commit, Edit, History
from gitmem.store.history.renames import Place, Renames, past


class Forgotten(NamedTuple):
    """A topic that is gone. `op` removed it at `time`, and `rev` holds its last text."""

    scope: str
    id: str
    op: str
    time: float
    rev: str


def edits(roots: Sequence[Root], place: Place) -> Iterator[Edit]:
    """Every edit of the topic at `place`, newest first. A rename is a creation and a deletion."""
    root, path = place
    for edit, source in past(roots, root, [path], deletions=True).get(path, ()):
        if edit.new is None and Renames(roots, (), among=[edit.change]).includes(edit):
            return  # the earlier edits are those of a topic that now has another name
        yield edit
        if source:
            yield source
            # Another machine may have edited it under the old name before it saw the rename.
            under_old = History(source.root).edits(paths=[source.path], oldest_first=True)
            later = (each for each in under_old if each.order > source.order)
            yield from takewhile(lambda each: each.old and each.new, later)


def commit_ids(roots: Sequence[Root], places: Iterable[Place]) -> list[str]:
    """The commits that changed the topics at `places`, or if there is none, that last were."""
    moved = {place: present(roots, place) for place in places}
    is_in_use = any(map(exists, moved))
    followed = {now for place, now in moved.items() if now == place or not is_in_use}
    return [edit.commit for place in followed for edit in edits(roots, place)]


def present(roots: Sequence[Root], place: Place, as_of: Edit | None = None) -> Place:
    """Where the topic is now that was last at `place`, or that was there `as_of` an edit."""
    root, path = place
    if as_of is None and exists(place):
        return place
    created = (edit for edit in History(root).edits(paths=[path]) if edit.old is None)
    start = next((edit for edit in created if as_of is None or edit.order <= as_of.order), None)
    if start is None:
        return place
    now = Renames(roots, ()).destination(start)
    # If it was forgotten, what moved later may be another topic that took its name.
    return now if now == place or start in edits(roots, now) else place


def moment(roots: Sequence[Root], chosen: Sequence[Root], at: times.When) -> Commit | float:
    """What `--at` means in the `chosen` roots. An id may be from the root that a topic has left."""
    try:
        return timeline.moment(chosen, at)
    except NotFound:
        if str(at).strip().lower().startswith("head"):
            raise
        return timeline.moment(roots, at)


def version_at(roots: Sequence[Root], place: Place, at: Commit | float) -> Edit | None:
    """The edit that wrote the text which a topic had at a commit or time, under whatever name.

    If that commit wrote a file at `place`, or the topic did not exist yet, it is the file that
    had this name then.
    """
    root, path = place
    named = [edit for edit in History(root).edits(paths=[path]) if edit.new]
    if isinstance(at, Commit) and (own := [edit for edit in named if edit.commit == at.id]):
        return own[0]
    followed = list(edits(roots, present(roots, place)))
    if isinstance(at, Commit) and (own := [edit for edit in followed if edit.change == at.change]):
        return next((edit for edit in own if edit.new), None)  # without reading a whole tree
    files = {each: timeline.files_at(each, at) for each in {root, *roots}}
    until = at.time if isinstance(at, Commit) else at
    for candidates in (followed, named):
        same = [it for it in candidates if it.new and files[it.root].get(it.path) == it.new]
        if same:
            return next((edit for edit in same if edit.time <= until), same[-1])
    return None


def forgotten(roots: Sequence[Root], root: Root) -> list[Forgotten]:
    """The topics that were removed from `root` and not moved, the latest first."""
    history, renames, on_disk = History(root), Renames(roots, ()), root.scan()
    latest: dict[str, Edit] = {}
    for edit in history.edits(only_deletions=True):
        if names.kind(edit.path) == "topic" and edit.path not in on_disk:
            latest.setdefault(edit.path, edit)
    written = history.edits(paths=list(latest), oldest_first=True)
    revs = {edit.path: edit.commit for edit in written if edit.new}
    return [
        Forgotten(root.scope, names.topic_name(path), edit.op, edit.time, revs[path])
        for path, edit in latest.items()
        # A move's other half may be in another project's root.
        if edit.op != "move" and not renames.includes(edit) and path in revs
    ]


def exists(place: Place) -> bool:
    root, path = place
    return os.path.lexists(os.path.join(root.dir, path))
