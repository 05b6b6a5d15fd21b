"""Finding all the commits of a change, which may lie in the roots of other projects."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from gitmem.errors import GitmemError
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.store.history.cache import Commit, History

# The operations that can commit in more than one root.
MULTI_ROOT_OPS = ("extract", "move", "dedupe", "import", "forget", "revert")


class Located(NamedTuple):
    project: Project  # whose root it is; for the global root, the project that asked
    root: Root
    commit: Commit


class Spread:
    """The commits of some changes, in every project that this machine knows."""

    def __init__(self, project: Project, changes: Collection[str]) -> None:
        # Every root that can be read, this project's first.
        self.owners: dict[Root, Project] = {}
        found: dict[Commit, Located] = {}
        origins: set[str] = set()
        for owner, root in _roots(project):
            try:
                commits = History(root).log(change=list(changes))
            except (GitmemError, OSError):
                # Damage in a project that has no part in the change is no reason to stop.
                if owner is project or owner.origin in origins:
                    raise
                continue
            self.owners[root] = owner
            for commit in commits:
                origins.add(commit.origin.partition("/")[2])
                # Two clones can hold one commit, and sync takes its revert to the other.
                same = commit._replace(id="", parents=(), reverted=False)
                found.setdefault(same, Located(owner, root, commit))
        self.commits = list(found.values())

    def of(self, change: str) -> list[Located]:
        return [each for each in self.commits if each.commit.change == change]


def _roots(project: Project) -> Iterator[tuple[Project, Root]]:
    seen = set()
    for owner in (project, *project.home.known_projects()):
        for root in owner.roots():
            if root.dir not in seen:
                seen.add(root.dir)
                yield owner, root
