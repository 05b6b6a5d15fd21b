"""Pick the model that the settings ask for. A client is imported only once it is chosen."""

import os

from gitmem.home.project import Home, Project
from gitmem.home.settings import Settings
from gitmem.llm import client_of, origin
from gitmem.llm.model import Model
from gitmem.llm.route import Environment, Origin


def choose_for(project: Project, noted: Origin, hosted: Model | None = None) -> Model | None:
    """The model for queued work, by the route of the session that it came from.

    `noted` is what `origin.note` gave in that session. Raises Waiting if that route is unavailable.
    """
    settings = project.settings
    if settings.llm_provider == "openai":
        return _endpoint(settings, origin.endpoint_route(project, noted).environment, project.home)
    client = client_of(noted.get("lender") or noted["harness"]) if settings.llm_provider else None
    return client.model_for(project, noted, hosted) if client else None


def choose(
    settings: Settings, *, hosted: Model | None = None, home: Home | None = None
) -> Model | None:
    """The model for work during a user's turn. `hosted` is the harness's own, if it lends one."""
    if settings.llm_provider == "openai":
        return _endpoint(settings, os.environ, home)
    return hosted if settings.llm_provider else None


def _endpoint(settings: Settings, environment: Environment, home: Home | None) -> Model:
    from gitmem.llm.endpoint import Endpoint

    key = settings.llm_api_key or environment.get(settings.llm_api_key_env, "")
    pauses = home.state("model-pauses.json") if home else ""
    return Endpoint(
        settings.llm_base_url, settings.llm_model, key=key, environment=environment, pauses=pauses
    )
