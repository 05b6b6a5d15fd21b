"""Where a topic's cues came from. Files do not say who wrote a cue, so history has to."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitmem.formats import topic
from gitmem.home.roots import Root
from gitmem.store.git import objects
from gitmem.store.history.cache import Commit, History


class Step(NamedTuple):
    """One commit's change to a topic. A missing file is an empty text."""

    commit: Commit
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
    return _steps(roots, root, path, None, set())


def generated(roots: Sequence[Root], root: Root, path: str) -> set[str]:
    """The cues that the worker was the last to add to a topic."""
    by_worker: dict[str, bool] = {}
    for step in steps(roots, root, path):
        for cue in () if step.commit.op in ("revert", "restore") else step.added:
            by_worker.setdefault(cue, step.commit.op == "cues")
    return {cue for cue, is_generated in by_worker.items() if is_generated}


def generated_since(roots: Sequence[Root], root: Root, path: str, commit: Commit) -> set[str]:
    """The cues that a topic got after `commit` from the worker, or from a duplicate of it."""
    found: set[str] = set()
    for step in steps(roots, root, path):
        if step.commit.id == commit.id:
            break
        if step.commit.op in ("cues", "dedupe"):
            found |= step.added
    return found


def _steps(
    roots: Sequence[Root], root: Root, path: str, before: str | None, moves: set[str]
) -> Iterator[Step]:
    history = History(root)
    commits = {commit.id: commit for commit in history.log(path=path)}
    versions = [version for version in history.versions(path) if version.commit in commits]
    if before:
        versions = versions[[version.commit for version in versions].index(before) + 1 :]
    with objects.opened(root) as store:
        for version in versions:
            commit = commits[version.commit]
            if version.blob is None or len(commit.parents) > 1:
                continue
            if version.previous is None and (origin := _origin(roots, commit, version.blob)):
                if commit.change not in moves:
                    yield from _steps(roots, *origin, moves | {commit.change})
                return
            yield Step(commit, _text(store, version.previous), _text(store, version.blob))


def _origin(roots: Sequence[Root], commit: Commit, blob: str) -> tuple[Root, str, str] | None:
    """If the change that added a blob moved it: the root and path that it left, and the commit."""
    for root in roots:
        for path, commit_id in History(root).query(
            "SELECT path, id FROM commits JOIN paths USING (seq) "
            "WHERE change = ? AND old = ? AND new IS NULL",
            *(commit.change, blob),
        ):
            return root, path, commit_id
    return None


def _text(store: objects.Objects, blob: str | None) -> str:
    return store.data(blob).decode("utf-8", "replace") if blob else ""


def _cues(content: str) -> set[str]:
    return set(topic.split_list(content, "cues")[1])
