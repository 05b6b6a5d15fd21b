"""The exchanges that extraction has read, so that none is paid for twice."""

from collections.abc import Iterable

from gitmem.formats.text import decode_lenient
from gitmem.home import disk
from gitmem.home.project import Project
from gitmem.store.history.cache import History

# A key a line. It holds no text, so a purge leaves it, and a purged fact is not learned again.
_FILE = "extracted.txt"


def note(project: Project, exchange_ids: Iterable[str]) -> None:
    """The caller holds the project's claim for extraction."""
    path = project.state(_FILE)
    added = "".join(f"{disk.key(each)}\n" for each in exchange_ids)
    disk.replace(path, (disk.read(path) or b"") + added.encode(), mode=0o600)


def keys(project: Project) -> set[str]:
    """The `disk.key` of each exchange that this machine read, or that gave a fact on any."""
    found = set(decode_lenient(disk.read(project.state(_FILE))).split())
    for root in project.roots("both"):
        found.update(disk.key(exchange) for exchange, _, _ in History(root).sources())
    return found
