"""What became of the files and folders that memory names, by the code's history."""

import os
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property, partial

from gitmem.home.code_git import GitFailed
from gitmem.outdated.history import CodeHistory
from gitmem.outdated.verdicts import GONE, MISSING, MOVED, File

_MOST_COMMITS = 10_000
_COMMITS_A_CALL = 500
_MOST_MOVES = 20
_FOLDER_SAMPLE = 50
_STAGED = "staged"
_INCOMPLETE = ""  # among a commit's renames, it says that there may be more
_LISTING = ("-r", "-z", "--relative", "--name-status")


def judge(code: CodeHistory, paths: Collection[str]) -> dict[str, File]:
    """The verdict on each path that was once in this checkout's history and is no longer there."""
    if not paths:
        return {}
    files = _Files(code)
    found = {path: file for path in sorted(paths) if (file := files.verdict(path))}
    if not found:
        return {}
    # A file that Git ignores now, such as `.env`, has only left the repository.
    asked = "".join(f"./{path}\0" for path, file in found.items() if file.state == GONE)
    with suppress(GitFailed):
        ignored = code.git.run(
            "check-ignore", "--no-index", "-z", "--stdin", stdin=asked, ok=(0, 1)
        )
        for path in ignored.split("\0"):
            found.pop(path.removeprefix("./"), None)
    return {path: it._replace(branch_only=files.is_on_main(path)) for path, it in found.items()}


class _Files:
    def __init__(self, code: CodeHistory) -> None:
        self._code, self._git = code, code.git
        rows = self._git.run("ls-files", "-t", "-z").split("\0")
        # The tag is "S" for a file that a sparse checkout leaves out.
        self._tracked = {row[2:]: row[0] for row in rows if row}
        self._folders = _folders(self._tracked)
        self._names = {path.rpartition("/")[2] for path in self._tracked}
        self._full_paths: dict[str, str] = {}

    def verdict(self, path: str) -> File | None:
        if path in self._tracked:
            is_missing = self._tracked[path] != "S" and not self._exists(path)
            return File(MISSING) if is_missing else None
        if path in self._folders:
            return None
        if path in self._removed and not self._exists(path):
            if new := self._new_name(path):
                return File(MOVED, new)
            # A bare name may mean a file of that name in some folder.
            if path in self._names:
                return None
            return File(MISSING if _INCOMPLETE in self._renames_at(path) else GONE)
        if path in self._removed_folders:
            if new := self._new_folder(path):
                return File(MOVED, new)
            return None if self._exists(path) else File(GONE)
        if path not in self._names and len(same := self._removed_by_name.get(path, [])) == 1:
            self._full_paths[path] = same[0]
            if not self._exists(path) and (new := self._new_name(same[0])):
                return File(MOVED, new)
        return None

    def is_on_main(self, path: str) -> bool:
        return self._full_paths.get(path, path) in self._on_main

    def _exists(self, path: str) -> bool:
        return os.path.lexists(os.path.join(self._git.folder, path))

    @cached_property
    def _on_main(self) -> set[str]:
        """What every main branch has, unless this is one."""
        code, trees = self._code, []
        for tip in () if code.here.branch in code.mains else code.main_tips:
            paths = self._git.run("ls-tree", "-r", "-z", "--name-only", tip).split("\0")
            trees.append({*paths, *_folders(paths)})
        return set.intersection(*trees) if trees else set()

    @cached_property
    def _removed(self) -> dict[str, str]:
        """Each path that was deleted or renamed, with the last commit that did so."""
        newest = f"--max-count={_MOST_COMMITS}"
        commits = self._git.run("rev-list", "--no-merges", newest, self._code.here.commit).split()
        memo = self._code.memo
        removed: dict[str, str] = {}
        unread = [commit for commit in commits if f"removed {commit}" not in memo.earlier]
        for start in range(0, len(unread), _COMMITS_A_CALL):
            memo.earlier |= self._read_removals(unread[start : start + _COMMITS_A_CALL])
        for commit in reversed(commits):
            removed |= dict.fromkeys(memo.get(f"removed {commit}", list[str]), commit)
        staged = self._diff(_STAGED, "--no-renames", "--diff-filter=D").split("\0")[1::2]
        return removed | dict.fromkeys(staged, _STAGED)

    def _read_removals(self, commits: list[str]) -> dict[str, list[str]]:
        options = ("--stdin", *_LISTING, "--no-renames", "--diff-filter=D")
        # A clone without old trees fails at the first that it lacks, having listed the newer ones.
        listed = self._git.run("diff-tree", *options, stdin="\n".join([*commits, ""]), ok=(0, 128))
        found: dict[str, list[str]] = {f"removed {commit}": [] for commit in commits}
        fields, paths = iter(listed.split("\0")), []
        for field in fields:
            if field == "D":
                paths.append(next(fields, ""))
            else:
                paths = found.get(f"removed {field}", [])
        return found

    @cached_property
    def _removed_folders(self) -> set[str]:
        return _folders(self._removed)

    @cached_property
    def _removed_by_name(self) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        for path in self._removed:
            by_name.setdefault(path.rpartition("/")[2], []).append(path)
        return by_name

    def _diff(self, commit: str, *options: str) -> str:
        if commit == _STAGED:
            return self._git.run(
                "diff-index", "--cached", *_LISTING, *options, self._code.here.commit
            )
        return self._git.run("diff-tree", "--no-commit-id", *_LISTING, *options, commit)

    def _renames(self, commit: str) -> dict[str, str]:
        found = {}
        # A partial clone may lack the contents, and can then find only unchanged files.
        for similarity in ("-M", "-M100%"):
            options = (similarity, "--no-rename-empty", "-l2000", "--diff-filter=R")
            try:
                fields = self._diff(commit, *options).split("\0")
            except GitFailed:
                found[_INCOMPLETE] = ""
            else:
                return found | dict(zip(fields[1::3], fields[2::3], strict=True))
        return found

    @cached_property
    def _staged_renames(self) -> dict[str, str]:
        return self._renames(_STAGED)

    def _renames_at(self, path: str) -> dict[str, str]:
        """The renames in the commit that removed a path."""
        if (commit := self._removed[path]) == _STAGED:
            return self._staged_renames
        return self._code.memo.get(f"renamed {commit}", partial(self._renames, commit))

    def _new_name(self, path: str) -> str:
        """Today's name, through any number of renames; "" if the file was deleted."""
        for _ in range(_MOST_MOVES):
            if path in self._tracked or path not in self._removed:
                break
            path = self._renames_at(path).get(path, "")
        return path if path in self._tracked else ""

    def _new_folder(self, folder: str) -> str:
        """The folder to which most of its last files went under the same names; "" if none."""
        held = [path for path in self._removed if path.startswith(f"{folder}/")]
        # Files that were deleted while the folder was still in use say nothing about its move.
        last = [path for path in held if self._removed[path] == self._removed[held[-1]]]
        targets: Counter[str] = Counter()
        for path in last[:_FOLDER_SAMPLE]:
            new, inner = self._new_name(path), path[len(folder) :]
            targets[new.removesuffix(inner) if new.endswith(inner) else ""] += 1
        [(target, count)] = targets.most_common(1)
        return target if 2 * count > targets.total() else ""


def _folders(paths: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in found:
            found.add(path)
    return found
