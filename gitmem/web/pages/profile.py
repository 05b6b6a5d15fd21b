"""The profile, with a form for each section."""

from starlette.responses import Response

from gitmem.formats import names
from gitmem.formats.profile import ALIASES, section_name
from gitmem.store.history.changes import Diff
from gitmem.web.editing import editing
from gitmem.web.language import mark
from gitmem.web.pages.note import versions_of
from gitmem.web.rendering import render
from gitmem.web.routing import Page
from gitmem.web.visit import Done, Visit

_SECTIONS = {
    "work": mark("Work"),
    "personal": mark("Personal"),
    "focus": mark("Current focus"),
    "recent": mark("Recent"),
}


def profile(visit: Visit) -> Response:
    now = visit.memory.profile()
    sections = [(key, label, now.sections[ALIASES[key]]) for key, label in _SECTIONS.items()]
    edit = editing(
        visit, "lines", "\n".join(now.sections.get(ALIASES.get(visit.param("edit"), ""), ()))
    )
    return render(
        visit,
        "profile.html",
        profile=now,
        sections=sections,
        edit=edit,
        overwriting=Diff("global", names.PROFILE, edit.now, edit.merged),
        versions=versions_of(visit, "global", names.PROFILE),
    )


def save_section(visit: Visit) -> Done:
    section = section_name(visit.param("edit"))
    now = visit.memory.profile().sections[section]
    edit = editing(visit, "lines", "\n".join(now))
    edit.check_shown(visit)
    change = visit.memory.update_profile(section, lines=edit.merged.split("\n"), expect=now)
    return edit.remark_on(visit, visit.saved(change, visit.url("profile")))


PAGES = [Page("profile", profile, {"save": save_section})]
