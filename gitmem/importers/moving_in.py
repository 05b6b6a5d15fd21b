"""`import --found`: imports what this machine's harnesses hold, each item into its project."""

import os
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from gitmem.errors import GitmemError, InvalidInput
from gitmem.formats import conversation, names, times
from gitmem.formats.text import counted
from gitmem.home import disk, moves, old_switches, switches
from gitmem.home.project import Project
from gitmem.importers import claude_code, files
from gitmem.importers.batch import Batch, Skipped, shown
from gitmem.importers.importing import Imported, save
from gitmem.importers.save_notes import INDEX_NOTES
from gitmem.importers.sources import Source, Sources
from gitmem.store.history.cache import History
from gitmem.store.history.changes import Change
from gitmem.store.history.message import Actor

_DONE = "moved-in"  # a file in a project's state
_SAMPLED_FILES = 100
_NOTHING = Imported(Change(), 0, 0, 0, ())


class Held(NamedTuple):
    """What one harness holds for one project."""

    harness: str
    sessions: int
    notes: int


@dataclass(frozen=True)
class ProjectImport:
    project: str
    found: tuple[Held, ...]
    imported: Imported  # its change has no diffs
    left_out: tuple[str, ...] = ()  # a sentence for each thing that kept items out
    error: str = ""


@dataclass(frozen=True)
class MovedIn:
    """What `import --found` added, or in a dry run would add."""

    projects: tuple[ProjectImport, ...]
    added: int
    notes: int
    exchanges: int
    skipped: tuple[Skipped, ...]  # what belongs to no known project
    other_projects: int  # how many have something too, and were not asked for


def import_found(
    actor: Actor,
    scope: str | None = None,
    dry_run: bool = False,
    progress: Callable[[str], None] | None = None,
    confirm: Callable[[MovedIn], object] | None = None,
) -> MovedIn:
    """Make one change in each project. `confirm` is shown the plan first, and raises to stop it."""
    if scope not in (None, "project", "all"):
        raise InvalidInput(f"Nothing is found for {scope!r}.", "Use project or all.")
    with tempfile.TemporaryFile() as spool:
        unassigned = Batch(progress or (lambda line: None), spool)
        sources = Sources(actor.project, unassigned)
        by_project: dict[str, list[tuple[Source, Project]]] = {}
        for source in sources.find(every_project=scope == "all"):
            if project := sources.project_of(source.folder):
                by_project.setdefault(project.dir, []).append((source, project))
            elif scope == "all":
                why = (
                    f"its folder {source.folder} is gone" if source.folder else "it has no project"
                )
                unassigned.skip(source.path, why)
        for path, advice in claude_code.moved_notes(actor.project.dir):
            unassigned.skip(path, advice)
        chosen = sorted(it for it in by_project if scope == "all" or it == actor.project.dir)
        imports = [
            _Import(actor, folder, Batch(unassigned.progress, spool, folder)) for folder in chosen
        ]
        for each, folder in zip(imports, chosen, strict=True):
            each.read(by_project[folder])

        def run(dry_run: bool) -> MovedIn:
            done = tuple(each.save(dry_run) for each in imports)
            notes = sum(each.imported.notes for each in done)
            exchanges = sum(each.imported.exchanges for each in done)
            rest = (tuple(unassigned.skipped), len(by_project) - len(chosen))
            return MovedIn(done, notes + exchanges, notes, exchanges, *rest)

        if confirm and not dry_run and (plan := run(True)).added:
            confirm(plan)
        return run(dry_run)


def harnesses_with_news(project: Project) -> tuple[list[str], bool]:
    """The harnesses that seem to hold something new, and whether for this project or for others.

    It opens few files and reads only their first rows, so it is quick on any machine.
    """
    own: dict[str, None] = {}
    others: dict[str, None] = {}
    with tempfile.TemporaryFile() as spool:
        sources = Sources(project, Batch(lambda line: None, spool))
        archived: dict[str, set[str]] = {}
        for source in sources.find(_SAMPLED_FILES):
            its = sources.project_of(source.folder)
            if not its or os.path.exists(its.state(_DONE)):
                continue
            titles = own if its.dir == project.dir else others
            with suppress(GitmemError, OSError):
                if source.title in titles or _why_not(source, its):
                    continue
                if source.session and its.dir not in archived:
                    archived[its.dir] = set(map(os.path.basename, its.root("archive").scan()))
                name = source.session and conversation.file_name(source.session)
                if name not in archived.get(its.dir, ()):
                    titles[source.title] = None
    return list(own or others), bool(own)


