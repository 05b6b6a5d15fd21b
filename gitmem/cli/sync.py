"""Commands that exchange memory with other machines."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from gitmem.cli import options, output
from gitmem.cli.options import command, memory
from gitmem.formats import names
from gitmem.harness.report import count
from gitmem.store.conflicts import KEEP
from gitmem.store.transaction import listing

if TYPE_CHECKING:
    from gitmem.store.sync import Synced

_PURGE = {
    "sent": "The remote now has the purged history. Its host may keep the old one for a while.",
    "received": "Another machine purged. The old history was erased here too.",
}


@command("sync git@example.com:me/memory.git", "sync --scope project", "sync")
@click.argument("url", required=False)
@options.scope("Only this root, which is synced from then on. Default with a URL: global.")
@click.option("--pull", is_flag=True, help="Only fetch and merge.")
@click.option("--push", is_flag=True, help="Only send.")
@click.option("--branch", metavar="NAME", help="The remote's branch. It is remembered.")
def sync(url: str | None, scope: str | None, pull: bool, push: bool, branch: str | None) -> None:
    """Exchange changes with a Git remote.

    URL is a path, or an SSH or HTTPS address, and is remembered. Without one, each root that
    has a remote is synced.
    """
    done = memory().sync(
        url,
        scope,
        pull=pull or not push,
        push=push or not pull,
        branch=branch,
        progress=output.note,
    )
    output.show(
        {"roots": done}, (line for each in done for line in _lines(each, pull and not push))
    )
    output.say((f"Warning: {warning}" for each in done for warning in each.warnings), err=True)


def _lines(synced: "Synced", only_pulled: bool) -> Iterator[str]:
    yield f"{output.style(synced.scope, 'bold')}  {synced.url} ({synced.branch})"
    for verb, commits, paths in (
        ("received", synced.received, synced.came_in),
        ("sent", synced.sent, synced.went_out),
    ):
        topics = listing([names.topic_name(path) for path in paths if path != names.INDEX], 8)
        if commits:
            yield f"  {verb} {count(commits, 'commit')}{topics and ': ' + topics}"
    if not synced.received and not synced.sent:
        yield "  nothing to receive" if only_pulled else "  up to date"
    if synced.purge:
        yield f"  {_PURGE[synced.purge]}"
    for copy in map(names.topic_name, synced.conflicts):
        yield output.style(f"  conflict copy {copy}; `gitmem resolve` settles it", "yellow")


@command("resolve caching --keep copy", "resolve caching --dry-run")
@options.topic()
@options.scope("Where the topic is. Default: wherever it has a copy.")
@click.option(
    "--keep",
    type=click.Choice(KEEP, case_sensitive=False),
    default="both",
    help="The version that has the name, its conflict copy, or the lines of both (default).",
)
@options.dry_run
def resolve(topic: str, scope: str | None, keep: str, dry_run: bool) -> None:
    """Settle the conflict copies that a sync left.

    TOPIC is the topic's name, or the name of one of its copies.
    """
    output.changed(memory().resolve(topic, scope, keep=keep, dry_run=dry_run))
