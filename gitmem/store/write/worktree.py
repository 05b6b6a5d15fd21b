"""A root's files and its Git index: finding outside edits, and checking out new commits."""

import hashlib
import io
import os
import stat
import struct
from collections.abc import Mapping
from contextlib import suppress

from dulwich.index import (
    ConflictedIndexEntry,
    Index,
    IndexEntry,
    Stage,
    index_entry_from_stat,
    write_cache_entry,
)
from dulwich.objects import ObjectID

from gitmem.errors import InvalidInput, StoreError
from gitmem.formats import names, text
from gitmem.formats.merge.three_way import merge_file
from gitmem.formats.redact import redact
from gitmem.home import disk, progress
from gitmem.home.roots import Root, spelled
from gitmem.store.git import repository
from gitmem.store.git.objects import FILE_MODE, Entry, Objects, opened
from gitmem.store.history.changes import Diff
from gitmem.store.history.records import Blobs
from gitmem.store.history.timeline import displayable
from gitmem.store.write.draft import check_growth

# Parsing the Git index takes most of a write's time, so the last one written is cached.
_written: dict[str, tuple[tuple[int, ...], dict[bytes, IndexEntry]]] = {}
_encoded: dict[bytes, tuple[IndexEntry, bytes]] = {}  # its entries, each with its bytes
_INDEX_VERSION = 2


class Worktree:
    def __init__(self, root: Root) -> None:
        self.root = root
        self.unreadable: dict[str, str] = {}  # path: why it cannot be committed
        self.secrets: dict[str, tuple[str, ...]] = {}  # path: the kinds of secret in the file
        self.times: dict[str, float] = {}  # path: when it was edited
        self._path = os.path.join(root.git_dir, "index")
        self._indexed_at, self._index = self._read_index()
        self._stale = False

    def edits(self, entries: Mapping[str, Entry]) -> dict[str, str | None]:
        """How the files differ from a commit's entries, with secrets redacted."""
        found: dict[str, str | None] = {}
        present = self.root.scan()
        for path in repository.own_files(self.root.scope):
            with suppress(OSError):
                status = os.lstat(os.path.join(self.root.dir, path))
                if self._is_editable(path, status, entries):
                    present[path] = status
        for path, status in present.items():
            committed = entries[path][1] if path in entries else None
            if committed and self._unchanged(path, status, committed):
                continue
            try:
                text.encode(path, "A file's name")
                if (on_disk := self.root.read(path)) is None:
                    continue
                if names.blob_id(on_disk) == committed:
                    self._note(path, status, committed)
                    continue
                clean = redact(on_disk)
                check_growth(self.root, path, on_disk, clean.text)
            except InvalidInput as error:
                self.unreadable[path] = str(error)
                continue
            blob = names.blob_id(clean.text)
            if clean.text != on_disk:
                self.secrets[path] = clean.kinds
            self._note(path, None if path in self.secrets else status, blob)
            if blob != committed:
                found[path] = clean.text
                self.times[path] = status.st_mtime
        for path in entries.keys() - present.keys():
            if path.endswith(".md") and not names.unsafe(path) and self._is_gone(path):
                found[path] = None
        return found

    def follow(self, objects: Objects, changes: Blobs) -> None:
        """Update files from the old blobs to the new, keeping edits made meanwhile."""
        # Delete first, in case a rename only changes case. Write the index after its topics.
        paths = sorted(changes, key=lambda p: (changes[p][1] is not None, p == names.INDEX))
        for path in progress.counted("Writing files", paths):
            old, new = changes[path]
            try:
                on_disk = self.root.read(path)
                before, after = _old_text(objects, old, path), objects.text(new, path)
            except InvalidInput:
                continue  # the file is left unchanged, and `status` reports it
            wanted = self._merge_edit(path, before, on_disk, after)
            place = self.root.locate(path)
            if wanted is None and on_disk is not None:
                self._remove(place)
            elif wanted is not None and wanted != on_disk:
                # Keep the file's permissions, except execute bits, which Git would see as a change.
                mode = 0o666 & (0o666 if on_disk is None else os.stat(place).st_mode)
                disk.replace(place, wanted.encode(), via=self.root.state_dir, mode=mode)
                if new and wanted == after:
                    self._note(path, os.lstat(place), new)

    def restore_own_files(self, objects: Objects, entries: Mapping[str, Entry]) -> None:
        """Put back each of gitmem's own files that is gone or damaged."""
        for path in repository.own_files(self.root.scope).keys() & entries.keys():
            place, blob = os.path.join(self.root.dir, path), entries[path][1]
            with suppress(FileNotFoundError):
                status = os.lstat(place)
                if self._is_editable(path, status, entries) or self._unchanged(path, status, blob):
                    continue
                if not stat.S_ISREG(status.st_mode):
                    continue
            if disk.read(place) != (committed := objects.data(blob)):
                disk.replace(place, committed, via=self.root.state_dir)
            self._note(path, os.lstat(place), blob)

    def _is_editable(self, path: str, status: os.stat_result, entries: Mapping[str, Entry]) -> bool:
        """Whether an edit to one of gitmem's own files is accepted. An empty file is damage.

        Every machine depends on the marker, so it is accepted only if none is committed.
        """
        if path != repository.MARKER:
            return status.st_size > 0
        if path in entries:
            return False
        on_disk = disk.read(os.path.join(self.root.dir, path))
        return repository.read_marker(on_disk, self.root.dir) is not None

    def write_index(self, entries: Mapping[str, Entry]) -> None:
        """Make the Git index match a commit's entries. Call it with `index.lock` held."""
        wanted = {}
        for path, (mode, blob) in entries.items():
            name = os.fsencode(path)
            known = self._index.get(name)
            if known is None or known.sha != blob.encode() or known.mode != mode:
                known, self._stale = _entry(None, blob, mode), True
            wanted[name] = known
        if self._stale or len(wanted) != len(self._index):
            data = _index_file(wanted)
            disk.replace(self._path, data + hashlib.sha1(data).digest(), via=self.root.state_dir)
            self._index, self._stale = wanted, False
            _written.clear()
            _written[self._path] = (_signature(os.stat(self._path)), dict(wanted))

    def _merge_edit(
        self, path: str, old: str | None, on_disk: str | None, new: str | None
    ) -> str | None:
        """What the file should hold once `new` replaces `old`, given what it holds now."""
        if on_disk == old and old and new and new.count("REDACTED") > old.count("REDACTED"):
            # Plain Git or an older release committed a secret. Treat it like one typed by hand.
            old = redact(old).text
        if on_disk in (old, new):
            return new
        if on_disk is None:
            return None
        only_secrets = redact(on_disk).text == old
        if redact(on_disk).text == new:
            return on_disk
        if new is None or not path.endswith(".md"):
            return new if only_secrets else on_disk
        merged = merge_file(path, old, on_disk, new, conversations=self.root.holds_conversations)
        if only_secrets:
            return merged if merged and redact(merged).text == new else new
        # On an overlap the person's file stays, to be committed next; `new` is in history.
        return merged or on_disk

    def _remove(self, place: str) -> None:
        disk.remove(place)
        folder = os.path.dirname(place)
        with suppress(OSError):
            while folder != self.root.dir:
                os.rmdir(folder)
                folder = os.path.dirname(folder)
        disk.sync_folder(folder)

    def _is_gone(self, path: str) -> bool:
        """Whether the file was deleted. A file in an unreadable folder does not count."""
        place = self.root.dir
        try:
            # List each folder: after a rename that only changes case, the old name still opens.
            for part in path.split("/"):
                if part not in map(spelled, os.listdir(place)):
                    return True
                place = os.path.join(place, part)
        except OSError as error:
            return isinstance(error, FileNotFoundError | NotADirectoryError)
        return False

    def _unchanged(self, path: str, status: os.stat_result, blob: str) -> bool:
        known = self._index.get(os.fsencode(path))
        return (
            known is not None
            and known.mtime == divmod(status.st_mtime_ns, 10**9)
            and known.ctime == divmod(status.st_ctime_ns, 10**9)
            and known.size == status.st_size
            and known.sha == blob.encode()
            # A file as new as the Git index may have changed again within one clock tick.
            and status.st_mtime_ns < self._indexed_at
        )

    def _note(self, path: str, status: os.stat_result | None, blob: str) -> None:
        entry = _entry(status, blob, FILE_MODE)
        if self._index.get(name := os.fsencode(path)) != entry:
            self._index[name], self._stale = entry, True

    def _read_index(self) -> tuple[int, dict[bytes, IndexEntry]]:
        try:
            status = os.stat(self._path)
            signature, entries = _written.get(self._path, ((), {}))
            if signature == _signature(status):
                return status.st_mtime_ns, dict(entries)
            read = dict(Index(self._path).items())
        except Exception:
            # The Git index only avoids hashing files, so a missing or unreadable one is ignored.
            return 0, {}
        if any(isinstance(entry, ConflictedIndexEntry) for entry in read.values()):
            raise repository.refusal(self.root, "has unmerged files", "reset --merge")
        usable = {
            name: entry
            for name, entry in read.items()
            if isinstance(entry, IndexEntry) and not entry.extended_flags
        }
        return status.st_mtime_ns, usable


