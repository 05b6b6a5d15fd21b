"""An exclusive lock on a file, which the system releases when its process dies.

It uses the same system calls as the filelock library, which is too slow to import in a hook. So
it also excludes a running gitmem 0.1.0. It is not reentrant, and excludes other threads too.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from gitmem.errors import Busy

_POLL_SECONDS = 0.005
_QUIET_SECONDS = 1.0

if sys.platform == "win32":
    import msvcrt

    def _set(descriptor: int, *, locked: bool) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if locked else msvcrt.LK_UNLCK, 1)
else:
    import fcntl

    def _set(descriptor: int, *, locked: bool) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if locked else fcntl.LOCK_UN)


@contextmanager
def held(
    path: str,
    seconds: float = float("inf"),
    busy: str = "Another gitmem is still at work.",
    progress: Callable[[str], None] | None = None,
) -> Iterator[None]:
    """Hold the lock, or raise Busy with the message `busy` after waiting `seconds` for it.

    `progress` is told once if the wait is long enough to notice.
    """
    start = time.monotonic()
    while (descriptor := _try(path)) is None:
        waited = time.monotonic() - start
        if waited >= seconds:
            raise Busy(busy, "Try again.")
        if progress and waited >= _QUIET_SECONDS:
            progress(f"{busy} Waiting for that to end.")
            progress = None
        time.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        try:
            _set(descriptor, locked=False)
        finally:
            os.close(descriptor)


def _try(path: str) -> int | None:
    """The descriptor of the locked file; None if someone else holds the lock."""
    flags = os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0)
    try:
        descriptor = os.open(path, flags, 0o666)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        descriptor = os.open(path, flags, 0o666)
    try:
        with suppress(BlockingIOError, PermissionError):  # Windows raises the second
            _set(descriptor, locked=True)
            if os.fstat(descriptor).st_nlink:  # a lock on a deleted file excludes nobody
                return descriptor
    except BaseException:
        os.close(descriptor)
        raise
    os.close(descriptor)
    return None
