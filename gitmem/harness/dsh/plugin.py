"""The copy of `hooks/dsh/` that DSH loads, and how it follows an upgrade of gitmem."""

import json
import sys
from pathlib import Path
from typing import Any

from gitmem.harness import plugin_source
from gitmem.harness.install import plan
from gitmem.harness.install.plan import Edit, Plan
from gitmem.harness.tools import TOOLS

INSTALLATION = "installation.json"


def tool_table() -> list[dict[str, Any]]:
    """The tools, as the plugin registers them."""
    return [
        {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
        for tool in TOOLS
    ]


def copy(folder: Path, home: str | None, python: str = sys.executable) -> list[Edit]:
    """The edits that put this version in `folder`. With no `home`, the plugin uses the default."""
    source = Path(plugin_source.folder("dsh"))
    installation = {"python": python, "home": home, "tools": tool_table()}
    files = {INSTALLATION: json.dumps(installation, indent=2).encode() + b"\n"}
    files |= {path.name: path.read_bytes() for path in sorted(source.iterdir())}
    left_over = {path.name for path in folder.glob("*") if path.is_file()} - files.keys()
    return [
        Edit(folder / name, plan.read(folder / name), files.get(name))
        for name in (*files, *sorted(left_over))
    ]


def refresh(folder: Path) -> None:
    """Bring an installed copy up to this version, for DSH's next start."""
    installation = json.loads((folder / INSTALLATION).read_bytes())
    plan.apply(Plan(copy(folder, installation["home"], installation["python"])))
