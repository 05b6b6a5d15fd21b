"""What a purge is to erase in each root, and the copies of it that it leaves."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from gitmem.errors import InvalidInput
from gitmem.formats import names, pointers
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.store import cleaning, objects, topics
from gitmem.store.cleaning import Cleaner
from gitmem.store.history import History, Version

OLD_PROFILE = f"{names.PROFILE}.bak"  # a write takes it into history
_TELLING_BYTES = 24


class Target(NamedTuple):
    kind: str
    cleaners: dict[Root, Cleaner]
    signs: list[str]  # a file that holds one of these has a copy


def of_text(project: Project, text: str, scope: str | None) -> Target:
    return Target("text", dict.fromkeys(project.roots(scope or "all"), Cleaner([text])), [text])


def of_exchange(project: Project, exchange: str) -> Target:
    cleaners = {project.root("archive"): Cleaner(exchanges=[exchange])}
    return Target("exchange", cleaners, [exchange])


def of_topic(project: Project, name: str, scope: str | None) -> Target:
    """With its conflict copies, and what it was before each move."""
    if names.file_path(name) == names.INDEX:
        raise InvalidInput("The index cannot be purged.", "Purge a topic, or use --text.")
    roots = [root for root in project.roots(scope or "both")[::-1] if root.scope != "archive"]
    now = [(root, set(root.scan())) for root in roots]
    ever = [(root, _ever(root)) for root in roots]
    for root, paths in now + ever:
        if path := topics.existing(name, paths):
            target = Target("topic", {root: Cleaner()}, _telling_lines(root, path))
            target.cleaners[root].topics[path] = ()
            _add_origins(project, target.cleaners, root, History(root).versions(path))
            return target
    known = [path for _, paths in ever for path in paths]
    raise topics.missing(name, " or ".join(root.scope for root in roots), known)


def kept(root: Root, cleaner: Cleaner, path: str, data: bytes) -> bytes | None:
    """What a purge leaves of a file."""
    if cleaner.topics and cleaner.drops(path, names.blob_id(data.decode("utf-8", "replace"))):
        return None
    return cleaner.content(root.scope, path, data) if cleaner.reads(path) else data


def left(project: Project, target: Target) -> Iterator[str]:
    """The files beside and within memory that hold it still, once it is purged."""
    finder = Cleaner(target.signs)
    wide = [sign.encode("utf-16-le") for sign in target.signs]
    for root in dict.fromkeys([*target.cleaners, *project.roots()]):
        for place, data in _files(root, target.cleaners.get(root, Cleaner())):
            if finder.holds_text(data) or any(sign in data for sign in wide):
                yield finder.text(place) if target.kind == "text" else place
        if target.kind == "exchange":
            query = "SELECT DISTINCT path FROM sources WHERE exchange = ?"
            learnt = (
                os.path.join(root.dir, *row) for row in History(root).query(query, *target.signs)
            )
            yield from filter(os.path.exists, learnt)
    with suppress(OSError), open(project.home.config_path, "rb") as file:
        if target.kind == "text" and finder.holds_text(file.read()):
            yield project.home.config_path


def shows(root: Root, cleaner: Cleaner) -> bool:
    """Whether any of a root's files holds one of the texts now."""
    return any(cleaner.holds_text(data) for _, data in _files(root, Cleaner()))


def _files(root: Root, cleaner: Cleaner) -> Iterator[tuple[str, bytes]]:
    for folder, inner, files in os.walk(root.dir):
        inner[:] = sorted(name for name in inner if name != ".git")
        for place in (os.path.join(folder, name) for name in sorted(files)):
            path = os.path.relpath(place, root.dir).replace(os.sep, "/")
            with suppress(InvalidInput):
                if path.endswith(".md") or (path == OLD_PROFILE and root.head() is None):
                    yield place, kept(root, cleaner, path, (root.read(path) or "").encode()) or b""
                    continue
            if os.path.isfile(place) and not os.path.islink(place) and not path.startswith(".git"):
                with suppress(OSError), open(place, "rb") as file:
                    yield place, file.read()


def _ever(root: Root) -> set[str]:
    return {row[0] for row in History(root).query("SELECT DISTINCT path FROM paths")}


def _telling_lines(root: Root, path: str) -> list[str]:
    """The longest of a topic's last version."""
    said = None
    with suppress(InvalidInput):
        said = root.read(path)
    if said is None and (blobs := [v.blob for v in History(root).versions(path) if v.blob]):
        with objects.opened(root) as store:
            said = store.data(blobs[0]).decode("utf-8", "replace")
    return cleaning.telling_lines(said or "", _TELLING_BYTES)


def _add_origins(
    project: Project, cleaners: dict[Root, Cleaner], root: Root, versions: list[Version]
) -> None:
    """A move is one change that adds a blob and deletes it elsewhere, perhaps in another root."""
    for arrival in (version for version in versions if version.previous is None):
        [commit] = History(root).log(prefix=arrival.commit)
        for source in project.roots("all") if commit.op == "move" else [root]:
            for left_in, path in (
                History(source).query(
                    "SELECT id, path FROM commits JOIN paths USING (seq) "
                    "WHERE change = ? AND old = ? AND new IS NULL",
                    *(commit.change, arrival.blob),
                )
                if source.scope != "archive"
                else ()
            ):
                if life := _add_life(cleaners.setdefault(source, Cleaner()), source, path, left_in):
                    _add_origins(project, cleaners, source, life)


def _add_life(cleaner: Cleaner, root: Root, path: str, last: str) -> list[Version]:
    """Add a file's versions from its creation to the commit `last`; give them if any is new."""
    versions = History(root).versions(path)
    life = versions[[version.commit for version in versions].index(last) + 1 :]
    life = life[: next((n for n, v in enumerate(life, 1) if v.previous is None), len(life))]
    # Another machine may have gone on editing it under its old name.
    for version in reversed(versions):
        if version not in life and version.previous in {each.blob for each in life} - {None}:
            life.append(version)
    typed = root.read(path)
    every = {version.blob for version in versions} | {typed and names.blob_id(typed)}
    before = set(cleaner.topics.get(path, filter(None, every)))
    cleaner.topics[path] = spared = before - {version.blob for version in life}
    if typed and names.blob_id(typed) in spared:
        cleaner.spared_pointers.add(pointers.line_of(root.read(names.INDEX), path) or "")
    return life if spared != before else []
