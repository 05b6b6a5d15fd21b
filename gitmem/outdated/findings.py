"""What a review lists as left behind by the code, each item with the command that mends it."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from gitmem.formats import names, shell, topic
from gitmem.formats.private import without_private
from gitmem.formats.redact import redact
from gitmem.home.checkout import Position
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.outdated.check import Checked
from gitmem.outdated.verdicts import ABANDONED, GONE, MOVED, UNMERGED, subjects

_MOST_QUESTIONS = 100


@dataclass(frozen=True)
class MissingFile:
    """A topic names a file that has gone or, if `new` is not empty, moved."""

    scope: str
    topic: str
    path: str
    new: str
    branch_only: bool  # the main branch still has it under the old name
    command: str


@dataclass(frozen=True)
class Unmerged:
    """An exchange, or a topic's line, from a branch whose work is not merged."""

    branch: str
    deleted: bool
    scope: str
    id: str
    text: str
    command: str


def missing_files(project: Project, found: Checked) -> Iterator[MissingFile]:
    for (root, path), source in sorted(found.sources.items(), key=lambda item: item[0]):
        is_topic = root.holds_notes and names.kind(path) == "topic"
        if not is_topic or found.files.keys().isdisjoint((*source.declared, *source.named)):
            continue
        rows = without_private(topic.standing(root.read(path) or "")).split("\n")
        due = {
            old: file
            for named in (source.declared, *(subjects(row, project) for row in rows))
            for old in named
            if (file := found.files.get(old)) and file.new not in named
            if file.state == MOVED or (file.state == GONE and not file.branch_only)
        }
        for old, file in due.items():
            command = edit_command(root, path)
            if file.new and not root.is_team:
                command = f"gitmem review --follow={shell.quote(old)}"
            name = names.topic_name(path)
            yield MissingFile(root.scope, name, old, file.new, file.branch_only, command)


def unmerged(found: Checked, questions: Mapping[str, str]) -> list[Unmerged]:
    """Grouped by branch. `questions` gives an exchange's question by its id."""
    items = [
        Unmerged(branch, True, "project", names.topic_name(path), line, _edit_own(path))
        for path, lines in found.learned.items()
        for line, branch in lines
    ]
    exchanges = {
        name: (when, redact(branch).text, state)
        for source in found.sources.values()
        for name, branch, commit, when in source.exchanges
        if (state := found.branches.get(Position(branch, commit))) in (UNMERGED, ABANDONED)
    }
    for rank, name in enumerate(sorted(exchanges, key=exchanges.__getitem__, reverse=True)):
        _, branch, state = exchanges[name]
        text = questions[name] if rank < _MOST_QUESTIONS else ""
        command = f"gitmem forget {shell.quote(f'archive:{name}')}"
        items.append(Unmerged(branch, state == ABANDONED, "archive", name, text, command))
    return sorted(items, key=lambda item: (not item.deleted, item.branch))


def edit_command(root: Root, path: str) -> str:
    if root.is_team:
        return f"{shell.editor()} {shell.quote(os.path.join(root.dir, path))}"
    return _edit_own(path)


def _edit_own(path: str) -> str:
    return shell.about_topic("edit", names.topic_name(path))
