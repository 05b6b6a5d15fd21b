"""This machine's state for a project is filed by the project's path, so it must follow a move.

A moved project is recognised by its inode, by its Git origin if its memory is in the home, or by
a note in its roots. That note has a token that only the project's state also holds: a folder from
elsewhere cannot claim another project's remote by naming its path.
"""

import os
from collections.abc import Mapping
from contextlib import suppress

from gitmem.home import discovery, disk, inodes, placement, queue, scopes, sessions
from gitmem.home.project import Home, Path, Project


def open_project(
    directory: Path, home: Path | Home | None = None, overrides: Mapping[str, object] | None = None
) -> Project:
    """The project that holds `directory`. If its folder was moved, its state is renamed first."""
    project = Project(directory, home, overrides)
    if not os.path.isdir(project.state()):
        _follow(project)
    return project


def note(project: Project, root_dir: str) -> None:
    """Record the project's path and token in one of its roots."""
    known = disk.load_json(project.state("project.json"))
    owner = {"dir": project.dir, "token": known.get("token")}
    if disk.load_json(_note_path(root_dir)) != owner:
        disk.save_json(_note_path(root_dir), owner, durable=False)
    inodes.note(project.home.dir, project.dir)


def _follow(project: Project) -> None:
    """If a project without state was moved here, give it the state of its earlier path."""
    home = project.home
    # Another process may be doing the same, or the home may be read-only.
    with suppress(OSError):
        # A renamed folder above it may have been switched off.
        for folder in discovery.upward(os.path.dirname(project.dir)):
            before = inodes.earlier_path(home.dir, folder)
            if before and not os.path.isdir(_state(home, folder)):
                _inherit(home, before, folder)
        has_roots = any(placement.lies_in_project(project.dir, s) for s in scopes.PROJECT_ROOTS)
        if before := _left_by_roots(project):
            _take_over(home, before, project.dir)
            for root in filter(lambda root: root.owner and root.head(), project.roots()):
                note(project, root.dir)
        elif before := inodes.earlier_path(home.dir, project.dir):
            # If the project holds roots, only their token can give it the old path's remotes.
            (_copy_switches if has_roots else _inherit)(home, before, project.dir)
        elif not has_roots:
            entries = placement.load(home.dir)
            clone = project.dir not in entries and placement.same_origin(entries, project.dir)
            if clone:
                placement.register(home.dir, project.dir, new_in_home=True)
                _inherit(home, clone, project.dir)


def drop_gone(home: Home) -> None:
    """Delete the caches of deleted projects. Their switches stay, in case they are restored."""
    import shutil

    entries = placement.load(home.dir)
    for key in disk.names(home.state("projects")):
        folder = disk.load_json(home.state("projects", key, "project.json")).get("dir")
        if folder and not os.path.isdir(folder):
            disk.remove(home.state("projects", key, sessions.WHY_FILE))
            disk.remove(home.state("projects", key, sessions.FILES_WHY_FILE))
            entry = placement.entry_for(entries, folder, new_in_home=False)
            for scope in entry.inside:
                shutil.rmtree(home.state("cache", f"{entry.key}-{scope}"), ignore_errors=True)


def _left_by_roots(project: Project) -> str:
    """The folder that the roots inside this project were moved from, or ""."""
    for scope in scopes.PROJECT_ROOTS:
        owner = disk.load_json(_note_path(discovery.root_dir(project.dir, scope)))
        before = str(owner.get("dir"))
        if owner.get("token") and not os.path.isdir(discovery.root_dir(before, scope)):
            known = disk.load_json(_state(project.home, before, "project.json"))
            if known.get("token") == owner["token"]:
                return before
    return ""


def _inherit(home: Home, before: str, folder: str) -> None:
    """Take all the state of `before` if that folder is gone; otherwise copy only its switches."""
    (_copy_switches if os.path.isdir(before) else _take_over)(home, before, folder)


def _copy_switches(home: Home, before: str, folder: str) -> None:
    if switches := disk.read(_state(home, before, "settings.toml")):
        disk.replace(_state(home, folder, "settings.toml"), switches, mode=0o600)
        inodes.note(home.dir, folder)


def _take_over(home: Home, before: str, folder: str) -> None:
    """Rename the state of `before`. Its folder is renamed last, so a killed run can be resumed."""
    if not os.path.isdir(_state(home, before)):
        return
    entries = placement.load(home.dir)
    if before in entries:
        with placement.editing(home.dir) as edited:
            if entry := edited.pop(before, None):
                edited.setdefault(folder, entry)
    elif folder not in entries:
        old, new = placement.unused_key(entries, before), placement.unused_key(entries, folder)
        for kind in ("remotes", "cache", "seen"):
            for name in disk.names(home.state(kind)):
                if name.startswith(f"{old}-"):
                    renamed = new + name.removeprefix(old)
                    os.rename(home.state(kind, name), home.state(kind, renamed))
    for job in queue.waiting(home):
        if job.project == before:
            queue.save(job._replace(project=folder))
    if known := disk.load_json(_state(home, before, "project.json")):
        moved = known | {"dir": folder, "origin": known.get("origin", disk.key(before))}
        disk.save_json(_state(home, before, "project.json"), moved)
    os.rename(_state(home, before), _state(home, folder))
    inodes.note(home.dir, folder)


def _state(home: Home, folder: str, *parts: str) -> str:
    return home.state("projects", disk.key(folder), *parts)


def _note_path(root_dir: str) -> str:
    return os.path.join(root_dir, ".git", "gitmem", "owner")
