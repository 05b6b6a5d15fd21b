"""Lists the files under a path, and passes each to the reader for its source."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatch

from gitmem.archive import filters
from gitmem.errors import InvalidInput, NotFound
from gitmem.home import discovery, placement
from gitmem.home.project import Home, Project
from gitmem.importers import codex_memory, cursor, markdown, memory_db, transcript
from gitmem.importers.batch import NO_TURNS, Batch
from gitmem.importers.claude_code import ClaudeCode
from gitmem.importers.codex import Codex
from gitmem.importers.copilot import Copilot
from gitmem.importers.dsh import Dsh
from gitmem.importers.gemini import Gemini
from gitmem.importers.opencode import OpenCode
from gitmem.importers.qwen import Qwen
from gitmem.importers.transcript import Stored, Transcript

MAX_BYTES = 256 << 20
_MARKDOWN = (".md", ".markdown")
_READERS = (ClaudeCode, Codex, Gemini, Dsh, OpenCode, Copilot, Qwen)
TRANSCRIPTS: dict[str, type[Transcript]] = {reader.HARNESS: reader for reader in _READERS}
_SIDE_FILES = {name for reader in _READERS for name in reader.SIDE_FILES}
_SOURCES = "Give a memory.json or its export, Markdown notes, Cursor's rules or transcripts."


def read(batch: Batch, path: str, home: Home) -> None:
    """Read a file, or a folder. In a folder, a file that cannot be read is skipped and named."""
    path = os.path.abspath(os.path.expanduser(path))
    if os.path.isfile(path):
        check_size(path, os.path.getsize(path))
        batch.progress(f"Reading {os.path.basename(path)}")
        with _reading(name := os.path.basename(path)):
            _read_file(batch, path, name)
        return
    if not os.path.isdir(path):
        raise NotFound(f"There is no file or folder {path}.", _SOURCES)
    # For a project's folder, import its roots, not other Markdown such as its README.
    own = [discovery.root_dir(path, scope) for scope in discovery.ROOT_FOLDERS]
    if placement.has_root(home.dir, real := os.path.realpath(path), ""):
        own = [root.dir for root in Project(real, home).roots() if root.owner]
    folders = list(filter(os.path.isdir, own)) or [path]
    files, size = {}, 0
    for name, place in (found for each in folders for found in walk(batch, each, "")):
        files[name] = place
        check_size(path, size := size + os.path.getsize(place))
    if not files:
        raise InvalidInput(f"{path} has nothing to import.", _SOURCES)
    # A harness's folder for a project holds its transcripts, with its notes under `memory/`.
    has_transcripts = any(map(_is_transcript, files))
    notes = "memory/" if has_transcripts and any("/memory/" in f"/{n}" for n in files) else ""
    if codex_memory.is_in(path):  # its other files are the raw input for this one
        files = {name: place for name, place in files.items() if name == codex_memory.FILE}
    earlier: set[tuple[str, float]] = set()
    for number, (name, place) in enumerate(files.items()):
        count = len(batch.found)
        if number % 500 == 0:
            batch.progress(f"Reading file {number + 1:,} of {len(files):,}")
        with skipping(batch, name):
            if name.lower().endswith(_MARKDOWN) and not name.startswith(notes):
                raise InvalidInput(f"beside transcripts, only the folder's own {notes} has notes")
            _read_file(batch, place, name.removeprefix(notes))
        _drop_repeats(batch, count, earlier)


@contextmanager
def skipping(batch: Batch, name: str) -> Iterator[None]:
    """If a file cannot be read, name it, drop what it has added, and go on."""
    count = len(batch.found)
    try:
        with _reading(name):
            yield
    except InvalidInput as error:
        del batch.found[count:]
        batch.skip(name, str(error).replace(f"{name} ", "it ", 1).rstrip("."))


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInput(f"{name} cannot be read: {error.strerror}.") from error
    except sqlite3.Error as error:
        raise InvalidInput(f"{name} cannot be read: {error}.") from error


def _drop_repeats(batch: Batch, start: int, earlier: set[tuple[str, float]]) -> None:
    """Skip the exchanges that an earlier file had too, as an archive and its memory.json do."""
    new = batch.found[start:]
    if any(each.export for each in new):  # it may correct the earlier file, so it is saved after it
        return
    batch.found[start:] = [each for each in new if (each.id, each.time) not in earlier]
    for each in new:
        if (each.id, each.time) in earlier:
            batch.skip(each.item, "an earlier file has it")
    earlier.update((each.id, each.time) for each in new)


def walk(batch: Batch, folder: str, prefix: str) -> Iterator[tuple[str, str]]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        batch.skip(prefix or folder, f"it cannot be read: {error.strerror}")
        return
    for entry in entries:
        name, lower = prefix + entry.name, entry.name.lower()
        known = (
            lower.endswith((*_MARKDOWN, cursor.ENDING, "memory.json"))
            or fnmatch(lower, "memory-db-export*.json")
            or _is_transcript(lower)
        )
        if lower.startswith(".git") or lower in _SIDE_FILES:
            continue
        if lower.startswith(".") or lower == "node_modules":
            batch.skip(name, "hidden files and installed packages are not read")
        elif entry.is_symlink():
            batch.skip(name, "it is a symbolic link")
        elif entry.is_dir():
            yield from walk(batch, entry.path, f"{name}/")
        elif known and entry.is_file():
            yield name, entry.path
        else:
            batch.skip(name, "it is not Markdown, a transcript or dsh-memory-db's data")


def check_size(path: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InvalidInput(
            f"{path} is over an import's limit of {MAX_BYTES >> 20} MiB.", "Import it in parts."
        )


def _read_file(batch: Batch, path: str, name: str) -> None:
    stem, ending = os.path.splitext(name)
    if os.path.basename(path) == codex_memory.FILE and codex_memory.is_in(os.path.dirname(path)):
        batch.notes += codex_memory.notes(path)
    elif ending.lower() in _MARKDOWN:
        markdown.read(batch, path, f"{stem}.md")
    elif ending.lower() == cursor.ENDING:
        cursor.read(batch, path, f"{stem}.md")
    elif _is_transcript(name):
        if not (sessions := sessions_in(path, name)):
            batch.skip(name, NO_TURNS)
        for stored in sessions:
            stored.read(batch, name)
    else:
        try:
            memory_db.read(batch, path, name)
        except InvalidInput as error:
            if ending.lower() == ".json":
                raise
            raise InvalidInput(f"{name} is of no kind that gitmem imports.", _SOURCES) from error


def _is_transcript(name: str) -> bool:
    return name.lower().endswith(transcript.ENDINGS) or _whole_file_reader(name) is not None


def _whole_file_reader(path: str) -> type[Transcript] | None:
    name = os.path.basename(path).lower()
    return next((it for it in _READERS if any(fnmatch(name, p) for p in it.WHOLE_FILES)), None)


def sessions_in(
    path: str, name: str, readers: Sequence[type[Transcript]] = _READERS
) -> list[Stored]:
    """The sessions in a file. Of JSON Lines, only the rows up to the first known one are read."""

    def stored(reader: type[Transcript], session: str, folder: str | None) -> Stored:
        return Stored(reader, path, filters.storable(session), str(folder or ""))

    if whole := _whole_file_reader(path):
        try:
            return [stored(whole, *identity) for identity in whole.sessions_in(path)]
        except transcript.ROW_ERRORS:
            raise InvalidInput(f"{name} is not a {whole.TITLE} transcript in UTF-8.") from None
    is_empty, has_side_rows, has_json = True, False, False
    for _, data in transcript.numbered_lines(path):
        is_empty = False
        with suppress(*transcript.ROW_ERRORS):
            row, has_json = transcript.parse_row(data), True
            for reader in readers:
                if identity := reader.identify(row, path):
                    return [stored(reader, *identity)]
                has_side_rows = has_side_rows or reader.is_side_row(row)
    if is_empty or has_side_rows:
        return []
    if has_json:
        raise InvalidInput(f"{name} is not a transcript of any harness that gitmem knows.")
    raise InvalidInput(f"{name} is not a transcript: it has no line of JSON in UTF-8.")
