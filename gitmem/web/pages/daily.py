"""The daily logs: adding an entry, and changing or removing one."""

from collections import Counter
from typing import NamedTuple

from starlette.responses import Response

from gitmem.errors import NotFound, Outdated
from gitmem.formats import daily, names
from gitmem.store.history.changes import Change, version
from gitmem.web.rendering import render
from gitmem.web.routing import Page
from gitmem.web.visit import Done, Visit

_ENTRIES_SHOWN = 20


class Entry(NamedTuple):
    """`seen` is the version of this entry alone, so an agent may add others while it is edited."""

    text: str
    occurrence: int
    seen: str


def logs(visit: Visit) -> Response:
    """The last entries of each day, or all of one `day`."""
    scope, day = visit.project.root("project").scope, visit.param("day")
    page = visit.paged([day] if day else visit.memory.files("daily", scope, **visit.window))
    days = {name: _entries(visit, name) for name in map(names.topic_name, page.items)}
    shown = 0 if day else _ENTRIES_SHOWN
    return render(visit, "daily.html", page=page, days=days, scope=scope, shown=shown)


def add(visit: Visit) -> Done:
    change = visit.memory.daily(visit.field("line"))
    return Done(visit.say("Added to today's log."), visit.url("daily"), change)


def save(visit: Visit) -> Done:
    return visit.saved(_change(visit, visit.field("text")), visit.here(edit=""))


def remove(visit: Visit) -> Done:
    message = visit.say("Removed the entry. History keeps it.")
    return Done(message, visit.here(edit=""), _change(visit, None))


def _change(visit: Visit, line: str | None) -> Change:
    day = visit.field("log")
    for entry in _entries(visit, day):
        if entry.seen == visit.field("seen"):
            return visit.memory.change_daily(entry.text, line, day=day, occurrence=entry.occurrence)
    raise Outdated(
        visit.say("That entry was changed or removed meanwhile. This is the log as it is now.")
    )


def _entries(visit: Visit, day: str) -> list[Entry]:
    scope, path = visit.project.root("project").scope, names.file_path(day)
    try:
        log = visit.memory.read(path, scope) if names.kind(path) == "daily" else None
    except NotFound:
        log = None
    found, counts = [], Counter[str]()
    for text in daily.entries(log):
        counts[text] += 1
        found.append(Entry(text, counts[text], f"{version(scope, path, text)}-{counts[text]}"))
    return found


PAGES = [Page("daily", logs, {"add": add, "save": save, "remove": remove})]
