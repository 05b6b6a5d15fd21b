"""OpenCode: a copy of the plugin, and a file beside it with the commands that it starts.

The plugin adds the MCP server too, so the user's opencode.json is never edited.
"""

import json
import shutil
from pathlib import Path

from gitmem.errors import InvalidInput
from gitmem.harness.install import trial
from gitmem.harness.install.plan import Edit, Finding, Plan, apply, command, read
from gitmem.harness.opencode import ADAPTER, plugin

_MARK = b"gitmem hook opencode"  # in every version of the plugin
_REINSTALL = "Run `gitmem install opencode`."
_OFFLINE = (
    "With any plugin, OpenCode waits at its start until it has fetched a package of its own from "
    "npm. Without a network, start it with npm_config_offline=true."
)


def present() -> bool:
    return bool(shutil.which("opencode")) or Path(plugin.config_dir()).is_dir()


def install(home: Path) -> Plan:
    """Plan the commands first, since the plugin cannot load without them."""
    script, commands = _paths()
    if (old := read(script)) and _MARK not in old:
        raise InvalidInput(f"{script} is another plugin.", "Rename it, then install again.")
    text = json.dumps(_installation(home), indent=2) + "\n"
    edits = [
        Edit(commands, read(commands), text.encode(), "commands of the hook and MCP server"),
        Edit(script, old, Path(plugin.SOURCE).read_bytes(), "plugin"),
    ]
    has_fetched = Path(plugin.config_dir(), "node_modules").is_dir()
    return Plan(edits, [] if has_fetched else [_OFFLINE])


def uninstall() -> Plan:
    script, commands = _paths()
    if (old := read(script)) and _MARK not in old:
        return Plan()
    edits = [Edit(script, old, None, "plugin"), Edit(commands, read(commands), None, "commands")]
    return Plan(edits, prune=[script.parent, script.parent.parent] if old else [])


def check(home: Path, folder: Path) -> list[Finding]:
    script, commands = _paths()
    try:
        installed = json.loads(read(commands) or b"")
        (_, *hook_args), (program, *args) = installed["hook"], installed["mcp"]
    except (ValueError, LookupError, TypeError):
        return [Finding(ADAPTER.title, f"{commands} is missing or damaged.", _REINSTALL)]
    # Installing again is safe if the home is the same.
    is_safe = hook_args == _installation(home)["hook"][1:]
    fix = (lambda: apply(install(home))) if is_safe else None
    found = trial.hook_problem(ADAPTER, home, installed["hook"], fix)
    if not found and (plugin.is_outdated() or not script.exists()):
        found = Finding(ADAPTER.title, f"{script} is not this version's plugin.", _REINSTALL, fix)
    return [
        found or Finding(ADAPTER.title, "The plugin's hook runs."),
        trial.server(ADAPTER, {"command": program, "args": args}),
    ]


def _installation(home: Path) -> dict[str, list[str]]:
    return {"hook": command(home, "hook", ADAPTER.name), "mcp": command(home, "mcp")}


def _paths() -> tuple[Path, Path]:
    script = Path(plugin.copy_path())
    return script, script.with_suffix(".json")
