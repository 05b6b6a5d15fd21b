"""Finds what a path holds, and hands each file to its reader."""

import os
from collections.abc import Iterator
from contextlib import suppress

from gitmem.archive import filters
from gitmem.errors import InvalidInput, NotFound
from gitmem.formats import conversation, header, text, times, topic
from gitmem.home import discovery, placement
from gitmem.home.project import Home, Project
from gitmem.importers import memory_db, transcripts
from gitmem.importers.batch import Batch, Note

MAX_BYTES = 256 << 20
_MARKDOWN = (".md", ".markdown")
_SOURCES = "Give a memory.json or its export, Markdown notes, or Claude Code or Codex transcripts."


def read(batch: Batch, path: str, home: Home) -> None:
    """Read a file, or a folder. In a folder, a file that cannot be read is skipped and named."""
    path = os.path.abspath(os.path.expanduser(path))
    if os.path.isfile(path):
        _check_size(path, os.path.getsize(path))
        batch.progress(f"Reading {os.path.basename(path)}")
        return _read_file(batch, path, os.path.basename(path))
    if not os.path.isdir(path):
        raise NotFound(f"There is no file or folder {path}.", _SOURCES)
    # Of a project's folder, its memory is meant and not its README.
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
    # Claude Code's folder for a project has the transcripts, and the notes under `memory`.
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
            batch.skip(name, str(error).replace(f"{name} ", "it ", 1).rstrip("."))
        _drop_repeats(batch, count, earlier)
    return None


def _drop_repeats(batch: Batch, start: int, earlier: set[tuple[str, float]]) -> None:
    """Two exports overlap, and so do an archive and the `memory.json` that it took in."""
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
        if lower.startswith(".git") or lower == transcripts.CODEX_INDEX:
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
    ending, count = os.path.splitext(name)[1].lower(), len(batch.found)
    try:
        if ending in _MARKDOWN:
            _read_markdown(batch, path, name[: -len(ending)] + ".md")
        elif ending == ".jsonl":
            transcripts.read(batch, path, name)
        else:
            memory_db.read(batch, path, name)
    except OSError as error:
        del batch.found[count:]
        raise InvalidInput(f"{name} cannot be read: {error.strerror}.") from error
    except InvalidInput as error:
        del batch.found[count:]
        if ending in (*_MARKDOWN, ".jsonl", ".json"):
            raise
        raise InvalidInput(f"{name} is of no kind that gitmem imports.", _SOURCES) from error


def _read_markdown(batch: Batch, path: str, name: str) -> None:
    with open(path, "rb") as file:
        content = text.decode(file.read(), name)
    # A conversation from another archive is no note.
    if "session:" in content[:200]:
        with suppress(InvalidInput):
            if (talk := conversation.parse(content)).exchanges:
                return _add_conversation(batch, name, talk)
    topic.check(content, name)
    batch.notes.append(Note(name, content, _stated_time(content) or os.path.getmtime(path)))
    return None


def _add_conversation(batch: Batch, name: str, talk: conversation.Conversation) -> None:
    titles = batch.titles.setdefault(talk.session, [])
    titles += [(filters.clean_title(title), at) for title, at in talk.titles]
    for key, time, *parts in talk.exchanges:
        exchange = conversation.Exchange(key, time, *map(batch.clean, parts))
        batch.add(f"{name} ({key})", exchange, talk.session, talk.harness)


def _stated_time(content: str) -> float | None:
    """Claude Code notes when it wrote a file, which unlike the file's own time survives a copy."""
    rows = text.lines(content[: 2 * header.MAX_BYTES])
    start, end = header.find(rows, ("name", "description", "metadata")) or (0, None)
    with suppress(InvalidInput, ValueError, LookupError, TypeError):
        if end is not None:
            return times.span(str(header.load(rows[start + 1 : end], 1)["metadata"]["modified"]))[0]
    return None
