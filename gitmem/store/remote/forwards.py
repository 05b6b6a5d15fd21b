"""Forwards: branches that redirect from a project's expected branch to its actual one.

The forward's name holds both ends, so listing the remote's branches finds it. Its commit is empty.
"""

from collections.abc import Collection

from dulwich.objects import Commit, Tree

from gitmem.store.git.objects import Objects, nearest_first
from gitmem.store.remote import branches
from gitmem.store.remote.transport import Transport

_NOTES = branches.prefix("project")


def resolve(branch: str, scope: str, on_remote: Collection[str]) -> str:
    """Follow any forwards from `branch`. An archive uses the forwards of its project's notes."""

    def targets(name: str) -> list[str]:
        start = _forward_prefix(name)
        return sorted(_NOTES + it.removeprefix(start) for it in on_remote if it.startswith(start))

    if branch in on_remote:
        return branch
    reached = nearest_first(targets, [branches.counterpart(branch, "project")])
    return next((branches.counterpart(it, scope) for it in reached if it in on_remote), branch)


def leave(transport: Transport, scratch: Objects, source: str, target: str) -> None:
    """Push a forward from `source` to `target`, if both are branches of projects' notes."""
    if not (source.startswith(_NOTES) and target.startswith(_NOTES)):
        return
    name = _forward_prefix(source) + target.removeprefix(_NOTES)
    if name not in transport.branches():
        transport.push(name, None, _empty_commit(scratch), set())


def _forward_prefix(source: str) -> str:
    return f"{branches.PREFIX}forward/{branches.digest(source)[:12]}/"


def _empty_commit(scratch: Objects) -> str:
    """The same on every machine, so that two can push the same forward at once."""
    commit = Commit()
    commit.tree = (tree := Tree()).id
    commit.author = commit.committer = b"gitmem <gitmem@localhost>"
    commit.author_time = commit.commit_time = commit.author_timezone = commit.commit_timezone = 0
    commit.message = b"forward: this branch's name says where a project's memory is\n"
    scratch.add(tree)
    return scratch.add(commit)
