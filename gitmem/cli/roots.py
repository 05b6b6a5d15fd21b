"""Commands that show and change where a project's memory is stored."""

import click

from gitmem.cli import options, output
from gitmem.cli.options import command, memory
from gitmem.errors import GitmemError

PLACES = click.Choice(("home", "project"), case_sensitive=False)


@command("path", "path --scope archive")
@options.scope("Default: project.")
def path(scope: str | None) -> None:
    """Print a root's folder, whether or not it exists yet."""
    folder = memory().path(scope or "project")
    output.show({"scope": scope or "project", "path": folder}, [folder])


@command("relocate", "relocate --all", "relocate --to project")
@click.option("--to", type=PLACES, default="home", help="Default: home.")
@click.option("--all", "every", is_flag=True, help="Every project that this machine knows.")
def relocate(to: str, every: bool) -> None:
    """Move a project's memory to the home, or back into its folder.

    History, switches, remotes and queued work go with it. Sessions may stay open.
    """
    store = memory()
    done = store.relocate(to, all=every)
    lines = [f"Moved {root.source} to {root.target}." for root in done.moved]
    if not (lines or done.failed):
        whose = "Every known project" if every else store.project.dir
        place = "the home" if to == "home" else "its own folder"
        lines = [f"Nothing to move. {whose} keeps its memory in {place}."]
    if store.config()["project_roots"] != to:
        lines.append(f"`gitmem config project_roots {to}` does the same for new projects.")
    output.show(done, lines)
    for warning in done.warnings:
        output.note(warning)
    if done.failed:
        raise GitmemError(" ".join(done.failed))
