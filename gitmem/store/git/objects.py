"""A root's Git objects. No `Repo` is opened, so no Git setting or variable has a say here."""

import hashlib
import os
import re
import stat
import struct
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import cast

from dulwich.config import ConfigFile, StackedConfig, match_glob_pattern
from dulwich.errors import ApplyDeltaError, ChecksumMismatch, FileFormatException
from dulwich.object_store import DiskObjectStore
from dulwich.objects import Blob, Commit, ObjectID, ShaFile, Tree

from gitmem.errors import InvalidInput, StoreError
from gitmem.formats import text
from gitmem.formats.redact import redact
from gitmem.home import disk
from gitmem.home.roots import Root
from gitmem.store.git import advice, repository

FILE_MODE = 0o100644
# Past this many objects, one pack is quicker to write and sync than a file for each.
_MOST_LOOSE = 64
TREE_ENTRY = re.compile(rb"[^\0]+\0.{20}", re.DOTALL)
# dulwich's own limit is 96 MB, for each pack.
_DELTA_CACHE_BYTES = 16 << 20
# What dulwich raises for an object, a pack or a pack's index that is missing or damaged.
UNREADABLE = (
    *(LookupError, ValueError, TypeError, AssertionError, struct.error, zlib.error),
    *(ApplyDeltaError, ChecksumMismatch, FileFormatException),
)
Entry = tuple[int, str]  # a mode and an object's id


@contextmanager
def opened(root: Root) -> Iterator["Objects"]:
    store = DiskObjectStore(
        os.path.join(root.git_dir, "objects"),
        fsync_object_files=True,
        delta_base_cache_limit=_DELTA_CACHE_BYTES,
    )
    try:
        yield Objects(root, store)
    finally:
        store.close()


def damaged(root: Root, object_id: str) -> StoreError:
    return StoreError(
        f"Object {object_id} of {root.dir} is missing or damaged.", advice.doctor_fix(root)
    )


def blobs_of_files(root: Root) -> Iterator[Blob]:
    """The blobs that a root's files would be committed as: a second copy of its newest objects."""
    own = repository.own_files(root.scope)
    yield from (Blob.from_string(content.encode()) for content in own.values())
    for path in (*own, *root.scan()):
        with suppress(InvalidInput):
            if (typed := root.read(path)) is not None:
                for content in {typed, redact(typed).text}:
                    yield Blob.from_string(content.encode())


def is_sound_loose(path: str, object_id: str) -> bool:
    """A power cut can leave a loose object of plain Git's empty, since Git does not sync them."""
    try:
        stored = zlib.decompress(disk.read(path) or b"")
    except zlib.error:
        return False
    return hashlib.sha1(stored, usedforsecurity=False).hexdigest() == object_id


