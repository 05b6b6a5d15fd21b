"""A root as a Git repository: making it, its own tracked files, and whether it can be written."""

import os
import re
import shutil
import tomllib
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from dulwich.config import ConfigFile

from gitmem.errors import StoreError
from gitmem.home import disk
from gitmem.home.roots import BRANCH, Root
from gitmem.store.git import advice

FORMAT = 1
MARKER = ".gitmem"
CONFIG = b"""[core]
\trepositoryformatversion = 0
\tbare = false
\tfilemode = false
\tautocrlf = false
\tquotepath = false
\tprecomposeunicode = true
"""
_IGNORE = "*\n!*/\n!*.md\n!/.gitmem\n!/.gitattributes\n!/.gitignore\n"
# Without these, Git does not take the folder for a repository, or the branch cannot be written.
FOLDERS = ("objects", "refs/heads")
_HEAD = re.compile(rb"ref: refs/[^\0\s]+\s*|[0-9a-f]{40}\s*")
# What Git leaves while a command waits for the user, and that command.
_LEFT_HALFWAY = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "REVERT_HEAD": "revert",
    "CHERRY_PICK_HEAD": "cherry-pick",
}


def render_marker(scope: str, purges: Sequence[str] = ()) -> str:
    ids = ", ".join(f'"{purge}"' for purge in purges)
    return f'format = {FORMAT}\nscope = "{scope}"\npurges = [{ids}]\n'


def read_marker(
    data: bytes | None, where: str, *, refuse_newer: bool = True
) -> dict[str, Any] | None:
    """What a `.gitmem` says; None if it is damaged. Refuses a format that is newer than ours."""
    try:
        marker = {"purges": [], **tomllib.loads((data or b"").decode("utf-8-sig"))}
        is_newer = marker["format"] > FORMAT
    except (ValueError, KeyError, TypeError):
        return None
    if is_newer and refuse_newer:
        raise StoreError(
            f"{where} has format {marker['format']}, and this gitmem writes format {FORMAT}.",
            "Upgrade gitmem.",
        )
    purges = marker["purges"]
    has_ids = isinstance(purges, list) and all(isinstance(purge, str) for purge in purges)
    return marker if is_newer or (has_ids and isinstance(marker.get("scope"), str)) else None


def parse_marker(data: bytes, where: str) -> dict[str, Any]:
    """Like `read_marker`, but a damaged one is refused too."""
    if (marker := read_marker(data, where)) is None:
        raise StoreError(
            f"{MARKER} in {where} cannot be read.",
            "Run `gitmem sync` on the machine that wrote it, which repairs it.",
        )
    return marker


def own_files(scope: str) -> dict[str, str]:
    """What every root tracks beside its Markdown."""
    return {MARKER: render_marker(scope), ".gitattributes": "* -text\n", ".gitignore": _IGNORE}


def lacking_rules(root: Root) -> dict[str, bytes]:
    """The content of `.gitignore` and `.gitattributes`, if it lacks a rule of gitmem's."""
    found = {}
    for name, rules in own_files(root.scope).items():
        path = os.path.join(root.dir, name)
        if name == MARKER or os.path.islink(path) or (data := disk.read(path)) is None:
            continue
        if not set(rules.encode().splitlines()) <= set(data.removeprefix(BOM_UTF8).splitlines()):
            found[name] = data
    return found


def restore_rules(root: Root, committed: Callable[[str], bytes]) -> None:
    """Put gitmem's rules back in those files, after any of the user's: the last rule counts."""
    for name, data in lacking_rules(root).items():
        rules, before = own_files(root.scope)[name].encode(), committed(name)
        if before.startswith(data) or _is_left_by_crash(data, rules):
            data = b"" if _is_left_by_crash(before, rules) else before
        if rules not in data:
            data += b"\n" * (data[-1:] not in b"\n") + rules
        disk.replace(os.path.join(root.dir, name), data, via=os.path.dirname(root.pending_path))


def _is_left_by_crash(data: bytes, rules: bytes) -> bool:
    """A crash leaves a file empty, cut short or filled with zeros."""
    return rules.startswith(data) or b"\0" in data


def exists(root: Root) -> bool:
    return os.path.exists(os.path.join(root.git_dir, "HEAD"))


def create(root: Root) -> None:
    """Finish making the repository. HEAD comes last: with it, Git takes the folder for one."""
    for folder in ("objects/pack", "objects/info", "refs/heads", "refs/tags"):
        disk.make_folder(os.path.join(root.git_dir, *folder.split("/")))
    disk.replace(os.path.join(root.git_dir, "config"), CONFIG)
    write_head(root)


def write_head(root: Root) -> None:
    disk.replace(os.path.join(root.git_dir, "HEAD"), f"ref: {BRANCH}\n".encode())


def restore_folders(root: Root) -> None:
    """Some archivers and file syncers leave out empty folders."""
    for folder in FOLDERS:
        disk.make_folder(os.path.join(root.git_dir, *folder.split("/")))


