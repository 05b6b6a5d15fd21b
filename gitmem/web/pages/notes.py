"""The listings of notes: topics and the profile."""

from starlette.responses import Response

from gitmem.errors import InvalidInput
from gitmem.formats import names
from gitmem.formats.profile import ALIASES, section_name
from gitmem.home import scopes
from gitmem.web.language import mark
from gitmem.web.pages import daily
from gitmem.web.rendering import render
from gitmem.web.routing import Page
from gitmem.web.visit import Done, Visit

_COPIES_SHOWN = 5
_SECTIONS = {
    "work": mark("Work"),
    "personal": mark("Personal"),
    "focus": mark("Current focus"),
    "recent": mark("Recent"),
}


def scope_of(visit: Visit, given: str = "") -> str:
    """The scope of notes that the form gives, or else the address."""
    scope = given or visit.param("scope", "project")
    if scope not in scopes.ALL_NOTES:
        raise InvalidInput(visit.say("Notes belong to the project or are global."))
    return visit.project.root(scope).scope


def topics(visit: Visit) -> Response:
    memory, scope = visit.memory, scope_of(visit)
    if query := visit.param("q").strip():
        hits = memory.search(query, "notes", visit.fetch_limit)[visit.offset :]
        return render(visit, "found.html", page=visit.paged(hits), scope=scope)
    page = visit.paged(memory.list(scope, **visit.window), memory.counts(scope).topics)
    copies = {
        root.scope: memory.files("conflict", root.scope, limit=_COPIES_SHOWN)
        for root in visit.project.roots("both")
    }
    return render(visit, "notes.html", page=page, scope=scope, copies=copies)


def profile(visit: Visit) -> Response:
    now = visit.memory.profile()
    sections = [(key, label, now.sections[ALIASES[key]]) for key, label in _SECTIONS.items()]
    versions = visit.memory.log(names.PROFILE, "global", limit=8)
    return render(visit, "profile.html", profile=now, sections=sections, versions=versions)


def save_section(visit: Visit) -> Done:
    section = section_name(visit.param("edit"))
    now = visit.memory.profile().sections[section]
    if "\n".join(now) != visit.field("base"):
        raise visit.edit_conflict()
    lines = visit.field("lines").split("\n")
    change = visit.memory.update_profile(section, lines=lines, expect=now)
    return visit.saved(change, visit.url("profile"))


PAGES = [
    Page("notes", topics),
    Page("profile", profile, {"save": save_section}),
    *daily.PAGES,
]
