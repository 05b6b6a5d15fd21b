"""Commands that wire gitmem into harnesses, check that wiring, and serve the tools."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from gitmem.cli import consent, options, output
from gitmem.cli.options import command, memory
from gitmem.errors import GitmemError, NotFound
from gitmem.formats.redact import redact
from gitmem.formats.text import decode_lenient
from gitmem.harness import registry
from gitmem.harness.install import plan
from gitmem.harness.install.plan import Edit, Finding, Plan
from gitmem.home import old_switches
from gitmem.home.project import Home, Project
from gitmem.store.history.changes import Diff

_harnesses = click.argument(
    "harnesses",
    metavar="[HARNESS]...",
    nargs=-1,
    type=click.Choice(registry.NAMES, case_sensitive=False),
)


@command(
    "install",
    "install --project-roots home",
    "install claude-code --extraction",
    "install --dry-run",
    help="Set up hooks and tools in each harness found, or in those named.\n\n"
    f"HARNESS is {', '.join(registry.NAMES[:-1])} or {registry.NAMES[-1]}.",
)
@_harnesses
@options.dry_run
@click.option("--capture/--no-capture", default=None, help="Record questions and answers locally.")
@click.option(
    "--extraction/--no-extraction",
    default=None,
    help="Send recent turns and related notes to the harness's model, to learn facts.",
)
@click.option(
    "--classifier/--no-classifier",
    default=None,
    help="Send each prompt and candidate memories to the harness's model, to choose among them.",
)
@click.option(
    "--project-roots",
    type=options.PLACES,
    help="Where projects' new memory goes: gitmem's home (recommended), or each project's .dsh.",
)
def install(
    harnesses: tuple[str, ...], dry_run: bool, project_roots: str | None, **flags: bool | None
) -> None:
    store = memory()
    project, home = store.project, Path(store.project.home.dir)
    names = harnesses or [name for name in registry.NAMES if registry.installer(name).present()]
    if not names:
        raise NotFound(
            "No harness was found, so nothing was set.",
            f"To set one up anyway, name it: {', '.join(registry.NAMES)}.",
        )
    plans, refused = _plans(names, lambda installer: installer.install(home))
    changed, notes = {}, []
    if plans:
        ask = not (dry_run or output.wants_json())
        changed = consent.changes(project, plans, ask=ask, project_roots=project_roots, **flags)
    if plans and not dry_run:
        # Save the settings before installing hooks, so that no hook records what was declined.
        for key, value in changed.items():
            store.configure(key, value)
        try:
            old_switches.apply(project)  # read dsh-memory-db's switches before it is removed
        except GitmemError as error:
            notes.append(str(error))
        _apply(plans, refused)
    if plans:
        notes += consent.summary(project, changed)
        notes += consent.obstacles(project, changed, plans)
        notes += _left_out(names)
        notes += _import_hint(project)
    if not dry_run and any(each.changes for each in plans.values()):
        notes.append("Restart the harness to begin. `gitmem doctor` checks the set-up.")
    _report(plans, refused, dry_run, "already set up", notes, {"settings": changed, "notes": notes})


@command("uninstall", "uninstall codex")
@_harnesses
@options.dry_run
def uninstall(harnesses: tuple[str, ...], dry_run: bool) -> None:
    """Take gitmem out of every harness, or of those named. Memory stays."""
    project = memory().project
    plans, refused = _plans(harnesses or registry.NAMES, lambda installer: installer.uninstall())
    if not dry_run:
        _apply(plans, refused)
    kept = [root.dir for root in project.roots("all") if os.path.isdir(root.dir)]
    kept += filter(os.path.isdir, [project.home.state()])
    notes = ["Memory and settings stay where they are:", *(f"  {path}" for path in kept)]
    _report(plans, refused, dry_run, "not installed", notes if kept else [], {"kept": kept})


@command("doctor", "doctor --fix")
@click.option("--fix", is_flag=True, help="Make the repairs that cannot lose data.")
def doctor(fix: bool) -> None:
    """Check memory, settings and each harness's set-up."""
    from gitmem.harness.doctor.checks import examine, mend

    project = memory().project
    cleared, findings = mend(project) if fix else ([], examine(project))
    problems = sum(bool(finding.mend) for finding in findings)
    result = {"findings": list(map(_as_json, findings)), "cleared": list(map(_as_json, cleared))}
    output.show({"ok": not problems, **result}, _diagnosis(cleared, findings))
    if problems:
        raise click.exceptions.Exit(1)


