"""The `import` operation. It makes one commit in each root that gains something."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from gitmem.errors import InvalidInput
from gitmem.formats import shell
from gitmem.formats.text import counted, listing
from gitmem.home import failures, scopes, switches
from gitmem.home.project import Project
from gitmem.importers import files, projects
from gitmem.importers.batch import ALREADY_THERE, Batch, Skipped, shown
from gitmem.importers.save_exchanges import save_exchanges
from gitmem.importers.save_notes import save_notes
from gitmem.llm.model import Model
from gitmem.store.git import repository
from gitmem.store.history import message
from gitmem.store.history.changes import Change
from gitmem.store.history.message import Actor
from gitmem.store.write.draft import Draft
from gitmem.store.write.transaction import transact

_SCOPES = (None, *scopes.WRITABLE, "all")


@dataclass(frozen=True)
class Imported:
    """What an import added, or in a dry run would add, and each item that it left out."""

    change: Change
    added: int
    notes: int
    exchanges: int
    skipped: tuple[Skipped, ...]
    updated: int = 0  # exchanges that took an export's correction or annotation


def import_path(
    actor: Actor,
    path: str,
    scope: str | None = None,
    dry_run: bool = False,
    progress: Callable[[str], None] | None = None,
    undoable: bool = True,
) -> Imported:
    """Import notes into the project's root or the global one, and exchanges into the archive.

    With scope `all`, other projects' exchanges are imported too.
    """
    if scope not in _SCOPES:
        raise InvalidInput(f"Nothing is imported to {scope!r}.", "Use project, global or all.")
    with tempfile.TemporaryFile() as spool:
        batch = Batch(progress or (lambda line: None), spool, actor.project.dir)
        files.read(batch, path, actor.project.home)
        warning = _filter(actor.project, batch, scope, os.path.isdir(path))
        source = shown(os.path.basename(os.path.abspath(path)))
        result = save(actor, batch, source, scope, dry_run, undoable)
    first = Change(warnings=(warning,) if warning else ())
    return replace(result, change=Change.joined([first, result.change]))


def save(
    actor: Actor, batch: Batch, source: str, scope: str | None, dry_run: bool, undoable: bool
) -> Imported:
    """Commit what the batch holds."""
    project, notes, exchanges, updated = actor.project, 0, 0, 0
    left_out: dict[str, list[Skipped]] = {}  # by root, since an edit may be run twice

    def add_notes(draft: Draft) -> None:
        nonlocal notes
        added, left_out["notes"] = save_notes(draft, batch.notes)
        draft.subject = listing([path.removesuffix(".md") for path in added])
        notes = len(added)

    def add_exchanges(draft: Draft) -> None:
        nonlocal exchanges, updated
        exchanges, updated, left_out["archive"] = save_exchanges(draft, batch, project)
        draft.subject = f"{counted(exchanges + updated, 'exchange')} from {source}"
        draft.undoable = undoable
        draft.redacted += sorted(batch.redacted) if exchanges + updated else ()

    steps = []
    if batch.notes:
        root = project.root("global" if scope == "global" else "project")
        steps.append((root, add_notes, counted(len(batch.notes), "note")))
    if batch.found:
        root = project.root("archive")
        steps.append((root, add_exchanges, counted(len(batch.found), "exchange")))
    # Not `transact_together`, which would keep the notes locked while many exchanges are saved.
    for root, *_ in () if dry_run else steps:
        repository.check_writable(root)
    changes, change_id = [], message.new_change_id()
    for root, edit, amount in steps:
        batch.progress(f"{'Checking' if dry_run else 'Saving'} {amount}")
        changes.append(transact(root, actor, "import", edit, change_id=change_id, dry_run=dry_run))
    skipped = tuple(chain(batch.skipped, *left_out.values()))
    return Imported(Change.joined(changes), notes + exchanges, notes, exchanges, skipped, updated)


def adopt_memory_json(project: Project, payload: Any = None, hosted: Model | None = None) -> None:
    """Job `import`: import the project's own `memory.json` once, without changing the file."""
    if not switches.awaits_import(project):
        return
    path = switches.memory_json(project)
    advice = f"Run `gitmem import {shell.quote(path)}`"
    try:
        if os.path.islink(path):
            raise InvalidInput(f"{path} is a symbolic link.")
        result = import_path(Actor(project), path, "all", undoable=False)
    except InvalidInput as error:
        switches.note_imported(project)  # trying again would fail again
        raise InvalidInput(str(error), f"{advice} to try again.") from error
    switches.note_imported(project)
    if lost := sum(skipped.reason != ALREADY_THERE for skipped in result.skipped):
        warning = f"{counted(lost, 'item')} of memory.json were skipped. {advice} to see why."
        failures.record(project.home, "import", warning)


def _filter(project: Project, batch: Batch, scope: str | None, is_folder: bool) -> str:
    """Drop from the batch what belongs to another scope or project. Returns a warning, or ""."""
    if scope in scopes.CONVERSATIONS:
        batch.skip_notes("notes go to scope project or global")
    if scope == "global" and batch.found:
        if not batch.notes:
            raise InvalidInput("Exchanges go to a project's archive.", "Leave --scope out.")
        batch.skip(counted(len(batch.found), "exchange"), "the global root has no archive")
        batch.found.clear()
    if scope == "all":
        return ""
    projects.skip_others_notes(project, batch, is_global=scope == "global")
    others, warning = projects.other_folders(project, batch.found, is_folder)
    reasons = {other: f"it is from another project, {shown(other)}" for other in others}
    foreign = (each for each in batch.found if each.folder in others)
    batch.skipped += [Skipped(each.item, reasons[each.folder]) for each in foreign]
    batch.found = [each for each in batch.found if each.folder not in others]
    if others and not batch.found:  # the notes beside them are that project's too
        batch.skip_notes(reasons[min(others)])
    return warning
