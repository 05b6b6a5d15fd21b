"""What a project takes over from dsh-memory-db, once: whether it is on, and its `memory.json`."""

import os

from gitmem.home import discovery, disk, placement, queue
from gitmem.home.project import Project

_SETTLED = "carried-over"
_IMPORTED = "imported"


def is_carried_over(project: Project) -> bool:
    """Whether `carry_over` is done, and so will not change the project's settings any more."""
    return os.path.exists(project.state(_SETTLED))


def carry_over(project: Project) -> str:
    """Call before anything is captured or injected. Returns a notice for the user, often empty.

    Raises InvalidInput while that plugin's switches cannot be read, since they may switch this
    project off.
    """
    if is_carried_over(project):
        return ""
    from gitmem.home import old_switches

    notice = old_switches.apply(project)
    if awaits_import(project):
        settings = project.settings
        if not (settings.enabled and settings.enable_capture):
            return notice
        queue.enqueue(project, "import", key="import")
        queue.wake(project.home)
    project.home.prepare()
    disk.replace(project.state(_SETTLED), b"", durable=False)
    return notice


def memory_json(project: Project) -> str:
    """Where dsh-memory-db kept this project's exchanges."""
    path = os.path.join(discovery.root_dir(project.dir, "archive"), "memory.json")
    if not os.path.lexists(path) and project.dir in placement.load(project.home.dir):
        relocated = os.path.join(project.root("archive").dir, "memory.json")
        return relocated if os.path.lexists(relocated) else path
    return path


def awaits_import(project: Project) -> bool:
    """Whether the project has a `memory.json` that job `import` has not taken yet."""
    present = not project.is_global and os.path.isfile(memory_json(project))
    return present and not os.path.exists(project.state(_IMPORTED))


def note_imported(project: Project) -> None:
    """From now on the project's `memory.json` is read only on request."""
    disk.replace(project.state(_IMPORTED), b"")
