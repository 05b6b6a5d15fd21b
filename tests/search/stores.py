"""Roots as plain folders, filled by hand."""

import os
from pathlib import Path

from gitmem.formats import conversation
from gitmem.search import find

LONG_AGO = 1_600_000_000


def put(root, path, text, time=None):
    file = Path(root.dir, path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    if time:
        os.utime(file, (time, time))
    return file


def talk(root, session, *turns, time=LONG_AGO, title=""):
    """A conversation of (question, answer) pairs, with the ids `<session>-0` and so on."""
    exchanges = [
        conversation.Exchange(f"{session}-{n}", time + n, *turn) for n, turn in enumerate(turns)
    ]
    titles = (conversation.Title(title, time),) if title else ()
    text = conversation.render(conversation.Conversation(session, "dsh", titles, tuple(exchanges)))
    return put(root, conversation.path(session, time), text)


def found(roots, query, **options):
    """The ids that a search gives, best first."""
    roots = roots if isinstance(roots, list) else [roots]
    return [hit.id for hit in find.search(roots, query, **options)]
