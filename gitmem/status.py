"""The state of a project's memory, with every problem that the user should know about."""

import os
from collections import Counter
from dataclasses import dataclass

from gitmem.errors import GitmemError
from gitmem.formats import names, shell
from gitmem.home import config, failures, queue, scopes, switches
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.recall import outcome
from gitmem.search import index
from gitmem.store.git import hiding, repository
from gitmem.store.history.cache import Commit, History
from gitmem.store.remote import remotes
from gitmem.store.write import followup, worktree


@dataclass(frozen=True)
class RootStatus:
    scope: str
    path: str
    exists: bool = False
    topics: int = 0
    daily: int = 0
    exchanges: int = 0
    bytes: int = 0
    last: Commit | None = None
    edited: tuple[str, ...] = ()  # outside gitmem; the next write commits them
    conflicts: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    sync: remotes.SyncState | None = None
    without_cues: int = 0  # topics


@dataclass(frozen=True)
class Status:
    project: str
    home: str
    enabled: bool
    capture: bool
    model: str
    classifier: str
    roots: tuple[RootStatus, ...]
    queued: dict[str, int]  # jobs, by kind
    problems: tuple[str, ...]
    failures: tuple[failures.Failure, ...]
    last_prompt: outcome.Recall | None
    has_own_switch: bool  # whether `enabled` is set for this project, whatever the default
    team: RootStatus | None = None  # if this checkout has a folder of team notes


def status(project: Project, thorough: bool = True) -> Status:
    problems = []
    try:
        switches.carry_over(project)
        settings = project.settings
        problems += [
            f"{project.home.config_path} sets {key!r}, which is no setting. Correct or remove it."
            for key in config.unknown_keys(project)
        ]
        problems += filter(None, [config.classifier_problem(settings)])
    except GitmemError as error:
        settings = None
        problems.append(str(error))
    roots = []
    for scope in scopes.WRITABLE:
        if project.is_global and scopes.BY_NAME[scope].of_project:
            continue
        try:
            roots.append(_root(project, project.root(scope), thorough))
        except (GitmemError, OSError) as error:
            problems.append(failures.describe(error))
    team = None
    try:
        team = _team(project, thorough)
    except (GitmemError, OSError) as error:
        problems.append(failures.describe(error))
    jobs = queue.waiting(project.home)
    waits = (f"A job ({job.kind}) of {job.project} waits. {job.waits}" for job in jobs if job.waits)
    problems += dict.fromkeys(waits)
    return Status(
        project.dir,
        project.home.dir,
        bool(settings and settings.enabled),
        bool(settings and settings.enabled and settings.enable_capture and not project.is_global),
        f"{settings.llm_provider} {settings.llm_model}".strip() if settings else "",
        settings.classifier if settings else "",
        tuple(roots),
        dict(Counter(job.kind for job in jobs)),
        tuple(problems),
        tuple(failures.recent(project.home)),
        outcome.last(project),
        bool(settings) and "enabled" in config.own_keys(project),
        team,
    )


def _team(project: Project, thorough: bool) -> RootStatus | None:
    root = project.team_root
    if project.is_global or not os.path.isdir(root.dir):
        return None
    if problem := project.team_problem():
        return RootStatus(root.scope, root.dir, problems=(problem,))
    unread = _unread(root) if thorough else {}
    topics, size = index.counts(root).topics, index.size(root)
    return RootStatus(root.scope, root.dir, True, topics, bytes=size, problems=_named(unread))


def _unread(root: Root) -> dict[str, str]:
    """For each file that is not read, or not all of it, the reason."""
    return index.problems(root) | {
        path: f"{path} is not read, since its name ends in capitals. Rename it to end in .md."
        for path in root.scan(".MD")
    }


def _named(by_path: dict[str, str]) -> tuple[str, ...]:
    return tuple(why if path in why else f"{path}: {why}" for path, why in by_path.items())


def _root(project: Project, root: Root, thorough: bool) -> RootStatus:
    if not os.path.isdir(root.dir):
        return RootStatus(root.scope, root.dir)
    edited, problems = _compare(root) if thorough else ((), [])
    if root.unfinished():
        problems.append("A write is unfinished. The next write or `gitmem flush` finishes it.")
    if followup.is_purging(root):
        problems.append("A purge is unfinished, so its text is still on disk. Run `gitmem flush`.")
    counts = index.counts(root)
    return RootStatus(
        root.scope,
        root.dir,
        True,
        counts.topics,
        counts.daily,
        counts.exchanges,
        index.size(root),
        next(iter(History(root).log(limit=1)), None),
        edited,
        tuple(sorted(map(names.topic_name, index.files(root, "conflict")))),
        tuple(problems),
        remotes.state(project, root),
        index.count_without_cues(root),
    )


def _compare(root: Root) -> tuple[tuple[str, ...], list[str]]:
    """Look at every file: which were edited outside gitmem, and what is wrong with any."""
    by_path, general = _unread(root), []
    edited: tuple[str, ...] = ()
    try:
        repository.check_writable(root)
        diffs, files = worktree.uncommitted(root)
        edited = tuple(diff.path for diff in diffs)
        by_path |= files.unreadable
        by_path |= {
            path: f"{path} holds a secret ({', '.join(kinds)}), which is kept out of Git and "
            "prompts. Take it out of the file."
            for path, kinds in files.secrets.items()
        }
    except GitmemError as error:
        general.append(str(error))
    if hiding.is_tracked_outside(root):
        general.append(
            "The project's own repository tracks these files too, so its checkouts change them "
            "and its commits publish them. To end that, run "
            f"`git rm -r --cached {shell.quote(root.dir)}` in the project's folder."
        )
    return edited, [*_named(by_path), *general]
