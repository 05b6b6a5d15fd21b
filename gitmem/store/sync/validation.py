"""Validating what a remote sends, before any of it reaches the root.

A history that Git itself would call broken or unsafe is refused. A file that is only unusable as
memory is quarantined: a further commit removes it from the branch, and it stays in history.
"""

import os
import stat
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from dulwich.errors import ObjectFormatException
from dulwich.objects import Blob, Commit

from gitmem.errors import InvalidInput, StoreError, SyncError
from gitmem.formats import names, pointers, text
from gitmem.formats.text import listing
from gitmem.home import progress
from gitmem.home.roots import MAX_FILE_BYTES
from gitmem.store.git import lineage, raw, repository
from gitmem.store.git.listings import Listing
from gitmem.store.git.objects import Entry, Objects
from gitmem.store.history import markers, message

_MODES = (b"100644", b"100755", b"120000", raw.FOLDER, raw.SUBMODULE)
_LONGEST_NAME = 255 - len(".conflict-12345678")
_LONGEST_PATH = 800
_LONGEST_ATTRIBUTE = 2047
_NEXT_STEP = "Take that commit off the remote's branch with plain Git, then sync again."
USE_ANOTHER = (
    "Use an empty, private repository. A new branch named with --branch would do, "
    "but everyone who clones the repository would get this memory."
)


def check_memory(objects: Objects, tip: str, where: str) -> None:
    """Refuse a branch that is not this root's kind of memory."""
    with _reporting_damage(where):
        data = markers.at(objects, tip)
    if data is None:
        raise SyncError(
            f"{where} holds something other than memory: it has no {repository.MARKER} file.",
            USE_ANOTHER,
        )
    try:
        scope = repository.parse_marker(data, where).get("scope")
    except StoreError as error:
        raise SyncError(str(error)) from error
    if scope != objects.root.scope:
        raise SyncError(
            f"{where} holds {text.clip(str(scope), 20)!r} memory, not {objects.root.scope}.",
            "Give the matching --scope, or another --branch.",
        )


def scope_of(objects: Objects, tip: str) -> str | None:
    """The scope that a commit's `.gitmem` names, "" if that is lost; None if it is not memory."""
    with _reporting_damage("The remote"):
        if (data := markers.at(objects, tip)) is None:
            return "" if markers.was_deleted(objects, tip) else None
    try:
        return str(repository.parse_marker(data, "").get("scope"))
    except StoreError:
        return ""


def check_history(objects: Objects, tip: str, known: Collection[str], where: str) -> list[str]:
    """The objects that `tip` adds to the history `known`. Refused if one is unsafe or malformed."""

    def refusal(path: str, why: str) -> SyncError:
        return SyncError(f"{where} was refused for {text.clip(path, 200)!r}: {why}.", _NEXT_STEP)

    checkers: dict[str, _TreeChecker] = defaultdict(_TreeChecker)

    def check(folder: str, tree: raw.Content, fresh: set[bytes]) -> None:
        for entry in sorted(fresh):
            mode, name, found = raw.fields(entry)
            if why := "a part of it holds a slash" if "/" in name else names.unsafe(name):
                raise refusal(folder + name, why)
            if mode not in _MODES or not found.strip("0"):
                raise refusal(folder + name, "Git does not allow that kind of file")
            if mode not in (raw.FOLDER, raw.SUBMODULE) and (
                why := _why_unsafe(objects, name, found)
            ):
                raise refusal(folder + name, why)
            if entry.startswith(b"0"):
                raise refusal(folder or "/", "the folder's listing is malformed")
        if tree[0] != raw.TREE or not checkers[folder].is_well_formed(tree[1]):
            raise refusal(folder or "/", "the folder's listing is malformed")
        if len(folder) > 4 * _LONGEST_PATH:
            raise refusal(folder, "it is nested too deeply")

    with _reporting_damage(where):
        ids = lineage.missing_objects(objects, tip, known, check)
        for each in reversed(ids):  # the commits come last
            if not isinstance(commit := objects[each], Commit):
                break
            commit.check()
    return ids


