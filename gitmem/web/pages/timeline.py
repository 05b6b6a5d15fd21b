"""The timeline: commits with their diffs, the filters, and the chart of activity."""

from bisect import bisect
from datetime import date, timedelta

from starlette.responses import Response

from gitmem.errors import InvalidInput, NotFound
from gitmem.formats import names, times
from gitmem.store.history import spread
from gitmem.store.history.cache import Commit, History
from gitmem.store.history.message import OPS
from gitmem.store.history.spread import Located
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
            limit=2 * visit.fetch_limit,  # a change can have a commit in each scope
        )
    except (InvalidInput, NotFound) as error:
        visit.errors["filter"] = error
    one_each = {commit.change: commit for commit in commits}
    page = visit.paged(list(one_each.values())[visit.offset :])
    wholes = changes.whole(visit, page.items)
    entries = [changes.shown(visit, parts, _files(visit, parts)) for parts in wholes]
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


def _files(visit: Visit, parts: list[Located]) -> list[changes.File]:
    asked = names.topic_name(visit.param("topic").strip())
    named = [it for it in changes.files(parts, index=True) if names.topic_name(it.path) == asked]
    # Show every file of an extraction, so that the user can review it.
    limit = None if parts[0].commit.op == "extract" else _FILES_SHOWN
    return named or changes.files(parts)[:limit]


def _activity(visit: Visit, scope: str | None) -> list[tuple[date, int]]:
    days = [date.today() + timedelta(days=step) for step in range(1 - _CHART_DAYS, 2)]
    bounds = [times.span(day)[0] for day in days]
    counts = visit.memory.activity(bounds, scope)
    if scope is None and not visit.project.is_global:
        # A change with a commit in each scope counts once.
        shared = History(visit.project.root("global")).log(
            ops=spread.MULTI_ROOT_OPS, since=bounds[0]
        )
        for twin in History(visit.project.root("project")).log(change=[c.change for c in shared]):
            if 0 <= (at := bisect(bounds, twin.time) - 1) < len(counts):
                counts[at] = max(counts[at] - 1, 0)
    return list(zip(days, counts, strict=False))


PAGES = [Page("timeline", timeline)]
