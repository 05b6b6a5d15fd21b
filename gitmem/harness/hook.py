"""`gitmem hook HARNESS`: one event in on stdin, and valid output or none, in time, with exit 0.

Any other exit code can block the user's prompt, so every failure ends here and in the log.
"""

import _thread
import json
import os
import time
from contextlib import suppress
from typing import Any, NoReturn

from gitmem.errors import InvalidInput
from gitmem.formats.text import BOM
from gitmem.harness import events, payloads, tails
from gitmem.harness.events import Session
from gitmem.harness.payloads import LIMITS, Event
from gitmem.home import failures, sessions
from gitmem.home.project import Home, Project
from gitmem.home.settings import Settings, keep_parsed
from gitmem.recall.budget import Window

MAX_PAYLOAD_BYTES = 16 << 20
PROBE = "GitmemProbe"
"""The event by which `doctor` asks a hook which home it uses."""

_NESTED = "GITMEM_NESTED"  # as in llm.model, which no hook should have to load
_PART = "hook"
_CLEARED = "cleared"
# Giving up at a prompt costs some context, but at a turn's end it would lose the turn.
_TURN_END_SECONDS = 5.0


class _Deadline:
    """Ends the process when its time is up, whatever it is waiting for."""

    def __init__(self, home: Home, where: str) -> None:
        self.seconds = Settings().hook_timeout_ms / 1000
        self.output: dict[str, Any] = {}  # what is ready, and is given even if time runs out
        self._started = time.monotonic()
        self._last_word = _thread.allocate_lock()
        _thread.start_new_thread(self._watch, (home, where))

    @property
    def at(self) -> float:
        return self._started + self.seconds

    def disarm(self) -> None:
        """Called before the output is written, so that it is never cut short."""
        self._last_word.acquire()

    def _watch(self, home: Home, where: str) -> None:
        while time.monotonic() < self.at:
            time.sleep(0.02)
        self._last_word.acquire()
        try:
            _write(self.output)
            advice = "If this keeps happening, run `gitmem doctor` or raise hook_timeout_ms."
            failures.record(home, where, f"Gave up after {self.seconds:g} s. {advice}")
        finally:
            os._exit(0)


def main(harness: str, home: str | None, directory: str | None) -> NoReturn:
    """Serve one event and end the process. It is too brief for teardown to pay."""
    try:
        if not os.environ.get(_NESTED):
            _serve(harness, Home.find(home), directory)
    finally:
        os._exit(0)


def current_session(project: Project, session: str) -> str:
    """The session that took over from `session` through /clear, which restarts no MCP server."""
    seen = {session}
    while (later := sessions.load(project, session, _PART).get("next")) and later not in seen:
        seen.add(session := later)
    return session


def _serve(harness: str, home: Home, directory: str | None) -> None:
    where = f"{harness} hook"
    deadline = _Deadline(home, where)
    event = None
    try:
        if harness not in LIMITS:
            raise InvalidInput(f"There is no hook for {harness!r}.", f"Use {', '.join(LIMITS)}.")
        payload = _read_payload()
        if payload.get("hook_event_name") == PROBE:
            output: dict[str, Any] = {"home": home.dir}
        elif event := payloads.parse(harness, payload):
            project = Project(directory or event.directory or os.getcwd(), home)
            output = _handle(Session(project, harness, event.session), event, deadline)
        else:
            output = {}
    except Exception as error:
        failures.record(home, where, error)
        # Once a session, or a slip in config.toml would switch memory off without a word.
        if not event or event.step != "start":
            return
        output = {"systemMessage": f"gitmem could not load memory: {failures.describe(error)}"}
    deadline.disarm()
    _write(output)


def _write(output: dict[str, Any]) -> None:
    if output:
        with open(1, "wb", closefd=False) as stdout:
            stdout.write(json.dumps(output).encode("ascii"))


