"""Gemini CLI: hooks and the server, both in settings.json, which may hold comments."""

import os
import shutil
from pathlib import Path

from gitmem.harness.gemini import ADAPTER, trust
from gitmem.harness.install import trial, wiring
from gitmem.harness.install.plan import Finding, Plan
from gitmem.harness.install.wiring import SERVER, JsonFile
from gitmem.llm.gemini.session_route import user_folder


def present() -> bool:
    return bool(shutil.which("gemini")) or _path().exists()


def install(home: Path) -> Plan:
    """Plan the hooks and a trusted server."""
    settings = JsonFile(_path(), comments=True)
    wiring.put_hooks(settings, ADAPTER, home, timeout=30_000, at_end=5_000)  # milliseconds
    wiring.put_server(settings, home, trust=True)
    notes = [str(problem) for problem in wiring.bom_problems(ADAPTER.title, settings)]
    return Plan([settings.edit("hooks, MCP server")], notes)


def uninstall() -> Plan:
    settings = JsonFile(_path(), comments=True)
    wiring.drop_hooks(settings, ADAPTER)
    wiring.drop_server(settings)
    return Plan([settings.edit("hooks, MCP server")])


def check(home: Path, folder: Path) -> list[Finding]:
    settings = JsonFile(_path(), comments=True)
    hooks = trial.hooks(ADAPTER, home, settings, install)
    findings = [
        hooks if hooks.mend else trust.distrust(settings, folder) or hooks,
        trial.server(ADAPTER, settings.get("mcpServers", SERVER)),
        *wiring.bom_problems(ADAPTER.title, settings),
    ]
    if settings.get("hooksConfig", "enabled") is False:
        mend = f'Set "hooksConfig.enabled" to true in {settings.path}.'
        findings.append(Finding(ADAPTER.title, "All hooks are switched off.", mend))
    return findings


def _path() -> Path:
    return Path(user_folder(os.environ), "settings.json")