class _Import:
    """One project's part. If it fails, the other projects go on."""

    def __init__(self, actor: Actor, folder: str, batch: Batch) -> None:
        project = moves.open_project(folder, actor.project.home, actor.project.overrides)
        self._actor, self._batch = actor._replace(project=project), batch
        self._result = ProjectImport(project.dir, (), _NOTHING)

    def read(self, sources: Sequence[tuple[Source, Project]]) -> None:
        try:
            self._read(sources)
        except (GitmemError, OSError) as error:
            self._result = replace(self._result, error=str(error))

    def _read(self, sources: Sequence[tuple[Source, Project]]) -> None:
        batch, project = self._batch, self._actor.project
        if not switches.is_carried_over(project):
            old_switches.apply(project)
        sessions: dict[str, set[str]] = {}
        notes: Counter[str] = Counter()
        left_out: dict[str, None] = {}
        batch.progress(f"Reading sessions and notes for {shown(project.dir)}")
        for source, its in sources:
            its.reads_once = True
            if why := _why_not(source, its):
                left_out[why] = None
                continue
            found_before, notes_before = len(batch.found), len(batch.notes)
            with files.skipping(batch, source.path):
                source.read(batch)
            sessions.setdefault(source.title, set())
            if len(batch.found) > found_before:
                sessions[source.title].add(source.session)
            notes[source.title] += sum(it.path != names.INDEX for it in batch.notes[notes_before:])
        held = (Held(title, len(ids), notes[title]) for title, ids in sessions.items())
        found = tuple(each for each in held if each.sessions or each.notes)
        _skip_removed_notes(project, batch)
        reasons = (*left_out, *_leave_out_purged(project, batch))
        self._result = replace(self._result, found=found, left_out=reasons)

    def save(self, dry_run: bool) -> ProjectImport:
        if self._result.error:
            return self._result
        project = self._actor.project
        try:
            imported = save(self._actor, self._batch, "the harnesses", None, dry_run, True)
        except (GitmemError, OSError) as error:
            return replace(self._result, error=str(error))
        if not dry_run and os.path.isdir(project.state()):
            disk.replace(project.state(_DONE), b"", durable=False)
        imported = replace(imported, change=replace(imported.change, diffs=()))
        return replace(self._result, imported=imported)


def _why_not(source: Source, project: Project) -> str:
    if not project.settings.enabled:
        return f"gitmem is off in {shown(project.disabled_above() or project.dir)}."
    if source.session and project.is_global:
        return "Sessions are left out: this folder's memory is the global one."
    if source.session and not project.settings.enable_capture:
        return "Sessions are left out: enable_capture is false here."
    return ""


def _skip_removed_notes(project: Project, batch: Batch) -> None:
    """A note that was imported and then forgotten, moved or joined must not come back."""
    root = project.root("project")
    edits = History(root).edits(only_deletions=True, skip_reverted=True) if root.head() else ()
    removed = {names.fold(edit.path) for edit in edits if edit.op != "revert"}
    removed -= set(map(names.fold, root.scan()))
    if INDEX_NOTES in removed:
        removed.add(names.fold(names.INDEX))
    for note in batch.notes:
        if names.fold(note.path) in removed:
            batch.skip(note.path, "a topic of this name was forgotten or moved")
    batch.notes = [note for note in batch.notes if names.fold(note.path) not in removed]


def _leave_out_purged(project: Project, batch: Batch) -> list[str]:
    """A purge keeps no trace of its text, which the harnesses' older files may still have."""
    roots = [root for root in project.roots() if root.head()]
    purges = [commit.time for root in roots for commit in History(root).log(ops=["purge"], limit=1)]
    if not purges:
        return []
    last, count = max(purges) + 1, len(batch.found) + len(batch.notes)  # a commit has whole seconds
    batch.found = [each for each in batch.found if each.time > last]
    batch.notes = [note for note in batch.notes if note.time > last]
    if not (count := count - len(batch.found) - len(batch.notes)):
        return []
    return [
        f"Not checked: {counted(count, 'item')} from before the purge of {times.iso(last)[:10]}, "
        "which may hold what it erased. `gitmem import PATH` takes them."
    ]
