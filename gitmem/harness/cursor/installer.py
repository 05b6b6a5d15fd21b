"""Cursor: hooks in hooks.json, and the server in mcp.json."""

import shutil
import sys
from pathlib import Path

from gitmem.harness.adapter import WORKSPACE
from gitmem.harness.cursor import ADAPTER
from gitmem.harness.install import trial, wiring
from gitmem.harness.install.plan import Finding, Plan
from gitmem.harness.install.wiring import SERVER, JsonFile

_UNTRIED = "gitmem has not been run in Cursor. After a prompt, `gitmem why` shows if it works."


def present() -> bool:
    return _folder().is_dir() or any(map(shutil.which, ("cursor", "cursor-agent")))


def install(home: Path) -> Plan:
    hooks, servers = _files()
    hooks.require("version", 1)
    wiring.put_hooks(hooks, ADAPTER, home, timeout=30, at_end=5, grouped=False)
    wiring.put_server(servers, home, type="stdio")
    # The editor may start a user's server outside the project.
    servers.ensure("mcpServers", SERVER, "env", empty={})[WORKSPACE] = "${workspaceFolder}"
    notes = [_UNTRIED, *map(str, _shell_problems())]
    return Plan([hooks.edit("hooks"), servers.edit("MCP server")], notes)


def uninstall() -> Plan:
    hooks, servers = _files()
    if wiring.installed_hooks(hooks, ADAPTER):
        wiring.drop_hooks(hooks, ADAPTER)
        hooks.drop_required("version")
    wiring.drop_server(servers)
    return Plan([hooks.edit("hooks"), servers.edit("MCP server")])


def check(home: Path, folder: Path) -> list[Finding]:
    hooks, servers = _files()
    return [
        trial.hooks(ADAPTER, home, hooks, install),
        trial.server(ADAPTER, servers.get("mcpServers", SERVER)),
        *_shell_problems(),
    ]


def _shell_problems() -> list[Finding]:
    if sys.platform == "win32" and not shutil.which("pwsh"):
        detail = "With Windows PowerShell 5.1, Cursor garbles a hook's non-ASCII text."
        return [Finding(ADAPTER.title, detail, "Install PowerShell 7, and restart Cursor.")]
    return []


def _folder() -> Path:
    return Path.home() / ".cursor"


def _files() -> tuple[JsonFile, JsonFile]:
    hooks, servers = _folder() / "hooks.json", _folder() / "mcp.json"
    return JsonFile(hooks, comments=True), JsonFile(servers, comments=True)
