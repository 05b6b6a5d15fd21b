"""The listings of notes: topics, the profile and the daily logs."""

from starlette.responses import Response

from gitmem.errors import Conflict, InvalidInput
from gitmem.formats import daily as daily_log
from gitmem.formats import names
from gitmem.formats.profile import ALIASES, section_name
from gitmem.web.language import mark
from gitmem.web.rendering import render
from gitmem.web.routing import Page
from gitmem.web.visit import Done, Visit

_SECTIONS = {
    "work": mark("Work"),
    "personal": mark("Personal"),
    "focus": mark("Current focus"),
    "recent": mark("Recent"),
}


def scope_of(visit: Visit, given: str = "") -> str:
    """The root of notes that the address, or else the form, means."""
    scope = given or visit.asked("scope", "project")
    if scope not in ("project", "global"):
        raise InvalidInput(visit.say("Notes belong to the project or are global."))
    return visit.project.root(scope).scope


def topics(visit: Visit) -> Response:
    memory, scope = visit.memory, scope_of(visit)
    if query := visit.asked("q").strip():
        hits = memory.search(query, "both", visit.reach)[visit.offset :]
        return render(visit, "found.html", page=visit.paged(hits), scope=scope)
    page = visit.paged(memory.list(scope, **visit.window), memory.counts(scope).topics)
    copies = memory.files("conflict", scope, limit=5)
    return render(visit, "notes.html", page=page, scope=scope, copies=copies)


def profile(visit: Visit) -> Response:
    now = visit.memory.profile()
    sections = [(key, label, now.sections[ALIASES[key]]) for key, label in _SECTIONS.items()]
    versions = visit.memory.log(names.PROFILE, "global", limit=8)
    return render(visit, "profile.html", profile=now, sections=sections, versions=versions)


def save_section(visit: Visit) -> Done:
    section = section_name(visit.asked("edit"))
    now = visit.memory.profile().sections[section]
    if "\n".join(now) != visit.typed("base"):
        raise Conflict(visit.say("This was changed while you were editing. Your text is kept."))
    lines = visit.typed("lines").split("\n")
    change = visit.memory.update_profile(section, lines=lines, expect=now)
    said = visit.say("Saved.") if change.changed else visit.say("Nothing changed.")
    return Done(said, visit.url("profile"), change)


def daily(visit: Visit) -> Response:
    scope = visit.project.root("project").scope
    page = visit.paged(visit.memory.files("daily", scope, **visit.window))
    logs = [
        (names.topic_name(path), daily_log.entries(visit.memory.read(path, scope)))
        for path in page.items
    ]
    return render(visit, "daily.html", page=page, logs=logs, scope=scope)


def add_entry(visit: Visit) -> Done:
    change = visit.memory.daily(visit.typed("line"))
    return Done(visit.say("Added to today's log."), visit.url("daily"), change)


PAGES = [
    Page("notes", topics),
    Page("profile", profile, {"save": save_section}),
    Page("daily", daily, {"add": add_entry}),
]
