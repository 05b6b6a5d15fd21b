"""Pairing the commits from before a purge with their rewritten versions in the purged history.

Whatever the old commit has and the new one lacks counts as purged, so a wrong pair loses work.
Two unrelated commits can agree in parents, author, time and message, so a pair needs more proof.
"""

import os
import re
from collections.abc import Collection, Iterable, Sequence

from gitmem.formats import names
from gitmem.home import disk
from gitmem.home.roots import Root
from gitmem.store.git.lineage import Graph
from gitmem.store.git.objects import Objects
from gitmem.store.git.raw import decode
from gitmem.store.history import message
from gitmem.store.history.cache import Commit, History
from gitmem.store.purge.purger import MARK, message_of

_SHORT_ID = 12


def pair(
    graph: Graph, old: Sequence[str], purged: set[str], covered: set[str], *, both_purged: bool
) -> tuple[dict[str, str], set[str]]:
    """The new id of each old commit that was surely rewritten, and the doubtful commits.

    `old` is oldest first. The purge is known to have covered the commits in `covered`.
    """
    objects = graph.objects
    candidates = _candidates(graph, old, purged)
    taken = {new for commit in covered for new in candidates.get(commit, ())}
    rewritten: dict[str, str] = {}
    doubtful = set()
    for commit in reversed(old):
        if commit not in rewritten and (found := candidates[commit]):
            # `git commit --amend` copies a change's id, which then proves nothing.
            has_id = bool(_change(objects, commit))
            is_sure = commit in covered or (has_id and taken.isdisjoint(found))
            if not (is_sure and has_id and len(found) == 1):
                found = _closest(objects, commit, found) or (found if has_id or both_purged else [])
            if is_sure and found and (has_id or len(found) == 1):
                rewritten[commit] = found[0]
            elif found:
                doubtful.add(commit)
        if commit in rewritten:  # then its parents pair up too
            new_parents = graph.parents(rewritten[commit])
            for parent, new in zip(graph.parents(commit), new_parents, strict=True):
                if parent not in purged:
                    rewritten.setdefault(parent, new)
    return rewritten, doubtful


def purged_commits_remerged(graph: Graph, side: set[str], other: set[str]) -> bool:
    """Whether plain Git has merged a commit from before a purge back into the history `side`."""
    if not (extra := side - other):
        return False
    changes = {commit.change for commit in _covered(graph, other)}
    returned = (_change(graph.objects, commit) for commit in extra)
    return not changes.isdisjoint(returned) or has_pre_purge_commit(graph, extra, other)


def has_pre_purge_commit(graph: Graph, commits: Collection[str], history: set[str]) -> bool:
    """Whether any of `commits` may be the first commit that a purge in `history` rewrote."""
    if not commits:
        return False
    objects = graph.objects
    siblings: dict[tuple[str, ...], list[str]] = {}
    for covered in _covered(graph, history):
        siblings.setdefault(covered.parents, []).append(covered.id)
    return any(
        _identity(objects, commit) == _identity(objects, new) and _closest(objects, commit, [new])
        for commit in commits
        for new in siblings.get(tuple(graph.parents(commit)), ())
    )


def note_rewritten(objects: Objects, commits: Iterable[str]) -> None:
    """Record rewritten commits that have no change id, to recognise them on the remote."""
    plain = (commit for commit in commits if not _change(objects, commit))
    if ids := _recorded(objects.root) | {commit[:_SHORT_ID] for commit in plain}:
        disk.replace(_rewritten_path(objects.root), "\n".join(sorted(ids)).encode())


def rewritten_here(root: Root, commits: Iterable[str]) -> set[str]:
    ids = _recorded(root)
    return {commit for commit in commits if commit[:_SHORT_ID] in ids}


def forget_rewritten(root: Root) -> None:
    """Call it once the purge is pushed: an old commit's id could confirm a guess at the text."""
    disk.remove(_rewritten_path(root))


def _change(objects: Objects, commit: str) -> str:
    return trailers_of(objects, commit).get("Change", "")


def trailers_of(objects: Objects, commit: str) -> dict[str, str]:
    return dict(message.parse(message_of(objects.data(commit)))[1])


def _recorded(root: Root) -> set[str]:
    return set(decode(disk.read(_rewritten_path(root)) or b"").split())


def _rewritten_path(root: Root) -> str:
    return os.path.join(os.path.dirname(root.pending_path), "rewritten")


def _covered(graph: Graph, history: set[str]) -> list[Commit]:
    """The root's commits that a purge in `history` covered."""
    log = History(graph.objects.root).log()
    covered = graph.ancestors(*(c.id for c in log if c.op == "purge" and c.id in history))
    return [commit for commit in log if commit.id in covered]


def _candidates(graph: Graph, old: Sequence[str], purged: set[str]) -> dict[str, list[str]]:
    """The commits that match each old one in parents, author, committer and change id."""
    known: dict[tuple[str, str, int], list[str]] = {}
    for commit in sorted(purged) if old else ():
        parents = graph.parents(commit)
        key = _identity(graph.objects, commit), "".join(parents[:1]), len(parents)
        known.setdefault(key, []).append(commit)
    found: dict[str, list[str]] = {}
    for commit in old:
        identity = _identity(graph.objects, commit)
        choices = [found.get(parent, [parent]) for parent in graph.parents(commit)]
        found[commit] = [
            new
            for first in (choices[0] if choices else [""])
            for new in known.get((identity, first, len(choices)), ())
            if all(p in each for p, each in zip(graph.parents(new), choices, strict=True))
        ]
    return found


def _identity(objects: Objects, commit: str) -> str:
    header = decode(objects.data(commit).partition(b"\n\n")[0])
    people = [row for row in header.split("\n") if row.startswith(("author ", "committer "))]
    return "\n".join([*people, _change(objects, commit)])


def _closest(objects: Objects, commit: str, candidates: list[str]) -> list[str]:
    """Of the candidates that a purge could have made from the commit, those that differ least."""
    counts = {}
    for new in candidates:
        before, after = (message_of(objects.data(each)) for each in (commit, new))
        changes = objects.changes(commit, new)
        if _could_be_purged(before, after, shortened=False) and all(
            _could_change(objects, path, *blobs) for path, blobs in changes.items()
        ):
            counts[new] = len(changes) + (before != after)
    return [new for new, count in counts.items() if count == min(counts.values())]


def _could_change(objects: Objects, path: str, old: str | None, new: str | None) -> bool:
    if new is None or path.startswith(".git"):  # a later purge changes `.gitmem`
        return True
    if old is None:
        return MARK in path
    is_list = path == names.INDEX or objects.root.holds_conversations
    before, after = decode(objects.data(old)), decode(objects.data(new))
    # A topic loses whole lines if a purged one was joined into it, and it loses cues.
    lost_lines = after.count("\n") < before.count("\n") or "cues" in before
    return _could_be_purged(before, after, shortened=is_list or lost_lines)


def _could_be_purged(old: str, new: str, *, shortened: bool) -> bool:
    """Whether `new` has only words of `old`, in order. Unless `shortened`, it needs a MARK."""
    if old == new or not (shortened or MARK in new):
        return old == new
    at = 0
    for word in re.findall(r"\w+", new.replace(MARK, " ")):
        if (at := old.find(word, at)) < 0:
            return False
        at += len(word)
    return True
