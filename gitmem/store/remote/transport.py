"""Reaching a remote: a path directly, and anything else through the user's `git`.

What is fetched lands in a scratch repository of gitmem's own, which borrows the root's objects.
So nothing unchecked enters a root, and no setting inside a root affects a transfer.
"""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Protocol

from dulwich.config import ConfigFile
from dulwich.object_store import DiskObjectStore
from dulwich.refs import Ref
from dulwich.repo import Repo

from gitmem.errors import SyncError
from gitmem.formats.text import clip, one_line
from gitmem.home import disk
from gitmem.home.roots import Root
from gitmem.store.git import lineage, repack, repository
from gitmem.store.git.objects import DELTA_CACHE_BYTES, Objects, Unbuffered
from gitmem.store.remote import git_program, path_objects, path_remote, remotes
from gitmem.store.remote.deadline import Deadline, silence
from gitmem.store.remote.git_program import TransferOptions
from gitmem.store.remote.path_objects import PathObjects

_HEADS = "refs/heads/"
_FILE_MANAGER_FILES = {".DS_Store", "desktop.ini", "Thumbs.db"}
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


class Transport(Protocol):
    def branches(self) -> list[str]: ...

    def fetch(self, branch: str, *, shallow: bool = False) -> str | None:
        """A branch's commit, if it has one, readable in the scratch repository.

        With `shallow`, its history need not be fetched.
        """

    def push(self, branch: str, old: str | None, new: str, shared: set[str]) -> None:
        """Move the branch from `old`, with force unless that is among the commits `shared`."""

    def delete(self, branch: str, old: str) -> bool:
        """Delete the branch if it is still at `old`. False if it stays."""


@contextmanager
def connect(root: Root, url: str, options: TransferOptions) -> Iterator[tuple[Transport, Objects]]:
    """A transport to the remote, and the scratch repository's objects. Hold `remotes.locked`."""
    folder = os.path.join(root.cache_dir, "transfer")
    with ExitStack() as stack:
        _clear(folder)
        stack.callback(_clear, folder)
        for part in ("objects/pack", "objects/info", "refs/heads"):
            os.makedirs(os.path.join(folder, part))
        borrowed = os.fsencode(os.path.join(root.git_dir, "objects")) + b"\n"
        disk.replace(os.path.join(folder, "objects/info/alternates"), borrowed, durable=False)
        scratch = Unbuffered(root, DiskObjectStore(os.path.join(folder, "objects")))
        for store in (scratch.store, *scratch.store.alternates):
            assert isinstance(store, DiskObjectStore)
            store.delta_base_cache_limit = DELTA_CACHE_BYTES
            stack.callback(store.close)
        if os.path.isabs(url):
            deadline = Deadline(url, options.silence)
            repo = stack.enter_context(deadline.run(lambda: path_remote.open_repository(url)))
            sources = deadline.run(lambda: path_objects.folders(repo.object_store))
            os.mkdir(copies := os.path.join(folder, "copies"))
            theirs = stack.enter_context(closing(PathObjects(sources, copies, deadline)))
            scratch.store.alternates.append(theirs)
            yield _Folder(repo, url, scratch, deadline), scratch
        else:
            yield _Git(folder, url, scratch, options), scratch


def disk_error(error: OSError, url: str) -> SyncError:
    cause = f"{error.filename or remotes.shown(url)}: {error.strerror or error}."
    return SyncError(cause, "Check its permissions and the disk's space.")


def prepare(url: str, options: TransferOptions) -> None:
    """Make a repository of an empty folder that the user has just named."""

    def create() -> None:
        if os.path.isdir(url) and set(os.listdir(url)) <= _FILE_MANAGER_FILES:
            Repo.init_bare(url, default_branch=b"main").close()

    if os.path.isabs(url):
        Deadline(url, options.silence).run(create)


class _Folder:
    def __init__(self, repo: Repo, path: str, scratch: Objects, deadline: Deadline) -> None:
        self.repo, self.path, self.scratch, self.deadline = repo, path, scratch, deadline
        repo.object_store.fsync_object_files = True
        self.objects = Unbuffered(scratch.root, repo.object_store)

    def branches(self) -> list[str]:
        heads = Ref(_HEADS.encode())
        return sorted(map(os.fsdecode, self.deadline.run(lambda: self.repo.refs.keys(heads))))

    def fetch(self, branch: str, *, shallow: bool = False) -> str | None:
        return self.deadline.run(lambda: path_remote.read_ref(self.path, _ref(branch)))

    def push(self, branch: str, old: str | None, new: str, shared: set[str]) -> None:
        missing = lineage.missing_objects(self.scratch, new, shared)
        self.deadline.run(lambda: self._push(branch, old, new, missing))

    def _push(self, branch: str, old: str | None, new: str, missing: list[str]) -> None:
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
                    f"{self.path} has a branch {other}, so Git cannot create {branch}.",
                    "Name another with --branch.",
                )
        repack.copy(self.scratch, self.objects, missing, self.deadline.extend)
        self.deadline.extend()
        if not path_remote.move_ref(self.repo, ref, old, new):
            raise Rejected(f"{self.path} keeps changing.", "Sync again.")
        if self.repo.bare and checked_out is None and branch == "main":
            path_remote.set_head(self.repo, ref)  # or a plain clone would check out nothing

    def delete(self, branch: str, old: str) -> bool:
        return self.deadline.run(lambda: path_remote.delete_ref(self.path, _ref(branch), old))