class _TreeChecker:
    """Checks one folder's versions. What one shares with the last has been checked already."""

    def __init__(self) -> None:
        self._listing = Listing()
        self._names: set[bytes] = set()

    def is_well_formed(self, tree: bytes) -> bool:
        """Whether it is only entries, in Git's order, each with a name of its own."""
        listing = self._listing
        listing.update(tree)
        for piece in listing.dropped:
            self._names.difference_update(map(_name, piece.items))
        for at in listing.added:
            entries, count = listing.pieces[at].items, len(self._names)
            self._names.update(map(_name, entries))
            before = [piece.items[-1] for piece in listing.pieces[max(at - 1, 0) : at]]
            after = [piece.items[0] for piece in listing.pieces[at + 1 : at + 2]]
            keys = [
                _name(entry) + b"/" if entry.startswith(raw.FOLDER) else _name(entry)
                for entry in (*before, *entries, *after)
            ]
            if keys != sorted(keys) or len(self._names) != count + len(entries):
                return False
        return listing.is_whole


def _name(entry: bytes) -> bytes:
    return entry[:-21].partition(b" ")[2]


def quarantine(objects: Objects, tip: str, ours: str | None) -> tuple[str, dict[str, str]]:
    """Commit the removal of unusable files. Returns the new tip, and the reason for each file."""
    entries, mine = objects.entries(tip), objects.entries(ours)
    own = repository.own_files(objects.root.scope)
    changes: dict[str, str | None] = {}
    reasons: dict[str, str] = {}
    new = [path for path in sorted(entries) if entries[path] != mine.get(path)]
    for path in progress.counted("Checking files", new):
        if path not in own and (why := why_unusable(objects, path, entries[path])):
            changes[path], reasons[path] = last_usable(objects, tip, path), why
    for path in own.keys() - {repository.MARKER}:
        entry, usual = entries.get(path), (0o100644, names.blob_id(own[path]))
        if entry not in (usual, mine.get(path, usual)):
            changes[path] = objects.add_blob(own[path].encode())
            reasons[path] = "it is not gitmem's own"
    files = {path: blob for path in entries if (blob := changes.get(path, entries[path][1]))}
    for path, rival in _clashes(files, mine):
        content = objects.text(files[path], path) or ""
        changes[path], changes[names.conflict_path(path, content)] = None, files[path]
        reasons[path] = f"its name clashes with {rival}, so it is now a conflict copy"
    if not changes:
        return tip, {}
    if names.INDEX in files and objects.root.holds_notes:
        index = objects.text(files[names.INDEX], names.INDEX) or ""
        for path in [path for path in changes if changes[path] is None]:
            index = pointers.remove(index, path)
        changes[names.INDEX] = objects.add_blob(index.encode())
    return add_merge(objects, [tip], changes, f"set aside {listing(sorted(reasons))}"), reasons


def join_folders(objects: Objects, tip: str) -> tuple[str, list[str]]:
    """Join folders that differ only by case. Returns the new tip, and a warning for each file."""
    files = objects.files(tip)
    spelt: dict[str, str] = {}
    changes: dict[str, str | None] = {}
    moves: dict[str, str] = {}
    for path in sorted(path for path in files if "/" in path):
        *folders, name = path.split("/")
        folder = ""
        for part in folders:
            folder = spelt.setdefault(names.fold(f"{folder}{part}/"), f"{folder}{part}/")
        if folder + name not in files and folder + name not in changes:
            moves[path] = folder + name
            changes |= {path: None, folder + name: files[path]}
    if not moves:
        return tip, []
    if names.INDEX in files:
        index = objects.text(files[names.INDEX], names.INDEX)
        listed = [each for each in pointers.parse(index) if each.path in moves]
        lines = {it.path: pointers.render(it._replace(path=moves[it.path])) for it in listed}
        changes[names.INDEX] = objects.add_blob(pointers.assign(index, lines).encode())
    notes = [
        f"{old!r} is now {new!r}: their folders clashed by case." for old, new in moves.items()
    ]
    return add_merge(objects, [tip], changes, f"rename {listing(sorted(moves))}"), notes


