"""Merging a root's history with its remote's, using the three-way merge that revert also uses."""

from collections.abc import Iterable
from functools import partial, reduce
from typing import NamedTuple

from gitmem.errors import InvalidInput
from gitmem.formats.merge.three_way import Side, merge
from gitmem.store.git import repository
from gitmem.store.git.lineage import Graph
from gitmem.store.git.objects import Objects
from gitmem.store.history import markers, message
from gitmem.store.purge import pairing, replay
from gitmem.store.sync import validation


class _State(NamedTuple):
    """A commit's files, or those of a merge of several commits that was never committed."""

    commits: tuple[str, ...]
    files: dict[str, str]


class Plan(NamedTuple):
    """How to merge a remote into a root at `old`. The new objects are in the graph's store."""

    old: str | None
    new: str
    theirs: str  # the remote's commit, or its replay onto this root's purge
    incoming: int  # how many commits come in
    notes: list[str]
    replayed: replay.Replay | None  # the root's own history, if it receives a purge
    sends_purge: bool
    both_purged: bool


def plan(
    graph: Graph, old: str | None, tip: str, trailers: Iterable[message.Trailer], shared: str
) -> Plan:
    """If one side lacks a purge, it is first replayed onto the other's history."""
    objects = graph.objects
    mine, yours = markers.purges(objects, old), markers.purges(objects, tip)
    ours, theirs, replayed, notes = old, tip, None, list[str]()
    if old and (mine or yours):
        here, there = graph.ancestors(old), graph.ancestors(tip)
        if yours - mine or (yours == mine and pairing.purged_commits_remerged(graph, here, there)):
            replayed = replay.root_onto_purged(graph, old, tip, shared)
            ours, notes = replayed.head, replayed.notes()
        elif mine - yours or pairing.purged_commits_remerged(graph, there, here):
            remote = replay.remote_onto_purged(graph, tip, old, shared)
            theirs, notes = remote.head, remote.notes()
        elif replay.has_old_commits(graph, old, shared):
            replayed = replay.root_onto_purged(graph, old, old, shared)
    new = ours or theirs
    if incoming := len(graph.ancestors(theirs) - graph.ancestors(ours)):
        usable, aside = validation.quarantine(objects, theirs, ours)
        new, renamed = validation.join_folders(
            objects, _join(graph, ours, usable, trailers, shared)
        )
        notes += [*(f"{path!r} was set aside: {why}." for path, why in aside.items()), *renamed]
    sends = not replayed and (theirs != tip or mine > yours)
    return Plan(
        old, new, theirs, incoming, notes, replayed, sends, bool(yours - mine and mine - yours)
    )


def _join(
    graph: Graph,
    ours: str | None,
    theirs: str,
    trailers: Iterable[message.Trailer],
    shared: str,
) -> str:
    """A commit that contains both histories: a fast-forward if possible, else a new merge.

    `shared` is the remote's commit at the last sync. If a force push has dropped it, it is merged
    in too. Then lost files do not count as deleted, and files deleted here do not come back.
    """
    mine, yours = graph.ancestors(ours), graph.ancestors(theirs)
    if ours is None or ours in yours:
        return theirs
    if theirs in mine:
        return ours
    objects = graph.objects
    start = _State((ours,), objects.files(ours))
    other = _merge_all(graph, [shared, theirs] if shared in mine - yours else [theirs])
    files = _merge(graph, start, other).files
    changes = {path: files.get(path) for path in {*files, *start.files}}
    changes = {path: blob for path, blob in changes.items() if blob != start.files.get(path)}
    return validation.add_merge(objects, [ours, theirs], changes, "sync", trailers)


def _merge_all(graph: Graph, commits: list[str]) -> _State:
    states = (_State((commit,), graph.objects.files(commit)) for commit in commits)
    return reduce(partial(_merge, graph), states) if commits else _State((), {})


def _merge(graph: Graph, ours: _State, theirs: _State) -> _State:
    objects = graph.objects
    # Merge all the bases: a single one may lack a change, and its revert would then be missed.
    base = _merge_all(graph, graph.bases(ours.commits, theirs.commits))
    paths = [p for p in {*base.files, *theirs.files} if base.files.get(p) != theirs.files.get(p)]
    merged = merge(
        [path for path in paths if path.endswith(".md")],
        *(_side(objects, state) for state in (base, ours, theirs)),
        conversations=objects.root.holds_conversations,
        ours_paths=[path for path in ours.files if path.endswith(".md")],
    )
    files: dict[str, str | None] = dict(ours.files)
    for path, content in merged.files.items():
        files[path] = None if content is None else objects.add_blob(content.encode())
    for path in paths:
        if not path.endswith(".md") and ours.files.get(path) == base.files.get(path):
            files[path] = theirs.files.get(path)
    if markers.purges(objects, theirs.commits[-1]) - markers.purges(objects, ours.commits[-1]):
        files[repository.MARKER] = theirs.files[repository.MARKER]
    kept = {path: blob for path, blob in files.items() if blob}
    return _State(ours.commits + theirs.commits, kept)


def _side(objects: Objects, state: _State) -> Side:
    def read(path: str) -> str | None:
        try:
            return objects.text(state.files.get(path), path)
        except InvalidInput:  # committed with plain Git, and since quarantined
            return objects.text(validation.last_usable(objects, state.commits[0], path), path)

    return read
