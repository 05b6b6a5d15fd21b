"""What a new session starts with, and which harnesses have no room for a pinned topic."""

from collections import Counter
from collections.abc import Iterator

from gitmem.formats import names, topic
from gitmem.formats.text import counted
from gitmem.harness import registry
from gitmem.harness.adapter import HookAdapter
from gitmem.home.project import Project
from gitmem.outdated.verdicts import Verdicts
from gitmem.quick_typing import NamedTuple
from gitmem.recall import entry, handoff
from gitmem.recall.budget import Limit
from gitmem.recall.state import Receipt
from gitmem.store.history.changes import Change


class Pinned(NamedTuple):
    scope: str
    name: str
    no_room_in: list[str]  # the titles of harnesses


class Start(NamedTuple):
    """`counts` are of lines by kind (`profile`, `pointer`, `daily`), before a harness's limit."""

    pinned: list[Pinned]
    counts: Counter[str]

    def lines(self) -> Iterator[str]:
        yield "At the start of the session:"
        for scope, name, no_room_in in self.pinned:
            unless = f"; may not fit in {', '.join(no_room_in)}" if no_room_in else ""
            yield f"  {scope} {name} (pinned{unless})"
        kinds = {"pointer": "index line", "profile": "profile line", "daily": "log line"}
        if held := [counted(self.counts[it], kinds[it]) for it in kinds if self.counts[it]]:
            yield f"  {', '.join(held)}"


def preview(project: Project) -> Start | None:
    """None if a switch keeps a session from getting anything at its start."""
    settings = project.settings
    if not (settings.enabled and settings.enable_entry_injection):
        return None
    received = _received(project, None)
    pinned = [each for each in received if each.kind == "topic"]
    limits = {
        each.title: each.limit for each in registry.adapters() if isinstance(each, HookAdapter)
    }
    within = {limit: _received(project, limit) for limit in set(limits.values()) if pinned}
    return Start(
        [
            Pinned(
                each.scope,
                names.topic_name(each.name),
                [title for title, limit in limits.items() if each not in within[limit]],
            )
            for each in pinned
        ],
        Counter(each.kind for each in received),
    )


def pin_warnings(project: Project, change: Change) -> Iterator[str]:
    """Why a session may start without a pinned topic that a change wrote."""
    for diff in change.diffs:
        if names.kind(diff.path) != "topic" or not topic.parse(diff.after or "", diff.path).pinned:
            continue
        name = names.topic_name(diff.path)
        if (start := preview(project)) is None:
            yield f"{name} is pinned, but a switch is off, so sessions start without it."
            continue
        found = next((it for it in start.pinned if (it.scope, it.name) == (diff.scope, name)), None)
        if found is None:
            yield f"{name} is pinned, but sessions start without it: it is expired or too long."
        elif found.no_room_in:
            yield (
                f"{name} is pinned, but may not fit at the start of a session in "
                f"{', '.join(found.no_room_in)}. Shorten it, or unpin other topics."
            )


def _received(project: Project, limit: Limit | None) -> list[Receipt]:
    # Most sessions also start with a handoff, so leave it its room.
    handed = "." * handoff.ENTRY_CHARS if project.settings.enable_handoff else ""
    _, pieces = entry.compose(project, limit, handed, Verdicts(project))
    return [piece.receipt for piece in pieces if piece.receipt]
