"""The transaction, through which every change to a root is written.

    lock the root and the Git index → finish what a killed writer left → commit outside edits
    → make the change → save its objects → note old and new commit as pending
    → move the branch (the commit point) → update the files and the Git index → clear pending

Until the branch moves nothing has happened; after it, any later writer can finish the rest.
"""

import os
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from gitmem.errors import Busy, GitmemError, InvalidInput, StoreError
from gitmem.formats import names
from gitmem.formats.redact import redact
from gitmem.formats.text import listing
from gitmem.home import checkout, disk, moves, placement, vanished
from gitmem.home.roots import BRANCH, Root
from gitmem.store.git import hiding, leftovers, locks, objects, refs, repository
from gitmem.store.history import cache, markers, message
from gitmem.store.history.changes import Change
from gitmem.store.history.message import Actor
from gitmem.store.history.records import Blobs, Record
from gitmem.store.write import followup
from gitmem.store.write.draft import Draft
from gitmem.store.write.worktree import Worktree

_OLD_PROFILE = "profile.md.bak"


class BranchMoved(Busy):
    """Plain Git moved the branch during a transaction. The transaction changed nothing."""


def transact(
    root: Root,
    actor: Actor,
    op: str,
    edit: Callable[[Draft], object],
    *,
    change_id: str | None = None,
    dry_run: bool = False,
    seen: str | None = None,
) -> Change:
    """Commit what `edit` does to a draft. `edit` may be called more than once.

    If the root already has a commit with this `change_id`, that commit is returned instead.
    With `seen`, raises Outdated unless it lists the version of each file that `edit` changes.
    """
    tries = 5
    while True:
        root = placement.current(root)
        try:
            if dry_run or not repository.exists(root):
                # A change that fails or does nothing must not create a root.
                draft = preview(root)
                edit(draft)
                draft.change().check_seen(seen)
                if dry_run or not draft.changes:
                    return draft.change()
                del draft
            with begin(root, actor, undoable_edits=op != "revert") as transaction:
                if change_id and (done := cache.History(root).log(change=change_id)):
                    return Change(commits=tuple(done))
                draft = transaction.draft()
                edit(draft)
                draft.change().check_seen(seen)
                change = transaction.commit(draft, op, change_id=change_id)
            break
        except BranchMoved:
            if not (tries := tries - 1):
                raise
        except GitmemError:
            if placement.current(root) == root:  # else it was relocated meanwhile
                raise
    if change.commits:
        followup.schedule(root, actor.project)
    return replace(change, warnings=(*change.warnings, *transaction.warnings))


def preview(root: Root) -> Draft:
    """A draft of the files as they are now. It takes no lock and cannot be committed."""

    def read(path: str) -> str | None:
        on_disk = root.read(path)
        return on_disk and redact(on_disk).text

    return Draft(root, root.scan(), read, {})


@contextmanager
def begin(root: Root, actor: Actor, *, undoable_edits: bool = True) -> Iterator["Transaction"]:
    """Lock a root, creating it if needed, and commit the edits made outside gitmem."""
    try:
        repository.check_writable(root)
        actor.project.remember()
        with ExitStack() as stack:
            stack.enter_context(locks.root_lock(root))
            repository.clear_scratch(root)
            hiding.hide(root)  # every time: the project may have become a Git checkout since
            with suppress(OSError):
                leftovers.clear(root)
            if not repository.exists(root):
                vanished.note_creation(root)
                repository.create(root)
            vanished.note(root)
            repository.restore_folders(root)
            if root.owner == actor.project.dir:
                moves.note(actor.project, root.dir)
            locks.take_git_lock(root, "index.lock")
            stack.callback(_release, root)
            repository.check_writable(root)  # Git may have changed the root while we waited
            transaction = Transaction(root, actor, stack.enter_context(objects.opened(root)))
            transaction.recover()
            transaction.commit_edits(undoable=undoable_edits)
            yield transaction
    except OSError as error:
        place = error.filename2 or error.filename or root.dir
        raise StoreError(
            f"{place} cannot be written: {error.strerror or error}.",
            "Check the disk's space and the folder's permissions.",
        ) from error


