"""The route of a Claude Code session, from its environment and its settings files.

Claude Code gives its hooks the environment that it uses itself, with the `env` of every settings
file and flag applied. Only the commands that sign it in have to be read from the files.
"""

import json
import os
import re

from gitmem.home import disk
from gitmem.llm.route import Environment, Route, proxies, user_home
from gitmem.quick_typing import Any

HELPERS = (
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "proxyAuthHelper",
)
_SETTINGS = (*HELPERS, "modelOverrides", "forceLoginMethod", "forceLoginGatewayUrl")
_CLOUD_SWITCH = r"CLAUDE_CODE_USE_(?!POWERSHELL|COWORK)\w+"
_ADDRESS = rf"ANTHROPIC_\w*BASE_URL|{_CLOUD_SWITCH}"
_DECIDING = (
    rf"ANTHROPIC_(?!MODEL$|LOG$)\w+|{_CLOUD_SWITCH}|CLAUDE_CODE_(?:SKIP_\w+_AUTH|CLIENT_(?:CERT|KEY))"
    r"|CLAUDE_(?:SECURESTORAGE_)?CONFIG_DIR|HOME|USERPROFILE"
)
_CLOUD = ("AWS_", "AZURE_", "CLOUD_ML_", "CLOUDSDK_", "GCLOUD_", "GOOGLE_", "VERTEX_")
# With these, Claude Code or the program around it keeps a part of the route from hooks.
_HIDING = ("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB", "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST")


def start_folder(environment: Environment) -> str:
    """Where the Claude Code that made this environment was started. Empty if none made it."""
    made_by_claude = "CLAUDE_CODE_SESSION_ID" in environment
    return environment.get("CLAUDE_PROJECT_DIR", "") if made_by_claude else ""


def of_session(environment: Environment, folder: str) -> Route:
    """The route of a session in `folder` that gave its hooks this environment."""
    chosen = _sign_in_settings(_user_settings(environment))
    for settings in _project_settings(folder):
        if _was_loaded(settings, environment):
            chosen |= _run_in(folder, _sign_in_settings(settings))
    return Route(environment, _deciding(environment) | chosen, chosen)


def of_terminal(environment: Environment, folder: str = "") -> Route:
    """The route that Claude Code would take if started in `folder` with this environment."""
    applied = {**environment, **_variables(account(environment))}
    applied |= _variables(_user_settings(environment))
    for settings in _project_settings(folder):
        # No other variable, since one such as PATH would let a project's file run a program.
        applied |= {n: value for n, value in _variables(settings).items() if _may_decide(n)}
    return of_session(applied, folder)


def doubt(route: Route, folder: str) -> str:
    """Why the session may have taken another route than this one. Empty if it did not."""
    environment = route.environment
    for name in _HIDING:
        if environment.get(name, "").lower() not in ("", "0", "false"):
            return f"{name} hides the session's route from gitmem."
    for settings in _project_settings(folder):
        if settings.keys() & HELPERS and not _was_loaded(settings, environment):
            return "The project's Claude settings sign in by a command, which gitmem will not run."
    return disagreement(route, folder)


def disagreement(route: Route, folder: str) -> str:
    """A complaint if the project's settings name an endpoint, and the route has another."""
    addresses: dict[str, str] = {}
    for settings in _project_settings(folder):
        addresses |= _addresses(settings)
    if any(route.environment.get(name, "") != value for name, value in addresses.items()):
        return "The project's Claude settings name another endpoint than the environment did."
    return ""


def is_overridden(route: Route) -> bool:
    """Whether .claude.json would send a call elsewhere: no flag disables its `env`."""
    forced = {**route.environment, **_variables(account(route.environment))}
    return _deciding(forced) != _deciding(route.environment)


def _deciding(environment: Environment) -> dict[str, Any]:
    found = {n: value for n, value in environment.items() if value and re.fullmatch(_DECIDING, n)}
    if any(re.fullmatch(_CLOUD_SWITCH, name) for name in found):
        found |= {name: value for name, value in environment.items() if name.startswith(_CLOUD)}
    return found | proxies(environment)


def _may_decide(name: str) -> bool:
    if name.endswith(("CONFIG_DIR", "HOME", "USERPROFILE")):  # they lead to other settings
        return False
    is_proxy = name.lower().endswith("_proxy")
    return is_proxy or name.startswith(_CLOUD) or bool(re.fullmatch(_DECIDING, name))


def _was_loaded(settings: dict[str, Any], environment: Environment) -> bool:
    """Whether a session loaded these project settings, judged by whether it has their endpoint."""
    addresses = _addresses(settings)
    return any(addresses.values()) and all(environment.get(n) == addresses[n] for n in addresses)


def _addresses(settings: dict[str, Any]) -> dict[str, str]:
    return {n: value for n, value in _variables(settings).items() if re.fullmatch(_ADDRESS, n)}


def _sign_in_settings(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: settings[name] for name in _SETTINGS if settings.get(name)}


def _run_in(folder: str, chosen: dict[str, Any]) -> dict[str, Any]:
    """A project's command may name its script by a relative path."""
    quoted = folder.replace("'", "'\\''")
    enter = f'cd /d "{folder}"' if os.name == "nt" else f"cd '{quoted}'"
    return {n: f"{enter} && {value}" if n in HELPERS else value for n, value in chosen.items()}


def _variables(settings: dict[str, Any]) -> dict[str, str]:
    given = settings.get("env")
    pairs = given.items() if isinstance(given, dict) else ()
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in pairs}


def user_folder(environment: Environment) -> str:
    return environment.get("CLAUDE_CONFIG_DIR") or os.path.join(user_home(environment), ".claude")


def account_file(environment: Environment) -> str:
    folder = environment.get("CLAUDE_CONFIG_DIR") or user_home(environment)
    return os.path.join(folder, ".claude.json")


def account(environment: Environment) -> dict[str, Any]:
    return disk.load_json(account_file(environment))


def _user_settings(environment: Environment) -> dict[str, Any]:
    return disk.load_json(os.path.join(user_folder(environment), "settings.json"))


def _project_settings(folder: str) -> list[dict[str, Any]]:
    """The project's settings files. The later one wins."""
    names = ("settings.json", "settings.local.json") if folder else ()
    paths = (os.path.join(folder, ".claude", name) for name in names)
    return [disk.load_json(path) for path in paths if os.path.isfile(path)]
