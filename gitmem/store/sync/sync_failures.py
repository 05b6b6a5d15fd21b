"""A failed background sync shows in `status` until each root that it names has synced."""

from collections.abc import Iterable

from gitmem.home import disk, failures
from gitmem.home.project import Home
from gitmem.home.roots import Root
from gitmem.store.remote import remotes

_ENDING = ".failed.json"


def note(home: Home, roots: Iterable[Root], error: Exception) -> None:
    """Record which roots an error is about. The worker logs the error itself."""
    for root in roots:
        disk.save_json(remotes.place(home, root, _ENDING), {"message": failures.describe(error)})


def resolve(home: Home, roots: Iterable[Root]) -> None:
    """Stop showing the failures of these roots, which have now synced."""
    for root in roots:
        disk.remove(remotes.place(home, root, _ENDING))
    noted = [name for name in disk.names(home.state("remotes")) if name.endswith(_ENDING)]
    messages = {str(disk.load_json(home.state("remotes", name)).get("message")) for name in noted}
    failures.resolve(home, "sync", keep=messages)
