"""The record of what extraction dropped, for review. It is session state, which a purge deletes."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from gitmem.formats.redact import redact
from gitmem.formats.text import clip, one_line
from gitmem.home import disk, sessions
from gitmem.home.project import Project
from gitmem.learn.checks import Dropped

_MAX_CHARS = 500
_MAX_PER_SESSION = 200


@dataclass(frozen=True)
class DroppedFact:
    topic: str
    text: str
    reason: str
    session: str
    time: float


def record(project: Project, session: str, change: str, dropped: Sequence[Dropped]) -> None:
    """Add a reply's dropped items. A run that is repeated after a kill keeps its first record."""
    if not dropped:
        return
    with sessions.editing(project, session, sessions.DROPPED_PART) as state:
        items = state.get("items", [])
        if all(item.get("id") != change for item in items):
            common = {"id": change, "session": session, "time": time.time()}
            state["items"] = [*items, *(common | _texts(it) for it in dropped)][-_MAX_PER_SESSION:]


def since(project: Project, start: float) -> list[DroppedFact]:
    """What was dropped in this project on this machine, newest first."""
    folder, found = project.state("sessions"), []
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        if name.endswith(f".{sessions.DROPPED_PART}.json"):
            with suppress(KeyError, TypeError):  # a damaged record is not worth a failed review
                found += [
                    DroppedFact(it["topic"], it["text"], it["reason"], it["session"], it["time"])
                    for it in disk.load_json(os.path.join(folder, name))["items"]
                    if it["time"] >= start
                ]
    return sorted(found, key=lambda each: -each.time)


def _texts(dropped: Dropped) -> dict[str, str]:
    texts = {"topic": dropped.item.name, "text": dropped.item.content, "reason": dropped.reason}
    return {key: clip(one_line(redact(value).text), _MAX_CHARS) for key, value in texts.items()}
