"""Reaching a remote: a path directly, and anything else through the user's `git`.

What is fetched lands in a scratch repository of gitmem's own, which borrows the root's objects.
So nothing unvetted enters a root, and no setting inside a root has a say in a transfer.
"""

import os
import re
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Protocol

from dulwich.config import ConfigFile
from dulwich.file import adjust_shared_perm
from dulwich.object_store import DiskObjectStore
from dulwich.objects import ShaFile
from dulwich.refs import Ref
from dulwich.repo import Repo

from gitmem.errors import SyncError
from gitmem.formats.text import clip, one_line
from gitmem.home import disk
from gitmem.home.roots import Root
from gitmem.store.git import lineage
from gitmem.store.git.objects import Objects
from gitmem.store.remote import git_program, path_remote, remotes
from gitmem.store.remote.git_program import Manner

_HEADS = "refs/heads/"
_LITTER = {".DS_Store", "desktop.ini", "Thumbs.db"}  # what file managers leave in a new folder
_CACHE_BYTES = 16 << 20  # for each pack; dulwich would take 96 MiB
_ADVICE = {
    r"hash algorithm|mismatched algorithms|object format": (
        "Memory uses SHA-1: create the repository with `--object-format=sha1`."
    ),
    r"denied|authentication|(could not read|unable to get) (user|pass)|error: 40[13]|host key": (
        "Check that plain `git` can reach it with your keys or credential helper."
    ),
    r"not found|not appear to be a git repo": "Check the address, or create the repository.",
    r"": "Check the address and the network, then sync again.",
}


class Rejected(SyncError):
    """The remote's branch did not take a push. Another machine may have been first."""


class Direct(Objects):
    """Objects that are written as soon as they are added."""

    def add(self, new: ShaFile) -> str:
        # Not dulwich's way, whose lock file would refuse two machines that send one object.
        name, store = new.id.decode(), self.store
        folder = os.path.join(store.path, name[:2])
        if not os.path.exists(path := os.path.join(folder, name[2:])):
            data = new.as_legacy_object(compression_level=1)
            disk.replace(
                path, data, durable=store.fsync_object_files, via=os.fspath(store.path), mode=0o444
            )
            with suppress(PermissionError):  # another user's folder is shared already
                adjust_shared_perm(path, store.shared_perm)
                adjust_shared_perm(folder, store.shared_perm)
        return name

    def save(self) -> None:
        pass


class Transport(Protocol):
    def branches(self) -> list[str]: ...

    def fetch(self, branch: str, *, glance: bool = False) -> str | None:
        """A branch's commit, if it has one, readable in the scratch repository.

        A glance needs no history.
        """

    def push(self, branch: str, old: str | None, new: str, shared: set[str]) -> None:
        """Move the branch from `old`, with force unless that is among the commits `shared`."""

    def delete(self, branch: str, old: str) -> bool:
        """Delete the branch if it is still at `old`. False if it stays."""


@contextmanager
def connect(root: Root, url: str, manner: Manner) -> Iterator[tuple[Transport, Objects]]:
    """The way to the remote, and the scratch repository's objects. One for a root at a time."""
    folder = os.path.join(root.cache_dir, "transfer")
    with ExitStack() as stack:
        _clear(folder)
        stack.callback(_clear, folder)
        for part in ("objects/pack", "objects/info", "refs/heads"):
            os.makedirs(os.path.join(folder, part))
        borrowed = os.fsencode(os.path.join(root.git_dir, "objects")) + b"\n"
        disk.replace(os.path.join(folder, "objects/info/alternates"), borrowed, durable=False)
        scratch = Direct(root, DiskObjectStore(os.path.join(folder, "objects")))
        for store in (scratch.store, *scratch.store.alternates):
            assert isinstance(store, DiskObjectStore)
            store.delta_base_cache_limit = _CACHE_BYTES
            stack.callback(store.close)
        if os.path.isabs(url):
            repo = stack.enter_context(path_remote.open_repository(url))
            yield _Folder(repo, url, scratch), scratch
        else:
            yield _Git(folder, url, scratch, manner), scratch


def disk_error(error: OSError, url: str) -> SyncError:
    cause = f"{error.filename or remotes.shown(url)}: {error.strerror or error}."
    return SyncError(cause, "Check its permissions and the disk's space.")


def prepare(url: str) -> None:
    """Make a repository of an empty folder that the user has just named."""
    if os.path.isabs(url) and os.path.isdir(url) and set(os.listdir(url)) <= _LITTER:
        Repo.init_bare(url, default_branch=b"main").close()


