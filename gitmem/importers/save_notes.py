"""Saves imported Markdown in a root, without overwriting anything."""

import time
from collections import Counter
from collections.abc import Sequence

from gitmem.errors import InvalidInput
from gitmem.formats import daily, names, pointers, profile, text, topic
from gitmem.formats.redact import redact
from gitmem.importers.batch import ALREADY_THERE, Note, Skipped, shown
from gitmem.store.write.draft import Draft

# The topic for the lines of an imported MEMORY.md that are not pointers.
INDEX_NOTES = "index-notes.md"


def save_notes(draft: Draft, notes: Sequence[Note]) -> tuple[list[str], list[Skipped]]:
    """Write the notes and their pointers. Returns the changed paths, and the skipped notes."""
    index = "\n".join(note.text for note in notes if _is_index(note))
    given: dict[str, list[str]] = {}
    for line in text.lines(draft.redact(index)):
        if pointer := pointers.parse_line(line):
            given.setdefault(names.fold(pointer.path), []).append(line)
    notes = [note for note in notes if not _is_index(note)] + [
        note._replace(text=index) for note in notes if _is_index(note)
    ][:1]
    lengthened = 0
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
            if kind == "topic":
                its_pointers = given.get(names.fold(path), [])
                line = pointers.derive(path, redact(content).text, (its_pointers or [""])[-1])
                left_out = _left_out_of(line, its_pointers, content)
                _put_topic(draft, path, content, left_out)
                lines[path] = line
                lengthened += bool(left_out)
            else:
                put = {"daily": _put_log, "profile": _put_profile}.get(kind, _put_topic)
                put(draft, path, content)
        except InvalidInput as error:
            skipped.append(Skipped(shown(note.path), shown(str(error))))
            continue
        added.append(path)
        if is_new:
            draft.keep_date(path, note.time)
    if lengthened:
        draft.warnings.append(
            f"A topic gets one pointer of at most {pointers.MAX_CHARS} characters. "
            f"Text that did not fit is at the end of {text.counted(lengthened, 'topic')}."
        )
    if lines:
        draft.write(names.INDEX, pointers.assign(draft.read(names.INDEX), lines))
    imported = {names.fold(note.path) for note in notes}
    dangling = (f"the pointer to {path}" for path in given if path not in imported)
    return added, skipped + [Skipped(shown(item), "it has no file") for item in dangling]


def _is_index(note: Note) -> bool:
    return note.path.lower() == names.INDEX.lower()


def _left_out_of(line: str, given: Sequence[str], content: str) -> list[str]:
    """What a topic's given pointers say that neither its new pointer nor its own text does."""
    kept = text.one_line(" ".join([*(pointers.parse_line(line) or ()), content]))
    parsed = filter(None, map(pointers.parse_line, given))
    parts = (part for pointer in parsed for part in (pointer.title, pointer.summary))
    return [part for part in dict.fromkeys(parts) if text.one_line(part) not in kept]


def _put_topic(draft: Draft, path: str, content: str, more: Sequence[str] = ()) -> None:
    """Write a new topic, with `more` paragraphs at its end."""
    bare = content
    if more:
        content = text.extend(content, [row for paragraph in more for row in ("", paragraph)])
    if (before := draft.read(path)) is not None:
        ours, theirs, theirs_bare = (
            text.lines(topic.without_cues(each))
            for each in (before, redact(content).text, redact(bare).text)
        )
        if ours == theirs:
            raise InvalidInput(ALREADY_THERE)
        if ours != theirs_bare:
            raise InvalidInput(f"{path} exists, with another text")
        content = text.extend(before, text.lines(content)[len(text.lines(bare)) :])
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
