"""Claude Code: hooks and the tools' permission in settings.json, the server in .claude.json."""

import os
import shutil
from pathlib import Path

from gitmem.harness.claude_code import ADAPTER
from gitmem.harness.install import trial, wiring
from gitmem.harness.install.plan import Finding, Plan
from gitmem.harness.install.wiring import SERVER, JsonFile
from gitmem.llm.claude_code.session_route import account_file, user_folder

_IN_SETTINGS = "hooks, tool permission"
_NO_AUTO_MEMORY = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"
_PERMISSION = f"mcp__{SERVER}"


def present() -> bool:
    return bool(shutil.which("claude")) or _folder().is_dir()


def install(home: Path) -> Plan:
    settings, servers = _files()
    wiring.put_hooks(settings, ADAPTER, home, timeout=30, at_end=5)
    allowed = settings.ensure("permissions", "allow", empty=[])
    if _PERMISSION not in allowed:
        allowed.append(_PERMISSION)
    # Without alwaysLoad the model sees only the tools' names until it searches for them.
    wiring.put_server(servers, home, type="stdio", alwaysLoad=True)
    notes = []
    disabled = settings.get("env", _NO_AUTO_MEMORY) or os.environ.get(_NO_AUTO_MEMORY)
    if settings.get("autoMemoryEnabled") is not False and disabled not in ("1", "true"):
        notes.append(
            "Claude Code's own auto memory is on and will compete with gitmem. To switch it off, "
            f'set "autoMemoryEnabled": false in {settings.path}. '
            "`gitmem import --found` takes its notes."
        )
    return Plan([settings.edit(_IN_SETTINGS), servers.edit("MCP server")], notes)


def uninstall() -> Plan:
    settings, servers = _files()
    wiring.drop_hooks(settings, ADAPTER)
    if not wiring.is_foreign(servers.get("mcpServers", SERVER)):
        settings.drop("permissions", "allow", _PERMISSION)
    wiring.drop_server(servers)
    return Plan([settings.edit(_IN_SETTINGS), servers.edit("MCP server")])


def check(home: Path, folder: Path) -> list[Finding]:
    settings, servers = _files()
    return [
        trial.hooks(ADAPTER, home, settings, install),
        trial.server(ADAPTER, servers.get("mcpServers", SERVER)),
        *wiring.switched_off(ADAPTER.title, settings),
    ]


def _folder() -> Path:
    return Path(user_folder(os.environ))


def _files() -> tuple[JsonFile, JsonFile]:
    servers = Path(account_file(os.environ))
    return JsonFile(_folder() / "settings.json"), JsonFile(servers)
