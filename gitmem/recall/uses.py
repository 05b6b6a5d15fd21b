"""How often each topic was injected at a project's prompts, on this machine.

The entry block keeps the topics that are in use. They are recorded under keys, not names, so a
purge leaves nothing to erase here.
"""

import time
from collections.abc import Iterable

from gitmem.home import disk, failures
from gitmem.home.project import Project

_FILE = "uses.json"
_HALF_LIFE_SECONDS = 30 * 86400
_MAX_TOPICS = 500


def key(scope: str, path: str) -> str:
    return disk.key(f"{scope}:{path}")


def load(project: Project) -> dict[str, float]:
    """The count of each topic by its key. A use counts half as much after a month."""
    stored = disk.load_json(project.state(_FILE))
    try:
        left = 0.5 ** (max(time.time() - stored["time"], 0) / _HALF_LIFE_SECONDS)
        return {name: count * left for name, count in stored["counts"].items()}
    except (AttributeError, KeyError, TypeError):
        return {}


def record(project: Project, keys: Iterable[str]) -> None:
    """Count one use of each. Two sessions at once may lose a count, which does no harm."""
    if not (used := set(keys)):
        return
    counts = load(project)
    counts |= {name: counts.get(name, 0) + 1 for name in used}
    most = sorted(counts, key=counts.__getitem__)[-_MAX_TOPICS:]
    stored = {"time": time.time(), "counts": {name: round(counts[name], 4) for name in most}}
    try:
        disk.save_json(project.state(_FILE), stored, durable=False)
    except OSError as error:
        failures.record(project.home, "session state", error)
