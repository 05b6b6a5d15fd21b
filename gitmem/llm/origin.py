"""An origin: the session that a piece of work comes from, and the digests of its routes.

It is noted in the session's own process, holds no secret, and is stored with the work. Whoever
does the work later must have a route with the same digest at hand.
"""

import os
from collections.abc import Iterator
from typing import Any

from gitmem.home import disk, sessions
from gitmem.home.project import Project
from gitmem.home.settings import Settings
from gitmem.llm import route
from gitmem.llm.route import Environment, Route, Waiting

Origin = dict[str, Any]

CLAUDE_HARNESSES = ("claude-code", "")  # a terminal uses Claude Code's model too
_PART = "route"
_REROUTE = "To use a shell's route instead, run `gitmem extract --reroute` there."
_ELSEWHERE = (
    "The session reached its model by a route (endpoint, key or proxy) that is not at hand. "
    "The next session that uses it will do the work, as will `gitmem flush` in its environment."
)

# Only in the worker, which has no route of its own: the environments of those who woke it.
lent: list[Environment] = []


def note(project: Project, harness: str, session: str = "") -> Origin:
    """The origin of work that this process is about to queue."""
    settings, salt = project.settings, project.home.dir
    noted: Origin = {"harness": harness}
    if settings.llm_provider == "openai":
        taken = route.of_endpoint(settings, os.environ)
        noted |= {_endpoint(settings): taken.digest(salt), "keyless": "key" not in taken.deciding}
    if harness in CLAUDE_HARNESSES:
        noted |= _note_claude(project, in_session=bool(harness))
    elif harness == "dsh" and (names := sessions.load(project, session, _PART)):
        noted |= names | {"dsh": route.of_dsh(os.environ).digest(salt)}
    return noted


def runner(settings: Settings, harness: str) -> str:
    """Who runs a model job from this harness. Only DSH's own process can reach its model."""
    return "dsh" if settings.llm_provider == "harness" and harness == "dsh" else "worker"


def why_no_model(harness: str) -> tuple[str, str]:
    """The cause and the next step, when llm.provider is harness and a job gets no model."""
    if harness == "dsh":
        return (
            "DSH lends gitmem its model only while it runs.",
            "Start it; the turns wait till then.",
        )
    return (
        f"llm.provider is harness, but {harness} lends gitmem no model.",
        "Set llm.provider to openai, with llm.base_url, then run `gitmem extract`.",
    )


def note_dsh_model(project: Project, session: str, provider: str, model: str) -> None:
    """One DSH serves sessions with different providers, so each session's is kept."""
    names = {"provider": provider, "model": model}
    if sessions.load(project, session, _PART) != names:
        sessions.save(project, session, _PART, names)


def rerouted(project: Project, origin: Origin) -> Origin:
    """The origin that the same work would have if it came from this terminal."""
    return note(project, "") | {"harness": origin["harness"]}


def endpoint_route(project: Project, origin: Origin) -> Route:
    """Raises Waiting if the session's key and proxy are not at hand."""
    settings = project.settings
    digest = origin.get(_endpoint(settings))
    routes = [route.of_endpoint(settings, environment) for environment in _at_hand()]
    for found in routes:
        if found.digest(project.home.dir) == digest:
            return found
    own = routes[0]
    if digest is None:  # the user chose this endpoint after the session
        if not lent or not own.deciding:
            return own
    elif origin.get("keyless") and not lent:
        # The session chose no account, so the person who runs the command does.
        keyless = own._replace(deciding={n: v for n, v in own.deciding.items() if n != "key"})
        if keyless.digest(project.home.dir) == digest:
            return own
    raise Waiting(_ELSEWHERE, _REROUTE)


def claude_code_route(project: Project, origin: Origin) -> Route:
    """Raises Waiting if the session's route is not known, or not at hand."""
    from gitmem.llm import claude_route

    if "claude" not in origin:
        raise Waiting("An older gitmem did not note the session's route.", _REROUTE)
    if origin["doubt"]:
        raise Waiting(origin["doubt"], _REROUTE)
    for found in _claude_routes(origin["folder"]):
        if found.digest(project.home.dir) == origin["claude"]:
            if claude_route.is_overridden(found):
                raise Waiting(
                    "The `env` of .claude.json would take the call off the session's route.",
                    "Move it to Claude Code's settings.json.",
                )
            return found
    raise Waiting(_ELSEWHERE, _REROUTE)


def check_dsh_route(project: Project, origin: Origin) -> None:
    """Raises Waiting if this DSH has other endpoints than the session's had."""
    if route.of_dsh(os.environ).digest(project.home.dir) != origin["dsh"]:
        raise Waiting(
            "The session's DSH had another endpoint or proxy.", "Start DSH with those again."
        )


def _note_claude(project: Project, in_session: bool) -> Origin:
    from gitmem.llm import claude_route

    if not in_session:
        # No session has trusted the project's settings, so they can only stop a call.
        folder, taken = "", claude_route.of_terminal(os.environ)
        doubt = claude_route.disagreement(taken, project.working_dir)
    else:
        started = claude_route.start_folder(os.environ)
        folder = started or project.working_dir
        read = claude_route.of_session if started else claude_route.of_terminal
        taken = read(os.environ, folder)
        doubt = claude_route.doubt(taken, folder)
    return {"claude": taken.digest(project.home.dir), "folder": folder, "doubt": doubt}


def _claude_routes(folder: str) -> Iterator[Route]:
    from gitmem.llm import claude_route

    for read in (claude_route.of_session, claude_route.of_terminal):
        yield from (read(environment, folder) for environment in _at_hand())


def _at_hand() -> list[Environment]:
    """The newest first, since it is the likeliest to be the session's own."""
    return lent[::-1] or [os.environ]


def _endpoint(settings: Settings) -> str:
    """A digest for one endpoint says nothing about the key for another."""
    host = "".join(settings.llm_base_url.split("/")[2:3]).rpartition("@")[2]
    return f"endpoint-{disk.key(f'{host} {settings.llm_api_key_env} {bool(settings.llm_api_key)}')}"
