"""The table that tells the file hook, at almost no cost, that it has nothing to say.

There is one for each working directory. Its first line is JSON: what project discovery found,
and the stamps of the folders and files that the table was made from. Each other line is one rule
of one topic, and they are sorted. `recall/files.py` makes the table, and does all injecting.
"""

import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from gitmem.formats import path_rules
from gitmem.home import FILE_TABLES, disk

# Bounds the delay of what no stamp shows, such as a note edited in place during a long turn.
KEEP_SECONDS = 600


class Row:
    """One rule of one topic. `topic` changes with the topic's text."""

    def __init__(self, rule: Sequence[str], topic: str) -> None:
        self.rule, self.topic = rule, topic

    @property
    def line(self) -> str:
        return "\t".join((path_rules.clue(self.rule), *self.rule, self.topic))

    @property
    def key(self) -> str:
        return disk.key(self.line)


class Table:
    def __init__(self, checkouts: list[str], lines: bytes, state: Sequence[str] = ()) -> None:
        self.checkouts = checkouts  # the project's folder in each worktree
        self.lines = lines
        self.state = state  # the path of a session's recall state, before and after its key

    @classmethod
    def of(cls, checkouts: list[str], rows: Iterable[Row], state: Sequence[str] = ()) -> "Table":
        return cls(checkouts, b"".join(sorted(f"{row.line}\n".encode() for row in rows)), state)

    def about(self, directory: str, file: str) -> tuple[str, list[Row]]:
        """A file's name in the project, or its absolute one if it is outside, and its rows."""
        given = os.path.join(directory, os.path.expanduser(file.replace("\\", "/")))
        # A link to a file counts under its own name and under its target's.
        folder, name = os.path.split(os.path.abspath(given))
        names = [os.path.join(os.path.realpath(folder), name), os.path.join(folder, name)]
        names += [os.path.realpath(names[0])] if os.path.islink(names[0]) else []
        places = [self._place(path) for path in dict.fromkeys(names)]
        rows = {row.line: row for top, inner in places for row in self._matching(top, inner)}
        return next((inner for top, inner in places if top), places[0][1]), list(rows.values())

    def _place(self, path: str) -> tuple[str, str]:
        """The checkout that holds a file and the rest of its path, or "" and the whole path."""
        # A worktree may lie inside the main checkout.
        for top in sorted(self.checkouts, key=len, reverse=True):
            if os.path.normcase(path).startswith(os.path.normcase(os.path.join(top, ""))):
                return os.path.join(top, ""), path[len(top) :].replace("\\", "/").lstrip("/")
        return "", path.replace("\\", "/")

    def _matching(self, top: str, inner: str) -> Iterator[Row]:
        def exists(path: str) -> bool:
            return os.path.isfile(top + path)

        for clue in sorted(path_rules.clues(inner)):
            for line in self._starting(f"{clue}\t".encode("utf-8", "replace")):
                _, *rule, topic = line.decode().split("\t")
                is_absolute = rule[1] == path_rules.ABSOLUTE
                path = top + inner if is_absolute else inner
                if (top or is_absolute) and path_rules.matches(rule, path, exists):
                    yield Row(rule, topic)

    def _starting(self, prefix: bytes) -> Iterator[bytes]:
        """The lines with this prefix, by binary search."""
        lines, low, high = self.lines, 0, len(self.lines)
        while low < high:
            start = lines.rfind(b"\n", 0, (low + high) // 2) + 1
            end = lines.index(b"\n", start)
            low, high = (end + 1, high) if lines[start:end] < prefix else (low, start)
        while lines.startswith(prefix, low):
            end = lines.index(b"\n", low)
            yield lines[low:end]
            low = end + 1


def stamp(path: str) -> int:
    """Changes when a file is written, and when a folder gains, loses or replaces an entry."""
    try:
        status = os.stat(path)
    except OSError:
        return 0
    # SQLite's readers make and remove an empty log.
    is_empty_log = path.endswith("-wal") and not status.st_size
    return 0 if is_empty_log else hash((status.st_mtime_ns, status.st_size, status.st_ino))


def save(home: str, directory: str, table: Table, stamps: dict[str, int]) -> None:
    path, now = _path(home, directory), time.time()
    header = {"checkouts": table.checkouts, "state": table.state, "stamps": stamps}
    first_line = json.dumps({**header, "time": now, "size": len(table.lines)})
    disk.replace(path, f"{first_line}\n".encode() + table.lines, durable=False, mode=0o600)
    # Another hook may rename its temporary file meanwhile.
    with suppress(FileNotFoundError), os.scandir(os.path.dirname(path)) as entries:
        for old in [entry.path for entry in entries if entry.stat().st_mtime < now - KEEP_SECONDS]:
            disk.remove(old)


def load(home: str, directory: str) -> Table | None:
    """The saved table, unless it is missing, damaged or outdated."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        with open(_path(home, directory), "rb") as file:
            header, lines = json.loads(file.readline()), file.read()
        now, then = time.time(), header["time"]
        if (
            len(lines) == header["size"]
            and 0 <= now - then < KEEP_SECONDS
            and time.localtime(now)[:3] == time.localtime(then)[:3]  # topics expire at midnight
            and all(stamp(path) == known for path, known in header["stamps"].items())
        ):
            return Table(header["checkouts"], lines, header["state"])
    return None


def is_quiet(home: str, directory: str, session: str, files: Iterable[str]) -> bool:
    """Whether it is certain that these files bring the session nothing new."""
    if not (table := load(home, directory)):
        return False
    keys = {row.key for file in files for row in table.about(directory, file)[1]}
    state = disk.key(session).join(table.state)
    return not keys or keys <= set(disk.load_json(state).get("files", ()))


def _path(home: str, directory: str) -> str:
    return os.path.join(home, "gitmem", *FILE_TABLES, disk.key(os.path.abspath(directory)))
