"""A root's Git objects. No `Repo` is opened, so Git's settings and variables do not apply."""

import os
import stat
import struct
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import chain
from typing import cast

from dulwich.config import ConfigFile, StackedConfig, match_glob_pattern
from dulwich.errors import ApplyDeltaError, ChecksumMismatch, FileFormatException, NotTreeError
from dulwich.file import adjust_shared_perm
from dulwich.object_store import DiskObjectStore, tree_lookup_path
from dulwich.objects import Blob, Commit, ObjectID, ShaFile, SubmoduleEncountered, Tree

from gitmem.errors import InvalidInput, StoreError
from gitmem.formats import text
from gitmem.formats.redact import redact
from gitmem.home import disk, progress
from gitmem.home.roots import Root
from gitmem.store.git import advice, packs, raw, repository
from gitmem.store.git.listings import Listing

FILE_MODE = 0o100644
# Past this many objects, one pack is quicker to write and sync than a file for each.
MAX_LOOSE = 64
# dulwich's own limit is 96 MB, for each pack.
DELTA_CACHE_BYTES = 16 << 20
# What dulwich raises for an object, a pack or a pack's index that is missing or damaged.
UNREADABLE = (
    *(LookupError, ValueError, TypeError, AssertionError, struct.error, zlib.error),
    *(ApplyDeltaError, ChecksumMismatch, FileFormatException),
)
Entry = tuple[int, str]  # a mode and an object's id


@contextmanager
def opened(root: Root) -> Iterator["Objects"]:
    store = DiskObjectStore(
        packs.folder(root), fsync_object_files=True, delta_base_cache_limit=DELTA_CACHE_BYTES
    )
    try:
        yield Objects(root, store)
    finally:
        store.close()


def damaged(root: Root, object_id: str) -> StoreError:
    return StoreError(
        f"Object {object_id} of {root.dir} is missing or damaged.", advice.doctor_fix(root)
    )


def files_on_disk(root: Root) -> Iterator[tuple[str, str]]:
    """The path and text of each file that a commit would hold, not yet redacted."""
    for path in (*repository.own_files(root.scope), *root.scan()):
        with suppress(InvalidInput):
            if (content := root.read(path)) is not None:
                yield path, content


def blobs_of_files(root: Root) -> Iterator[Blob]:
    """The blobs that a root's files would be committed as: a second copy of its newest objects."""
    for _, content in chain(repository.own_files(root.scope).items(), files_on_disk(root)):
        yield from (Blob.from_string(each.encode()) for each in {content, redact(content).text})


def read_loose(folder: str, object_id: str) -> raw.Content | None:
    """None if the object is not loose in `folder`, or is damaged. dulwich would parse it too.

    Plain Git does not sync its loose objects to disk, so a power cut can leave one empty.
    """
    with suppress(zlib.error, KeyError):
        if stored := disk.read(os.path.join(folder, object_id[:2], object_id[2:])):
            header, _, data = zlib.decompress(stored).partition(b"\0")
            name, _, size = header.partition(b" ")
            if size == b"%d" % len(data) and raw.id_of(raw.KINDS[name], data) == object_id:
                return raw.KINDS[name], data
    return None


def nearest_first(
    parents: Callable[[str], list[str]], heads: Iterable[str | None]
) -> Iterator[str]:
    """These commits and their ancestors, breadth first."""
    found = list(filter(None, heads))
    seen = set(found)
    for commit in found:
        yield commit
        fresh = [parent for parent in parents(commit) if parent not in seen]
        seen.update(fresh)
        found += fresh


