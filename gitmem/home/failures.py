"""The log of failures in hooks and background work. `gitmem status` shows it."""

import json
import os
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from gitmem.errors import GitmemError
from gitmem.formats.redact import redact
from gitmem.formats.text import clip, encode_lenient, one_line
from gitmem.home import disk
from gitmem.home.project import Home
from gitmem.quick_typing import NamedTuple

MAX_BYTES = 128 << 10
RECENT_SECONDS = 7 * 86400
_MOST_SHOWN = 10


class Failure(NamedTuple):
    time: float
    where: str
    message: str


def path(home: Home) -> str:
    return home.state("gitmem.log")


def paths(home: Home) -> tuple[str, str]:
    """The log and the one that was rotated out."""
    return path(home), path(home) + ".1"


def describe(error: BaseException | str) -> str:
    message = (
        str(error) if isinstance(error, GitmemError | str) else f"{type(error).__name__}: {error}"
    )
    return clip(one_line(redact(message[:4000]).text), 500)


def record(home: Home, where: str, error: BaseException | str) -> None:
    """Never raises: the disk that would take the record may be the very thing that failed."""
    _append(home, Failure(time.time(), where, describe(error))._asdict())


@contextmanager
def recording(home: Home, where: str, *errors: type[Exception]) -> Iterator[None]:
    """Like `suppress`, but the error is recorded."""
    try:
        yield
    except errors as error:
        record(home, where, error)


def resolve(home: Home, where: str, keep: Collection[str]) -> None:
    """Mark the failures from `where` as resolved, except for the messages in `keep`."""
    for failure in _unresolved(home):
        if failure.where == where and failure.message not in keep:
            _append(home, failure._asdict() | {"time": time.time(), "resolved": True})


def _append(home: Home, entry: dict[str, object]) -> None:
    line = json.dumps(entry, ensure_ascii=False)
    with suppress(OSError):
        home.prepare()
        with open(path(home), "ab") as log:
            log.write(encode_lenient(line) + b"\n")
            full = log.tell() > MAX_BYTES
        if full:
            os.replace(*paths(home))


def recent(home: Home) -> list[Failure]:
    """The last week's failures, newest first, each one once."""
    return _unresolved(home)[:_MOST_SHOWN]


def _unresolved(home: Home) -> list[Failure]:
    log = b"".join(disk.read(each) or b"" for each in reversed(paths(home)))
    found: dict[tuple[str, str], Failure | None] = {}
    for line in reversed(log.splitlines()):
        with suppress(ValueError, TypeError, KeyError):
            entry = json.loads(line)
            failure = Failure(*(entry[field] for field in Failure._fields))
            if failure.time > time.time() - RECENT_SECONDS:
                is_resolved = entry.get("resolved")
                found.setdefault((failure.where, failure.message), None if is_resolved else failure)
    return [failure for failure in found.values() if failure]


def clear(home: Home) -> None:
    for each in paths(home):
        disk.remove(each)
