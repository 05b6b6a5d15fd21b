"""Markdown files: notes, and conversations from another gitmem archive."""

import os
from contextlib import suppress

from gitmem.errors import InvalidInput
from gitmem.formats import conversation, front_matter, text, times, topic
from gitmem.importers.batch import Batch, Note


def read(batch: Batch, path: str, name: str) -> None:
    """Add the file to the batch, as exchanges if it is a conversation and otherwise as a note."""
    with open(path, "rb") as file:
        content = text.decode(file.read(), name)
    if "session:" in content[:200]:
        with suppress(InvalidInput):
            if (parsed := conversation.parse(content)).exchanges:
                batch.add_titles(parsed.session, parsed.titles)
                for key, time, *parts in parsed.exchanges:
                    exchange = conversation.Exchange(key, time, *map(batch.clean, parts))
                    batch.add(f"{name} ({key})", exchange, parsed.session, parsed.harness)
                return
    topic.check(content, name)
    batch.notes.append(Note(name, content, _front_matter_time(content) or os.path.getmtime(path)))


def _front_matter_time(content: str) -> float | None:
    """The time in the front matter's `metadata.modified`. Unlike the mtime, it survives a copy."""
    rows = text.lines(content[: 2 * front_matter.MAX_BYTES])
    start, end = front_matter.find(rows, ("name", "description", "metadata")) or (0, None)
    with suppress(InvalidInput, ValueError, LookupError, TypeError):
        if end is not None:
            modified = front_matter.load(rows[start + 1 : end], 1)["metadata"]["modified"]
            return times.span(str(modified))[0]
    return None
