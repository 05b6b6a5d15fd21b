"""gitmem's locks inside a root, and Git's lock files, marked so that stale ones can be cleared."""

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from gitmem.errors import Busy
from gitmem.home import disk, lock, placement
from gitmem.home.roots import Root
from gitmem.store.git import leftovers

WAIT_SECONDS = 60.0
LONG_WAIT_SECONDS = 600.0  # for a sync, a purge, packing or a relocation
GIT_WAIT_SECONDS = 5.0
_OURS = b"held by gitmem; its next write clears this if the holder was killed\n"


def root_lock(root: Root) -> AbstractContextManager[None]:
    """The lock for writing to a root."""
    return inside(root, "lock", WAIT_SECONDS, f"Another gitmem is still writing to {root.dir}.")


@contextmanager
def inside(root: Root, name: str, seconds: float, busy: str) -> Iterator[None]:
    """Hold a lock whose file is in the root. Raises Moved if the root is relocated meanwhile."""
    placement.claim(root)
    with ExitStack() as stack:
        try:
            disk.make_folder(root.state_dir)
            stack.enter_context(lock.held(os.path.join(root.state_dir, name), seconds, busy))
        finally:
            if placement.current(root) != root:
                leftovers.remove_if_empty(root)  # waiting has made the lock's folder again
                placement.check_current(root)
        yield


def take_git_lock(root: Root, name: str) -> None:
    """Hold the root's lock. A lock file that has our mark must then be stale, and is reused."""
    path = os.path.join(root.git_dir, name)
    mark = os.path.join(root.state_dir, "mark")
    if disk.read(mark) != _OURS:
        disk.replace(mark, _OURS)
    end = time.monotonic() + GIT_WAIT_SECONDS
    while disk.read(path) != _OURS:
        try:
            return create_marked(mark, path)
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


def create_marked(mark: str, path: str) -> None:
    """Create a Git lock file with the content of the file `mark`, or raise FileExistsError."""
    try:
        os.link(mark, path)  # appears with its mark in one step, so no kill leaves it unmarked
    except FileExistsError:
        raise
    except OSError:  # a file system without hard links
        with open(path, "xb", buffering=0) as file:
            try:
                file.write(disk.read(mark) or b"")
            except OSError:
                os.unlink(path)
                raise
