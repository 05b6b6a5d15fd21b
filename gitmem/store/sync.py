"""Sync: commit outside edits, fetch, merge, push, and start again if another machine was first.

The root is locked only while its branch moves, never during a transfer.
"""

import random
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

from gitmem.errors import GitmemError, SyncError
from gitmem.formats import names
from gitmem.formats.text import counted
from gitmem.home import failures
from gitmem.home.project import Project
from gitmem.home.roots import SCOPES, Root
from gitmem.store import (
    followup,
    joining,
    leaving,
    lineage,
    locks,
    objects,
    packs,
    remotes,
    repository,
    transaction,
    transport,
    upkeep,
    vetting,
)
from gitmem.store.git_program import Manner
from gitmem.store.lineage import Graph
from gitmem.store.message import Actor
from gitmem.store.objects import Objects
from gitmem.store.remotes import Remote
from gitmem.store.transaction import Transaction

_TRIES = 10
_MANY_COMMITS = 64
REPEAT_PURGE = (
    "This machine and another have both purged, and this one now has the other's history. "
    "Repeat that `gitmem purge` here, then sync again. It finds nothing if both erased the same."
)
_PURGED_ELSEWHERE = "holds a text that another machine purged."
_PURGE_HERE = "Run `gitmem purge --text` here too"


@dataclass(frozen=True)
class Synced:
    """What one root's sync did. `received` and `sent` count commits."""

    scope: str
    url: str
    branch: str
    received: int = 0
    sent: int = 0
    came_in: tuple[str, ...] = ()  # the files that changed here
    went_out: tuple[str, ...] = ()  # the files that changed on the remote
    conflicts: tuple[str, ...] = ()  # the conflict copies among what came in
    first_push: bool = False
    purge: Literal["", "received", "sent"] = ""
    warnings: tuple[str, ...] = ()


def sync(
    actor: Actor,
    url: str | None = None,
    scope: str | None = None,
    pull: bool = True,
    push: bool = True,
    branch: str | None = None,
    progress: Callable[[str], None] | None = None,
) -> list[Synced]:
    """Sync one scope, or each root that has a remote. A remote that worked is remembered."""
    project = actor.project
    if url is not None or branch is not None or scope in SCOPES:
        root = project.root(scope or "global")
        chosen = [(root, _choose(project, root, url, branch))]
        if scope and not pull:
            remotes.release(project.home, root)
    elif not (chosen := _remembered(project, scope)):
        raise _no_remote()
    manner = Manner(project.settings.sync_timeout_ms / 1000, False, progress)
    return _each(actor, chosen, manner, pull=pull, push=push)


def run_job(project: Project, payload: Any = None, hosted: object = None) -> None:
    """The background sync. It asks for nothing, and what a person should know goes to `status`."""
    if project.settings.sync_auto:
        manner = Manner(project.settings.sync_timeout_ms / 1000, background=True)
        for synced in _each(Actor(project), _remembered(project, None), manner):
            for warning in synced.warnings:
                failures.record(project.home, "sync", warning)


def _no_remote() -> SyncError:
    return SyncError("No remote is set.", "Run `gitmem sync URL` with an empty Git repository.")


def _remembered(project: Project, scope: str | None) -> list[tuple[Root, Remote]]:
    found = ((root, remotes.load(project.home, root)) for root in project.roots(scope))
    return [(root, remote) for root, remote in found if remote]


def _choose(project: Project, root: Root, url: str | None, branch: str | None) -> Remote:
    own = remotes.load(project.home, root)
    if url is not None:
        url = remotes.checked_url(url)
        transport.prepare(url)
    else:
        others = (remotes.load(project.home, other) for other in project.roots())
        if not (known := own or next(filter(None, others), None)):
            raise _no_remote()
        url = known.url
    if branch is not None:
        return Remote(url, remotes.checked_branch(branch))
    return Remote(url, own.branch if own else remotes.default_branch(root))


def _each(
    actor: Actor,
    chosen: Iterable[tuple[Root, Remote]],
    manner: Manner,
    pull: bool = True,
    push: bool = True,
) -> list[Synced]:
    """One root's failure does not keep the others from syncing."""
    synced: dict[Root, Synced] = {}
    failed: dict[Root, GitmemError] = {}
    for root, remote in chosen:
        project = upkeep.owner(actor.project, root)
        try:
            run = _Run(actor._replace(project=project), root, remote, manner)
            synced[root] = run.sync(pull, push)
        except OSError as error:
            cause = f"{error.filename or remotes.shown(remote.url)}: {error.strerror or error}."
            failed[root] = SyncError(cause, "Check its permissions and the disk's space.")
        except GitmemError as error:
            failed[root] = error
    # Only now, since a later root may have brought the purge.
    done = [
        replace(each, warnings=(*each.warnings, f"{root.dir} {_PURGED_ELSEWHERE} {_PURGE_HERE}."))
        if remotes.is_withheld(actor.project.home, root)
        else each
        for root, each in synced.items()
    ]
    if not done and len(failed) == 1:
        raise failed.popitem()[1]
    if failed:
        causes = [*dict.fromkeys(map(str, failed.values()))]
        warnings = [warning for each in done for warning in each.warnings]
        fine = [f"The rest was synced: {', '.join(each.scope for each in done)}."] * bool(done)
        scopes = " and ".join(root.scope for root in failed)
        raise SyncError(" ".join([f"Not synced: {scopes}.", *causes, *fine, *warnings]))
    return done


