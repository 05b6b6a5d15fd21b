"""Repairing what `damage` finds. An object is restored only from a copy with the same id."""

import io
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from dulwich.object_format import SHA1
from dulwich.objects import ShaFile
from dulwich.pack import Pack, PackData, write_pack_index_v2

from gitmem.home import disk
from gitmem.home.roots import BRANCH, Root
from gitmem.store.git import locks, objects, packs, refs, repository
from gitmem.store.history.message import Actor
from gitmem.store.remote import remotes, transport
from gitmem.store.remote.destinations import Destination
from gitmem.store.remote.git_program import Manner
from gitmem.store.remote.remotes import Remote
from gitmem.store.repair import damage, lost_branch
from gitmem.store.repair.damage import Content
from gitmem.store.write import transaction

# Gives the object with an id, or raises one of `objects.UNREADABLE`.
Source = Callable[[bytes], Content]


def repair(actor: Actor, root: Root) -> None:
    """Make every repair. What is lost for good stays missing, and `damage` still names it."""
    project = actor.project
    repository.check_supported(root)
    remote = remotes.load(project.home, root)
    manner = Manner(project.settings.sync_timeout_ms / 1000)
    if remote:
        settings_of = Destination(project, root, remote).git_dir_for_settings()
        manner = manner._replace(settings_of=settings_of)
    with remotes.locked(project.home, root):
        with locks.root_lock(root):
            _repair_git_files(root)
        try:
            _restore_objects(root, remote, manner)
        finally:  # a remote that cannot be reached must not keep the root from being written
            if lost_branch.restore(root):
                _restore_objects(root, None, manner)
            _drop_dangling_remote_refs(root)
    with transaction.begin(root, actor) as held:
        held.commit(held.draft(), "edit")


def before_sync(root: Root, remote: Remote, manner: Manner) -> None:
    """A transfer cannot get past a damaged object. Call it with `remotes.locked` held."""
    if damage.object_files(root) or os.path.exists(_set_aside_folder(root)):
        repository.check_writable(root)
        _restore_objects(root, remote, manner)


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
        disk.remove(os.path.join(root.git_dir, "index"))  # the transaction writes it anew
    if repository.is_head_damaged(root):
        repository.write_head(root)


def _restore_objects(root: Root, remote: Remote | None, manner: Manner) -> None:
    """From the files, then from what is left of damaged packs, then from the remote."""
    _index_packs(root)
    _set_aside(root)
    with ExitStack() as stack:
        sources = [_from_files(root)]
        for path in sorted(Path(_set_aside_folder(root)).glob("*.pack")):
            with suppress(OSError, *objects.UNREADABLE):
                sources.append(stack.enter_context(_remains_of(path)).get_raw)  # type: ignore[arg-type]
        missing = _copy_missing(root, sources)
        if missing and remote:
            sources.append(stack.enter_context(_fetched(root, remote, manner)))
            missing = _copy_missing(root, sources)
    if not missing and not repository.is_branch_lost(root):
        shutil.rmtree(_set_aside_folder(root), ignore_errors=True)


def _set_aside_folder(root: Root) -> str:
    """Among the objects, where a purge deletes all that it does not keep."""
    return packs.folder(root, "damaged")


def _index_packs(root: Root) -> None:
    """An index only repeats its pack. Before the packs' lock, which deletes a pack without one."""
    for pack in Path(packs.folder(root, "pack")).glob("pack-*.pack"):
        index = str(pack.with_suffix(".idx"))
        if not damage.is_checksum_right(index) and damage.is_checksum_right(str(pack)):
            with closing(PackData(pack, object_format=SHA1)) as data:
                buffer = io.BytesIO()
                write_pack_index_v2(buffer, data.sorted_entries(), data.get_stored_checksum())
            disk.replace(index, buffer.getvalue())


def _set_aside(root: Root) -> None:
    """A damaged file hides a sound copy of its objects. Nothing is deleted until they are back."""
    folder = _set_aside_folder(root)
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
    with packs.locked(root), objects.opened(root) as store, packs.writing(store) as writer:

        def restore(name: str, path: str) -> Content | None:
            for source in sources:
                with suppress(*objects.UNREADABLE):
                    kind, data = source(name.encode())
                    if packs.name_of(kind, data) == name:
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

    def read(name: bytes) -> Content:
        found: ShaFile = store.unsaved[name.decode()]
        return found.type_num, found.as_raw_string()

    return read


def _remains_of(path: Path) -> Pack:
    """A damaged pack, given the checksum that its index expects, so that dulwich will read it."""
    checksum = path.with_suffix(".idx").read_bytes()[-40:-20]
    path.chmod(0o600)
    if not path.read_bytes().endswith(checksum):
        with path.open("ab") as file:
            file.write(checksum)
    return Pack(str(path.with_suffix("")), object_format=SHA1)


@contextmanager
def _fetched(root: Root, remote: Remote, manner: Manner) -> Iterator[Source]:
    """The remote's whole history. Asked for as by an empty root, or it would leave out ours."""
    empty = root._replace(dir=os.path.join(root.cache_dir, "empty"))
    disk.make_folder(packs.folder(empty), durable=False)
    with transport.connect(empty, remote.url, manner) as (way, scratch):
        way.fetch(remote.branch)
        yield scratch.store.get_raw  # type: ignore[misc]


def _drop_dangling_remote_refs(root: Root) -> None:
    """They only mirror the remote, and plain Git cannot fetch while one names a lost commit."""
    stored = damage.stored_ids(root)
    for name, commit in refs.others(root).items():
        if name.startswith(refs.REMOTE) and commit not in stored:
            disk.remove(os.path.join(root.git_dir, name))