class Objects:
    """Ids are hexadecimal text; None as a commit is the empty history before the first."""

    def __init__(self, root: Root, store: DiskObjectStore) -> None:
        self.root = root
        self.store = store
        self.unsaved: dict[str, ShaFile] = {}
        self._shallow = set(root.shallow())
        self._listed: dict[str, tuple[str | None, Listing]] = {}  # by folder: its last tree

    def __getitem__(self, object_id: str) -> ShaFile:
        """An object, parsed."""
        if object_id in self.unsaved:
            return self.unsaved[object_id]
        try:
            return ShaFile.from_raw_string(*self.read(object_id), ObjectID(object_id.encode()))
        except UNREADABLE as error:
            raise damaged(self.root, object_id) from error

    def read(self, object_id: str) -> raw.Content:
        """An object's kind and bytes. A damaged blob is recovered from the root's files."""
        if object_id not in self.unsaved:
            if content := self.read_stored(object_id):
                return content
            blobs = (blob for blob in blobs_of_files(self.root) if blob.id.decode() == object_id)
            if (blob := next(blobs, None)) is None:
                raise damaged(self.root, object_id)
            self.unsaved[object_id] = blob  # a writer's next `save` repairs it on disk
        return self.unsaved[object_id].type_num, self.unsaved[object_id].as_raw_string()

    def read_stored(self, object_id: str) -> raw.Content | None:
        """An object from disk; None if it is missing or does not match its id."""
        for _ in range(2):
            with suppress(FileNotFoundError, *UNREADABLE):
                if content := read_loose(packs.folder(self.root), object_id):
                    return content
                content = self.store.get_raw(ObjectID(object_id.encode()))
                return content if raw.id_of(*content) == object_id else None
            self.store.close()  # reopen the packs: a concurrent repack may have moved the object
        return None

    def commit(self, commit_id: str) -> Commit:
        if not isinstance(commit := self[commit_id], Commit):
            raise damaged(self.root, commit_id)
        return commit

    def parents(self, commit_id: str) -> list[str]:
        """As Git sees them: none for the oldest commit of a shallow clone."""
        named = [] if commit_id in self._shallow else self.commit(commit_id).parents
        return [parent.decode() for parent in named]

    def ancestors(self, commit_id: str | None) -> Iterator[str]:
        return nearest_first(self.parents, [commit_id])

    def data(self, blob: str) -> bytes:
        return self.read(blob)[1]

    def text(self, blob: str | None, path: str) -> str | None:
        return None if blob is None else text.decode(self.data(blob), path)

    def lenient_text(self, blob: str | None) -> str:
        """Like `text`, but invalid bytes are replaced, and a missing file is empty."""
        return text.decode_lenient(self.data(blob)) if blob else ""

    def entries(self, commit_id: str | None) -> dict[str, Entry]:
        """Everything that a commit holds, by path."""
        found: dict[str, Entry] = {}
        trees = [("", self.commit(commit_id).tree.decode())] if commit_id else []
        for prefix, tree_id in trees:
            if not isinstance(tree := self[tree_id], Tree):
                raise damaged(self.root, tree_id)
            for name in tree:
                mode, entry = tree[name]
                if mode == stat.S_IFDIR:
                    trees.append((f"{prefix}{raw.decode(name)}/", entry.decode()))
                else:
                    found[prefix + raw.decode(name)] = (mode, entry.decode())
        return found

    def entry(self, commit_id: str, path: str) -> Entry | None:
        """One file of a commit, found without listing the rest."""
        tree = self.commit(commit_id).tree
        try:
            mode, found = tree_lookup_path(lambda each: self[each.decode()], tree, raw.encode(path))
        except (KeyError, NotTreeError, SubmoduleEncountered):
            return None
        return None if stat.S_ISDIR(mode) else (mode, found.decode())

    def blob(self, commit_id: str, path: str) -> str | None:
        """The blob at a path, if that is a regular file."""
        entry = self.entry(commit_id, path)
        return entry[1] if entry and stat.S_ISREG(entry[0]) else None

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
            for side, entries in enumerate(self._differing(prefix, *pair)):
                for mode, name, entry in map(raw.fields, entries):
                    if mode == raw.FOLDER or stat.S_ISREG(int(b"0" + mode, 8)):
                        table = inner if mode == raw.FOLDER else files
                        table.setdefault(prefix + name, [None, None])[side] = entry
            folders += [(f"{path}/", ids) for path, ids in inner.items()]
            found |= {path: (was, now) for path, (was, now) in files.items() if was != now}
        return dict(sorted(found.items()))

    def _differing(
        self, folder: str, old: str | None, new: str | None
    ) -> tuple[set[bytes], set[bytes]]:
        """The raw entries that only one of two trees has. Parsing them all would be far slower."""
        # In a walk through history, one commit's new tree is the next one's old.
        last, listing = self._listed.pop(folder, (None, Listing()))
        if last != old:
            listing.update(self.data(old) if old else b"")
        listing.update(self.data(new) if new else b"")
        self._listed[folder] = new, listing
        return listing.differences()

    def add(self, new: ShaFile) -> str:
        """Keep an object in memory until `save`."""
        self.unsaved[new.id.decode()] = new
        return new.id.decode()

    def add_blob(self, data: bytes) -> str:
        return self.add(Blob.from_string(data))

    def add_tree(self, base: str | None, changes: Mapping[str, str | None]) -> str | None:
        """The tree `base` with these paths set to blobs or removed; None if nothing is left."""
        tree = cast(Tree, self[base]) if base else Tree()
        if base in self.unsaved:
            tree = cast(Tree, tree.copy())  # the original is still to be saved
        nested: dict[str, dict[str, str | None]] = {}
        for path, blob in changes.items():
            folder, slash, rest = path.partition("/")
            if slash:
                nested.setdefault(folder, {})[rest] = blob
            else:
                _put(tree, path, FILE_MODE, blob)
        for folder, inner in nested.items():
            name = raw.encode(folder)
            is_folder = name in tree and tree[name][0] == stat.S_IFDIR
            subtree = self.add_tree(tree[name][1].decode() if is_folder else None, inner)
            if subtree or is_folder:
                _put(tree, folder, stat.S_IFDIR, subtree)
        return self.add(tree) if len(tree) else None

    def add_commit(
        self, parents: Sequence[str], changes: Mapping[str, str | None], message: str
    ) -> str:
        """Commit these changes to the first parent's files, with the user as author."""
        base = self.commit(parents[0]).tree.decode() if parents else None
        commit = Commit()
        commit.tree = ObjectID((self.add_tree(base, changes) or self.add(Tree())).encode())
        commit.parents = [ObjectID(parent.encode()) for parent in parents]
        commit.author = commit.committer = _identity(self.root)
        commit.author_time = commit.commit_time = int(time.time())
        commit.author_timezone = commit.commit_timezone = time.localtime().tm_gmtoff // 60 * 60
        commit.message = text.encode_lenient(message)
        return self.add(commit)

    def save(self) -> None:
        """Make the added objects durable. Call it with the root's lock held."""
        new, self.unsaved = list(self.unsaved.values()), {}
        if len(new) <= MAX_LOOSE:
            for item in new:
                self._write_loose(item, self.root.state_dir)
            return
        with self.new_pack(via=self.root.state_dir) as writer:
            for item in progress.counted("Packing objects", new):
                writer.add(item.type_num, item.as_raw_string(), path=item.id.decode())
            writer.publish()

    def new_pack(self, *, via: str | None = None) -> AbstractContextManager[packs.Writer]:
        """In a root, hold `packs.locked`, or name another folder `via` for the temporary file."""
        return packs.new_pack(self.root, os.fspath(self.store.pack_dir), via)

    def _write_loose(self, item: ShaFile, via: str) -> None:
        """Not with dulwich, whose lock file outlives a kill and refuses a second writer."""
        store, object_id = self.store, item.id.decode()
        path = os.path.join(store.path, object_id[:2], object_id[2:])
        with suppress(OSError):
            if read_loose(os.fspath(store.path), object_id):
                return os.utime(path)  # so that `git gc` keeps it
        data = item.as_legacy_object(compression_level=1)
        try:
            disk.replace(path, data, durable=store.fsync_object_files, via=via, mode=0o444)
        except FileNotFoundError:  # `git gc` removes empty folders, perhaps the one just made
            disk.replace(path, data, durable=store.fsync_object_files, via=via, mode=0o444)
        with suppress(PermissionError):  # another user's folder is shared already
            adjust_shared_perm(path, store.shared_perm)
            adjust_shared_perm(os.path.dirname(path), store.shared_perm)
        return None