def _read_payload() -> dict[str, Any]:
    """The JSON object on stdin, as soon as it is whole: a caller may leave the pipe open."""
    data = bytearray()
    while chunk := os.read(0, 1 << 20):
        data += chunk
        if len(data) > MAX_PAYLOAD_BYTES:
            raise InvalidInput(f"The payload is over the limit of {MAX_PAYLOAD_BYTES >> 20} MiB.")
        if chunk.rstrip().endswith(b"}"):
            with suppress(ValueError):
                payload: dict[str, Any] = json.loads(data.decode("utf-8", "replace").lstrip(BOM))
                return payload
    raise InvalidInput("The payload is not a JSON object." if data else "The payload is empty.")


def _handle(session: Session, event: Event, deadline: _Deadline) -> dict[str, Any]:
    settings = session.project.settings
    deadline.seconds = settings.hook_timeout_ms / 1000
    keep_parsed(session.project.home.config_path)
    keep_parsed(session.project.settings_path)
    context = notice = ""
    if event.step == "start":
        notice = events.start_session(session)
        context = _start(session, event)
    elif event.step == "prompt":
        if settings.classifier != "rules":
            deadline.seconds += settings.classifier_timeout_ms / 1000
        context = _prompt(session, event, deadline)
    else:
        deadline.seconds = max(deadline.seconds, _TURN_END_SECONDS)
        (_answer if event.step == "answer" else _end)(session, event)
    return _output(event, context, notice)


def _output(event: Event, context: str, notice: str = "") -> dict[str, Any]:
    output: dict[str, Any] = {"systemMessage": notice} if notice else {}
    if context:
        output["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": context}
    return output


def _start(session: Session, event: Event) -> str:
    if event.cause in ("clear", "compact"):
        events.reset(session)
    if event.cause == "clear" and (before := _noted(session._replace(id=_CLEARED)).get("id")):
        _note(session._replace(id=before), next=session.id)
    # Gemini CLI glues this event's context to the question, and drops both on resuming.
    # There, the entry block comes with the first prompt.
    return "" if session.harness == "gemini" else events.entry(session, LIMITS[session.harness])


def _prompt(session: Session, event: Event, deadline: _Deadline) -> str:
    if event.title:
        _note(session, title=event.title)
    # Gemini CLI repeats the question with the answer, and has no id that pairs them.
    turn = None if session.harness == "gemini" else event.turn
    return events.on_prompt(
        session,
        event.prompt,
        turn=turn,
        window=_window(session, event),
        limit=LIMITS[session.harness],
        deadline=deadline.at,
        on_entry=lambda entry: deadline.output.update(_output(event, entry)),
    ).text


def _window(session: Session, event: Event) -> Window:
    window, noted = tails.window(session.harness, event.transcript), _noted(session)
    if session.harness == "gemini" and window.used:
        # No event tells of a compaction there, but the context in use shrinks.
        if window.used < noted.get("used", 0) * 0.7:
            events.reset(session)
        _note(session, used=window.used)
    return window._replace(size=event.window or window.size or noted.get("window"))


def _answer(session: Session, event: Event) -> None:
    if event.window:
        _note(session, window=event.window)
    events.end_turn(
        session,
        turn=event.turn,
        question=tails.command(session.harness, event.transcript, event.prompt) or event.prompt,
        answer=event.answer,
        title=_title(session, event),
        model=event.model,
        fetched=tails.fetched(session.harness, event.transcript),
    )


def _end(session: Session, event: Event) -> None:
    if event.cause == "clear":
        _note(session._replace(id=_CLEARED), id=session.id)
    events.end_session(session)
    # A generated title comes after the first turn, and a new name needs no turn at all.
    if title := _title(session, event):
        events.retitle(session, title)


def _title(session: Session, event: Event) -> str:
    written = tails.title(session.harness, event.transcript, session.id)
    return written or str(_noted(session).get("title", ""))


def _noted(session: Session) -> dict[str, Any]:
    return sessions.load(session.project, session.id, _PART)


def _note(session: Session, /, **facts: object) -> None:
    """Keep facts for the session's later events. None is worth failing this one for."""
    with suppress(OSError):
        noted = _noted(session)
        if noted | facts != noted and events.enabled(session):
            sessions.save(session.project, session.id, _PART, noted | facts)
