"""Remove a topic, an exchange or a text from every commit, object and cache of this machine.

    purge the queue and the sessions → rewrite the commits → mark the root as being purged
    → move the branch (the commit point) → delete the old objects and the caches → clear the mark

The mark holds none of the text. A process that finds it after a kill finishes the purge.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from gitmem.errors import GitmemError, InvalidInput, NotFound, StoreError
from gitmem.formats.text import encode
from gitmem.home import disk, lock, queue, scopes, tidying
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.store.git import locks, objects, packs, refs, repository
from gitmem.store.history import markers, message
from gitmem.store.history.message import Actor
from gitmem.store.purge import finish, home_state, pairing, targets, withholding
from gitmem.store.purge.purger import MARK, MIN_BYTES, Purger, is_purgeable
from gitmem.store.purge.rewrite import Rewriter, Save, without_saving
from gitmem.store.purge.targets import Target
from gitmem.store.remote import remotes
from gitmem.store.write import followup, transaction, upkeep

MAX_TEXT_BYTES = 64 << 10
_EXCHANGE = "archive:"
_BARE_ID = re.compile(r"[0-9a-f]{16}|m\d+-[0-9a-z-]+")


@dataclass(frozen=True)
class Purged:
    """What one root held. `commits` counts those that get a new id."""

    scope: str
    path: str
    commits: int
    paths: tuple[str, ...]
    synced: bool


@dataclass(frozen=True)
class Purge:
    """What a purge removed or would remove. `left` lists the files that still hold a copy."""

    kind: str  # topic, exchange or text
    roots: tuple[Purged, ...]
    state_files: int  # queued work, sessions, caches and the log
    left: tuple[str, ...]
    dry_run: bool


def purge(
    actor: Actor,
    topic: str | None,
    text: str | None,
    scope: str | None,
    *,
    dry_run: bool = False,
    progress: Callable[[str], None] | None = None,
) -> Purge:
    """Purge `topic` or `text`. Raises NotFound if nothing holds it."""
    project = actor.project
    with ExitStack() as stack:
        if not dry_run:
            project.home.prepare()
            for name in (queue.JOBS_LOCK, queue.MODEL_CALL_LOCK):
                path, busy = project.home.state(name), "A job is still running."
                stack.enter_context(lock.held(path, locks.LONG_WAIT_SECONDS, busy, progress))
            finish.finish_purges(actor)
        target = _target(project, topic, text, scope)
        state_files = _purge_state(project, target, dry_run)
        done, errors = [], []
        for root in target.purgers:
            try:
                done.append(_purge_root(actor, root, target, dry_run, progress))
            except GitmemError as error:
                errors.append(error)
    if errors and any(done) and not dry_run:
        raise StoreError(f"{errors[0]} Then purge again;", "the other roots are purged already.")
    if errors:
        raise errors[0]
    left = tuple(dict.fromkeys(targets.left(project, target)))
    if not any(done) and not state_files:
        where = f"Only files that a purge leaves alone hold it: {', '.join(left)}."
        raise NotFound(
            f"That {target.kind} is nowhere in memory or its history.",
            where if left else "Check its spelling and case.",
        )
    return Purge(target.kind, tuple(filter(None, done)), state_files, left, dry_run)


def _target(project: Project, topic: str | None, text: str | None, scope: str | None) -> Target:
    if text is not None and topic is None:
        text = text.removeprefix("\ufeff").strip()
        if len(encode(text, "The text")) > MAX_TEXT_BYTES:
            raise InvalidInput("The text is over 64 KiB.", "Purge its topic, or the text in parts.")
        if not is_purgeable(text):
            raise InvalidInput(
                f"The text is under {MIN_BYTES} bytes, or overlaps {MARK}.", "Give more of it."
            )
        return Target("text", dict.fromkeys(project.roots(scope or "all"), Purger([text])), [text])
    if topic is None or text is not None:
        raise InvalidInput("Name either a topic or a text.", "See `gitmem purge --help`.")
    if not topic.startswith(_EXCHANGE) and scope not in scopes.CONVERSATIONS:
        try:
            return _topic(project, topic, scope)
        except NotFound:
            if scope or not _BARE_ID.fullmatch(topic):
                raise
    if not (exchange := topic.removeprefix(_EXCHANGE)):
        raise InvalidInput("The exchange's id is missing.", "`gitmem search` shows ids.")
    return targets.of_exchange(project, exchange)


def _topic(project: Project, name: str, scope: str | None) -> Target:
    """Refuse a name that means both a global topic and a forgotten topic of the project."""
    target = targets.of_topic(project, name, scope)
    if scope is None and project.root("project") not in target.purgers:
        with suppress(NotFound):
            targets.of_topic(project, name, "project")
            raise InvalidInput(
                f"{name!r} is a global topic, and one that this project has forgotten.",
                "Choose with --scope project or --scope global.",
            )
    return target


def _purge_state(project: Project, target: Target, dry_run: bool) -> int:
    home = project.home
    if target.kind == "exchange":
        return home_state.purge_exchange(project, target.search_strings[0], dry_run=dry_run)
    if target.kind == "topic":
        return 0
    count = home_state.purge_text(home, Purger(target.search_strings).text, dry_run=dry_run)
    caches = home_state.caches_holding(home, target.search_strings[0].encode())
    if not dry_run:
        home_state.delete_derived(home)
        for cache in caches:
            tidying.drop_cache(cache)
    return count + len(caches)


def _purge_root(
    actor: Actor, root: Root, target: Target, dry_run: bool, progress: Callable[[str], None] | None
) -> Purged | None:
    home, purger = actor.project.home, target.purgers[root]
    actor = actor._replace(project=upkeep.owner(actor.project, root))
    on_disk = set(files_holding(root, purger))
    if not on_disk and not repository.exists(root):
        return None
    repository.refuse_shallow(root)
    with ExitStack() as stack:
        store = stack.enter_context(objects.opened(root))
        rewriter = Rewriter(store, purger)
        if dry_run:
            _rewrite_refs(rewriter, without_saving)
        else:
            stack.enter_context(remotes.locked(home, root, progress))
            if on_disk:
                _commit_edits(actor, root, purger)
            # Do the slow part before taking the root's lock, so that writers can go on.
            with packs.locked(root), store.new_pack() as writer:
                _rewrite_refs(rewriter, writer.add)
                writer.publish()
        if not (on_disk or rewriter.commits or _is_in_unreachable(rewriter)):
            return None
        if dry_run:
            repository.check_writable(root)
        else:
            _replace_history(actor, rewriter, target.kind)
            withholding.release_if_purged(home, store, root.head())
            store.store.close()
            finish.finish_purge(root, actor)
            followup.schedule(root, actor.project, commits=0)
    paths = tuple(sorted(rewriter.paths | set(map(purger.path, on_disk))))
    is_synced = bool(remotes.load(home, root))
    return Purged(root.scope, root.dir, len(rewriter.commits), paths, is_synced)


def files_holding(root: Root, purger: Purger) -> Iterator[str]:
    """The root's Markdown files that the purger would change."""
    for path in root.scan() if root.head() else [*root.scan(), targets.OLD_PROFILE]:
        with suppress(InvalidInput):  # an unreadable file is reported in `Purge.left`
            data = (root.read(path) or "").encode()
            if targets.kept(root, purger, path, data) != data or purger.path(path) != path:
                yield path


