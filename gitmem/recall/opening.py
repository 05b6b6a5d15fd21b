"""Giving a session its entry block: the prepared one where that holds, or else a new one."""

import time
from contextlib import nullcontext

from gitmem.errors import GitmemError
from gitmem.home import failures
from gitmem.home.project import Project
from gitmem.outdated.verdicts import Verdicts
from gitmem.recall import changes, prepared
from gitmem.recall.budget import Limit
from gitmem.recall.prepared import Block
from gitmem.recall.state import State
from gitmem.search import fresh

_SET_BY_BLOCK = ("had_entry", "receipts", "heads", "withdrawn", "checked_at", "handed", "recent")


def give(project: Project, session: str, state: State, limit: Limit | None) -> Block:
    """The entry block, or the part that a sync has added to it, which is recorded in `state`."""
    if not (state.had_entry or state.opened or state.receipts or state.retractions):
        block = _for_new_session(project, limit, time.time())
        # A session is not handed its own work, so a resumed one may need another block.
        if session not in block.sessions:
            for key in _SET_BY_BLOCK:
                setattr(state, key, getattr(block.state, key))
            return block
    return _compose(project, session, state, limit)


def prepare(project: Project) -> None:
    """Compose the project's prepared blocks again, where they no longer hold."""
    for folder, limit, asked in prepared.wanted(project):
        if (there := Project(folder, project.home)).settings.enabled:
            _for_new_session(there, limit, asked)


def _for_new_session(project: Project, limit: Limit | None, asked: float) -> Block:
    fingerprint = prepared.fingerprint(project)
    if block := prepared.load(project, limit, fingerprint):
        return block
    block = _compose(project, "", State(), limit)
    if fingerprint and block.is_whole:
        with (
            fresh.sharing_scans(),
            failures.recording(project.home, "session state", OSError, GitmemError),
        ):
            prepared.save(project, limit, fingerprint, block, asked)
    return block


def _compose(project: Project, session: str, state: State, limit: Limit | None) -> Block:
    from gitmem.recall import entry, handoff

    changes.catch_up(project, state)
    stale = fresh.using(project.readable(), lambda _, stale: stale, wait_for_index=False)
    handed, verdicts, is_whole = handoff.Handoff(), Verdicts(project), False
    with failures.recording(project.home, "handoff", OSError, GitmemError):
        # Use an empty state, or the handoff would skip what was shown and give older exchanges.
        reader = State({"withdrawn": state.withdrawn}) if state.had_entry else state
        handed = handoff.at_start(
            project, session, reader, lambda text: entry.has_room_for(text, limit), verdicts
        )
        is_whole = not stale and state.withdrawn is not None
    # The roots were scanned for hand edits just above.
    with nullcontext() if stale else fresh.sharing_scans():
        if state.had_entry:
            if all(shown.exchange.id in state.handed for shown in handed.shown):
                handed = handoff.Handoff()
            text, pieces = entry.compose_sync_addition(project, limit, handed.text, verdicts, state)
        else:
            text, pieces = entry.compose(project, limit, handed.text, verdicts)
    state.had_entry |= bool(text)
    handed.note_in(state)
    for piece in pieces:
        if piece.receipt:
            state.receive(piece.receipt)
            if piece.receipt.kind == "topic":
                state.note_text(piece.text)
    sessions = {shown.session.id: shown.session.time for shown in handed.shown}
    return Block(text, state, sessions, verdicts.looked_for, is_whole=is_whole)
