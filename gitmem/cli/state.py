"""Commands for gitmem's own state: where it is kept, status, settings and queued work."""

import json

import click

from gitmem.cli import consent, options, output
from gitmem.cli.options import command, memory
from gitmem.errors import GitmemError
from gitmem.formats.text import counted
from gitmem.harness import registry
from gitmem.home.config import classifier_problem, key_for
from gitmem.home.project import DISABLE_VARIABLE, is_disabled_by_environment
from gitmem.home.settings import KEYS, Settings, Value

_LEVELS = ("global", "project")


@command("path", "path --scope archive")
@options.scope("Default: project.")
def path(scope: str | None) -> None:
    """Print the folder that holds memory, even if it does not exist yet."""
    folder = memory().path(scope or "project")
    output.show({"scope": scope or "project", "path": folder}, [folder])


@command("relocate", "relocate --all", "relocate --to project")
@click.option("--to", type=options.PLACES, default="home", help="Default: home.")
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


@command("status")
def status() -> None:
    """Show what is stored, sync, queued work and recent failures."""
    found = memory().status()
    output.show(found, output.report().status(found))


@command(
    "config",
    "config max_relevant 3",
    "config enable_capture false --scope project",
    context_settings={"ignore_unknown_options": True},
)
@click.argument(
    "key", required=False, callback=options.no_option, shell_complete=options.among(KEYS)
)
@click.argument("value", required=False, callback=options.no_option)
@options.scope("Default: set for every project, and show what holds in this one.", *_LEVELS)
@click.option("--unset", is_flag=True, help="Go back to the default.")
def config(key: str | None, value: str | None, scope: str | None, unset: bool) -> None:
    """Show or change settings."""
    if unset and (key is None or value is not None):
        raise click.UsageError("--unset takes a KEY and no VALUE.")
    store, changing = memory(), value is not None or unset
    key = None if key is None else key_for(key)
    if key and changing:
        scope = scope or "global"
        store.configure(key, value, scope)
    values = here = store.config()
    if scope == "global":
        # The llm keys are the same in every project, and `here` has their secrets hidden.
        defaults = dict[str, Value](zip(KEYS, consent.defaults(store.project), strict=True))
        values = here | {name: defaults[name] for name in KEYS if not name.startswith("llm.")}
    if not key:
        lines = (f"{name} = {json.dumps(values[name], ensure_ascii=False)}" for name in values)
        return output.show(values, lines)
    shown = str(values[key]) if isinstance(values[key], str) else json.dumps(values[key])
    output.show({key: values[key]}, [f"{key} = {shown}" if changing else shown])
    if here[key] != values[key]:
        output.note(
            f"This project has its own value, {json.dumps(here[key])}. "
            f"`gitmem config {key} --unset --scope project` drops it."
        )
    if key in ("classifier", "llm.provider") and changing:
        _note_if_rules_decide(store.project.settings)
    return None


def _note_if_rules_decide(now: Settings) -> None:
    if problem := classifier_problem(now):
        output.note(problem)
    elif now.classifier != "rules" and now.llm_provider != "openai":
        output.note(
            f"Only {registry.with_own_model('classifier')} lets gitmem use its model at a prompt, "
            "so rules decide in other harnesses. To use a model there, set llm.provider to openai."
        )


def _switch(on: bool, scope: str | None) -> None:
    store = memory()
    store.configure("enabled", on, scope or "project")
    here = store.project.settings.enabled
    lines = [f"Memory is {'on' if here else 'off'} for {store.project.dir}."]
    if on and is_disabled_by_environment():
        lines.append(f"{DISABLE_VARIABLE} is set, which wins over every switch.")
    elif on and (above := store.project.disabled_above()):
        lines.append(f"It is switched off in {above}. `gitmem enable` here switches it on.")
    elif not on and scope != "global":
        lines.append("That covers the folders below, unless they have a switch of their own.")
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
    """Switch memory off for this folder and those below, or by default."""
    _switch(False, scope)


@command("flush")
def flush() -> None:
    """Do all queued work now, and return when none is left."""
    drained = memory().flush()
    line = f"Done: {counted(drained.done, 'job')}."
    if drained.left:
        line += f" {counted(drained.left, 'job')} must wait; see `gitmem status`."
    output.show(drained, [line])
    for why in drained.failed:
        output.note(f"Failed: {why}")


@command("hook claude-code < payload.json")
@click.argument("harness")
def hook(harness: str) -> None:
    """Answer a harness's hook: JSON on standard input. Always exits 0."""
    from gitmem.harness.hook import main

    directory, home = options.location()
    main(harness, home, directory if directory != "." else None)
