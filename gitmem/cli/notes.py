"""Commands that save, read and find notes."""

import sys
from typing import Any

import click

from gitmem.cli import options, output
from gitmem.cli.options import command, memory
from gitmem.errors import InvalidInput
from gitmem.formats import text as formats_text
from gitmem.formats.profile import ALIASES, section_name
from gitmem.formats.topic import MAX_BYTES
from gitmem.harness import session_start
from gitmem.home import scopes
from gitmem.memory import Topic
from gitmem.outdated import verdicts

_SETTABLE_WITHOUT_TEXT = ("tags", "cues", "paths", "expires", "index_line", "pinned")
# A note often starts with "- ", which is no option.
_TEXT_MAY_START_WITH_A_DASH = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


@command(
    "write caching 'Redis keys expire after 30 minutes.' --tag redis",
    "write packages 'Use pnpm, never npm.' --cue 'add a dependency' --cue 安装依赖",
    "write style --scope global --pin < style.md",
    context_settings=_TEXT_MAY_START_WITH_A_DASH,
)
@options.topic(callback=options.no_option)
@click.argument("text", required=False, callback=options.no_option)
@options.scope("Where to save it. Default: project.")
@click.option("--index-line", metavar="LINE", help="The pointer in MEMORY.md, or its summary.")
@click.option("--append", is_flag=True, help="Add to the topic instead of replacing it.")
@click.option("--tag", "tags", multiple=True, help="Set the tags; repeat for more.")
@click.option(
    "--cue",
    "cues",
    metavar="PHRASE",
    multiple=True,
    help="What someone might type when it should come to mind; repeat for more.",
)
@click.option(
    "--path",
    "paths",
    metavar="GLOB",
    multiple=True,
    help="A file or glob that it is about, relative to the project; repeat for more.",
)
@click.option("--expires", metavar="YYYY-MM-DD", help="The last day on which it holds, or never.")
@click.option("--pin/--unpin", "pinned", default=None, help="Show it at each session's start.")
def write(topic: str, text: str | None, **given: Any) -> None:
    """Save a topic, from TEXT or standard input.

    With no text, the other options change an existing topic.
    Cues and paths replace those that it has, or with --append add to them. New text
    alone keeps them, and --cue '' or --path '' removes them.
    """
    given |= {key: given[key] or None for key in ("tags", "cues", "paths")}
    may_omit_text = any(given[key] not in (None, "") for key in _SETTABLE_WITHOUT_TEXT)
    if text == "-" or (text is None and not (may_omit_text and sys.stdin.isatty())):
        if sys.stdin.isatty():
            end = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"
            output.note(f"Type the text, then {end} on a line of its own.")
        data = sys.stdin.buffer.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InvalidInput("The text is over a topic's limit of 1 MiB.", "Split it.")
        text = None if may_omit_text and not data else formats_text.decode(data, "The input")
    store = memory()
    change = store.write(topic, text, **given)
    output.changed(change)
    output.say(session_start.pin_warnings(store.project, change), err=True)


@command("read caching", "read caching --at yesterday", "read MEMORY --scope global")
@options.topic()
@options.scope("Where to look. Default: project, then global, then team.")
@click.option("--at", metavar="REV|DATE", help="As it was then.")
def read(topic: str, scope: str | None, at: str | None) -> None:
    """Print a topic, a day's log, the index or an exchange."""
    content = memory().read(topic, scope, at=at)
    if output.wants_json() or sys.stdout.isatty():
        output.show({"topic": topic, "content": content}, formats_text.lines(content))
    else:
        click.echo(content.encode(), nl=False)


@command("list --scope global", "list --forgotten", name="list")
@options.scope("Only this one. Default: yours and the team's.", *scopes.ALL_NOTES, "both")
@click.option("--forgotten", is_flag=True, help="Those that are gone and can be restored.")
def list_(scope: str | None, forgotten: bool) -> None:
    """List the topics, newest first."""
    if forgotten:
        _list_forgotten(scope)
        return
    topics, report = memory().list(scope), output.report()

    def line(topic: Topic) -> str:
        marks = [report.when(topic.time), *(["pinned"] if topic.pinned else []), *topic.tags]
        summary = formats_text.clip(topic.description, 70)
        return (
            f"{output.style(f'{topic.scope:7}', 'cyan')} {output.style(topic.id, 'bold')}"
            f"{summary and ' — ' + summary} {output.style('(' + ', '.join(marks) + ')', 'dim')}"
        )

    output.show(
        {"topics": topics}, map(line, topics), "No topics yet. `gitmem write TOPIC TEXT` saves one."
    )


def _list_forgotten(scope: str | None) -> None:
    topics, report = memory().forgotten(scope), output.report()
    lines = (
        f"{output.style(f'{topic.scope:7}', 'cyan')} {output.style(topic.id, 'bold')} "
        f"({topic.op}, {report.when(topic.time)}; restore it --at {topic.rev[:7]})"
        for topic in topics
    )
    output.show({"topics": topics}, lines, "No topic has been forgotten.")


