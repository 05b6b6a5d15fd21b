"""Claude Code's own model. It starts too slowly for a user's turn, so only jobs use it."""

import os
from functools import partial

from gitmem.home import NESTED
from gitmem.home.project import Project
from gitmem.llm import route
from gitmem.llm.claude_code import session_route
from gitmem.llm.route import Origin, Route, Waiting
from gitmem.quick_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gitmem.llm.model import Model


def note(project: Project, harness: str, session: str) -> Origin:
    if harness:
        started = session_route.start_folder(os.environ)
        folder = started or project.working_dir
        read = session_route.of_session if started else session_route.of_terminal
        taken = read(os.environ, folder)
        doubt = session_route.doubt(taken, folder)
    else:
        # At a terminal nobody has trusted the project's settings, so they can only stop a call.
        folder, taken = "", session_route.of_terminal(os.environ)
        doubt = session_route.disagreement(taken, project.working_dir)
    return {"claude": taken.digest(project.home.dir), "folder": folder, "doubt": doubt}


def model_for(project: Project, noted: Origin, hosted: "Model | None") -> "Model | None":
    """None at a terminal without Claude Code. For a session, its absence is reported later."""
    import shutil

    from gitmem.llm.claude_code.program import Claude

    found = route_for(project, noted)
    program = shutil.which("claude", path=found.environment.get("PATH", os.defpath))
    if os.environ.get(NESTED) or not (program or noted["harness"]):
        return None
    return Claude(program or "claude", project.settings.llm_model, found)


def route_for(project: Project, noted: Origin) -> Route:
    """Raises Waiting if the session's route is not known, or not available."""
    readers = session_route.of_session, session_route.of_terminal
    at_folder = (partial(read, folder=noted.get("folder", "")) for read in readers)
    found = route.matching(noted, "claude", project.home.dir, *at_folder)
    if session_route.is_overridden(found):
        raise Waiting(
            "The `env` of .claude.json would take the call off the session's route.",
            "Move it to Claude Code's settings.json.",
        )
    return found


def obstacle() -> str:
    taken = session_route.of_terminal(os.environ)
    if taken.environment.get("CLAUDE_CODE_OAUTH_TOKEN"):
        return (
            "Hooks are not given CLAUDE_CODE_OAUTH_TOKEN, so it needs the login that "
            "`claude auth login` stores, or ANTHROPIC_API_KEY."
        )
    return session_route.doubt(taken, "")
