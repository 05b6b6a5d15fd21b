"""The last step of a purge: delete the old objects and caches. Any process can resume it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gitmem.errors import StoreError
from gitmem.home import disk, failures, placement, tidying
from gitmem.home.project import TEAM_CACHE, Project
from gitmem.home.roots import Root
from gitmem.store.git import objects, packs, refs
from gitmem.store.git.repack import Copier
from gitmem.store.history.message import Actor
from gitmem.store.purge import home_state
from gitmem.store.remote import remotes
from gitmem.store.write import followup, transaction, upkeep


def run_job(project: Project, payload: Any = None, hosted: object = None) -> None:
    """Job `upkeep`. Killed purges are finished first, since packing keeps unreachable objects."""
    finish_purges(Actor(project))
    upkeep.run_job(project)


def finish_purges(actor: Actor) -> None:
    """Finish the purges that were killed, in every known root."""
    for root in filter(followup.is_purging, actor.project.roots("all")):
        with remotes.locked(actor.project.home, root):
            finish_purge(root, actor._replace(project=upkeep.owner(actor.project, root)))


def finish_purge(root: Root, actor: Actor) -> None:
    """Does nothing unless a purge is under way. The caller holds `remotes.locked`."""
    if not followup.is_purging(root):
        return
    _delete_unreachable(root, actor)
    home = actor.project.home
    with _deleting():
        tidying.drop_cache(root.cache_dir)
        # The index of a team's notes may still have a shared copy whose file is gone.
        for name in disk.names(home.state("cache")):
            if name.endswith(TEAM_CACHE):
                tidying.drop_cache(home.state("cache", name))
    clones = [path for path, entry in placement.load(home.dir).items() if entry.key == root.key]
    keys = set(map(disk.key, [root.owner, *clones])) if root.owner else None
    home_state.delete_derived(home, keys)
    failures.clear(home)  # an error may quote memory
    tidying.tidy(home)
    followup.restart_count(root)
    followup.end_purge(root)


def _delete_unreachable(root: Root, actor: Actor) -> None:
    with packs.locked(root), objects.opened(root) as store:
        copier = Copier(store)
        with store.new_pack() as writer:
            if head := root.head():
                copier.history(writer, head)
            kept = [writer.publish()]
        with transaction.begin(root, actor) as held, store.new_pack() as writer:
            others, stashes = refs.others(root), refs.stashes(root)
            for name in [name for name in others if name.startswith(refs.REMOTE)]:
                if others[name] not in copier.copied:
                    del others[name]
            for tip in filter(None, [held.head, *others.values(), *stashes]):
                copier.history(writer, tip)
            kept.append(writer.publish())
            held.worktree.write_index(held.entries)
            refs.keep_only(store, others, stashes)
            store.store.close()
            held.objects.store.close()
            with _deleting():
                upkeep.delete_objects(root, [path for path in kept if path])


@contextmanager
def _deleting() -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise StoreError(
            f"The purge is unfinished, since {error.filename} cannot be deleted: {error.strerror}.",
            "Close what has it open, or fix its permissions, then run `gitmem flush`.",
        ) from error
