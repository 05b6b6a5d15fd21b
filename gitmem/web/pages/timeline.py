"""The timeline."""

from starlette.responses import Response

from gitmem.web.rendering import render
from gitmem.web.routing import Page
from gitmem.web.visit import Visit


def timeline(visit: Visit) -> Response:
    return render(visit, "timeline.html", commits=visit.memory.log(limit=20))


PAGES = [Page("timeline", timeline)]
