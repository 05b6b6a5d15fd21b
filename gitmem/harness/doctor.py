"""`gitmem doctor`: looks for what keeps memory from working, and says how to mend each thing."""

import itertools
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from gitmem import status, worker
from gitmem.errors import GitmemError
from gitmem.harness.install import known
from gitmem.harness.install.plan import Finding
from gitmem.harness.report import count
from gitmem.home import cache, discovery, failures, queue
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.llm.choose import choose
from gitmem.llm.endpoint import Endpoint
from gitmem.store import objects

_FIX = "Run `gitmem doctor --fix`."
# Work this far overdue, or a lock this old, is not merely in progress.
_STUCK_SECONDS = 120
_MAX_FOLDERS = 50_000
_NOT_SEARCHED = ("node_modules", "__pycache__", "site-packages")


def examine(project: Project) -> list[Finding]:
    """Every check's result. Nothing is changed but disposable caches."""
    # First, since the other checks rebuild an index if they stumble on its damage.
    indexes = [finding for root in project.roots() for finding in _index(project, root)]
    state = status.status(project)
    return [
        *(_problem("Settings", said) for said in state.problems),
        *_settings(project),
        *(finding for root in state.roots for finding in _root(project, root)),
        *indexes,
        *_unseen_roots(project),
        *_harnesses(Path(project.home.dir)),
        *_queue(project),
        *(_failure(project, failure) for failure in state.failures),
    ]


def mend(project: Project) -> tuple[list[Finding], list[Finding]]:
    """Make the safe repairs. Returns the problems that went, and all findings as they now are."""
    before = examine(project)
    # From the last up, so that the log is emptied before a repair can add to it.
    for finding in reversed(before):
        try:
            if finding.fix:
                finding.fix()
        except (GitmemError, OSError) as error:
            failures.record(project.home, "doctor", error)
    after = examine(project) if any(finding.fix for finding in before) else before
    left = {str(finding) for finding in after}
    return [finding for finding in before if finding.mend and str(finding) not in left], after


def _problem(subject: str, said: object) -> Finding:
    """A finding from an error's text, whose last sentence is the next step."""
    cause, dot, step = str(said).rpartition(". ")
    return Finding(subject, f"{cause}.", step) if dot else Finding(subject, step, "Mend that.")


def _settings(project: Project) -> Iterator[Finding]:
    try:
        settings = project.settings
    except GitmemError:
        return  # the status has named it
    switch = "on" if settings.enabled else "off; `gitmem enable` switches it on"
    yield Finding("Settings", f"For {project.dir}, memory is {switch}.")
    if settings.classifier != "rules" and not settings.llm_provider:
        step = "Set llm.provider, or run `gitmem config classifier rules`."
        yield Finding("Settings", f"The {settings.classifier} classifier has no model.", step)
    elif settings.classifier != "rules" and settings.llm_provider == "harness":
        yield Finding("Settings", "Only DSH lends its model at a prompt; elsewhere rules decide.")
    if isinstance(model := choose(settings, "", background=False), Endpoint):
        try:
            model.check()
        except GitmemError as error:
            yield _problem("Settings", error)
        name = settings.llm_api_key_env
        if name and not settings.llm_api_key and not os.environ.get(name):
            detail = "The variable that llm.api_key_env names is not set."
            yield Finding("Settings", detail, "Set it where you start the harness.")


def _root(project: Project, state: status.RootStatus) -> Iterator[Finding]:
    if not state.exists:
        return
    root, subject = project.root(state.scope), f"{state.scope.capitalize()} root"
    found = [_problem(subject, said) for said in state.problems]
    if root.unfinished():
        found = [finding for finding in found if "is unfinished" not in finding.detail]
        found.append(
            Finding(subject, "A write is unfinished.", _FIX, partial(worker.flush, project))
        )
    elif _is_stuck(lock := Path(root.git_dir, "index.lock")):
        step = "If no Git command is running there, delete it."
        found.append(Finding(subject, f"{lock} keeps gitmem from writing.", step))
    for copy in state.conflicts:
        step = "Run `gitmem resolve` on its topic."
        found.append(Finding(subject, f"{copy} is a conflict copy.", step))
    try:
        _read_history(root)
    except GitmemError as error:
        found.append(_problem(subject, error))
    yield from dict.fromkeys(found) or [Finding(subject, f"{root.dir} is sound.")]


