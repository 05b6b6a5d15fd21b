"""The review: each fact learned lately, which can be rejected alone, and what looks outdated."""

from starlette.responses import Response

from gitmem.errors import InvalidInput
from gitmem.web.pages import changes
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
    message = visit.say("Rejected. The other facts stay.")
    return changes.reverted(visit, visit.field("rev"), change, message, visit.here())


def follow(visit: Visit) -> Done:
    change = visit.memory.follow_renames(visit.field("path"))
    return Done(visit.say("The topics now have the new name."), visit.here(), change)


def keep(visit: Visit) -> Done:
    change = visit.memory.write(visit.field("topic"), scope=visit.field("scope"), expires="never")
    return Done(visit.say("It no longer expires."), visit.here(), change)


def forget(visit: Visit) -> Done:
    name = visit.field("topic")
    change = visit.memory.forget(name, visit.field("scope"), seen=visit.field("seen") or None)
    return Done(visit.say("Forgot “{name}”. It stays in history.", name=name), visit.here(), change)


_ACTIONS = {"reject": reject, "follow": follow, "keep": keep, "forget": forget}
PAGES = [Page("review", review, _ACTIONS)]
