"""`gitmem doctor`: finds what keeps memory from working, and says how to fix each problem."""

import itertools
import os
import time
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from gitmem import status, worker
from gitmem.errors import GitmemError
from gitmem.formats import shell, times
from gitmem.formats.text import counted
from gitmem.harness import registry, root_checks
from gitmem.harness.doctor import storage
from gitmem.harness.doctor.storage import FIX
from gitmem.harness.install.plan import Finding
from gitmem.home import cache, discovery, failures, placement, queue
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.llm.choose import choose
from gitmem.llm.endpoint import Endpoint
from gitmem.store.git import advice

# A job that is this far overdue counts as stuck.
_STUCK_SECONDS = 120
_NO_ADVICE = "Fix that."
_MAX_FOLDERS = 50_000
_NOT_SEARCHED = ("node_modules", "__pycache__", "site-packages")


def examine(project: Project) -> list[Finding]:
    """Every check's result. Nothing is changed but disposable caches."""
    if error := cache.sqlite_fault():
        return [_problem("SQLite", error), *_settings(project)]
    # The caches come first, because the other checks silently rebuild a damaged one.
    caches = [found for root in project.roots() for found in storage.check_caches(project, root)]
    stored = {root: list(_check_storage(project, root)) for root in project.roots()}
    state = status.status(project)
    damage = [finding for findings in stored.values() for finding in findings]
    return [
        *_from_status("Settings", state.problems, damage),
        *_settings(project),
        *storage.check_home(project),
        *(finding for root in stored for finding in _root(project, root, state, stored[root])),
        *caches,
        *(Finding("Roots", it.detail, it.mend, it.fix) for it in root_checks.problems(project)),
        *_unseen_roots(project),
        *_harnesses(project),
        *_queue(project),
        *(_failure(project, failure) for failure in state.failures),
    ]


def mend(project: Project) -> tuple[list[Finding], list[Finding]]:
    """Make the safe repairs. Returns the problems that were fixed, and the new findings."""
    before = examine(project)
    # In reverse order, so that the log is emptied before a repair can add to it.
    for fix in dict.fromkeys(finding.fix for finding in reversed(before) if finding.fix):
        with failures.recording(project.home, "doctor", GitmemError, OSError):
            fix()
    after = examine(project) if any(finding.fix for finding in before) else before
    left = {str(finding) for finding in after}
    return [finding for finding in before if finding.mend and str(finding) not in left], after


def _problem(subject: str, error: GitmemError) -> Finding:
    return Finding(subject, error.cause, error.next_step or _NO_ADVICE)


def _from_status(subject: str, problems: Iterable[str], stored: list[Finding]) -> Iterator[Finding]:
    """The problems in `gitmem status`, except those that are symptoms of damage in `stored`."""
    is_damaged = any(finding.fix for finding in stored)
    for problem in problems:
        if not (is_damaged and advice.DOCTOR_FIX in problem):
            # The status gives each problem as one string, whose last sentence is the next step.
            cause, dot, step = problem.rpartition(". ")
            yield Finding(subject, f"{cause}.", step) if dot else Finding(subject, step, _NO_ADVICE)


def _settings(project: Project) -> Iterator[Finding]:
    try:
        settings = project.settings
    except GitmemError:
        return  # the status reports it
    if settings.enabled:
        yield Finding("Settings", f"Memory is on for {project.dir}.")
    else:
        detail = f"Memory is off for {project.dir}. `gitmem enable` switches it on."
        yield Finding("Settings", detail, is_note=True)
    if settings.classifier != "rules" and settings.llm_provider == "harness":
        titles = registry.with_own_model("classifier")
        yield Finding("Settings", f"The classifier uses rules, except in {titles}.", is_note=True)
    if isinstance(model := choose(settings), Endpoint):
        try:
            model.check()
        except GitmemError as error:
            yield _problem("Settings", error)
        name = settings.llm_api_key_env
        if name and not settings.llm_api_key and not os.environ.get(name):
            detail = "The variable that llm.api_key_env names is not set."
            yield Finding("Settings", detail, "Set it where you start the harness.")


def _check_storage(project: Project, root: Root) -> Iterator[Finding]:
    try:
        yield from storage.check_root(project, root)
    except GitmemError as error:
        yield _problem(storage.subject_of(root), error)
    except OSError as error:
        detail = f"{error.filename or root.dir} cannot be read: {error.strerror}."
        yield Finding(storage.subject_of(root), detail, "Check its owner and permissions.")


