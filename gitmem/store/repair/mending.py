"""Repairing what `damage` finds. An object is restored only from a copy with the same id."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from dulwich.object_format import SHA1
from dulwich.objects import ObjectID
from dulwich.pack import Pack, PackData

from gitmem.home import disk
from gitmem.home.roots import BRANCH, Root
from gitmem.store.git import locks, objects, packs, raw, refs, repository
from gitmem.store.git.raw import Content
from gitmem.store.history.message import Actor
from gitmem.store.remote import remotes, transport
from gitmem.store.remote.destinations import Destination
from gitmem.store.remote.git_program import TransferOptions
from gitmem.store.remote.remotes import Remote
from gitmem.store.repair import damage, lost_branch
from gitmem.store.write import transaction

# Returns the object with an id, or raises one of `objects.UNREADABLE`.
Source = Callable[[ObjectID], Content]


def repair(actor: Actor, root: Root) -> None:
    """Make every repair. An object with no copy stays missing, and `damage` still reports it."""
    project = actor.project
    repository.check_supported(root)
    remote = remotes.load(project.home, root)
    options = TransferOptions(project.settings.sync_timeout_ms / 1000)
    if remote:
        settings_of = Destination(project, root, remote).git_dir_for_settings()
        options = options._replace(settings_of=settings_of)
    with remotes.locked(project.home, root):
        with locks.root_lock(root):
            _repair_git_files(root)
        try:
            _restore_objects(root, remote, options)
        finally:  # a remote that cannot be reached must not keep the root from being written
            if lost_branch.restore(root):
                _restore_objects(root, None, options)
            _drop_dangling_remote_refs(root)
    with transaction.begin(root, actor) as held:
        held.commit(held.draft(), "edit")


def before_sync(root: Root, remote: Remote, options: TransferOptions) -> None:
    """A transfer cannot get past a damaged object. Call it with `remotes.locked` held."""
    if damage.object_files(root) or os.path.exists(_quarantine_folder(root)):
        repository.check_writable(root)
        _restore_objects(root, remote, options)


def _repair_git_files(root: Root) -> None:
    repository.restore_folders(root)
    if damage.is_config_damaged(root):
        # Kept, since it may hold settings of the user's. The next sync adds `origin` again.
        shutil.copyfile(config := os.path.join(root.git_dir, "config"), f"{config}.damaged")
        disk.replace(config, repository.CONFIG)
    if damage.is_packed_refs_damaged(root):
        path = Path(root.git_dir, "packed-refs")
        lines = filter(damage.PACKED_REF.fullmatch, path.read_bytes().splitlines(keepends=True))
        if repository.is_branch_lost(root):
            disk.replace(os.path.join(root.git_dir, BRANCH), b"")  # so that it still counts as lost
        disk.replace(str(path), b"".join(lines))
    for ref in damage.broken_refs(root):
        disk.remove(ref)
    if damage.is_index_damaged(root):
        disk.remove(os.path.join(root.git_dir, "index"))  # the transaction rewrites it
    if repository.is_head_damaged(root):
        repository.write_head(root)


def _restore_objects(root: Root, remote: Remote | None, options: TransferOptions) -> None:
    """Restore missing objects from the files, then from damaged packs, then from the remote."""
    _index_packs(root)
    _quarantine(root)
    with ExitStack() as stack:
        sources = [_from_files(root)]
        for path in sorted(Path(_quarantine_folder(root)).glob("*.pack")):
            with suppress(OSError, *objects.UNREADABLE):
                sources.append(stack.enter_context(_remains_of(path)).get_raw)
        missing = _copy_missing(root, sources)
        if missing and remote:
            sources.append(stack.enter_context(_fetched(root, remote, options)))
            missing = _copy_missing(root, sources)
    if not missing and not repository.is_branch_lost(root):
        shutil.rmtree(_quarantine_folder(root), ignore_errors=True)


def _quarantine_folder(root: Root) -> str:
    """It is inside `objects/`, so that a purge deletes it too."""
    return packs.folder(root, "damaged")


def _index_packs(root: Root) -> None:
    """Rebuild pack indexes. Call it before `packs.locked`, which deletes packs with no index."""
    for pack in Path(packs.folder(root, "pack")).glob("pack-*.pack"):
        index = str(pack.with_suffix(".idx"))
        if not damage.is_checksum_right(index) and damage.is_checksum_right(str(pack)):
            with closing(PackData(pack, object_format=SHA1)) as data:
                packs.write_index(index, data.sorted_entries(), data.get_stored_checksum())


def _quarantine(root: Root) -> None:
    """Move damaged files away, since they would hide intact copies of their objects."""
    folder = _quarantine_folder(root)
    with packs.locked(root), locks.root_lock(root):
        for path in map(Path, damage.object_files(root)):
            disk.make_folder(folder)
            if path.suffix:
                disk.remove(packs.folder(root, "pack", "multi-pack-index"))
                for part in path.parent.glob(f"{path.stem}.*"):
                    part.replace(Path(folder, part.name))
            else:
                path.replace(Path(folder, path.parent.name + path.name))


def _copy_missing(root: Root, sources: Sequence[Source]) -> list[str]:
    """Returns the ids that no source has."""
    with packs.locked(root), objects.opened(root) as store, store.new_pack() as writer:

        def restore(name: str, path: str) -> Content | None:
            for source in sources:
                with suppress(*objects.UNREADABLE):
                    kind, data = source(ObjectID(name.encode()))
                    if raw.id_of(kind, data) == name:
                        writer.add(kind, data, path)
                        return kind, data
            return None

        missing = damage.missing_objects(root, restore)
        writer.publish()
    return missing


def _from_files(root: Root) -> Source:
    """The blobs and trees of a commit of the files as they are."""
    with objects.opened(root) as store:
        store.add_tree(None, lost_branch.add_files(store))
        for blob in objects.blobs_of_files(root):
            store.add(blob)
    contents = {item.id: (item.type_num, item.as_raw_string()) for item in store.unsaved.values()}
    return contents.__getitem__


def _remains_of(path: Path) -> Pack:
    """A damaged pack, given the checksum that its index expects, so that dulwich will read it."""
    checksum = path.with_suffix(".idx").read_bytes()[-40:-20]
    path.chmod(0o600)
    if not path.read_bytes().endswith(checksum):
        with path.open("ab") as file:
            file.write(checksum)
    return Pack(str(path.with_suffix("")), object_format=SHA1)


@contextmanager
def _fetched(root: Root, remote: Remote, options: TransferOptions) -> Iterator[Source]:
    """The remote's whole history. Fetched for an empty root, so that no object is left out."""
    empty = root._replace(dir=os.path.join(root.cache_dir, "empty"))
    disk.make_folder(packs.folder(empty), durable=False)
    with transport.connect(empty, remote.url, options) as (connection, scratch):
        connection.fetch(remote.branch)
        yield scratch.store.get_raw


def _drop_dangling_remote_refs(root: Root) -> None:
    """Plain Git cannot fetch while a remote-tracking ref names a missing commit."""
    stored = damage.stored_ids(root)
    for name, commit in refs.others(root).items():
        if name.startswith(refs.REMOTE) and commit not in stored:
            disk.remove(os.path.join(root.git_dir, name))
