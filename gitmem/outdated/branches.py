"""Whether the work done on a branch has reached this checkout or a main branch.

A squash or a rebase leaves no trace in the commit graph, so the changed lines are compared too.
Any doubt gives UNSURE, since calling merged work abandoned is the worse mistake.
"""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial

from gitmem.home import disk
from gitmem.home.checkout import Position
from gitmem.home.code_git import GitFailed
from gitmem.outdated.history import CodeHistory
from gitmem.outdated.verdicts import ABANDONED, MERGED, UNMERGED, UNSURE

_CONTAINED = "contained"  # the commit itself is in the history, so it may be only the branch's base
_MOST_PATHS = 200
_MOST_COMMITS = 1000
_MOST_REFLOG = 5000
# The share of a branch's changed lines that other commits made too.
_MERGED_FROM, _UNMERGED_BELOW = 0.8, 0.2
_DAY = 86400
_RECENT_SECONDS = 30 * _DAY
_PATCH = ("-r", "-p", "-U0", "--no-renames", "--full-index", "--no-ext-diff", "--no-textconv")


def judge(code: CodeHistory, times: Mapping[Position, float]) -> Iterator[tuple[Position, str]]:
    """The verdict on each position of another branch, given when it was last used. Newest first."""
    by_branch: dict[str, list[Position]] = {}
    for position in sorted(times, key=times.__getitem__, reverse=True):
        if position.branch not in ("", code.here.branch, *code.mains):
            by_branch.setdefault(position.branch, []).append(position)
    branches = _Branches(code, [each.commit for each in times])
    for name, positions in by_branch.items():
        is_recent = times[positions[0]] > time.time() - _RECENT_SECONDS
        commits = [each.commit for each in positions]
        yield from zip(positions, branches.verdicts(name, commits, is_recent), strict=True)


