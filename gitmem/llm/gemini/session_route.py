"""The route of a Gemini CLI session, from its environment and its settings files.

Gemini CLI gives its hooks the environment that it uses itself, with its `.env` file applied. Only
the way of signing in has to be read from the settings.
"""

import os
import re

from gitmem.formats.text import BOM, decode_lenient
from gitmem.home import commented_json, disk
from gitmem.llm import route
from gitmem.llm.route import Environment, Route
from gitmem.quick_typing import Any

_ADDRESS = r"GOOGLE_\w+_BASE_URL|GOOGLE_GENAI_USE_\w+|CODE_ASSIST_ENDPOINT"
_ACCOUNT = (
    rf"{_ADDRESS}|GOOGLE_\w+|GEMINI_API_KEY\w*|GEMINI_DEFAULT_AUTH_TYPE|CLOUD_SHELL"
    r"|GEMINI_CLI_(?:CUSTOM_HEADERS|USE_COMPUTE_ADC)"
)
_FOLDERS = r"GEMINI_CLI_(?:HOME|SYSTEM_\w+_PATH)|CLOUDSDK_CONFIG|HOME|USERPROFILE"
_ASSIGNMENT = r"""(?m)^[ \t]*(?:export +)?(\w+)[ \t]*=[ \t]*(?:"(.*?)"|'(.*?)'|([^#\r\n]*))"""


def user_folder(environment: Environment) -> str:
    home = environment.get("GEMINI_CLI_HOME") or route.user_home(environment)
    return os.path.join(home, ".gemini")


def of_session(environment: Environment, folder: str) -> Route:
    """The route of a session in `folder` that gave its hooks this environment."""
    deciding = {
        name: value
        for name, value in environment.items()
        if value and re.fullmatch(f"{_ACCOUNT}|{_FOLDERS}", name)
    }
    auth = _security(environment, folder, "auth")
    return Route(environment, deciding | route.proxies(environment) | {"auth": auth}, auth)


def of_terminal(environment: Environment, folder: str) -> Route:
    """The route that Gemini CLI would take if started in `folder` with this environment."""
    return of_session({**_env_file(environment, folder), **environment}, folder)


def doubt(environment: Environment, folder: str) -> str:
    """Why a hook may not see all of its session's route. Empty if it does."""
    on_github = environment.get("GITHUB_SHA") or environment.get("SURFACE") == "Github"
    if on_github or _security(environment, folder, "environmentVariableRedaction").get("enabled"):
        return "Gemini CLI redacts its environment, which hides the session's route from gitmem."
    return ""


def disagreement(taken: Route, folder: str) -> str:
    """A complaint if the project's `.env` names an endpoint, and the route has another."""
    for name, value in _env_file(taken.environment, folder).items():
        if re.fullmatch(_ADDRESS, name) and taken.environment.get(name, "") != value:
            return "The project's .env names another Gemini endpoint than the environment does."
    return ""


def _security(environment: Environment, folder: str, key: str) -> dict[str, Any]:
    """A table under `security`, with the project's values over the user's."""
    found: dict[str, Any] = {}
    for place in filter(None, (user_folder(environment), folder and f"{folder}/.gemini")):
        try:
            found |= commented_json.loads(_text(f"{place}/settings.json"))["security"][key]
        except (ValueError, LookupError, TypeError):
            continue
    return found


def _env_file(environment: Environment, folder: str) -> dict[str, str]:
    """The route's variables in the nearest `.env`, which is the only one that Gemini CLI loads."""
    places = []
    while folder and folder not in places:
        places.append(folder)
        folder = os.path.dirname(folder)
    places.append(os.path.dirname(user_folder(environment)))
    paths = (os.path.join(place, name) for place in places for name in (".gemini/.env", ".env"))
    text = next((_text(path) for path in paths if os.path.isfile(path)), "")
    # No other variable, since one such as PATH would let a project's file run a program.
    return {
        name: double or single or bare.strip()
        for name, double, single, bare in re.findall(_ASSIGNMENT, text)
        if re.fullmatch(_ACCOUNT, name) or name.lower().endswith("_proxy")
    }


def _text(path: str) -> str:
    return decode_lenient(disk.read(path) or b"").removeprefix(BOM)
