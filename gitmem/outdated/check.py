"""The slow check of a project's memory against its code, which saves the verdicts."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from gitmem.errors import GitmemError, InvalidInput
from gitmem.formats import conversation, names, topic
from gitmem.formats.private import without_private
from gitmem.home import failures, sessions
from gitmem.home.checkout import Position
from gitmem.home.code_git import CodeGit, GitFailed, GitUnavailable
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.outdated import branches, files, verdicts
from gitmem.outdated.history import CodeHistory, Memo
from gitmem.outdated.verdicts import ABANDONED, File
from gitmem.store.history import versions
from gitmem.store.history.cache import History

# Reading memory gets this long, and so does Git. The next check does what is left.
_SECONDS = 10.0
_MOST_CONVERSATIONS = 1000
_MOST_WATCHED = 40
_DAY = 86400


class Source(NamedTuple):
    """What one file of memory has to do with the code."""

    declared: list[str]  # its `paths`
    named: list[str]  # in its text
    exchanges: list[tuple[str, str, str, float]]  # each one's id, branch, commit and time


class Checked(NamedTuple):
    """`learned` has, by topic, each line that was saved on an abandoned branch, and that branch."""

    sources: dict[tuple[Root, str], Source]
    files: dict[str, File]
    branches: dict[Position, str]
    learned: dict[str, list[tuple[str, str]]]
    problem: str = ""  # why the check is incomplete


def run_job(project: Project, payload: dict[str, Any], hosted: object = None) -> None:
    """Job `outdated`. A job's project is the main checkout, so the payload names the worktree."""
    folder = payload.get("checkout", project.dir)
    if not (os.path.isdir(folder) and project.settings.enabled):
        return
    problem = check(Project(folder, project.home, project.overrides)).problem
    where = f"checking {folder}"
    # gitmem works without the `git` program, so lacking it is no failure.
    if problem and shutil.which("git"):
        failures.record(project.home, where, f"{problem} Outdated memory may lack its label.")
    else:
        failures.resolve(project.home, where, ())


def check(project: Project) -> Checked:
    """Check the project's present checkout, and save the verdicts for the hooks."""
    found = Checked({}, {}, {}, {})
    if not (stamp := verdicts.stamp(project)):
        for part in sessions.CHECK_PARTS:
            sessions.drop(project, project.checkout_dir, part)
        return found
    roots = [root for root in project.readable() if not root.is_global]
    heads = [root.head() for root in roots]
    memo = Memo(dict(verdicts.load(project, sessions.MEMO_PART)))
    found.sources.update(_sources(project, roots, memo))
    code = CodeHistory(CodeGit(project.checkout_dir, _SECONDS), Position(*stamp[:2]), memo)
    mains = list(verdicts.USUAL_MAINS)
    try:
        mains = code.mains
        paths = {path for it in found.sources.values() for path in (*it.declared, *it.named)}
        found.files.update(files.judge(code, paths))
        _judge_branches(project, code, found)
    except (GitFailed, GitUnavailable) as error:
        found = found._replace(problem=str(error))
    # A purge may have come meanwhile, and its text must not be saved again.
    if heads == [root.head() for root in roots]:
        saved = _for_hooks(project, found) | {"position": code.here, "mains": mains}
        answers = memo.earlier | memo.used if found.problem else memo.used
        with suppress(OSError):  # on a full disk, the caller still gets what was found
            sessions.save(project, project.checkout_dir, sessions.MEMO_PART, answers)
            _save_verdicts(project, saved)
            sessions.save(project, project.checkout_dir, sessions.STAMP_PART, {"stamp": stamp})
    return found


