"""The command that shows what was learned lately, and how to take each fact back."""

from collections.abc import Iterator
from itertools import groupby

import click

from gitmem.cli import output
from gitmem.cli.options import command, memory
from gitmem.formats import times
from gitmem.formats.text import clip, counted, one_line
from gitmem.learn.review import Fact, Review

# A document that was saved whole would bury the rest.
_LINES_OF_A_WRITE = 5


@command("review", "review --since yesterday")
@click.option("--since", metavar="DATE", help="Default: 7 days ago.")
def review(since: str | None) -> None:
    """Show each fact learned lately, and how to take it back.

    Also lists the sessions held, what extraction dropped and why, and what has expired or
    may disagree.
    """
    found = memory().review(since)
    output.show(found, _lines(found))


def _lines(found: Review) -> Iterator[str]:
    when, standing = output.report().when, [fact for fact in found.facts if fact.standing]
    totals = f"{counted(len(standing), 'fact')} learned, {counted(len(found.sessions), 'session')}"
    if gone := len(found.facts) - len(standing):
        totals += f"; {gone} more since changed or taken back"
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
        "Expired": [f"{it.scope} {it.topic} {_details(it.expires)}" for it in found.expired],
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
        about = _details(commit.op, when(commit.time), commit.harness, commit.model, session)
        yield f"{output.style(scope, 'cyan')} {output.style(topic, 'bold')} {about}"
        for fact in shown:
            yield f"  - {clip(one_line(fact.text), 500)}"
            yield from (f"    replaces: {_brief(line)}" for line in fact.replaced)
            if fact.exchange:
                yield f"    from archive:{fact.exchange} {_brief(fact.question)}".rstrip()
            yield f"    {output.style(fact.command, 'dim')}"
        if len(own) > len(shown):
            yield f"  and {len(own) - len(shown)} more: gitmem show {commit.id[:7]}"


def _brief(text: str) -> str:
    return clip(one_line(text), 120)


def _details(*parts: str) -> str:
    return output.style(f"({', '.join(filter(None, parts))})", "dim")
