"""The `import` command."""

import sys
from collections.abc import Iterator, Sequence

import click

from gitmem.cli import options, output
from gitmem.cli.options import command, memory
from gitmem.errors import GitmemError
from gitmem.formats import shell
from gitmem.formats.text import counted
from gitmem.importers.batch import ALREADY_THERE, NO_TURNS, SUBAGENTS, Skipped
from gitmem.importers.importing import Imported
from gitmem.importers.moving_in import MovedIn, ProjectImport
from gitmem.importers.save_exchanges import TWICE

_MAX_KNOWN_LISTED = 20
_MAX_LISTED = 10
# Nothing is lost for these reasons, so `--found` names them only in JSON.
_HARMLESS = (ALREADY_THERE, NO_TURNS, SUBAGENTS, TWICE)


@command(
    "import --found",
    "import --found --scope all --dry-run",
    "import memory-db-export.json",
    "import ~/notes --scope global",
    name="import",
)
@click.argument("path", type=click.Path(), required=False)
@click.option("--found", is_flag=True, help="Take what this machine's harnesses hold.")
@options.scope(
    "Where notes go. Default: project. With all, other projects' exchanges are taken too; "
    "with --found, each into its own project.",
    *("project", "global", "archive", "all"),
)
@options.dry_run
@options.yes
def import_(path: str | None, found: bool, scope: str | None, dry_run: bool, yes: bool) -> None:
    """Import notes, transcripts or dsh-memory-db's data.

    --found looks for the harnesses' sessions, memories and rules, shows them, and asks.

    PATH is a memory.json, an export or an array of entries, a Markdown note, an .mdc rule, a
    harness's transcript, or a folder of these. What is already there is not added again.
    """
    if found == (path is not None):
        raise click.UsageError("Give either PATH or --found.")
    if found and scope in ("global", "archive"):
        raise click.UsageError("--found goes with --scope project or all.")
    progress = None if output.wants_json() and not sys.stderr.isatty() else output.note
    if path is not None:
        result = memory().import_(path, scope, dry_run=dry_run, progress=progress)
        output.show(result, _path_lines(result, dry_run))
        output.warn(result.change)
        return
    store, was_shown = memory(), False

    def confirm(plan: MovedIn) -> None:
        nonlocal was_shown
        output.confirm("Import them?", plan, _found_lines(plan, dry_run=True))
        was_shown = True

    moved = store.import_found(
        scope, dry_run=dry_run, progress=progress, confirm=None if yes else confirm
    )
    lines = [_total(moved, dry_run)] if was_shown else list(_found_lines(moved, dry_run))
    output.show(moved, lines if dry_run else [*lines, *_next_steps(moved, store.project.dir)])
    if failed := [each for each in moved.projects if each.error]:
        raise GitmemError(" ".join(f"In {each.project}: {each.error}" for each in failed))


def _path_lines(result: Imported, dry_run: bool) -> Iterator[str]:
    known = sum(reason == ALREADY_THERE for _, reason in result.skipped)
    for item, reason in result.skipped:
        if reason != ALREADY_THERE or known <= _MAX_KNOWN_LISTED:
            yield f"Skipped {item}: {reason}"
    if known > _MAX_KNOWN_LISTED:
        yield f"Skipped {known:,} items that are already there; --json names them."
    if result.added or result.updated:
        yield from output.report().change(result.change)
    yield _total(result, dry_run, result.updated)


def _found_lines(moved: MovedIn, dry_run: bool) -> Iterator[str]:
    for each in moved.projects:
        if lines := list(_project_lines(each)):
            yield output.style(each.project, "bold")
            yield from (f"  {line}" for line in lines)
    yield from _skipped_lines(moved.skipped)
    if not moved.projects:
        yield "No harness on this machine holds anything for this project."
    if moved.other_projects:
        yield f"With --scope all, {counted(moved.other_projects, 'other project')} would be read."
    yield _total(moved, dry_run)


def _project_lines(result: ProjectImport) -> Iterator[str]:
    imported = result.imported
    for harness, sessions, notes in result.found:
        yield f"{harness}: {_amounts(session=sessions, note=notes)}"
    yield from result.left_out
    yield from _skipped_lines(imported.skipped)
    yield from output.report().cautions(imported.change)
    if result.error:
        yield result.error
    elif result.found:
        known = sum(reason == ALREADY_THERE for _, reason in imported.skipped)
        new = _amounts(note=imported.notes, exchange=imported.exchanges)
        yield f"New: {new}." + (f" Already there: {known:,}." if known else "")


def _skipped_lines(skipped: Sequence[Skipped]) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for item, reason in skipped:
        if reason not in _HARMLESS:
            by_reason.setdefault(reason, []).append(item)
    for reason, items in by_reason.items():
        yield from (f"Skipped {item}: {reason}" for item in items[:_MAX_LISTED])
        if len(items) > _MAX_LISTED:
            yield f"Skipped {len(items) - _MAX_LISTED:,} more like that; --json names them."


def _next_steps(moved: MovedIn, here: str) -> Iterator[str]:
    if moved.added:
        where = "" if [each.project for each in moved.projects] == [here] else " in a project"
        yield f"`gitmem undo`{where} takes this back."
    if folders := [each.project for each in moved.projects if each.imported.exchanges]:
        yield "To have a model learn notes from these conversations (it asks first):"
    for folder in folders:
        yield f"  gitmem {'' if folder == here else f'-C {shell.quote(folder)} '}extract --archive"


def _total(result: Imported | MovedIn, dry_run: bool, updated: int = 0) -> str:
    added = _amounts(note=result.notes, exchange=result.exchanges, correction=updated)
    return f"{'Would import' if dry_run else 'Imported'} {added}."


def _amounts(**numbers: int) -> str:
    return " and ".join(counted(n, noun) for noun, n in numbers.items() if n) or "nothing"
