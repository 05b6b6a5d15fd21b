"""The turns that extraction has yet to read, and when it should run.

Each turn has two files, so that a hook and an extraction never rewrite the same one. Its note
holds no words and stays until the turn is read. Its words are session state, which expires, and
are in the archive too unless capture is off.
"""

import os
import time
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from gitmem.home import disk, queue, sessions
from gitmem.home.project import Project
from gitmem.home.settings import Settings
from gitmem.llm import origin
from gitmem.llm.origin import Origin

if TYPE_CHECKING:
    from gitmem.archive.capture import Turn

_IDLE_FOLDER_SECONDS = 86400


class Unseen(NamedTuple):
    """A turn that the model has not read. `name` orders a session's turns."""

    name: str
    session: str
    harness: str
    exchange: str
    origin: Origin


def note_turn(project: Project, turn: "Turn", exchange_id: str) -> None:
    """Keep a filtered turn, and put its session's extraction off until the session is idle."""
    settings = project.settings
    if not (settings.enabled and settings.enable_extraction):
        return
    name = f"{time.time_ns():020d}"
    # Without a model they may never be read, so the archive's copy is the only one.
    if settings.llm_provider or not settings.enable_capture or project.is_global:
        said = {"question": turn.question, "answer": turn.answer}
        sessions.save(project, turn.session, _part(name), said, durable=True)
    folder = _folder(project, turn.session)
    noted = origin.note(project, turn.harness, turn.session)
    note = Unseen(name, turn.session, turn.harness, exchange_id, noted)
    disk.save_json(os.path.join(folder, name), note._asdict())
    # The lookback counts messages, of which a turn has two.
    drop(project, turn.session, disk.names(folder)[: -((settings.extraction_lookback + 1) // 2)])
    _enqueue(project, settings, note, settings.extraction_debounce_ms / 1000)


def end_session(project: Project, session: str) -> None:
    """Make the session's extraction due now, if it has anything to read."""
    settings = project.settings
    if settings.enabled and settings.enable_extraction and (turns := unseen(project, session)):
        _enqueue(project, settings, turns[-1], 0.0)


def unseen(project: Project, session: str) -> list[Unseen]:
    """A session's unread turns, oldest first."""
    return _notes(_folder(project, session))


def waiting(project: Project) -> list[list[Unseen]]:
    """The unread turns of each session that has any, the session longest idle first."""
    found = []
    for name in disk.names(project.state("unseen")):
        folder = project.state("unseen", name)
        if notes := _notes(folder):
            found.append(notes)
            continue
        # Not at once: a hook may be about to write into it.
        with suppress(OSError):
            if os.stat(folder).st_mtime < time.time() - _IDLE_FOLDER_SECONDS:
                os.rmdir(folder)
    return sorted(found, key=lambda notes: notes[-1].name)


def words(project: Project, turn: Unseen) -> tuple[str, str] | None:
    """A turn's question and answer, if the session's state has them."""
    said = sessions.load(project, turn.session, _part(turn.name))
    return (said["question"], said["answer"]) if said.keys() >= {"question", "answer"} else None


def drop(project: Project, session: str, names: list[str]) -> None:
    """These turns are not to be read again."""
    for name in names:
        disk.remove(os.path.join(_folder(project, session), name))
        sessions.drop(project, session, _part(name))
    if names and not unseen(project, session):
        _cancel_job(project, session)


def forget(project: Project, exchange_ids: set[str]) -> None:
    """Keep exchanges that were forgotten from ever reaching the model."""
    for turns in waiting(project):
        drop(project, turns[0].session, [t.name for t in turns if t.exchange in exchange_ids])


def _cancel_job(project: Project, session: str) -> None:
    """A job that waits for a route would stay in `status` after its turns are read."""
    for job in queue.waiting(project.home):
        its = (job.kind, job.project, job.payload.get("session"))
        if job.waits and its == ("extract", project.dir, session):
            disk.remove(job.path)


def _enqueue(project: Project, settings: Settings, turn: Unseen, delay: float) -> None:
    if settings.llm_provider:
        hosted = settings.llm_provider == "harness" and turn.harness == "dsh"
        queue.enqueue(
            project,
            "extract",
            {"session": turn.session, "harness": turn.harness},
            key=turn.session,
            delay=delay,
            runner="dsh" if hosted else "worker",
        )


def _notes(folder: str) -> list[Unseen]:
    notes = (disk.load_json(os.path.join(folder, name)) for name in disk.names(folder))
    found = []
    for note in notes:
        note.setdefault("origin", {"harness": note.get("harness")})  # version 0.1.0 noted none
        if note.keys() >= set(Unseen._fields):
            found.append(Unseen(*(note[field] for field in Unseen._fields)))
    return found


def _folder(project: Project, session: str) -> str:
    return project.state("unseen", disk.key(session))


def _part(name: str) -> str:
    return f"turn-{name}"
