"""Codex: hooks in hooks.json, which the user must approve, and the server in config.toml."""

import os
import shutil
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from gitmem.harness.install import trial, wiring
from gitmem.harness.install.plan import Edit, Finding, Plan
from gitmem.harness.install.wiring import SERVER, JsonFile, TextFile

TITLE = "Codex"
_NAME = "codex"
_TIMEOUTS = {"SessionStart": 30, "UserPromptSubmit": 30, "Stop": 30, "SessionEnd": 3}
_APPROVE = "Start `codex` and approve gitmem's hooks (or type /hooks). Until then it skips them."
# By default Codex starts the first turn without a server that takes over a second to load.
_GRACE = "mcp_optional_startup_grace_ms"
_GRACE_MS = 10_000
_GRACE_LINE = f"{_GRACE} = {_GRACE_MS} # added by gitmem\n"
# Codex hides the environment from servers, and a write may start a sync or a model call.
_PASSED_ON = ["SSH_AUTH_SOCK", "XDG_CONFIG_HOME"]


class _Config(TextFile):
    """config.toml, edited with plain line ends and saved with its own."""

    def __init__(self) -> None:
        super().__init__(_folder() / "config.toml")
        self._crlf = self.text.count("\r\n") == self.text.count("\n") > 0
        self.text = self.text.replace("\r\n", "\n") if self._crlf else self.text
        try:
            self.document: Any = tomlkit.parse(self.text)
        except TOMLKitError as error:
            raise self.refusal(f"it is not valid TOML ({error})") from error
        servers = self.document.get("mcp_servers", {})
        if not isinstance(servers, dict) or not isinstance(servers.get(SERVER, {}), dict):
            raise self.refusal('"mcp_servers" is not a table of tables')
        self.server: Any = servers.get(SERVER)

    def edit(self, text: str) -> Edit:
        if text == self.text:
            return Edit(self.path, self.old, self.old, "MCP server")
        if not text.strip() and not self.path.is_symlink():
            return self.becomes(None, "MCP server")
        return self.becomes(text.replace("\n", "\r\n") if self._crlf else text, "MCP server")


def present(home: Path) -> bool:
    """Whether Codex is on this machine."""
    return bool(shutil.which("codex")) or _folder().is_dir()


def install(home: Path) -> Plan:
    """Plan the hooks and a server whose tools need no approval."""
    hooks, config = _hooks(), _Config()
    wiring.put_hooks(hooks, _NAME, home, _TIMEOUTS)
    entry = wiring.server_entry(home)
    if config.server is None:
        servers = config.document.setdefault("mcp_servers", tomlkit.table(is_super_table=True))
        servers[SERVER] = entry | {
            "env_vars": _PASSED_ON,
            "default_tools_approval_mode": "approve",
        }
    else:
        config.server.update({k: v for k, v in entry.items() if config.server.get(k) != v})
    text = tomlkit.dumps(config.document)
    edit = hooks.edit("hooks")
    notes = [_APPROVE] if edit.old != edit.new else []
    grace = config.document.get(_GRACE)
    if grace is None:
        text = _with_grace(text)
    elif isinstance(grace, int) and 0 < grace < _GRACE_MS // 2:
        notes.append(f"Raise {_GRACE} in {config.path}, or a first turn may lack the tools.")
    return Plan([edit, config.edit(text)], notes)


def uninstall(home: Path) -> Plan:
    """Plan the removal of our entries."""
    hooks, config = _hooks(), _Config()
    wiring.drop_hooks(hooks, _NAME)
    text = config.text
    if config.server is not None:
        del config.document["mcp_servers"][SERVER]
        text = tomlkit.dumps(config.document)
        # The blank line that set our table apart goes with it.
        if text.endswith("\n\n") and not config.text.endswith("\n\n"):
            text = text[:-1]
    edit = hooks.edit("hooks")
    moved = edit.old != edit.new and hooks.get("hooks")
    notes = ["Codex may ask you to approve your other hooks again."] if moved else []
    return Plan([edit, config.edit(text.replace(_GRACE_LINE, ""))], notes)


def check(home: Path) -> list[Finding]:
    """Run the installed hook and server, and ask Codex whether the hooks are approved."""
    server = _Config().server
    return [
        trial.hooks(TITLE, _NAME, home, wiring.installed_hooks(_hooks(), _NAME), _TIMEOUTS),
        trial.server(TITLE, _NAME, server and server.unwrap()),
        _approval(),
    ]


def _folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def _hooks() -> JsonFile:
    return JsonFile(_folder() / "hooks.json")


def _with_grace(text: str) -> str:
    """A top-level key goes above all else, but for a schema line, which must stay first."""
    first, end, rest = text.partition("\n")
    return first + end + _GRACE_LINE + rest if first.startswith("#:") else _GRACE_LINE + text


def _approval() -> Finding:
    program = shutil.which("codex")
    if program is None:
        return Finding(TITLE, "Hook approval was not checked: `codex` is not on PATH.")
    try:
        listed = trial.request([program, "app-server"], "initialized", "hooks/list", cwds=["."])
        hooks = listed["data"][0]["hooks"]
        ours = [hook for hook in hooks if wiring.is_ours(hook.get("command"), _NAME)]
        approved = ours and all(hook["trustStatus"] == "trusted" for hook in ours)
    except (trial.TrialFailed, LookupError, TypeError) as error:
        return Finding(TITLE, f"Hook approval was not checked: {error}")
    if approved:
        return Finding(TITLE, "The hooks are approved.")
    return Finding(TITLE, "The hooks are not approved.", _APPROVE)
