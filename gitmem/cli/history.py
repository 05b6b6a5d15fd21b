"""Commands that show history and take changes back."""

from typing import Any

import click

from gitmem.cli import options, output
from gitmem.cli.options import command, memory
from gitmem.home import scopes
from gitmem.store.history.message import OPS

_force = click.option("--force", is_flag=True, help="Drop later edits of the same lines.")
_rev_scope = options.scope("Look for revisions only in this root.")


@command("log caching", "log --op extract --since yesterday")
@options.topic(required=False)
@options.scope("Default: global and project in one timeline.", *scopes.WRITABLE, "both")
@click.option(
    "--op",
    metavar="OP",
    multiple=True,
    type=click.Choice(OPS, case_sensitive=False),
    help=f"Only these: {', '.join(OPS)}.",
)
@click.option("--session", metavar="S", help="Only this session's.")
@options.period
@click.option("--limit", "-n", type=click.IntRange(1), help="At most this many.")
def log(**filters: Any) -> None:
    """List the commits, newest first."""
    commits = memory().log(**filters)
    output.show({"commits": commits}, map(output.report().commit, commits), "No commits match.")


@command("show 3f6c1a5", "show HEAD~1")
@click.argument("rev", default="HEAD")
@_rev_scope
def show(rev: str, scope: str | None) -> None:
    """Show a commit and its diff, with the rest of its change in other roots."""
    change = memory().show(rev, scope)
    commit = {**change.commits[0]._asdict(), "diffs": change.diffs}
    output.show(commit, output.report().shown(change))


@command("diff --since yesterday", "diff 3f6c1a5 HEAD")
@click.argument("old", required=False)
@click.argument("new", required=False)
@options.scope("Default: global and project.", *scopes.WRITABLE, "both")
@click.option("--since", metavar="DATE", help="What has changed from this date on.")
def diff(old: str | None, new: str | None, scope: str | None, since: str | None) -> None:
    """Show what changed between two revisions or dates.

    With none, shows the edits made outside gitmem that are not yet committed.
    """
    diffs = memory().diff(old, new, scope, since=since)
    hint = "No edits wait to be committed. For history, try `gitmem diff --since yesterday`."
    if_empty = "Nothing changed." if old or since else hint
    output.show({"diffs": diffs}, output.report().diffs(diffs), if_empty)


@command("undo", "undo --dry-run")
@_force
@options.dry_run
def undo(force: bool, dry_run: bool) -> None:
    """Take back the latest change made here; repeat to go further."""
    output.changed(memory().undo(force=force, dry_run=dry_run))


@command("revert 3f6c1a5", "revert 3f6c1a5 --topic caching", "revert --session 9b2e47d8 --dry-run")
@click.argument("revs", metavar="[REV]...", nargs=-1)
@click.option("--session", metavar="S", help="All that this session wrote or gave rise to.")
@click.option("--topic", metavar="T", help="Only what REV did to this topic.")
@click.option(
    "--fact",
    metavar="N",
    type=click.IntRange(1),
    help="Only this fact of the topic, as `review` numbers it.",
)
@_rev_scope
@_force
@options.dry_run
def revert(revs: tuple[str, ...], session: str | None, **flags: Any) -> None:
    """Take back any change, and keep what came after it."""
    if bool(revs) == (session is not None):
        raise click.UsageError("Give either REV or --session.")
    output.changed(memory().revert(*revs, session=session, **flags))


@command("restore caching --at 2026-09-01", "restore --at 3f6c1a5 --dry-run")
@options.topic(required=False)
@click.option("--at", metavar="REV|DATE", required=True, help="When to go back to.")
@options.scope("Default: where the topic or the revision is, else project.")
@options.dry_run
def restore(topic: str | None, at: str, scope: str | None, dry_run: bool) -> None:
    """Restore a topic, or a whole scope, to an earlier state."""
    output.changed(memory().restore(topic, scope, at=at, dry_run=dry_run))
