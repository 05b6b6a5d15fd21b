"""What the last check of a checkout found, and the remarks that memories get from it.

Hooks use this, so it runs no Git: it reads what `check` saved, and looks whether files exist.
"""

import os
import time
from collections.abc import Iterable, Iterator
from functools import cached_property

from gitmem.formats.redact import redact
from gitmem.formats.text import clip, one_line
from gitmem.home import checkout, discovery, failures, queue, sessions
from gitmem.home.checkout import Position
from gitmem.home.project import Project
from gitmem.quick_typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from gitmem.search.hits import Hit

JOB = "outdated"
# A file that is not on disk. MISSING is all that is known until Git has been told.
GONE, MOVED, MISSING = "gone", "moved", "missing"
# A branch's work. It is UNMERGED while the branch exists, and ABANDONED once that is deleted.
MERGED, UNMERGED, ABANDONED, UNSURE = "merged", "unmerged", "abandoned", "unsure"
USUAL_MAINS = ("main", "master", "trunk")

_BRANCH_ENDINGS = {
    UNMERGED: ", which is not merged here",
    ABANDONED: ", which was never merged here",
}
_MOST_FILES = 5
# A prompt compares only the start of the stamp: see `stamp`.
_PROMPT_PARTS = 3


class File(NamedTuple):
    """What became of a file or folder that a memory names."""

    state: str
    new: str = ""
    branch_only: bool = False  # the main branch still has it

    def sentence(self, path: str) -> str:
        if self.state == MOVED:
            where = " on this branch" if self.branch_only else ""
            return f"{_quoted(path)} has moved to {_quoted(self.new)}{where}"
        if self.state == MISSING:
            return f"{_quoted(path)} is not in the working tree at present"
        ending = "is not on this branch" if self.branch_only else "has gone from the project"
        return f"{_quoted(path)} {ending}"


def load(project: Project, part: str) -> dict[str, Any]:
    """Kept like a session's state, so that it expires with a worktree that is no longer used."""
    return sessions.load(project, project.checkout_dir, part)


def stamp(project: Project) -> list[Any]:
    """Changes when a check is due. Empty if there is no code history or no memory to check.

    Its first parts are the code's HEAD and the notes. The rest changes at nearly every turn.
    """
    here = checkout.position(project.checkout_dir)
    if (
        not here.commit
        or project.is_global
        or not (top := discovery.top_level(project.checkout_dir))
    ):
        return []
    roots = [root for root in project.readable() if not root.is_global]
    if not any(os.path.isdir(root.dir) for root in roots):
        return []
    heads = [root.head() for root in roots]
    own, common = discovery.own_git_dir(top), discovery.common_dir(top)
    refs = ("packed-refs", "refs/heads", "logs/refs/heads", "reftable", "FETCH_HEAD")
    watched = [os.path.join(own, "index"), *(os.path.join(common, name) for name in refs)]
    return [*here, *heads, *(os.path.exists(it) and os.stat(it).st_mtime_ns for it in watched)]


def is_due(project: Project, *, thorough: bool) -> bool:
    parts = None if thorough else _PROMPT_PARTS
    if not (now := stamp(project)):
        return False
    return bool(load(project, sessions.STAMP_PART).get("stamp", [])[:parts] != now[:parts])


def request(
    project: Project, *, thorough: bool = False, force: bool = False, wake: bool = True
) -> None:
    """Have the worker check this checkout, if that is due and not already queued."""
    with failures.recording(project.home, "queueing the check of the code", OSError):
        if force or is_due(project, thorough=thorough):
            payload = {"checkout": project.checkout_dir}
            if not any(
                (it.kind, it.payload) == (JOB, payload) for it in queue.waiting(project.home)
            ):
                queue.enqueue(project, JOB, payload, key=project.checkout_dir)
                if wake:
                    queue.wake(project.home)


def topic_key(scope: str, path: str) -> str:
    return f"{scope}:{path}"


def position_key(position: Position) -> str:
    return f"{position.branch} {position.commit[:12]}"


def subject(path: str, project: Project) -> str:
    """The file or folder that a named path stands for, relative to the project; "" if none.

    A glob stands for the folder that holds all its matches.
    """
    path = path.replace("\\", "/").removeprefix("./")
    for folder in (project.checkout_dir, project.dir):
        path = path.removeprefix(folder.replace("\\", "/") + "/")
    if wild := [at for at in map(path.find, "*?{") if at >= 0]:
        path = path[: min(wild)].rpartition("/")[0]
    is_outside = path.startswith(("/", "~")) or path[1:2] == ":" or ".." in path.split("/")
    return "" if is_outside else path.rstrip("/")


def subjects(text: str, project: Project) -> list[str]:
    """The files and folders that a text may name."""
    from gitmem.formats import mentions

    return [found for path in mentions.paths(text) if (found := subject(path, project))]


