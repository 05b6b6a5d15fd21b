"""Answers the plugin's requests. One process serves every session and project of one DSH."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from gitmem.errors import GitmemError
from gitmem.harness import events, tools
from gitmem.harness.dsh import ADAPTER, command, notices, panel, plugin, row
from gitmem.harness.dsh.background import Background
from gitmem.harness.dsh.model import HostedModel
from gitmem.harness.dsh.page import Page
from gitmem.harness.dsh.wire import Closed, Request, Wire
from gitmem.harness.events import Context, Session
from gitmem.home import failures
from gitmem.home.project import Home, Project
from gitmem.llm import origin
from gitmem.memory import Memory
from gitmem.recall.budget import Window

# A session's steps are handled in the order they happened. The rest need not wait for them.
_IN_ORDER = ("step", "turn", "title")
# Their errors reach the agent or the user, so `gitmem status` need not repeat them.
_SEEN_BY_CALLER = ("tool", "command", "panel", "switch", "page")
# The ways a turn ends with its answer standing: not interrupted, and not failed.
_ANSWERED = ("completed", "max-tokens")
_SLACK_SECONDS = 1.0
# The longest that a headless DSH holds its answer back for an extraction that has begun.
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
        self._answered: dict[str, Session] = {}
        self._news: dict[str, str] = {}
        self._last_folder = os.getcwd()
        self._background = Background(home)
        self._page = Page(home)

    def serve(self) -> None:
        """Answer until DSH closes the wire, then finish what was asked and end the sessions."""
        lanes: dict[object, threading.Thread] = {}
        for request in self._wire.requests():
            if request.method == "hello":
                # Here and now, since every later request depends on it.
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
        for session in list(self._answered.values()):
            try:
                events.end_session(session)
            except Exception as error:
                failures.record(self._home, "dsh session end", error)

    def _answer(self, request: Request, earlier: threading.Thread | None) -> None:
        if earlier:
            earlier.join()
        try:
            handler: Callable[[Request], object] = getattr(self, f"_on_{request.method}")
            self._wire.send(request.id, result=handler(request))
        except Closed:
            return
        except Exception as error:
            if not (isinstance(error, GitmemError) and request.method in _SEEN_BY_CALLER):
                failures.record(self._home, f"dsh {request.method}", error)
            said = str(error) if isinstance(error, GitmemError) else failures.describe(error)
            self._wire.send(request.id, error=said)

    def _on_ping(self, request: Request) -> None:
        return None

    def _on_hello(self, request: Request) -> dict[str, Any]:
        for problem in self._row.problems:
            failures.record(self._home, "dsh settings", problem)
        try:
            plugin.refresh(Path(request.params["plugin"]))
        except (OSError, GitmemError) as error:
            failures.record(self._home, "dsh plugin upgrade", error)
        return {"tools": plugin.tool_table()}

    def _on_step(self, request: Request) -> dict[str, Any]:
        asked = request.params
        session = self._session(asked)
        self._last_folder = asked["cwd"]
        seconds = events.prompt_seconds(session)
        deadline = time.monotonic() + seconds
        self._wire.send(request.id, wait=(seconds + _SLACK_SECONDS) * 1000)
        self._fetch_key(session.project.settings.llm_api_key_env, deadline)
        news = ""
        if session.id not in self._news:
            news = self._news[session.id] = events.start_session(session)
        if not events.enabled(session):
            return {"notices": [], "compact": False, "news": news}
        hosted = self._hosted(session.project, asked["route"])
        if provider := self._row.provider or asked["route"].get("provider"):
            model = asked["route"].get("model", "")
            with suppress(OSError):  # a read-only disk still gives memory
                origin.note_dsh_model(session.project, session.id, provider, model)
        notices.catch_up(session, asked["log"])
        if prompt := "\n".join(asked["prompts"]):
            context = events.on_prompt(
                session, prompt, window=_window(asked), hosted=hosted, deadline=deadline
            )
        else:
            context = Context(events.entry(session))
        handed = notices.hand_over(session, asked["log"], context, self._news[session.id])
        self._background.use(hosted)
        compact = bool(context.recall and context.recall.compact)
        return {"notices": handed, "compact": compact, "news": news}

    def _on_turn(self, request: Request) -> None:
        asked = request.params
        questions = [said["text"] for said in asked["messages"] if said["from"] == "user"]
        answers = [said for said in asked["messages"] if said["from"] == "model" and said["text"]]
        if asked["reason"] not in _ANSWERED or not (questions and answers):
            return
        session = self._answered[asked["session"]] = self._session(asked)
        events.end_turn(
            session,
            turn=str(asked["turn"]),
            question="\n".join(questions),
            answer=answers[-1]["text"],
            model=answers[-1].get("model", ""),
            title_history=_titles(asked),
            fetched=asked["fetched"],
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
        asked = request.params
        memory = self._memory(asked, asked["route"].get("model", ""))
        return tools.call(memory, asked["name"], asked.get("arguments") or {})

    def _on_command(self, request: Request) -> str:
        return command.run(self._memory(request.params), request.params["line"])

    def _on_panel(self, request: Request) -> dict[str, Any]:
        asked = request.params
        if asked["cwd"] is None:
            return panel.of_default(self._project(asked))
        return panel.of_project(self._project(asked)) | {"news": self._news.get(asked["session"])}

    def _on_switch(self, request: Request) -> None:
        asked = request.params
        scope = "global" if asked["cwd"] is None else "project"
        panel.switch(self._project(asked), asked.get("enabled"), scope)

    def _on_page(self, request: Request) -> dict[str, str]:
        last = self._last_folder if os.path.isdir(self._last_folder) else None
        return {"url": self._page.url(self._project({"cwd": request.params["cwd"] or last}))}

    def _project(self, asked: dict[str, Any]) -> Project:
        return Project(asked.get("cwd") or os.getcwd(), self._home, self._row.overrides)

    def _session(self, asked: dict[str, Any]) -> Session:
        return Session(self._project(asked), ADAPTER.name, asked["session"])

    def _memory(self, asked: dict[str, Any], model: str = "") -> Memory:
        return Memory(
            self._project(asked).dir,
            self._home.dir,
            harness=ADAPTER.name,
            session=asked["session"],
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
        """The plugin keeps DSH's keys from this process, but for the one that the settings name."""
        if name and name not in os.environ:
            os.environ[name] = self._wire.ask("variable", {"name": name}, deadline)


def _titles(asked: dict[str, Any]) -> list[tuple[str, float]]:
    return [(title["title"], title["time"] / 1000) for title in asked["titles"]]


def _window(asked: dict[str, Any]) -> Window:
    size, used, reserve = map(asked["window"].get, ("size", "used", "reserve"))
    # DSH's default output cap stays at 256,000 tokens when a model is given a smaller window.
    plausible = size and reserve and reserve <= size / 2
    return Window(size, used or 0, reserve if plausible else None)