def _root(
    project: Project, root: Root, overall: status.Status, stored: list[Finding]
) -> Iterator[Finding]:
    """What is wrong with how a root is stored, then what its status says."""
    state = next((each for each in overall.roots if each.scope == root.scope), None)
    if state is None or not state.exists:
        yield from stored
        return
    subject = storage.subject_of(root)
    found = list(_from_status(subject, state.problems, stored))
    if root.unfinished():
        found = [finding for finding in found if "is unfinished" not in finding.detail]
        found.append(
            Finding(subject, "A write is unfinished.", FIX, partial(worker.flush, project))
        )
    for copy in state.conflicts:
        step = "Run `gitmem resolve` on its topic."
        found.append(Finding(subject, f"{copy} is a conflict copy.", step))
    # The damage comes last, so that `mend` repairs it first.
    yield from dict.fromkeys([*found, *stored]) or [Finding(subject, f"No damage in {root.dir}.")]


def _unseen_roots(project: Project) -> Iterator[Finding]:
    """The older plugins kept a root in whichever folder a session was started in."""
    if project.is_global:
        return
    seen = {root.dir for root in project.roots()}
    # `root_checks` reports a root that was left in the project after a relocation.
    scopes = (s for s in discovery.ROOT_FOLDERS if placement.lies_in_project(project.dir, s))
    seen |= {discovery.root_dir(project.dir, scope) for scope in scopes}
    for top in (project.dir, *_worktrees(project)):
        for folder, subfolders in itertools.islice(_walk(top), _MAX_FOLDERS):
            for scope in discovery.ROOT_FOLDERS if ".dsh" in subfolders else ():
                root = Path(discovery.root_dir(folder, scope))
                if os.path.realpath(root) not in seen and root.is_dir():
                    yield from _unseen(root, in_use=top == project.dir and (root / ".git").exists())


def _unseen(root: Path, *, in_use: bool) -> Iterator[Finding]:
    if in_use:
        detail = f"{root} is a separate memory, for sessions started in that subfolder."
        yield Finding("Other roots", detail, is_note=True)
        return
    source = root / "memory.json" if (root / "memory.json").exists() else root
    if source != root or any(root.rglob("*.md")):
        step = f"Run `gitmem import {shell.quote(str(source))}`, then delete the folder."
        yield Finding("Other roots", f"This project does not see {root}.", step)


def _walk(top: str) -> Iterator[tuple[str, list[str]]]:
    """The folders of one checkout, each with the names of its subfolders."""
    for folder, subfolders, files in os.walk(top):
        if folder != top and ".git" in (*subfolders, *files):
            subfolders.clear()  # a project of its own, or a worktree that is searched by itself
        yield folder, subfolders
        subfolders[:] = sorted(n for n in subfolders if n[0] != "." and n not in _NOT_SEARCHED)


def _worktrees(project: Project) -> list[str]:
    if discovery.top_level(project.dir) != project.dir:
        return []
    links = sorted(Path(discovery.common_dir(project.dir)).glob("worktrees/*/gitdir"))
    return [str((link.parent / os.fsdecode(link.read_bytes()).strip()).parent) for link in links]


def _harnesses(project: Project) -> Iterator[Finding]:
    is_installed = False
    for name in registry.NAMES:
        title, installer = registry.adapter(name).title, registry.installer(name)
        try:
            if installer.uninstall().changes:
                is_installed = True
                yield from installer.check(Path(project.home.dir), Path(project.checkout_dir))
                if _borrows_models(project) and (warning := registry.lends_no_model(name)):
                    yield Finding(title, warning, is_note=True)
            elif installer.present():
                detail = f"gitmem is not installed there; `gitmem install {name}` sets it up."
                yield Finding(title, detail, is_note=True)
        except GitmemError as error:
            yield _problem(title, error)
    if not is_installed:
        yield Finding(
            "Harnesses", "No harness uses gitmem yet. Run `gitmem install`.", is_note=True
        )


def _borrows_models(project: Project) -> bool:
    try:
        return project.settings.llm_provider == "harness" and project.settings.enable_extraction
    except GitmemError:
        return False  # the status reports it


def _queue(project: Project) -> Iterator[Finding]:
    overdue = time.time() - _STUCK_SECONDS
    stuck = [
        job
        for job in queue.waiting(project.home)
        if job.runner == "worker" and job.due < overdue and not job.waits
    ]
    if stuck:
        detail = f"{counted(len(stuck), 'job')} should have been done by now."
        yield Finding("Queue", detail, FIX, partial(worker.drain, project.home))


def _failure(project: Project, failure: failures.Failure) -> Finding:
    when = times.local(failure.time).strftime("%Y-%m-%d %H:%M")
    step = "Once it is dealt with, `gitmem doctor --fix` takes it off this list."
    detail = f"{when}, {failure.where}: {failure.message}"
    return Finding("Failure", detail, step, partial(failures.clear, project.home))