class Objects:
    """Ids are hexadecimal text; None as a commit is the empty history before the first."""

    def __init__(self, root: Root, store: DiskObjectStore) -> None:
        self.root = root
        self.store = store
        self.unsaved: dict[str, ShaFile] = {}
        self._shallow = set(root.shallow())
        self._last_tree: dict[str | None, set[bytes]] = {}

    def __getitem__(self, object_id: str) -> ShaFile:
        try:
            return self.unsaved.get(object_id) or self._load(object_id)
        except UNREADABLE as error:
            for blob in blobs_of_files(self.root):
                if blob.id.decode() == object_id:
                    self.unsaved[object_id] = blob  # a writer's next `save` repairs it on disk
                    return blob
            raise damaged(self.root, object_id) from error

    def _load(self, object_id: str) -> ShaFile:
        try:
            return self.store[ObjectID(object_id.encode())]
        except (KeyError, FileNotFoundError):
            # A repack beside this reader may have moved it.
            self.store.close()
            return self.store[ObjectID(object_id.encode())]

    def commit(self, commit_id: str) -> Commit:
        return cast(Commit, self[commit_id])

    def parents(self, commit_id: str) -> list[str]:
        """As Git sees them: none for the oldest commit of a shallow clone."""
        named = [] if commit_id in self._shallow else self.commit(commit_id).parents
        return [parent.decode() for parent in named]

    def ancestors(self, commit_id: str | None) -> Iterator[str]:
        """A commit and all before it, nearest first."""
        found = [commit_id] if commit_id else []
        seen = set(found)
        for current in found:
            yield current
            fresh = [parent for parent in self.parents(current) if parent not in seen]
            seen.update(fresh)
            found += fresh

    def data(self, blob: str) -> bytes:
        return self[blob].as_raw_string()

    def text(self, blob: str | None, path: str) -> str | None:
        return None if blob is None else text.decode(self.data(blob), path)

    def entries(self, commit_id: str | None) -> dict[str, Entry]:
        """Everything that a commit holds, by path."""
        found: dict[str, Entry] = {}
        trees = [("", self.commit(commit_id).tree.decode())] if commit_id else []
        for prefix, tree_id in trees:
            tree = cast(Tree, self[tree_id])
            for name in tree:
                mode, entry = tree[name]
                if mode == stat.S_IFDIR:
                    trees.append((f"{prefix}{_name(name)}/", entry.decode()))
                else:
                    found[prefix + _name(name)] = (mode, entry.decode())
        return found

    def files(self, commit_id: str | None) -> dict[str, str]:
        """The blob of each regular file in a commit: no links and no submodules."""
        entries = self.entries(commit_id).items()
        return {path: blob for path, (mode, blob) in entries if stat.S_ISREG(mode)}

    def changes(self, old: str | None, new: str | None) -> dict[str, tuple[str | None, str | None]]:
        """The blobs before and after, of each regular file that differs between two commits."""
        found: dict[str, tuple[str | None, str | None]] = {}
        trees = (self.commit(commit).tree.decode() if commit else None for commit in (old, new))
        folders: list[tuple[str, list[str | None]]] = [("", list(trees))]
        for prefix, pair in folders:
            files: dict[str, list[str | None]] = {}
            inner: dict[str, list[str | None]] = {}
            for side, entries in enumerate(self._differing(*pair)):
                for entry in entries:
                    mode, _, name = entry[:-21].partition(b" ")
                    if stat.S_ISDIR(kind := int(mode, 8)) or stat.S_ISREG(kind):
                        table = inner if stat.S_ISDIR(kind) else files
                        table.setdefault(prefix + _name(name), [None, None])[side] = entry[
                            -20:
                        ].hex()
            folders += [(f"{path}/", ids) for path, ids in inner.items()]
            found |= {path: (was, now) for path, (was, now) in files.items() if was != now}
        return dict(sorted(found.items()))

    def _differing(self, old: str | None, new: str | None) -> tuple[set[bytes], set[bytes]]:
        """The raw entries that only one of two trees has. Parsing them all would be far slower."""
        # In a walk through history, one commit's new tree is the next one's old.
        before = self._last_tree.get(old) or self._raw_entries(old)
        after = self._raw_entries(new)
        self._last_tree = {new: after}
        return before - after, after - before

    def _raw_entries(self, tree: str | None) -> set[bytes]:
        if tree is None:
            return set()
        try:
            data = self.store.get_raw(ObjectID(tree.encode()))[1]
        except Exception:  # not saved yet, moved or damaged: this way deals with each
            data = self.data(tree)
        return set(TREE_ENTRY.findall(data))

    def add(self, new: ShaFile) -> str:
        """Keep an object in memory until `save`."""
        self.unsaved[new.id.decode()] = new
        return new.id.decode()

    def add_blob(self, data: bytes) -> str:
        return self.add(Blob.from_string(data))

    def add_tree(self, base: str | None, changes: Mapping[str, str | None]) -> str | None:
        """The tree `base` with these paths set to blobs or removed; None if nothing is left."""
        tree = (
            cast(Tree, self[base].copy() if base in self.unsaved else self[base])
            if base
            else Tree()
        )
        nested: dict[str, dict[str, str | None]] = {}
        for path, blob in changes.items():
            folder, slash, rest = path.partition("/")
            if slash:
                nested.setdefault(folder, {})[rest] = blob
            else:
                _put(tree, path, FILE_MODE, blob)
        for folder, inner in nested.items():
            name = _raw(folder)
            is_folder = name in tree and tree[name][0] == stat.S_IFDIR
            subtree = self.add_tree(tree[name][1].decode() if is_folder else None, inner)
            if subtree or is_folder:
                _put(tree, folder, stat.S_IFDIR, subtree)
        return self.add(tree) if len(tree) else None

    def add_commit(
        self, parents: Sequence[str], changes: Mapping[str, str | None], message: str
    ) -> str:
        """A commit, by the user and now, of the first parent's files with these changes."""
        base = self.commit(parents[0]).tree.decode() if parents else None
        commit = Commit()
        commit.tree = ObjectID((self.add_tree(base, changes) or self.add(Tree())).encode())
        commit.parents = [ObjectID(parent.encode()) for parent in parents]
        commit.author = commit.committer = _identity(self.root)
        commit.author_time = commit.commit_time = int(time.time())
        commit.author_timezone = commit.commit_timezone = time.localtime().tm_gmtoff // 60 * 60
        commit.message = message.encode("utf-8", "replace")
        return self.add(commit)

    def save(self) -> None:
        """Make the added objects durable. Call it with the root's lock held."""
        new, self.unsaved = list(self.unsaved.values()), {}
        folder = os.path.join(self.root.git_dir, "objects")
        if len(new) > _MOST_LOOSE:
            packs = os.path.join(folder, "pack")
            disk.make_folder(packs)
            # dulwich's own lock, left by a kill, would refuse the same pack for ever.
            for name in disk.names(packs):
                if name.endswith(".idx.lock"):
                    disk.remove(os.path.join(packs, name))
            self.store.add_objects([(item, None) for item in new])
            disk.sync_folder(packs)
            return
        for item in new:
            path = os.path.join(folder, item.id[:2].decode(), item.id[2:].decode())
            with suppress(OSError):
                os.utime(path)  # if it is there already, so that `git gc` keeps it
                if is_sound_loose(path, item.id.decode()):
                    continue
            self._save_loose(path, item.as_legacy_object(compression_level=1))

    def _save_loose(self, path: str, data: bytes) -> None:
        scratch = os.path.dirname(self.root.pending_path)
        # `git gc` removes empty object folders, perhaps the one just made.
        with suppress(FileNotFoundError):
            return disk.replace(path, data, via=scratch, mode=0o444)
        return disk.replace(path, data, via=scratch, mode=0o444)


