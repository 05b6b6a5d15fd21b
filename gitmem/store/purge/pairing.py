"""Pairing the commits from before a purge with their twins in the purged history.

What a commit has and its twin lacks is taken to be purged, so a wrong pair would lose work. Two
commits can agree in parents, author, time and message: a pair takes evidence beyond those.
"""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from gitmem.formats import names
from gitmem.home import disk
from gitmem.home.roots import Root
from gitmem.store.git import packs
from gitmem.store.git.lineage import Graph
from gitmem.store.git.objects import Objects
from gitmem.store.history import message
from gitmem.store.history.cache import History
from gitmem.store.purge.purger import MARK, decode

_SHORT_ID = 12


class Pairs(NamedTuple):
    twins: dict[str, str]
    doubtful: set[str]  # each may be the old self of a purged commit, or only look like it


def pair(
    graph: Graph, old: Sequence[str], purged: set[str], covered: set[str], *, both_purged: bool
) -> Pairs:
    """`old` is oldest first. The purge is known to have covered the commits in `covered`."""
    objects = graph.objects
    candidates = _candidates(graph, old, purged)
    taken = {twin for commit in covered for twin in candidates.get(commit, ())}
    twins: dict[str, str] = {}
    doubtful = set()
    for commit in reversed(old):
        if commit not in twins and (found := candidates[commit]):
            # `git commit --amend` copies a change's id, which then proves nothing.
            has_id = bool(_change(packs.read(objects, commit)[1]))
            is_sure = commit in covered or (has_id and taken.isdisjoint(found))
            if not (is_sure and has_id and len(found) == 1):
                found = _closest(objects, commit, found) or found * (has_id or both_purged)
            if is_sure and found and (has_id or len(found) == 1):
                twins[commit] = found[0]
            elif found:
                doubtful.add(commit)
        if commit in twins:  # then so are its parents
            for parent, twin in zip(
                graph.parents(commit), graph.parents(twins[commit]), strict=True
            ):
                if parent not in purged:
                    twins.setdefault(parent, twin)
    return Pairs(twins, doubtful)


def purged_commits_remerged(graph: Graph, side: set[str], other: set[str]) -> bool:
    """Whether plain Git has merged a purged commit's old self into this side's history."""
    if not (extra := side - other):
        return False
    purged = _purged(graph, other)
    changes = {change for change, _ in purged.values()}
    returned = (_change(packs.read(graph.objects, commit)[1]) for commit in extra)
    return not changes.isdisjoint(returned) or has_old_self(graph, extra, other)


def has_old_self(graph: Graph, commits: Collection[str], history: set[str]) -> bool:
    """Whether any of these may be the first commit that a purge in `history` rewrote."""
    if not commits:
        return False
    objects = graph.objects
    siblings: dict[str, list[str]] = {}
    for commit, (_, parents) in _purged(graph, history).items():
        siblings.setdefault(parents, []).append(commit)
    return any(
        _identity(objects, commit) == _identity(objects, twin) and _closest(objects, commit, [twin])
        for commit in commits
        for twin in siblings.get(" ".join(graph.parents(commit)), ())
    )


def note_rewritten(objects: Objects, commits: Iterable[str]) -> None:
    """Remember those without a change id, to know them on the remote until the purge is sent."""
    plain = (commit for commit in commits if not _change(packs.read(objects, commit)[1]))
    if ids := _rewritten(objects.root) | {commit[:_SHORT_ID] for commit in plain}:
        disk.replace(_rewritten_path(objects.root), "\n".join(sorted(ids)).encode())


def rewritten_here(root: Root, commits: Iterable[str]) -> set[str]:
    ids = _rewritten(root)
    return {commit for commit in commits if commit[:_SHORT_ID] in ids}


def forget_rewritten(root: Root) -> None:
    """An old commit's id would confirm a guess at the erased text."""
    disk.remove(_rewritten_path(root))


def _change(commit: bytes) -> str:
    return trailers_of(commit).get("Change", "")


def trailers_of(commit: bytes) -> dict[str, str]:
    return dict(message.parse(decode(commit.partition(b"\n\n")[2]))[1])


def _rewritten(root: Root) -> set[str]:
    return set(decode(disk.read(_rewritten_path(root)) or b"").split())


def _rewritten_path(root: Root) -> str:
    return os.path.join(os.path.dirname(root.pending_path), "rewritten")


def _purged(graph: Graph, history: set[str]) -> dict[str, tuple[str, str]]:
    """The change and the parents of each commit of the root that a purge in `history` covered."""
    rows = History(graph.objects.root).query("SELECT id, change, parents, op FROM commits")
    purged = graph.ancestors(*(row[0] for row in rows if row[3] == "purge" and row[0] in history))
    return {commit: (change, parents) for commit, change, parents, _ in rows if commit in purged}


def _candidates(graph: Graph, old: Sequence[str], purged: set[str]) -> dict[str, list[str]]:
    """The commits that agree with each old one in all that a purge leaves the same."""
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
            twin
            for first in (choices[0] if choices else [""])
            for twin in known.get((identity, first, len(choices)), ())
            if all(p in each for p, each in zip(graph.parents(twin), choices, strict=True))
        ]
    return found


def _identity(objects: Objects, commit: str) -> str:
    data = packs.read(objects, commit)[1]
    header = decode(data.partition(b"\n\n")[0])
    people = [row for row in header.split("\n") if row.startswith(("author ", "committer "))]
    return "\n".join([*people, _change(data)])


def _closest(objects: Objects, commit: str, twins: list[str]) -> list[str]:
    """Of those that a purge could have made of the commit, the ones that differ least from it."""
    counts = {}
    for twin in twins:
        old, new = (packs.read(objects, each)[1].partition(b"\n\n")[2] for each in (commit, twin))
        changes = objects.changes(commit, twin)
        if _is_cleaned(old, new, shortened=False) and all(
            _could_change(objects, path, *blobs) for path, blobs in changes.items()
        ):
            counts[twin] = len(changes) + (old != new)
    return [twin for twin, count in counts.items() if count == min(counts.values())]


def _could_change(objects: Objects, path: str, old: str | None, new: str | None) -> bool:
    if new is None or path.startswith(".git"):  # a later purge's twin of `.gitmem` differs
        return True
    if old is None:
        return MARK in path
    is_list = path == names.INDEX or objects.root.scope == "archive"
    before, after = objects.data(old), objects.data(new)
    # A topic loses whole lines if a purged one was joined into it, and it loses cues.
    lost_lines = after.count(b"\n") < before.count(b"\n") or b"cues" in before
    return _is_cleaned(before, after, shortened=is_list or lost_lines)


def _is_cleaned(old: bytes, new: bytes, *, shortened: bool) -> bool:
    """Whether `new` says nothing that `old` does not. Without a mark it has to be `shortened`."""
    before, after, at = decode(old), decode(new), 0
    if old == new or not (shortened or MARK in after):
        return old == new
    for word in re.findall(r"\w+", after.replace(MARK, " ")):
        if (at := before.find(word, at)) < 0:
            return False
        at += len(word)
    return True
