"""Resolving the conflict copies that a sync left."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

from gitmem.errors import InvalidInput, NotFound, Outdated
from gitmem.formats import names, topic
from gitmem.formats.merge.three_way import merge_file
from gitmem.formats.redact import redact
from gitmem.home.roots import Root
from gitmem.store.history import reading, versions
from gitmem.store.history.changes import Change
from gitmem.store.history.message import Actor
from gitmem.store.history.renames import Place
from gitmem.store.write import topics
from gitmem.store.write.draft import Draft
from gitmem.store.write.together import RootEdit, transact_together
from gitmem.store.write.transaction import preview

KEEP = ("current", "copy", "both")


def copies(name: str, paths: Iterable[str]) -> list[str]:
    """All the conflict copies of a topic, or just one if `name` is the name of a copy."""
    wanted = names.fold(names.file_path(name))
    found = ((path, names.conflict_of(path)) for path in paths)
    return sorted(path for path, of in found if of and wanted in map(names.fold, (path, of)))


def holder(roots: Sequence[Root], name: str) -> Root:
    """The root in which a topic has copies, the project's before the global one."""
    for root in reversed(roots):
        if copies(name, root.scan()):
            return root
    moved = (reading.moved(roots, root, name) for root in reversed(roots) if root.holds_notes)
    raise next(filter(None, moved), _no_copy(name))


def topic_of(roots: Sequence[Root], root: Root, copy: str) -> Place:
    """Where a copy's topic is. Another machine or an older release may have moved it alone."""
    original = names.conflict_of(copy) or ""
    if root.holds_conversations:
        return root, original
    return versions.present(roots, (root, original))


def resolve(
    actor: Actor, root: Root, name: str, keep: str, dry_run: bool = False, seen: str | None = None
) -> Change:
    """Keep the `current` version, the `copy`, or the lines of `both`, and remove the copies."""
    if keep not in KEEP:
        raise InvalidInput(f"{keep!r} is not a side to keep.", f"Use {', '.join(KEEP)}.")

    now = preview(root)
    if not (found := {copy: now.read(copy) or "" for copy in copies(name, now.paths())}):
        raise _no_copy(name)
    if keep == "copy" and len(found) > 1:
        listed = ", ".join(map(names.topic_name, found))
        raise InvalidInput(f"{name!r} has several copies: {listed}.", "Name the one to keep.")
    target, original = topic_of(actor.project.roots("both"), root, min(found))

    def settle(draft: Draft) -> None:
        same = (path for path in draft.paths() if names.fold(path) == names.fold(original))
        path = original if draft.has(original) else next(same, original)
        content = None if keep == "copy" else draft.read(path)
        for other in found.values() if keep != "current" else ():
            content = other if content is None else _both(root, path, content, other)
        if content is not None and content != draft.read(path):
            if root.holds_conversations or names.kind(path) != "topic":
                draft.write(path, content)
            else:
                topics.put_topic(draft, path, content)
        draft.subject = f"{names.topic_name(path)} (resolved, keeping {keep})"

    def remove(draft: Draft) -> None:
        for copy, content in found.items():
            if redact(draft.read(copy) or "").text != content:
                raise Outdated(f"{copy} was changed meanwhile.", "Look at it again.")
            draft.delete(copy)
        draft.subject = f"{names.topic_name(original)} (resolved, keeping {keep})"

    def both(draft: Draft) -> None:
        remove(draft)
        settle(draft)

    edits = [(root, both)] if target == root else [(target, settle), (root, remove)]
    steps = [RootEdit(each, actor, edit) for each, edit in edits]
    return transact_together(steps, "write", dry_run=dry_run, seen=seen)


def _both(root: Root, path: str, current: str, copy: str) -> str:
    """The lines of both versions, shared ones once, and their tags, cues and paths.

    The current version decides any other key in which the two differ.
    """
    merge = partial(merge_file, path, None, current, conversations=root.holds_conversations)
    other = topic.parse(copy, path)
    if (joined := merge(copy)) is not None:
        return joined
    if (joined := merge(other.body)) is not None:
        own = topic.parse(joined, path)
        for key in () if own.front_matter_error else topic.LISTS:
            items = tuple(dict.fromkeys([*getattr(own, key), *getattr(other, key)]))
            if items != getattr(own, key):
                with suppress(ValueError):  # front matter that cannot be edited stays as it is
                    joined = topic.with_list(joined, key, items)
        return joined
    raise InvalidInput(
        f"The two versions of {path} cannot be joined in one file.", "Keep one, or edit them."
    )


def _no_copy(name: str) -> NotFound:
    return NotFound(f"{name!r} has no conflict copy.", "`gitmem status` lists those that wait.")
