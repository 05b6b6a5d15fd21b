"""Resolving the conflict copies that a sync left."""

from collections.abc import Iterable, Sequence

from gitmem.errors import InvalidInput, NotFound
from gitmem.formats import names, topic
from gitmem.formats.merge.three_way import merge_file
from gitmem.home.roots import Root
from gitmem.store.history.changes import Change
from gitmem.store.history.message import Actor
from gitmem.store.write import topics
from gitmem.store.write.draft import Draft
from gitmem.store.write.transaction import transact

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
    raise _no_copy(name)


def resolve(actor: Actor, root: Root, name: str, keep: str, dry_run: bool = False) -> Change:
    """Keep the `current` version, the `copy`, or the lines of `both`, and remove the copies."""
    if keep not in KEEP:
        raise InvalidInput(f"{keep!r} is not a side to keep.", f"Use {', '.join(KEEP)}.")

    def edit(draft: Draft) -> None:
        if not (found := copies(name, draft.paths())):
            raise _no_copy(name)
        if keep == "copy" and len(found) > 1:
            listed = ", ".join(map(names.topic_name, found))
            raise InvalidInput(f"{name!r} has several copies: {listed}.", "Name the one to keep.")
        original = names.conflict_of(found[0]) or ""
        same = (path for path in draft.paths() if names.fold(path) == names.fold(original))
        path = original if draft.has(original) else next(same, original)
        content = None if keep == "copy" else draft.read(path)
        for copy in found:
            other = draft.read(copy) or ""
            draft.delete(copy)
            if keep != "current":
                content = other if content is None else _both(root, path, content, other)
        if content is not None and content != draft.read(path):
            if root.holds_conversations or names.kind(path) != "topic":
                draft.write(path, content)
            else:
                topics.put_topic(draft, path, content)
        draft.subject = f"{names.topic_name(path)} (resolved, keeping {keep})"

    return transact(root, actor, "write", edit, dry_run=dry_run)


def _both(root: Root, path: str, current: str, copy: str) -> str:
    """The lines of both versions, shared ones once. The current front matter wins a conflict."""
    for other in (copy, topic.parse(copy, path).body):
        joined = merge_file(path, None, current, other, conversations=root.holds_conversations)
        if joined is not None:
            return joined
    raise InvalidInput(
        f"The two versions of {path} cannot be joined in one file.", "Keep one, or edit them."
    )


def _no_copy(name: str) -> NotFound:
    return NotFound(f"{name!r} has no conflict copy.", "`gitmem status` lists those that wait.")
