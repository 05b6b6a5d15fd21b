"""The command that shows what was learned lately, and how to take each fact back."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import click

from gitmem.cli import options, output
from gitmem.cli.options import command, memory
from gitmem.formats import times
from gitmem.formats.text import clip, counted, one_line
from gitmem.home.checkout import Position
from gitmem.learn.review import Fact, Review
from gitmem.outdated.findings import MissingFile, Unmerged

# A document that was saved whole would bury the rest.
_LINES_OF_A_WRITE = 5
_ITEMS_OF_A_BRANCH = 10


@command("review", "review --since yesterday", "review --follow src/db.py")
@click.option("--since", metavar="DATE", help="Default: 7 days ago.")
@click.option(
    "--follow",
    metavar="[PATH]",
    is_flag=False,
    flag_value="",
    help="Give the topics the new name of this moved file, or of all, in one commit.",
)
@options.dry_run
def review(since: str | None, follow: str | None, dry_run: bool) -> None:
    """Show each fact learned lately, and how to take it back.

    Also lists the sessions held, what extraction dropped and why, and what looks outdated: files
    that have gone or moved, branches that were not merged, and what has expired or may disagree.
    """
    if follow is not None:
        change = memory().follow_renames(follow or None, dry_run=dry_run)
        output.changed(change, "`gitmem undo` takes it back.")
        return
    if dry_run:
        raise click.UsageError("--dry-run goes with --follow. A review alone changes nothing.")
    found = memory().review(since)
    output.show(found, _lines(found))


def _lines(found: Review) -> Iterator[str]:
    when, standing = output.report().when, [fact for fact in found.facts if fact.standing]
    totals = f"{counted(len(standing), 'fact')} learned, {counted(len(found.sessions), 'session')}"
    if gone := len(found.facts) - len(standing):
        totals += f"; {counted(gone, 'other fact')} later changed or taken back"
    yield f"Since {times.local(found.since):%Y-%m-%d %H:%M}: {totals}."
    sections = {
        "Learned": list(_facts(standing)),
        "Sessions": [
            f"{_brief(it.title)} "
            + _details(
                *(when(it.time), it.harness, it.id and f"session {it.id}"),
                *(counted(it.exchanges, "exchange"), counted(it.facts, "fact")),
            )
            for it in found.sessions
        ],
        "Dropped": [f"{it.topic}: {_brief(it.text)} {_details(it.reason)}" for it in found.dropped],
        "Files that have gone or moved": list(_missing_files(found.missing_files)),
        "From branches that are not merged": list(_unmerged(found.unmerged)),
        "Not fully checked against the code": [found.unchecked] if found.unchecked else [],
        "Expired": [
            line
            for it in found.expired
            for line in (
                f"{it.scope} {it.topic} {_details(it.expires)}",
                *(f"  {output.style(mend, 'dim')}" for mend in (it.command, it.forget) if mend),
            )
        ],
        "May disagree": [
            line
            for it in found.disagreements
            for line in (
                f"{it.fact.scope} {it.fact.topic}: {_brief(it.fact.text)}",
                f"  and {it.scope} {it.topic}: {_brief(it.text)}",
            )
        ],
        "Different from the team's, so both are injected": [
            line
            for it in found.team_differences
            for line in (
                f"{it.scope} {it.topic}",
                f"  compare:         {it.compare}",
                f"  share yours:     {it.keep_own}",
                f"  keep the team's: {it.keep_team}",
            )
        ],
        "Conflict copies, which `gitmem resolve` settles": list(found.conflicts),
    }
    for heading, lines in sections.items():
        if lines:
            yield from ("", output.style(heading, "bold"), *(f"  {line}" for line in lines))


def _facts(facts: list[Fact]) -> Iterator[str]:
    when = output.report().when
    for (commit, scope, topic), group in groupby(facts, lambda f: (f.commit, f.scope, f.topic)):
        own = list(group)
        shown = own if commit.op == "extract" else own[:_LINES_OF_A_WRITE]
        session = commit.session and f"session {commit.session}"
        code = "" if commit.op == "extract" else _code(commit.position())
        about = _details(commit.op, when(commit.time), commit.harness, commit.model, session, code)
        yield f"{output.style(scope, 'cyan')} {output.style(topic, 'bold')} {about}"
        for fact in shown:
            yield f"  - {clip(one_line(fact.text), 500)}"
            yield from (f"    replaces: {_brief(line)}" for line in fact.replaced)
            if fact.exchange:
                source = f"    from archive:{fact.exchange} {_brief(fact.question)}".rstrip()
                code = _code(commit.position(fact.exchange))
                yield f"{source} {_details(code)}" if code else source
            yield f"    {output.style(fact.command, 'dim')}"
        if len(own) > len(shown):
            yield f"  and {len(own) - len(shown)} more: gitmem show {commit.id[:7]}"


def _missing_files(files: Sequence[MissingFile]) -> Iterator[str]:
    for it in files:
        state = f"has moved to {it.new}" if it.new else "has gone"
        yield f"{it.scope} {it.topic}: {it.path} {state}{' on this branch' * it.branch_only}"
        yield f"  {output.style(it.command, 'dim')}"


def _unmerged(items: Sequence[Unmerged]) -> Iterator[str]:
    for (branch, deleted), group in groupby(items, lambda it: (it.branch, it.deleted)):
        own = list(group)
        yield f"{branch} {_details('deleted, never merged' if deleted else 'not merged yet')}"
        for it in own[:_ITEMS_OF_A_BRANCH]:
            yield f"  {it.scope} {it.id}: {_brief(it.text)}".rstrip(": ")
            yield f"    {output.style(it.command, 'dim')}"
        if len(own) > _ITEMS_OF_A_BRANCH:
            yield f"  and {len(own) - _ITEMS_OF_A_BRANCH} more, which --json lists"


def _code(position: Position) -> str:
    return f"code at {position}" if any(position) else ""


def _brief(text: str) -> str:
    return clip(one_line(text), 120)


def _details(*parts: str) -> str:
    return output.style(f"({', '.join(filter(None, parts))})", "dim")
