"""What a remote holds beside the branches that are being synced."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gitmem.errors import SyncError
from gitmem.formats import names, shell
from gitmem.formats.text import one_line
from gitmem.home import scopes
from gitmem.home.project import Project
from gitmem.store.git.objects import Objects
from gitmem.store.remote import branches, remotes, transport
from gitmem.store.remote.destinations import Destination
from gitmem.store.remote.git_program import TransferOptions
from gitmem.store.sync import validation

_MOST_FETCHES = 20  # each is a connection of its own


@dataclass(frozen=True)
class Unclaimed:
    """A project's memory on the remote, which no project on this machine syncs."""

    branch: str
    command: str  # claims it, when run in the project's folder
    needs_claim: bool  # otherwise a clone finds it by its origin
    topics: tuple[str, ...] = ()
    time: float = 0.0  # of its last commit, if that was looked at


class Survey:
    def __init__(self, url: str, connection: transport.Transport, scratch: Objects) -> None:
        self.url, self._transport, self._scratch = url, connection, scratch
        self.branches = connection.branches()
        self._named = sorted(
            (name for name in self.branches if not name.startswith(branches.PREFIX)),
            key=lambda name: (name not in ("main", "master"), name),
        )
        self._tips: dict[str, str | None] = {}

    def foreign_branch(self) -> str:
        """The remote's main branch, if that holds something other than memory."""
        return next((name for name in self._named[:1] if self._scope(name) is None), "")

    def check_new_branches(self, *wanted: str) -> list[str]:
        """Refuse a repository that holds something else. Only warn if the user named the branch."""
        if not (foreign := self.foreign_branch()):
            return []
        url = remotes.shown(self.url)
        notice = f"{url} holds something other than memory, on branch {foreign}."
        is_automatic = any(name.partition("/")[0] in ("main", "gitmem") for name in wanted)
        is_in_use = len(self._named) < len(self.branches)
        if foreign in wanted or (is_automatic and not is_in_use):
            raise SyncError(notice, validation.USE_ANOTHER)
        return [f"{notice} Everyone who clones it gets this memory too, with its whole history."]

    def unclaimed(self, project: Project, *, thorough: bool) -> list[Unclaimed]:
        """Unless `thorough`, list only projects with no origin, which needs no fetch."""
        default = remotes.default_url(project.home)
        claimed = _claimed(project, self.url, default)
        # Claiming a project's notes claims its conversations too, so list only the notes.
        scope_of = {branches.counterpart(name, "project"): "project" for name in self.branches}
        if thorough and not self.foreign_branch():
            others = [name for name in self._named if name not in claimed][:_MOST_FETCHES]
            scope_of |= {name: self._scope(name) or "" for name in others}
        found = []
        for name in sorted(scope_of.keys() - claimed - {""}):
            needs_claim = branches.is_local(name) or name in self._named
            if scope_of[name] not in scopes.PROJECT_ROOTS or not (needs_claim or thorough):
                continue
            url = [] if self.url == default else [remotes.shown(self.url)]
            command = shell.join(
                ["gitmem", "sync", *url, "--scope", scope_of[name], "--branch", name]
            )
            may_fetch = needs_claim and thorough and len(self._tips) < _MOST_FETCHES
            topics, time = self._contents(name) if may_fetch else ((), 0.0)
            found.append(Unclaimed(name, command, needs_claim, topics, time))
        return found

    def _contents(self, branch: str) -> tuple[tuple[str, ...], float]:
        """A branch's topics and last commit time, which tell projects of one name apart."""
        if not self._scope(branch) or not (tip := self._tips[branch]):
            return (), 0.0
        paths = sorted(path for path in self._scratch.files(tip) if path.endswith(".md"))
        topics = (names.topic_name(path) for path in paths if names.kind(path) == "topic")
        return tuple(map(one_line, topics)), self._scratch.commit(tip).commit_time

    def _scope(self, branch: str) -> str | None:
        if branch not in self._tips:
            self._tips[branch] = self._transport.fetch(branch, shallow=True)
        tip = self._tips[branch]
        return validation.scope_of(self._scratch, tip) if tip else ""


@contextmanager
def opened(destination: Destination, options: TransferOptions) -> Iterator[Survey]:
    """Connect to a remote. This uses the root's scratch repository, and so blocks its sync."""
    project, root, remote = destination
    options = options._replace(settings_of=destination.git_dir_for_settings())
    try:
        with (
            remotes.locked(project.home, root),
            transport.connect(root, remote.url, options) as (connection, scratch),
        ):
            yield Survey(remote.url, connection, scratch)
    except OSError as error:
        raise transport.disk_error(error, remote.url) from error


def _claimed(project: Project, url: str, default: str) -> set[str]:
    claimed = set()
    for each in [project, *project.home.known_projects()]:
        for root in each.roots():
            # The saved one too: a project that is switched off still owns its branch.
            for remote in (remotes.load(each.home, root), remotes.current(each, root, default)):
                if remote and remote.url == url:
                    claimed |= {remote.branch, branches.counterpart(remote.branch, "project")}
    return claimed
