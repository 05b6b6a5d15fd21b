"""The root's own lock, and Git's lock files, held so that the next writer can tell them as ours."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout

from gitmem.errors import Busy
from gitmem.home import disk, placement
from gitmem.home.roots import Root
from gitmem.store.git import leftovers

WAIT_SECONDS = 60.0
GIT_WAIT_SECONDS = 5.0
_OURS = b"held by gitmem; its next write clears this if the holder was killed\n"


@contextmanager
def root_lock(root: Root) -> Iterator[None]:
    """The system releases this one when its process dies. Raises Moved after a relocation."""
    folder = os.path.dirname(root.pending_path)
    lock = FileLock(os.path.join(folder, "lock"))
    with ExitStack() as stack:
        with unless_moved(root):
            disk.make_folder(folder)
            try:
                lock.acquire(timeout=WAIT_SECONDS, poll_interval=0.005)
            except Timeout as error:
                busy = f"Another gitmem is still writing to {root.dir}."
                raise Busy(busy, "Try again.") from error
            stack.callback(lock.release)
        yield


@contextmanager
def unless_moved(root: Root) -> Iterator[None]:
    """Around the wait for a lock inside a root: raises Moved if the root is relocated meanwhile."""
    placement.claim(root)
    try:
        yield
    finally:
        if placement.current(root) != root:
            leftovers.remove_if_empty(root)  # waiting has made the lock's folder again
            placement.check_current(root)


def take_git_lock(root: Root, name: str) -> None:
    """Take one of Git's locks. With the root's lock held, one marked as ours has no live owner."""
    path = os.path.join(root.git_dir, name)
    mark = os.path.join(os.path.dirname(root.pending_path), "mark")
    if disk.read(mark) != _OURS:
        disk.replace(mark, _OURS)
    end = time.monotonic() + GIT_WAIT_SECONDS
    while disk.read(path) != _OURS:
        try:
            return _create(mark, path)
        except FileExistsError:
            if time.monotonic() > end:
                raise Busy(
                    f"Git holds {path}.",
                    "Let that git command finish; if none is running, delete that file.",
                ) from None
            time.sleep(0.01)
    return None


def release_git_lock(root: Root, name: str) -> None:
    if is_ours(root, name):
        disk.remove(os.path.join(root.git_dir, name))


def is_ours(root: Root, name: str) -> bool:
    return disk.read(os.path.join(root.git_dir, name)) == _OURS


def _create(mark: str, path: str) -> None:
    try:
        os.link(mark, path)  # appears with its mark in one step, so no kill leaves it unmarked
    except FileExistsError:
        raise
    except OSError:  # a file system without hard links
        with open(path, "xb", buffering=0) as file:
            try:
                file.write(_OURS)
            except OSError:
                os.unlink(path)
                raise
