"""Which branch and commit the project's code is at. Reads `.git` itself, since hooks ask."""

import os

from gitmem.home import discovery, disk
from gitmem.quick_typing import NamedTuple

_BRANCHES = "refs/heads/"


class Position(NamedTuple):
    """The branch is "" if HEAD is detached, and the commit is "" before the first one."""

    branch: str = ""
    commit: str = ""

    def __str__(self) -> str:
        return "@".join(filter(None, (self.branch, self.commit[:7])))


def position(folder: str) -> Position:
    """Where the checkout that holds a folder stands. Empty outside Git."""
    if not (top := discovery.top_level(folder)):
        return Position()
    own = discovery.own_git_dir(top)
    head, read = _file_ref(own, "HEAD"), _file_ref
    # With reftable storage the file names a placeholder, `.invalid`.
    if head.endswith("/.invalid"):
        from gitmem.home import reftable

        head, read = reftable.ref(own, "HEAD"), reftable.ref
    commit = read(discovery.common_dir(top), head) if head.startswith(_BRANCHES) else head
    is_id = len(commit) in (40, 64) and not commit.strip("0123456789abcdef")
    return Position(head.partition(_BRANCHES)[2], commit if is_id else "")


def _file_ref(git_dir: str, name: str) -> str:
    """The commit or the ref that a ref names; "" if there is none."""
    try:
        if (value := disk.read(os.path.join(git_dir, name))) is not None:
            return os.fsdecode(value).removeprefix("ref:").strip()
    except (OSError, ValueError):  # an empty folder is left where `name/more` was a branch
        pass
    packed = disk.read(os.path.join(git_dir, "packed-refs")) or b""
    end = packed.find(b" %s\n" % os.fsencode(name))
    return os.fsdecode(packed[packed.rfind(b"\n", 0, end) + 1 : end]) if end > 0 else ""
