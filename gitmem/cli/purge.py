"""The `purge` command, which erases from all history."""

import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from gitmem.cli import options, output
from gitmem.cli.options import command, memory
from gitmem.formats import names
from gitmem.formats.text import counted, decode, listing
from gitmem.home import scopes

if TYPE_CHECKING:
    from gitmem.store.purge.local import Purge

_MAX_COPIES_SHOWN = 10
_MAX_TEXT_BYTES = 1 << 20


@command("purge old-credentials", "purge archive:5f0c2a9e41d7b388", "purge --text")
@options.topic(required=False)
@click.option("--text", is_flag=True, help="Erase a text, read from a hidden prompt or stdin.")
@options.scope("Default: where the topic is; for a text, every known root.")
@click.option("--dry-run", is_flag=True, help="Show what holds it and change nothing.")
@options.yes
def purge(topic: str | None, text: bool, scope: str | None, dry_run: bool, yes: bool) -> None:
    """Erase a topic, an exchange or a text from all history.

    This cannot be undone. The rest of history stays, with its times and trailers.
    """
    if text == (topic is not None):
        raise click.UsageError("Give either TOPIC, or --text alone: the text is asked for.")
    store, secret = memory(), _ask() if text else None
    if dry_run or not yes:
        plan = store.purge(topic, scope, text=secret, dry_run=True)
        if dry_run:
            output.show(plan, _found(plan))
            return
        output.confirm("Erase it? This cannot be undone.", plan, _found(plan))
    done = store.purge(topic, scope, text=secret, progress=output.note)
    output.show(done, [*_found(done), *_advice(done)])


def _ask() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Text to erase (not shown)", hide_input=True, err=True))
    return decode(sys.stdin.buffer.read(_MAX_TEXT_BYTES), "The text")


def _found(result: "Purge") -> Iterator[str]:
    if result.left:
        verb = "Would remove" if result.dry_run else "Removed"
        yield f"{verb} the {result.kind}, but not every copy of it, from:"
    else:
        yield f"{'Would erase' if result.dry_run else 'Erased'} the {result.kind} from:"
    for root in result.roots:
        files = listing([names.topic_name(path) for path in root.paths], 8)
        rewritten = f"{counted(root.commits, 'commit')} rewritten" if root.commits else "no commit"
        yield f"  {output.style(root.scope, 'bold')}  {root.path}"
        yield f"    {files or 'no file'}; {rewritten}"
    if result.state_files:
        yield f"  {counted(result.state_files, 'file')} of queued work, sessions, caches or the log"
    if result.left:
        yield output.style("A copy, or part of one, is left in:", "yellow")
        yield from (f"  {path}" for path in result.left[:_MAX_COPIES_SHOWN])
    if (more := len(result.left) - _MAX_COPIES_SHOWN) > 0:
        yield f"  and {counted(more, 'more file')}; --json lists all"
    team_folder = os.path.normpath(f"/{scopes.BY_NAME['team'].folder}") + os.sep
    if any(team_folder in path for path in result.left):
        yield (
            "gitmem cannot erase team notes. Change the file and commit it; the project's history "
            "and your teammates' clones still keep the text."
        )


def _advice(done: "Purge") -> Iterator[str]:
    if done.kind == "topic":
        yield "Its name stays in the log. `gitmem purge --text` erases a name, or words elsewhere."
    if any(root.synced and root.commits for root in done.roots):
        yield "Run `gitmem sync` for each of these roots, here and then on your other machines."
    yield "Backups, plain Git clones, a host's own copies and the harness's transcripts keep it."
    yield output.style("If it was a key or a password, rotate it.", "yellow")
