"""Repacking a root's objects, to keep it small.

Repacking can run beside other processes, because it deletes an object only after copying it to a
synced pack. It keeps unreachable objects too.
"""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress

from gitmem.errors import GitmemError, StoreError
from gitmem.home import disk, failures, placement, tidying
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.store.git import locks, objects, packs, repository
from gitmem.store.git.repack import Copier
from gitmem.store.history.cache import History
from gitmem.store.write import followup

# A pack is kept only if it is this many times larger than all smaller ones together. That keeps
# the number of packs low, and each object is copied only a few times.
_GROWTH = 2
_PACK_SUFFIXES = (".pack", ".idx", ".rev", ".bitmap", ".mtimes")


def run_job(project: Project) -> None:
    """Pack each root and tidy the home. One root's failure does not stop the others."""
    for root in project.roots():
        try:
            pack(root)
        except placement.Moved:
            continue  # the next upkeep packs it
        except GitmemError as error:
            failures.record(project.home, "upkeep", error)
    tidying.tidy(project.home)


def owner(project: Project, root: Root) -> Project:
    """The project that owns a root. For the global root, that is `project` itself."""
    return project if root.owner in ("", project.dir) else Project(root.owner, project.home)


def pack(root: Root) -> None:
    """Pack the loose objects, and merge the packs that are small or not ours."""
    if not repository.exists(root) or os.path.islink(root.git_dir):
        return
    with packs.locked(root):
        followup.restart_count(root)
        # The cache gives only the order, so nothing is lost if it is wrong.
        newest_first = list(reversed(History(root).parents()))
        loose, foreign = packs.loose(root), [pack for pack in _movable(root) if not pack.ours]
        if loose or foreign:
            _merge(root, loose, foreign, newest_first)
        if len(small := _small(_movable(root))) > 1:
            _merge(root, set(), small, newest_first)
        _sweep(root)


def delete_objects(root: Root, kept: Collection[str]) -> None:
    """Delete every loose object and every pack that is not in `kept`, for a purge."""
    for name in os.listdir(packs.folder(root)):
        if name not in ("pack", "info"):
            _delete_all(packs.folder(root, name))

    _delete_pack_lists(root)
    for name in sorted(os.listdir(packs.folder(root, "pack")), reverse=True):
        if os.path.splitext(path := packs.folder(root, "pack", name))[0] not in kept:
            _delete_all(path)
    disk.sync_folder(packs.folder(root, "pack"))
    disk.sync_folder(packs.folder(root))


def _delete_all(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        for name in os.listdir(path):
            _delete_all(os.path.join(path, name))
        shutil.rmtree(path, ignore_errors=True)
    else:
        repository.delete(path)


def _movable(root: Root) -> list[packs.Pack]:
    """The packs that may be merged: not those marked as kept, by a running fetch or by the user."""
    return [
        pack
        for pack in packs.listed(root)
        if not any(os.path.exists(pack.path + mark) for mark in (".keep", ".promisor"))
    ]


def _small(found: list[packs.Pack]) -> list[packs.Pack]:
    """The packs to merge: up to the largest that is not much bigger than all before it."""
    found = sorted(found, key=lambda pack: pack.size)
    count = size = taken = 0
    for at, pack in enumerate(found, 1):
        if pack.size <= _GROWTH * size or pack.objects <= count <= _GROWTH * pack.objects:
            taken = at
        count, size = count + pack.objects, size + pack.size
    return found[:taken]


def _merge(root: Root, loose: set[str], old: list[packs.Pack], order: list[str]) -> None:
    try:
        wanted = loose.union(*(pack.ids() for pack in old))
        with objects.opened(root) as store, store.new_pack() as writer:
            Copier(store, wanted).each(writer, [*order, *sorted(wanted)])
            new = writer.publish()
    except (StoreError, FileNotFoundError):
        if loose <= packs.loose(root) and set(old) <= set(packs.listed(root)):
            raise
        return  # `git gc` has repacked these objects meanwhile
    if old:
        _delete_pack_lists(root)
    # Windows cannot delete what a reader has open. The next upkeep finds it again.
    for path in [
        *(pack.path + end for pack in old if pack.path != new for end in _PACK_SUFFIXES),
        *(packs.folder(root, name[:2], name[2:]) for name in loose),
    ]:
        with suppress(PermissionError):
            repository.delete(path)


def _delete_pack_lists(root: Root) -> None:
    disk.remove(packs.folder(root, "info", "packs"))
    for name in disk.names(packs.folder(root, "pack")):
        if name.startswith("multi-pack-index"):
            _delete_all(packs.folder(root, "pack", name))


def _sweep(root: Root) -> None:
    """Delete what killed writers left, and empty folders, which take a block each."""
    for path in tidying.files_below(packs.folder(root)):
        if os.path.basename(path).startswith(("tmp", ".tmp")) and tidying.is_stale(path):
            with suppress(OSError):
                repository.delete(path)
    with locks.root_lock(root):
        repository.clear_scratch(root)
        for name in disk.names(packs.folder(root)):
            if len(name) == 2:
                with suppress(OSError):
                    os.rmdir(packs.folder(root, name))
