"""The command that erases for good."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from gitmem.cli import options, output
from gitmem.cli.options import command, memory
from gitmem.errors import GitmemError
from gitmem.formats import names
from gitmem.formats.text import decode
from gitmem.harness.report import count
from gitmem.store.write.transaction import listing

if TYPE_CHECKING:
    from gitmem.store.purge.local import Purge

_MOST_LEFT = 10
_MOST_READ = 1 << 20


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
    store, said = memory(), _ask() if text else None
    if dry_run or not yes:
        plan = store.purge(topic, scope, text=said, dry_run=True)
        if dry_run or not sys.stdin.isatty():
            output.show(plan, _found(plan))
            if dry_run:
                return
            raise GitmemError("Nothing was changed: there is no terminal to ask at.", "Add --yes.")
        output.say(_found(plan), err=True)
        click.confirm("Erase it? This cannot be undone.", abort=True, err=True)
    done = store.purge(topic, scope, text=said, progress=output.note)
    output.show(done, [*_found(done), *_advice(done)])


def _ask() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Text to erase (not shown)", hide_input=True, err=True))
    return decode(sys.stdin.buffer.read(_MOST_READ), "The text")


def _found(result: "Purge") -> Iterator[str]:
    if result.left:
        verb = "Would remove" if result.dry_run else "Removed"
        yield f"{verb} the {result.kind}, but not every copy of it, from:"
    else:
        yield f"{'Would erase' if result.dry_run else 'Erased'} the {result.kind} from:"
    for root in result.roots:
        files = listing([names.topic_name(path) for path in root.paths], 8)
        rewritten = f"{count(root.commits, 'commit')} rewritten" if root.commits else "no commit"
        yield f"  {output.style(root.scope, 'bold')}  {root.path}"
        yield f"    {files or 'no file'}; {rewritten}"
    if result.state_files:
        yield f"  {count(result.state_files, 'file')} of queued work, sessions, caches or the log"
    if result.left:
        yield output.style("A copy, or part of one, is left in:", "yellow")
        yield from (f"  {path}" for path in result.left[:_MOST_LEFT])
    if (more := len(result.left) - _MOST_LEFT) > 0:
        yield f"  and {count(more, 'more file')}; --json lists all"


def _advice(done: "Purge") -> Iterator[str]:
    if done.kind == "topic":
        yield "Its name stays in the log. `gitmem purge --text` erases a name, or words elsewhere."
    if any(root.synced and root.commits for root in done.roots):
        yield "Run `gitmem sync` for each of these roots, here and then on your other machines."
    yield "Backups, plain Git clones, a host's own copies and the harness's transcripts keep it."
    yield output.style("If it was a key or a password, rotate it.", "yellow")
