"""Stop a root from pushing while it holds what was purged from another root.

The `.withheld` file lists the objects that hold it, so that an unrelated purge does not release
the root. Each line has an object's id and, if a topic was purged, the topic's name.
"""

from collections.abc import Iterable

from gitmem.formats import shell
from gitmem.formats.text import decode_lenient
from gitmem.home import disk
from gitmem.home.project import Home
from gitmem.home.roots import Root
from gitmem.store.git import lineage
from gitmem.store.git.objects import Objects
from gitmem.store.remote import remotes

_ENDING = ".withheld"


def withhold(home: Home, root: Root, holders: Iterable[str], topic: str = "") -> None:
    _save(home, root, _holders(home, root) | {(holder, topic) for holder in holders})


def release_if_purged(home: Home, objects: Objects, head: str | None) -> None:
    """Let the root push again if the history of `head` has none of the listed objects."""
    root = objects.root
    if remotes.is_withheld(home, root):
        history = set(lineage.missing_objects(objects, head, ()) if head else [])
        if left := {(holder, topic) for holder, topic in _holders(home, root) if holder in history}:
            _save(home, root, left)
        else:
            remotes.release(home, root)


def notice(home: Home, root: Root) -> str:
    """What a withheld root holds, and the commands that purge it."""
    topics = sorted({topic for _, topic in _holders(home, root)}) or [""]
    commands = " and ".join(
        f"`{shell.about_topic('purge', topic, '--scope', root.scope)}`"
        if topic
        else "`gitmem purge --text`"
        for topic in topics
    )
    kind = "topic" if all(topics) else "text"
    where = f"in {root.owner}" if root.owner and any(topics) else "here too"
    return f"{root.dir} holds a {kind} that another machine purged. Run {commands} {where}."


def _holders(home: Home, root: Root) -> set[tuple[str, str]]:
    rows = decode_lenient(disk.read(remotes.place(home, root, _ENDING))).splitlines()
    return {row.partition(" ")[::2] for row in rows}


def _save(home: Home, root: Root, holders: set[tuple[str, str]]) -> None:
    rows = (f"{holder} {topic}" for holder, topic in sorted(holders))
    disk.replace(remotes.place(home, root, _ENDING), "\n".join(rows).encode())
