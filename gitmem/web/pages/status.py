"""Status: the switches, the sizes, sync, failures, and what a prompt would get."""

from collections.abc import Iterator
from typing import NamedTuple

from starlette.responses import Response

from gitmem.errors import GitmemError, InvalidInput
from gitmem.harness import session_start
from gitmem.home import config, settings
from gitmem.home.project import Project
from gitmem.recall.outcome import Recall
from gitmem.web.language import mark
from gitmem.web.rendering import render
from gitmem.web.routing import Page
from gitmem.web.visit import Done, Visit

_SWITCHES = {
    "enabled": (mark("Memory"), mark("When off, nothing is recorded or injected.")),
    "enable_entry_injection": (
        mark("Start of a session"),
        mark("Inject the profile, the indexes and pinned topics."),
    ),
    "enable_relevance": (mark("Each prompt"), mark("Inject the memories that are relevant.")),
    "enable_capture": (mark("Record conversations"), mark("Keep each question and its answer.")),
    "enable_extraction": (
        mark("Learn from conversations"),
        mark("Have the model pick out facts, if one is set."),
    ),
    "sync.auto": (mark("Sync automatically"), mark("After changes, where a remote is set.")),
}
_VALUES = {"on": True, "off": False, "default": None}


class Switch(NamedTuple):
    key: str
    label: str
    meaning: str
    own: bool | None  # None where the project follows the default
    default: bool


class Known(NamedTuple):
    """A row in the table of known projects."""

    project: Project
    enabled: bool = False
    topics: int = 0
    exchanges: int = 0
    problem: str = ""
    has_own_switch: bool = False


def status(visit: Visit) -> Response:
    tried = _tried(visit) if visit.field("do") == "why" else None
    state = visit.memory.status(thorough=False)
    try:
        switches = list(_switches(visit.memory.project))
    except InvalidInput:  # `state` names the file that is wrong
        switches = []
    page = visit.paged(visit.projects[visit.offset : visit.fetch_limit], len(visit.projects))
    known = [_known(visit, project) for project in page.items]
    return render(
        visit,
        "status.html",
        state=state,
        switches=switches,
        page=page,
        known=known,
        tried=tried,
        start=tried and session_start.preview(visit.memory.project),
    )


def check(visit: Visit) -> Response:
    """Comparing every file with Git takes longer in a larger store, so Status loads it later."""
    return render(visit, "check.html", state=visit.memory.status())


def switch(visit: Visit) -> Done:
    key, value, whose = visit.field("key"), visit.field("value"), visit.field("for")
    if key not in _SWITCHES or value not in _VALUES:
        raise InvalidInput(visit.say("There is no such switch."))
    if whose == "default":
        if key in visit.memory.project.overrides:
            raise InvalidInput(visit.say("The plugin's own settings decide this. Change it there."))
        visit.memory.configure(key, _VALUES[value], "global")
    else:
        memory, wanted = visit.memory_of(visit.find_project(whose)), _VALUES[value]
        if wanted and visit.field("toggle"):
            # Off and on again leaves a project as it was, if the default is on.
            memory.configure(key, None, "project")
            wanted = None if memory.config()[key] else wanted
        memory.configure(key, wanted, "project")
    return Done(visit.say("Saved."), visit.here())


def sync(visit: Visit) -> Done:
    synced = visit.memory.sync()
    received, sent = sum(each.received for each in synced), sum(each.sent for each in synced)
    warnings = (warning for each in synced for warning in each.warnings)
    remarks = list(map(visit.language.translate_message, warnings))
    if copies := sum(len(each.conflicts) for each in synced):
        remarks.append(visit.say("{n} conflict cop[y|ies] to resolve.", n=copies))
    message = visit.say("Synced: {received} in, {sent} out.", received=received, sent=sent)
    return Done(message, visit.here(), remarks=remarks)


def _tried(visit: Visit) -> Recall | None:
    try:
        if not (prompt := visit.field("prompt").strip()):
            raise InvalidInput(visit.say("Type a prompt first."))
        return visit.memory.recall(prompt)
    except GitmemError as error:
        visit.errors["why"] = error
        return None


def _switches(project: Project) -> Iterator[Switch]:
    now, defaults = project.settings, settings.load(project.home.config_path, project.overrides, "")
    own = config.own_keys(project)
    for key, (label, meaning) in _SWITCHES.items():
        value, default = (getattr(each, settings.KEYS[key]) for each in (now, defaults))
        yield Switch(key, label, meaning, value if key in own else None, default)


def _known(visit: Visit, project: Project) -> Known:
    memory = visit.memory_of(project)
    try:
        exchanges = 0 if project.is_global else memory.counts("archive").exchanges
        enabled = bool(memory.config()["enabled"])
        topics, own = memory.counts("project").topics, "enabled" in config.own_keys(project)
        return Known(project, enabled, topics, exchanges, has_own_switch=own)
    except GitmemError as error:
        return Known(project, problem=str(error))


PAGES = [
    Page("status", status, {"switch": switch, "sync": sync, "why": status}),
    Page("check", check),
]
