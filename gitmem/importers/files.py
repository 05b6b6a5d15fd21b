"""Lists the files under a path, and passes each to the reader for its source."""

import os
from collections.abc import Iterator

from gitmem.archive import filters
from gitmem.errors import InvalidInput, NotFound
from gitmem.home import discovery, placement
from gitmem.home.project import Home, Project
from gitmem.importers import markdown, memory_db, transcript
from gitmem.importers.batch import Batch
from gitmem.importers.claude_code import ClaudeCode
from gitmem.importers.codex import Codex

MAX_BYTES = 256 << 20
_MARKDOWN = (".md", ".markdown")
TRANSCRIPTS: dict[str, type[transcript.Transcript]] = {
    reader.HARNESS: reader for reader in (ClaudeCode, Codex)
}
HARNESS_TITLES = " or ".join(reader.TITLE for reader in TRANSCRIPTS.values())
_SIDE_FILES = {name for reader in TRANSCRIPTS.values() for name in reader.SIDE_FILES}
_SOURCES = f"Give a memory.json or its export, Markdown notes, or {HARNESS_TITLES} transcripts."


def read(batch: Batch, path: str, home: Home) -> None:
    """Read a file, or a folder. In a folder, a file that cannot be read is skipped and named."""
    path = os.path.abspath(os.path.expanduser(path))
    if os.path.isfile(path):
        _check_size(path, os.path.getsize(path))
        batch.progress(f"Reading {os.path.basename(path)}")
        _read_file(batch, path, os.path.basename(path))
        return
    if not os.path.isdir(path):
        raise NotFound(f"There is no file or folder {path}.", _SOURCES)
    # For a project's folder, import its roots, not other Markdown such as its README.
    own = [discovery.root_dir(path, scope) for scope in discovery.ROOT_FOLDERS]
    if placement.has_root(home.dir, real := os.path.realpath(path), ""):
        own = [root.dir for root in Project(real, home).roots() if root.owner]
    folders = list(filter(os.path.isdir, own)) or [path]
    files, size = {}, 0
    for name, place in (found for each in folders for found in _walk(batch, each, "")):
        files[name] = place
        _check_size(path, size := size + os.path.getsize(place))
    if not files:
        raise InvalidInput(f"{path} has nothing to import.", _SOURCES)
    # A harness's folder for a project holds its transcripts, with its notes under `memory/`.
    has_transcripts = any(name.lower().endswith(".jsonl") for name in files)
    notes = "memory/" if has_transcripts and any("/memory/" in f"/{n}" for n in files) else ""
    earlier: set[tuple[str, float]] = set()
    for number, (name, place) in enumerate(files.items()):
        count = len(batch.found)
        if number % 500 == 0:
            batch.progress(f"Reading file {number + 1:,} of {len(files):,}")
        try:
            if name.lower().endswith(_MARKDOWN) and not name.startswith(notes):
                raise InvalidInput(f"beside transcripts, only the folder's own {notes} has notes")
            _read_file(batch, place, name.removeprefix(notes))
        except InvalidInput as error:
            del batch.found[count:]
            batch.skip(name, str(error).replace(f"{name} ", "it ", 1).rstrip("."))
        _drop_repeats(batch, count, earlier)


def _drop_repeats(batch: Batch, start: int, earlier: set[tuple[str, float]]) -> None:
    """Skip the exchanges that an earlier file had too, as happens when two exports overlap."""
    new = batch.found[start:]
    batch.found[start:] = [each for each in new if (each.id, each.time) not in earlier]
    for each in new:
        if (each.id, each.time) in earlier:
            batch.skip(each.item, "an earlier file has it")
    earlier.update((each.id, each.time) for each in new)


def _walk(batch: Batch, folder: str, prefix: str) -> Iterator[tuple[str, str]]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        batch.skip(prefix or folder, f"it cannot be read: {error.strerror}")
        return
    for entry in entries:
        name, lower = prefix + entry.name, entry.name.lower()
        known = lower.endswith((*_MARKDOWN, ".jsonl", "memory.json")) or (
            lower.startswith("memory-db-export") and lower.endswith(".json")
        )
        if lower.startswith(".git") or lower in _SIDE_FILES:
            continue
        if lower.startswith(".") or lower == "node_modules":
            batch.skip(name, "hidden files and installed packages are not read")
        elif entry.is_symlink():
            batch.skip(name, "it is a symbolic link")
        elif entry.is_dir():
            yield from _walk(batch, entry.path, f"{name}/")
        elif known and entry.is_file():
            yield name, entry.path
        else:
            batch.skip(name, "it is not Markdown, a transcript or dsh-memory-db's data")


def _check_size(path: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InvalidInput(
            f"{path} is over an import's limit of {MAX_BYTES >> 20} MiB.", "Import it in parts."
        )


def _read_file(batch: Batch, path: str, name: str) -> None:
    ending = os.path.splitext(name)[1].lower()
    try:
        if ending in _MARKDOWN:
            markdown.read(batch, path, name[: -len(ending)] + ".md")
        elif ending == ".jsonl":
            _read_transcript(batch, path, name)
        else:
            memory_db.read(batch, path, name)
    except OSError as error:
        raise InvalidInput(f"{name} cannot be read: {error.strerror}.") from error
    except InvalidInput as error:
        if ending in (*_MARKDOWN, ".jsonl", ".json"):
            raise
        raise InvalidInput(f"{name} is of no kind that gitmem imports.", _SOURCES) from error


def _read_transcript(batch: Batch, path: str, name: str) -> None:
    """Read the file with the first reader that recognises one of its rows."""
    readers = [reader(batch, path, name) for reader in TRANSCRIPTS.values()]
    for _, data in transcript.numbered_lines(path):
        for reader in readers:
            try:
                if not (identity := reader.identify(transcript.parse_row(data))):
                    continue
                session, folder = filters.storable(identity[0]), str(identity[1] or "")
            except transcript.ROW_ERRORS:
                continue
            return reader.read(session, folder)
    raise InvalidInput(f"{name} is not a {HARNESS_TITLES} transcript in UTF-8.")
