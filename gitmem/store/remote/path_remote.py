"""A repository that is reached by its path: opening it, and moving its branches as Git would."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dulwich.errors import NotGitRepository
from dulwich.file import FileLocked, adjust_shared_perm
from dulwich.objects import ObjectID
from dulwich.refs import Ref
from dulwich.repo import Repo, UnsupportedExtension, UnsupportedVersion

from gitmem.errors import SyncError
from gitmem.home import discovery, disk
from gitmem.store.git import locks, repository

# A push holds a branch's lock only to compare and replace one small file. So a lock that lasts
# longer than this was left by a killed push, perhaps on another machine.
OWN_LOCK_SECONDS = 5.0
OTHER_LOCK_SECONDS = 120.0  # plain Git also runs the remote's hooks while it holds one
_MARK = b"held by a gitmem push "
_NEW_REMOTE = "For a new remote, name an empty folder, and gitmem makes the repository."


def open_repository(path: str) -> Repo:
    """Refuses the storage formats that dulwich would open and then damage."""
    has_checkout = os.path.exists(os.path.join(path, ".git"))
    git_dir = discovery.common_dir(path) if has_checkout else path
    if repository.extension(git_dir, "objectformat") == b"sha256":
        raise SyncError(f"{path} is a SHA-256 repository, and memory uses SHA-1.", _NEW_REMOTE)
    if repository.extension(git_dir, "refstorage") not in (b"", b"files"):
        raise SyncError(
            f"{path} keeps its branches in a reftable, which gitmem cannot write.",
            f'Run `git -C "{path}" refs migrate --ref-format=files`. {_NEW_REMOTE}',
        )
    try:
        return Repo(path)
    except (NotGitRepository, UnsupportedExtension, UnsupportedVersion, ValueError) as error:
        state = "is not a Git repository that gitmem can use"
        raise SyncError(
            f"{path} {state if os.path.exists(path) else 'is not there'}.",
            f"Check the path. {_NEW_REMOTE}",
        ) from error


def read_ref(path: str, ref: Ref) -> str | None:
    # Opened anew, since dulwich caches packed refs and `git gc` may have run there.
    with open_repository(path) as repo:
        tip = repo.refs.follow(ref)[1]
    return tip.decode() if tip else None


def move_ref(repo: Repo, ref: Ref, old: str | None, new: str) -> bool:
    """Compare and swap, under Git's own lock. False if the branch is no longer at `old`."""
    *_, target = repo.refs.follow(ref)[0]
    git_dir = folder = os.fspath(repo.commondir())
    *folders, name = os.fsdecode(target).split("/")
    for part in folders:
        disk.make_folder(folder := os.path.join(folder, part))
        _share(repo, folder)
    path = os.path.join(folder, name)
    with _locked(repo, f"{path}.lock"):
        if read_ref(repo.path, target) != old:
            return False
        disk.replace(path, f"{new}\n".encode(), via=git_dir)
        _share(repo, path)
    return True


def delete_ref(path: str, ref: Ref, old: str) -> bool:
    with open_repository(path) as repo, suppress(FileLocked):
        return repo.refs.remove_if_equals(ref, ObjectID(old.encode()))
    return False


def set_head(repo: Repo, ref: Ref) -> None:
    """Takes no lock, which a kill could leave behind. Concurrent callers write the same value."""
    disk.replace(path := os.path.join(repo.controldir(), "HEAD"), b"ref: %s\n" % ref)
    _share(repo, path)


@contextmanager
def _locked(repo: Repo, lock: str) -> Iterator[None]:
    token = os.urandom(8).hex()
    mark = _MARK + token.encode()
    source = os.path.join(repo.commondir(), disk.TEMPORARY_PREFIX + token)
    disk.replace(source, mark, durable=False)
    try:
        _share(repo, source)
        _take(source, lock)
        yield
    finally:
        if disk.read(lock) == mark:
            disk.remove(lock)
        disk.remove(source)


def _take(source: str, lock: str) -> None:
    holder, since = None, time.monotonic()
    while True:
        with suppress(FileExistsError):
            return locks.create_marked(source, lock)
        with suppress(FileNotFoundError):  # its holder has just finished
            age = time.time() - os.stat(lock).st_mtime
            if (content := disk.read(lock)) != holder:
                holder, since = content, time.monotonic()
            has_lasted = time.monotonic() - since > OWN_LOCK_SECONDS
            is_own = holder is not None and holder.startswith(_MARK)
            # The file's age is not enough, since a network disk's clock may be wrong.
            if has_lasted and (is_own or age > OTHER_LOCK_SECONDS):
                disk.remove(lock)
            elif has_lasted:
                raise SyncError(
                    f"Another Git holds {lock}.",
                    "Sync again in two minutes: by then it is finished, or its lock is cleared.",
                )
        time.sleep(0.02)


def _share(repo: Repo, path: str) -> None:
    with suppress(PermissionError):  # what another user made is shared already
        adjust_shared_perm(path, repo.object_store.shared_perm)
