"""Commands that bring conversations and notes in, take them out, and annotate them."""

import json
import os
import sys
from collections.abc import Iterator
from itertools import chain

import click

from gitmem.cli import options, output
from gitmem.cli.options import command, memory
from gitmem.formats.text import counted
from gitmem.importers.batch import ALREADY_THERE
from gitmem.importers.files import HARNESS_TITLES
from gitmem.importers.importing import Imported

_MAX_KNOWN_LISTED = 20


@command(
    "import memory-db-export.json",
    "import ~/.claude/projects/-home-me-shop",
    "import ~/notes --scope global --dry-run",
    name="import",
    help="Import notes, transcripts or dsh-memory-db's data.\n\n"
    f"PATH is a memory.json, an export or an array of entries, a Markdown note, a {HARNESS_TITLES} "
    "transcript, or a folder of these. What is already there is not added again.",
)
@click.argument("path", type=click.Path())
@options.scope(
    "Where notes go. Default: project. With all, other projects' exchanges are taken too.",
    *("project", "global", "archive", "all"),
)
@options.dry_run
def import_(path: str, scope: str | None, dry_run: bool) -> None:
    quiet = output.wants_json() and not sys.stderr.isatty()
    result = memory().import_(path, scope, dry_run=dry_run, progress=None if quiet else output.note)
    output.show(result, _import_lines(result, dry_run))
    output.warn(result.change)


def _import_lines(result: Imported, dry_run: bool) -> Iterator[str]:
    known = sum(reason == ALREADY_THERE for _, reason in result.skipped)
    for item, reason in result.skipped:
        if reason != ALREADY_THERE or known <= _MAX_KNOWN_LISTED:
            yield f"Skipped {item}: {reason}"
    if known > _MAX_KNOWN_LISTED:
        yield f"Skipped {known:,} items that are already there; --json names them."
    if result.added:
        yield from output.report().change(result.change)
    amounts = (("note", result.notes), ("exchange", result.exchanges))
    added = " and ".join(counted(number, noun) for noun, number in amounts if number)
    yield f"{'Would import' if dry_run else 'Imported'} {added or 'nothing'}."


@command("export --since 2026-09-01 > archive.json", "export redis --scope all -o redis.json")
@click.argument("query", required=False)
@options.scope(
    "With all, every known project's. Default: this project's archive.", "archive", "all"
)
@options.period
@click.option("--output", "-o", "path", type=click.Path(dir_okay=False), help="Write to this file.")
def export(query: str | None, path: str | None, **filters: str | None) -> None:
    """Print exchanges in dsh-memory-db's export format.

    Newest first; with QUERY, only those that a search finds, best first.
    """
    exported = memory().export(query, **filters)
    # Piece by piece, since one emoji would make the whole text take four bytes a character.
    pieces = json.JSONEncoder(ensure_ascii=False, indent=2).iterencode(exported)
    data = (piece.encode() for piece in chain(pieces, "\n"))
    if path in (None, "-"):
        sys.stdout.buffer.writelines(data)
        sys.stdout.buffer.flush()
    else:
        # Write in place instead of renaming a temporary file, since it may be a pipe or a device.
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.writelines(data)
        summary = f"Exported {counted(exported['count'], 'exchange')} to {path}."
        output.show({"path": path, "count": exported["count"]}, [summary])


@command(
    "annotate archive:9c41f0d27be01a63 'Out of date: we moved to PostgreSQL.'",
    "annotate archive:9c41f0d27be01a63 --answer 'Port 4173.'",
)
@click.argument("exchange")
@click.argument("note", required=False)
@click.option("--question", metavar="TEXT", help="Correct the question.")
@click.option("--answer", metavar="TEXT", help="Correct the answer.")
def annotate(exchange: str, note: str | None, question: str | None, answer: str | None) -> None:
    """Add a note to an exchange, or correct it.

    The note is shown wherever the exchange is. It replaces an earlier one; '' removes it.
    """
    if note is None and question is None and answer is None:
        raise click.UsageError("Give a NOTE, --question or --answer.")
    output.changed(memory().correct(exchange, question=question, answer=answer, annotation=note))
