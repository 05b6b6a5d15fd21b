"""The root's own lock, and Git's lock files, held so that the next writer can tell them as ours."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from gitmem.errors import Busy
from gitmem.home import disk
from gitmem.home.roots import Root

WAIT_SECONDS = 60.0
GIT_WAIT_SECONDS = 5.0
_OURS = b"held by gitmem; its next write clears this if the holder was killed\n"


@contextmanager
def root_lock(root: Root) -> Iterator[None]:
    """The system releases this one when its process dies."""
    folder = os.path.dirname(root.pending_path)
    disk.make_folder(folder)
    lock = FileLock(os.path.join(folder, "lock"))
    try:
        lock.acquire(timeout=WAIT_SECONDS, poll_interval=0.005)
    except Timeout as error:
        raise Busy(f"Another gitmem is still writing to {root.dir}.", "Try again.") from error
    try:
        yield
    finally:
        lock.release()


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
