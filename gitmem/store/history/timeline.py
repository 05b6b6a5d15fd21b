"""Reading history across roots: one timeline, revisions and dates, old versions, diffs."""

import heapq
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from gitmem.errors import InvalidInput, NotFound
from gitmem.formats import names, times
from gitmem.formats.redact import redact
from gitmem.home.roots import Root
from gitmem.store.git import objects
from gitmem.store.history import renames
from gitmem.store.history.cache import Commit, History
from gitmem.store.history.changes import Diff
from gitmem.store.history.records import Blobs

_HEAD = re.compile(r"head(?:~(\d{1,9})|([~^]*))", re.IGNORECASE)
_HEX = re.compile(r"[0-9a-f]{4,40}", re.IGNORECASE)
_DATE_IN_HEX = re.compile(r"20\d\d(?:\d{4})?|\d{3}d")


def log(roots: Iterable[Root], limit: int | None = None, **filters: Any) -> list[Commit]:
    """The commits of several roots as one list, newest first. See `History.log` for filters."""
    roots = list(roots)
    if given := filters.get("session"):
        filters["session"] = _session(roots, given)
    return interleave((History(root).log(limit=limit, **filters) for root in roots), limit)


def _session(roots: Sequence[Root], given: str) -> str:
    """The full session id, given that id or a prefix of at least eight characters."""
    found = {session for root in roots for session in History(root).sessions(given)}
    if given in found or len(given) < 8 or not found:
        return given
    if len(found) > 1:
        raise InvalidInput(f"{given} starts more than one session's id.", "Give more of it.")
    return found.pop()


def interleave(each: Iterable[list[Commit]], limit: int | None) -> list[Commit]:
    merged = heapq.merge(*each, key=lambda commit: (commit.time, commit.change), reverse=True)
    return list(islice(merged, limit))


def find(roots: Sequence[Root], rev: str) -> Commit:
    """Look up a commit id or its prefix, a change id, or `HEAD~n` in the timeline."""
    rev = rev.strip()
    found: list[Commit] = []
    if back := _HEAD.fullmatch(rev):
        steps = int(back[1]) if back[1] else len(back[2])
        # As in the timeline, captures are left out unless only the archive is given.
        notes = [root for root in roots if root.holds_notes] or roots
        found = log(notes, limit=steps + 1)[steps:]
    elif _HEX.fullmatch(rev):
        found = log(roots, limit=2, prefix=rev.lower()) or log(roots, limit=1, change=rev.lower())
    if len(found) > 1:
        raise InvalidInput(f"{rev} starts more than one commit's id.", "Give more of it.")
    if not found:
        raise NotFound(f"There is no commit {rev[:60]!r}.", "Run `gitmem log` to see them.")
    return found[0]


def moment(roots: Sequence[Root], at: times.When) -> Commit | float:
    """What `--at` means: a commit, or the end of a date."""
    if isinstance(at, str) and (_HEAD.fullmatch(at.strip()) or _HEX.fullmatch(at.strip())):
        try:
            return find(roots, at)
        except NotFound:
            if not _DATE_IN_HEX.fullmatch(at.strip()):
                raise
    try:
        return times.span(at)[1]
    except InvalidInput as error:
        raise InvalidInput(str(error), "A commit's id from `gitmem log` works too.") from None


def files_at(root: Root, at: Commit | float) -> dict[str, str]:
    """The blob of each Markdown file at a commit or time. The commit may be another root's."""
    if not isinstance(at, Commit):
        return History(root).blobs(at)
    commit: Commit | None = at
    if at.scope != root.scope:
        earlier = History(root).log(until=at.time, limit=1000)
        commit = next((c for c in earlier if (c.time, c.change) <= (at.time, at.change)), None)
    if commit is None:
        return {}
    with objects.opened(root) as store:
        return {path: blob for path, blob in store.files(commit.id).items() if path.endswith(".md")}


def text_of(root: Root, blob: str, path: str) -> str:
    with objects.opened(root) as store:
        return displayable(store, blob, path) or ""


def diffs_of(root: Root, commit: Commit, limit: int | None = None) -> list[Diff]:
    """What a commit changed from its first parent, in at most `limit` files."""
    with objects.opened(root) as store:
        blobs = store.changes(commit.parents[0] if commit.parents else None, commit.id)
        return _diffs(store, blobs, limit)


def diffs_in(root: Root, commit: Commit, paths: Sequence[str]) -> list[Diff]:
    """What a commit changed in some files, without reading its whole tree."""
    with objects.opened(root) as store:
        return _diffs(store, History(root).blobs_of(commit.id, paths))


def diff(
    roots: Sequence[Root],
    searched: Sequence[Root],
    old: times.When | None,
    new: times.When | None,
    since: float | None,
) -> list[Diff]:
    """How `roots` changed between two points, whose revisions are looked up in `searched`."""
    if old is not None and since is not None:
        raise InvalidInput("Both a revision and a date to start from are given.", "Give one.")
    start = (since or 0) - 0.001 if old is None else moment(searched, old)
    end = float("inf") if new is None else moment(searched, new)
    found = []
    for root in roots:
        before, after = files_at(root, start), files_at(root, end)
        paths = (path for path in {*before, *after} if before.get(path) != after.get(path))
        with objects.opened(root) as store:
            found += _diffs(store, {path: (before.get(path), after.get(path)) for path in paths})
    return _with_renames_joined(roots, found)


def _with_renames_joined(roots: Sequence[Root], diffs: list[Diff]) -> list[Diff]:
    """Turn the removal and the creation of a topic that was renamed into one diff."""
    gone = {(diff.scope, diff.path): diff for diff in diffs if diff.after is None}
    joined = {(diff.scope, diff.path): diff for diff in diffs}
    for root in roots if gone else ():
        created = [diff.path for diff in diffs if diff.before is None and diff.scope == root.scope]
        for path, steps in renames.past(roots, root, created).items():
            earlier = [(source.root.scope, source.path) for _, source in steps if source]
            if old := next((gone.pop(place) for place in earlier if place in gone), None):
                del joined[old.scope, old.path]
                joined[root.scope, path] = replace(
                    joined[root.scope, path], before=old.before, moved_from=(old.scope, old.path)
                )
    return list(joined.values())


def _diffs(store: objects.Objects, blobs: Blobs, limit: int | None = None) -> list[Diff]:
    paths = sorted((p for p in blobs if p.endswith(".md")), key=lambda p: (p == names.INDEX, p))
    return [
        Diff(store.root.scope, path, displayable(store, old, path), displayable(store, new, path))
        for path in paths[:limit]
        for old, new in [blobs[path]]
    ]


def displayable(store: objects.Objects, blob: str | None, path: str) -> str | None:
    """A blob's text, safe to show. Plain Git may have committed a secret or binary data."""
    try:
        content = store.text(blob, path)
    except InvalidInput:
        return "(not text)\n"
    return content and redact(content).text
