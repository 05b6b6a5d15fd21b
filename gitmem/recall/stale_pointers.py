"""Pointers that repeat what their topic no longer says, since it was edited outside gitmem."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from gitmem.errors import GitmemError
from gitmem.formats import names, pointers, topic
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.recall import sources

_VERSIONS = 20


def refreshed(project: Project, root: Root, lines: Mapping[str, str]) -> dict[str, str]:
    """Given pointers by their topic's path, a new line for each one that is stale."""
    found, doubtful = {}, {}
    for path, line in lines.items():
        with suppress(GitmemError):
            text = root.read(path) or ""
            # Most summaries are a line of their topic, and those need no parsing.
            if "~~" not in text and f"{line.partition(' — ')[2]}\n" in f"{text}\n":
                continue
            if not (pointer := pointers.parse_line(line)):
                continue
            if sources.is_struck_in(pointer.summary, text):
                found[path] = pointers.derive(path, sources.read(project, root, path) or "")
            elif pointer.summary != topic.summary(text):
                doubtful[path] = text
    with suppress(GitmemError):
        for path, old in _earlier_texts(root, doubtful) if doubtful else ():
            # A summary that a person or an agent wrote was never derived, and so stays.
            if path not in found and _with_summary(lines[path], old) == lines[path]:
                found[path] = _with_summary(lines[path], sources.read(project, root, path) or "")
    return {path: line for path, line in found.items() if line != lines[path]}


def _with_summary(line: str, text: str) -> str:
    """The pointer with the summary that gitmem would derive from `text`."""
    pointer = pointers.parse_line(line)
    derived = pointer and pointers.parse_line(pointers.derive(pointer.path, text))
    return pointers.render(pointer._replace(summary=derived.summary)) if pointer and derived else ""


def _earlier_texts(root: Root, texts: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """The last versions of those of these topics that were edited outside gitmem."""
    from gitmem.store.history.cache import History
    from gitmem.store.history.renames import recent_versions

    if not History(root).catch_up_briefly():
        return
    for path, edits in recent_versions(root, list(texts), _VERSIONS).items():
        is_committed = edits[0].new == names.blob_id(texts[path])
        if not is_committed or any(edit.op == "edit" and edit.old for edit in edits):
            from gitmem.store.git import objects

            for edit in edits:
                with objects.opened(edit.root) as store:
                    yield path, store.text(edit.new, edit.path) or ""
