"""Pick the model that the settings ask for. A client is imported only once it is chosen."""

import os
from typing import cast

from gitmem.home.project import Project
from gitmem.home.settings import Settings
from gitmem.llm import origin
from gitmem.llm.model import NESTED, Hosted, Model
from gitmem.llm.origin import Origin
from gitmem.llm.route import Route


def choose_for(project: Project, noted: Origin, hosted: Model | None = None) -> Model | None:
    """The model for queued work, by the route of the session that it came from.

    `noted` is what `origin.note` gave in that session. Raises Waiting if its route is not at hand.
    """
    settings, harness, route = project.settings, noted["harness"], None
    if settings.llm_provider == "openai":
        route = origin.endpoint_route(project, noted)
    elif settings.llm_provider and harness in origin.CLAUDE_HARNESSES:
        route = origin.claude_code_route(project, noted)
    if harness != "dsh":
        hosted = None
    elif hosted and "dsh" in noted and settings.llm_provider == "harness":
        origin.check_dsh_route(project, noted)
        name = settings.llm_model or noted["model"]
        hosted = cast(Hosted, hosted).through(noted["provider"], name)
    return choose(settings, harness, background=True, hosted=hosted, route=route)


def choose(
    settings: Settings,
    harness: str,
    *,
    background: bool,
    hosted: Model | None = None,
    route: Route | None = None,
) -> Model | None:
    """The model for this process's own work, or None if there is none. A job uses `choose_for`.

    `harness` is empty at a terminal. `hosted` is the harness's own model, where it lends one.
    `background` work may use a model that is too slow to start for a user's turn.
    """
    environment = route.environment if route else os.environ
    if settings.llm_provider == "openai":
        from gitmem.llm.endpoint import Endpoint

        return Endpoint(
            settings.llm_base_url,
            settings.llm_model,
            key=settings.llm_api_key or environment.get(settings.llm_api_key_env, ""),
            environment=environment,
        )
    if not settings.llm_provider:
        return None
    if hosted is not None:
        return hosted
    if background and harness in origin.CLAUDE_HARNESSES and not os.environ.get(NESTED):
        import shutil

        from gitmem.llm.claude import Claude

        program = shutil.which("claude", path=environment.get("PATH", os.defpath))
        if program or harness:
            return Claude(program or "claude", settings.llm_model, route)
    return None
