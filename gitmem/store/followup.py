"""Background work that a commit calls for."""

from gitmem.errors import GitmemError
from gitmem.home import failures, queue
from gitmem.home.project import Project
from gitmem.home.roots import Root


def schedule(root: Root, project: Project) -> None:
    """Never raises: the commit stands, whatever happens here."""
    try:
        if project.settings.sync_auto:
            queue.enqueue(project, "sync", key="sync", delay=2)
            queue.wake(project.home)
    except (GitmemError, OSError) as error:
        failures.record(project.home, "queue", error)
