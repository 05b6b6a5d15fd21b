"""The listings of notes: topics and the profile."""

from starlette.responses import Response

from gitmem.errors import InvalidInput
from gitmem.home import scopes
from gitmem.web.rendering import render
from gitmem.web.routing import Page
from gitmem.web.visit import Visit

_COPIES_SHOWN = 5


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
    copies = memory.files("conflict", scope, limit=_COPIES_SHOWN)
    return render(visit, "notes.html", page=page, scope=scope, copies=copies)


PAGES = [
    Page("notes", topics),
]
