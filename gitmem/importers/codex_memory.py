"""Codex's own memory: one file for all projects, with a block for each group of tasks.

A model writes that file, so it is parsed loosely.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from gitmem.formats import text
from gitmem.formats.redact import redact
from gitmem.home import disk
from gitmem.importers.batch import Note
from gitmem.importers.transcript import parse_time
from gitmem.llm.codex.session_route import user_folder

FILE = "MEMORY.md"
_GROUP = re.compile(r"(?i)# +Task Group *[:：] *(.*)")
# These sections only help Codex to find its own files.
_LOOKUP_SECTIONS = ("rollout_summary_files", "keywords")
_TASK_TAGS = re.compile(r"(?: ?\[Tasks? \d[^\]]*\])+(?=\.?\s*$)")
_MAX_NAME_CHARS = 50


def path() -> str:
    return os.path.join(user_folder(os.environ), "memories", FILE)


def is_in(folder: str) -> bool:
    content = ""
    with suppress(OSError):  # reading it as a note names the error
        content = text.decode_lenient(disk.read(os.path.join(folder, FILE)))
    return any(map(_GROUP.match, text.lines(content)))


def notes(file: str) -> list[Note]:
    """A topic for each group, with the folders that it applies to."""
    groups: list[tuple[str, list[str]]] = []
    with open(file, "rb") as opened:
        for row in text.lines(text.decode(opened.read(), file)):
            if start := _GROUP.match(row):
                groups.append((start[1].strip(), []))
            elif groups:
                groups[-1][1].append(row)
    found: dict[tuple[str, tuple[str, ...]], Note] = {}
    for title, rows in groups:
        words = re.sub(r"[\W_]+", "-", redact(title).text.lower())
        name = f"{words[:_MAX_NAME_CHARS].strip('-') or 'task-group'}.md"
        folders = tuple(dict.fromkeys(_folders(rows)))
        content = re.sub(r"\n{3,}", "\n\n", "\n".join([f"# {title}", "", *_facts(rows)])).strip()
        if earlier := found.get((name, folders)):
            content = f"{earlier.text}\n{content}"
        time = _last_update(rows) or os.path.getmtime(file)
        found[name, folders] = Note(name, f"{content}\n", time, folders)
    return list(found.values())


def _facts(rows: Sequence[str]) -> Iterator[str]:
    is_lookup = False
    for row in rows:
        level, words = text.heading(row)
        if level:
            is_lookup = words.lower() in _LOOKUP_SECTIONS
        if row.lower().startswith("applies_to"):
            yield row.partition("reuse_rule=")[2]
        elif not is_lookup:
            yield _TASK_TAGS.sub("", re.sub(r"(?i)^scope: *", "", row))


def _folders(rows: Sequence[str]) -> Iterator[str]:
    """The paths in a line such as `applies_to: cwd=/a and /b (main branch); reuse_rule=...`."""
    line = next((row for row in rows if row.lower().startswith("applies_to")), "")
    for piece in re.split(r"[,;`，；]|cwd=| (?:and|or|plus) ", line.partition("reuse_rule")[0]):
        folder = os.path.expanduser(piece.strip(" \"'").removeprefix("\\\\?\\"))
        if re.match(r"/|[A-Za-z]:[\\/]", folder):
            # A path may hold spaces, and a remark may follow it.
            starts = (folder.rsplit(" ", count)[0] for count in range(folder.count(" ") + 1))
            yield next(filter(os.path.isdir, starts), folder)


def _last_update(rows: Sequence[str]) -> float:
    times = [0.0]
    for written in re.findall(r"updated_at=([\w:.+-]+)", "\n".join(rows)):
        with suppress(ValueError):
            times.append(parse_time(written))
    return max(times)
