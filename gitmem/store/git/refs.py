"""Refs, stashes and reflogs. Each can keep a purged history alive."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from dulwich.errors import PackedRefsException
from dulwich.objects import valid_hexsha
from dulwich.reflog import format_reflog_line, parse_reflog_line
from dulwich.refs import read_packed_refs

from gitmem.home import disk, tidying
from gitmem.home.roots import BRANCH, Root
from gitmem.store.git import raw, repository
from gitmem.store.git.objects import Objects

STASH = "refs/stash"
# Remote-tracking refs, which the next fetch recreates.
REMOTE = ("refs/remotes/", "refs/prefetch/")
# Git's files that can hold an old commit's id or message.
_TRACES = (
    *("logs", "ORIG_HEAD", "FETCH_HEAD", "REBASE_HEAD", "AUTO_MERGE", "rr-cache", "lost-found"),
    *("COMMIT_EDITMSG", "TAG_EDITMSG", "MERGE_MSG", "SQUASH_MSG", "MERGE_RR", "gc.log"),
    *("info/refs", "objects/info/packs", "objects/info/commit-graph", "objects/info/commit-graphs"),
)


def others(root: Root) -> dict[str, str]:
    """The target of each ref, except the branch and the stash."""
    found: dict[str, bytes] = {}
    # Line by line: dulwich's DiskRefsContainer fails on an empty or damaged packed-refs.
    for line in _lines(root, "packed-refs"):
        with suppress(PackedRefsException):
            found |= {os.fsdecode(ref): bytes(target) for target, ref in read_packed_refs([line])}  # type: ignore[arg-type]
    for name in _loose(root):
        found[name] = b"".join(_lines(root, name)).strip()
    usable = (name for name in found if name not in (BRANCH, STASH) and valid_hexsha(found[name]))
    return {name: found[name].decode() for name in usable}


def own(root: Root) -> dict[str, str]:
    """The user's other branches and tags."""
    return {name: target for name, target in others(root).items() if not name.startswith(REMOTE)}


def stashes(root: Root) -> list[str]:
    """Oldest first."""
    return _logged(root, STASH)


def once_checked_out(root: Root) -> list[str]:
    """The commits in the branch's reflogs and ORIG_HEAD. `git gc` may have deleted some."""
    before = (disk.read(os.path.join(root.git_dir, "ORIG_HEAD")) or b"")[:40]
    return [*_logged(root, "HEAD"), *_logged(root, BRANCH), before.decode("ascii", "replace")]


def once_on_remote(root: Root) -> list[str]:
    """What plain Git has pushed to `origin` or fetched from it."""
    logs = os.path.join(root.git_dir, "logs")
    paths = tidying.files_below(os.path.join(logs, "refs/remotes/origin"))
    return [commit for path in paths for commit in _logged(root, os.path.relpath(path, logs))]


def commit_of(objects: Objects, name: str) -> str | None:
    """The commit that a ref's target leads to. A tag can also name a tree or a blob."""
    kind, data = objects.read(name)
    if kind == raw.TAG:
        return commit_of(objects, raw.links(data)[0])
    return name if kind == raw.COMMIT else None


def write(root: Root, name: str, target: str) -> None:
    """Point a ref at an object, durably. It takes no lock."""
    path, line = os.path.join(root.git_dir, name), f"{target}\n".encode()
    if disk.read(path) != line:
        disk.replace(path, line, via=root.state_dir)


def keep_only(objects: Objects, refs: Mapping[str, str], stashed: Sequence[str]) -> None:
    """Delete the reflogs, and all refs but the branch and these. Hold the root's lock."""
    root = objects.root
    wanted = {**refs, BRANCH: root.head(), STASH: stashed[-1] if stashed else None}
    # Write loose refs before deleting packed-refs, which may hold the only copy of the branch.
    for name, target in wanted.items():
        if target:
            write(root, name, target)
    for name in ("packed-refs", *(name for name in _loose(root) if not wanted.get(name))):
        disk.remove(os.path.join(root.git_dir, name))
    for name in _TRACES:
        repository.delete(os.path.join(root.git_dir, name))
    log, previous = b"", None
    for commit in map(objects.commit, stashed):
        subject, time = commit.message.partition(b"\n")[0], commit.commit_time
        log += format_reflog_line(previous, commit.id, commit.committer, time, 0, subject) + b"\n"
        previous = commit.id
    if log:
        disk.replace(os.path.join(root.git_dir, "logs", STASH), log, via=root.state_dir)
    disk.sync_folder(root.git_dir)


def _logged(root: Root, name: str) -> list[str]:
    found = []
    for line in _lines(root, f"logs/{name}"):
        # Git omits the tab if an entry has no message, and dulwich requires it.
        with suppress(ValueError, IndexError):  # a crash can cut a line short
            found.append(parse_reflog_line(line + b"\t").new_sha.decode("ascii"))
    return found


def _lines(root: Root, name: str) -> list[bytes]:
    return (disk.read(os.path.join(root.git_dir, name)) or b"").splitlines()


def _loose(root: Root) -> list[str]:
    paths = tidying.files_below(os.path.join(root.git_dir, "refs"))
    names = (os.path.relpath(path, root.git_dir).replace(os.sep, "/") for path in paths)
    return [name for name in names if not name.endswith(".lock")]
