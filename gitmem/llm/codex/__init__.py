"""Codex's own model. It starts too slowly for a user's turn, so only jobs use it."""

import os
from functools import partial

from gitmem.home.project import Project
from gitmem.llm import route
from gitmem.llm.codex import session_route
from gitmem.llm.route import Origin, Waiting
from gitmem.quick_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gitmem.llm.model import Model


def note(project: Project, harness: str, session: str) -> Origin:
    try:
        choice = session_route.choice_of(os.environ, session)
        digest = session_route.of_choice(os.environ, choice).digest(project.home.dir)
    except Waiting as doubt:
        return {"codex": "", "doubt": doubt.cause}
    return {"codex": digest, "doubt": "", "choice": choice}


def model_for(project: Project, noted: Origin, hosted: "Model | None") -> "Model":
    """Raises Waiting if the session's route is not known, or not available."""
    from gitmem.llm.codex.program import Codex

    choice = noted.get("choice", {})
    read = partial(session_route.of_choice, choice=choice)
    found = route.matching(noted, "codex", project.home.dir, read)
    return Codex(project.settings.llm_model or choice["model"], choice["profile"], found)
