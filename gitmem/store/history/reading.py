"""Reading a topic, now or as it was. Takes no lock, and never shows a secret."""

from collections.abc import Sequence

from gitmem.errors import NotFound
from gitmem.formats import names, times
from gitmem.formats.redact import redact
from gitmem.home.roots import Root
from gitmem.store.history import timeline
from gitmem.store.history.cache import Commit, History
from gitmem.store.write import topics


def read(roots: Sequence[Root], name: str, at: times.When | None = None) -> str:
    """From the first of `roots` that has it."""
    path = names.file_path(name)
    known: list[str] = []
    for root in roots:
        if at is None and (typed := root.read(path)) is not None:
            return redact(typed).text
    then = None if at is None else timeline.moment(roots, at)
    for root in changed_by(then, roots, name) or roots:
        files = dict.fromkeys(root.scan(), "") if then is None else timeline.files_at(root, then)
        if found := topics.existing(name, files):
            if then is not None:
                return timeline.text_of(root, files[found], found)
            return redact(root.read(found) or "").text
        known += files
    if path == names.INDEX:
        return ""
    if any(History(root).versions(path) for root in roots):
        state = "is not there any more" if at is None else "did not exist then"
        raise NotFound(f"{name!r} {state}.", "`gitmem log` on it shows its versions.")
    if at is not None and any(topics.existing(name, root.scan()) for root in roots):
        raise NotFound(f"{name!r} has no history yet.", "The next write commits it.")
    raise topics.missing(name, " or ".join(root.scope for root in roots), known)


def changed_by(then: Commit | float | None, roots: Sequence[Root], name: str) -> list[Root]:
    """The root in which this commit changed the topic: it may have a namesake in the other."""
    if not isinstance(then, Commit) or not topics.existing(name, then.paths):
        return []
    return [root for root in roots if root.scope == then.scope]


def holder(roots: Sequence[Root], name: str) -> Root:
    """The first of `roots` that has this topic, or else had it; else the first."""
    if len(roots) == 1:
        return roots[0]
    path = names.file_path(name)
    now = (root for root in roots if topics.existing(name, root.scan()))
    before = (root for root in roots if History(root).versions(path))
    return next(now, None) or next(before, roots[0])


def place(roots: Sequence[Root], name: str) -> tuple[Root, str]:
    """The topic's holder, and its path as that root spells it."""
    root = holder(roots, name)
    found = None if name.isascii() else topics.existing(name, root.scan())
    return root, found or names.file_path(name)
