"""Taking changes back. Each way makes a new commit, so each can be taken back in turn."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from gitmem.errors import Conflict, InvalidInput, NotFound
from gitmem.formats import names, pointers, profile, text
from gitmem.formats.merge import Side, merge
from gitmem.home.roots import Root
from gitmem.store import message, objects, repository, timeline, topics
from gitmem.store.draft import Change, Draft
from gitmem.store.history import Commit, History
from gitmem.store.message import Actor
from gitmem.store.transaction import listing, transact

_UNDOABLE = [op for op in message.OPS if op not in ("capture", "merge", "revert", "purge")]


def revert(
    actor: Actor, targets: Sequence[Commit], *, force: bool = False, dry_run: bool = False
) -> Change:
    """Take back the changes that these commits belong to, in every root that they touched."""
    roots = actor.project.roots()
    found = (timeline.log(roots, change=change) for change in {c.change for c in targets})
    standing = {commit.id: commit for commits in found for commit in commits if not commit.reverted}
    steps = []
    for root in roots:
        if own := [commit for commit in standing.values() if commit.scope == root.scope]:
            if len(own) > 1:  # newest first, as history has them, whatever their clocks said
                earliest = min(commit.time for commit in own)
                own = [c for c in History(root).log(since=earliest) if c.id in standing]
            steps.append((root, partial(_take_back, commits=own, force=force)))
    if len(steps) > 1 and not dry_run:
        # An overlap in either root must stop the revert before it changes the other.
        for root, step in steps:
            repository.check_writable(root)
            transact(root, actor, "revert", step, dry_run=True)
    change_id = message.new_change_id()
    change = Change.joined(
        transact(root, actor, "revert", step, change_id=change_id, dry_run=dry_run)
        for root, step in steps
    )
    if change.changed:
        return replace(change, reverted=tuple(standing.values()))
    why = "later changes left nothing of it" if standing else "it is reverted already"
    return replace(change, warnings=(*change.warnings, f"There is nothing to take back: {why}."))


def revert_session(actor: Actor, session: str, *, force: bool, dry_run: bool) -> Change:
    """Take back all that a session wrote or that was extracted from it. Its captures stay."""
    commits = timeline.log(actor.project.roots(), session=session, ops=_UNDOABLE)
    if not commits:
        raise NotFound(
            f"Session {session!r} changed nothing here.", "`gitmem log --json` shows sessions."
        )
    return revert(actor, commits, force=force, dry_run=dry_run)


def undo(actor: Actor, *, force: bool = False, dry_run: bool = False) -> Change:
    """Revert the newest change from this project and machine that still has an effect."""
    origin = actor.origin()
    # A project's own roots stay its own when its folder moves; the global one is shared.
    origins = {"global": origin}
    machine = origin.partition("/")[0]
    for limit in (20, None):  # the whole history is read only if the latest changes are all undone
        each = (
            History(root).log(ops=_UNDOABLE, origin=origins.get(root.scope, machine), limit=limit)
            for root in actor.project.roots()
        )
        for commit in timeline.interleave(each, limit):
            if not commit.reverted:
                change = revert(actor, [commit], force=force, dry_run=dry_run)
                if change.changed:
                    return change
    raise NotFound(
        "There is nothing to undo from this project on this machine.",
        "`gitmem revert REV` takes back any commit in `gitmem log`.",
    )


def restore(
    actor: Actor, root: Root, name: str | None, at: Commit | float, *, dry_run: bool = False
) -> Change:
    """Make a topic, or without one the whole root, what it was."""
    then = timeline.files_at(root, at)
    path = name and topics.existing(name, then)
    if name is not None and not path:
        raise NotFound(f"{name!r} did not exist then.", "`gitmem log` on it shows when it did.")
    if not then:  # else a mistyped date would empty the root
        raise NotFound(
            f"The history of {root.scope} memory has nothing from then.",
            "`gitmem log` shows when it starts.",
        )

    def edit(draft: Draft) -> None:
        with objects.opened(root) as store:
            old = _side(store, then)
            wanted = {path: old(path)} if path else _whole(draft, old, then)
            if names.PROFILE in wanted:
                wanted[names.PROFILE] = _profile_as(old(names.PROFILE), draft.read(names.PROFILE))
            if path and names.kind(path) == "topic" and root.scope != "archive":
                content = old(path) or ""
                line = pointers.line_of(old(names.INDEX), path) or pointers.derive(path, content)
                wanted[names.INDEX] = pointers.put(draft.read(names.INDEX), path, line)
            draft.apply(wanted)
        draft.subject = names.topic_name(path) if path else f"all of {root.scope} memory"

    return transact(root, actor, "restore", edit, dry_run=dry_run)


def _whole(draft: Draft, old: Side, then: Mapping[str, str]) -> dict[str, str | None]:
    """Every file as it was, but for those that cannot be read, which must not stop the others."""
    wanted = {}
    for path in sorted({*then, *draft.paths()}):
        try:
            draft.root.read(path)
            draft.read(path)
            wanted[path] = old(path)
        except InvalidInput as error:
            draft.warnings.append(f"{path} was left as it is: {error}")
    return wanted


def _take_back(draft: Draft, commits: list[Commit], force: bool) -> None:
    scope = draft.root.scope
    with objects.opened(draft.root) as store:
        for commit in commits:
            after = store.files(commit.id)
            before = store.files(commit.parents[0] if commit.parents else None)
            paths = [p for p in {*after, *before} if after.get(p) != before.get(p)]
            merged = merge(
                [path for path in paths if path.endswith(".md") and not names.unsafe(path)],
                _side(store, after),
                draft.read,
                _side(store, before),
                scope=scope,
                reverting=True,
                prefer="theirs" if force else None,
                ours_paths=draft.paths(),
                moved=commit.op == "move",
                now=time.time(),
            )
            if merged.overlaps:
                where = "; ".join(
                    f"{overlap.path} ({listing([_quoted(line) for line in overlap.lines])})"
                    for overlap in merged.overlaps[:5]
                )
                raise Conflict(
                    f"{commit.id[:7]} was not reverted, since a later change overlaps it: {where}.",
                    "Revert the later change first, or use --force to drop it.",
                )
            draft.apply(merged.files)
            draft.trailers.append(("Reverts", commit.change))
    draft.subject = listing([commit.subject for commit in commits])


def _profile_as(old: str | None, current: str | None) -> str | None:
    """The old bullets under a new version, since versions only rise."""
    return profile.update(current, profile.parse(old).sections, time.time()) or current


def _side(store: objects.Objects, files: Mapping[str, str]) -> Side:
    return lambda path: store.text(files.get(path), path)


def _quoted(line: str) -> str:
    return repr(text.clip(line.strip(), 60))