class _Branches:
    def __init__(self, code: CodeHistory, recorded: list[str]) -> None:
        self._code, self._git, self._recorded = code, code.git, recorded

    @cached_property
    def _targets(self) -> list[str]:
        return sorted({self._code.here.commit, *self._code.main_tips})

    @cached_property
    def _known(self) -> set[str]:
        """The recorded commits that this clone has. They come from memory, so may be any text."""
        ids = {each for each in self._recorded if re.fullmatch("[0-9a-f]{40,64}", each)}
        found = (
            self._git.run(
                "rev-list",
                "--no-walk",
                "--ignore-missing",
                "--missing=allow-any",
                "--stdin",
                stdin="".join(f"{each}\n" for each in ids),
            )
            if ids
            else ""
        )
        return ids.intersection(found.split())

    @cached_property
    def _visits(self) -> tuple[dict[str, str], dict[str, str]]:
        """By HEAD's reflog, the commit at which each branch was first entered, and last left."""
        entered: dict[str, str] = {}
        left: dict[str, str] = {}
        options = (f"--max-count={_MOST_REFLOG}", "--format=%H %gs", "HEAD", "--")
        before = ""
        for row in reversed(self._git.run("log", "-g", *options, ok=(0, 128)).splitlines()):
            commit, _, action = row.partition(" ")
            if moved := re.fullmatch(r"checkout: moving from (\S+) to (\S+)", action):
                left[moved[1]] = before
                entered.setdefault(moved[2], commit)
            before = commit
        return entered, left

    def verdicts(self, name: str, commits: list[str], is_recent: bool) -> Iterator[str]:
        """The verdict for each commit that was recorded on a branch, given newest first."""
        entered, left = self._visits
        known = [commit for commit in commits if commit in self._known]
        live = self._code.tips.get(name, [])
        final_tip = live[0] if live else left.get(name, "")
        tip = final_tip or next(iter(known), "")
        start = entered.get(name) or commits[-1]
        state = partial(self._state, is_recent=is_recent, is_final_tip=bool(final_tip))
        of_branch = state(tip) if tip else UNSURE
        if of_branch == _CONTAINED:
            # If the branch got no commit, its work may have been thrown away uncommitted.
            of_branch = MERGED if final_tip and tip != start else UNSURE
        is_abandoned = of_branch == UNMERGED and not (live or self._is_on_a_branch(tip))
        unmerged = ABANDONED if is_abandoned else UNMERGED
        # A name can be used again, and a branch can go on after a merge, so each commit counts too.
        for commit in commits:
            if of_branch == UNSURE or commit not in self._known:
                yield MERGED if of_branch == MERGED else UNSURE
            elif of_branch == MERGED:
                is_part = self._base(commit, tip) == commit
                yield MERGED if is_part or state(commit) in (MERGED, _CONTAINED) else UNSURE
            elif (own := state(commit)) == _CONTAINED:
                # The turn's work was not committed yet. It is the branch's if that began here.
                began_here = commit == start == self._base(tip, *self._targets)
                yield unmerged if began_here else UNSURE
            else:
                yield unmerged if own == UNMERGED else own

    def _is_on_a_branch(self, commit: str) -> bool:
        """Work is not abandoned if its branch was renamed, or merged into another branch."""
        asked = ("--count=1", "--contains", commit, "refs/heads", "refs/remotes")
        find = partial(self._git.run, "for-each-ref", *asked)
        return bool(self._code.memo.get(f"held {commit} {disk.key(repr(self._code.tips))}", find))

    def _base(self, *commits: str) -> str:
        """The last commit that the first shares with any other; "" if a shallow clone lacks it."""
        find = partial(self._git.run, "merge-base", *commits, ok=(0, 1, 128))
        return self._code.memo.get(f"base {' '.join(commits)}", find).strip()

    def _state(self, tip: str, *, is_recent: bool, is_final_tip: bool) -> str:
        # An old branch is looked at once a day, and not again at each new commit.
        day = f"{self._code.here.branch} {time.time() // _DAY}"
        key = f"state {tip} {is_final_tip} {' '.join(self._targets) if is_recent else day}"
        return self._code.memo.get(key, partial(self._find_state, tip, is_final_tip))

    def _find_state(self, tip: str, is_final_tip: bool) -> str:
        if (base := self._base(tip, *self._targets)) == tip:
            return _CONTAINED
        with suppress(GitFailed):
            return self._compare(base, tip, is_final_tip) if base else UNSURE
        return UNSURE

    def _compare(self, base: str, tip: str, is_final_tip: bool) -> str:
        """`is_final_tip` is false if the branch may have had later commits, which rewrote these."""
        run = self._git.run
        paths = run("diff-tree", "-r", "-z", "--name-only", base, tip).split("\0")[:-1]
        if not paths or len(paths) > _MOST_PATHS:
            return UNSURE
        only = ("--", *(f":(top,literal){path}" for path in paths))
        since = (*self._targets, f"^{base}")
        options = ("--no-merges", "--full-history", f"--max-count={_MOST_COMMITS}")
        later = run("rev-list", *options, *since, *only)
        patches = run("diff-tree", "--stdin", *_PATCH, *only, stdin=later)
        own, others = _changes(run("diff-tree", *_PATCH, base, tip)), _changes(patches)
        if not own:
            return UNSURE
        share = len(own & others) / len(own)
        if share >= _MERGED_FROM:
            return MERGED
        new_words = _words(own, "+") - _words(own, "-")
        doubts = (
            share >= _UNMERGED_BELOW,
            # It may have been reworked in review, or merged into a file that has a new name.
            2 * len(new_words & _words(others, "+")) > len(new_words),
            "\ndeleted file mode " in patches,
            later and not is_final_tip,
            # The merge may be in the part of history that was not read, or that the clone lacks.
            len(later.split()) == _MOST_COMMITS,
            run("rev-list", "--max-parents=0", *since),
        )
        return UNSURE if any(doubts) else UNMERGED


def _changes(patch: str) -> set[str]:
    """Each added or removed line as its sign and words, so that formatting does not count."""
    found, blobs, in_header = set(), "", False
    for line in patch.split("\n"):
        if line.startswith(("diff --git ", "@@")):
            in_header = line[0] == "d"
        elif line.startswith("index "):
            blobs = line.split()[1]
        elif line.startswith("Binary files "):
            found.add(f"+ {blobs.partition('..')[2]}")
        elif line[:1] in ("+", "-") and not in_header and (words := re.findall(r"\w+", line)):
            found.add(" ".join([line[0], *words]))
    return found


def _words(changes: set[str], sign: str) -> set[str]:
    return {word for line in changes if line[0] == sign for word in line.split()[1:]}
