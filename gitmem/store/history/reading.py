"""Reading a topic, now or as it was. Takes no lock, and never shows a secret."""

import re
from collections.abc import Iterable, Sequence

from rapidfuzz import fuzz, process

from gitmem.errors import NotFound
from gitmem.formats import names, times
from gitmem.formats.redact import redact
from gitmem.home.roots import Root
from gitmem.store.history import timeline, versions
from gitmem.store.history.cache import Commit, History
from gitmem.store.history.renames import Place


def read(
    roots: Sequence[Root], name: str, at: times.When | None = None, within: Sequence[Root] = ()
) -> str:
    """A topic's text from the first of `roots` that has it, now or at a revision or date.

    Its moves are followed `within` those roots.
    """
    path = names.file_path(name)
    within = within or roots
    for root in roots:
        if at is None and (on_disk := root.read(path)) is not None:
            return redact(on_disk).text
    then = None if at is None else versions.moment(within, roots, at)
    for root in changed_by(then, roots, name) or roots:
        if then is not None:
            if edit := versions.version_at(within, place_at([root], name, then), then):
                return timeline.text_of(edit.root, edit.new or "", edit.path)
        elif found := names.existing(name, root.scan()):
            return redact(root.read(found) or "").text
    for root in roots if at is None else ():
        if error := moved(within, root, name):
            raise error
    if path == names.INDEX:
        return ""
    if any(History(root).edits(paths=[path]) for root in roots):
        state = "is not there any more" if at is None else "did not exist then"
        raise NotFound(f"{name!r} {state}.", "`gitmem log` on it shows its versions.")
    if at is not None and any(names.existing(name, root.scan()) for root in roots):
        raise NotFound(f"{name!r} has no history yet.", "The next write commits it.")
    known = [each for root in roots for each in root.scan()]
    raise missing(name, " or ".join(root.scope for root in roots), known)


def moved(within: Sequence[Root], root: Root, name: str) -> NotFound | None:
    """The error for a name that a topic has left, if that topic is still in one of the roots."""
    then = root, names.file_path(name)
    now_in, path = now = versions.present(within, then)
    if now == then or not versions.exists(now):
        return None
    return NotFound(
        f"{name!r} was moved.", f"It is now {names.topic_name(path)!r} in {now_in.scope} memory."
    )


def missing(name: str, scope: str, paths: Iterable[str]) -> NotFound:
    """The error for a topic that does not exist, which suggests the most similar name."""
    known = [names.topic_name(path) for path in paths if path != names.INDEX]
    asked = names.topic_name(name)[: names.MAX_BYTES]
    if re.fullmatch("[0-9a-f]{16}", asked):
        return NotFound(f"There is no topic {asked!r}.", f"For an exchange, give archive:{asked}.")
    near = process.extractOne(
        asked, known, scorer=fuzz.WRatio, processor=names.fold, score_cutoff=70
    )
    return NotFound(
        f"There is no topic {asked!r} in {scope} memory.",
        f"Did you mean {near[0]!r}?" if near else "Run `gitmem list` to see them.",
    )


def changed_by(then: Commit | float | None, roots: Sequence[Root], name: str) -> list[Root]:
    """The root in which this commit changed the topic. Two roots can have topics of one name."""
    if not isinstance(then, Commit) or not names.existing(name, then.paths):
        return []
    return [root for root in roots if root.scope == then.scope]


def holder(roots: Sequence[Root], name: str) -> Root:
    """The first of `roots` that has this topic, else the first that had it, else the first."""
    if len(roots) == 1:
        return roots[0]
    path = names.file_path(name)
    now = (root for root in roots if names.existing(name, root.scan()))
    before = (root for root in roots if History(root).edits(paths=[path]))
    return next(now, None) or next(before, roots[0])


def place(roots: Sequence[Root], name: str) -> tuple[Root, str]:
    """The root that holds the topic, and the path as spelled in that root."""
    root = holder(roots, name)
    is_plain = name.isascii() and name == names.topic_name(name)  # then it has one spelling
    found = None if is_plain else names.existing(name, root.scan())
    return root, found or names.file_path(name)


def place_at(roots: Sequence[Root], name: str, then: Commit | float) -> Place:
    """Like `place`, but a commit that changed a file of this name decides which is meant."""
    if isinstance(then, Commit) and (changed := changed_by(then, roots, name)):
        return changed[0], names.existing(name, then.paths) or ""
    return place(roots, name)


def locate(
    roots: Sequence[Root], name: str, at: times.When | None, within: Sequence[Root]
) -> Place:
    """Where the topic is now that has this name, that last had it, or that had it `at` a time."""
    if at is None:
        return versions.present(within, place(roots, name))
    then = versions.moment(within, roots, at)
    named = place_at(roots, name, then)
    if edit := versions.version_at(within, named, then):
        return versions.present(within, (edit.root, edit.path), edit)
    return versions.present(within, named)
