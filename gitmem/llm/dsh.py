"""DSH's own model. Only the process that DSH started can reach it, and passes it as `hosted`."""

import os
from typing import cast

from gitmem.home import sessions
from gitmem.home.project import Project
from gitmem.llm.model import Hosted, Model
from gitmem.llm.route import Origin, Route, Waiting, proxies

RUNNER = "dsh"
WHY_NO_MODEL = (
    "DSH lends gitmem its model only while it runs.",
    "Start it; the turns wait till then.",
)
_PART = "route"


def note_model(project: Project, session: str, provider: str, model: str) -> None:
    """One DSH serves sessions with different providers, so each session's is kept."""
    with sessions.editing(project, session, _PART) as names:
        names.update(provider=provider, model=model)


def note(project: Project, harness: str, session: str) -> Origin:
    names = sessions.load(project, session, _PART)
    return names | {"dsh": _digest(project)} if names else {}


def model_for(project: Project, noted: Origin, hosted: Model | None) -> Model | None:
    """Raises Waiting if this DSH's endpoints differ from those that the session used."""
    if hosted is None or "dsh" not in noted:
        return hosted
    if _digest(project) != noted["dsh"]:
        raise Waiting(
            "The session's DSH had another endpoint or proxy.", "Start DSH with those again."
        )
    name = project.settings.llm_model or noted["model"]
    return cast(Hosted, hosted).through(noted["provider"], name)


def _digest(project: Project) -> str:
    """DSH does not reveal its keys, so only addresses and proxies tell its routes apart."""
    addresses = {name: value for name, value in os.environ.items() if name.endswith("_BASE_URL")}
    return Route(os.environ, addresses | proxies(os.environ)).digest(project.home.dir)
