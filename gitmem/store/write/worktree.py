"""A root's files and Git's index of them: finding outside edits, and following the branch."""

import hashlib
import io
import os
import stat
from collections.abc import Mapping
from contextlib import suppress

from dulwich.index import (
    ConflictedIndexEntry,
    Index,
    IndexEntry,
    index_entry_from_stat,
    write_index_dict,
)
from dulwich.objects import ObjectID

from gitmem.errors import InvalidInput, StoreError
from gitmem.formats import names, text
from gitmem.formats.merge.three_way import merge_file
from gitmem.formats.redact import redact
from gitmem.home import disk
from gitmem.home.roots import Root, spelled
from gitmem.store.git import repository
from gitmem.store.git.objects import Entry, Objects, opened
from gitmem.store.history.changes import Diff
from gitmem.store.history.timeline import displayable
from gitmem.store.write.draft import check_growth

# Parsing Git's index is the larger part of a write, so the one last written here is kept.
_written: dict[str, tuple[tuple[int, ...], dict[bytes, IndexEntry]]] = {}


class Worktree:
    def __init__(self, root: Root) -> None:
        self.root = root
        self.unreadable: dict[str, str] = {}  # path: why it cannot be committed
        self.secrets: dict[str, tuple[str, ...]] = {}  # path: the kinds typed into it
        self.times: dict[str, float] = {}  # path: when it was edited
        self._path = os.path.join(root.git_dir, "index")
        self._scratch = os.path.dirname(root.pending_path)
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
                typed = self.root.read(path)
            except InvalidInput as error:
                self.unreadable[path] = str(error)
                continue
            if typed is None:
                continue
            if names.blob_id(typed) == committed:
                self._note(path, status, committed)
                continue
            clean = redact(typed)
            try:
                check_growth(self.root, path, typed, clean.text)
            except InvalidInput as error:
                self.unreadable[path] = str(error)
                continue
            blob = names.blob_id(clean.text)
            if clean.text != typed:
                self.secrets[path] = clean.kinds
            self._note(path, None if path in self.secrets else status, blob)
            if blob != committed:
                found[path] = clean.text
                self.times[path] = status.st_mtime
        for path in entries.keys() - present.keys():
            if path.endswith(".md") and not names.unsafe(path) and self._is_gone(path):
                found[path] = None
        return found

    def follow(
        self, objects: Objects, changes: Mapping[str, tuple[str | None, str | None]]
    ) -> None:
        """Bring files from the old blobs to the new, keeping what a person has typed meanwhile."""
        # Removals first, for a name that only changes case; pointers after their topics.
        for path in sorted(changes, key=lambda p: (changes[p][1] is not None, p == names.INDEX)):
            old, new = changes[path]
            try:
                typed = self.root.read(path)
                before, after = _old_text(objects, old, path), objects.text(new, path)
            except InvalidInput:
                continue  # left as it is, and named by `status`
            wanted = self._keep_typed(path, before, typed, after)
            place = self.root.locate(path)
            if wanted is None and typed is not None:
                self._remove(place)
            elif wanted is not None and wanted != typed:
                # A private file stays private; an executable one would differ from its commit.
                mode = 0o666 & (0o666 if typed is None else os.stat(place).st_mode)
                disk.replace(place, wanted.encode(), via=self._scratch, mode=mode)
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
                disk.replace(place, committed, via=self._scratch)
            self._note(path, os.lstat(place), blob)

    def _is_editable(self, path: str, status: os.stat_result, entries: Mapping[str, Entry]) -> bool:
        """Whether one of gitmem's own files is committed as it is on disk. An empty one is damaged.

        Every machine depends on the marker, so the file is taken only into a root that has none.
        """
        if path != repository.MARKER:
            return status.st_size > 0
        if path in entries:
            return False
        typed = disk.read(os.path.join(self.root.dir, path))
        return repository.read_marker(typed, self.root.dir) is not None

    def write_index(self, entries: Mapping[str, Entry]) -> None:
        """Make Git's index say what the commit says. Call it with `index.lock` held."""
        wanted = {}
        for path, (mode, blob) in entries.items():
            name = os.fsencode(path)
            known = self._index.get(name)
            if known is None or known.sha != blob.encode() or known.mode != mode:
                known, self._stale = _entry(None, blob, mode), True
            wanted[name] = known
        if self._stale or len(wanted) != len(self._index):
            buffer = io.BytesIO()
            write_index_dict(buffer, wanted)
            data = buffer.getvalue()
            disk.replace(self._path, data + hashlib.sha1(data).digest(), via=self._scratch)
            self._index, self._stale = wanted, False
            _written.clear()
            _written[self._path] = (_signature(os.stat(self._path)), dict(wanted))

    def _keep_typed(
        self, path: str, old: str | None, typed: str | None, new: str | None
    ) -> str | None:
        if typed == old and old and new and new.count("REDACTED") > old.count("REDACTED"):
            # Committed by plain Git or under looser rules: it stays, like a secret typed by hand.
            old = redact(old).text
        if typed in (old, new):
            return new
        if typed is None:
            return None
        only_secrets = redact(typed).text == old
        if redact(typed).text == new:
            return typed
        if new is None or not path.endswith(".md"):
            return new if only_secrets else typed
        merged = merge_file(path, old, typed, new, scope=self.root.scope)
        if only_secrets:
            return merged if merged and redact(merged).text == new else new
        # On an overlap the person's file stays, to be committed next; `new` is in history.
        return merged or typed

    def _remove(self, place: str) -> None:
        disk.remove(place)
        folder = os.path.dirname(place)
        with suppress(OSError):
            while folder != self.root.dir:
                os.rmdir(folder)
                folder = os.path.dirname(folder)
        disk.sync_folder(folder)

    def _is_gone(self, path: str) -> bool:
        """A file in a folder that cannot be entered is not one that the user deleted."""
        place = self.root.dir
        try:
            # By listing, since a file or folder renamed in case alone answers to its old name.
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
            # Written within the index's own clock tick, it may have changed again unseen.
            and status.st_mtime_ns < self._indexed_at
        )

    def _note(self, path: str, status: os.stat_result | None, blob: str) -> None:
        entry = _entry(status, blob, 0o100644)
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
            # Missing, damaged or of a kind that dulwich cannot read: it only saves hashing.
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
    """Edits made outside gitmem that the next write will commit, and what else was seen."""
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


def _old_text(objects: Objects, blob: str | None, path: str) -> str | None:
    """A version that is lost must not keep the files from following the branch."""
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
