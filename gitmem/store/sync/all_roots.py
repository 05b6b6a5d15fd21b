"""Sync: choose the roots and their remotes, say what a first push sends, and sync each root."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from gitmem.errors import GitmemError, InvalidInput, SyncError
from gitmem.formats import names
from gitmem.formats.text import counted, listing
from gitmem.home import disk, failures, scopes
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.store.history.cache import History
from gitmem.store.history.message import Actor
from gitmem.store.purge import withholding
from gitmem.store.remote import branches, destinations, remotes, transport
from gitmem.store.remote.destinations import Destination
from gitmem.store.remote.git_program import TransferOptions
from gitmem.store.sync import survey
from gitmem.store.sync.one_root import RootSync
from gitmem.store.sync.one_root import Synced as Synced

# A failed sync shows in `status` until each root that has this file has synced.
_FAILED = ".failed.json"


def sync(
    actor: Actor,
    url: str | None = None,
    scope: str | None = None,
    pull: bool = True,
    push: bool = True,
    branch: str | None = None,
    progress: Callable[[str], None] | None = None,
    confirm: Callable[[], bool] | None = None,
) -> list[Synced]:
    """Sync one scope, or each root that has a remote. A remote that worked is remembered."""
    if branch is not None:
        branch = remotes.checked_branch(branch)
        if scope == "all":
            raise InvalidInput("One branch cannot hold every project.", "Leave out --branch.")
    options = TransferOptions(actor.project.settings.sync_timeout_ms / 1000, False, progress)
    if url is not None:
        url = remotes.checked_url(url)
        transport.prepare(url, options)
    request = _Request(actor, options, pull, push, confirm, url is None and branch is None)
    if scope == "all" and url is not None:
        return request.set_up(url)
    if url is not None or branch is not None or scope in scopes.SYNCED:
        if scope and not pull:
            remotes.release(actor.project.home, actor.project.root(scope))
        return request.one_root(actor.project.root(scope or "global"), url, branch)
    return request.remembered(scope)


def run_job(project: Project, payload: Any = None, hosted: object = None) -> None:
    """The background sync. It asks no questions, and its warnings go to `status`."""
    if project.settings.sync_auto:
        options = TransferOptions(project.settings.sync_timeout_ms / 1000, background=True)
        chosen = destinations.remembered(project, None, remotes.default_url(project.home))
        for synced in _Request(Actor(project), options).run(destinations.enabled(chosen)):
            for warning in synced.warnings:
                failures.record(project.home, "sync warning", warning)


@dataclass
class _Request:
    """One call of `sync`, which may cover many roots."""

    actor: Actor
    options: TransferOptions
    pull: bool = True
    push: bool = True
    confirm: Callable[[], bool] | None = None
    is_routine: bool = True  # False while a new remote is tried, which a failure leaves unset

    def __post_init__(self) -> None:
        self.project, self.home = self.actor.project, self.actor.project.home

    def set_up(self, url: str) -> list[Synced]:
        """Make `url` the remote of global memory, and of each project that has none of its own."""
        main = destinations.named(self.project, self.project.root("global"), url, None)
        with survey.opened(main, self.options) as remote:
            cautions = remote.check_new_branches(branches.PREFIX, main.remote.branch)
        known = destinations.enabled(destinations.remembered(self.project, "all", url))
        projects = [each for each in known if each.root.owner and each.is_in_use(remote.branches)]
        chosen = [each for each in projects if each.remote.url == url]
        self._approve([main, *chosen], cautions)
        if remotes.default_url(self.home) == url:
            done, *others = self.run([main, *chosen])
        else:
            (done,) = self.run([main])
            remotes.save_default(self.home, url)
            done, *others = self.run(chosen, {main.root: done})
        own = [
            f"Not sent there: {each.label}, whose own remote is {each.remote.shown}."
            for each in projects
            if each not in chosen
        ]
        return self._with_unclaimed([_warned(done, *own), *others], main, thorough=True)

    def one_root(self, root: Root, url: str | None, branch: str | None) -> list[Synced]:
        chosen = destinations.named(self.project, root, url, branch)
        before, cautions = remotes.load(self.home, root), []
        if not chosen.remote.is_same(before):
            with survey.opened(chosen, self.options) as remote:
                cautions = remote.check_new_branches(chosen.remote.branch)
        self._approve([chosen], cautions)
        (done,) = self.run([chosen], exact=branch is not None)
        if not self.options.progress:
            done = _warned(done, *cautions)
        done = _warned(done, *destinations.left_behind(chosen, before))
        if url is None or root.owner:
            return [done]
        return self._with_unclaimed([done], chosen, thorough=True)

    def remembered(self, scope: str | None) -> list[Synced]:
        default = remotes.default_url(self.home)
        chosen = destinations.remembered(self.project, scope, default)
        if scope == "all":
            chosen = destinations.enabled(chosen)
        if not chosen:
            raise destinations.no_remote()
        self._approve(chosen, [])
        done = self.run(chosen)
        if on_default := [each for each in chosen if each.remote.url == default]:
            return self._with_unclaimed(done, on_default[0], thorough=scope == "all")
        return done

    def _approve(self, chosen: list[Destination], cautions: list[str]) -> None:
        """Say what will be sent for the first time, and let the user stop it."""
        lines = [*filter(None, map(_first_push, chosen))] if self.push else []
        if self.options.progress:
            for line in [*lines, *cautions]:
                self.options.progress(line)
        if (lines or cautions) and self.push and self.confirm and not self.confirm():
            raise SyncError("Nothing was sent, and no remote was changed.")

    def _with_unclaimed(
        self, done: list[Synced], through: Destination, *, thorough: bool
    ) -> list[Synced]:
        """Add the remote's unclaimed branches to the result of the root `through`."""
        root = through.root
        at = [(each.scope, each.project) for each in done].index((root.scope, root.owner))
        try:
            with survey.opened(through, self.options) as remote:
                unclaimed = tuple(remote.unclaimed(self.project, thorough=thorough))
                done[at] = replace(done[at], unclaimed=unclaimed)
        except GitmemError as error:
            done[at] = _warned(done[at], f"Its other branches are unknown: {error}")
        return done

    def run(
        self,
        chosen: list[Destination],
        earlier: dict[Root, Synced] | None = None,
        *,
        exact: bool = False,
    ) -> list[Synced]:
        """One root's failure does not keep the others from syncing."""
        synced = dict(earlier or {})
        failed: dict[Root, GitmemError] = {}
        syncs = {
            each.root: RootSync(self.actor, each, self.options, exact=exact) for each in chosen
        }

        def attempt(root: Root, push: bool) -> None:
            try:
                syncs[root].sync(self.pull, push)
            except OSError as error:
                failed[root] = transport.disk_error(error, syncs[root].remote.url)
            except GitmemError as error:
                failed[root] = error

        # Later roots pull first: one may receive a purge of what an earlier one would push.
        later = list(syncs)[1:] if self.pull and self.push else []
        pulled = [root for root in later if syncs[root].has_synced_before()]
        for root in pulled:
            attempt(root, push=False)
        for root, root_sync in syncs.items():
            if root not in pulled or (root not in failed and root_sync.has_more_to_send()):
                attempt(root, self.push)
            if root not in failed:
                synced[root] = root_sync.done
        for root, each in synced.items():
            if remotes.is_withheld(self.home, root):
                warning = withholding.notice(self.home, root)
                if not any(warning in other.warnings for other in synced.values()):
                    synced[root] = _warned(each, warning)
        failure = self._failure(synced, failed) if failed else None
        if failure and self.is_routine:
            if not self.options.background:  # the worker logs the error itself
                failures.record(self.home, "sync", failure)
            record = {"message": failures.describe(failure)}
            for root in failed:
                disk.save_json(remotes.place(self.home, root, _FAILED), record)
        if synced and self.push:
            self._resolve_failures(synced)
        if failure:
            raise failure
        return list(synced.values())

    def _resolve_failures(self, synced: dict[Root, Synced]) -> None:
        for root in synced:
            disk.remove(remotes.place(self.home, root, _FAILED))
        folder = self.home.state("remotes")
        paths = (os.path.join(folder, n) for n in disk.names(folder) if n.endswith(_FAILED))
        messages = {str(disk.load_json(path).get("message")) for path in paths}
        failures.resolve(self.home, "sync", keep=messages)

    def _failure(self, synced: dict[Root, Synced], failed: dict[Root, GitmemError]) -> GitmemError:
        def name(root: Root) -> str:
            is_here = root.owner in ("", self.project.dir)
            return root.scope if is_here else f"{root.scope} of {root.owner}"

        if not synced and len(failed) == 1:
            return next(iter(failed.values()))
        parts = [f"Not synced: {' and '.join(map(name, failed))}."]
        parts += dict.fromkeys(map(str, failed.values()))
        if synced:
            parts.append(f"The rest was synced: {', '.join(map(name, synced))}.")
        summary = " ".join(parts)
        parts += [line for each in synced.values() for line in each.warnings if line not in summary]
        return SyncError(" ".join(parts))


def _warned(done: Synced, *warnings: str) -> Synced:
    return replace(done, warnings=(*done.warnings, *warnings))


def _first_push(destination: Destination) -> str:
    """Describe what a first push sends; "" if this is not the first, or the root is empty."""
    project, root, remote = destination
    saved = remotes.load(project.home, root)
    if remote.is_same(saved) and saved and saved.shared and not saved.only_pulled:
        return ""
    paths, commits = [], 0
    with suppress(GitmemError, OSError):  # the root's own sync reports it
        paths = sorted(root.scan())
        commits = len(History(root).parents())
    if not paths and not commits:
        return ""
    contents = counted(len(paths), "file")
    if topics := [names.topic_name(path) for path in paths if path != names.INDEX]:
        contents += f" ({listing(topics, 2 if root.holds_conversations else 5)})"
    if commits:
        contents += f" and {counted(commits, 'commit')} of history, including forgotten text"
    place = remote.shown
    if saved and not remote.is_same(saved):
        place += f", in place of {saved.shown}"
    return f"First push of {destination.label} to {place}: {contents}."
