"""Gemini CLI's own model. It starts too slowly for a user's turn, so only jobs use it."""

import os
from functools import partial

from gitmem.home.project import Project
from gitmem.llm import route
from gitmem.llm.gemini import session_route
from gitmem.llm.route import Origin
from gitmem.quick_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gitmem.llm.model import Model


def note(project: Project, harness: str, session: str) -> Origin:
    if harness and (folder := os.environ.get("GEMINI_PROJECT_DIR", "")):
        taken = session_route.of_session(os.environ, folder)
        doubt = session_route.doubt(os.environ, folder)
    else:
        # At a terminal nobody has trusted the project's files, so they can only stop a call.
        folder, taken = "", session_route.of_terminal(os.environ, "")
        doubt = session_route.disagreement(taken, project.working_dir)
    return {"gemini": taken.digest(project.home.dir), "folder": folder, "doubt": doubt}


def model_for(project: Project, noted: Origin, hosted: "Model | None") -> "Model":
    """Raises Waiting if the session's route is not known, or not available."""
    from gitmem.llm.gemini.program import Gemini

    readers = session_route.of_session, session_route.of_terminal
    at_folder = (partial(read, folder=noted.get("folder", "")) for read in readers)
    found = route.matching(noted, "gemini", project.home.dir, *at_folder)
    return Gemini(project.settings.llm_model, found, project.home)


def obstacle() -> str:
    return session_route.doubt(os.environ, "")
