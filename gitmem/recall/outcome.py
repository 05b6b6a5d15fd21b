"""What a prompt got and why, and the project's records: the last prompt, and topics in use."""

import os
import time

from gitmem.formats.text import clip
from gitmem.home import disk, failures, sessions
from gitmem.home.project import Project
from gitmem.quick_typing import Any, NamedTuple
from gitmem.recall.budget import Window
from gitmem.search.hits import Hit

_KEPT_CHARS = 300
_KEPT_FILE_HITS = 30
_HALF_LIFE_SECONDS = 30 * 86400
_MAX_TOPICS = 500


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
    file_hits: tuple[Hit, ...] = ()  # what has come with files since the prompt


def keep(project: Project, recall: Recall) -> None:
    """Record `recall` as the project's last, and count one use of each of its topics."""
    stored = recall._asdict()
    stored["hits"] = [_brief(hit) for hit in recall.hits]
    stored["rejected"] = [(_brief(hit), reason) for hit, reason in recall.rejected]
    with failures.recording(project.home, "session state", OSError):
        project.remember()
        disk.save_json(project.state(sessions.WHY_FILE), stored, durable=False)
        if os.access(earlier := project.state(sessions.FILES_WHY_FILE), os.F_OK):
            disk.remove(earlier)
    _count_uses(project, recall.hits)


def keep_for_file(project: Project, hits: tuple[Hit, ...]) -> None:
    """Add to the record of what has come with files since the last prompt."""
    if hits:
        kept = [_brief(hit) for hit in (*since_prompt(project), *hits)[-_KEPT_FILE_HITS:]]
        with failures.recording(project.home, "session state", OSError):
            disk.save_json(project.state(sessions.FILES_WHY_FILE), {"hits": kept}, durable=False)
        _count_uses(project, hits)


def since_prompt(project: Project) -> tuple[Hit, ...]:
    """What has come with files since the project's last prompt."""
    try:
        stored = disk.load_json(project.state(sessions.FILES_WHY_FILE))
        return tuple(Hit(**hit) for hit in stored["hits"])
    except (KeyError, TypeError):
        return ()


def explained(project: Project) -> Recall | None:
    """What the last prompt got, and what has come with files since."""
    recall, file_hits = last(project), since_prompt(project)
    return (recall or Recall())._replace(file_hits=file_hits) if file_hits else recall


def last(project: Project) -> Recall | None:
    """What the project's last prompt got, with the hits' texts clipped."""
    stored = disk.load_json(project.state(sessions.WHY_FILE))
    try:
        stored["hits"] = tuple(Hit(**hit) for hit in stored["hits"])
        stored["rejected"] = tuple(Miss(Hit(**hit), why) for hit, why in stored["rejected"])
        stored["window"] = Window(*stored["window"])
        for name in ("keywords", "retractions", "handoff", "file_hits"):
            stored[name] = tuple(stored.get(name, ()))
        return Recall(**stored)
    except (KeyError, TypeError, ValueError):
        return None


def _brief(hit: Hit) -> dict[str, Any]:
    fields = hit._asdict()
    for name in ("excerpt", "question", "answer", "annotation"):
        fields[name] = clip(fields[name], _KEPT_CHARS)
    return fields


def use_key(scope: str, path: str) -> str:
    """Uses are counted under a hash of the name, so that a purge has nothing to erase there."""
    return disk.key(f"{scope}:{path}")


def uses(project: Project) -> dict[str, float]:
    """How often each topic was injected on this machine. A use counts half after a month."""
    stored = disk.load_json(project.state(sessions.USES_FILE))
    try:
        left = 0.5 ** (max(time.time() - stored["time"], 0) / _HALF_LIFE_SECONDS)
        return {name: count * left for name, count in stored["counts"].items()}
    except (AttributeError, KeyError, TypeError):
        return {}


def _count_uses(project: Project, hits: tuple[Hit, ...]) -> None:
    """Two sessions at once may lose a count, which does no harm."""
    if not (keys := {use_key(hit.scope, hit.path) for hit in hits if hit.kind == "topic"}):
        return
    counts = uses(project)
    counts |= {name: counts.get(name, 0) + 1 for name in keys}
    most = sorted(counts, key=counts.__getitem__)[-_MAX_TOPICS:]
    stored = {"time": time.time(), "counts": {name: round(counts[name], 4) for name in most}}
    with failures.recording(project.home, "session state", OSError):
        disk.save_json(project.state(sessions.USES_FILE), stored, durable=False)
