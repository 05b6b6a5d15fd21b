"""Following a rename in the code: the project's topics get the file's new name."""

import re
from collections.abc import Mapping
from dataclasses import replace

from gitmem.errors import NotFound
from gitmem.formats import mentions, names, pointers, project_paths, topic
from gitmem.formats.text import clip, ended_lines, lines, listing
from gitmem.home.project import Project
from gitmem.outdated.check import check
from gitmem.outdated.findings import missing_files
from gitmem.outdated.verdicts import MOVED, subject, subjects
from gitmem.store.history.cache import History
from gitmem.store.history.changes import Change
from gitmem.store.history.message import Actor
from gitmem.store.write.draft import Draft
from gitmem.store.write.topics import put_topic
from gitmem.store.write.transaction import transact


def follow(actor: Actor, path: str | None = None, *, dry_run: bool = False) -> Change:
    """Follow the move of `path` in one commit. By default, every move but this branch's own."""
    project, root = actor.project, actor.project.root("project")
    found = check(project)
    wanted = None if path is None else subject(path, project)
    moves = {
        old: file.new
        for old, file in found.files.items()
        if file.state == MOVED and (old == wanted or (path is None and not file.branch_only))
    }
    if not moves and (path is not None or found.problem):
        cause = found.problem or f"Git knows no new name for {clip(path or '', 100)!r}."
        raise NotFound(cause, "`gitmem review` lists the files that have moved.")
    candidates = [
        name
        for (holder, name), source in found.sources.items()
        if holder == root and names.kind(name) == "topic"
        if moves.keys() & {*source.declared, *source.named}
    ]

    def edit(draft: Draft) -> None:
        dates, changed = History(draft.root).changed_at(), []
        for name in sorted(candidates):
            before = draft.read(name) or ""
            if (after := _renamed_topic(before, name, moves, project)) != before:
                put_topic(draft, name, after)
                if name in dates:  # no fact is newer than it was
                    draft.keep_date(name, dates[name])
                changed.append(names.topic_name(name))
        for name, line in pointers.by_path(draft.read(names.INDEX)).items():
            if (pointer := pointers.parse_line(line)) and (
                summary := _renamed_line(pointer.summary, moves, project)
            ) != pointer.summary:
                line = pointers.render(pointer._replace(summary=summary))
                draft.write(names.INDEX, pointers.put(draft.read(names.INDEX), name, line))
                changed.append(names.topic_name(name))
        draft.subject = f"{listing(list(dict.fromkeys(changed)))} (renamed files)"

    change = transact(root, actor, "write", edit, dry_run=dry_run)
    if change.commits:
        check(project)
    left = tuple(
        f"The team's {project.team_root.locate(f'{it.topic}.md')} still names {it.path}. "
        f"gitmem only reads it, so change that to {it.new} and commit."
        for it in missing_files(project, found)
        if it.scope == "team" and it.path in moves
    )
    return replace(change, warnings=change.warnings + left)


def _renamed_topic(text: str, name: str, moves: Mapping[str, str], project: Project) -> str:
    if paths := topic.parse(text, name).paths:
        renamed = project_paths.parse([_renamed(path, moves, project) for path in paths])
        text = topic.with_keys(text, paths=renamed)
    rows = ended_lines(text)
    new = [
        row if topic.is_struck(row.rstrip()) else _renamed_line(row, moves, project) for row in rows
    ]
    if topic.parse("".join(new), name).front_matter_error:  # a new name may not suit YAML
        body = topic.front_matter_span(lines(text)).stop
        new[:body] = rows[:body]
    return "".join(new)


def _renamed_line(line: str, moves: Mapping[str, str], project: Project) -> str:
    """A line that gives the new name too is about the move, and stays."""
    named = subjects(line, project)
    due = {old: moves[old] for old in named if old in moves and moves[old] not in named}
    result, done = "", 0
    for start, stop in mentions.spans(line) if due else ():
        # `v1.0:src/a.py` names the file as it was then.
        if re.fullmatch(r"\w:", line[max(start - 2, 0) : start]):
            continue
        if start >= done and (new := _renamed(line[start:stop], due, project)) != line[start:stop]:
            result, done = result + line[done:start] + new, stop
    return result + line[done:]


def _renamed(written: str, moves: Mapping[str, str], project: Project) -> str:
    """A path as it was written, with the new name. The rest of a glob stays."""
    if (old := subject(written, project)) not in moves:
        return written
    plain = written.replace("\\", "/")
    # In an absolute path, the project's folder may hold the same letters.
    at = plain.rindex(old) if plain.startswith("/") or plain[1:2] == ":" else plain.index(old)
    return written[:at] + moves[old] + written[at + len(old) :]