@command("forget caching", "forget archive:9c41f0d27be01a63")
@options.topic()
@options.scope("Where it is. Default: project.")
@options.dry_run
def forget(topic: str, scope: str | None, dry_run: bool) -> None:
    """Remove a topic or an exchange. History keeps it."""
    output.changed(
        memory().forget(topic, scope, dry_run=dry_run),
        "It stays in history: `gitmem undo` brings it back, `gitmem purge` erases it.",
    )


@command("move caching infra/caching", "move style --to global")
@options.topic()
@click.argument("name", required=False)
@options.scope("Where it is; without NAME or --to, where it goes.", *scopes.NOTES)
@click.option(
    "--to",
    type=click.Choice(scopes.ALL_NOTES, case_sensitive=False),
    help="Where it goes. For team, use `gitmem share`.",
)
@options.dry_run
def move(topic: str, name: str | None, scope: str | None, to: str | None, dry_run: bool) -> None:
    """Rename a topic, or take it to the other scope."""
    if name is None and to is None:
        if scope is None:
            raise click.UsageError("Give a new NAME, or --to global.")
        scope, to = None, scope
    output.changed(memory().move(topic, name, scope, to=to, dry_run=dry_run))


@command(
    "daily 'Moved the queue to PostgreSQL.'",
    "daily --remove 'Released 2.1' --on yesterday",
    context_settings=_TEXT_MAY_START_WITH_A_DASH,
)
@click.argument("line", required=False, callback=options.no_option)
@click.option("--replace", metavar="ENTRY", help="Put LINE in place of this entry.")
@click.option("--remove", metavar="ENTRY", help="Remove this entry.")
@click.option("--on", metavar="DATE", help="The day of that entry. Default: today.")
def daily(line: str | None, replace: str | None, remove: str | None, on: str | None) -> None:
    """Add a line to today's log for this project, or change an entry."""
    entry = remove if line is None else replace
    if (line is None) == (remove is None) or None not in (replace, remove):
        raise click.UsageError("Give LINE, or LINE with --replace, or only --remove.")
    if entry is not None:
        output.changed(memory().change_daily(entry, line, day=on or "today"))
    elif on:
        raise click.UsageError("A new line goes to today's log; --on needs --replace or --remove.")
    else:
        output.changed(memory().daily(line or ""))


@command("profile", "profile --section work --add 'Maintains the billing service'")
@click.option(
    "--section",
    metavar="S",
    shell_complete=options.among(ALIASES),
    help="work, personal, focus or recent.",
)
@click.option("--add", metavar="LINE", multiple=True, help="Add a line to the section.")
@click.option("--remove", metavar="LINE", multiple=True, help="Remove a line.")
@click.option("--at", metavar="REV|DATE", help="Show it as it was then.")
def profile(section: str | None, add: tuple[str], remove: tuple[str], at: str | None) -> None:
    """Show or change what is known about you."""
    if add and not section:
        raise click.UsageError("--add needs --section.")
    if at and (add or remove):
        raise click.UsageError("--at only shows; leave it out to change the profile.")
    store, report = memory(), output.report()
    change = store.update_profile(section, add=add, remove=remove) if add or remove else None
    found = store.profile(at=at)
    if section and not change:
        name = section_name(section)
        found = found._replace(sections={name: found.sections[name]})
    sections = [{"section": name, "lines": lines} for name, lines in found.sections.items()]
    lines = [*(report.change(change) if change else ()), *report.profile(found)]
    output.show({"version": found.version, "sections": sections}, lines)
    if change:
        output.warn(change)


@command(
    "search 缓存 --since 'last week'",
    "search 'redis timeout' --scope all",
    "search --path src/db/pool.py",
)
@click.argument("query", nargs=-1)
@click.option("--path", metavar="FILE", help="Only what is known about this file.")
@options.scope(
    "Default: all that this project sees. all: every project.", *scopes.ALL, "both", "all"
)
@click.option("--limit", "-n", type=click.IntRange(1), default=10, help="At most this many.")
@options.period
def search(query: tuple[str, ...], **filters: Any) -> None:
    """Search topics, daily logs and past conversations."""
    if not query and filters["path"] is None:
        raise click.UsageError("Give a QUERY or --path FILE.")
    store = memory()
    hits = store.search(" ".join(query), **filters)
    fields = ("scope", "id", "title", "excerpt", "score", "kind", "time", "project")
    results = [{field: getattr(hit, field) for field in fields} for hit in hits]
    remarks = verdicts.remarks(store.project, hits)
    results = [it | {"outdated": remark} for it, remark in zip(results, remarks, strict=True)]
    lines = output.report().hits(hits, store.project.dir, remarks)
    output.show({"results": results}, lines, "No memory matches.")


@command("why", "why 'How long do cache keys live?'")
@click.argument("prompt", required=False)
def why(prompt: str | None) -> None:
    """Show which memories the last prompt got, or PROMPT would get."""
    recall = memory().why(prompt)
    lines = list(output.report().why(recall))
    if prompt and (start := session_start.preview(memory().project)) and start.counts:
        lines += start.lines()
    output.show(recall or {}, lines)
