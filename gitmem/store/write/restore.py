"""Restoring a topic, or a whole root, to an earlier state, as a new commit."""

import time
from collections.abc import Mapping, Sequence

from gitmem.errors import InvalidInput, NotFound
from gitmem.formats import names, pointers, profile
from gitmem.home.roots import Root
from gitmem.store.git import objects
from gitmem.store.git.objects import Objects
from gitmem.store.history import reading, timeline, versions
from gitmem.store.history.cache import Commit
from gitmem.store.history.changes import Change
from gitmem.store.history.message import Actor
from gitmem.store.write.draft import Draft
from gitmem.store.write.transaction import transact


def restore_topic(
    actor: Actor,
    chosen: Sequence[Root],
    name: str,
    at: Commit | float,
    *,
    dry_run: bool = False,
    seen: str | None = None,
) -> Change:
    """Give a topic the text that it had. It keeps its present name and scope."""
    roots = actor.project.roots("both")
    named = reading.place_at(chosen, name, at)
    if (version := versions.version_at(roots, named, at)) is None:
        raise NotFound(f"{name!r} did not exist then.", "`gitmem log` on it shows when it did.")
    root, path = versions.present(roots, (version.root, version.path), version)
    if (root, path) != versions.present(roots, named):
        raise InvalidInput(
            f"At that time {name!r} was another topic, which is now {names.topic_name(path)!r} "
            f"in {root.scope} memory.",
            "Restore it by that name.",
        )
    last = next(versions.edits(roots, (root, path)), None)
    if last and last.op == "move" and not (last.new or versions.exists((root, path))):
        raise InvalidInput(
            f"{name!r} has moved to the memory of another project.", "Restore it in that project."
        )
    then = timeline.files_at(version.root, at)

    def edit(draft: Draft) -> None:
        with objects.opened(version.root) as store:
            content = store.text(version.new, version.path) or ""
            wanted: dict[str, str | None] = {path: content}
            if path == names.INDEX:
                wanted[path] = _index_as(content, then, draft)
            elif names.kind(path) == "topic":
                index = store.text(then.get(names.INDEX), names.INDEX)
                line = pointers.line_of(index, version.path)
                if line and path != version.path:
                    line = pointers.renamed(line, path, content)
                line = line or pointers.derive(path, content)
                wanted[names.INDEX] = pointers.put(draft.read(names.INDEX), path, line)
        _apply(draft, wanted)
        draft.subject = names.topic_name(path)

    return transact(root, actor, "restore", edit, dry_run=dry_run, seen=seen)


def restore_root(
    actor: Actor, root: Root, at: Commit | float, *, dry_run: bool = False, seen: str | None = None
) -> Change:
    then = timeline.files_at(root, at)
    if not then:  # else a mistyped date would empty the root
        raise NotFound(
            f"The history of {root.scope} memory has nothing from then.",
            "`gitmem log` shows when it starts.",
        )

    def edit(draft: Draft) -> None:
        with objects.opened(root) as store:
            _apply(draft, _all_texts(draft, store, then))
        draft.subject = f"all of {root.scope} memory"

    return transact(root, actor, "restore", edit, dry_run=dry_run, seen=seen)


def _apply(draft: Draft, wanted: dict[str, str | None]) -> None:
    if names.PROFILE in wanted:
        # The old bullets get a new version number, since versions only rise.
        current = draft.read(names.PROFILE)
        sections = profile.parse(wanted[names.PROFILE]).sections
        wanted[names.PROFILE] = profile.update(current, sections, time.time()) or current
    draft.apply(wanted)


def _all_texts(draft: Draft, store: Objects, then: Mapping[str, str]) -> dict[str, str | None]:
    """The old text of every file. An unreadable file is skipped with a warning."""
    wanted = {}
    for path in sorted({*then, *draft.paths()}):
        try:
            draft.root.read(path)
            draft.read(path)
            wanted[path] = store.text(then.get(path), path)
        except InvalidInput as error:
            draft.warnings.append(f"{path} was left as it is: {error}")
    return wanted


def _index_as(old: str | None, then: Mapping[str, str], draft: Draft) -> str:
    """The old index for today's topics: newer ones keep their pointers, deleted ones lose them."""
    now = pointers.by_path(draft.read(names.INDEX))
    gone = dict.fromkeys(path for path in then if not draft.has(path))
    later = {path: now[path] for path in now if path not in then and draft.has(path)}
    return pointers.assign(old, gone | later)
