"""The project's repository as one check sees it, with the answers kept from earlier checks."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from gitmem.home.checkout import Position
from gitmem.home.code_git import CodeGit
from gitmem.outdated.verdicts import USUAL_MAINS

T = TypeVar("T")


class Memo:
    """Answers that are slow to find. A key names all that its answer depends on."""

    def __init__(self, earlier: dict[str, Any]) -> None:
        self.earlier = earlier
        self.used: dict[str, Any] = {}

    def get(self, key: str, find: Callable[[], T]) -> T:
        if key not in self.used:
            self.used[key] = self.earlier[key] if key in self.earlier else find()
        answer: T = self.used[key]
        return answer


class CodeHistory:
    def __init__(self, git: CodeGit, here: Position, memo: Memo) -> None:
        self.git, self.here, self.memo = git, here, memo

    @cached_property
    def _refs(self) -> list[list[str]]:
        layout = "--format=%(refname) %(objectname) %(symref)"
        listed = self.git.run("for-each-ref", layout, "refs/heads", "refs/remotes")
        return [row.split(" ") for row in listed.split("\n") if row]

    @cached_property
    def tips(self) -> dict[str, list[str]]:
        """The commits that each branch is at: the local one first, then those of the remotes."""
        tips: dict[str, list[str]] = {}
        for ref, commit, target in self._refs:
            if not target:
                tips.setdefault(_branch_of(ref), []).append(commit)
        return tips

    @cached_property
    def mains(self) -> list[str]:
        """The branches that work is merged into: the remotes' defaults, and the usual names."""
        defaults = [_branch_of(target) for _, _, target in self._refs if target]
        return list(dict.fromkeys([*defaults, *USUAL_MAINS]))

    @cached_property
    def main_tips(self) -> list[str]:
        return sorted({tip for name in self.mains for tip in self.tips.get(name, ())})


def _branch_of(ref: str) -> str:
    return ref.split("/", 3 if ref.startswith("refs/remotes/") else 2)[-1]
