"""Copying a topic to the team's folder: the one write outside a root, for the user to commit."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from gitmem.errors import Conflict, GitmemError, InvalidInput, Outdated
from gitmem.formats import expiry, names, text, topic
from gitmem.formats.private import without_private
from gitmem.formats.redact import redact
from gitmem.home import discovery, disk
from gitmem.home.code_git import CodeGit
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.store.history import changes
from gitmem.store.history.changes import Diff
from gitmem.store.write import topics

# The digest of what this machine last shared, by a digest of its path, so that no name is kept.
_LAST_SHARED = "shared.json"
_GIT_SECONDS = 10


@dataclass(frozen=True)
class Shared:
    """What `share` did or would do. `diff` is None if the team has this text already."""

    topic: str
    path: str  # the team's file
    diff: Diff | None
    overwrites: bool  # whether it replaces a version that was not shared from here
    left_out: tuple[str, ...]
    warnings: tuple[str, ...]
    seen: str  # the two versions in `diff`, for a later call to insist on
    dry_run: bool


def share(
    project: Project, source: Root, name: str, *, force: bool, dry_run: bool, seen: str | None
) -> Shared:
    """Only with `force` does it replace a version that someone else may have written."""
    [team] = project.readable("team")
    if not os.path.isdir(project.checkout_dir):
        raise InvalidInput(f"{project.checkout_dir} is gone.", "Run this in a clone of it.")
    own = _own_path(project, source, name)
    content, left_out = for_team(source.read(own) or "")
    if not topic.parse(content, own).body.strip():
        raise InvalidInput(
            f"Nothing is left of {name!r} without its private and struck text.",
            "Write what the team should know first.",
        )
    path = find(team, own) or names.topic_path(own)
    place, before = team.locate(path), team.read(path)
    versions = f"{changes.version(source.scope, own, content)} "
    versions += changes.version(team.scope, path, before)
    if seen is not None and seen != versions:
        raise Outdated(f"{path} was changed meanwhile.", "Look at it again, then share.")
    last, key = disk.load_json(project.state(_LAST_SHARED)), disk.key(path)
    is_changed = before is None or _digest(before) != _digest(content)
    overwrites = is_changed and before is not None and last.get(key) != _digest(before)
    if overwrites and not (force or dry_run):
        raise Conflict(
            f"The team has another version of {name!r}, which may hold a teammate's edits.",
            "See what you would replace with --dry-run; --force replaces it.",
        )
    warnings = tuple(_warnings(project, team, path, content))
    if set(left_out) - {"secrets"} and topic.parse(content, path).cues:
        warnings += ("Its cues are shared too. Check that none gives away what was left out.",)
    if not dry_run:
        if is_changed:
            disk.replace(place, content.encode())
        project.remember()
        disk.save_json(project.state(_LAST_SHARED), last | {key: _digest(content)})
    diff = Diff(team.scope, path, before and redact(before).text, content) if is_changed else None
    name = names.topic_name(path)
    return Shared(name, place, diff, overwrites, left_out, warnings, versions, dry_run)


def for_team(content: str) -> tuple[str, tuple[str, ...]]:
    """A topic as it may be shared, and what kinds of text were taken out of it."""
    public = without_private(content)
    redacted = redact(public)
    standing = topic.standing(redacted.text)
    # Removing a line can bring a secret next to its name.
    final = redact(standing)
    taken = {
        "secrets": redacted.kinds or final.kinds,
        "private text": public != content,
        "struck lines": standing != redacted.text,
    }
    return final.text, tuple(kind for kind, was_taken in taken.items() if was_taken)


def find(team: Root, name: str) -> str | None:
    """The path of the team's topic of this name. Teammates' systems may ignore letter case."""
    paths, wanted = team.scan(), names.fold(names.file_path(name))
    alike = (path for path in paths if names.fold(path) == wanted)
    path = names.existing(name, paths) or next(alike, None)
    return path if path and names.kind(path) == "topic" else None


def refuse_team_note(project: Project, name: str) -> None:
    """Raise InvalidInput if only the team has this topic, which a caller means to change."""
    for team in project.team():
        path = find(team, name)
        if path and not any(names.existing(name, it.scan()) for it in project.roots("both")):
            raise InvalidInput(
                f"{name!r} is a team note, which gitmem only reads.",
                f"Its history is in the project's Git: change {os.path.join(team.dir, path)} and "
                "commit it, or write a topic of your own.",
            )


def remarks(project: Project, diffs: tuple[Diff, ...]) -> Iterator[str]:
    """For each changed topic that the team has too, a reminder that the team's copy stays."""
    for team in project.team():
        for diff in diffs:
            with suppress(InvalidInput):  # `status` names a team note that cannot be read
                if not (path := find(team, diff.path)):
                    continue
                if diff.after is None:
                    yield f"The team's copy stays: {team.locate(path)}."
                elif _disagree(diff.after, team.read(path) or "", path):
                    yield (
                        f"The team's {path} says something else, so both are injected. "
                        "`gitmem share` gives the team this version."
                    )


