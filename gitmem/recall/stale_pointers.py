"""Pointers that repeat what their topic no longer says, since it was edited outside gitmem."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from gitmem.errors import GitmemError
from gitmem.formats import names, pointers, topic
from gitmem.formats.private import without_private
from gitmem.home import disk, sessions
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.recall import sources

_VERSIONS = 20
_MAX_KNOWN = 1000


def refreshed(project: Project, root: Root, lines: Mapping[str, str]) -> dict[str, str]:
    """Given pointers by their topic's path, a new line for each one that is stale."""
    found, doubtful = {}, {}
    for path, line in lines.items():
        with suppress(GitmemError):
            text = without_private(whole := root.read(path) or "")
            # Most summaries are a line of their topic, and those need no parsing.
            summary, padded = line.partition(" — ")[2], f"\n{text}\n"
            if f"\n{summary}\n" in padded or f"\n- {summary}\n" in padded:
                continue
            if not (pointer := pointers.parse_line(line)):
                continue
            if sources.is_struck_in(pointer.summary, text):
                found[path] = pointers.derive(path, sources.read(project, root, path) or "")
            elif pointer.summary != topic.summary(text):
                doubtful[path] = whole
    with suppress(GitmemError, OSError):
        for path in _derived(project, root, lines, doubtful) if doubtful else ():
            found[path] = _with_summary(lines[path], sources.read(project, root, path) or "")
    return {path: line for path, line in found.items() if line != lines[path]}


def _derived(
    project: Project, root: Root, lines: Mapping[str, str], texts: Mapping[str, str]
) -> Iterator[str]:
    """The hand-edited topics whose summary came from an earlier version, and not from a writer."""
    from gitmem.store.history.cache import History
    from gitmem.store.history.renames import recent_versions

    if not History(root).catch_up_briefly():
        return
    # Reading old versions is slow, and the answer for a pointer never changes.
    known = sessions.load(project, root.scope, sessions.SUMMARIES_PART)
    count = len(known)
    for path, edits in recent_versions(root, list(texts), _VERSIONS).items():
        is_committed = edits[0].new == names.blob_id(texts[path])
        if is_committed and not any(edit.op == "edit" and edit.old for edit in edits):
            continue
        if (key := disk.key(line := lines[path])) not in known:
            known[key] = any(_with_summary(line, _text(it.root, it.new)) == line for it in edits)
        if known[key]:
            yield path
    if len(known) > count:
        kept = dict(list(known.items())[-_MAX_KNOWN:])
        sessions.save(project, root.scope, sessions.SUMMARIES_PART, kept)


def _text(root: Root, blob: str | None) -> str:
    from gitmem.store.git import objects

    with objects.opened(root) as store:
        return store.lenient_text(blob) if blob else ""


def _with_summary(line: str, text: str) -> str:
    """The pointer with the summary that gitmem would derive from `text`."""
    pointer = pointers.parse_line(line)
    derived = pointer and pointers.parse_line(pointers.derive(pointer.path, text))
    return pointers.render(pointer._replace(summary=derived.summary)) if pointer and derived else ""
