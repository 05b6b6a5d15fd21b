"""Answers the plugin's requests. One process serves every session and project of one DSH."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from gitmem.archive import capture
from gitmem.errors import GitmemError
from gitmem.harness import events, tools
from gitmem.harness.dsh import ADAPTER, command, notices, panel, plugin, row
from gitmem.harness.dsh.background import Background
from gitmem.harness.dsh.model import HostedModel
from gitmem.harness.dsh.page import Page
from gitmem.harness.dsh.wire import Closed, Request, Wire
from gitmem.harness.events import Context, Session
from gitmem.home import failures, moves
from gitmem.home.project import Home, Project
from gitmem.llm.dsh import note_model
from gitmem.memory import Memory
from gitmem.recall import file_table
from gitmem.recall.budget import Window
from gitmem.recall.outcome import Recall

# These requests are handled in order within a session. Others need not wait for them.
_IN_ORDER = ("step", "subagent_step", "turn", "title")
# Their errors reach the agent or the user, so `gitmem status` need not repeat them.
_SEEN_BY_CALLER = ("tool", "command", "panel", "switch", "page")
# The reasons for a turn's end that leave a usable answer.
_ANSWERED = ("completed", "max-tokens")
_SLACK_SECONDS = 1.0
# How long a headless DSH delays its answer for a running extraction.
_FINISH_SECONDS = 15.0
_EXIT_SECONDS = 30.0
_UNFINISHED = (
    "DSH's model had not finished an extraction when a headless run ended, so it waits for the "
    "next session. If this keeps happening, set llm.model to a faster model."
)


class Bridge:
    """Each method named `_on_<method>` answers that request, on a thread of its own."""

    def __init__(self, wire: Wire, home: Home) -> None:
        self._wire = wire
        self._home = home
        self._row = row.Row()
        self._asked: dict[str, Session] = {}
        self._news: dict[str, str] = {}
        self._last_folder = os.getcwd()
        self._background = Background(home)
        self._page = Page(home)

    def serve(self) -> None:
        """Answer until DSH closes the wire, then finish what was asked and end the sessions."""
        # The latest thread of each session, or of each request that needs no order.
        lanes: dict[object, threading.Thread] = {}
        for request in self._wire.requests():
            if request.method == "hello":
                # Parsed on this thread, because every later request depends on it.
                self._row = row.parse(request.params["config"])
            lane = request.params["session"] if request.method in _IN_ORDER else request.id
            lanes = {name: thread for name, thread in lanes.items() if thread.is_alive()}
            lanes[lane] = threading.Thread(
                target=self._answer, args=(request, lanes.get(lane)), daemon=True
            )
            lanes[lane].start()
        deadline = time.monotonic() + _EXIT_SECONDS
        for thread in lanes.values():
            thread.join(deadline - time.monotonic())
        self._background.use(None)
        self._background.wait(deadline - time.monotonic())
        for session in list(self._asked.values()):
            with failures.recording(self._home, "dsh session end", Exception):
                events.end_session(session)

    def _answer(self, request: Request, earlier: threading.Thread | None) -> None:
        if earlier:
            earlier.join()
        try:
            handler = getattr(self, f"_on_{request.method}")
            self._wire.send(request.id, result=handler(request))
        except Closed:
            return
        except Exception as error:
            if not (isinstance(error, GitmemError) and request.method in _SEEN_BY_CALLER):
                failures.record(self._home, f"dsh {request.method}", error)
            message = str(error) if isinstance(error, GitmemError) else failures.describe(error)
            self._wire.send(request.id, error=message)

    def _on_ping(self, request: Request) -> None:
        return None

    def _on_hello(self, request: Request) -> dict[str, Any]:
        for problem in self._row.problems:
            failures.record(self._home, "dsh settings", problem)
        with failures.recording(self._home, "dsh plugin upgrade", OSError, GitmemError):
            plugin.refresh(Path(request.params["plugin"]))
        return {"tools": plugin.tool_table()}

    def _on_step(self, request: Request) -> dict[str, Any]:
        params = request.params
        session = self._session(params)
        self._last_folder = params["cwd"]
        seconds = events.prompt_seconds(session)
        deadline = time.monotonic() + seconds
        self._wire.send(request.id, wait=(seconds + _SLACK_SECONDS) * 1000)
        self._fetch_key(session.project.settings.llm_api_key_env, deadline)
        news = ""
        if session.id not in self._news:
            news = self._news[session.id] = events.start_session(session)
        if not events.enabled(session):
            return {"notices": [], "compact": False, "news": news}
        hosted = self._hosted(session.project, params["route"])
        if provider := self._row.provider or params["route"].get("provider"):
            model = params["route"].get("model", "")
            with suppress(OSError):  # memory still works on a read-only disk
                note_model(session.project, session.id, provider, model)
        notices.catch_up(session, params["log"])
        if prompt := "\n".join(params["prompts"]):
            context = events.on_prompt(
                session, prompt, window=_window(params), hosted=hosted, deadline=deadline
            )
        else:
            context = Context(events.entry(session))
        news_so_far, with_files = self._news[session.id], self._with_files(session, params)
        handed = notices.hand_over(session, params["log"], context, news_so_far, with_files)
        self._background.use(hosted)
        compact = bool(context.recall and context.recall.compact)
        return {"notices": handed, "compact": compact, "news": news}

    def _on_subagent_step(self, request: Request) -> dict[str, Any]:
        params = request.params
        session = self._session(params)
        if not events.enabled(session):
            return {"notices": []}
        # What its parent has received is not in its history.
        log = params["log"] | {"parent": None}
        notices.catch_up(session, log)
        with_files = self._with_files(session, params)
        return {"notices": notices.hand_over(session, log, Context(), "", with_files)}

    def _with_files(self, session: Session, params: dict[str, Any]) -> Recall | None:
        """What comes with the files that the last step read or edited."""
        folder, files = params["cwd"], params.get("files")  # an older plugin sends none
        # The table does not know the plugin row's settings.
        if files and (
            self._row.overrides
            or not file_table.is_quiet(self._home.dir, folder, session.id, files)
        ):
            with failures.recording(self._home, "dsh file recall", Exception):
                return events.on_files(session, folder, files, window=_window(params))
        return None

    def _on_turn(self, request: Request) -> None:
        params = request.params
        questions = [each["text"] for each in params["messages"] if each["from"] == "user"]
        answers = [each for each in params["messages"] if each["from"] == "model" and each["text"]]
        if not questions:
            return
        session = self._asked[params["session"]] = self._session(params)
        if params["reason"] not in _ANSWERED or not answers:
            prompt = "\n".join(questions)
            capture.note_prompt(session.project, session.id, str(params["turn"]), prompt)
            return
        events.end_turn(
            session,
            turn=str(params["turn"]),
            question="\n".join(questions),
            answer=answers[-1]["text"],
            model=answers[-1].get("model", ""),
            title_history=_titles(params),
            fetched=params["fetched"],
        )
        self._background.wake()

    def _on_title(self, request: Request) -> None:
        events.retitle(self._session(request.params), history=_titles(request.params))

    def _on_finish(self, request: Request) -> None:
        self._wire.send(request.id, wait=(_FINISH_SECONDS + _SLACK_SECONDS) * 1000)
        if not self._background.wait(_FINISH_SECONDS):
            failures.record(self._home, "dsh background work", _UNFINISHED)
        self._background.use(None)

    def _on_tool(self, request: Request) -> str:
        params = request.params
        memory = self._memory(params, params["route"].get("model", ""))
        return tools.call(memory, params["name"], params.get("arguments") or {})

    def _on_command(self, request: Request) -> str:
        return command.run(self._memory(request.params), request.params["line"])

    def _on_panel(self, request: Request) -> dict[str, Any]:
        params = request.params
        if params["cwd"] is None:
            return panel.of_default(self._project(params))
        return panel.of_project(self._project(params)) | {"news": self._news.get(params["session"])}

    def _on_switch(self, request: Request) -> None:
        params = request.params
        scope = "global" if params["cwd"] is None else "project"
        panel.switch(self._project(params), params.get("enabled"), scope)

    def _on_page(self, request: Request) -> dict[str, str]:
        last = self._last_folder if os.path.isdir(self._last_folder) else None
        return {"url": self._page.url(self._project({"cwd": request.params["cwd"] or last}))}

    def _project(self, params: dict[str, Any]) -> Project:
        return moves.open_project(params.get("cwd") or os.getcwd(), self._home, self._row.overrides)

    def _session(self, params: dict[str, Any]) -> Session:
        return Session(self._project(params), ADAPTER.name, params["session"])

    def _memory(self, params: dict[str, Any], model: str = "") -> Memory:
        return Memory(
            self._project(params).working_dir,
            self._home.dir,
            harness=ADAPTER.name,
            session=params["session"],
            model=model,
            settings=self._row.overrides,
        )

    def _hosted(self, project: Project, route: dict[str, str]) -> HostedModel | None:
        settings = project.settings
        provider = self._row.provider or route.get("provider")
        model = settings.llm_model or route.get("model")
        if settings.llm_provider != "harness" or not (provider and model):
            return None
        return HostedModel(self._wire, provider, model)

    def _fetch_key(self, name: str, deadline: float) -> None:
        """Ask for the API key that the settings name. This process inherits none of DSH's keys."""
        if name and name not in os.environ:
            os.environ[name] = self._wire.ask("variable", {"name": name}, deadline)


def _titles(params: dict[str, Any]) -> list[tuple[str, float]]:
    return [(title["title"], title["time"] / 1000) for title in params["titles"]]


def _window(params: dict[str, Any]) -> Window:
    size, used, reserve = map(params["window"].get, ("size", "used", "reserve"))
    # DSH's default output cap stays at 256,000 tokens when a model is given a smaller window.
    plausible = size and reserve and reserve <= size / 2
    return Window(size, used or 0, reserve if plausible else None)