def _put(tree: Tree, name: str, mode: int, object_id: str | None) -> None:
    if object_id:
        tree[_raw(name)] = (mode, ObjectID(object_id.encode()))
    elif _raw(name) in tree:
        del tree[_raw(name)]


def _name(raw: bytes) -> str:
    return raw.decode("utf-8", "surrogateescape")


def _raw(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")


def _identity(root: Root) -> bytes:
    """The user's Git identity. Settings that are missing or broken must not stop a write."""
    said = {b"name": b"gitmem", b"email": b"gitmem@localhost"}
    configs: list[ConfigFile] = []
    with suppress(OSError, ValueError):
        paths = [os.path.join(root.git_dir, "config")]
        paths += [str(found.path) for found in StackedConfig.default_backends()]
        # A root in the home has the author that it would have inside its project.
        git_dir = os.path.join(root.owner, ".git") if root.in_home else root.git_dir
        # Read again, since dulwich skips `includeIf`, by which people keep a work address apart.
        matchers = {
            "gitdir:": lambda pattern: _is_under(git_dir, os.path.expanduser(pattern)),
            "gitdir/i:": lambda pattern: _is_under(
                git_dir.lower(), os.path.expanduser(pattern).lower()
            ),
        }
        for path in paths:
            with suppress(OSError, ValueError):
                configs.append(ConfigFile.from_path(path, condition_matchers=matchers))
    for field in said:
        given = os.fsencode(os.environ.get(f"GIT_AUTHOR_{field.decode().upper()}", ""))
        with suppress(KeyError):
            given = given or StackedConfig(configs).get((b"user",), field)
        said[field] = given.translate(None, b"<>\n\r\0").strip() or said[field]
    return b"%s <%s>" % (said[b"name"], said[b"email"])


def _is_under(git_dir: str, pattern: str) -> bool:
    whole = ("" if os.path.isabs(pattern) else "**/") + pattern + "**" * pattern.endswith("/")
    return match_glob_pattern(git_dir.replace(os.sep, "/"), whole.replace(os.sep, "/"))
