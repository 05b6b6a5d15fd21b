"""One change in several roots, made in all of them or in none."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import NamedTuple

from gitmem.errors import GitmemError, StoreError
from gitmem.formats import names
from gitmem.home import placement
from gitmem.home.roots import Root
from gitmem.store.git import repository
from gitmem.store.history import message
from gitmem.store.history.changes import Change
from gitmem.store.history.message import Actor
from gitmem.store.write import followup
from gitmem.store.write.draft import Draft
from gitmem.store.write.transaction import BranchMoved, begin, transact


class RootEdit(NamedTuple):
    root: Root
    actor: Actor  # in the project that owns the root, since its sync is the one to queue
    edit: Callable[[Draft], object]


def transact_together(
    steps: Sequence[RootEdit], op: str, *, dry_run: bool = False, seen: str | None = None
) -> Change:
    """Lock every root and make every edit before the first commit, so that any can stop all."""
    if len(steps) == 1:
        [(root, actor, edit)] = steps
        return transact(root, actor, op, edit, dry_run=dry_run, seen=seen)
    plans = {step: transact(step.root, step.actor, op, step.edit, dry_run=True) for step in steps}
    planned = Change.joined(plans.values())
    planned.check_seen(seen)
    if dry_run or not planned.changed:
        return planned
    # A step that does nothing must not create its root.
    steps = [step for step in steps if plans[step].changed or repository.exists(step.root)]
    steps.sort(key=lambda step: (_commit_order(plans[step]), _lock_order(step)))
    steps = [step._replace(root=placement.current(step.root)) for step in steps]
    change_id = message.new_change_id()
    done: dict[RootEdit, Change] = {}
    try:
        with suppress(BranchMoved), ExitStack() as locks:
            # Every caller locks in this order, so that no two wait for each other.
            held = {
                step: locks.enter_context(
                    begin(step.root, step.actor, undoable_edits=op != "revert")
                )
                for step in sorted(steps, key=_lock_order)
            }
            drafts = {step: transaction.draft() for step, transaction in held.items()}
            for step, draft in drafts.items():
                step.edit(draft)
            Change.joined(draft.change() for draft in drafts.values()).check_seen(seen)
            for step in steps:
                change = held[step].commit(drafts[step], op, change_id=change_id)
                done[step] = replace(change, warnings=(*change.warnings, *held[step].warnings))
        # If plain Git moved a branch, the rest is done root by root, which tries again.
        for step in [step for step in steps if step not in done]:
            done[step] = transact(
                step.root, step.actor, op, step.edit, change_id=change_id, seen=seen
            )
    except GitmemError as error:
        if made := [step.root.dir for step in done if done[step].commits]:
            raise StoreError(
                f"Only the part in {', '.join(made)} was done. {error}",
                "Then do it again for the rest.",
            ) from error
        raise
    finally:
        for step in (step for step in done if done[step].commits):
            followup.schedule(step.root, step.actor.project)
    return Change.joined(done[step] for step in sorted(steps, key=_lock_order))


def _lock_order(step: RootEdit) -> tuple[bool, str]:
    return not step.root.is_global, step.root.dir


def _commit_order(plan: Change) -> tuple[bool, bool]:
    """Text that moves arrives first, so that a kill leaves it in both roots, not in neither."""
    diffs = [diff for diff in plan.diffs if diff.path != names.INDEX]
    return all(it.before is not None for it in diffs), any(it.after is None for it in diffs)
