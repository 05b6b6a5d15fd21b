"""Team notes, which are only read here, and sharing a topic with the team."""

from starlette.responses import Response

from gitmem.formats import names, topic
from gitmem.learn.team import differences
from gitmem.web.markdown import linked
from gitmem.web.rendering import render
from gitmem.web.routing import Page
from gitmem.web.visit import Done, Visit


def team(visit: Visit) -> Response:
    memory, name = visit.memory, visit.param("name")
    differing = {names.fold(each.topic): each for each in differences(memory.project)}
    if not name:
        page = visit.paged(memory.list("team", **visit.window), memory.counts("team").topics)
        marked = [each.id for each in page.items if names.fold(each.id) in differing]
        return render(visit, "team.html", page=page, scope="", differing=marked)
    name = names.topic_name(name)
    return render(
        visit,
        "team_note.html",
        name=name,
        note=topic.parse(memory.read(name, "team"), name).without_title(),
        note_url=lambda link: visit.url("team", name=linked(name, link)),
        folder=memory.path("team"),
        own=differing.get(names.fold(name)),
    )


def preview(visit: Visit) -> Response:
    shared = visit.memory.share(visit.param("name"), visit.param("scope") or None, dry_run=True)
    return render(visit, "share.html", shared=shared)


def share(visit: Visit) -> Done:
    """`seen` makes sure that only the version which the preview showed is replaced."""
    name, scope = visit.param("name"), visit.param("scope") or None
    shared = visit.memory.share(name, scope, force=True, seen=visit.field("seen"))
    message = visit.say("Wrote {path}. Commit it to give it to your team.", path=shared.path)
    return Done(message, visit.url("team", name=shared.topic))


PAGES = [Page("team", team), Page("share", preview, {"share": share})]
