"""Copilot CLI: hooks in a file of our own, and the server in mcp-config.json."""

import shutil
from pathlib import Path

from gitmem.harness.copilot import ADAPTER, user_folder
from gitmem.harness.install import trial, wiring
from gitmem.harness.install.plan import Finding, Plan
from gitmem.harness.install.wiring import SERVER, JsonFile

_ASKS = (
    "Copilot CLI asks before a tool changes memory. "
    f"Approve it there, or start `copilot --allow-tool={SERVER}`."
)


def present() -> bool:
    return Path(user_folder()).is_dir() or bool(shutil.which("copilot"))


def install(home: Path) -> Plan:
    hooks, servers = _files()
    wiring.put_hooks(hooks, ADAPTER, home, timeout=30, at_end=5)
    wiring.put_server(servers, home, type="local").setdefault("tools", ["*"])
    return Plan([hooks.edit("hooks"), servers.edit("MCP server")], [_ASKS])


def uninstall() -> Plan:
    hooks, servers = _files()
    wiring.drop_hooks(hooks, ADAPTER)
    wiring.drop_server(servers)
    prune = [hooks.path.parent] if hooks.old else []
    return Plan([hooks.edit("hooks"), servers.edit("MCP server")], prune=prune)


def check(home: Path, folder: Path) -> list[Finding]:
    hooks, servers = _files()
    return [
        trial.hooks(ADAPTER, home, hooks, install),
        trial.server(ADAPTER, servers.get("mcpServers", SERVER)),
        *wiring.switched_off(ADAPTER.title, _file("settings.json")),
    ]


def _file(*names: str) -> JsonFile:
    return JsonFile(Path(user_folder(), *names), comments=True)


def _files() -> tuple[JsonFile, JsonFile]:
    return _file("hooks", f"{SERVER}.json"), _file("mcp-config.json")
