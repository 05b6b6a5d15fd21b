"""A route: all that decides where a model call goes, and on whose account.

A route holds keys, so it stays in memory. Only its digest is ever written down.
"""

import json
import re
from _blake2 import blake2b  # hashlib is too slow to load in a hook
from collections.abc import Mapping
from typing import Any, NamedTuple

from gitmem.errors import ModelError
from gitmem.home.settings import Settings

Environment = Mapping[str, str]

PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
_LOOPBACK = r"https?://(?:[^/@]*@)?(?:localhost|127[\d.]+|0\.0\.0\.0|\[::1\])(?:[:/]|$)"


class Waiting(ModelError):
    """The work's route is not at hand. Nothing was sent, and the work stays queued."""


class Route(NamedTuple):
    """`deciding` is what two routes must share to be the same one."""

    environment: Environment
    deciding: dict[str, Any]
    claude_settings: Mapping[str, Any] = {}

    def digest(self, salt: str) -> str:
        said = json.dumps([salt, self.deciding], sort_keys=True)
        return blake2b(said.encode(), digest_size=8).hexdigest()


def of_endpoint(settings: Settings, environment: Environment) -> Route:
    """The address is the user's setting, so a session decides only the key and the proxy."""
    deciding = {} if re.match(_LOOPBACK, settings.llm_base_url) else proxies(environment)
    if not settings.llm_api_key and (key := environment.get(settings.llm_api_key_env)):
        deciding["key"] = key
    return Route(environment, deciding)


def of_dsh(environment: Environment) -> Route:
    """DSH keeps its keys to itself, and names its providers."""
    addresses = {name: said for name, said in environment.items() if name.endswith("_BASE_URL")}
    return Route(environment, addresses | proxies(environment))


def proxies(environment: Environment) -> dict[str, str]:
    """The proxy variables that are set, in lower case, which wins where both cases are."""
    found = {n: environment.get(n, environment.get(n.upper(), "")) for n in PROXY_VARIABLES}
    if not any(value for name, value in found.items() if name != "no_proxy"):
        return {}
    return {name: value for name, value in found.items() if value}
