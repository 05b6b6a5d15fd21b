"""Exchanges that repeat another: each beside the one that stays, to be ticked and deleted."""

import json
from dataclasses import asdict, replace
from functools import lru_cache
from typing import NamedTuple

from starlette.responses import Response

from gitmem.errors import InvalidInput, Outdated
from gitmem.formats.conversation import Exchange
from gitmem.learn.dedupe import Step
from gitmem.store.history.changes import Diff
from gitmem.web import diffs, transcript
from gitmem.web.pages import conversations
from gitmem.web.rendering import render
from gitmem.web.routing import Page
from gitmem.web.visit import Done, Visit

_STEPS_SHOWN = 500
_ROWS_SHOWN = 60


class Duplicate(NamedTuple):
    step: Step
    value: str  # the step, for the form
    exchange: Exchange
    difference: diffs.Readable  # to the one that stays


def duplicates(visit: Visit) -> Response:
    found, shown = visit.memory.dedupe("archive", dry_run=True), []
    read = lru_cache(maxsize=32)(visit.memory.conversation)
    # Exact repeats come first, so that those left unticked never hide them.
    for step in sorted(found.plan, key=lambda step: step.why != "identical")[:_STEPS_SHOWN]:
        dropped, kept = (
            {each.id: each for each in read(path).exchanges}.get(name)
            for path, name in zip(step.paths, (step.name, step.kept), strict=True)
        )
        if dropped and kept:  # either may have been deleted since the plan was made
            sides = (transcript.spoken(each, visit.language) for each in (dropped, kept))
            difference = diffs.readable(Diff(step.scope, "", *sides), _ROWS_SHOWN)
            value = json.dumps(asdict(replace(step, about="", differences=())))
            shown.append(Duplicate(step, value, dropped, difference))
    return render(visit, "dedupe.html", shown=shown, total=len(found.plan), seen=found.change.seen)


def delete(visit: Visit) -> Done:
    """Delete only the duplicates that are ticked, and only if they are still as they were shown."""
    try:
        given = [json.loads(value) for value in visit.ticked("chosen")]
        plan = [Step(**{**fields, "paths": tuple(fields["paths"])}) for fields in given]
    except (ValueError, TypeError, KeyError):
        plan = []
    if not plan:
        raise InvalidInput(visit.say("Tick the entries to delete first."))
    try:
        done = visit.memory.dedupe("archive", plan=plan, seen=visit.field("seen"))
    except Outdated:
        done = None
    if not done or not done.plan:
        raise Outdated(
            visit.say("Something changed meanwhile, so nothing was deleted. Look again.")
        )
    return conversations.deleted(visit, len(done.plan), visit.url("conversations"), done.change)


PAGES = [Page("dedupe", duplicates, {"dedupe": delete})]
