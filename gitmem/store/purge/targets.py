"""What a purge must remove from each root, and which copies of it will remain."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from gitmem.errors import InvalidInput
from gitmem.formats import conversation, names, pointers
from gitmem.formats.text import decode_lenient
from gitmem.home import disk, progress
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.store.git import objects, packs, raw
from gitmem.store.history import reading
from gitmem.store.history.cache import History
from gitmem.store.purge import origins
from gitmem.store.purge.origins import Place, Versions
from gitmem.store.purge.purged_topics import DISTINCTIVE_BYTES
from gitmem.store.purge.purger import Purger, distinctive_lines
from gitmem.store.purge.resemblance import Texts, statements

OLD_PROFILE = f"{names.PROFILE}.bak"  # the first write commits this file
_SEARCH_BYTES = 24


class Target(NamedTuple):
    kind: str
    purgers: dict[Root, Purger]
    search_strings: list[str]  # a file that holds one of these has a copy
    copies: tuple[str, ...] = ()  # found before the purge, while the old versions exist


def of_exchange(project: Project, exchange: str) -> Target:
    """An exchange, and those that dedupe dropped as its duplicates."""
    root = project.root("archive")
    return Target("exchange", {root: Purger(exchanges=_duplicates(root, exchange))}, [exchange])


def of_topic(project: Project, name: str, scope: str | None) -> Target:
    """A topic, its conflict copies, its other names, and the topics joined into it."""
    if names.file_path(name) == names.INDEX:
        raise InvalidInput("The index cannot be purged.", "Purge a topic, or use --text.")
    roots = [root for root in project.roots(scope or "both")[::-1] if root.holds_notes]
    with Versions(project) as versions:
        now = [(root, set(root.scan())) for root in roots]
        ever = [(root, set(versions.by_path(root))) for root in roots]
        for root, paths in now + ever:
            if path := names.existing(name, paths):
                return _topic(versions, Place(root, path))
    known = [path for _, paths in ever for path in paths]
    raise reading.missing(name, " or ".join(root.scope for root in roots), known)


def kept(root: Root, purger: Purger, path: str, data: bytes) -> bytes | None:
    """What a purge leaves of a file."""
    if purger.topics and purger.drops(path, names.blob_id(decode_lenient(data))):
        return None
    return purger.content(root, path, data) if purger.reads(path) else data


def left(project: Project, target: Target) -> Iterator[str]:
    """The files that will still hold a copy after the purge."""
    finder = Purger(target.search_strings)
    utf16 = [each.encode("utf-16-le") for each in target.search_strings]
    for root in dict.fromkeys([*target.purgers, *project.roots()]):
        for place, data in files_left(root, target.purgers.get(root, Purger())):
            if finder.holds_text(data) or any(each in data for each in utf16):
                yield finder.text(place) if target.kind == "text" else place
        if root in target.purgers:
            yield from _other_repositories(root)
        if target.kind == "exchange":
            sources = History(root).sources(exchange=target.search_strings[0])
            extracted = (os.path.join(root.dir, path) for *_, path in sources)
            yield from filter(os.path.exists, extracted)
    yield from _team_copies(project, target, finder)
    yield from target.copies
    with suppress(OSError), open(project.home.config_path, "rb") as file:
        if target.kind == "text" and finder.holds_text(file.read()):
            yield project.home.config_path


def _team_copies(project: Project, target: Target, finder: Purger) -> Iterator[str]:
    """The team notes that hold the text, or have the topic's name, even if they are not in use."""
    is_text = target.kind == "text"
    topics = {names.fold(path) for purger in target.purgers.values() for path in purger.topics}
    for each in [project, *(project.home.known_projects() if is_text else ())]:
        team = each.team_root
        for path in sorted(team.scan()) if os.path.realpath(team.dir) == team.dir else ():
            with suppress(InvalidInput):
                held = (team.read(path) or "").replace("\r\n", "\n").encode()
                if names.fold(path) in topics or finder.holds_text(held):
                    yield finder.text(team.locate(path)) if is_text else team.locate(path)


def files_left(root: Root, purger: Purger) -> Iterator[tuple[str, bytes]]:
    """Each file in a root, with the content that it has once `purger` has run."""
    for folder, inner, files in os.walk(root.dir):
        inner[:] = sorted(name for name in inner if name != ".git")
        for place in (os.path.join(folder, name) for name in sorted(files)):
            path = os.path.relpath(place, root.dir).replace(os.sep, "/")
            with suppress(InvalidInput):
                if path.endswith(".md") or (path == OLD_PROFILE and root.head() is None):
                    yield place, kept(root, purger, path, (root.read(path) or "").encode()) or b""
                    continue
            if os.path.isfile(place) and not os.path.islink(place) and not path.startswith(".git"):
                with suppress(OSError), open(place, "rb") as file:
                    yield place, file.read()


