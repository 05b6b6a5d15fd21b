"""Moving a project's roots between its own folder and the home.

    lock the root → copy it beside its new place → rename the copy into place
    → save the project's entry (the commit point) → delete the old folder

The entry always names one complete root. After a kill, the next write deletes the other copy.
"""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass

from gitmem.errors import Busy, GitmemError, InvalidInput, StoreError
from gitmem.formats import shell
from gitmem.home import discovery, disk, lock, moves, placement, vanished
from gitmem.home.discovery import ROOT_FOLDERS
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.store.git import hiding, leftovers, locks, packs, repository
from gitmem.store.remote import remotes

_PLACES = ("home", "project")
_MOST_COPIES = 5


@dataclass(frozen=True)
class MovedRoot:
    project: str
    scope: str
    source: str
    target: str


@dataclass(frozen=True)
class Relocation:
    to: str
    moved: tuple[MovedRoot, ...]
    warnings: tuple[str, ...]
    failed: tuple[str, ...]  # with `every`, the error of each project that was not moved


def relocate(project: Project, to: str = "home", *, every: bool = False) -> Relocation:
    """Move the project's roots, or those of `every` known project."""
    if to not in _PLACES:
        raise InvalidInput(f"Roots cannot be moved to {to!r}.", "Use home or project.")
    if project.is_global and not every:
        raise InvalidInput(
            f"{project.dir} has only the global memory, which stays in the home.",
            "Run this in a project's folder, or add --all.",
        )
    projects = [project]
    if every:
        others = (each for each in project.home.known_projects() if each.dir != project.dir)
        projects = list(filter(_has_memory, [project, *others]))
    moved: list[MovedRoot] = []
    warnings: list[str] = []
    failed = []
    project.home.prepare()
    busy = "Another relocation is running."
    with lock.held(project.home.state("relocate.lock"), locks.LONG_WAIT_SECONDS, busy):
        for each in projects:
            try:
                for root in _move_project(each, to == "home", warnings):
                    moved.append(root)
            except GitmemError as error:
                if not every:
                    raise
                failed.append(str(error))
    return Relocation(to, tuple(moved), tuple(dict.fromkeys(warnings)), tuple(failed))


def _has_memory(project: Project) -> bool:
    if project.is_global or not os.path.isdir(project.dir):
        return False
    folders = [discovery.root_dir(project.dir, scope) for scope in ROOT_FOLDERS]
    roots = [root for root in project.roots() if root.owner]
    folders += [root.dir for root in roots]
    return any(map(os.path.isdir, folders)) or any(map(vanished.state, roots))


def _move_project(project: Project, to_home: bool, warnings: list[str]) -> Iterator[MovedRoot]:
    if not (to_home or os.path.isdir(project.dir)):
        raise InvalidInput(f"{project.dir} is not a folder.", "Run this in a clone of it.")
    try:
        _register(project, to_home)
        for scope in ROOT_FOLDERS:
            root = project.root(scope)
            _finish(root)
            if root.in_home != to_home:
                if not root.in_home and hiding.is_tracked_outside(root):
                    warnings.append(
                        f"The project's repository tracks files in {root.dir}. Commit their "
                        "removal; its earlier commits still hold them."
                    )
                warnings += _other_clones(root)
                if _move(project, root):
                    yield MovedRoot(project.dir, scope, root.dir, project.root(scope).dir)
            elif os.path.realpath((old := leftovers.other_place(root)).dir) == old.dir:
                leftovers.remove_if_empty(old)
            vanished.accept(project.root(scope))
    except OSError as error:
        raise StoreError(
            f"The memory of {project.dir} could not be moved: "
            f"{error.filename or 'a file'}: {error.strerror or error}. Nothing is lost.",
            "Check the disk's space and the folder's permissions, then repeat the command.",
        ) from error


def _register(project: Project, to_home: bool) -> None:
    """Give the project an entry that says where its roots are now."""
    inside = []
    for scope in ROOT_FOLDERS:
        root, plain = project.root(scope), discovery.root_dir(project.dir, scope)
        if os.path.realpath(plain) != plain and not (root.in_home and to_home):
            raise InvalidInput(
                f"{plain} is reached through a symbolic link, so gitmem does not move it.",
                "Put the folder itself there.",
            )
        # A folder with only dsh-memory-db's files is not a root, but its conversations must move.
        if not root.in_home or (os.path.isdir(plain) and not os.path.isdir(root.dir)):
            inside.append(scope)
    project.remember()
    with placement.editing(project.home.dir) as entries:
        entry = placement.entry_for(entries, project.dir, new_in_home=True)
        if not any(other.key == entry.key for other in entries.values()):
            entries[project.dir] = entry._replace(inside=inside)
    placement.register(project.home.dir, project.dir, new_in_home=True)


