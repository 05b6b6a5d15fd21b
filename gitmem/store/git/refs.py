"""What plain Git keeps beside the branch, all of which can hold on to an erased history."""

import os
import shutil
from collections.abc import Mapping, Sequence

from gitmem.home import disk
from gitmem.home.roots import BRANCH, Root
from gitmem.store.git import packs
from gitmem.store.git.objects import Objects

STASH = "refs/stash"
# Copies of what a remote has, which the next fetch makes anew.
REMOTE = ("refs/remotes/", "refs/prefetch/")
_TRACES = (
    *("logs", "ORIG_HEAD", "FETCH_HEAD", "REBASE_HEAD", "AUTO_MERGE", "rr-cache", "lost-found"),
    *("COMMIT_EDITMSG", "TAG_EDITMSG", "MERGE_MSG", "SQUASH_MSG", "MERGE_RR", "gc.log"),
    *("info/refs", "objects/info/packs", "objects/info/commit-graph", "objects/info/commit-graphs"),
)


def others(root: Root) -> dict[str, str]:
    """What each ref but the branch and the stash names."""
    packed = os.fsdecode(disk.read(os.path.join(root.git_dir, "packed-refs")) or b"")
    found = {line[41:]: line[:40] for line in packed.splitlines() if line[40:46] == " refs/"}
    for name in _loose(root):
        found[name] = os.fsdecode(disk.read(os.path.join(root.git_dir, name)) or b"").strip()
    usable = (name for name in found if len(found[name]) == 40 and found[name].isalnum())
    return {name: found[name] for name in usable if name not in (BRANCH, STASH)}


def own(root: Root) -> dict[str, str]:
    """The user's other branches and tags."""
    return {name: target for name, target in others(root).items() if not name.startswith(REMOTE)}


def stashes(root: Root) -> list[str]:
    """Oldest first."""
    return _logged(root, STASH)


def once_checked_out(root: Root) -> list[str]:
    """Where plain Git has had the branch. `git gc` may have deleted some."""
    before = (disk.read(os.path.join(root.git_dir, "ORIG_HEAD")) or b"")[:40]
    return [*_logged(root, "HEAD"), *_logged(root, BRANCH), before.decode("ascii", "replace")]


def once_on_remote(root: Root) -> list[str]:
    """What plain Git has pushed to `origin` or fetched from it."""
    logs = os.path.join(root.git_dir, "logs")
    return [
        commit
        for folder, _, files in os.walk(os.path.join(logs, "refs/remotes/origin"))
        for name in files
        for commit in _logged(root, os.path.relpath(os.path.join(folder, name), logs))
    ]


def commit_of(objects: Objects, name: str) -> str | None:
    """The commit that a ref's target leads to. A tag can also name a tree or a blob."""
    kind, data = packs.read(objects, name)
    if kind == packs.TAG:
        return commit_of(objects, packs.links(data)[0])
    return name if kind == packs.COMMIT else None


def keep_only(objects: Objects, refs: Mapping[str, str], stashed: Sequence[str]) -> None:
    """Leave the branch and these, and no log of what was before. Call it with the root held."""
    root = objects.root
    scratch = os.path.dirname(root.pending_path)
    wanted = {**refs, BRANCH: root.head(), STASH: stashed[-1] if stashed else None}
    # The branch may be only among the packed refs, so those go after it is written.
    for name, target in wanted.items():
        path, line = os.path.join(root.git_dir, name), f"{target}\n".encode()
        if target and disk.read(path) != line:
            disk.replace(path, line, via=scratch)
    for name in ("packed-refs", *(name for name in _loose(root) if not wanted.get(name))):
        disk.remove(os.path.join(root.git_dir, name))
    for name in _TRACES:
        if os.path.exists(path := os.path.join(root.git_dir, name)):
            (shutil.rmtree if os.path.isdir(path) else os.unlink)(path)
    log = b""
    for before, name in zip(["0" * 40, *stashed], stashed, strict=False):
        commit = objects.commit(name)
        who = b"%s %d +0000" % (commit.committer, commit.commit_time)
        log += b"%s %s %s\t%s\n" % (before.encode(), commit.id, who, commit.message.split(b"\n")[0])
    if log:
        disk.replace(os.path.join(root.git_dir, "logs", STASH), log, via=scratch)
    disk.sync_folder(root.git_dir)


def _logged(root: Root, name: str) -> list[str]:
    log = disk.read(os.path.join(root.git_dir, "logs", name)) or b""
    return [line[41:81].decode("ascii", "replace") for line in log.splitlines()]


def _loose(root: Root) -> list[str]:
    return [
        os.path.relpath(os.path.join(folder, name), root.git_dir).replace(os.sep, "/")
        for folder, _, files in os.walk(os.path.join(root.git_dir, "refs"))
        for name in files
        if not name.endswith(".lock")
    ]
