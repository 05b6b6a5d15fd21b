"""The log of what failed where nobody was watching. `gitmem status` shows it."""

import json
import os
import time
from contextlib import suppress
from typing import NamedTuple

from gitmem.errors import GitmemError
from gitmem.formats.redact import redact
from gitmem.formats.text import clip, one_line
from gitmem.home import disk
from gitmem.home.project import Home

MAX_BYTES = 128 << 10
RECENT_SECONDS = 7 * 86400
_MOST_SHOWN = 10


class Failure(NamedTuple):
    time: float
    where: str
    message: str


def path(home: Home) -> str:
    return home.state("gitmem.log")


def describe(error: BaseException | str) -> str:
    said = (
        str(error) if isinstance(error, GitmemError | str) else f"{type(error).__name__}: {error}"
    )
    return clip(one_line(redact(said[:4000]).text), 500)


def record(home: Home, where: str, error: BaseException | str) -> None:
    """Never raises: the disk that would take the record may be the very thing that failed."""
    line = json.dumps(Failure(time.time(), where, describe(error))._asdict(), ensure_ascii=False)
    with suppress(OSError):
        home.prepare()
        with open(path(home), "ab") as log:
            log.write(line.encode("utf-8", "replace") + b"\n")
            full = log.tell() > MAX_BYTES
        if full:
            os.replace(path(home), path(home) + ".1")


def recent(home: Home) -> list[Failure]:
    """The last week's failures, newest first, each one once."""
    log = (disk.read(path(home) + ".1") or b"") + (disk.read(path(home)) or b"")
    found: dict[tuple[str, str], Failure] = {}
    for line in reversed(log.splitlines()):
        with suppress(ValueError, TypeError):
            failure = Failure(**json.loads(line))
            if failure.time > time.time() - RECENT_SECONDS:
                found.setdefault((failure.where, failure.message), failure)
    return list(found.values())[:_MOST_SHOWN]


def clear(home: Home) -> None:
    disk.remove(path(home))
    disk.remove(path(home) + ".1")
