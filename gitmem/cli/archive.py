"""Commands that export exchanges and annotate them."""

import json
import os
import sys
from itertools import chain

import click

from gitmem.cli import options, output
from gitmem.cli.options import command, memory
from gitmem.formats.text import counted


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
