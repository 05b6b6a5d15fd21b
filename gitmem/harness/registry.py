"""The list of supported harnesses. Each one's code is imported only when it is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

from gitmem.harness.adapter import Adapter

if TYPE_CHECKING:
    from gitmem.harness.install.plan import Installer

# A package defines `ADAPTER`, and has a module `installer`.
_PACKAGES = {
    "dsh": "gitmem.harness.dsh",
    "claude-code": "gitmem.harness.claude_code",
    "codex": "gitmem.harness.codex",
    "gemini": "gitmem.harness.gemini",
}
NAMES = tuple(_PACKAGES)


def adapter(name: str) -> Adapter:
    return cast(Adapter, import_module(_PACKAGES[name]).ADAPTER)


def adapters() -> list[Adapter]:
    return [adapter(name) for name in NAMES]


def with_own_model(use: str) -> str:
    """The harnesses whose own model can be used for `use`, as "A, B or C"."""
    *others, last = (each.title for each in adapters() if use in each.model_uses)
    return f"{', '.join(others)} or {last}" if others else last


def installer(name: str) -> "Installer":
    return cast("Installer", import_module(f"{_PACKAGES[name]}.installer"))
