"""One root's sync: commit outside edits, fetch, merge, push, and retry if the push lost a race.

The root is locked only while its branch moves, never during a transfer.
"""

import random
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from gitmem.errors import GitmemError, SyncError
from gitmem.formats import names
from gitmem.home import auto_sync, placement
from gitmem.store.git import lineage, locks, objects, packs, repack, repository
from gitmem.store.git.lineage import Graph
from gitmem.store.history.cache import History
from gitmem.store.history.message import Actor
from gitmem.store.purge import finish, pairing, received, withholding
from gitmem.store.remote import branches, forwards, remotes, transport
from gitmem.store.remote.destinations import Destination
from gitmem.store.remote.git_program import TransferOptions
from gitmem.store.remote.remotes import Remote
from gitmem.store.remote.transport import Transport
from gitmem.store.repair import mending
from gitmem.store.sync import merge_commits, survey, validation
from gitmem.store.write import followup, transaction
from gitmem.store.write.transaction import Transaction

_TRIES = 10
_MANY_COMMITS = 64
REPEAT_PURGE = (
    "This machine and another have both purged, and this one now has the other's history. "
    "Repeat that `gitmem purge` here, then sync again. It finds nothing if both erased the same."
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
    project: str = ""  # the folder of the project whose root it is
    unclaimed: tuple[survey.Unclaimed, ...] = ()  # what else the remote holds


class RootSync:
    def __init__(
        self,
        actor: Actor,
        destination: Destination,
        options: TransferOptions,
        *,
        exact: bool = False,
    ) -> None:
        """With `exact` the user has just named the branch, so no forward is followed."""
        self.exact = exact
        project, root, remote = self.destination = destination
        self.actor, self.root, self.remote = actor._replace(project=project), root, remote
        self.options = options._replace(settings_of=destination.git_dir_for_settings())
        self.home = actor.project.home
        self.done = Synced(root.scope, remotes.shown(remote.url), remote.branch, project=root.owner)
        self.is_new = True  # a new remote is saved only once a sync with it has worked
        self.saved: Remote | None = None
        self.sends_purge = False
        self._validated: object = None  # the remote's commit, and what it was checked against
        self._new_objects: list[str] = []  # what that commit adds

    @property
    def where(self) -> str:
        return f"Branch {self.remote.branch} of {self.done.url}"

    def sync(self, pull: bool, push: bool) -> None:
        """The result is in `done`. After a second call, it covers both."""
        repository.refuse_shallow(self.root)
        before = self.done.received
        with remotes.locked(self.home, self.root):
            self.root = placement.current(self.root)  # a relocation may have held that lock
            self.destination = self.destination._replace(root=self.root)
            self.saved = saved = remotes.load(self.home, self.root)
            chosen = self.remote
            if saved and saved.is_same(chosen):
                self.is_new = False
                self.remote = replace(saved, inherited=chosen.inherited)
            elif self.options.background:
                self.remote = replace(chosen, unannounced=True)
            mending.before_sync(self.root, self.remote, self.options)
            finish.finish_purge(self.root, self.actor)
            self._commit_edits()
            try:
                self._transfer(pull, push)
            finally:
                finish.finish_purge(self.root, self.actor)
        if (arrived := self.done.received - before) and self.options.background:
            auto_sync.note_arrival(self.home)
        if arrived and not self.done.purge:
            followup.schedule(self.root, self.actor.project, commits=arrived, sync=False)

    def has_synced_before(self) -> bool:
        saved = remotes.load(self.home, self.root)
        return bool(saved and saved.shared and saved.is_same(self.remote))

    def has_more_to_send(self) -> bool:
        """Whether a push would change the remote. Valid only after a pull."""
        is_ahead = (self.root.head() or "") != self.remote.shared
        has_new_origin = self.destination.remote.origin_branch != self.remote.origin_branch
        return is_ahead or has_new_origin or self.sends_purge or self.remote.only_pulled

    def _transfer(self, pull: bool, push: bool) -> None:
        refused: tuple[str | None, GitmemError] | None = None
        with transport.connect(self.root, self.remote.url, self.options) as (connection, scratch):
            graph = Graph(scratch, History(self.root).parents())
            for attempt in range(_TRIES):
                tip = self._fetch(connection, graph)
                if refused and refused[0] == tip and attempt > 1:
                    break  # nobody else is pushing, so the refusal stands
                try:
                    head = self._integrate(graph, tip, pull)
                    if push and head and head != tip:
                        self._push(connection, graph, tip, head)
                except (transport.Rejected, transaction.BranchMoved) as error:
                    refused = tip, error
                    time.sleep(random.uniform(0, 0.05 * (attempt + 1)))
                else:
                    only_pulled = not push and (self.is_new or self.remote.only_pulled)
                    self._update(synced_at=time.time(), only_pulled=only_pulled)
                    if push:
                        self._forward_origin(connection, graph)
                    is_old_gone = push and self._drop_old_branch(connection, graph)
                    return self._remember(is_old_gone=is_old_gone)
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
            self._warn(*held.warnings)

    def _fetch(self, connection: Transport, graph: Graph) -> str | None:
        """The remote's commit, with its history validated and in the scratch repository."""
        if tip := connection.fetch(self.remote.branch) or self._fetch_forwarded(connection):
            validation.check_memory(graph.objects, tip, self.where)
            known = graph.ancestors(self.root.head())
            self._new_objects = validation.check_history(graph.objects, tip, known, self.where)
            self._validated = tip, known
        return tip

    def _fetch_forwarded(self, connection: Transport) -> str | None:
        """Follow the forward that another machine left in place of the missing branch."""
        missing = self.remote.branch
        if self.exact or not branches.counterpart(missing, "project"):
            return None
        branch = forwards.resolve(missing, self.root.scope, connection.branches())
        if branch == missing:
            return None
        if not self.is_new:
            self._warn(f"Another machine moved {missing} to {branch}, so this one follows.")
        self._update(branch=branch)
        self.done = replace(self.done, branch=branch)
        return connection.fetch(branch)

    def _forward_origin(self, connection: Transport, graph: Graph) -> None:
        """If a project syncs to another branch than its origin implies, point clones to it."""
        named, branch = self.destination.remote.origin_branch, self.remote.branch
        has_changed = named != self.remote.origin_branch
        if self.root.holds_notes and not self.root.is_global and named not in ("", branch):
            command = f"`gitmem sync --scope project --branch {named}`"
            if has_changed and named in connection.branches():
                self._warn(
                    f"The origin of {self.root.owner} has changed, and the new one has notes of "
                    f"its own. To join them, run {command} there."
                )
            elif has_changed or (self.is_new and self.exact):
                try:
                    forwards.leave(connection, graph.objects, named, branch)
                except SyncError as error:
                    # Not a failure, since the notes are synced. The next sync tries again.
                    self._warn(f"New clones will not find these notes: {error}")
                    return
        self._update(origin_branch=named)

    def _integrate(self, graph: Graph, tip: str | None, pull: bool) -> str | None:
        """Bring the remote's changes into the root, and return the commit that it is then at."""
        if tip is None:
            self._update(shared="", shared_count=0, behind=0)
            return self.root.head()
        with packs.locked(self.root):
            plan = self._plan(graph, self.root.head(), tip, pull)
            here = graph.ancestors(plan.old)
            # Copy a long history before taking the root's lock, so that writers can go on.
            if plan.old != plan.new and len(graph.ancestors(plan.new) - here) > _MANY_COMMITS:
                with objects.opened(self.root) as store:
                    missing = self._new_objects
                    if self._validated != (plan.new, here):
                        missing = lineage.missing_objects(graph.objects, plan.new, here)
                    repack.copy(graph.objects, store, missing)
                here |= graph.ancestors(plan.new)
            with transaction.begin(self.root, self.actor) as held:
                if held.head != plan.old:
                    plan = self._plan(graph, held.head, tip, pull)
                if plan.new != plan.old or plan.replayed:
                    self._move_branch(held, graph, plan, here | graph.ancestors(plan.old))
                self._warn(*held.warnings, *plan.notes)
                self._share(graph, plan.theirs)
        if plan.both_purged:
            self._remember()
            raise SyncError(REPEAT_PURGE, " ".join(self.done.warnings))
        if self.remote.repeat_purge and not self.options.background:
            if not plan.sends_purge:
                self._warn(REPEAT_PURGE)
            self._update(repeat_purge=False)
        self.sends_purge = plan.sends_purge
        return held.head

    def _plan(self, graph: Graph, old: str | None, tip: str, pull: bool) -> merge_commits.Plan:
        plan = merge_commits.plan(graph, old, tip, self.actor.trailers(), self.remote.shared)
        if plan.incoming and not pull:
            self._update(behind=plan.incoming)
            if self.saved is None:
                self._remember()
            raise SyncError(
                f"{self.where} has changes that are not here yet, so nothing was pushed.",
                "Sync again without --push, to merge them and push.",
            )
        if plan.both_purged and self.options.background:
            raise SyncError("This machine and another have both purged.", "Run `gitmem sync`.")
        return plan

    def _move_branch(
        self, held: Transaction, graph: Graph, plan: merge_commits.Plan, here: set[str]
    ) -> None:
        scratch = graph.objects
        validation.check_paths_free(scratch, plan.old, plan.new)
        changes, unreadable = scratch.changes(plan.old, plan.new), held.worktree.unreadable
        if stuck := sorted(changes.keys() & unreadable):
            # Once readable, that file would look like an edit that deletes the incoming change.
            raise SyncError(unreadable[stuck[0]], "Then sync again: another machine changed it.")
        repack.copy(scratch, held.objects, lineage.missing_objects(scratch, plan.new, here))
        if plan.replayed:
            self._update(repeat_purge=plan.both_purged)
            project = self.actor.project
            self._warn(*received.discard_old_history(project, held, plan.new, plan.replayed))
            self.done = replace(self.done, purge="received")
        held.advance(plan.new)
        paths = {*self.done.came_in, *(path for path in changes if path.endswith(".md"))}
        copies = [path for path in changes if names.conflict_of(path) and changes[path][1]]
        self.done = replace(
            self.done,
            received=self.done.received + plan.incoming,
            came_in=tuple(sorted(paths)),
            conflicts=tuple(sorted({*self.done.conflicts, *copies})),
        )

    def _push(self, connection: Transport, graph: Graph, tip: str | None, head: str) -> None:
        if remotes.is_withheld(self.home, self.root):
            raise SyncError(
                f"Nothing was sent: {withholding.notice(self.home, self.root)}",
                f"Or send it with `gitmem sync --push --scope {self.root.scope}`.",
            )
        history = graph.ancestors(head)
        paths = [path for path in graph.objects.changes(tip, head) if path.endswith(".md")]
        sent = len(history) - self.remote.shared_count
        if tip and tip not in history and not self.sends_purge:
            raise transaction.BranchMoved(f"Git keeps changing {self.root.dir}.", "Try again.")
        connection.push(self.remote.branch, tip, head, history & graph.ancestors(tip))
        pairing.forget_rewritten(self.root)
        purge = "sent" if tip and self.sends_purge else self.done.purge
        self.done = replace(
            self.done, sent=sent, went_out=tuple(paths), first_push=tip is None, purge=purge
        )
        with locks.root_lock(self.root):
            self._share(graph, head)

    def _share(self, graph: Graph, commit: str) -> None:
        """Record that both sides have this commit. The caller holds the root's lock."""
        self._update(shared=commit, shared_count=len(graph.ancestors(commit)), behind=0)
        if not self.is_new:
            remotes.mirror(self.root, self.remote)

    def _warn(self, *warnings: str) -> None:
        self.done = replace(self.done, warnings=(*dict.fromkeys([*self.done.warnings, *warnings]),))

    def _update(self, **fields: Any) -> None:
        self.remote = replace(self.remote, **fields)
        if not self.is_new and self.remote != self.saved:
            remotes.save(self.home, self.root, self.remote)
            self.saved = self.remote

    def _drop_old_branch(self, connection: Transport, graph: Graph) -> bool:
        """Delete the branch from before the project had an origin, if the new one contains it.

        Otherwise nobody would sync that branch again, and no purge would reach it.
        """
        before, now = self.saved, self.remote
        if not (self.is_new and before and before.url == now.url):
            return False
        has_gained_origin = branches.is_local(before.branch) and now.branch == now.origin_branch
        if has_gained_origin or (
            self.root.owner and before.branch == branches.local(self.actor.project, self.root.scope)
        ):
            with suppress(SyncError):  # the user is then told that it stays
                if not (tip := connection.fetch(before.branch)):
                    return True
                if tip in graph.ancestors(now.shared or None):
                    forwards.leave(connection, graph.objects, before.branch, now.branch)
                    if connection.delete(before.branch, tip):
                        self._warn(
                            f"Deleted the branch {before.branch}, since {now.branch} holds all of "
                            f"it. Give a machine on gitmem 0.1.0 `--branch {now.branch}`."
                        )
                        return True
        return False

    def _remember(self, *, is_old_gone: bool = False) -> None:
        """Save a new remote as the root's, replacing any earlier one."""
        if not self.is_new:
            return
        before, self.is_new = self.saved, False
        if self.root.owner:
            self.actor.project.remember()
        self._update()
        if self.root.head():
            with locks.root_lock(self.root):
                remotes.mirror(self.root, self.remote)
        if before and not is_old_gone:
            label, now = self.destination.label, self.remote
            if before.inherited and now.inherited and before.url != now.url:
                return  # a new default remote, which is reported once, for global memory
            notice = f"The remote of {label} is now {now.shown}, and no longer {before.shown}."
            if before.shared:
                notice += " What was sent there stays, and no later purge reaches it."
            self._warn(notice)
