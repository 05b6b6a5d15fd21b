"""The timeline: commits with their diffs, the filters, and the chart of activity."""

from datetime import date, timedelta

from starlette.responses import Response

from gitmem.errors import InvalidInput, NotFound
from gitmem.formats import names, times
from gitmem.store.history.cache import Commit
from gitmem.store.history.message import OPS
from gitmem.web.language import mark
from gitmem.web.pages import changes
from gitmem.web.rendering import render
from gitmem.web.routing import Page
from gitmem.web.visit import Visit

_CHART_DAYS = 30
_FILES_SHOWN = 3
_SIMILAR = 5
_SCOPES = {
    "": mark("All notes"),
    "project": mark("Project"),
    "global": mark("Global"),
    "archive": mark("Conversations"),
}


def timeline(visit: Visit) -> Response:
    scope = visit.param("scope", "archive" if visit.param("op") == "capture" else "") or None
    commits: list[Commit] = []
    days: list[tuple[date, int]] = []
    try:
        days = _activity(visit, scope)
        since, until = visit.period()
        commits = visit.memory.log(
            visit.param("topic").strip() or None,
            scope,
            op=visit.param("op") or None,
            session=visit.param("session") or None,
            since=since,
            until=until,
            limit=visit.fetch_limit,
        )
    except (InvalidInput, NotFound) as error:
        visit.errors["filter"] = error
    page = visit.paged(commits[visit.offset :])
    entries = [changes.shown(visit, commit, _paths(visit, commit)) for commit in page.items]
    return render(
        visit,
        "timeline.html",
        page=page,
        entries=entries,
        similar=[] if commits else _similar(visit),
        days=days,
        ops=OPS,
        scopes=_SCOPES,
    )


def _similar(visit: Visit) -> list[str]:
    """Topics to suggest, since the filter takes a name and the user may have typed a title."""
    asked = visit.param("topic").strip()
    hits = visit.memory.search(asked, "both", _SIMILAR) if asked else []
    return list(dict.fromkeys(hit.id for hit in hits if hit.kind == "topic" and hit.id != asked))


def _paths(visit: Visit, commit: Commit) -> list[str]:
    asked = names.topic_name(visit.param("topic").strip())
    named = [path for path in commit.paths if names.topic_name(path) == asked] if asked else []
    # Show every file of an extraction, so that the user can review it.
    return named or changes.own_paths(commit)[: None if commit.op == "extract" else _FILES_SHOWN]


def _activity(visit: Visit, scope: str | None) -> list[tuple[date, int]]:
    days = [date.today() + timedelta(days=step) for step in range(1 - _CHART_DAYS, 2)]
    counts = visit.memory.activity([times.span(day)[0] for day in days], scope)
    return list(zip(days, counts, strict=False))


PAGES = [Page("timeline", timeline)]
