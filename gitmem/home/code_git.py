"""Running `git` in the project's own repository, which gitmem only reads.

Use plumbing commands. Others, such as `status` and `diff`, may write Git's index or start a program
that the repository's settings name.
"""

import os
import subprocess
import time

from gitmem.errors import GitmemError
from gitmem.formats.text import clip, one_line

_OPTIONS = (
    *("--no-pager", "--no-optional-locks"),
    *("-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}"),
    *("-c", "core.quotePath=false", "-c", "log.showSignature=false"),
)
_ENVIRONMENT = {
    "LC_ALL": "C",
    # A partial clone would fetch the objects that it lacks. Older Gits know only the second.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
}
# Git's other variables could point it at another repository.
_KEPT = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")


class GitFailed(GitmemError):
    """Git gave an error, for instance because a partial clone lacks an object."""


class GitUnavailable(GitmemError):
    """Git cannot be started, or the time is used up. Further commands would fail too."""


class CodeGit:
    """Runs Git in `folder`. All its commands together get `seconds`."""

    def __init__(self, folder: str, seconds: float) -> None:
        self.folder, self._deadline = folder, time.monotonic() + seconds
        self._env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name in _KEPT
        } | _ENVIRONMENT

    def run(self, *arguments: str, stdin: str = "", ok: tuple[int, ...] = (0,)) -> str:
        """Git's output. Raises GitFailed if the exit code is not `ok`, or GitUnavailable."""
        try:
            if (seconds := self._deadline - time.monotonic()) <= 0:
                raise subprocess.TimeoutExpired("git", 0)
            done = subprocess.run(
                # Not `cwd`: Windows would look for the program in the project's folder.
                ["git", "-C", self.folder, *_OPTIONS, *arguments],
                env=self._env,
                input=stdin.encode("utf-8", "replace"),
                capture_output=True,
                timeout=seconds,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except subprocess.TimeoutExpired:
            raise GitUnavailable("Git took too long in the project's repository.") from None
        except OSError as error:
            raise GitUnavailable(f"The `git` program cannot be run: {error.strerror}.") from error
        if done.returncode not in ok:
            message = clip(one_line(done.stderr.decode("utf-8", "replace")), 200)
            raise GitFailed(f"Git cannot read the project's repository: {message}")
        return done.stdout.decode("utf-8", "replace")