def _other_clones(root: Root) -> Iterator[str]:
    entries = placement.load(root.home)
    for folder, entry in entries.items():
        if folder == root.owner:
            continue
        if entry.key == root.key and os.path.isdir(folder):
            yield f"{folder} shared this memory, and no longer does."
        elif entry.origin and entry.origin == entries[root.owner].origin and not root.in_home:
            theirs = placement.find_root(root.home, folder, root.scope, new_in_home=True)
            if theirs.in_home and os.path.isdir(theirs.dir) and os.path.isdir(root.dir):
                yield (
                    f"{folder} has the same origin and a memory of its own, which stays separate. "
                    f"`gitmem import {shell.quote(theirs.dir)}` copies it into this one."
                )


def _move(project: Project, source: Root) -> bool:
    """Returns whether there was a root to move. If not, its first write goes to the new place."""
    target = leftovers.other_place(source)
    try:
        with remotes.locked(project.home, source), packs.locked(source), locks.root_lock(source):
            if exists := leftovers.holds_files(source.dir):
                locks.take_git_lock(source, "index.lock")
                try:
                    _commit(source, _copy_root(source, target))
                finally:
                    if not source.unfinished():
                        locks.release_git_lock(source, "index.lock")
            else:
                _commit(source, "")
    except BaseException:
        with suppress(GitmemError, OSError):
            _finish(placement.current(source))
            leftovers.remove_if_empty(source)
        raise
    _finish(target)
    if repository.exists(target):
        moves.note(project, target.dir)
    return exists


def _finish(root: Root) -> None:
    """Delete the copy that the last relocation of this root left, if it left one."""
    if root.scope not in placement.load(root.home)[root.owner].unfinished:
        return
    with locks.root_lock(root) if leftovers.holds_files(root.dir) else nullcontext():
        is_clear = leftovers.clear(root)
    if not is_clear:
        copy = leftovers.other_place(root).dir
        raise StoreError(
            f"The root is now {root.dir}, but its copy {copy} has other changes, so it was kept.",
            f"Run `gitmem import {shell.quote(copy)}`, then delete that folder.",
        )


def _copy_root(source: Root, target: Root) -> str:
    """Put a durable copy at `target`. Returns the checksum of the source that it equals."""
    if leftovers.holds_files(target.dir):
        raise StoreError(
            f"{target.dir} is in the way, and relocate never overwrites or merges.",
            f"Run `gitmem import {shell.quote(target.dir)}` if you want what it holds, "
            "then delete that folder.",
        )
    leftovers.record_copy(source, "")
    leftovers.remove_if_empty(target)
    if target.in_home:
        os.makedirs(placement.projects_dir(target.home), mode=0o700, exist_ok=True)
    scratch = leftovers.scratch(target)
    hiding.hide(target)
    for attempt in range(_MOST_COPIES):  # retry, since an editor may change a file meanwhile
        files, copy = leftovers.listing(source.dir), os.path.join(scratch, str(attempt))
        with suppress(FileNotFoundError):
            _copy_files(source, files, copy)
            leftovers.record_copy(source, leftovers.checksum(leftovers.listing(copy)))
            if leftovers.checksum(leftovers.listing(source.dir)) == leftovers.checksum(files):
                disk.rename(copy, target.dir)
                disk.sync_folder(os.path.dirname(target.dir))
                leftovers.delete_scratch(target)
                return leftovers.checksum(files)
    raise Busy(f"Another program keeps changing {source.dir}.", "Close it and try again.")


def _copy_files(source: Root, files: leftovers.Listing, copy: str) -> None:
    os.mkdir(copy)
    folders = [path for path, status in files.items() if status == leftovers.FOLDER]
    for path in folders:
        os.makedirs(os.path.join(copy, path), exist_ok=True)
    # After an unfinished write, index.lock must keep plain Git out of the new place too.
    skipped = () if source.unfinished() else (os.path.join(".git", "index.lock"),)
    for path in files.keys() - {*folders, *skipped}:
        _copy_file(os.path.join(source.dir, path), os.path.join(copy, path))
    for path in ("", *folders):
        disk.sync_folder(os.path.join(copy, path))
    shutil.copymode(source.dir, copy)


def _copy_file(source: str, target: str) -> None:
    mode = os.lstat(source).st_mode
    if stat.S_ISLNK(mode):
        os.symlink(os.readlink(source), target)
    elif stat.S_ISREG(mode):  # not the socket of Git's file monitor
        try:
            os.link(source, target)
        except OSError:  # another disk, or one without hard links
            with open(source, "rb") as old, open(target, "xb") as new:
                shutil.copyfileobj(old, new)
                new.flush()
                os.fsync(new.fileno())
            shutil.copystat(source, target)


def _commit(source: Root, old_checksum: str) -> None:
    with placement.editing(source.home) as entries:
        entry = entries[source.owner]
        inside = [scope for scope in entry.inside if scope != source.scope]
        if source.in_home:
            inside.append(source.scope)
            for folder in [folder for folder, other in entries.items() if other.key == entry.key]:
                del entries[folder]  # other clones cannot use a root inside this one
        unfinished = entry.unfinished | {source.scope: old_checksum}
        entries[source.owner] = entry._replace(inside=inside, unfinished=unfinished)