def add_merge(
    objects: Objects,
    parents: list[str],
    changes: dict[str, str | None],
    subject: str,
    trailers: Iterable[message.Trailer] = (),
) -> str:
    trailers = [("Op", "merge"), ("Change", message.new_change_id()), *trailers]
    return objects.add_commit(parents, changes, message.render(f"merge: {subject}", trailers))


def why_unusable(objects: Objects, path: str, entry: Entry) -> str | None:
    """Why a file cannot be among a root's Markdown, or None if it can."""
    *folders, _ = parts = path.split("/")
    if not stat.S_ISREG(entry[0]):
        return "it is a link"
    if not path.endswith(".md"):
        return "it is not a Markdown file"
    try:
        if len(text.encode(path, "")) > _LONGEST_PATH or any(
            len(part.encode()) > (255 if names.conflict_of(path) else _LONGEST_NAME)
            for part in parts
        ):
            return "its name is too long"
        text.decode(data := objects.data(entry[1]), path)
    except InvalidInput:
        return "it is not UTF-8 text"
    fixed = (names.INDEX, names.PROFILE, *repository.own_files(""))
    if names.unsafe(path) or (folders and names.fold(folders[0]) in map(names.fold, fixed)):
        return "its name is reserved"
    if len(data) > (limit := objects.root.max_bytes(path)):
        return f"it is over the limit of {limit >> 20} MiB"
    return None


def last_usable(objects: Objects, commit: str, path: str) -> str | None:
    """A file's blob in this commit or, if that cannot be used, in the nearest one before."""
    for each in objects.ancestors(commit):
        entry = objects.entry(each, path)
        if entry is None or not why_unusable(objects, path, entry):
            return entry and entry[1]
    return None


def check_paths_free(objects: Objects, old: str | None, new: str) -> None:
    """Refuse to move the branch if one of its new files could not be written."""
    root, changes = objects.root, objects.changes(old, new)
    for path in [path for path, (before, _) in changes.items() if before is None]:
        if os.name == "nt" and any(char in '<>"|?*\\' for char in path):
            raise SyncError(f"Windows cannot hold {path!r}.", "Rename it on another machine.")
        place = root.dir
        for depth, part in enumerate(parts := path.split("/"), 1):
            place = os.path.join(place, part)
            is_deleted = "/".join(parts[:depth]) in changes
            is_file = depth < len(parts) and os.path.isfile(place) and not is_deleted
            if is_file or os.path.islink(place):
                raise SyncError(f"{place} is in the way of {path}.", "Move it, then sync again.")


def _clashes(files: dict[str, str], mine: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each incoming file that Windows or macOS would take for another name, with that name."""
    taken = {
        names.fold(path[:end]): path[: end + 1]
        for path in files
        if "/" in path
        for end, char in enumerate(path)
        if char == "/"
    }
    for path in sorted(files, key=lambda p: (names.kind(p) == "topic", p not in mine, files[p], p)):
        rival = taken.setdefault(names.fold(path), path)
        if rival != path and path.endswith(".md") and (path not in mine or rival not in mine):
            yield path, rival


def _why_unsafe(objects: Objects, name: str, blob: str) -> str | None:
    found = objects[blob]
    if not isinstance(found, Blob):
        return "it is not a file"
    if found.raw_length() > MAX_FILE_BYTES:
        return f"it is over {MAX_FILE_BYTES >> 20} MiB"
    if names.fold(name).startswith((".gitattributes", "gitatt~")):
        longest = max(map(len, found.data.split(b"\n")))
        return "Git cannot read it" if longest > _LONGEST_ATTRIBUTE else None
    return None


@contextmanager
def _reporting_damage(where: str) -> Iterator[None]:
    try:
        yield
    except (StoreError, ObjectFormatException, LookupError, ValueError) as error:
        raise SyncError(
            f"{where} has missing or damaged Git objects.", "Run `git fsck` on the remote."
        ) from error
