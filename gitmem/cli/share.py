"""The command that gives a topic to the team."""

from collections.abc import Iterator

import click

from gitmem.cli import options, output
from gitmem.cli.options import command, memory
from gitmem.store.write.sharing import Shared


@command("share caching --dry-run", "share caching")
@options.topic()
@options.scope("Where it is. Default: project, then global.")
@click.option("--force", is_flag=True, help="Replace a version that a teammate may have edited.")
@options.dry_run
def share(topic: str, scope: str | None, force: bool, dry_run: bool) -> None:
    """Copy a topic to .agents/memory, for you to commit.

    Whoever clones the project gets it. Secrets, private spans and struck lines are left out.
    """
    shared = memory().share(topic, scope, force=force, dry_run=dry_run)
    output.show(shared, _lines(shared))
    output.say(shared.warnings, err=True)


def _lines(shared: Shared) -> Iterator[str]:
    if shared.diff is None:
        yield f"Nothing changed: {shared.path} has this text already."
        return
    yield from output.report().diffs([shared.diff])
    if shared.left_out:
        yield f"Left out: {', '.join(shared.left_out)}."
    if not shared.dry_run:
        yield f"Wrote {shared.path}. Commit it to give it to your team."
        return
    if shared.overwrites:
        yield "The team's version may hold a teammate's edits, so this needs --force."
    yield output.style("Dry run: nothing was changed.", "dim")