def _release(root: Root) -> None:
    # While files lag the branch, a plain `git commit` would delete what was just committed.
    with suppress(OSError):
        locks.release_git_lock(root, f"{BRANCH}.lock")
        if not root.unfinished():
            locks.release_git_lock(root, "index.lock")


class Transaction:
    def __init__(self, root: Root, actor: Actor, store: objects.Objects) -> None:
        self.root = root
        self.actor = actor
        self.objects = store
        self.head = root.head()
        self.entries = store.entries(self.head)
        self.worktree = Worktree(root)
        self.warnings: list[str] = []

    def recover(self) -> None:
        if not self.root.unfinished():
            return
        pending = disk.load_json(self.root.pending_path)
        old, new = pending.get("old"), pending.get("new")
        if self.head != old and str(new) in self.objects.ancestors(self.head):
            self._finish(self.objects.changes(old, new))
        else:
            disk.remove(self.root.pending_path)

    def commit_edits(self, *, undoable: bool) -> None:
        self._repair_marker()
        repository.restore_rules(self.root, self._committed)
        edits = self.worktree.edits(self.entries)
        self.warnings += [
            f"{path} holds a secret, which is kept out of Git. Take it out of the file."
            for path in self.worktree.secrets
            if path in edits
        ]
        if edits and (self.head is None or repository.MARKER not in self.entries):
            self._adopt(edits)
        elif edits:
            subject = listing([names.topic_name(path) for path in edits])
            # No harness or session trailers: a person made these edits, not the current agent.
            self._commit(edits, "edit", subject, self._origin() if undoable else [])
        self.worktree.restore_own_files(self.objects, self.entries)
        self._drop_old_profile()

    def draft(self) -> Draft:
        files = {path: blob for path, (mode, blob) in self.entries.items() if stat.S_ISREG(mode)}
        return Draft(
            self.root,
            files,
            lambda path: self.objects.text(files[path], path),
            self.worktree.unreadable,
        )

    def commit(self, draft: Draft, op: str, *, change_id: str | None = None) -> Change:
        """Commit a draft, if there is anything to record."""
        if not (draft.changes or draft.even_if_empty):
            self.worktree.write_index(self.entries)
            return draft.change()
        origin = self._origin() if draft.undoable else []
        trailers = [*self.actor.trailers(), *origin, *draft.trailers]
        # Not in global memory: its remote may not be one that this project's names should reach.
        if op in ("write", "daily") and self.root.scope == "project":
            trailers += message.code_trailers(checkout.position(self.actor.project.checkout_dir))
        commit = self._commit(draft.changes, op, draft.subject, trailers, change_id)
        return replace(draft.change(), commits=(commit,))

    def advance(self, new: str) -> None:
        """Move the branch to a commit that was added or fetched, and update the files."""
        self.objects.save()
        self._move(new, self.objects.entries(new), self.objects.changes(self.head, new))
        if self.root.unfinished():
            return
        # Sync and purge have compared the purge ids, so search history only for a damaged marker.
        blob = self._blob(repository.MARKER)
        if blob and repository.read_marker(self.objects.data(blob), self.root.dir):
            self._note_checked_marker()
        else:
            self._repair_marker()
            self.worktree.restore_own_files(self.objects, self.entries)

    def _blob(self, path: str) -> str | None:
        return self.entries[path][1] if path in self.entries else None

    def _committed(self, path: str) -> bytes:
        return self.objects.data(blob) if (blob := self._blob(path)) else b""

    def _repair_marker(self) -> None:
        """Commit a repair if `.gitmem` is damaged. Each version of it is checked only once."""
        blob = self._blob(repository.MARKER)
        checked = disk.read(repository.checked_marker_path(self.root))
        if self.head is None or (blob and checked == blob.encode()):
            return
        if repaired := markers.repaired(self.objects, self.head):
            self._commit({repository.MARKER: repaired}, "edit", f"repair {repository.MARKER}", [])
        self._note_checked_marker()

    def _note_checked_marker(self) -> None:
        if blob := self._blob(repository.MARKER):
            path = repository.checked_marker_path(self.root)
            with suppress(OSError):  # this file only avoids searching history again
                if disk.read(path) != blob.encode():
                    disk.replace(path, blob.encode(), durable=False)

    def _origin(self) -> list[message.Trailer]:
        return [("Origin", self.actor.origin())]

    def _commit(
        self,
        files: Mapping[str, str | None],
        op: str,
        subject: str,
        trailers: Sequence[message.Trailer],
        change_id: str | None = None,
    ) -> cache.Commit:
        own = repository.own_files(self.root.scope)
        files = {path: own[path] for path in own if path not in self.entries} | dict(files)
        blobs = {
            path: None if content is None else self.objects.add_blob(content.encode())
            for path, content in files.items()
        }
        changes = {path: (self._blob(path), blobs[path]) for path in blobs}
        trailers = [("Op", op), ("Change", change_id or message.new_change_id()), *trailers]
        parents = [self.head] if self.head else []
        new = self.objects.add_commit(parents, blobs, message.render(f"{op}: {subject}", trailers))
        record = Record(self.objects.commit(new), parents, changes)
        self.objects.save()
        entries = {path: entry for path, entry in self.entries.items() if path not in blobs}
        entries |= {path: (objects.FILE_MODE, blob) for path, blob in blobs.items() if blob}
        self._move(new, entries, changes)
        if not parents:
            self._note_checked_marker()
        # Cache the commit now, so that the next hook does not have to load dulwich to read it.
        with suppress(GitmemError):
            cache.History(self.root).note(record)
        return cache.as_commit(record, self.root.scope)

    def _move(self, new: str, entries: dict[str, objects.Entry], changes: Blobs) -> None:
        if self.root.unfinished():
            raise StoreError(self.warnings[-1])
        locks.take_git_lock(self.root, f"{BRANCH}.lock")
        if self.root.head() != self.head:
            raise BranchMoved(f"Git keeps changing {self.root.dir}.", "Try again.")
        try:
            disk.save_json(self.root.pending_path, {"old": self.head, "new": new})
            refs.write(self.root, BRANCH, new)
            self.head, self.entries = new, entries
            locks.release_git_lock(self.root, f"{BRANCH}.lock")
            self._finish(changes)
        except OSError as error:
            if self.head != new and self.root.head() != new:
                disk.remove(self.root.pending_path)
                raise
            self.head, self.entries = new, entries
            self.warnings.append(
                f"A change was committed, but the files in {self.root.dir} could not follow: "
                f"{error.strerror}. The next write or `gitmem flush` finishes them."
            )

    def _finish(self, changes: Blobs) -> None:
        self.worktree.follow(self.objects, changes)
        self.worktree.write_index(self.entries)
        disk.remove(self.root.pending_path)

    def _adopt(self, edits: dict[str, str | None]) -> None:
        """Commit the files that the folder held before it was a root, each with its own date."""
        previous = self._old_profile()
        if previous is not None and names.PROFILE in edits and self.head is None:
            written = int(os.stat(os.path.join(self.root.dir, _OLD_PROFILE)).st_mtime)
            # This commit has no marker, so adoption resumes if the process is killed after it.
            blobs = {names.PROFILE: self.objects.add_blob(previous.encode())}
            trailers = [("Op", "import"), ("Change", message.new_change_id())]
            trailers.append(("Date", f"{written} {names.PROFILE}"))
            description = message.render("import: the profile's previous version", trailers)
            first = self.objects.add_commit([], blobs, description)
            self.objects.save()
            self._move(first, self.objects.entries(first), {})
        times = self.worktree.times
        dates = [("Date", f"{int(times[path])} {path}") for path in edits if path in times]
        self._commit(edits, "import", "adopt the existing files", dates)

    def _old_profile(self) -> str | None:
        with suppress(InvalidInput):
            on_disk = self.root.read(_OLD_PROFILE)
            return on_disk and redact(on_disk).text
        return None

    def _drop_old_profile(self) -> None:
        """Delete `profile.md.bak`, but only once its text is in history."""
        if (previous := self._old_profile()) is not None and self.head:
            blob = names.blob_id(previous)
            edits = cache.History(self.root).edits(paths=[names.PROFILE])
            if any(edit.new == blob for edit in edits):
                disk.remove(os.path.join(self.root.dir, _OLD_PROFILE))
