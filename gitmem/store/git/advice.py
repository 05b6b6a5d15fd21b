"""Commands that errors advise, written so that they are safe to paste into a shell anywhere."""

from gitmem.formats import shell
from gitmem.home.roots import Root

DOCTOR_FIX = "`gitmem doctor --fix`"


def git(root: Root, command: str) -> str:
    """A Git command that acts on this root or fails.

    With `-C` alone, Git passes over a damaged `.git` and acts on the repository around the root.
    """
    return f"`git -C {shell.quote(root.dir)} --git-dir .git {command}`"


def doctor_fix(root: Root) -> str:
    """The next step for damage that `doctor` repairs. It looks only at one project's roots."""
    return f"Run {DOCTOR_FIX} in {root.owner}." if root.owner else f"Run {DOCTOR_FIX}."
