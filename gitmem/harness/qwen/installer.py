"""Qwen Code: hooks and the server, both in settings.json, which may hold comments."""

import os
import shutil
from pathlib import Path

from gitmem.harness.install import trial, wiring
from gitmem.harness.install.plan import Finding, Plan
from gitmem.harness.install.wiring import SERVER, JsonFile
from gitmem.harness.qwen import ADAPTER

_WHAT = "hooks, MCP server"


def present() -> bool:
    return bool(shutil.which("qwen")) or _path().exists()


def install(home: Path) -> Plan:
    settings = JsonFile(_path(), comments=True)
    wiring.put_hooks(settings, ADAPTER, home, timeout=30, at_end=5)
    # Without alwaysLoadTools the model must search for the tools before it can call them.
    wiring.put_server(settings, home, trust=True, alwaysLoadTools=True)
    notes = []
    if settings.get("memory", "enableManagedAutoMemory") is not False:
        notes.append(
            "Qwen Code's own auto memory is on and will compete with gitmem. To switch it off, "
            f'set "memory.enableManagedAutoMemory" to false in {settings.path}.'
        )
    return Plan([settings.edit(_WHAT)], notes)


def uninstall() -> Plan:
    settings = JsonFile(_path(), comments=True)
    wiring.drop_hooks(settings, ADAPTER)
    wiring.drop_server(settings)
    return Plan([settings.edit(_WHAT)])


def check(home: Path, folder: Path) -> list[Finding]:
    settings = JsonFile(_path(), comments=True)
    return [
        trial.hooks(ADAPTER, home, settings, install),
        trial.server(ADAPTER, settings.get("mcpServers", SERVER)),
        *wiring.switched_off(ADAPTER.title, settings),
    ]


def _path() -> Path:
    return Path(os.environ.get("QWEN_HOME") or "~/.qwen").expanduser() / "settings.json"
