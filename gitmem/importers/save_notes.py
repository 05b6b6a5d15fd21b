"""Saves imported Markdown in a root, without overwriting anything."""

import time
from collections import Counter
from collections.abc import Sequence

from gitmem.errors import InvalidInput
from gitmem.formats import daily, names, pointers, profile, text
from gitmem.formats.redact import redact
from gitmem.importers.batch import ALREADY_THERE, Note, Skipped, shown
from gitmem.store.write.draft import Draft

# The topic for the lines of an imported MEMORY.md that are not pointers.
INDEX_NOTES = "index-notes.md"


def save_notes(draft: Draft, notes: Sequence[Note]) -> tuple[list[str], list[Skipped]]:
    """Write the notes and their pointers. Returns the changed paths, and the skipped notes."""
    index = next((note.text for note in notes if note.path.lower() == names.INDEX.lower()), "")
    given = {names.fold(path): line for path, line in pointers.by_path(draft.redact(index)).items()}
    added, skipped = [], []
    lines: dict[str, str | None] = {}
    for note in notes:
        try:
            path = names.file_path(note.path)
            kind, content = names.kind(path), note.text
            if kind == "index":
                path, kind, content = INDEX_NOTES, "topic", _without_pointers(content)
                if not content:
                    continue
            is_new = not draft.has(path)
            {"daily": _put_log, "profile": _put_profile}.get(kind, _put_topic)(draft, path, content)
        except InvalidInput as error:
            skipped.append(Skipped(shown(note.path), shown(str(error))))
            continue
        added.append(path)
        if is_new:
            draft.keep_date(path, note.time)
        if kind == "topic":
            lines[path] = pointers.derive(path, draft.read(path) or "", given.get(names.fold(path)))
    if lines:
        draft.write(names.INDEX, pointers.assign(draft.read(names.INDEX), lines))
    imported = {names.fold(note.path) for note in notes}
    dangling = (f"the pointer to {path}" for path in given if path not in imported)
    return added, skipped + [Skipped(shown(item), "it has no file") for item in dangling]


def _put_topic(draft: Draft, path: str, content: str) -> None:
    if (before := draft.read(path)) is not None:
        same = text.lines(before) == text.lines(redact(content).text)
        raise InvalidInput(ALREADY_THERE if same else f"{path} exists, with another text")
    if not content.strip(f"{text.BOM} \t\r\n"):
        raise InvalidInput("it is empty")
    if redact(path).kinds:
        raise InvalidInput("its name looks like a secret")
    names.topic_path(path)
    draft.write(path, content)


def _put_log(draft: Draft, path: str, content: str) -> None:
    if draft.root.is_global:
        raise InvalidInput("daily logs belong to a project")
    log = draft.read(path)
    new = Counter(daily.entries(draft.redact(content))) - Counter(daily.entries(log))
    if not new:
        raise InvalidInput(ALREADY_THERE if log else "it is empty")
    if log is not None:
        content = log
        for entry in new.elements():
            content = daily.append(content, path, entry)
    draft.write(path, content)


def _put_profile(draft: Draft, path: str, content: str) -> None:
    if not draft.root.is_global:
        raise InvalidInput("a profile needs --scope global")
    before, theirs = draft.read(path), profile.parse(draft.redact(content)).sections
    if not any(theirs.values()):
        raise InvalidInput("it has no lines in a profile's sections")
    both = {name: [*ours, *theirs[name]] for name, ours in profile.parse(before).sections.items()}
    after = content if before is None else profile.update(before, both, time.time())
    if after is None:
        raise InvalidInput(ALREADY_THERE)
    draft.write(path, after)


def _without_pointers(index: str) -> str:
    """The lines of an index that are not pointers, or "" if they are only headings."""
    rows = [row for row in text.lines(index) if not pointers.parse_line(row)]
    has_text = any(row.strip() and not (text.heading(row)[0] or text.is_rule(row)) for row in rows)
    return "\n".join(rows).strip("\n") + "\n" if has_text else ""
