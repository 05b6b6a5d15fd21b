"""Commands that learn from conversations, tidy up, and show where a line came from."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, cast

import click

from gitmem.cli import options, output
from gitmem.cli.options import command, memory
from gitmem.errors import GitmemError
from gitmem.formats.text import clip, counted, one_line
from gitmem.harness import registry
from gitmem.home import scopes

if TYPE_CHECKING:
    from gitmem.learn.dedupe import Dedupe, Step
    from gitmem.learn.extraction import Extraction
    from gitmem.learn.from_archive import ArchiveExtraction
    from gitmem.learn.proposals import Item
    from gitmem.store.history.blame import Line

_SHOWN_CHARS = 100
_SHOWN_EXCHANGES = 50


@command("blame caching", "blame profile --json")
@options.topic()
@options.scope("Where to look. Default: project, then global.")
def blame(topic: str, scope: str | None) -> None:
    """Show when and by whom each line was written.

    It also gives the branch and commit of the code, and for an extracted line its exchange.
    """
    lines = memory().blame(topic, scope)
    output.show({"topic": topic, "lines": lines}, _blamed(lines))


def _blamed(lines: Sequence["Line"]) -> Iterator[str]:
    """Each run of lines under the commit that wrote it."""
    report, width, last = output.report(), len(str(len(lines))), None
    for line in lines:
        if (source := (line.commit, line.exchange)) != last:
            last = source
            if commit := line.commit:
                about = [commit.op, report.when(commit.time), commit.author.partition(" <")[0]]
                about += [commit.harness, commit.model]
                about.append(commit.session and f"session {commit.session}")
                about.append(line.exchange and f"from archive:{line.exchange}")
                if code := str(commit.position(line.exchange)):
                    about.append(f"code at {code}")
                description = output.style(", ".join(filter(None, about)), "dim")
                yield f"{output.style(commit.id[:7], 'yellow')} {description}"
            else:
                yield output.style("not committed yet", "yellow")
        yield f"  {output.style(f'{line.number:{width}}', 'dim')} {line.text}".rstrip()


@command("extract", "extract --dry-run", "extract --archive --since 2026-09-01")
@click.option("--session", metavar="S", help="Only this session's turns.")
@click.option(
    "--reroute",
    is_flag=True,
    help="Use this shell's endpoint, key and proxy, even if a turn's session used others.",
)
@click.option("--archive", is_flag=True, help="Read the stored conversations, oldest first.")
@click.option("--since", metavar="DATE", help="With --archive: only exchanges from this date on.")
@options.dry_run
@options.yes
def extract(
    session: str | None, reroute: bool, archive: bool, since: str | None, dry_run: bool, yes: bool
) -> None:
    """Have the model learn facts from recent conversations now.

    With --archive it says how many model calls it will make, and asks; --dry-run only counts them.
    Run it again to resume. `gitmem undo` takes the whole run back.
    """
    if archive and session is not None:
        raise click.UsageError("--session does not go with --archive.")
    if since is not None and not archive:
        raise click.UsageError("--since needs --archive.")
    if archive:
        _extract_archive(since, dry_run, yes)
        return
    result = memory().extract(session, dry_run=dry_run, reroute=reroute)
    output.show(result, _extracted(result, dry_run))
    output.warn(result.change)
    if result.failed:
        raise GitmemError(f"{counted(result.waiting, 'turn')} left unread.", result.failed[0])


def _extract_archive(since: str | None, dry_run: bool, yes: bool) -> None:
    read = partial(memory().extract, archive=True, since=since)
    plan = cast("ArchiveExtraction", read(dry_run=True))
    if not plan.model:
        output.show(plan, _extracted(plan, dry_run))
        return
    if dry_run:
        output.show(plan, _archive_plan(plan))
        return
    if plan.calls and not yes:
        output.confirm("Send them to the model?", plan, _archive_plan(plan))
    elif plan.calls:
        output.say(_archive_plan(plan), err=True)
    result = cast("ArchiveExtraction", read(progress=output.note))
    lines = list(_extracted(result, False) if result.turns else _archive_plan(result))
    if result.change.commits:
        lines.append(f"`gitmem revert --session {result.session}` takes all of this back.")
    output.show(result, lines)
    output.warn(result.change)
    if result.failed:
        left = counted(result.waiting, "exchange")
        raise GitmemError(f"{left} left unread; run this again to resume.", result.failed[0])


def _archive_plan(plan: "ArchiveExtraction") -> Iterator[str]:
    from gitmem.llm import origin

    if plan.waiting:
        unread, calls = counted(plan.waiting, "exchange"), counted(plan.calls, "call")
        yield f"{unread} to read, oldest first, in {calls} to {plan.model}."
        if lender := origin.note(memory().project, "").get("lender"):
            title = registry.adapter(lender).title
            yield f"The calls go through {title}, on its account, whichever harness had the turns."
    else:
        yield "The archive has no exchanges left to read."
    if plan.chores or plan.read_before:
        yield f"Skipped: {counted(plan.chores, 'chore')}, and {plan.read_before:,} read before."


def _extracted(result: "Extraction", dry_run: bool) -> Iterator[str]:
    if not result.model:
        waiting = counted(result.waiting, "turn")
        yield f"No model is set, so nothing was extracted; {waiting} waiting."
        titles = registry.with_own_model("extraction")
        yield f"`gitmem config llm.provider harness` lets the model of {titles} do it."
        return
    if not result.turns:
        yield "There are no new turns to read."
        yield "`gitmem extract --archive` reads older and imported conversations."
        return
    yield f"Read {counted(result.turns, 'turn')} with {result.model}."
    for item in result.kept:
        yield f"{output.style('Would keep' if dry_run else 'Kept', 'green')} {_item(item)}"
        if item.replaces:
            yield output.style(f"  in place of: {clip(item.replaces, _SHOWN_CHARS)}", "dim")
    for dropped in result.dropped:
        yield f"{output.style('Dropped', 'yellow')} {_item(dropped.item)}"
        yield output.style(f"  {dropped.reason}", "dim")
    yield from output.report().change(result.change)


def _item(item: "Item") -> str:
    return clip(one_line(f"{item.scope} {item.name}: {item.content}"), _SHOWN_CHARS + 40)


@command("dedupe", "dedupe --scope archive --yes")
@options.scope("Default: global, project and archive.", *scopes.WRITABLE, "both")
@options.dry_run
@options.yes
def dedupe(scope: str | None, dry_run: bool, yes: bool) -> None:
    """Join duplicates and repair the index, after showing the plan."""
    store = memory()
    result = store.dedupe(scope, dry_run=dry_run or not yes)
    plan = list(_plan(result.plan))
    if plan and not (dry_run or yes):
        output.confirm("Apply this plan?", result, plan)
        result, plan = store.dedupe(scope, plan=result.plan, seen=result.change.seen), []
    output.show(result, _dedupe_lines(result, plan))
    output.warn(result.change)


def _dedupe_lines(result: "Dedupe", plan: list[str]) -> Iterator[str]:
    if not result.plan:
        yield "There are no duplicates, and no pointer needs mending."
        return
    yield from plan
    yield from output.report().change(result.change)
    if result.change.commits:
        yield "`gitmem undo` takes this back."


def _plan(steps: Sequence["Step"]) -> Iterator[str]:
    exchanges = [step for step in steps if step.kind == "exchange"]
    for step in [step for step in steps if step.kind != "exchange"] + exchanges[:_SHOWN_EXCHANGES]:
        name, kept = (clip(each, _SHOWN_CHARS) for each in (step.name, step.kept))
        description = {
            "topic": f"join {name} into {kept} ({step.why})",
            "bullet": f'drop the profile\'s "{name}" ({step.why} to "{kept}")',
            "exchange": f'drop archive:{name}, "{step.about}" ({step.why} to archive:{kept})',
            "pointer": f"mend the {step.why} pointer to {name}",
        }[step.kind]
        yield f"{output.style(f'{step.scope:7}', 'cyan')} {description}"
        for own, other in step.differences:
            yield f'        it has "{own}" for "{other}"'
    if (more := len(exchanges) - _SHOWN_EXCHANGES) > 0:
        yield f"and {counted(more, 'more exchange')}; `gitmem dedupe --dry-run --json` lists all"
