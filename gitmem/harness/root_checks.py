"""Checks on where a project's roots are stored. They run in `doctor` and at a session's start."""

import os
from collections.abc import Callable, Iterator
from functools import partial

from gitmem.formats import shell
from gitmem.harness import shipping
from gitmem.home import discovery, disk, placement, scopes, vanished
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.quick_typing import NamedTuple
from gitmem.store.git import hiding

_RELOCATE = "Run `gitmem relocate` to move this project's memory to gitmem's home."
_FIX = "`gitmem doctor --fix`"


class Problem(NamedTuple):
    key: str  # identifies the problem, so that the user is told only once
    detail: str
    mend: str
    fix: Callable[[], object] | None = None


def problems(project: Project) -> list[Problem]:
    roots = [root for root in project.roots() if root.owner]
    present = [root for root in roots if os.path.isdir(root.dir)]
    found = [*_vanished(project, roots), *_left_by_relocation(project, roots)]
    for tool in dict.fromkeys(tool for root in present for tool in shipping.tools(root)):
        folder = os.path.join(project.dir, ".dsh")
        detail = f"Memory lies in {folder}, where {shipping.EFFECTS[tool]}."
        found.append(Problem(tool, detail, _RELOCATE))
    for root in filter(shipping.npm_takes, present):
        detail = f"`npm pack` would take {root.dir}, since .dsh/.gitignore does not name it."
        found.append(
            Problem(f"npm {root.scope}", detail, f"Run {_FIX}.", partial(hiding.hide, root))
        )
    return found


def notice(project: Project) -> str:
    """The problems that the user has not been told of yet, or ""."""
    project.note_folder()
    # An older gitmem may have created these roots, and `git clean -x` deletes `.dsh/.gitignore`.
    for root in project.roots():
        if root.owner and root.head():
            vanished.note(root)
            hiding.hide(root)
    found, path = problems(project), project.state("told.json")
    told = disk.load_json(path).get("problems", [])
    # A fixed problem is forgotten, so that the user is told again if it comes back.
    if (keys := [problem.key for problem in found]) != told:
        disk.save_json(path, {"problems": keys}, durable=False)
    by_mend: dict[str, list[str]] = {}
    for problem in found:
        if problem.key not in told:
            by_mend.setdefault(problem.mend, []).append(problem.detail)
    return " ".join(f"gitmem: {' '.join(details)} {mend}" for mend, details in by_mend.items())


def _vanished(project: Project, roots: list[Root]) -> Iterator[Problem]:
    for root in roots:
        if not (state := vanished.state(root)):
            continue
        key = f"vanished {root.scope}"
        detail = f"{root.dir} has vanished, with this project's {scopes.BY_NAME[root.scope].holds}."
        if os.path.exists(project.home.state("remotes", f"{root.key}-{root.scope}.json")):
            if state == vanished.GONE:
                yield Problem(key, detail, "Run `gitmem sync` to get back what was synced.")
            continue
        if state == vanished.RESTARTED:
            detail += " The one that is there now was started afterwards."
        backup = "It had no remote, so only a backup can bring it back."
        if root.in_home:
            mend = f"{backup} Run {_FIX} to go on without it."
            yield Problem(key, detail, mend, partial(vanished.accept, root))
        else:
            mend = f"{backup} Run `gitmem relocate` to keep memory out of `git clean`'s reach."
            yield Problem(key, detail, mend)


def _left_by_relocation(project: Project, roots: list[Root]) -> Iterator[Problem]:
    entry = placement.load(project.home.dir).get(project.dir)
    moving = [root for root in roots if entry and root.scope in entry.unfinished]
    if moving:
        detail = "A relocation was interrupted, so a second copy of the memory may be left."
        mend = "Repeat `gitmem relocate`, with `--to project` if that is where it should be."
        yield Problem("unfinished", detail, mend)
    # gitmem 0.1.0 and the older plugins go on writing in the project after a relocation.
    for root in roots:
        has_moved = root.in_home and root not in moving
        if has_moved and placement.lies_in_project(project.dir, root.scope):
            folder = discovery.root_dir(project.dir, root.scope)
            detail = f"{folder} is not read, since this project's memory is in the home."
            mend = f"Run `gitmem import {shell.quote(folder)}`, then delete that folder."
            yield Problem(f"unused {root.scope}", detail, mend)
