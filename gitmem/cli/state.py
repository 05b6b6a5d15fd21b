"""Commands for gitmem's own state: status, settings, switches and queued work."""

import json

import click

from gitmem.cli import options, output
from gitmem.cli.options import command, memory
from gitmem.harness.report import count
from gitmem.home.config import key_for
from gitmem.home.settings import KEYS

_LEVELS = ("global", "project")


@command("status")
def status() -> None:
    """Show the roots, sync, queued work and recent failures."""
    found = memory().status()
    output.show(found, output.report().status(found))


@command(
    "config",
    "config max_relevant 3",
    "config enable_capture false --scope project",
    context_settings={"ignore_unknown_options": True},
)
@click.argument("key", required=False, shell_complete=options.among(KEYS))
@click.argument("value", required=False)
@options.scope("Set it for every project (the default) or for this one.", *_LEVELS)
@click.option("--unset", is_flag=True, help="Go back to the default.")
def config(key: str | None, value: str | None, scope: str | None, unset: bool) -> None:
    """Show or change settings."""
    if unset and (key is None or value is not None):
        raise click.UsageError("--unset takes a KEY and no VALUE.")
    store = memory()
    if key is None:
        values = store.config()
        lines = (
            f"{name} = {json.dumps(said, ensure_ascii=False)}" for name, said in values.items()
        )
        return output.show(values, lines)
    key = key_for(key)
    if value is not None or unset:
        store.configure(key, value, scope or "global")
    now = store.config()[key]
    said = now if isinstance(now, str) else json.dumps(now)
    return output.show({key: now}, [said if value is None and not unset else f"{key} = {said}"])


def _switch(on: bool, scope: str | None) -> None:
    store = memory()
    (store.enable if on else store.disable)(scope or "project")
    here = store.project.settings.enabled
    lines = [f"Memory is {'on' if here else 'off'} for {store.project.dir}."]
    if scope == "global":
        lines.insert(
            0, f"Memory is {'on' if on else 'off'} for projects with no switch of their own."
        )
    output.show({"project": store.project.dir, "enabled": here}, lines)


_switch_scope = options.scope("This project (the default), or global for the default.", *_LEVELS)


@command("enable", "enable --scope global")
@_switch_scope
def enable(scope: str | None) -> None:
    """Switch memory on for this project, or by default."""
    _switch(True, scope)


@command("disable", "disable --scope global")
@_switch_scope
def disable(scope: str | None) -> None:
    """Stop recording and injecting for this project, or by default."""
    _switch(False, scope)


@command("flush")
def flush() -> None:
    """Do all queued work now, and return when none is left."""
    from gitmem import worker

    drained = worker.flush(memory().project)
    left = f" {count(drained.left, 'job')} must wait; see `gitmem status`." * bool(drained.left)
    output.show(drained, [f"Done: {count(drained.done, 'job')}.{left}"])
    for why in drained.failed:
        output.note(f"Failed: {why}")


@command("hook claude-code < payload.json")
@click.argument("harness")
def hook(harness: str) -> None:
    """Answer a harness's hook: JSON on standard input. Always exits 0."""
    from gitmem.harness.hook import main

    given = click.get_current_context().find_root().params
    main(harness, given["home"], given["directory"] if given["directory"] != "." else None)
