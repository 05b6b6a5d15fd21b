"""A root as a Git repository: making it, its own tracked files, and whether it can be written."""

import os
import shutil
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from dulwich.config import ConfigFile

from gitmem.errors import StoreError
from gitmem.home import disk
from gitmem.home.roots import BRANCH, Root

FORMAT = 1
MARKER = ".gitmem"
_CONFIG = b"""[core]
\trepositoryformatversion = 0
\tbare = false
\tfilemode = false
\tautocrlf = false
\tquotepath = false
\tprecomposeunicode = true
"""
_IGNORE = "*\n!*/\n!*.md\n!/.gitmem\n!/.gitattributes\n!/.gitignore\n"
_LEFT_HALFWAY = {
    "MERGE_HEAD": "merge",
    "REVERT_HEAD": "revert",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}


def render_marker(scope: str, purges: Sequence[str] = ()) -> str:
    ids = ", ".join(f'"{purge}"' for purge in purges)
    return f'format = {FORMAT}\nscope = "{scope}"\npurges = [{ids}]\n'


def parse_marker(data: bytes, where: str) -> dict[str, Any]:
    """What a `.gitmem` says. Refuses a format that this version might damage."""
    try:
        marker = tomllib.loads(data.decode("utf-8-sig"))
        newer = marker["format"] > FORMAT
    except (ValueError, KeyError, TypeError) as error:
        raise StoreError(
            f"{MARKER} in {where} cannot be read.", f"Restore it with `git checkout {MARKER}`."
        ) from error
    if newer:
        raise StoreError(
            f"{where} has format {marker['format']}, and this gitmem writes format {FORMAT}.",
            "Upgrade gitmem.",
        )
    return marker


def own_files(scope: str) -> dict[str, str]:
    """What every root tracks beside its Markdown."""
    return {MARKER: render_marker(scope), ".gitattributes": "* -text\n", ".gitignore": _IGNORE}


def complete_own_files(root: Root) -> None:
    """Add gitmem's rules to the Git files of a folder that had its own. The last rule counts."""
    for name, rules in own_files(root.scope).items():
        path = os.path.join(root.dir, name)
        before = None if name == MARKER or os.path.islink(path) else disk.read(path)
        if before is not None and rules.encode() not in before:
            parted = before + b"\n" * (before[-1:] not in b"\n")
            disk.replace(path, parted + rules.encode(), via=os.path.dirname(root.pending_path))


def exists(root: Root) -> bool:
    return os.path.exists(os.path.join(root.git_dir, "HEAD"))


def create(root: Root) -> None:
    """Finish making the repository. HEAD comes last: with it, Git takes the folder for one."""
    for folder in ("objects/pack", "objects/info", "refs/heads", "refs/tags"):
        disk.make_folder(os.path.join(root.git_dir, *folder.split("/")))
    disk.replace(os.path.join(root.git_dir, "config"), _CONFIG)
    disk.replace(os.path.join(root.git_dir, "HEAD"), f"ref: {BRANCH}\n".encode())


def check_writable(root: Root) -> None:
    """Raise StoreError, with the command that mends it, for a root that must not be written."""
    marker = disk.read(os.path.join(root.dir, MARKER))
    if marker and parse_marker(marker, root.dir).get("scope") == "global" and root.owner:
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
    if not exists(root):
        return
    if _extension(root, b"objectformat") == b"sha256":
        raise StoreError(
            f"{root.dir} is a SHA-256 repository, which gitmem cannot write.",
            "Move its .git folder away; the next write adopts the files.",
        )
    if _extension(root, b"refstorage") == b"reftable":
        raise refusal(root, "keeps its branches in a reftable", "refs migrate --ref-format=files")
    # A power cut during a plain `git commit` can leave it empty. A write would start history anew.
    if os.path.exists(branch := os.path.join(root.git_dir, BRANCH)) and root.head() is None:
        raise StoreError(
            f"{branch} is damaged.",
            f'Delete it, find the last commit with `git -C "{root.dir}" fsck --no-reflogs`, '
            "and give its id to `git update-ref HEAD` there.",
        )
    for name, command in _LEFT_HALFWAY.items():
        if os.path.exists(os.path.join(root.git_dir, name)):
            raise refusal(root, f"is in the middle of a {command}", f"{command} --abort")
    head = os.fsdecode(disk.read(os.path.join(root.git_dir, "HEAD")) or b"").strip()
    if not head.startswith("ref: "):
        raise refusal(root, "has a detached HEAD", "switch main")
    if head != f"ref: {BRANCH}":
        mend = "switch main" if root.head() else "branch -m main"
        raise refusal(root, f"is on branch {head.removeprefix('ref: refs/heads/')}", mend)


def _extension(root: Root, name: bytes) -> bytes:
    """Git's defaults can give a root that it made or cloned a storage format of another kind."""
    with suppress(OSError, ValueError, KeyError):
        config = ConfigFile.from_path(os.path.join(root.git_dir, "config"))
        return config.get((b"extensions",), name)
    return b""


def refusal(root: Root, state: str, git_command: str) -> StoreError:
    return StoreError(f"{root.dir} {state}.", f'Run `git -C "{root.dir}" {git_command}`.')


def clear_scratch(root: Root) -> None:
    """Delete the temporary files of a writer that was killed. Call it with the lock held."""
    with os.scandir(os.path.dirname(root.pending_path)) as entries:
        for entry in entries:
            if entry.name.startswith(disk.TEMPORARY_PREFIX):
                (shutil.rmtree if entry.is_dir() else os.unlink)(entry.path)
