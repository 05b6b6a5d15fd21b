"""A root as a Git repository: making it, its own tracked files, and whether it can be written."""

import os
import re
import shutil
import stat
import tomllib
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from dulwich.config import ConfigFile

from gitmem.errors import StoreError
from gitmem.home import disk, scopes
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
# Git needs these folders to recognise the repository and to write the branch.
FOLDERS = ("objects", "refs/heads")
_HEAD = re.compile(rb"ref: refs/[^\0\s]+\s*|[0-9a-f]{40}\s*")
# The file that shows an unfinished Git command, and that command.
_IN_PROGRESS = {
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
    """Parse a `.gitmem`; None if it is damaged. Refuses a format that is newer than ours."""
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


def files_missing_rules(root: Root) -> dict[str, bytes]:
    """The content of `.gitignore` and `.gitattributes`, for each that lacks one of our rules."""
    found = {}
    for name, rules in own_files(root.scope).items():
        path = os.path.join(root.dir, name)
        if name == MARKER or os.path.islink(path) or (data := disk.read(path)) is None:
            continue
        if not set(rules.encode().splitlines()) <= set(data.removeprefix(BOM_UTF8).splitlines()):
            found[name] = data
    return found


def restore_rules(root: Root, committed: Callable[[str], bytes]) -> None:
    """Put gitmem's rules back. They go after the user's, since the last matching rule wins."""
    for name, data in files_missing_rules(root).items():
        rules, before = own_files(root.scope)[name].encode(), committed(name)
        if before.startswith(data) or _is_left_by_crash(data, rules):
            data = b"" if _is_left_by_crash(before, rules) else before
        if rules not in data:
            data += rules if data[-1:] in (b"", b"\n") else b"\n" + rules
        disk.replace(os.path.join(root.dir, name), data, via=root.state_dir)


def _is_left_by_crash(data: bytes, rules: bytes) -> bool:
    """A crash leaves a file empty, cut short or filled with zeros."""
    return rules.startswith(data) or b"\0" in data


def exists(root: Root) -> bool:
    return os.path.exists(os.path.join(root.git_dir, "HEAD"))


def create(root: Root) -> None:
    """Create the repository. HEAD comes last, since Git recognises a repository by it."""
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
    """Holds the blob id of the last valid `.gitmem`, and so proves that the root had commits."""
    return os.path.join(root.state_dir, "checked-marker")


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
    """Raise StoreError, with the command that fixes it, for a root that must not be written."""
    if root.scope not in scopes.WRITABLE:
        raise StoreError(f"gitmem only reads {root.dir}.", "Edit the files there yourself.")
    check_supported(root)
    if is_head_damaged(root):
        raise StoreError(
            f"{os.path.join(root.git_dir, 'HEAD')} is damaged.", advice.doctor_fix(root)
        )
    if not exists(root):
        return
    if is_branch_lost(root):
        raise StoreError(f"The branch of {root.dir} is damaged.", advice.doctor_fix(root))
    for name, command in _IN_PROGRESS.items():
        if os.path.exists(os.path.join(root.git_dir, name)):
            raise StoreError(
                f"{root.dir} is in the middle of a Git {command}.",
                f"Finish it, or give it up with {advice.git(root, _abort_command(root, name))}.",
            )
    head = _head(root)
    if not head.startswith("ref: "):
        steps = ["switch main" if root.head() else "switch -c main"]
        if root.head() not in (head, None):
            steps.append(f"merge --no-edit {head[:12]}")  # or commits made there are left behind
        raise refusal(root, "has a detached HEAD", *steps)
    if head != f"ref: {BRANCH}":
        fix = "switch main" if root.head() else "branch -m main"
        raise refusal(root, f"is on branch {head.removeprefix('ref: refs/heads/')}", fix)


def _abort_command(root: Root, name: str) -> str:
    """Git cannot abort a rebase that was killed before it had saved its starting point."""
    command = _IN_PROGRESS[name]
    state = (os.path.join(root.git_dir, name, file) for file in ("head-name", "onto", "orig-head"))
    if command == "rebase" and not all(map(disk.read, state)):
        return "rebase --quit"
    return f"{command} --abort"


def refuse_shallow(root: Root) -> None:
    """A shallow clone's history can be neither pushed nor rewritten."""
    if root.shallow():
        raise StoreError(
            f"{root.dir} is a shallow clone, which lacks part of its history.",
            f"Run {advice.git(root, 'fetch --unshallow')}, then try again.",
        )


def check_supported(root: Root) -> None:
    """Refuse a repository that gitmem must neither write nor repair."""
    marker = read_marker(disk.read(os.path.join(root.dir, MARKER)), root.dir)
    if marker and marker["scope"] == "global" and root.owner:
        # What is written there would reach every project that uses that home.
        raise StoreError(
            f"{root.dir} is the global memory of another home.",
            "Run this in a project's folder, or give the scope global.",
        )
    is_file = os.path.exists(root.git_dir) and not os.path.isdir(root.git_dir)
    if is_file or os.path.islink(root.git_dir):
        raise StoreError(
            f"{root.git_dir} is a link to another repository.", "Make the root a plain clone."
        )
    if extension(root.git_dir, "objectformat") == b"sha256":
        raise StoreError(
            f"{root.dir} is a SHA-256 repository, which gitmem cannot write.",
            "Move its .git folder away; the next write adopts the files.",
        )
    if extension(root.git_dir, "refstorage") == b"reftable":
        raise refusal(root, "keeps its branches in a reftable", "refs migrate --ref-format=files")


def extension(git_dir: str, name: str) -> bytes:
    """A repository's `extensions` setting, such as its hash; empty if unset or unreadable."""
    with suppress(OSError, ValueError, KeyError):
        return ConfigFile.from_path(os.path.join(git_dir, "config")).get("extensions", name)
    return b""


def refusal(root: Root, state: str, *git_commands: str) -> StoreError:
    steps = ", then ".join(advice.git(root, command) for command in git_commands)
    return StoreError(f"{root.dir} {state}.", f"Run {steps}.")


def clear_scratch(root: Root) -> None:
    """Delete the temporary files of a writer that was killed. Call it with the lock held."""
    for name in os.listdir(root.state_dir):
        if name.startswith(disk.TEMPORARY_PREFIX):
            delete(os.path.join(root.state_dir, name))


def delete(path: str) -> None:
    """Delete a file or folder, if it exists. Git's objects are read-only, which stops Windows."""
    if os.name == "nt":
        inner = (os.path.join(top, name) for top, _, names in os.walk(path) for name in names)
        for each in (path, *inner):
            with suppress(FileNotFoundError):
                os.chmod(each, stat.S_IWRITE)
    (shutil.rmtree if os.path.isdir(path) and not os.path.islink(path) else disk.remove)(path)