class _Folder:
    def __init__(self, repo: Repo, path: str, scratch: Objects) -> None:
        self.repo, self.path, self.scratch = repo, path, scratch
        repo.object_store.fsync_object_files = True
        repo.object_store.delta_base_cache_limit = _CACHE_BYTES
        self.objects = Direct(scratch.root, repo.object_store)
        scratch.store.alternates.append(repo.object_store)

    def branches(self) -> list[str]:
        return sorted(map(os.fsdecode, self.repo.refs.keys(Ref(_HEADS.encode()))))

    def fetch(self, branch: str, *, glance: bool = False) -> str | None:
        return path_remote.read_ref(self.path, _ref(branch))

    def push(self, branch: str, old: str | None, new: str, shared: set[str]) -> None:
        refs, ref = self.repo.refs, _ref(branch)
        (*_, current), checked_out = refs.follow(Ref(b"HEAD"))
        if not self.repo.bare and current == ref:
            raise SyncError(
                f"{self.path} has {branch} checked out, and a push would leave its files behind.",
                "Sync through a bare repository, or name an empty folder.",
            )
        for other in self.branches():
            if other.startswith(f"{branch}/") or branch.startswith(f"{other}/"):
                raise SyncError(
                    f"{self.path} has a branch {other}, beside which Git allows no {branch}.",
                    "Name another with --branch.",
                )
        lineage.copy(self.scratch, self.objects, lineage.lacking(self.scratch, new, shared))
        if not path_remote.move_ref(self.repo, ref, old, new):
            raise Rejected(f"{self.path} keeps changing.", "Sync again.")
        if self.repo.bare and checked_out is None and branch == "main":
            path_remote.set_head(self.repo, ref)  # or a plain clone would check out nothing

    def delete(self, branch: str, old: str) -> bool:
        return path_remote.delete_ref(self.path, _ref(branch), old)


class _Git:
    def __init__(self, folder: str, url: str, scratch: Objects, manner: Manner) -> None:
        self.folder, self.url, self.scratch, self.manner = folder, url, scratch, manner
        config = ConfigFile()
        config.set("core", "bare", True)
        # Here the URL cannot be taken for an option, as it might on a command line.
        config.set(("remote", "gitmem"), "url", os.fsencode(url))
        config.write_to_path(os.path.join(folder, "config"))
        self._note("HEAD", f"ref: {_HEADS}ours")
        if included := git_program.included_settings(folder, manner):
            for section, name, value in included:
                config.add(section, name, value)
            config.write_to_path(os.path.join(folder, "config"))
        if head := scratch.root.head():
            self._note(f"{_HEADS}ours", head)

    def branches(self) -> list[str]:
        listed = self._check(self._run("ls-remote", "--heads", "gitmem"))
        return re.findall(rf"\t{_HEADS}(.+)", listed)

    def fetch(self, branch: str, *, glance: bool = False) -> str | None:
        local = f"refs/{'glance' if glance else 'theirs'}"
        options = ["--progress", "--no-tags", "--no-recurse-submodules", *["--depth=1"] * glance]
        done = self._run("fetch", *options, "gitmem", f"+{_HEADS}{branch}:{local}")
        if done.code and any("couldn't find remote ref" in line for line in done.said):
            return None
        self._check(done)
        tip = (disk.read(os.path.join(self.folder, local)) or b"").decode().strip()
        if not tip:
            raise self._failure(done)  # Git declines a shallow history without failing
        if glance:
            for name in (local, "shallow"):
                disk.remove(os.path.join(self.folder, name))
        return tip

    def push(self, branch: str, old: str | None, new: str, shared: set[str]) -> None:
        replacing = old is not None and old not in shared
        lease = [f"--force-with-lease={_HEADS}{branch}:{old}"] * replacing
        options = ["--progress", "--porcelain", "--no-follow-tags", "--no-recurse-submodules"]
        done = self._run("push", *options, *lease, "gitmem", f"{new}:{_HEADS}{branch}")
        if done.code and (refused := re.search(r"^!\t.*\t(.*)", done.out, re.M)):
            reasons = [line for line in done.said if line.startswith("remote: ")][-2:]
            said = self._quote([refused[1], *reasons])
            raise Rejected(
                f"{remotes.shown(self.url)} refused the push: {said}.",
                "A purge needs a forced push: allow one on that branch, then sync again."
                if replacing
                else "Check that you may write to that branch, then sync again.",
            )
        self._check(done)

    def delete(self, branch: str, old: str) -> bool:
        lease = f"--force-with-lease={_HEADS}{branch}:{old}"
        return not self._run("push", lease, "gitmem", f":{_HEADS}{branch}").code

    def _note(self, name: str, line: str) -> None:
        disk.replace(os.path.join(self.folder, name), f"{line}\n".encode(), durable=False)

    def _run(self, *arguments: str) -> git_program.Done:
        try:
            return git_program.run(self.folder, arguments, self.manner)
        except TimeoutError:
            raise SyncError(
                f"{remotes.shown(self.url)} was silent for {self.manner.silence:g} s.",
                "Sync again later, or raise the setting sync.timeout_ms.",
            ) from None

    def _check(self, done: git_program.Done) -> str:
        if done.code:
            raise self._failure(done)
        return done.out

    def _failure(self, done: git_program.Done) -> SyncError:
        filler = ("hint:", "Please make sure", "and the repository", "fatal: Could not read from")
        lines = [line for line in done.said if not line.startswith(filler)] or done.said
        said = self._quote(lines[-3:])
        advice = next(text for cause, text in _ADVICE.items() if re.search(cause, said, re.I))
        return SyncError(f"Git could not use {remotes.shown(self.url)}: {said}.", advice)

    def _quote(self, lines: list[str]) -> str:
        said = "; ".join(line.removeprefix("fatal: ").rstrip(".") for line in lines)
        return clip(one_line(remotes.without_credentials(said, self.url)), 300)


def _ref(branch: str) -> Ref:
    return Ref(os.fsencode(_HEADS + branch))


def _clear(folder: str) -> None:
    def retry(remove: Callable[[str], object], path: str, _: object) -> None:
        with suppress(OSError):  # Windows will not delete a read-only file, as packs are
            os.chmod(path, stat.S_IRWXU)
            remove(path)

    if os.path.exists(folder):
        shutil.rmtree(folder, onerror=retry)
