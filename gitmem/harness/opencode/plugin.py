"""The plugin as gitmem ships it, and its copy in OpenCode's folder. A hook imports this module."""

import os

from gitmem.harness import plugin_source
from gitmem.home import disk

SOURCE = os.path.join(plugin_source.folder("opencode"), "gitmem.js")


def config_dir() -> str:
    """OpenCode uses this folder on macOS and Windows too."""
    base = os.environ.get("XDG_CONFIG_HOME") or os.path.join(os.path.expanduser("~"), ".config")
    return os.path.join(base, "opencode")


def copy_path() -> str:
    return os.path.join(config_dir(), "plugins", "gitmem.js")


def is_outdated() -> bool:
    return disk.read(copy_path()) not in (None, disk.read(SOURCE))
