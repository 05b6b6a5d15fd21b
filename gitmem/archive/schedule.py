"""The turns that extraction has yet to read, and when it should run.

Each turn has two files of its own, so that a hook and an extraction never rewrite the same one.
Its `Unseen` record holds no user text and stays until the turn is read. Its text is kept as
session state, which expires, and in the archive too unless capture is off.
"""

import os
import time
from contextlib import suppress

from gitmem.home import disk, queue, sessions
from gitmem.home.checkout import Position
from gitmem.home.project import Project
from gitmem.llm import origin
from gitmem.llm.route import Origin
from gitmem.quick_typing import Any, NamedTuple

_IDLE_FOLDER_SECONDS = 86400
_OUTSIDE_GIT = Position()


class Unseen(NamedTuple):
    """A turn that the model has not read. `name` orders a session's turns."""

    name: str
    session: str
    harness: str
    exchange: str
    origin: Origin
    branch: str = ""
    commit: str = ""


def note_turn(
    project: Project,
    harness: str,
    session: str,
    exchange_id: str,
    question: str,
    answer: str,
    code: Position = _OUTSIDE_GIT,
) -> None:
    """Keep a filtered turn, and delay its session's extraction until the session is idle."""
    settings = project.settings
    if not (settings.enabled and settings.enable_extraction):
        return
    name = f"{time.time_ns():020d}"
    # Without a model the turn may never be read, so its text is not stored a second time.
    if settings.llm_provider or not settings.enable_capture or project.is_global:
        texts = {"question": question, "answer": answer}
        sessions.save(project, session, sessions.turn_part(name), texts, durable=True)
    folder = _folder(project, session)
    record = Unseen(
        name, session, harness, exchange_id, origin.note(project, harness, session), *code
    )
    disk.save_json(os.path.join(folder, name), record._asdict())
    # The lookback counts messages, of which a turn has two.
    drop(project, session, disk.names(folder)[: -((settings.extraction_lookback + 1) // 2)])
    _enqueue(project, record, settings.extraction_debounce_ms / 1000)


def end_session(project: Project, session: str) -> None:
    """Make the session's extraction due now, if it has anything to read."""
    settings = project.settings
    if settings.enabled and settings.enable_extraction and (turns := unseen(project, session)):
        _enqueue(project, turns[-1], 0.0)


def unseen(project: Project, session: str) -> list[Unseen]:
    """A session's unread turns, oldest first."""
    return _records(_folder(project, session))


def waiting(project: Project) -> list[list[Unseen]]:
    """The unread turns of each session that has any, the session longest idle first."""
    found = []
    for name in disk.names(project.state(sessions.UNSEEN_FOLDER)):
        folder = project.state(sessions.UNSEEN_FOLDER, name)
        if records := _records(folder):
            found.append(records)
            continue
        # Only old folders are removed, because a hook may be about to write into a new one.
        with suppress(OSError):
            if os.stat(folder).st_mtime < time.time() - _IDLE_FOLDER_SECONDS:
                os.rmdir(folder)
    return sorted(found, key=lambda records: records[-1].name)


def texts_of(project: Project, turn: Unseen) -> tuple[str, str] | None:
    """A turn's question and answer, if the session's state has them."""
    texts = sessions.load(project, turn.session, sessions.turn_part(turn.name))
    return (texts["question"], texts["answer"]) if texts.keys() >= {"question", "answer"} else None


def drop(project: Project, session: str, names: list[str]) -> None:
    """Remove these turns from the unread ones."""
    for name in names:
        disk.remove(os.path.join(_folder(project, session), name))
        sessions.drop(project, session, sessions.turn_part(name))
    if names and not unseen(project, session):
        _cancel_job(project, session)


def forget(project: Project, exchange_ids: set[str]) -> None:
    """Keep exchanges that were forgotten from ever reaching the model."""
    for turns in waiting(project):
        drop(project, turns[0].session, [t.name for t in turns if t.exchange in exchange_ids])


def _cancel_job(project: Project, session: str) -> None:
    """Remove a job that waits for a model route, or `status` would list it for ever."""
    for job in queue.waiting(project.home):
        identity = (job.kind, job.project, job.payload.get("session"))
        if job.waits and identity == ("extract", project.dir, session):
            disk.remove(job.path)


def _enqueue(project: Project, turn: Unseen, delay: float) -> None:
    if project.settings.llm_provider:
        payload = {"session": turn.session, "harness": turn.harness}
        runner = origin.runner(project.settings, turn.harness)
        queue.enqueue(project, "extract", payload, key=turn.session, delay=delay, runner=runner)


def _records(folder: str) -> list[Unseen]:
    found = []
    for name in disk.names(folder):
        record: dict[str, Any] = Unseen._field_defaults | disk.load_json(os.path.join(folder, name))
        record.setdefault("origin", {"harness": record.get("harness")})  # version 0.1.0 noted none
        if record.keys() >= set(Unseen._fields):
            found.append(Unseen(*(record[field] for field in Unseen._fields)))
    return found


def _folder(project: Project, session: str) -> str:
    return project.state(sessions.UNSEEN_FOLDER, disk.key(session))