class _Git:
    def __init__(self, folder: str, url: str, scratch: Objects, options: TransferOptions) -> None:
        self.folder, self.url, self.scratch, self.options = folder, url, scratch, options
        config = ConfigFile()
        config.set("core", "bare", True)
        # Here the URL cannot be taken for an option, as it might on a command line.
        config.set(("remote", "gitmem"), "url", os.fsencode(url))
        config.write_to_path(os.path.join(folder, "config"))
        self._write_file("HEAD", f"ref: {_HEADS}ours")
        if included := git_program.included_settings(folder, options):
            for section, name, value in included:
                config.add(section, name, value)
            config.write_to_path(os.path.join(folder, "config"))
        if head := scratch.root.head():
            self._write_file(f"{_HEADS}ours", head)

    def branches(self) -> list[str]:
        listed = self._check(self._run("ls-remote", "--heads", "gitmem"))
        return re.findall(rf"\t{_HEADS}(.+)", listed)

    def fetch(self, branch: str, *, shallow: bool = False) -> str | None:
        local = "refs/shallow" if shallow else "refs/theirs"
        flags = ["--progress", "--no-tags", "--no-recurse-submodules"]
        if shallow:
            flags.append("--depth=1")
        result = self._run("fetch", *flags, "gitmem", f"+{_HEADS}{branch}:{local}")
        if result.code and any("couldn't find remote ref" in line for line in result.stderr):
            return None
        self._check(result)
        tip = (disk.read(os.path.join(self.folder, local)) or b"").decode().strip()
        if not tip:
            raise self._failure(result)  # Git declines a shallow history without failing
        if shallow:
            for name in (local, "shallow"):
                disk.remove(os.path.join(self.folder, name))
        return tip

    def push(self, branch: str, old: str | None, new: str, shared: set[str]) -> None:
        replacing = old is not None and old not in shared
        flags = ["--progress", "--porcelain", "--no-follow-tags", "--no-recurse-submodules"]
        if replacing:
            flags.append(f"--force-with-lease={_HEADS}{branch}:{old}")
        result = self._run("push", *flags, "gitmem", f"{new}:{_HEADS}{branch}")
        if result.code and (refused := re.search(r"^!\t.*\t(.*)", result.stdout, re.M)):
            reasons = [line for line in result.stderr if line.startswith("remote: ")][-2:]
            reason = self._quote([refused[1], *reasons])
            raise Rejected(
                f"{remotes.shown(self.url)} refused the push: {reason}.",
                "A purge needs a forced push: allow one on that branch, then sync again."
                if replacing
                else "Check that you may write to that branch, then sync again.",
            )
        self._check(result)

    def delete(self, branch: str, old: str) -> bool:
        lease = f"--force-with-lease={_HEADS}{branch}:{old}"
        return not self._run("push", lease, "gitmem", f":{_HEADS}{branch}").code

    def _write_file(self, name: str, line: str) -> None:
        disk.replace(os.path.join(self.folder, name), f"{line}\n".encode(), durable=False)

    def _run(self, *arguments: str) -> git_program.Result:
        try:
            return git_program.run(self.folder, arguments, self.options)
        except TimeoutError:
            raise silence(self.url, self.options.silence) from None

    def _check(self, result: git_program.Result) -> str:
        if result.code:
            raise self._failure(result)
        return result.stdout

    def _failure(self, result: git_program.Result) -> SyncError:
        filler = ("hint:", "Please make sure", "and the repository", "fatal: Could not read from")
        lines = [line for line in result.stderr if not line.startswith(filler)] or result.stderr
        reason = self._quote(lines[-3:])
        advice = next(text for cause, text in _ADVICE.items() if re.search(cause, reason, re.I))
        return SyncError(f"Git could not use {remotes.shown(self.url)}: {reason}.", advice)

    def _quote(self, lines: list[str]) -> str:
        reason = "; ".join(line.removeprefix("fatal: ").rstrip(".") for line in lines)
        return clip(one_line(remotes.without_credentials(reason, self.url)), 300)


def _ref(branch: str) -> Ref:
    return Ref(os.fsencode(_HEADS + branch))


def _clear(folder: str) -> None:
    with suppress(OSError):  # Windows cannot delete a file that is still open
        repository.delete(folder)
