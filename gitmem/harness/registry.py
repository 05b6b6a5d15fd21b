"""The list of supported harnesses. Each one's code is imported only when it is asked for."""

from importlib import import_module

from gitmem.harness.adapter import Adapter
from gitmem.quick_typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from gitmem.harness.install.plan import Installer

# Each has a package of its name here, which defines `ADAPTER` and has a module `installer`.
NAMES = ("dsh", "claude-code", "codex", "gemini", "opencode", "copilot", "qwen", "cursor")


def adapter(name: str) -> Adapter:
    return cast(Adapter, import_module(_package(name)).ADAPTER)


def adapters() -> list[Adapter]:
    return [adapter(name) for name in NAMES]


def with_own_model(use: str) -> str:
    """The harnesses whose own model can be used for `use`, as "A, B or C"."""
    *others, last = (each.title for each in adapters() if use in each.model_uses)
    return f"{', '.join(others)} or {last}" if others else last


def lends_no_model(name: str) -> str:
    """A warning for when llm.provider is harness; "" if this harness has a model to lend."""
    if "extraction" in adapter(name).model_uses:
        return ""
    return (
        f"{adapter(name).title} lends gitmem no model, so nothing is learned from its turns. "
        "No other harness's model is used for them. "
        "To use an endpoint, run `gitmem config llm.provider openai`."
    )


def installer(name: str) -> "Installer":
    return cast("Installer", import_module(f"{_package(name)}.installer"))


def _package(name: str) -> str:
    return f"{__package__}.{name.replace('-', '_')}"