def _other_repositories(root: Root) -> Iterator[str]:
    """Linked worktrees and alternate object stores, which a purge does not change."""
    folder = os.path.join(root.git_dir, "worktrees")
    for name in disk.names(folder):
        link = os.fsdecode(disk.read(os.path.join(folder, name, "gitdir")) or b"").strip()
        if os.path.exists(link):
            yield os.path.abspath(os.path.dirname(link))  # Git writes / on Windows too
    yield from os.fsdecode(disk.read(packs.folder(root, "info", "alternates")) or b"").splitlines()


def _topic(versions: Versions, start: Place) -> Target:
    found = origins.trace(versions, start)
    purgers = {start.root: Purger()}
    for place, blobs in found.items():
        purger = purgers.setdefault(place.root, Purger())
        purger.topics[place.path] = blobs
        if place != start and (line := _pointer_to_keep(versions, place, blobs)):
            purger.spared_pointers.add(line)
    purgers[start.root].topics[start.path] = None
    written = [edit.new for edit in versions.of(start) if edit.new]
    last = versions.current(start) or "".join(written[-1:])
    strings = distinctive_lines(versions.texts.read(last), _SEARCH_BYTES) if last else []
    copies = list(_copies(versions, purgers, {blob for each in found.values() for blob in each}))
    try:
        start.root.read(start.path)
    except InvalidInput:  # gitmem never deletes a file that it could not commit
        copies.append(os.path.join(start.root.dir, start.path))
    return Target("topic", purgers, strings, tuple(copies))


def _pointer_to_keep(versions: Versions, place: Place, purged: set[str]) -> str | None:
    """The pointer of a new topic that reuses this name, unless it describes the purged topic."""
    current = versions.current(place)
    if current is None or current in purged:
        return None
    line = pointers.line_of(place.root.read(names.INDEX), place.path)
    if line == pointers.derive(place.path, versions.texts.read(current)):
        return line
    for edit in versions.of(place):
        if edit.old in purged and edit.new not in purged:
            index = versions.at(Place(place.root, names.INDEX), edit.parents[0])
            if index and line == pointers.line_of(versions.texts.read(index), place.path):
                return None
    return line


def _copies(versions: Versions, purgers: dict[Root, Purger], purged: set[str]) -> Iterator[str]:
    """The other notes that have, or once had, a line of any purged version."""
    read = versions.texts.read
    rows = {row for blob in purged for row in statements(read(blob))}
    distinctive = {row for row in rows if len(raw.encode(row)) >= DISTINCTIVE_BYTES}

    def is_copy(blob: str) -> bool:
        own = statements(read(blob))
        return not distinctive.isdisjoint(own) or (blob in purged and bool(own))

    for root in dict.fromkeys([*purgers, *versions.project.roots("both")]):
        purger = purgers.get(root, Purger())
        paths = sorted(versions.by_path(root).keys() - {names.INDEX})
        for path in progress.counted("Looking for copies", paths):
            stay = {b for b in versions.blobs(Place(root, path)) if not purger.drops(path, b)}
            current = versions.current(Place(root, path))
            if current in stay and is_copy(current):
                yield os.path.join(root.dir, path)
            elif any(map(is_copy, stay)):
                yield f"{os.path.join(root.dir, path)} (in history)"
        subjects = [commit.subject for commit in History(root).log() if commit.change == commit.id]
        if any(row in subject for subject in subjects for row in distinctive):
            yield f"{root.dir} (in the subject of a plain Git commit)"


def _duplicates(root: Root, exchange: str) -> set[str]:
    """A dedupe commit does not name the exchange that it kept, so take the most similar one."""
    found, history = {exchange}, History(root)
    by_id: dict[str, str] = {}
    texts = Texts(by_id.__getitem__)
    with objects.opened(root) as store:

        def exchanges(blobs: Iterable[str | None]) -> set[str]:
            ids = set()
            for blob in filter(None, blobs):
                with suppress(InvalidInput):
                    for each in conversation.parse(store.text(blob, "") or "").exchanges:
                        by_id[each.id] = f"{each.question}\n{each.answer}"
                        ids.add(each.id)
            return ids

        for commit in history.log(ops=["dedupe"]):
            files = store.files(commit.id)
            after = exchanges(blob for path, blob in files.items() if path.endswith(".md"))
            before = exchanges(old for old, _ in history.blobs_of(commit.id, commit.paths).values())
            for dropped in sorted(before - after):
                if any(texts.resembles(dropped, each) for each in found & after):
                    closest = texts.closest(dropped, {each: each for each in after})
                    if found.intersection(closest):
                        found.add(dropped)
        if found != {exchange}:  # a revert may have brought one back
            found -= exchanges(history.blobs().values()) - {exchange}
    return found
