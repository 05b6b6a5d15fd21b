"""Claude Code: hooks and the tools' permission in settings.json, the server in .claude.json."""

import os
import shutil
from pathlib import Path

from gitmem.harness.claude_code import ADAPTER
from gitmem.harness.install import trial, wiring
from gitmem.harness.install.plan import Finding, Plan
from gitmem.harness.install.wiring import SERVER, JsonFile

_TIMEOUTS = {"SessionStart": 30, "UserPromptSubmit": 30, "Stop": 30, "SessionEnd": 5}
_PERMISSION = f"mcp__{SERVER}"


def present() -> bool:
    return bool(shutil.which("claude")) or _folder().is_dir()


def install(home: Path) -> Plan:
    """Plan the hooks, the server and its permission."""
    settings, servers = _files()
    wiring.put_hooks(settings, ADAPTER, home, _TIMEOUTS)
    allowed = settings.ensure("permissions", "allow", empty=[])
    if _PERMISSION not in allowed:
        allowed.append(_PERMISSION)
    # Without alwaysLoad the model sees only the tools' names until it searches for them.
    entry = {"type": "stdio", **wiring.server_entry(home), "alwaysLoad": True}
    servers.ensure("mcpServers", SERVER, empty={}).update(entry)
    notes = []
    if _auto_memory(settings):
        notes.append(
            "Claude Code's own auto memory is on and will compete with gitmem. To switch it off, "
            f'set "autoMemoryEnabled": false in {settings.path}; `gitmem import` takes its notes.'
        )
    return _plan(settings, servers, notes)


def uninstall() -> Plan:
    settings, servers = _files()
    wiring.drop_hooks(settings, ADAPTER)
    settings.drop("permissions", "allow", _PERMISSION)
    servers.drop("mcpServers", SERVER)
    return _plan(settings, servers, [])


def check(home: Path) -> list[Finding]:
    settings, servers = _files()
    findings = [
        trial.hooks(ADAPTER, home, settings, _TIMEOUTS, install),
        trial.server(ADAPTER, servers.get("mcpServers", SERVER)),
    ]
    if settings.get("disableAllHooks"):
        mend = f'Remove "disableAllHooks" from {settings.path}.'
        findings.append(Finding(ADAPTER.title, "All hooks are switched off.", mend))
    return findings


def _folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def _files() -> tuple[JsonFile, JsonFile]:
    beside = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home())
    return JsonFile(_folder() / "settings.json"), JsonFile(beside / ".claude.json")


def _plan(settings: JsonFile, servers: JsonFile, notes: list[str]) -> Plan:
    return Plan([settings.edit("hooks, tool permission"), servers.edit("MCP server")], notes)


def _auto_memory(settings: JsonFile) -> bool:
    variable = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"
    disabled = settings.get("env", variable) or os.environ.get(variable)
    return settings.get("autoMemoryEnabled") is not False and disabled not in ("1", "true")
