"""After pulling a purge, replace or delete the refs, jobs and sessions that still hold the text."""

from gitmem.errors import GitmemError
from gitmem.formats import names
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.store.git import lineage, objects, raw, refs, repack
from gitmem.store.history.cache import History
from gitmem.store.purge import home_state, local, targets, withholding
from gitmem.store.purge.origins import Edit, Versions
from gitmem.store.purge.purger import Purger
from gitmem.store.purge.replay import Replay
from gitmem.store.purge.resemblance import Texts, is_topic
from gitmem.store.purge.rewrite import Rewriter, without_saving
from gitmem.store.remote import remotes
from gitmem.store.write import followup
from gitmem.store.write.transaction import Transaction


def discard_old_history(project: Project, held: Transaction, new: str, replay: Replay) -> list[str]:
    """Call it before the branch moves to `new`. Returns warnings for the user."""
    root, home = held.root, project.home
    purger = Purger(replay.purger.texts)
    if purger.texts:
        home_state.purge_text(home, purger.text)
        home_state.delete_derived(home)
    for exchange in replay.purger.exchanges:
        home_state.purge_exchange(project, exchange)
    warnings = []
    # A remote may rewrite only its own root. Other roots get a warning, and stop pushing.
    for other in [other for other in project.roots("all") if other != root]:
        try:
            warnings += _check_texts(project, other, purger) if purger.texts else []
            warnings += _check_topics(project, other, replay, held.head)
        except GitmemError as error:
            warnings.append(f"{other.dir} could not be searched for what was purged: {error}")
    withholding.release_if_purged(home, replay.objects, new)
    return [*warnings, *_replace_refs(held, new, replay)]


def _replace_refs(held: Transaction, new: str, replay: Replay) -> list[str]:
    """Move the user's other branches, tags and stashes onto the purged history."""
    root, scratch, purger = held.root, replay.objects, replay.purger
    history, reported = replay.graph.ancestors(new), set(replay.notes())
    kept = {name: target for name, target in refs.others(root).items() if target in history}
    changed, lost = [], []
    for name, target in sorted(refs.own(root).items()):
        if refs.commit_of(scratch, target) is None:
            lost.append(name)
            continue
        kept.pop(name, None)
        kept[purger.path(name)] = tip = replay.rewritten(target)
        if tip != target:
            changed.append(name)
    stashes = [replay.rewritten(stash) for stash in refs.stashes(root)]
    if stashes != refs.stashes(root):
        changed.append(refs.STASH)
    for tip in {*kept.values(), *stashes} - history:
        tags = []
        while (found := scratch.read(tip))[0] == raw.TAG:
            tags.append(tip)
            [tip] = raw.links(found[1])
        repack.copy(scratch, held.objects, [*lineage.missing_objects(scratch, tip, history), *tags])
    followup.note_purge(root)
    refs.keep_only(held.objects, kept, stashes)
    warnings = [note for note in replay.notes() if note not in reported]
    if changed:
        warnings.append(f"These were moved onto the purged history: {', '.join(changed)}.")
    if lost:
        warnings.append(f"These went with the old history: {', '.join(lost)}.")
    return list(map(purger.text, warnings))


def _check_texts(project: Project, root: Root, purger: Purger) -> list[str]:
    """Withhold a root that holds a purged text anywhere in its history, since a push sends that."""
    holders = {names.blob_id(root.read(path) or "") for path in local.files_holding(root, purger)}
    if head := root.head():
        with objects.opened(root) as store:
            rewriter = Rewriter(store, purger)
            rewriter.history(head, without_saving)
        # If no blob holds the text, a file name or a commit message may.
        holders = holders | rewriter.blobs if rewriter.blobs else rewriter.commits or holders
    if holders:
        withholding.withhold(project.home, root, holders)
    in_files = (purger.holds_text(data) for _, data in targets.files_left(root, Purger()))
    if remotes.is_synced(project.home, root) or not (holders or any(in_files)):
        return []
    return [
        f"{root.dir} is not synced, and holds a text that another machine purged. "
        "Run `gitmem purge --text` here too."
    ]


def _check_topics(project: Project, root: Root, replay: Replay, old: str | None) -> list[str]:
    """Withhold a root that has a purged topic in unpushed commits, as after a move."""
    topics = replay.topics
    if not topics.blobs or root.holds_conversations or old is None:
        return []
    purged = {blob for blobs in topics.blobs.values() for blob in blobs}
    deleted, remote = list(topics.deleted(old)), remotes.load(project.home, root)
    parents = History(root).parents()
    shared = [remote.shared] if remote else []
    sent = lineage.ancestors(lambda commit: parents.get(commit, []), shared)
    with Versions(project) as versions:
        texts = Texts(lambda blob: (topics.texts if blob in purged else versions.texts).read(blob))

        def is_purged(edit: Edit, blob: str) -> bool:
            if blob in purged:
                return bool(texts.read(blob).strip())
            is_added = edit.op in ("edit", "import") and not edit.old
            return is_added and any(texts.is_copied(source, blob) for source in deleted)

        found = {
            edit.place.path: edit.new
            for edit in versions.edits(root)
            if edit.new and is_topic(edit.place.path) and edit.commit not in sent
            if is_purged(edit, edit.new)
        }
    for path, blob in found.items():
        withholding.withhold(project.home, root, [blob], names.topic_name(path))
    return [withholding.notice(project.home, root)] if found else []