def _save_verdicts(project: Project, found: dict[str, Any]) -> None:
    """A new file outdates the file hook's table, so the same verdicts are saved only daily."""
    found = found | {"day": time.time() // _DAY}  # state that is not written expires
    if json.loads(json.dumps(found)) != verdicts.load(project, sessions.VERDICTS_PART):
        sessions.save(project, project.checkout_dir, sessions.VERDICTS_PART, found)


def _sources(
    project: Project, roots: list[Root], memo: Memo
) -> Iterator[tuple[tuple[Root, str], Source]]:
    deadline = time.monotonic() + _SECONDS
    for root in sorted(roots, key=lambda root: root.holds_conversations):
        # Newest first: a conversation's path starts with YYYY-MM.
        listed = sorted(
            root.scan().items(), key=lambda it: (it[0][:7], it[1].st_mtime), reverse=True
        )
        for path, status in listed[: _MOST_CONVERSATIONS if root.holds_conversations else None]:
            key = f"file {root.scope} {status.st_mtime_ns} {status.st_size} {path}"
            if "/." not in f"/{path}" and (key in memo.earlier or time.monotonic() < deadline):
                with suppress(InvalidInput):  # `status` names a file that cannot be read
                    yield (root, path), Source(*memo.get(key, partial(_read, project, root, path)))


def _read(project: Project, root: Root, path: str) -> Source:
    text = root.read(path) or ""
    if root.holds_notes:
        text = without_private(topic.standing(text))
        paths = topic.parse(text, path).paths if topic.has_key(text, "paths") else ()
        declared = [found for each in paths if (found := verdicts.subject(each, project))]
        return Source(declared, verdicts.subjects(text, project), [])
    exchanges = conversation.parse(text).exchanges
    named = verdicts.subjects("\n".join(f"{it.question}\n{it.answer}" for it in exchanges), project)
    return Source([], named, [(it.id, it.branch, it.commit, it.time) for it in exchanges])


def _judge_branches(project: Project, code: CodeHistory, found: Checked) -> None:
    # The project's root is left out if it cannot be used, and then has no commits to offer.
    root = project.roots("both")[-1]
    commits = [] if root.is_global else History(root).log(ops=("write", "extract"))
    used = [(commit.time, Position(*it[:2])) for commit in commits for it in commit.code]
    for source in found.sources.values():
        used += [(when, Position(branch, commit)) for _, branch, commit, when in source.exchanges]
    found.branches.update(branches.judge(code, {position: when for when, position in sorted(used)}))
    abandoned = {position for position, state in found.branches.items() if state == ABANDONED}
    version = f"{root.head()} {sorted(map(str, abandoned))}"
    written = {
        path
        for commit in commits
        for path in commit.paths
        if any(it[:2] in abandoned for it in commit.code) and names.kind(path) == "topic"
    }
    for path in sorted({versions.present([root], (root, each))[1] for each in written}):
        find = partial(_learned_at, root, path, abandoned)
        if lines := code.memo.get(f"learned {path} {version}", find):
            found.learned[path] = lines


def _learned_at(root: Root, path: str, positions: set[Position]) -> list[tuple[str, str]]:
    """A topic's lines that were written at one of these positions, each with its branch."""
    from gitmem.store.history.blame import blame

    try:
        lines = blame(root, path)
    except GitmemError:  # it has since been forgotten
        return []
    text = "\n".join(line.text for line in lines)
    facts = set(topic.parse(without_private(topic.standing(text)), path).body.split("\n"))
    return [
        (line.text.strip(), then.branch)
        for line in lines
        if line.commit and (then := line.commit.position(line.exchange)) in positions
        if line.text in facts and line.text.strip() and not line.text.startswith("#")
    ]


def _for_hooks(project: Project, found: Checked) -> dict[str, Any]:
    def exists(path: str) -> bool:
        return os.path.lexists(os.path.join(project.checkout_dir, path))

    topics = {}
    for (root, path), source in found.sources.items():
        if root.holds_notes and names.kind(path) == "topic":
            named = dict.fromkeys((*source.declared, *source.named))
            present = [each for each in named if each not in found.files and exists(each)]
            if source.declared or present:
                key = verdicts.topic_key(root.scope, path)
                topics[key] = source.declared, present[:_MOST_WATCHED]
    return {
        "files": found.files,
        "leftovers": list(filter(exists, found.files)),
        "topics": topics,
        "branches": {verdicts.position_key(it): state for it, state in found.branches.items()},
        "learned": {verdicts.topic_key("project", it): rows for it, rows in found.learned.items()},
    }
