"""Whether Gemini CLI trusts a folder. In any other it skips all hooks and MCP servers."""

import os
from pathlib import Path

from gitmem.harness.gemini import ADAPTER
from gitmem.harness.install.plan import Finding
from gitmem.harness.install.wiring import JsonFile

_DISTRUSTING = {"GEMINI_RESTRICTED_MODE": "true", "GEMINI_CLI_TRUST_WORKSPACE": "false"}


def distrust(settings: JsonFile, folder: Path) -> Finding | None:
    """Why Gemini CLI would skip the hooks in `folder`; None if it runs them."""
    skips = f"It skips the hooks and tools in {folder}, which is not a trusted folder"
    for name, value in _DISTRUSTING.items():
        if os.environ.get(name) == value:
            return Finding(ADAPTER.title, f"{skips} while {name} is {value}.", f"Unset {name}.")
    is_checked = settings.get("security", "folderTrust", "enabled") is not False
    if not is_checked or os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
        return None
    moved = os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
    path = Path(moved) if moved else settings.path.with_name("trustedFolders.json")
    level = _level(JsonFile(path, comments=True), folder)
    if level is None:
        # No problem yet: the user may never start Gemini CLI here.
        return Finding(
            ADAPTER.title, f"{skips} yet. It asks you when you start it there.", is_note=True
        )
    if level == "DO_NOT_TRUST":
        return Finding(
            ADAPTER.title, f"{skips}.", "Start `gemini` there and type /permissions trust."
        )
    return None


def _level(rules: JsonFile, folder: Path) -> object:
    """The trust level of the longest rule that covers the folder."""
    for rule, level in sorted(rules.value.items(), key=lambda item: -len(item[0])):
        covered = Path(rule).parent if level == "TRUST_PARENT" else Path(rule)
        if folder.resolve().is_relative_to(covered.resolve()):
            return level
    return None
