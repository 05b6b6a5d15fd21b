"""Giving up on a remote folder whose disk does not answer.

A read of a hung network disk cannot be interrupted, so it is made on a thread that can be left.
"""

import time
from collections.abc import Callable
from concurrent.futures import wait
from typing import TypeVar

from gitmem.errors import SyncError
from gitmem.home import background
from gitmem.store.remote import remotes

T = TypeVar("T")


def silence(url: str, seconds: float) -> SyncError:
    return SyncError(
        f"{remotes.shown(url)} was silent for {seconds:g} s.",
        "Sync again later, or raise the setting sync.timeout_ms.",
    )


class Deadline:
    def __init__(self, path: str, seconds: float) -> None:
        self._path, self._seconds = path, seconds
        self._end = 0.0
        self._is_given_up = False

    def run(self, work: Callable[[], T]) -> T:
        """The result of `work`, which must end or call `extend` within the time limit."""
        self.extend()
        try:
            result = background.start(work)
            while not wait([result], max(self._end - time.monotonic(), 0)).done:
                if time.monotonic() >= self._end:
                    raise silence(self._path, self._seconds)
        except BaseException:
            self._is_given_up = True
            raise
        return result.result()

    def extend(self) -> None:
        """Note that the disk has answered. Work that was given up ends here, if it ever wakes."""
        if self._is_given_up:
            raise silence(self._path, self._seconds)
        self._end = time.monotonic() + self._seconds
