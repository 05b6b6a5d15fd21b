"""Which roots a sync covers, and the remote and branch that each goes to."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from gitmem.errors import InvalidInput, SyncError
from gitmem.home import discovery
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.store.remote import branches, forwards, remotes
from gitmem.store.remote.remotes import Remote
from gitmem.store.write import upkeep


class Destination(NamedTuple):
    project: Project  # the root's owner
    root: Root
    remote: Remote

    @property
    def label(self) -> str:
        kind = "the notes of " if self.root.holds_notes else "the conversations of "
        return kind + self.root.owner if self.root.owner else "global memory"

    def is_in_use(self, on_remote: Collection[str]) -> bool:
        """Whether either side has anything to sync, given the remote's branches."""
        branch = forwards.resolve(self.remote.branch, self.root.scope, on_remote)
        return bool(branch in on_remote or self.root.head() or self.root.scan())

    def git_dir_for_settings(self) -> str:
        """The Git folder that `includeIf` rules are matched against, to pick the credentials.

        The default remote is the same for every project, so it is reached as global memory is.
        """
        if self.remote.inherited:
            return self.project.root("global").git_dir
        top = self.root.owner and discovery.top_level(self.root.owner)
        return discovery.common_dir(top) if top else self.root.git_dir


def no_remote() -> SyncError:
    return SyncError("No remote is set.", "Run `gitmem sync URL` with an empty Git repository.")


def remembered(project: Project, scope: str | None, default: str) -> list[Destination]:
    """The roots in a scope that have a remote: their own, or the machine's `default`."""
    found = []
    for root in project.roots(scope):
        owner = upkeep.owner(project, root)
        if remote := remotes.current(owner, root, default):
            found.append(Destination(owner, root, remote))
    return [each for each in found if not _is_unused(each)]


def _is_unused(destination: Destination) -> bool:
    """A folder with no memory, no origin and no chosen branch has nothing to sync."""
    project, root, remote = destination
    if not remote.inherited or not branches.is_local(remote.branch):
        return False
    return remote.branch == branches.local(project, root.scope) and not (
        remote.shared or destination.is_in_use(())
    )


def left_behind(moved: Destination, before: Remote | None) -> list[str]:
    """Warnings about related roots that still sync with another remote."""
    project, root, remote = moved
    default = remotes.default_url(project.home)
    if root.is_global and default not in ("", remote.url):
        return [
            f"Projects still sync with {remotes.shown(default)}. Add `--scope all` to move them."
        ]
    if root.holds_notes and not root.is_global:
        archive = remotes.current(project, project.root("archive"), default)
        main = remotes.load(project.home, project.root("global"))
        earlier = [each.url for each in (main, before) if each]
        if archive and archive.url in earlier and archive.url != remote.url:
            return [
                f"This project's conversations still go to {archive.shown}. "
                "To move them, run `gitmem sync URL --scope archive`."
            ]
    return []


def enabled(destinations: list[Destination]) -> list[Destination]:
    """Leave out the projects where memory is off."""
    return [each for each in destinations if not each.root.owner or each.project.settings.enabled]


def named(project: Project, root: Root, url: str | None, branch: str | None) -> Destination:
    """The destination of a root that the user named. `url` and `branch` are already validated."""
    default = remotes.default_url(project.home)
    inherited = remotes.inherited(project, root, default)
    known = remotes.load(project.home, root)
    if inherited and url is None:
        return Destination(project, root, replace(inherited, branch=branch or inherited.branch))
    if url is None:
        url = known.url if known else _nearest_url(project, root, default)
    if branch is None:
        known = inherited or known
        branch = known.branch if known else _first_branch(project, root, url)
    return Destination(project, root, Remote(url, branch))


def _nearest_url(project: Project, root: Root, default: str) -> str:
    """A project's two roots stay together, so that work does not reach a personal remote."""
    others = [other for other in project.roots() if other.owner and other != root]
    for other in [*others, project.root("global")]:
        if remote := remotes.current(project, other, default):
            return remote.url
    if not default:
        raise no_remote()
    return default


def _first_branch(project: Project, root: Root, url: str) -> str:
    if root.is_global:
        return "main"
    if root.holds_conversations:
        notes = remotes.current(project, project.root("project"), remotes.default_url(project.home))
        if notes and notes.url == url and (name := branches.counterpart(notes.branch, "archive")):
            return name
    if name := branches.from_origin(root):
        return name
    raise InvalidInput(
        f"{root.owner} has no Git origin to name the branch of its {root.scope} memory after.",
        "Add `--branch NAME`, with the same name on each machine.",
    )
