"""What a prompt got and why, and the project's record of the last one."""

from typing import Any, NamedTuple

from gitmem.formats.text import clip
from gitmem.home import disk, failures, sessions
from gitmem.home.project import Project
from gitmem.recall.budget import Window
from gitmem.search.hits import Hit

_KEPT_CHARS = 300


class Miss(NamedTuple):
    """A hit that was not injected."""

    hit: Hit
    reason: str


class Recall(NamedTuple):
    """What one prompt got. `budget` and `tokens` are the most allowed and the amount used."""

    text: str = ""
    hits: tuple[Hit, ...] = ()  # those that `text` shows, best first
    rejected: tuple[Miss, ...] = ()
    retractions: tuple[str, ...] = ()
    prompt: str = ""  # clipped, and without secrets or private spans
    verdict: str = "off"  # recall, continue, shift; or off, by a switch
    reason: str = ""
    single: bool = False  # a one-off task, on the light budget
    channel: str = "rules"  # what gave the verdict: resident, inline or rules
    keywords: tuple[str, ...] = ()
    budget: int = 0
    tokens: int = 0
    window: Window = Window()
    compact: bool = False  # whether the harness should compact its history after this turn
    counts: dict[str, int] | None = None  # the session's prompts, injections, memories, tokens
    session: str = ""
    time: float = 0.0
    handoff: tuple[str, ...] = ()  # the ids of the hits that are the handoff, not search results


def keep(project: Project, recall: Recall) -> None:
    """Record `recall` as the project's last."""
    stored = recall._asdict()
    stored["hits"] = [_brief(hit) for hit in recall.hits]
    stored["rejected"] = [(_brief(hit), reason) for hit, reason in recall.rejected]
    try:
        project.remember()
        disk.save_json(project.state(sessions.WHY_FILE), stored, durable=False)
    except OSError as error:
        failures.record(project.home, "session state", error)


def last(project: Project) -> Recall | None:
    """What the project's last prompt got, with the hits' texts clipped."""
    stored = disk.load_json(project.state(sessions.WHY_FILE))
    try:
        stored["hits"] = tuple(Hit(**hit) for hit in stored["hits"])
        stored["rejected"] = tuple(Miss(Hit(**hit), why) for hit, why in stored["rejected"])
        stored["window"] = Window(*stored["window"])
        for name in ("keywords", "retractions", "handoff"):
            stored[name] = tuple(stored.get(name, ()))
        return Recall(**stored)
    except (KeyError, TypeError, ValueError):
        return None


def _brief(hit: Hit) -> dict[str, Any]:
    fields = hit._asdict()
    for name in ("excerpt", "question", "answer", "annotation"):
        fields[name] = clip(fields[name], _KEPT_CHARS)
    return fields