def _disagree(own: str, theirs: str, path: str) -> bool:
    """Whether two versions differ, and neither has expired."""
    days = (topic.parse(text, path).expires for text in (own, theirs))
    is_over = any(expiry.has_passed(day, time.time()) for day in days)
    return not is_over and _words(own) != _words(theirs)


def _own_path(project: Project, source: Root, name: str) -> str:
    paths = source.scan()
    path = names.existing(name, paths)
    if (kind := names.kind(path or names.file_path(name))) != "topic":
        what = {"daily": "A daily log", "conflict": "A conflict copy"}.get(kind, f"The {kind}")
        raise InvalidInput(
            f"{what} cannot be shared.", "Write what the team should know as a topic."
        )
    if path is None:
        raise topics.not_found(project, source, name, paths)
    if redact(path).kinds:
        raise InvalidInput("The topic's name looks like a secret.", "Rename it: `gitmem move`.")
    return path


def _warnings(project: Project, team: Root, path: str, content: str) -> Iterator[str]:
    if not (top := discovery.top_level(project.checkout_dir)):
        yield "This project is not in Git, so no clone will bring the note to a teammate."
    elif rule := _ignoring_rule(project, team.locate(path)):
        yield (
            f"Git ignores this file by the rule {rule}, so it will not be committed. "
            "Change that rule, or use `git add -f`."
        )
    if top and top != project.checkout_dir:
        yield (
            f"This project is a folder inside {top}. A teammate gets the note only if "
            "that folder has memory of its own there too."
        )
    if expiry.has_passed(last_day := topic.parse(content, path).expires, time.time()):
        yield f"{path} expired after {last_day}, so it is not injected."
    size = len(content.encode())
    for other, status in team.scan().items():
        with suppress(InvalidInput):
            if other != path and status.st_size == size and team.read(other) == content:
                yield f"The team's {other} has the same text. If you renamed it, delete that file."


def _ignoring_rule(project: Project, place: str) -> str:
    """The rule that keeps a file out of the project's commits, as `file:line:pattern`, or ""."""
    git, asked = CodeGit(project.checkout_dir, _GIT_SECONDS), f"{place}\0"
    with suppress(GitmemError):
        found = git.run("check-ignore", "--verbose", "-z", "--stdin", stdin=asked, ok=(0, 1))
        rule = found.split("\0")[:3]
        return "" if rule[-1].startswith("!") else ":".join(rule)
    return ""


def _digest(content: str) -> str:
    """Equal for texts that differ only as a checkout or an editor makes them differ."""
    return names.blob_id("\n".join(text.lines(content)).strip())


def _words(content: str) -> list[str]:
    return topic.parse(for_team(content)[0], "").body.split()