def checked_marker_path(root: Root) -> str:
    """Holds the blob id of the last `.gitmem` that was found right. So the root has had commits."""
    return os.path.join(os.path.dirname(root.pending_path), "checked-marker")


def is_head_damaged(root: Root) -> bool:
    """Whether `.git/HEAD` names neither a branch nor a commit, or is gone from a root in use."""
    head = disk.read(os.path.join(root.git_dir, "HEAD"))
    if head is None:
        return root.head() is not None
    is_cut_short = f"ref: {BRANCH}".encode().startswith(head) and not head.endswith(b"/main")
    return is_cut_short or not _HEAD.fullmatch(head)


def is_branch_lost(root: Root) -> bool:
    """Whether the branch names no commit, though it once did. A write would start history anew."""
    if root.head():
        return False
    if os.path.exists(os.path.join(root.git_dir, BRANCH)):
        return True
    if _head(root) != f"ref: {BRANCH}":
        return False  # the user has renamed it
    packed = disk.read(os.path.join(root.git_dir, "packed-refs"))
    is_cut_short = packed is not None and not packed.endswith(b"\n")
    return is_cut_short or os.path.exists(checked_marker_path(root))


def _head(root: Root) -> str:
    return os.fsdecode(disk.read(os.path.join(root.git_dir, "HEAD")) or b"").strip()


def check_writable(root: Root) -> None:
    """Raise StoreError, with the command that mends it, for a root that must not be written."""
    check_supported(root)
    if is_head_damaged(root):
        raise StoreError(
            f"{os.path.join(root.git_dir, 'HEAD')} is damaged.", advice.doctor_fix(root)
        )
    if not exists(root):
        return
    if is_branch_lost(root):
        raise StoreError(f"The branch of {root.dir} is damaged.", advice.doctor_fix(root))
    for name, command in _LEFT_HALFWAY.items():
        if os.path.exists(os.path.join(root.git_dir, name)):
            raise StoreError(
                f"{root.dir} is in the middle of a Git {command}.",
                f"Finish it, or give it up with {advice.git(root, _way_out(root, name))}.",
            )
    head = _head(root)
    if not head.startswith("ref: "):
        steps = ["switch main" if root.head() else "switch -c main"]
        if root.head() not in (head, None):
            steps.append(f"merge --no-edit {head[:12]}")  # or commits made there are left behind
        raise refusal(root, "has a detached HEAD", *steps)
    if head != f"ref: {BRANCH}":
        mend = "switch main" if root.head() else "branch -m main"
        raise refusal(root, f"is on branch {head.removeprefix('ref: refs/heads/')}", mend)


def _way_out(root: Root, name: str) -> str:
    """Git cannot abort a rebase that was killed before it had noted where it began."""
    command = _LEFT_HALFWAY[name]
    notes = (os.path.join(root.git_dir, name, note) for note in ("head-name", "onto", "orig-head"))
    if command == "rebase" and not all(map(disk.read, notes)):
        return "rebase --quit"
    return f"{command} --abort"


def check_supported(root: Root) -> None:
    """Refuse a repository that is not this gitmem's to write or to repair."""
    marker = read_marker(disk.read(os.path.join(root.dir, MARKER)), root.dir)
    if marker and marker["scope"] == "global" and root.owner:
        # What is written there would reach every project that uses that home.
        raise StoreError(
            f"{root.dir} is the global memory of another home.",
            "Run this in a project's folder, or give the scope global.",
        )
    if os.path.lexists(root.git_dir) and (
        os.path.islink(root.git_dir) or not os.path.isdir(root.git_dir)
    ):
        raise StoreError(
            f"{root.git_dir} is a link to another repository.", "Make the root a plain clone."
        )
    if _extension(root, b"objectformat") == b"sha256":
        raise StoreError(
            f"{root.dir} is a SHA-256 repository, which gitmem cannot write.",
            "Move its .git folder away; the next write adopts the files.",
        )
    if _extension(root, b"refstorage") == b"reftable":
        raise refusal(root, "keeps its branches in a reftable", "refs migrate --ref-format=files")


def _extension(root: Root, name: bytes) -> bytes:
    """Git's defaults can give a root that it made or cloned a storage format of another kind."""
    with suppress(OSError, ValueError, KeyError):
        config = ConfigFile.from_path(os.path.join(root.git_dir, "config"))
        return config.get((b"extensions",), name)
    return b""


def refusal(root: Root, state: str, *git_commands: str) -> StoreError:
    steps = ", then ".join(advice.git(root, command) for command in git_commands)
    return StoreError(f"{root.dir} {state}.", f"Run {steps}.")


def clear_scratch(root: Root) -> None:
    """Delete the temporary files of a writer that was killed. Call it with the lock held."""
    with os.scandir(os.path.dirname(root.pending_path)) as entries:
        for entry in entries:
            if entry.name.startswith(disk.TEMPORARY_PREFIX):
                (shutil.rmtree if entry.is_dir() else os.unlink)(entry.path)
