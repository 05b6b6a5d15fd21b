"""What a person is told before memory goes to a remote for the first time."""

from contextlib import suppress

from gitmem.errors import GitmemError
from gitmem.formats import names
from gitmem.formats.text import counted
from gitmem.store.history.cache import History
from gitmem.store.remote import remotes
from gitmem.store.remote.destinations import Destination
from gitmem.store.write.transaction import listing


def describe(destination: Destination) -> str:
    """One line; empty if the root has been sent there before, or holds nothing."""
    project, root, remote = destination
    saved = remotes.load(project.home, root)
    if remote.is_same(saved) and saved and saved.shared and not saved.only_pulled:
        return ""
    paths, commits = [], 0
    with suppress(GitmemError, OSError):  # the root's own sync reports it
        paths = sorted(root.scan())
        commits = len(History(root).parents())
    if not paths and not commits:
        return ""
    contents = counted(len(paths), "file")
    if topics := [names.topic_name(path) for path in paths if path != names.INDEX]:
        contents += f" ({listing(topics, 2 if root.holds_conversations else 5)})"
    if commits:
        contents += f" and the whole history of {counted(commits, 'commit')}"
        contents += ", with all that was ever forgotten"
    place = remote.shown
    if saved and not remote.is_same(saved):
        place += f", in place of {saved.shown}"
    return f"First push of {destination.label} to {place}: {contents}."
