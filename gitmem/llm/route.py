"""A route: all that decides where a model call goes, and on whose account.

A route holds keys, so it stays in memory. Only its digest is ever written down.
"""

import json
import os
import re
from _blake2 import blake2b  # hashlib is too slow to load in a hook
from collections.abc import Callable, Mapping

from gitmem.errors import ModelError
from gitmem.home.settings import Settings
from gitmem.quick_typing import Any, NamedTuple

Environment = Mapping[str, str]
Origin = dict[str, Any]  # see `origin`

REROUTE = "To use a shell's route instead, run `gitmem extract --reroute` there."
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
_LOOPBACK = r"https?://(?:[^/@]*@)?(?:localhost|127[\d.]+|0\.0\.0\.0|\[::1\])(?:[:/]|$)"

# The worker has no route of its own. It collects here the environments of those who woke it.
lent: list[Environment] = []


class Waiting(ModelError):
    """The work's route is not available. Nothing was sent, and the work stays queued."""


class Route(NamedTuple):
    """`deciding` is what two routes must share to be the same one."""

    environment: Environment
    deciding: dict[str, Any]
    settings: Mapping[str, Any] = {}  # the harness's settings that a call must be given

    def digest(self, salt: str) -> str:
        data = json.dumps([salt, self.deciding], sort_keys=True, default=str)
        return blake2b(data.encode(), digest_size=8).hexdigest()


def environments() -> list[Environment]:
    """Where this process can find a route. The newest is first, as the likeliest to match."""
    return lent[::-1] or [os.environ]


def matching(noted: Origin, key: str, salt: str, *readers: Callable[[Environment], Route]) -> Route:
    """The route that a harness's client noted. Raises Waiting if it is unknown or unavailable."""
    if key not in noted:
        raise Waiting("An older gitmem did not note the session's route.", REROUTE)
    if noted["doubt"]:
        raise Waiting(noted["doubt"], REROUTE)
    for found in (read(environment) for read in readers for environment in environments()):
        if found.digest(salt) == noted[key]:
            return found
    raise unavailable()


def user_home(environment: Environment) -> str:
    return environment.get("USERPROFILE" if os.name == "nt" else "HOME") or os.path.expanduser("~")


def unavailable() -> Waiting:
    return Waiting(
        "The session reached its model by a route (endpoint, key or proxy) that is not at hand. "
        "The next session that uses it will do the work, as will `gitmem flush` in its "
        "environment.",
        REROUTE,
    )


def of_endpoint(settings: Settings, environment: Environment) -> Route:
    """The address is the user's setting, so a session decides only the key and the proxy."""
    deciding = {} if re.match(_LOOPBACK, settings.llm_base_url) else proxies(environment)
    if not settings.llm_api_key and (key := environment.get(settings.llm_api_key_env)):
        deciding["key"] = key
    return Route(environment, deciding)


def proxies(environment: Environment) -> dict[str, str]:
    """The proxy variables that are set, in lower case, which wins where both cases are."""
    found = {n: environment.get(n, environment.get(n.upper(), "")) for n in _PROXY_VARIABLES}
    if not any(value for name, value in found.items() if name != "no_proxy"):
        return {}
    return {name: value for name, value in found.items() if value}