def _read_history(root: Root) -> None:
    """Read every commit and every present file; a damaged one raises."""
    if head := root.head():
        with objects.opened(root) as store:
            list(store.ancestors(head))
            for blob in store.files(head).values():
                store.data(blob)


def _is_stuck(lock: Path) -> bool:
    try:
        return lock.stat().st_mtime < time.time() - _STUCK_SECONDS
    except OSError:
        return False


def _index(project: Project, root: Root) -> Iterator[Finding]:
    folder, subject = Path(root.cache_dir), f"{root.scope.capitalize()} index"
    if not os.path.isdir(root.dir):
        return
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        detail = f"{nearest} is not a writable folder, so each prompt has to index anew."
        yield Finding(subject, detail, "Make it one.")
        return
    damaged = [path for path in sorted(folder.glob("*.sqlite")) if not _is_whole(path)]
    for path in damaged:
        yield Finding(subject, f"{path} is damaged.", _FIX, partial(_rebuild, project, path))
    if not damaged:
        yield Finding(subject, "It is sound.")


def _is_whole(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path, timeout=60)) as db:
            return db.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]
    except sqlite3.DatabaseError:
        return False


def _rebuild(project: Project, path: Path) -> None:
    cache.drop(str(path))
    worker.refresh(project)


def _unseen_roots(project: Project) -> Iterator[Finding]:
    """The older plugins kept a root in whichever folder a session was started in."""
    if project.is_global:
        return
    seen = {root.dir for root in project.roots()}
    for top in (project.dir, *_worktrees(project)):
        for folder in itertools.islice(_folders_with_roots(top), _MAX_FOLDERS):
            for scope in discovery.ROOT_FOLDERS if folder else ():
                root = Path(discovery.root_dir(folder, scope))
                if os.path.realpath(root) not in seen and root.is_dir():
                    yield from _unseen(root, in_use=top == project.dir and (root / ".git").exists())


def _unseen(root: Path, *, in_use: bool) -> Iterator[Finding]:
    if in_use:
        yield Finding("Other roots", f"{root} serves the sessions started in its own folder.")
        return
    source = root / "memory.json" if (root / "memory.json").exists() else root
    if source != root or any(root.rglob("*.md")):
        step = f'Run `gitmem import "{source}"`, then delete the folder.'
        yield Finding("Other roots", f"This project does not see {root}.", step)


def _folders_with_roots(top: str) -> Iterator[str]:
    """Each folder under `top`: its path if it has a `.dsh`, else "", so that all are counted."""
    for folder, subfolders, files in os.walk(top):
        if folder != top and ".git" in (*subfolders, *files):
            subfolders.clear()  # a project of its own, or a worktree that is searched by itself
        yield folder if ".dsh" in subfolders else ""
        subfolders[:] = sorted(n for n in subfolders if n[0] != "." and n not in _NOT_SEARCHED)


def _worktrees(project: Project) -> list[str]:
    if discovery.top_level(project.dir) != project.dir:
        return []
    links = sorted(Path(discovery.common_dir(project.dir)).glob("worktrees/*/gitdir"))
    return [str((link.parent / os.fsdecode(link.read_bytes()).strip()).parent) for link in links]


def _harnesses(home: Path) -> Iterator[Finding]:
    wired = False
    for name, installer in known.INSTALLERS.items():
        try:
            if installer.uninstall().changes:
                wired = True
                yield from installer.check(home)
            elif installer.present():
                detail = f"gitmem is not installed there; `gitmem install {name}` sets it up."
                yield Finding(installer.TITLE, detail)
        except GitmemError as error:
            yield _problem(installer.TITLE, error)
    if not wired:
        yield Finding("Harnesses", "No harness uses gitmem yet.")


def _queue(project: Project) -> Iterator[Finding]:
    overdue = time.time() - _STUCK_SECONDS
    stuck = [j for j in queue.waiting(project.home) if j.runner == "worker" and j.due < overdue]
    if stuck:
        detail = f"{count(len(stuck), 'job')} should have been done by now."
        yield Finding("Queue", detail, _FIX, partial(worker.drain, project.home))


def _failure(project: Project, failure: failures.Failure) -> Finding:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(failure.time))
    step = "Once it is dealt with, `gitmem doctor --fix` takes it off this list."
    detail = f"{when}, {failure.where}: {failure.message}"
    return Finding("Failure", detail, step, partial(failures.clear, project.home))
