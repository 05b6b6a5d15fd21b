"""One change in several roots, made in all of them or in none."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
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
from gitmem.store.write.transaction import begin, transact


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
    # Every caller locks in this order, so that no two wait for each other.
    steps = sorted(
        (step._replace(root=placement.current(step.root)) for step in steps),
        key=lambda step: (not step.root.is_global, step.root.dir),
    )
    change_id = message.new_change_id()
    done: dict[RootEdit, Change] = {}
    try:
        with ExitStack() as locks:
            held = [
                locks.enter_context(begin(root, actor, undoable_edits=op != "revert"))
                for root, actor, _ in steps
            ]
            drafts = [transaction.draft() for transaction in held]
            for step, draft in zip(steps, drafts, strict=True):
                step.edit(draft)
            Change.joined(draft.change() for draft in drafts).check_seen(seen)
            ready = zip(steps, held, drafts, strict=True)
            for step, transaction, draft in sorted(ready, key=lambda it: _commit_order(it[2])):
                change = transaction.commit(draft, op, change_id=change_id)
                done[step] = replace(change, warnings=(*change.warnings, *transaction.warnings))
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
    return Change.joined(done[step] for step in steps)


def _commit_order(draft: Draft) -> tuple[bool, bool]:
    """Text that moves arrives first, so that a kill leaves it in both roots, not in neither."""
    diffs = [diff for diff in draft.change().diffs if diff.path != names.INDEX]
    return all(it.before is not None for it in diffs), any(it.after is None for it in diffs)
