"""Where a topic's cues came from. The file does not record who wrote a cue, but history does."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cache
from typing import NamedTuple

from gitmem.formats import topic
from gitmem.home.roots import Root
from gitmem.store.git import objects
from gitmem.store.history import renames
from gitmem.store.history.cache import Commit


class Step(NamedTuple):
    """One commit's change to a topic. A missing file is an empty text."""

    commit: str
    op: str
    before: str
    after: str

    @property
    def added(self) -> set[str]:
        return _cues(self.after) - _cues(self.before)

    @property
    def removed(self) -> set[str]:
        return _cues(self.before) - _cues(self.after)


def steps(roots: Sequence[Root], root: Root, path: str) -> Iterator[Step]:
    """A topic's changes, newest first, followed back through its moves between the `roots`.

    The moves themselves are left out, and so are merges, which write no cues of their own.
    """
    with ExitStack() as stack:
        open_store = cache(lambda root: stack.enter_context(objects.opened(root)))
        for edit, renamed_from in renames.past(roots, root, [path]).get(path, ()):
            if not renamed_from and len(edit.parents) < 2:
                read = open_store(edit.root).lenient_text
                yield Step(edit.commit, edit.op, read(edit.old), read(edit.new))


def generated(roots: Sequence[Root], root: Root, path: str) -> set[str]:
    """The cues of a topic that were last added by the worker."""
    by_worker: dict[str, bool] = {}
    for step in steps(roots, root, path):
        for cue in () if step.op in ("revert", "restore") else step.added:
            by_worker.setdefault(cue, step.op == "cues")
    return {cue for cue, is_generated in by_worker.items() if is_generated}


def generated_since(roots: Sequence[Root], root: Root, path: str, commit: Commit) -> set[str]:
    """The cues that a topic got after `commit` from the worker, or from a dedupe."""
    found: set[str] = set()
    for step in steps(roots, root, path):
        if step.commit == commit.id:
            break
        if step.op in ("cues", "dedupe"):
            found |= step.added
    return found


def _cues(content: str) -> set[str]:
    return set(topic.split_list(content, "cues")[1])
