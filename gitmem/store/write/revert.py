"""Revert and undo. Each makes a new commit, which can itself be reverted."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from gitmem.errors import Conflict, NotFound
from gitmem.formats import names, pointers, text, topic
from gitmem.formats.merge.three_way import Side, merge
from gitmem.formats.text import listing
from gitmem.home.roots import Root
from gitmem.language import likeness
from gitmem.store.git import objects
from gitmem.store.history import cue_history, message, timeline
from gitmem.store.history.cache import Commit, History
from gitmem.store.history.changes import Change, Diff
from gitmem.store.history.message import Actor
from gitmem.store.history.renames import Place, Renames
from gitmem.store.history.spread import Located, Spread
from gitmem.store.write import topics
from gitmem.store.write.draft import Draft
from gitmem.store.write.together import RootEdit, transact_together
from gitmem.store.write.transaction import preview

_UNDOABLE = [op for op in message.OPS if op not in ("capture", "merge", "revert", "purge", "cues")]


class Part(NamedTuple):
    """A part of one change, to revert alone."""

    without: Mapping[tuple[str, str], str | None]  # by scope and path, the text without the part
    subject: str
    exchanges: Sequence[str]  # that its facts came from


class Overlap(Conflict):
    """A revert that was stopped by lines that have changed since, in `later` if it is committed."""

    def __init__(self, cause: str, root: Root, later: Commit | None) -> None:
        first = later.id[:7] if later else "the later change"
        super().__init__(cause, f"Revert {first} first, or use --force to drop it.")
        self.root, self.later = root, later


class _Target(NamedTuple):
    """A commit to revert, and the present place of each of its topics that has moved since."""

    root: Root
    commit: Commit
    moved: Mapping[str, Place]
    part: Part | None

    def reaches(self, root: Root) -> bool:
        return root == self.root or any(now_in == root for now_in, _ in self.moved.values())

    def with_new_cues(self) -> dict[str, str]:
        """Map the text of a topic that this move created to its text now, if only cues differ."""
        if self.commit.op != "move":
            return {}
        return {
            diff.after: now
            for diff in timeline.diffs_of(self.root, self.commit)
            if diff.before is None and diff.after and (now := preview(self.root).read(diff.path))
            if topic.same_text(diff.after, now)
        }

    def wanted(self, store: objects.Objects) -> dict[str, str]:
        """The blobs as they would have been without what is reverted."""
        if self.part is None:
            return store.files(self.commit.parents[0] if self.commit.parents else None)
        files = dict(store.files(self.commit.id))
        for (scope, path), content in self.part.without.items():
            if scope == self.root.scope and content is None:
                files.pop(path, None)
            elif scope == self.root.scope and content is not None:
                files[path] = store.add_blob(content.encode())
        return files

    def files_in(self, root: Root, store: objects.Objects, then: dict[str, str]) -> dict[str, str]:
        """Those of a commit's blobs that now belong to `root`, under today's names."""
        files = {path: then[path] for path in then if path not in self.moved and root == self.root}
        if self.moved and (index := store.text(files.get(names.INDEX), names.INDEX)):
            # The merge makes a pointer follow its topic, so drop the pointer to the old name.
            index = pointers.assign(index, dict.fromkeys(self.moved))
            files[names.INDEX] = store.add_blob(index.encode())
        renamed = {old: new for old, (now_in, new) in self.moved.items() if now_in == root}
        for new in renamed.values():
            files.pop(new, None)
        return files | {new: then[old] for old, new in renamed.items() if old in then}


def revert(
    actor: Actor,
    targets: Sequence[Commit],
    *,
    part: Part | None = None,
    force: bool = False,
    dry_run: bool = False,
    seen: str | None = None,
) -> Change:
    """Take back the changes that these commits belong to, in every root of every project."""
    spread = Spread(actor.project, {commit.change for commit in targets})
    roots = list(spread.owners)
    in_effect = [each for each in spread.commits if not each.commit.reverted]
    warnings = [warning for each in in_effect for warning in _check_move(spread, each)]
    renames = Renames(roots, undone={each.commit.change for each in in_effect})
    root_of = {commit: root for _, root, commit in in_effect}
    ordered = [
        _Target(root_of[commit], commit, renames.since(root_of[commit], commit), part)
        for commit in timeline.interleave((_newest_first(root, root_of) for root in roots), None)
    ]
    # Read these first: a topic that moves back may be deleted here before it is written there.
    cued = {then: now for target in ordered for then, now in target.with_new_cues().items()}
    reached = {root: own for root in roots if (own := [it for it in ordered if it.reaches(root)])}
    mark = len(reached) > 1 and not part
    resolved = _resolved_copies(in_effect, roots)
    edit = partial(
        _revert_in, roots=roots, with_new_cues=cued, resolved=resolved, force=force, mark=mark
    )
    steps = [
        RootEdit(root, actor._replace(project=spread.owners[root]), partial(edit, targets=own))
        for root, own in reached.items()
    ]
    change = transact_together(steps, "revert", dry_run=dry_run, seen=seen)
    joined = [pair for each in in_effect for pair in joined_since(each)]
    warnings += [
        f"{path} was joined with another topic, which still has its text. "
        f"Edit that one, or revert {dedupe.id[:7]} first."
        for path, dedupe in joined
    ]
    others = {root.owner for root in reached if change.changed} - {"", actor.project.dir}
    warnings += [f"This also changes the memory of {folder}." for folder in sorted(others)]
    if not (change.changed or joined):
        why = "its files no longer hold it" if in_effect else "it is reverted already"
        warnings.append(f"There is nothing to take back: {why}.")
    return replace(
        change,
        # A fact comes before its pointer.
        diffs=tuple(sorted(change.diffs, key=lambda diff: diff.path == names.INDEX)),
        warnings=(*change.warnings, *warnings),
        reverted=tuple(root_of) if change.changed and not part else (),
    )


def _resolved_copies(commits: Sequence[Located], roots: Sequence[Root]) -> set[str]:
    """The texts of the conflict copies that these commits moved, and that were resolved since."""
    created, deleted = set(), set()
    for _, root, commit in commits:
        paths = [path for path in commit.paths if names.kind(path) == "conflict"]
        for diff in timeline.diffs_in(root, commit, paths) if paths else ():
            if diff.before is None:
                created.add((commit.change, diff.after or ""))
            elif diff.after is None:
                deleted.add((commit.change, diff.before))
    # If the commit that resolved a copy is reverted too, the copy is wanted back.
    moved = {copy for _, copy in created & deleted} - {copy for _, copy in deleted - created}
    for now in (preview(root) for root in roots if moved and root.holds_notes):
        moved -= {now.read(path) for path in now.paths() if names.kind(path) == "conflict"}
    return moved


def joined_since(located: Located) -> Iterator[tuple[str, Commit]]:
    """Each topic of a commit that `dedupe` has since merged into another, with that dedupe."""
    project, root, commit = located
    roots = list(dict.fromkeys([root, *project.roots("both")])) if root.holds_notes else []
    dedupes = [
        (each, dedupe)
        for each in roots
        for dedupe in History(each).log(ops=["dedupe"], since=commit.time)
        if not dedupe.reverted and dedupe.change != commit.change
    ]
    moved = Renames(roots, ()).since(root, commit) if dedupes else {}
    places = [moved.get(path, (root, path)) for path in commit.paths]
    for each, dedupe in dedupes:
        paths = [path for now_in, path in places if now_in == each and path in dedupe.paths]
        blobs = History(each).blobs_of(dedupe.id, paths) if paths else {}
        yield from ((path, dedupe) for path, (_, new) in blobs.items() if new is None)


def _check_move(spread: Spread, located: Located) -> Iterator[str]:
    """Warn of a move whose other half is not on this machine. Raise if the topic would be lost."""
    _, root, commit = located
    if commit.op != "move" or len(spread.of(commit.change)) > 1:
        return
    paths = [path for path in commit.paths if names.kind(path) == "topic"]
    moved = [it for it in History(root).blobs_of(commit.id, paths).items() if None in it[1]]
    if len(moved) != 1:  # a rename within the root
        return
    [(path, (old, new))] = moved
    others = (each for each in spread.owners if each != root and each.holds_notes)
    # A move that was killed has only one commit too, but its topic is in the other root.
    if any((old or new) in History(each).blobs().values() for each in others):
        return
    if new:
        raise NotFound(
            f"{path} was moved from memory that is not on this machine, so it cannot go back.",
            "Sync that project first, or move or forget the topic.",
        )
    yield f"{path} was moved to memory that is not on this machine, and stays there too."


def revert_session(
    actor: Actor, session: str, *, force: bool, dry_run: bool, seen: str | None = None
) -> Change:
    """Take back all that a session wrote or that was extracted from it. Its captures stay."""
    commits = timeline.log(actor.project.roots(), session=session, ops=_UNDOABLE)
    if not commits:
        raise NotFound(
            f"Session {session!r} changed nothing here.", "`gitmem log --json` shows sessions."
        )
    return revert(actor, commits, force=force, dry_run=dry_run, seen=seen)


def undo(actor: Actor, *, force: bool = False, dry_run: bool = False) -> Change:
    """Revert the newest change from this project and machine that still has an effect."""
    origin = actor.origin()
    # All projects share the global root, so there the project must match too. In its own roots
    # only the machine must, since the project's part of the origin changes when its folder moves.
    machine = origin.partition("/")[0]
    for limit in (20, None):  # the whole history is read only if the latest changes are all undone
        each = (
            History(root).log(
                ops=_UNDOABLE, origin=origin if root.is_global else machine, limit=limit
            )
            for root in actor.project.roots()
        )
        for commit in timeline.interleave(each, limit):
            if not commit.reverted:
                if commit.session.startswith(message.ARCHIVE_RUN):
                    change = revert_session(actor, commit.session, force=force, dry_run=dry_run)
                else:
                    change = revert(actor, [commit], force=force, dry_run=dry_run)
                if change.changed:
                    return change
    raise NotFound(
        "There is nothing to undo from this project on this machine.",
        "`gitmem revert REV` takes back any commit in `gitmem log`.",
    )


def _newest_first(root: Root, root_of: Mapping[Commit, Root]) -> list[Commit]:
    """The commits that belong to `root`, in the order of its history, not of their clocks."""
    own = [commit for commit in root_of if root_of[commit] == root]
    if len(own) < 2:
        return own
    return [c for c in History(root).log(since=min(c.time for c in own)) if root_of.get(c) == root]


def _revert_in(
    draft: Draft,
    targets: list[_Target],
    roots: Sequence[Root],
    with_new_cues: Mapping[str, str],
    resolved: Collection[str],
    force: bool,
    mark: bool,
) -> None:
    """With `mark`, commit even if no file changes here, to record that a commit is reverted."""
    draft.even_if_empty = mark and any(target.root == draft.root for target in targets)
    for target in targets:
        commit = target.commit
        with objects.opened(target.root) as store:
            after, before = (
                target.files_in(draft.root, store, side)
                for side in (store.files(commit.id), target.wanted(store))
            )
            paths = [p for p in {*after, *before} if after.get(p) != before.get(p)]
            base, wanted = _side(store, after), _side(store, before)
            merge_from = partial(
                merge,
                [path for path in paths if path.endswith(".md") and not names.unsafe(path)],
                ours=draft.read,
                theirs=wanted,
                conversations=draft.root.holds_conversations,
                reverting=True,
                prefer="theirs" if force else None,
                ours_paths=draft.paths(),
                moved=commit.op == "move",
                now=time.time(),
            )
            merged = merge_from(base)
            if merged.overlaps and draft.root.holds_notes:
                merged = merge_from(_without_rejected(draft, commit, base, wanted))
        if merged.overlaps:
            where = "; ".join(
                f"{each.path} ({listing([repr(text.clip(row.strip(), 60)) for row in each.lines])})"
                for each in merged.overlaps[:5]
            )
            first = merged.overlaps[0]
            raise Overlap(
                f"{commit.id[:7]} was not reverted, since a later change overlaps it: {where}.",
                draft.root,
                _overlapping(draft, commit, first.path, first.lines),
            )
        files = dict(merged.files)
        for path, content in merged.files.items():
            if content in resolved and names.kind(path) == "conflict":
                del files[path]
            elif content and commit.op == "move":
                files[path] = with_new_cues.get(content, content)
            elif content and names.kind(path) == "topic":
                files[path] = _without_later_cues(draft, roots, path, content, commit)
        earlier = {path: draft.read(path) or "" for path in files if names.kind(path) == "topic"}
        draft.apply(files)
        reverts = [commit.change]
        if target.part:
            # The change as a whole still stands, so only the part's sources are named.
            reverts = [f"{commit.change}/{each}" for each in target.part.exchanges if each]
            for path, content in earlier.items():
                _clear_traces(draft, path, content)
        draft.trailers += [
            ("Reverts", it) for it in reverts if ("Reverts", it) not in draft.trailers
        ]
    topics.keep_dates(draft)
    part = targets[0].part
    draft.subject = part.subject if part else listing([it.commit.subject for it in targets])


def _overlapping(draft: Draft, reverted: Commit, path: str, rows: list[str]) -> Commit | None:
    """The newest commit after `reverted` that wrote one of these lines, or else the file."""
    history = History(draft.root).log(path=path, since=reverted.time)
    later = takewhile(lambda commit: commit.change != reverted.change, history)
    standing = [commit for commit in later if not commit.reverted and commit.op != "cues"]
    for commit in standing:
        for diff in timeline.diffs_in(draft.root, commit, [path]):
            if _added(diff).intersection(rows):
                return commit
    is_committed = names.blob_id(draft.read(path) or "") == History(draft.root).blobs().get(path)
    return standing[0] if standing and (is_committed or not draft.has(path)) else None


def _added(diff: Diff) -> set[str]:
    return set(text.lines(diff.after or "")) - set(text.lines(diff.before or ""))


def _without_rejected(draft: Draft, commit: Commit, after: Side, wanted: Side) -> Side:
    """The commit's topics without those of its lines that a later revert has taken back.

    By the texts alone, a line added where such a line stood looks like an edit of it.
    """
    rejected = {
        row
        for revert in History(draft.root).log(ops=["revert"], since=commit.time)
        if not revert.reverted
        for diff in timeline.diffs_of(draft.root, revert)
        for row in set(text.lines(diff.before or "")) - set(text.lines(diff.after or ""))
        if row.strip()
    }

    def read(path: str) -> str | None:
        content = after(path)
        if not content or names.kind(path) != "topic":
            return content
        gone = rejected.difference(*(text.lines(side(path) or "") for side in (draft.read, wanted)))
        rows = enumerate(text.lines(content))
        return text.splice(content, {at: () for at, row in rows if row in gone})

    return read


def _clear_traces(draft: Draft, path: str, earlier: str) -> None:
    """Remove a topic whose last fact has gone, and reword a pointer that repeats what has gone."""
    content = draft.read(path)
    if content is None:
        return
    rows = text.lines(topic.parse(content, path).body)
    if topic.summary(earlier) and not any(row.strip() and not text.heading(row)[0] for row in rows):
        topics.remove_topic(draft, path)
        return
    index = draft.read(names.INDEX)
    gone = likeness.gist(earlier).bag - likeness.gist(f"{path} {topic.standing(content)}").bag
    pointer = pointers.parse_line(pointers.line_of(index, path) or "")
    if pointer and gone & likeness.gist(pointer.summary).bag:
        draft.write(names.INDEX, pointers.put(index, path, pointers.derive(path, content)))


def _without_later_cues(
    draft: Draft, roots: Sequence[Root], path: str, content: str, reverted: Commit
) -> str:
    """Drop the cues generated since the reverted commit, which may repeat its facts."""
    rest, cues = topic.split_list(content, "cues")
    if not cues or topic.same_facts(draft.read(path), content):
        return content
    later = cue_history.generated_since(roots, draft.root, path, reverted)
    kept = [cue for cue in cues if cue not in later]
    return topic.with_cues(content, kept) if kept else rest


def _side(store: objects.Objects, files: Mapping[str, str]) -> Side:
    return lambda path: store.text(files.get(path), path)
