"""Letting go of all that would keep or bring back what another machine has purged."""

from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.store import erase, followup, purge, refs, remotes, targets
from gitmem.store.cleaning import Cleaner
from gitmem.store.transaction import Transaction


def leave_history(
    project: Project, root: Root, held: Transaction, new: set[str], cleaner: Cleaner
) -> list[str]:
    """Before the branch moves to the commits `new`. Gives what the user has to be told."""
    warnings = _leave_texts(project, root, Cleaner(cleaner.texts)) if cleaner.texts else []
    for exchange in cleaner.exchanges:
        erase.drop_turns(project, exchange)
    others = refs.others(root)
    kept = {name: target for name, target in others.items() if target in new}
    lost = [name for name in others.keys() - kept.keys() if not name.startswith(refs.REMOTE)]
    if lost := sorted(lost) + [refs.STASH] * bool(refs.stashes(root)):
        warnings.append(f"These went with the old history: {cleaner.text(', '.join(lost))}.")
    followup.note_purge(root)
    refs.keep_only(held.objects, kept, [])
    return warnings


def _leave_texts(project: Project, root: Root, cleaner: Cleaner) -> list[str]:
    """One root's remote may not rewrite another root, so those are only named or withheld."""
    home, warnings = project.home, []
    erase.scrub_state(home, cleaner.text)
    erase.forget_sessions(home)
    remotes.release(home, root)
    for other in project.roots("all"):
        if other == root:
            continue
        if remotes.is_synced(home, other):
            if any(purge.files_holding(other, cleaner)):
                remotes.withhold(home, other)
        elif targets.shows(other, cleaner):
            warnings.append(
                f"{other.dir} is not synced, and holds a text that another machine purged. "
                "Run `gitmem purge --text` here too."
            )
    return warnings
