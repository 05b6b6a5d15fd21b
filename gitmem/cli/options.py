"""What commands share: the `--json` flag, an example in the help, common options, the facade."""

import os
import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from gitmem.errors import GitmemError
from gitmem.home import scopes

if TYPE_CHECKING:
    from gitmem.memory import Memory

F = TypeVar("F", bound=Callable[..., Any])
PLACES = click.Choice(("home", "project"), case_sensitive=False)


def command(*examples: str, name: str | None = None, **more: Any) -> Callable[[F], click.Command]:
    """A command that takes `--json`. Each example is what follows `gitmem`."""
    lines = "\n".join(f"  gitmem {example}" for example in examples)

    def remember(context: click.Context, _: click.Parameter, value: bool) -> None:
        context.meta["json"] = value

    def decorate(function: F) -> click.Command:
        made: click.Command = click.command(name, epilog=f"\b\nExample:\n{lines}", **more)(function)
        flag = click.option(
            "--json", is_flag=True, expose_value=False, callback=remember, help="Print JSON."
        )
        return flag(made)

    return decorate


def memory() -> "Memory":
    """The facade, for the `-C` and `--home` that were given."""
    from gitmem.memory import Memory

    return Memory(*location())


def location() -> tuple[str, str | None]:
    """The values of `-C` and `--home`."""
    given = click.get_current_context().find_root().params
    return given["directory"], given["home"]


class _Scope(click.Choice[str]):
    def get_invalid_choice_message(self, value: Any, ctx: click.Context | None) -> str:
        if str(value).lower() != "team":
            return super().get_invalid_choice_message(value, ctx)
        return (
            "team notes and their history belong to the project's Git. Use it on their folder, "
            "as in `git log -p -- .agents/memory`."
        )


def scope(help: str, *choices: str) -> Callable[[F], F]:
    kind = _Scope(choices or scopes.ALL, case_sensitive=False)
    return click.option("--scope", type=kind, help=help)


def topic(**more: Any) -> Callable[[F], F]:
    return click.argument("topic", shell_complete=_topics, **more)


def no_option(context: click.Context, _: click.Parameter, value: str | None) -> str | None:
    """Reject what looks like an option, in an argument that may start with a dash."""
    if value == "-h":
        click.echo(context.get_help())
        context.exit()
    if value and re.fullmatch(r"-[A-Za-z]|--[A-Za-z][!-~]*", value):
        raise click.NoSuchOption(value)
    return value


def among(words: Iterable[str]) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    """Shell completion for a value that, unlike a click.Choice, also accepts other spellings."""
    return lambda context, parameter, start: [word for word in words if word.startswith(start)]


def period(function: F) -> F:
    since = click.option("--since", metavar="DATE", help="From 2026-09-01, yesterday, 3 days ago…")
    until = click.option("--until", metavar="DATE", help="Up to and including this date.")
    return since(until(function))


dry_run = click.option("--dry-run", is_flag=True, help="Show the diff and change nothing.")
yes = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


def _topics(context: click.Context, _: click.Parameter, start: str) -> list[str]:
    try:
        with context:
            names = sorted({found.id for found in memory().list() if found.id.startswith(start)})
    except GitmemError:
        return []
    if os.environ.get("_GITMEM_COMPLETE") == "bash_complete":
        # Bash inserts a name unquoted, and click's script uses up one of the two backslashes.
        return [re.sub(r"[^\w/.-]", r"\\\\\g<0>", name) for name in names]
    return names
