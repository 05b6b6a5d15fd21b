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
from gitmem.home import failures
from gitmem.home.project import Project
from gitmem.home.roots import SCOPES, Root
from gitmem.store import (
    erase,
    followup,
    joining,
    lineage,
    refs,
    remotes,
    repository,
    targets,
    transaction,
    transport,
    twins,
    upkeep,
    vetting,
)
from gitmem.store.cleaning import Cleaner
from gitmem.store.git_program import Manner
from gitmem.store.message import Actor
from gitmem.store.objects import Objects
from gitmem.store.remotes import Remote
from gitmem.store.transaction import Transaction

_TRIES = 10
REPEAT_PURGE = (
    "This machine and another have both purged. This one now has the other's history, which still "
    "holds what was purged here. Repeat that `gitmem purge`, then sync again."
)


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
    done = []
    failed: dict[Root, GitmemError] = {}
    for root, remote in chosen:
        project = upkeep.owner(actor.project, root)
        try:
            run = _Run(actor._replace(project=project), root, remote, manner)
            done.append(run.sync(pull, push))
        except OSError as error:
            cause = f"{error.filename or remotes.shown(remote.url)}: {error.strerror or error}."
            failed[root] = SyncError(cause, "Check its permissions and the disk's space.")
        except GitmemError as error:
            failed[root] = error
    if not done and len(failed) == 1:
        raise failed.popitem()[1]
    if failed:
        causes = [*dict.fromkeys(map(str, failed.values()))]
        warnings = [warning for synced in done for warning in synced.warnings]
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
        self.is_replacing = False  # the remote has a history that was purged here

    def sync(self, pull: bool, push: bool) -> Synced:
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
            for attempt in range(_TRIES):
                tip = self._fetch(way, scratch)
                if refused and refused[0] == tip and attempt > 1:
                    break  # nobody else is pushing, so the refusal stands
                try:
                    head = self._take(scratch, tip, pull)
                    if push and head and head != tip:
                        self._push(way, scratch, tip, head)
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

    def _fetch(self, way: transport.Transport, scratch: Objects) -> str | None:
        """The remote's commit, with its history vetted and in the scratch repository."""
        tip, source = way.fetch(self.remote.branch)
        if tip is None:
            if self.is_new and self.remote.branch.partition("/")[0] in ("main", "gitmem"):
                self._check_neighbours(way)
            return None
        vetting.check_memory(source, tip, self.where)
        known = lineage.Graph(scratch).ancestors(self.root.head())
        ids = vetting.check_history(source, tip, known, self.where)
        if source is not scratch:
            lineage.copy(source, scratch, ids)
        return tip

    def _check_neighbours(self, way: transport.Transport) -> None:
        """Memory is not added to a repository of something else, unless a branch is named."""
        branches = way.branches()
        if branches and not any(branch.startswith("gitmem/") for branch in branches):
            first = min(branches, key=lambda branch: (branch not in ("main", "master"), branch))
            tip, source = way.fetch(first, glance=True)
            if tip and vetting.marker(source, tip) is None:
                raise SyncError(
                    f"{self.done.url} holds something other than memory, on branch {first}.",
                    "Use an empty repository, or name a new branch there with --branch.",
                )

    def _take(self, scratch: Objects, tip: str | None, pull: bool) -> str | None:
        """Bring the remote's changes into the root, and return the commit that it is then at."""
        if tip is None:
            self._note(shared="", shared_count=0, behind=0)
            return self.root.head()
        with transaction.begin(self.root, self.actor) as held:
            graph, old = lineage.Graph(scratch), held.head
            mine, yours = vetting.purges(scratch, old), vetting.purges(scratch, tip)
            ours, theirs, carried = old, tip, None
            if old and (mine or yours) and old != tip:
                here, there = graph.ancestors(old), graph.ancestors(tip)
                if yours - mine or (yours == mine and twins.has_returned(graph, here, there)):
                    ours = (carried := twins.carry(graph, old, tip)).head
                elif mine - yours or twins.has_returned(graph, there, here):
                    theirs = (carried := twins.carry(graph, tip, old)).head
            self.is_replacing, notes = theirs != tip, carried.notes if carried else []
            news = graph.ancestors(theirs) - graph.ancestors(ours)
            if news and not pull:
                self._note(behind=len(news))
                raise SyncError(
                    f"{self.where} has changes that are not here yet, so nothing was pushed.",
                    "Run `gitmem sync` to merge them and push.",
                )
            both = bool(yours - mine and mine - yours)
            if both and self.manner.background:
                raise SyncError("This machine and another have both purged.", "Run `gitmem sync`.")
            new, aside = ours, dict[str, str]()
            if news:
                usable, aside = vetting.set_aside(scratch, theirs, ours)
                new = joining.join(graph, ours, usable, self.actor.trailers(), self.remote.shared)
                new, renamed = vetting.join_folders(scratch, new)
                notes += renamed
            if new and new != old:
                vetting.check_room(scratch, old, new)
                ids = lineage.lacking(scratch, new, graph.ancestors(old))
                lineage.copy(scratch, held.objects, ids)
                if carried and (yours - mine or ours != old):
                    self._note(shared="", repeat_purge=both)
                    if ours != old:
                        self._leave_history(held, graph.ancestors(new), carried.cleaner)
                    self.done = replace(self.done, purge="received")
                changes = scratch.changes(old, new)
                held.advance(new)
                self._count(len(news), changes)
                self._warn(
                    held.worktree.unreadable[p] for p in changes.keys() & held.worktree.unreadable
                )
            self._warn([*held.warnings, *notes])
            self._warn(f"{path!r} was set aside: {why}." for path, why in aside.items())
            self._share(graph, theirs)
        if both:
            raise SyncError(REPEAT_PURGE, " ".join(self.done.warnings))
        if self.remote.repeat_purge and not self.manner.background:
            self._warn([REPEAT_PURGE] if mine == yours else [])
            self._note(repeat_purge=False)
        return held.head

    def _push(self, way: transport.Transport, scratch: Objects, tip: str | None, head: str) -> None:
        graph = lineage.Graph(scratch)
        history = graph.ancestors(head)
        purged = tip and vetting.purges(scratch, head) - vetting.purges(scratch, tip)
        paths = [path for path in scratch.changes(tip, head) if path.endswith(".md")]
        sent = len(history) - self.remote.shared_count
        if tip is None and self.manner.progress:
            self.manner.progress(
                f"First push of {self.root.scope} memory to {self.done.url}: {len(paths)} file(s) "
                f"and their whole history of {sent} commit(s), with all that was ever forgotten."
            )
        way.push(self.remote.branch, tip, head, replacing=bool(tip) and self.is_replacing)
        purge = "sent" if purged or self.is_replacing else self.done.purge
        self.done = replace(
            self.done, sent=sent, went_out=tuple(paths), first_push=tip is None, purge=purge
        )
        with transaction.begin(self.root, self.actor) as held:
            graph = lineage.Graph(held.objects)
            if head in graph.ancestors(held.head):  # else plain Git has moved it meanwhile
                self._share(graph, head)

    def _share(self, graph: lineage.Graph, commit: str) -> None:
        """Record that both sides have this commit. Call it with the root held."""
        self._note(shared=commit, shared_count=len(graph.ancestors(commit)), behind=0)
        remotes.mirror(self.root, self.remote)

    def _leave_history(self, held: Transaction, new: set[str], cleaner: Cleaner) -> None:
        """Let go of all that would keep or bring back what another machine has purged."""
        if cleaner.texts:
            erase.scrub_state(self.home, cleaner.text)
            erase.forget_sessions(self.home)
            project = self.actor.project
            apart = [r for r in project.roots("all") if not remotes.load(self.home, r)]
            self._warn(
                f"{root.dir} is not synced, and holds a text that another machine purged. "
                "Run `gitmem purge --text` here too."
                for root in apart
                if root != self.root and targets.shows(root, cleaner)
            )
        for exchange in cleaner.exchanges:
            erase.drop_turns(self.actor.project, exchange)
        others = refs.others(self.root)
        kept = {name: target for name, target in others.items() if target in new}
        lost = [name for name in others.keys() - kept.keys() if not name.startswith(refs.REMOTE)]
        if lost := sorted(lost) + [refs.STASH] * bool(refs.stashes(self.root)):
            self._warn([f"These went with the old history: {cleaner.text(', '.join(lost))}."])
        followup.note_purge(self.root)
        refs.keep_only(held.objects, kept, [])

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
