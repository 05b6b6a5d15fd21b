"""The review: each fact learned lately, which can be rejected alone, and what looks outdated."""

from starlette.responses import Response

from gitmem.errors import InvalidInput
from gitmem.web.rendering import render
from gitmem.web.routing import Page
from gitmem.web.visit import Done, Visit


def review(visit: Visit) -> Response:
    try:
        found = visit.memory.review(visit.param("since").strip() or None)
    except InvalidInput as error:
        visit.errors["filter"] = error
        found = visit.memory.review()
    standing = [fact for fact in found.facts if fact.standing]
    page = visit.paged(standing[visit.offset :], len(standing))
    return render(visit, "review.html", review=found, page=page)


def reject(visit: Visit) -> Done:
    number = visit.field("fact")
    fact = int(number) if number.isdecimal() and len(number) <= 6 else 0
    change = visit.memory.revert(visit.field("rev"), topic=visit.field("topic"), fact=fact)
    if not change.changed:
        return Done(visit.say("Nothing is left of that change to revert."), visit.here())
    return Done(visit.say("Rejected. The other facts stay."), visit.here(), change)


PAGES = [Page("review", review, {"reject": reject})]