class _Run:
    """One root's sync."""

    def __init__(self, actor: Actor, root: Root, remote: Remote, manner: Manner) -> None:
        self.actor, self.root, self.remote, self.manner = actor, root, remote, manner
        self.home = actor.project.home
        self.done = Synced(root.scope, remotes.shown(remote.url), remote.branch)
        self.where = f"Branch {remote.branch} of {self.done.url}"
        self.is_new = True
        self.sends_purge = False

    def sync(self, pull: bool, push: bool) -> Synced:
        lineage.check_whole(self.root)
        with remotes.locked(self.home, self.root):
            saved = remotes.load(self.home, self.root)
            if saved and (saved.url, saved.branch) == (self.remote.url, self.remote.branch):
                self.remote, self.is_new = saved, False
            upkeep.finish_purge(self.root, self.actor)
            self._commit_edits()
            try:
                self._exchange(pull, push)
            finally:
                upkeep.finish_purge(self.root, self.actor)
        if self.done.received and not self.done.purge:
            followup.schedule(self.root, self.actor.project, commits=self.done.received, sync=False)
        return self.done

    def _exchange(self, pull: bool, push: bool) -> None:
        refused: tuple[str | None, GitmemError] | None = None
        with transport.connect(self.root, self.remote.url, self.manner) as (way, scratch):
            graph = Graph(scratch)
            for attempt in range(_TRIES):
                tip = self._fetch(way, graph)
                if refused and refused[0] == tip and attempt > 1:
                    break  # nobody else is pushing, so the refusal stands
                try:
                    head = self._take(graph, tip, pull)
                    if push and head and head != tip:
                        self._push(way, graph, tip, head)
                except (transport.Rejected, transaction.BranchMoved) as error:
                    refused = tip, error
                    time.sleep(random.uniform(0, 0.05 * (attempt + 1)))
                else:
                    return self._note(synced_at=time.time())
        assert refused
        raise refused[1]

    def _commit_edits(self) -> None:
        if self.root.head() or self.root.scan():
            with transaction.begin(self.root, self.actor) as held:
                draft = held.draft()
                if held.head and repository.MARKER not in held.entries:
                    draft.subject = "adopt the existing files"
                    draft.undoable = False
                    draft.write(repository.MARKER, repository.render_marker(self.root.scope))
                held.commit(draft, "import")
            self._warn(held.warnings)

    def _fetch(self, way: transport.Transport, graph: Graph) -> str | None:
        """The remote's commit, with its history vetted and in the scratch repository."""
        if tip := way.fetch(self.remote.branch):
            vetting.check_memory(graph.objects, tip, self.where)
            vetting.check_history(graph.objects, tip, graph.ancestors(self.root.head()), self.where)
        elif self.is_new and self.remote.branch.partition("/")[0] in ("main", "gitmem"):
            self._check_neighbours(way, graph.objects)
        return tip

    def _check_neighbours(self, way: transport.Transport, scratch: Objects) -> None:
        """Memory is not added to a repository of something else, unless a branch is named."""
        branches = way.branches()
        if branches and not any(branch.startswith("gitmem/") for branch in branches):
            first = min(branches, key=lambda branch: (branch not in ("main", "master"), branch))
            tip = way.fetch(first, glance=True)
            if tip and vetting.marker(scratch, tip) is None:
                raise SyncError(
                    f"{self.done.url} holds something other than memory, on branch {first}.",
                    "Use an empty repository, or name a new branch there with --branch.",
                )

    def _take(self, graph: Graph, tip: str | None, pull: bool) -> str | None:
        """Bring the remote's changes into the root, and return the commit that it is then at."""
        if tip is None:
            self._note(shared="", shared_count=0, behind=0)
            return self.root.head()
        with packs.locked(self.root):
            plan = self._plan(graph, self.root.head(), tip, pull)
            here = graph.ancestors(plan.old)
            # A long history is copied with writers still let in.
            if plan.old != plan.new and len(graph.ancestors(plan.new) - here) > _MANY_COMMITS:
                with objects.opened(self.root) as store:
                    lineage.copy(
                        graph.objects, store, lineage.lacking(graph.objects, plan.new, here)
                    )
                here |= graph.ancestors(plan.new)
            with transaction.begin(self.root, self.actor) as held:
                if held.head != plan.old:
                    plan = self._plan(graph, held.head, tip, pull)
                if plan.new != plan.old:
                    self._follow(held, graph, plan, here | graph.ancestors(plan.old))
                self._warn([*held.warnings, *plan.notes])
                self._share(graph, plan.theirs)
        if plan.both_purged:
            raise SyncError(REPEAT_PURGE, " ".join(self.done.warnings))
        if self.remote.repeat_purge and not self.manner.background:
            self._warn([] if plan.sends_purge else [REPEAT_PURGE])
            self._note(repeat_purge=False)
        self.sends_purge = plan.sends_purge
        return held.head

    def _plan(self, graph: Graph, old: str | None, tip: str, pull: bool) -> joining.Plan:
        plan = joining.plan(graph, old, tip, self.actor.trailers(), self.remote.shared)
        if plan.news and not pull:
            self._note(behind=plan.news)
            raise SyncError(
                f"{self.where} has changes that are not here yet, so nothing was pushed.",
                "Run `gitmem sync` to merge them and push.",
            )
        if plan.both_purged and self.manner.background:
            raise SyncError("This machine and another have both purged.", "Run `gitmem sync`.")
        return plan

    def _follow(self, held: Transaction, graph: Graph, plan: joining.Plan, here: set[str]) -> None:
        scratch = graph.objects
        vetting.check_room(scratch, plan.old, plan.new)
        changes, unreadable = scratch.changes(plan.old, plan.new), held.worktree.unreadable
        if stuck := sorted(changes.keys() & unreadable):
            # Once mended, that file would pass for an edit that deletes what came in.
            raise SyncError(unreadable[stuck[0]], "Then sync again: another machine changed it.")
        lineage.copy(scratch, held.objects, lineage.lacking(scratch, plan.new, here))
        if plan.erased:
            self._note(shared="", repeat_purge=plan.both_purged)
            if plan.old not in (history := graph.ancestors(plan.new)):
                project = self.actor.project
                self._warn(leaving.leave_history(project, self.root, held, history, plan.erased))
            self.done = replace(self.done, purge="received")
        held.advance(plan.new)
        self._count(plan.news, changes)

    def _push(self, way: transport.Transport, graph: Graph, tip: str | None, head: str) -> None:
        if remotes.is_withheld(self.home, self.root):
            raise SyncError(
                f"Nothing was sent: {self.root.dir} {_PURGED_ELSEWHERE}",
                f"{_PURGE_HERE}, or send it with `gitmem sync --push --scope {self.root.scope}`.",
            )
        history = graph.ancestors(head)
        paths = [path for path in graph.objects.changes(tip, head) if path.endswith(".md")]
        sent = len(history) - self.remote.shared_count
        if tip is None and self.manner.progress:
            self.manner.progress(
                f"First push of {self.root.scope} memory to {self.done.url}: "
                f"{counted(len(paths), 'file')} and the whole history of "
                f"{counted(sent, 'commit')}, with all that was ever forgotten."
            )
        if tip and tip not in history and not self.sends_purge:
            raise transaction.BranchMoved(f"Git keeps changing {self.root.dir}.", "Try again.")
        way.push(self.remote.branch, tip, head, history & graph.ancestors(tip))
        purge = "sent" if tip and self.sends_purge else self.done.purge
        self.done = replace(
            self.done, sent=sent, went_out=tuple(paths), first_push=tip is None, purge=purge
        )
        with locks.root_lock(self.root):
            self._share(graph, head)

    def _share(self, graph: Graph, commit: str) -> None:
        """Record that both sides have this commit. Call it with the root held."""
        self._note(shared=commit, shared_count=len(graph.ancestors(commit)), behind=0)
        remotes.mirror(self.root, self.remote)

    def _count(self, commits: int, changes: dict[str, tuple[str | None, str | None]]) -> None:
        paths = {*self.done.came_in, *(path for path in changes if path.endswith(".md"))}
        copies = [path for path in changes if names.conflict_of(path) and changes[path][1]]
        self.done = replace(
            self.done,
            received=self.done.received + commits,
            came_in=tuple(sorted(paths)),
            conflicts=tuple(sorted({*self.done.conflicts, *copies})),
        )

    def _warn(self, warnings: Iterable[str]) -> None:
        self.done = replace(self.done, warnings=(*dict.fromkeys([*self.done.warnings, *warnings]),))

    def _note(self, **facts: Any) -> None:
        remote = replace(self.remote, **facts)
        if remote != self.remote or self.is_new:
            remotes.save(self.home, self.root, remote)
        self.remote, self.is_new = remote, False
