"""What a hook does at each step of a session."""

from contextlib import suppress

from gitmem.archive import capture
from gitmem.harness import events
from gitmem.harness.adapter import Event, HookAdapter, Payload
from gitmem.harness.events import Session
from gitmem.home import moves, sessions, switches
from gitmem.home.project import Home, Project
from gitmem.home.settings import keep_parsed
from gitmem.quick_typing import TYPE_CHECKING, Any
from gitmem.recall.budget import Window

if TYPE_CHECKING:
    from gitmem.harness.hook import Deadline

_PART = "hook"
_CLEARED = "cleared"  # a pseudo-session whose state names the session that /clear last ended
_COMPACTED_SHARE = 0.7  # a used context below this share of its last size means compaction
# A timeout at a prompt only loses some context, but one at a turn's end loses the turn.
_TURN_END_SECONDS = 5.0


def run(adapter: HookAdapter, event: Event, home: str, deadline: "Deadline") -> Payload:
    """Handle one event, and return the hook's output."""
    project = moves.open_project(event.directory, Home(home))
    project.reads_once = switches.is_carried_over(project)
    return _Hook(adapter, event, project, deadline).run()


def current_session(project: Project, session: str) -> str:
    """The session that replaced `session` after /clear. An MCP server still has the old id."""
    seen = {session}
    while (later := sessions.load(project, session, _PART).get("next")) and later not in seen:
        seen.add(session := later)
    return session


class _Hook:
    """Handles one event. The method `_on_<step>` returns the output for that step."""

    def __init__(
        self, adapter: HookAdapter, event: Event, project: Project, deadline: "Deadline"
    ) -> None:
        self._adapter = adapter
        self._event = event
        self._session = Session(project, adapter.name, event.session)
        self._deadline = deadline

    def run(self) -> Payload:
        project = self._session.project
        self._deadline.seconds = project.settings.hook_timeout_ms / 1000
        if self._event.step in ("answer", "end"):
            self._deadline.seconds = max(self._deadline.seconds, _TURN_END_SECONDS)
        keep_parsed(project.home.config_path)
        keep_parsed(project.settings_path)
        output: Payload = getattr(self, f"_on_{self._event.step}")()
        return output

    def _on_start(self) -> Payload:
        adapter, event, session = self._adapter, self._event, self._session
        notice = events.start_session(session)
        if event.cause in ("clear", "compact"):
            events.reset(session)
        if event.cause == "clear" and (cleared := _load(session._replace(id=_CLEARED)).get("id")):
            _save(session._replace(id=cleared), next=session.id)
        context = events.entry(session, adapter.limit) if adapter.entry_at_start else ""
        return adapter.output(event, context, notice)

    def _on_prompt(self) -> Payload:
        adapter, event, deadline = self._adapter, self._event, self._deadline
        deadline.seconds = events.prompt_seconds(self._session)
        if event.title:
            _save(self._session, title=event.title)
        if not adapter.has_turn_ids:
            _save(self._session, asked=[event.turn, event.time])
            event.turn += event.time
        context = events.on_prompt(
            self._session,
            event.prompt,
            turn=event.turn,
            window=self._window(),
            limit=adapter.limit,
            deadline=deadline.at,
            on_entry=lambda entry: deadline.output.update(adapter.output(event, entry)),
        )
        return adapter.output(event, context.text)

    def _on_file(self) -> Payload:
        adapter, event = self._adapter, self._event
        recall = events.on_files(
            self._session._replace(id=event.reader),
            event.directory,
            event.files,
            window=Window() if event.agent else self._window(),
            limit=adapter.file_limit or adapter.limit,
        )
        return adapter.output(event, recall.text)

    def _on_answer(self) -> Payload:
        event = self._event
        if event.window_size:
            _save(self._session, window=event.window_size)
        asked = ""
        if not self._adapter.has_turn_ids:
            turn, asked = _load(self._session).get("asked", (None, ""))
            if turn != event.turn:  # the user did not start this turn
                return {}
            event.turn += asked
        answer = self._adapter.answer(event, asked)
        typed = self._restore_commands()
        events.end_turn(
            self._session,
            turn=event.turn,
            question=typed.get(event.prompt.strip(), event.prompt),
            answer=answer,
            title=self._title(),
            model=event.model,
            fetched=event.pages or self._adapter.fetched_pages(event.transcript),
        )
        return {}

    def _on_retry(self) -> Payload:
        """The end of a turn whose prompt another hook wrote, which must not pass for the user's."""
        capture.drop_last_prompt(self._session.project, self._session.id)
        return {}

    def _on_compact(self) -> Payload:
        """For a harness with no event after a compaction. The next prompt brings the entry."""
        events.reset(self._session)
        return {}

    def _on_end(self) -> Payload:
        session = self._session
        if self._event.cause == "clear":
            _save(session._replace(id=_CLEARED), id=session.id)
        self._restore_commands()
        events.end_session(session)
        # The title may have been generated or changed after the last turn.
        if title := self._title():
            events.retitle(session, title)
        return {}

    def _restore_commands(self) -> dict[str, str]:
        """Put each /command in place of its expansion in the waiting prompts, and return them."""
        typed = self._adapter.commands(self._event.transcript)
        capture.reword_prompts(self._session.project, self._session.id, typed)
        return typed

    def _window(self) -> Window:
        window, saved = self._adapter.window(self._event.transcript), _load(self._session)
        if window.used and not self._adapter.reports_compaction:
            if window.used < saved.get("used", 0) * _COMPACTED_SHARE:
                events.reset(self._session)
            _save(self._session, used=window.used)
        size = self._event.window_size or window.size or saved.get("window")
        return window._replace(size=size, used=self._event.window_used or window.used)

    def _title(self) -> str:
        title = self._adapter.session_title(self._event.transcript, self._session.id)
        return title or self._event.title or str(_load(self._session).get("title", ""))


def _load(session: Session) -> dict[str, Any]:
    return sessions.load(session.project, session.id, _PART)


def _save(session: Session, /, **values: object) -> None:
    """Store values for the session's later events. A failed write does not fail this event."""
    with suppress(OSError):
        saved = _load(session)
        if saved | values != saved and events.enabled(session):
            with sessions.editing(session.project, session.id, _PART) as state:
                state.update(values)
