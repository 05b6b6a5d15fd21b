"""Codex: hooks in hooks.json, which the user must approve, and the server in config.toml."""

import os
import shutil
from pathlib import Path

from gitmem.harness.codex import ADAPTER
from gitmem.harness.codex.config_file import CodexConfig
from gitmem.harness.install import hook_command, trial, wiring
from gitmem.harness.install.plan import Finding, Plan
from gitmem.harness.install.wiring import JsonFile
from gitmem.llm.codex.session_route import user_folder

_APPROVE = "Start `codex` and approve gitmem's hooks (or type /hooks). Until then it skips them."
# By default Codex waits only a second for a server, then starts the first turn without it.
_GRACE = "mcp_optional_startup_grace_ms"
_GRACE_MS = 10_000
_SERVER_DEFAULTS = {
    # Codex hides the environment from servers, which must find the hooks' home and may sync.
    "env_vars": ["GITMEM_HOME", "DSH_HOME", "SSH_AUTH_SOCK", "XDG_CONFIG_HOME"],
    "default_tools_approval_mode": "approve",
}


def present() -> bool:
    return bool(shutil.which("codex")) or _folder().is_dir()


def install(home: Path) -> Plan:
    """Plan the hooks and a server whose tools need no approval."""
    hooks, config = _files()
    wiring.put_hooks(hooks, ADAPTER, home, timeout=30, at_end=3)
    entry = wiring.server_entry(home)
    config.put_server((config.server or entry | _SERVER_DEFAULTS) | entry)
    edit = hooks.edit("hooks")
    notes = [_APPROVE] if edit.old != edit.new else []
    notes += map(str, wiring.bom_problems(ADAPTER.title, hooks))
    grace = config.set_default(_GRACE, _GRACE_MS)
    if isinstance(grace, int) and 0 < grace < _GRACE_MS // 2:
        notes.append(f"Raise {_GRACE} in {config.path}, or a first turn may lack the tools.")
    return Plan([edit, config.edit("MCP server")], notes)


def uninstall() -> Plan:
    hooks, config = _files()
    wiring.drop_hooks(hooks, ADAPTER)
    config.drop_ours()
    edit = hooks.edit("hooks")
    moved = edit.old != edit.new and hooks.get("hooks")
    notes = ["Codex may ask you to approve your other hooks again."] if moved else []
    return Plan([edit, config.edit("MCP server")], notes)


def check(home: Path, folder: Path) -> list[Finding]:
    """Run the installed hook and server, and ask Codex whether the hooks are approved."""
    hooks, config = _files()
    return [
        trial.hooks(ADAPTER, home, hooks, install),
        trial.server(ADAPTER, config.server),
        *(wiring.bom_problems(ADAPTER.title, hooks) or [_approval()]),
    ]


def _folder() -> Path:
    return Path(user_folder(os.environ))


def _files() -> tuple[JsonFile, CodexConfig]:
    return JsonFile(_folder() / "hooks.json"), CodexConfig(_folder() / "config.toml")


def _unknown(reason: str) -> Finding:
    detail = f"Type /hooks in Codex to see if the hooks are approved. gitmem cannot tell: {reason}"
    return Finding(ADAPTER.title, detail, is_note=True)


def _approval() -> Finding:
    program = shutil.which("codex")
    if program is None:
        return _unknown("`codex` is not on PATH.")
    try:
        listed = trial.request([program, "app-server"], "initialized", "hooks/list", cwds=["."])
        hooks = listed["data"][0]["hooks"]
        ours = [hook for hook in hooks if hook_command.is_ours(hook, ADAPTER)]
        approved = ours and all(hook["trustStatus"] == "trusted" for hook in ours)
    except (trial.TrialFailed, LookupError, TypeError) as error:
        return _unknown(str(error))
    if not approved:
        return Finding(ADAPTER.title, "The hooks are not approved.", _APPROVE)
    if all(hook.get("enabled", True) for hook in ours):
        return Finding(ADAPTER.title, "The hooks are approved.")
    return Finding(ADAPTER.title, "A hook is switched off.", "Switch it on with /hooks in Codex.")
