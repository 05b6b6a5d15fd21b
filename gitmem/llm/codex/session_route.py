"""The route of a Codex session, from its transcript, its environment and the user's config files.

The transcript names the session's provider but not its profile, so the profile is inferred. Codex
takes no provider from a project's config.
"""

import json
import os
import re

from gitmem.formats.text import BOM, decode_lenient
from gitmem.home import disk
from gitmem.llm import route
from gitmem.llm.route import Environment, Route, Waiting
from gitmem.quick_typing import Any, TypedDict

_PROFILE_ENDING = ".config.toml"
_DEFAULT_PROVIDER = "openai"
_BUILT_IN = (_DEFAULT_PROVIDER, "ollama", "lmstudio", "amazon-bedrock")
_SETTINGS = (
    "openai_base_url",
    "chatgpt_base_url",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
    "cli_auth_credentials_store",
)
_DECIDING = r"OPENAI_\w+|CODEX_(?:HOME|API_KEY|ACCESS_TOKEN|OSS_\w+)|HOME|USERPROFILE"
_TAIL_BYTES = 256 << 10


class Choice(TypedDict):
    """What a session chose among the things that its config files offer. None of it is secret."""

    provider: str
    profile: str
    model: str
    interactive: bool


def choice_of(environment: Environment, session: str) -> Choice:
    """Without a session, the defaults. Raises Waiting if the choice cannot be told."""
    if not session:
        provider = _provider(_config(environment, ""))
        return Choice(provider=provider, profile="", model="", interactive=False)
    start, model = _read_transcript(environment, session)
    if not (provider := start.get("model_provider", "")):
        raise Waiting("Codex kept no transcript that names the session's provider.", route.REROUTE)
    return Choice(
        provider=provider,
        profile=_profile_for(environment, provider),
        model=model,
        interactive=start.get("source") != "exec",
    )


def of_choice(environment: Environment, choice: Choice) -> Route:
    if choice["interactive"]:  # only `codex exec` prefers this key to the stored login
        environment = {n: value for n, value in environment.items() if n != "CODEX_API_KEY"}
    config = _config(environment, choice["profile"])
    deciding = _deciding_settings(config, choice["provider"])
    entry = deciding["entry"]
    named = (entry.get("env_key"), *_table(entry, "env_http_headers").values())
    pattern = _DECIDING + (r"|AWS_\w+" if "bedrock" in choice["provider"] else "")
    deciding["variables"] = {
        name: value
        for name, value in environment.items()
        if value and (name in named or re.fullmatch(pattern, name))
    }
    settings = {"provider": choice["provider"], "servers": list(_table(config, "mcp_servers"))}
    return Route(environment, deciding | route.proxies(environment), settings)


def _profile_for(environment: Environment, provider: str) -> str:
    """A profile that leads to `provider`. All that do must lead to the same place."""
    names = disk.names(user_folder(environment))
    files = (name for name in names if name.endswith(_PROFILE_ENDING))
    profiles = ("", *(name.removesuffix(_PROFILE_ENDING) for name in files))
    configs = {profile: _config(environment, profile) for profile in profiles}
    # If no file selects the provider, a flag did, with any of the profiles.
    fitting = [profile for profile in profiles if _provider(configs[profile]) == provider] or [
        profile
        for profile in profiles
        if provider in _BUILT_IN or provider in _table(configs[profile], "model_providers")
    ]
    if not fitting:
        raise Waiting(f"Codex's config files do not define the provider {provider}.", route.REROUTE)
    first, *others = (_deciding_settings(configs[profile], provider) for profile in fitting)
    if any(other != first for other in others):
        cause = f"Codex's profiles give the provider {provider} more than one route."
        raise Waiting(cause, route.REROUTE)
    return fitting[0]


def _provider(config: dict[str, Any]) -> str:
    return str(config.get("model_provider", _DEFAULT_PROVIDER))


def _deciding_settings(config: dict[str, Any], provider: str) -> dict[str, Any]:
    entry = _table(_table(config, "model_providers"), provider)
    return {"provider": provider, "entry": entry} | {name: config.get(name) for name in _SETTINGS}


def user_folder(environment: Environment) -> str:
    return environment.get("CODEX_HOME") or os.path.join(route.user_home(environment), ".codex")


def _config(environment: Environment, profile: str) -> dict[str, Any]:
    config: dict[str, Any] = {}
    for name in ("config.toml", profile + _PROFILE_ENDING) if profile else ("config.toml",):
        path = os.path.join(user_folder(environment), name)
        if data := disk.read(path):
            import tomllib

            try:
                config = _layered(config, tomllib.loads(decode_lenient(data).removeprefix(BOM)))
            except tomllib.TOMLDecodeError:
                raise Waiting(f"{path} is not valid TOML.", "Mend that file.") from None
    return config


def _layered(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    return lower | {
        key: _layered(_table(lower, key), value) if isinstance(value, dict) else value
        for key, value in upper.items()
    }


def _table(config: dict[str, Any], key: str) -> dict[str, Any]:
    value = config.get(key)
    return value if isinstance(value, dict) else {}


def _read_transcript(environment: Environment, session: str) -> tuple[dict[str, Any], str]:
    """The session's opening record, and the model of its last turn if that is near the end."""
    path = _find(os.path.join(user_folder(environment), "sessions"), f"-{session}.jsonl")
    if not path:
        return {}, ""
    with open(path, "rb") as file:
        start = _payload(file.readline())
        file.seek(max(file.tell(), os.path.getsize(path) - _TAIL_BYTES))
        turns = [row for row in file if b'"type":"turn_context"' in row[:200]]
    return start, str(_payload(turns[-1]).get("model", "")) if turns else ""


def _find(folder: str, ending: str) -> str:
    """Transcripts lie in folders by year, month and day. The newest are searched first."""
    for name in reversed(disk.names(folder)):
        if name.endswith(ending):
            return os.path.join(folder, name)
        if name.isdigit() and (found := _find(os.path.join(folder, name), ending)):
            return found
    return ""


def _payload(row: bytes) -> dict[str, Any]:
    try:
        return _table(json.loads(row), "payload")
    except (ValueError, AttributeError):
        return {}