class Unbuffered(Objects):
    """The objects of a remote or a scratch repository, which are written when they are added."""

    def add(self, new: ShaFile) -> str:
        self._write_loose(new, os.fspath(self.store.path))
        return new.id.decode()

    def save(self) -> None:
        pass


def _put(tree: Tree, name: str, mode: int, object_id: str | None) -> None:
    if object_id:
        tree[raw.encode(name)] = (mode, ObjectID(object_id.encode()))
    elif raw.encode(name) in tree:
        del tree[raw.encode(name)]


def _identity(root: Root) -> bytes:
    """The user's Git identity. Settings that are missing or broken must not stop a write."""
    identity = {b"name": b"gitmem", b"email": b"gitmem@localhost"}
    configs: list[ConfigFile] = []
    with suppress(OSError, ValueError):
        paths = [os.path.join(root.git_dir, "config")]
        paths += [str(found.path) for found in StackedConfig.default_backends()]
        # A root in the home has the author that it would have inside its project.
        git_dir = os.path.join(root.owner, ".git") if root.in_home else root.git_dir
        # Read the files again: by default dulwich skips `includeIf`, which often sets the address.
        matchers = {
            "gitdir:": lambda pattern: _is_under(git_dir, os.path.expanduser(pattern)),
            "gitdir/i:": lambda pattern: _is_under(
                git_dir.lower(), os.path.expanduser(pattern).lower()
            ),
        }
        for path in paths:
            with suppress(OSError, ValueError):
                configs.append(ConfigFile.from_path(path, condition_matchers=matchers))
    for field in identity:
        given = os.fsencode(os.environ.get(f"GIT_AUTHOR_{field.decode().upper()}", ""))
        with suppress(KeyError):
            given = given or StackedConfig(configs).get((b"user",), field)
        identity[field] = given.translate(None, b"<>\n\r\0").strip() or identity[field]
    return b"%s <%s>" % (identity[b"name"], identity[b"email"])


def _is_under(git_dir: str, pattern: str) -> bool:
    start = "" if os.path.isabs(pattern) else "**/"
    whole = start + (f"{pattern}**" if pattern.endswith("/") else pattern)
    return match_glob_pattern(git_dir.replace(os.sep, "/"), whole.replace(os.sep, "/"))