@command("mcp")
def mcp() -> None:
    """Serve the memory tools to an MCP client, over stdio."""
    from gitmem.harness.mcp_server import serve

    directory, home = options.location()
    serve(os.path.abspath(directory), Home.find(home))


def _left_out(names: Collection[str]) -> list[str]:
    """Cursor runs Claude Code's hooks, so a user may expect that install to serve it too."""
    others = (it for it in registry.NAMES if it not in names and registry.installer(it).present())
    removals, _ = _plans(others, lambda installer: installer.uninstall())
    return [
        f"{registry.adapter(name).title} gets no memory until you run `gitmem install {name}`."
        for name, removal in removals.items()
        if not removal.changes
    ]


def _import_hint(project: Project) -> list[str]:
    from gitmem.importers.moving_in import harnesses_with_news

    titles, is_for_this = harnesses_with_news(project)
    if not titles:
        return []
    whose, scope = ("this project", "") if is_for_this else ("your projects", " --scope all")
    return [
        f"There are earlier sessions or notes for {whose} in {', '.join(titles)}. "
        f"`gitmem import --found{scope}` shows them, and asks before importing."
    ]


def _plans(
    names: Iterable[str], action: Callable[[plan.Installer], Plan]
) -> tuple[dict[str, Plan], dict[str, str]]:
    """Each harness's plan, or why it has none. One bad file does not hold up the others."""
    plans, refused = {}, {}
    for name in names:
        try:
            plans[name] = action(registry.installer(name))
        except GitmemError as error:
            refused[name] = str(error)
    return plans, refused


def _apply(plans: dict[str, Plan], refused: dict[str, str]) -> None:
    for name in list(plans):
        try:
            plan.apply(plans[name])
        except GitmemError as error:
            del plans[name]
            refused[name] = str(error)


def _report(
    plans: dict[str, Plan],
    refused: dict[str, str],
    dry_run: bool,
    unchanged: str,
    closing: list[str],
    more: dict[str, Any],
) -> None:
    lines = [line for name in plans for line in _plan_lines(name, plans[name], dry_run, unchanged)]
    lines += ["", *closing] if closing else []
    lines += [output.style("Dry run: nothing was changed.", "dim")] if dry_run else []
    done = [
        {"harness": name, "files": [str(e.path) for e in each.changes], "notes": each.notes}
        for name, each in plans.items()
    ]
    output.show({"dry_run": dry_run, "harnesses": done, "refused": refused, **more}, lines)
    if refused:
        raise GitmemError(" ".join(refused.values()))


def _plan_lines(name: str, planned: Plan, dry_run: bool, unchanged: str) -> Iterator[str]:
    title = output.style(registry.adapter(name).title, "bold")
    yield title if planned.changes else f"{title}: {unchanged}"
    for edit in (edit for edit in planned.changes if edit.what):
        verb = "create" if edit.old is None else "remove" if edit.new is None else "change"
        yield f"  {f'would {verb}' if dry_run else f'{verb}d'} {edit.path} ({edit.what})"
        if dry_run:
            yield from (f"    {line}" for line in _diff(name, edit))
    yield from (f"  {output.style('Note:', 'yellow')} {note}" for note in planned.notes)


def _diff(name: str, edit: Edit) -> list[str]:
    """An edit's diff, redacted because settings hold keys and dry runs get pasted elsewhere."""
    old, new = (redact(decode_lenient(side)).text for side in (edit.old, edit.new))
    return list(output.report().diffs([Diff(name, edit.path.name, old, new)]))[3:]


def _as_json(finding: Finding) -> dict[str, str]:
    return {"subject": finding.subject, "detail": finding.detail, "mend": finding.mend}


def _diagnosis(cleared: list[Finding], findings: list[Finding]) -> Iterator[str]:
    for finding in cleared:
        yield f"{output.style('cleared', 'cyan')}  {finding.subject}: {finding.detail}"
    for finding in findings:
        mark, colour = ("note", "yellow") if finding.is_note else ("ok", "green")
        if finding.mend:
            mark, colour = "problem", "red"
        yield f"{output.style(mark.ljust(7), colour)}  {finding.subject}: {finding.detail}"
        if finding.mend:
            yield f"         {finding.mend}"
