"""Gemini CLI: hooks and the server, both in settings.json, which may hold comments."""

import os
import shutil
from pathlib import Path

from gitmem.harness.install import trial, wiring
from gitmem.harness.install.plan import Finding, Plan
from gitmem.harness.install.wiring import SERVER, JsonFile

TITLE = "Gemini CLI"
_NAME = "gemini"
_TIMEOUTS_MS = {
    "SessionStart": 30_000,
    "BeforeAgent": 30_000,
    "AfterAgent": 30_000,
    "SessionEnd": 5_000,
}


def present() -> bool:
    """Whether Gemini CLI is on this machine."""
    return bool(shutil.which("gemini")) or _path().exists()


def install(home: Path) -> Plan:
    """Plan the hooks and a trusted server."""
    settings = _settings()
    wiring.put_hooks(settings, _NAME, home, _TIMEOUTS_MS)
    settings.ensure("mcpServers", SERVER, empty={}).update(wiring.server_entry(home), trust=True)
    notes = [str(problem) for problem in wiring.unreadable(TITLE, settings)]
    return Plan([settings.edit("hooks, MCP server")], notes)


def uninstall() -> Plan:
    """Plan the removal of our entries."""
    settings = _settings()
    wiring.drop_hooks(settings, _NAME)
    settings.drop("mcpServers", SERVER)
    return Plan([settings.edit("hooks, MCP server")])


def check(home: Path) -> list[Finding]:
    """Run the installed hook and server."""
    settings = _settings()
    findings = [
        trial.hooks(TITLE, _NAME, home, settings, _TIMEOUTS_MS, install),
        trial.server(TITLE, _NAME, settings.get("mcpServers", SERVER)),
        *wiring.unreadable(TITLE, settings),
    ]
    if settings.get("hooksConfig", "enabled") is False:
        mend = f'Set "hooksConfig.enabled" to true in {settings.path}.'
        findings.append(Finding(TITLE, "All hooks are switched off.", mend))
    return findings


def _path() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini", "settings.json")


def _settings() -> JsonFile:
    return JsonFile(_path(), comments=True)