class Verdicts:
    """The remarks for one piece of output. Nothing is read until one is asked for."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.saw_change = False  # a file was missing that the last check had found
        self.looked_for: dict[str, bool] = {}  # whether each file that a remark rests on exists

    @cached_property
    def _saved(self) -> dict[str, Any]:
        with failures.recording(self._project.home, "the check of the code", OSError):
            return load(self._project, sessions.VERDICTS_PART)
        return {}

    @cached_property
    def _here(self) -> Position:
        with failures.recording(self._project.home, "the check of the code", OSError):
            return checkout.position(self._project.checkout_dir)
        return Position()

    @property
    def _checked(self) -> Position:
        return Position(*self._saved.get("position", ()))

    def remark(self, hit: "Hit", shown: str) -> str:
        """The sentences for a hit of which this text is shown; "" if there is nothing to say."""
        # Global notes and other projects' memory are not about this code.
        if hit.project != self._project.dir:
            return ""
        if hit.kind != "exchange":
            return self.of_note(hit.scope, hit.path, shown)
        ending = self.of_branch(Position(hit.branch, hit.commit))
        branch = [] if ending is None else [f"From branch {_quoted(hit.branch)}{ending}"]
        return ". ".join([*branch, *self.of_files(shown)])

    def of_note(self, scope: str, path: str, shown: str) -> str:
        learned = self._saved.get("learned", {}).get(topic_key(scope, path), ())
        branches = dict.fromkeys(branch for line, branch in learned if line in shown)
        sentences = [
            f"Some of it was saved on branch {_quoted(branch)}{self._ending(ABANDONED)}"
            for branch in branches
            if branch != self._here.branch
        ]
        return ". ".join([*sentences, *self.of_files(shown, [topic_key(scope, path)])])

    def of_branch(self, then: Position) -> str | None:
        """The clause after the branch's name, or "" if unsure. None: do not name the branch."""
        mains = self._saved.get("mains", USUAL_MAINS)
        if not then.branch or then.branch in mains or then.branch == self._here.branch:
            return None
        state = self._saved.get("branches", {}).get(position_key(then), UNSURE)
        return None if state == MERGED else self._ending(state)

    def _ending(self, state: str) -> str:
        # The commit that has come since the check may be the merge.
        return _BRANCH_ENDINGS.get(state, "") if self._here == self._checked else ""

    def of_files(self, shown: str, topics: Iterable[str] = ()) -> list[str]:
        """A sentence for each missing file that the text names, or the `paths` of these topics."""
        found = [file.sentence(path) for path, file in self.files(shown, topics).items()]
        if len(found) > _MOST_FILES + 1:
            found[_MOST_FILES:] = [f"{len(found) - _MOST_FILES} more files are missing"]
        return found

    def files(self, text: str, topics: Iterable[str] = ()) -> dict[str, File]:
        judged = self._saved.get("files", {})
        watched = [self._saved.get("topics", {}).get(key, ((), ())) for key in topics]
        # Only the worker can tell why these are missing, and it has not yet looked.
        vanished = {path for _, present in watched for path in present if not self._exists(path)}
        self.saw_change |= bool(vanished)
        if not (judged or vanished):
            return {}
        found: dict[str, File] = {}
        for named in (*(declared for declared, _ in watched), *self._by_line(text, vanished)):
            for path in named:
                if path in vanished:
                    found[path] = File(MISSING)
                # A line that gives the new name too is about the move.
                elif path in judged and (file := File(*judged[path])).new not in named:
                    found |= self._confirmed(path, file)
        return found

    def moves(self) -> dict[str, str]:
        """The new name of each file or folder that memory names and that has moved."""
        judged = ((path, File(*it)) for path, it in self._saved.get("files", {}).items())
        return {
            path: file.new
            for path, file in judged
            if file.state == MOVED and self._confirmed(path, file) == {path: file}
        }

    def _by_line(self, text: str, vanished: set[str]) -> Iterator[list[str]]:
        for line in text.splitlines():
            # A cheap test for a possible path. "file" catches Makefile and Dockerfile.
            if "/" in line or "." in line[:-1] or "\\" in line or "file" in line or vanished:
                yield subjects(line, self._project)

    def _confirmed(self, path: str, file: File) -> dict[str, File]:
        """A verdict as far as it still holds, since the checkout may have changed."""
        # A folder that has moved may be left on disk, with ignored files in it.
        is_leftover = self._here == self._checked and path in self._saved.get("leftovers", ())
        if self._exists(path) and not is_leftover:
            return {}
        return {path: file if self._here.branch == self._checked.branch else File(MISSING)}

    def _exists(self, path: str) -> bool:
        place = os.path.join(self._project.checkout_dir, path)
        return self.looked_for.setdefault(place, os.path.lexists(place))


def remarks(project: Project, hits: Iterable["Hit"]) -> list[str]:
    """The remark for each search result. If a check is due, the worker is asked for it."""
    verdicts = Verdicts(project)
    found = [
        ". ".join(filter(None, (_expired(hit), verdicts.remark(hit, hit.excerpt)))) for hit in hits
    ]
    if found and project.settings.enabled:
        request(project, thorough=True, force=verdicts.saw_change)
    return found


def _expired(hit: "Hit") -> str:
    from gitmem.formats.expiry import has_passed

    return f"Expired after {hit.expires}" if has_passed(hit.expires, time.time()) else ""


def _quoted(name: str) -> str:
    """A name from the repository, safe to stand on one of gitmem's own lines."""
    return '"' + clip(one_line(redact(name).text), 200).replace('"', "'") + '"'