def _commit_edits(actor: Actor, root: Root, purger: Purger) -> None:
    """Commit outside edits. A secret is redacted in the commit, so purge it from its file."""
    with transaction.begin(root, actor) as held:
        for path in held.worktree.secrets:
            content, place = root.read(path) or "", root.locate(path)
            if (purged := purger.text(content)) != content:
                scratch, mode = os.path.dirname(root.pending_path), os.stat(place).st_mode & 0o777
                disk.replace(place, purged.encode(), via=scratch, mode=mode)


def _rewrite_refs(rewriter: Rewriter, save: Save) -> tuple[str | None, dict[str, str], list[str]]:
    """The new ids of the branch, of the user's other branches and tags, and of the stashes."""
    root, purger = rewriter.objects.root, rewriter.purger
    if head := root.head():
        head = rewriter.history(head, save)
    others = {purger.path(ref): rewriter.history(tip, save) for ref, tip in refs.own(root).items()}
    return head, others, [rewriter.history(stash, save) for stash in refs.stashes(root)]


def _is_in_unreachable(rewriter: Rewriter) -> bool:
    """Whether the text is in an unreachable object, such as `git reset` leaves."""
    store, purger = rewriter.objects, rewriter.purger
    if not purger.texts:
        return False
    stored = packs.loose(store.root).union(*(pack.ids() for pack in packs.listed(store.root)))
    unseen = (store.read(name) for name in stored - rewriter.seen)
    return any(purger.holds_text(data) for _, data in unseen)


def _replace_history(actor: Actor, rewriter: Rewriter, kind: str) -> None:
    root = rewriter.objects.root
    with packs.locked(root), transaction.begin(root, actor) as held:
        with held.objects.new_pack() as writer:
            head, others, stashes = _rewrite_refs(rewriter, writer.add)
            writer.publish()
        if remotes.load(actor.project.home, root) or refs.once_on_remote(root):
            pairing.note_rewritten(held.objects, rewriter.commits)
        followup.note_purge(root)
        refs.keep_only(held.objects, others, stashes)
        if head and head != held.head:
            change = message.new_change_id()
            purges = sorted({*markers.purges(held.objects, head), change})
            marker = held.objects.add_blob(repository.render_marker(root.scope, purges).encode())
            trailers = [("Op", "purge"), ("Change", change), *actor.trailers()]
            text = message.render(f"purge: one {kind}", trailers)
            held.advance(held.objects.add_commit([head], {repository.MARKER: marker}, text))
    if root.unfinished():
        raise StoreError(held.warnings[-1])
