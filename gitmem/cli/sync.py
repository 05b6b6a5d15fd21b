"""Commands that exchange memory with other machines."""

import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from gitmem.cli import options, output
from gitmem.cli.options import command, memory
from gitmem.formats import names, shell
from gitmem.formats.text import counted, listing
from gitmem.home import scopes
from gitmem.home.settings import Settings
from gitmem.store.remote import remotes
from gitmem.store.write.conflicts import KEEP

if TYPE_CHECKING:
    from gitmem.store.sync.all_roots import Synced
    from gitmem.store.sync.survey import Unclaimed

_PURGE = {
    "sent": "The remote now has the purged history. Its host may keep the old one for a while.",
    "received": "Another machine purged. The old history was erased here too.",
}


@command("sync git@example.com:me/memory.git --scope all", "sync --scope archive", "sync")
@click.argument("url", required=False)
@options.scope(
    "One root, which is synced from then on; or all: global memory and every project's notes. "
    "Default with a URL: global.",
    *scopes.SYNCED,
    "all",
)
@click.option("--pull", is_flag=True, help="Only fetch and merge.")
@click.option("--push", is_flag=True, help="Only send.")
@click.option("--branch", metavar="NAME", help="The remote's branch. It is remembered.")
@options.yes
def sync(
    url: str | None, scope: str | None, pull: bool, push: bool, branch: str | None, yes: bool
) -> None:
    """Send and receive changes through a Git remote.

    URL is a path, or an SSH or HTTPS address, and is remembered. Without one, each root that
    has a remote is synced. A first push says what it will send, and at a terminal asks.
    """
    if scope == "all" and branch is not None:
        raise click.UsageError("One branch cannot hold every project. Leave out --branch.")
    store = memory()
    may_ask = not yes and not output.wants_json() and sys.stdin.isatty() and sys.stderr.isatty()
    done = store.sync(
        url,
        scope,
        pull=pull or not push,
        push=push or not pull,
        branch=branch,
        progress=output.note,
        confirm=(lambda: click.confirm("Send it?", default=True, err=True)) if may_ask else None,
    )
    lines = [line for each in done for line in _lines(each, pull and not push, scope == "all")]
    unclaimed = [found for each in done for found in each.unclaimed]
    if unclaimed and url and scope != "all" and not remotes.default_url(store.project.home):
        lines.append(
            f"The remote also holds the memory of {counted(len(unclaimed), 'project')}. "
            f"To sync every project, run `gitmem sync {shell.quote(done[0].url)} --scope all`."
        )
    lines += _unclaimed_lines(unclaimed)
    if url and scope == "all":
        lines += _set_up_lines(store.project.settings)
    output.show({"roots": done}, lines)
    output.say((f"Warning: {warning}" for each in done for warning in each.warnings), err=True)


def _unclaimed_lines(unclaimed: Sequence["Unclaimed"]) -> Iterator[str]:
    if by_origin := [each for each in unclaimed if not each.needs_claim]:
        yield "The remote has these projects too. Each arrives when you sync in a clone of it:"
        yield from (f"  {each.branch}" for each in by_origin)
    if needing_claim := [each for each in unclaimed if each.needs_claim]:
        yield "The remote has unclaimed projects. To get one, run its command in its folder:"
    for each in needing_claim:
        changed = f"changed {output.report().when(each.time)}" if each.time else ""
        details = "; ".join(filter(None, [listing(each.topics, 5), changed]))
        yield f"  {each.command}" + (output.style(f"  # {details}", "dim") if details else "")


def _set_up_lines(settings: Settings) -> Iterator[str]:
    yield "New projects will sync here too, unless they are disabled or given their own remote."
    if not settings.sync_archive:
        yield "Conversations are not sent. To send them, run `gitmem config sync.archive true`."
    if not settings.sync_auto:
        yield "To sync whenever a project is opened or changed, run `gitmem config sync.auto true`."


def _lines(synced: "Synced", only_pulled: bool, name_project: bool) -> Iterator[str]:
    owner = f"  {synced.project}" if name_project and synced.project else ""
    yield f"{output.style(synced.scope, 'bold')}{owner}  {synced.url} ({synced.branch})"
    for verb, commits, paths in (
        ("received", synced.received, synced.came_in),
        ("sent", synced.sent, synced.went_out),
    ):
        topics = listing([names.topic_name(path) for path in paths if path != names.INDEX], 8)
        if commits:
            yield f"  {verb} {counted(commits, 'commit')}{topics and ': ' + topics}"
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
