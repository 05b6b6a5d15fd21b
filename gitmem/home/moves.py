"""This machine's state for a project is filed by the project's path, so it must follow a move.

Each root notes where its project lay, with a token that only that project's state also holds:
a folder from elsewhere cannot claim another project's remote by naming its path.
"""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from gitmem.home import discovery, disk

if TYPE_CHECKING:
    from gitmem.home.project import Home, Project


def note(project: "Project", root_dir: str) -> None:
    """Say in a root of the project where the project lies."""
    known = disk.load_json(project.state("project.json"))
    owner = {"dir": project.dir, "token": known.get("token")}
    if disk.load_json(_note_path(root_dir)) != owner:
        disk.save_json(_note_path(root_dir), owner, durable=False)


def follow(project: "Project") -> None:
    """Take over the state of the place that this project has left. A copy has left none."""
    home = project.home
    for scope in discovery.ROOT_FOLDERS:
        owner = disk.load_json(_note_path(discovery.root_dir(project.dir, scope)))
        before = str(owner.get("dir"))
        if not owner.get("token") or os.path.isdir(discovery.root_dir(before, scope)):
            continue
        key = disk.key(before)
        known = disk.load_json(home.state("projects", key, "project.json"))
        if known.get("token") != owner["token"]:
            continue
        # Another process may be doing the same. The state's folder goes last, so that the
        # next one resumes after a kill.
        with suppress(OSError):
            _refile(project, before, key)
            moved = known | {"dir": project.dir, "origin": known.get("origin", key)}
            disk.save_json(home.state("projects", key, "project.json"), moved)
            os.rename(home.state("projects", key), project.state())
            for root in filter(lambda root: root.owner and root.head(), project.roots()):
                note(project, root.dir)
        return


def drop_gone(home: "Home") -> None:
    """Delete the copies of text that a deleted project left. Its switches stay: it may return."""
    import shutil

    for key in disk.names(home.state("projects")):
        folder = disk.load_json(home.state("projects", key, "project.json")).get("dir")
        if folder and not os.path.isdir(folder):
            disk.remove(home.state("projects", key, "why.json"))
            for scope in discovery.ROOT_FOLDERS:
                shutil.rmtree(home.state("cache", f"{key}-{scope}"), ignore_errors=True)


def _refile(project: "Project", before: str, key: str) -> None:
    from gitmem.home import queue

    home = project.home
    for folder in ("remotes", "cache"):
        for name in disk.names(home.state(folder)):
            if name.startswith(f"{key}-"):
                renamed = project.key + name.removeprefix(key)
                os.rename(home.state(folder, name), home.state(folder, renamed))
    for job in queue.waiting(home):
        if job.project == before:
            queue.save(job._replace(project=project.dir))


def _note_path(root_dir: str) -> str:
    return os.path.join(root_dir, ".git", "gitmem", "owner")