def uncommitted(root: Root) -> tuple[list[Diff], Worktree]:
    """The outside edits that the next write will commit, and the worktree that found them."""
    worktree = Worktree(root)
    with opened(root) as store:
        entries = store.entries(root.head() if repository.exists(root) else None)
        edits = worktree.edits(entries)
        if root.unfinished():
            edits = {}  # files that lag the branch are not edits
        blobs = {path: blob for path, (_, blob) in entries.items()}
        diffs = [
            Diff(root.scope, path, displayable(store, blobs.get(path), path), after)
            for path, after in sorted(edits.items())
            if path.endswith(".md")
        ]
    return diffs, worktree


def _index_file(entries: Mapping[bytes, IndexEntry]) -> bytes:
    """The Git index without its checksum. Only entries that the last one lacked are encoded."""
    global _encoded
    encoded = {}
    for name in sorted(entries):
        entry, known = entries[name], _encoded.get(name)
        if known is None or known[0] is not entry:
            buffer = io.BytesIO()
            write_cache_entry(buffer, entry.serialize(name, Stage.NORMAL), _INDEX_VERSION)
            known = entry, buffer.getvalue()
        encoded[name] = known
    _encoded = encoded
    header = struct.pack(">4sLL", b"DIRC", _INDEX_VERSION, len(entries))
    return header + b"".join([data for _, data in encoded.values()])


def _old_text(objects: Objects, blob: str | None, path: str) -> str | None:
    """None if the blob is lost, which must not stop the files from being updated."""
    try:
        return objects.text(blob, path)
    except StoreError:
        return None


def _entry(status: os.stat_result | None, blob: str, mode: int) -> IndexEntry:
    """Without a status, Git and gitmem both look at the file's content."""
    if status:
        return index_entry_from_stat(status, blob.encode(), mode)
    return IndexEntry((0, 0), (0, 0), 0, 0, mode, 0, 0, 0, ObjectID(blob.encode()))


def _signature(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
