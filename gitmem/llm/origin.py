"""An origin: the session that a piece of work comes from, and the digests of its routes.

It is noted in the session's own process, holds no secret, and is stored with the work. Whoever
does the work later must have a route with the same digest.
"""

import os

from gitmem.home import disk
from gitmem.home.project import Project
from gitmem.home.settings import Settings
from gitmem.llm import PROGRAMS, client_of, route
from gitmem.llm.route import Origin, Route


def note(project: Project, harness: str, session: str = "") -> Origin:
    """The origin of work that this process is about to queue."""
    settings, salt = project.settings, project.home.dir
    noted: Origin = {"harness": harness}
    if settings.llm_provider == "openai":
        taken = route.of_endpoint(settings, os.environ)
        noted |= {_endpoint(settings): taken.digest(salt), "keyless": "key" not in taken.deciding}
    if not harness and settings.llm_provider == "harness" and (found := _installed()):
        noted["lender"] = found[0]
    if client := client_of(noted.get("lender", harness)):
        noted |= client.note(project, harness, session)
    return noted


def runner(settings: Settings, harness: str) -> str:
    """Who runs this harness's model jobs: the worker, unless only the harness has the model."""
    client = client_of(harness) if settings.llm_provider == "harness" else None
    return getattr(client, "RUNNER", "worker")


def why_no_model(harness: str) -> tuple[str, str]:
    """The cause and the next step, when llm.provider is harness and a job gets no model."""
    usual = (
        f"llm.provider is harness, but {harness} lends gitmem no model.",
        "Set llm.provider to openai, with llm.base_url, then run `gitmem extract`.",
    )
    return getattr(client_of(harness), "WHY_NO_MODEL", usual)


def rerouted(project: Project, origin: Origin) -> Origin:
    """The origin that the same work would have if it came from this terminal."""
    harness = origin["harness"]
    client = client_of(harness) if harness in PROGRAMS else None
    own: Origin = client.note(project, "", "") if client else {}
    return note(project, "") | own | {"harness": harness, "lender": harness}


def obstacle(harness: str) -> str:
    """Why a harness that is started from this terminal could not lend its model, or ""."""
    if harness in PROGRAMS and harness not in _installed():
        return f"`{PROGRAMS[harness]}` is not on PATH."
    return str(getattr(client_of(harness), "obstacle", str)())


def endpoint_route(project: Project, origin: Origin) -> Route:
    """Raises Waiting if the session's key and proxy are not available."""
    settings = project.settings
    digest = origin.get(_endpoint(settings))
    routes = [route.of_endpoint(settings, environment) for environment in route.environments()]
    for found in routes:
        if found.digest(project.home.dir) == digest:
            return found
    own = routes[0]
    if digest is None:  # the user chose this endpoint after the session
        if not route.lent or not own.deciding:
            return own
    elif origin.get("keyless") and not route.lent:
        # The session had no key, so the key of the person who runs the command may be used.
        keyless = own._replace(deciding={n: v for n, v in own.deciding.items() if n != "key"})
        if keyless.digest(project.home.dir) == digest:
            return own
    raise route.unavailable()


def _installed() -> list[str]:
    import shutil

    return [harness for harness, program in PROGRAMS.items() if shutil.which(program)]


def _endpoint(settings: Settings) -> str:
    """The origin's key for the digest. It names the endpoint, since the user may change that."""
    host = "".join(settings.llm_base_url.split("/")[2:3]).rpartition("@")[2]
    return f"endpoint-{disk.key(f'{host} {settings.llm_api_key_env} {bool(settings.llm_api_key)}')}"
