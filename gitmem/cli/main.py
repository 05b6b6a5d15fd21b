"""The command group. It loads only the module of the command that is run."""

import errno
import importlib
import io
import sys
from collections.abc import Sequence
from typing import Any

import click

from gitmem.cli import meter
from gitmem.errors import GitmemError

# For each heading in the help, the modules under it and their commands.
SECTIONS = {
    "Notes": {"notes": "write read list forget move daily profile search why", "edit": "edit"},
    "History": {
        "history": "log show diff undo revert restore",
        "learn": "blame extract dedupe",
        "review": "review",
    },
    "Team": {"share": "share"},
    "Conversations": {"importing": "import", "archive": "export annotate"},
    "Sync and erasure": {"sync": "sync resolve", "purge": "purge"},
    "Set-up": {
        "demo": "demo",
        "setup": "install uninstall doctor mcp",
        "state": "path relocate status config enable disable flush hook",
        "web": "web",
    },
}
MODULES = {
    command: module
    for section in SECTIONS.values()
    for module, commands in section.items()
    for command in commands.split()
}
# What other programs call these commands.
_SUGGESTIONS = {
    **dict.fromkeys(("add", "save", "remember"), "write"),
    **dict.fromkeys(("rm", "remove", "delete"), "forget"),
    **dict.fromkeys(("init", "setup"), "install"),
    **dict.fromkeys(("find", "grep"), "search"),
    **dict.fromkeys(("push", "pull"), "sync"),
    **dict.fromkeys(("mv", "rename"), "move"),
    "recall": "why",
    "history": "log",
    "version": "--version",
}
_MISPLACED = {
    "--json": "Put --json after the command.",
    "-C": "Put -C before the command.",
    "--home": "Put --home before the command.",
}


def _usage_message(error: click.UsageError) -> str:
    message = error.format_message()
    if isinstance(error, click.NoSuchOption):
        message = _MISPLACED.get(error.option_name, message)
    elif message.startswith("Got unexpected extra") and "(-" not in message:
        message += ". Put quotes around a text or a name with spaces."
    path = error.ctx.command_path if error.ctx else "gitmem"
    return f"{message}{'.' if message.endswith(')') else ''} See `{path} --help`."


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULES:
            return None
        members = vars(importlib.import_module(f"gitmem.cli.{MODULES[cmd_name]}")).values()
        return next(m for m in members if isinstance(m, click.Command) and m.name == cmd_name)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] == "help":
            args = [*args[1:2], "--help"]
        if args[0] not in MODULES and not args[0].startswith("-") and not ctx.resilient_parsing:
            from rapidfuzz import fuzz, process

            given = args[0].lower()
            near = process.extractOne(given, list(MODULES), scorer=fuzz.ratio, score_cutoff=65)
            meant = _SUGGESTIONS.get(given) or (near and near[0])
            hint = f" Did you mean {meant}?" if meant else ""
            ctx.fail(f"No such command {args[0]!r}.{hint}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, section in SECTIONS.items():
            found = (self.get_command(ctx, name) for name in " ".join(section.values()).split())
            with formatter.section(heading):
                formatter.write_dl([(f"{c.name:9}", c.get_short_help_str(66)) for c in found if c])

    def main(self, args: Sequence[str] | None = None, *more: Any, **extra: Any) -> Any:
        """Every error is one line on stderr: exit 1 for a failure, 2 for wrong usage."""
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        meter.start()
        try:
            # On Windows, click would otherwise expand * and %X% in a note's text.
            extra |= {"standalone_mode": False, "windows_expand_args": False}
            sys.exit(super().main(args, *more, **extra))
        except click.exceptions.NoArgsIsHelpError as error:
            click.echo(error.format_message())
            sys.exit(2)
        except click.UsageError as error:
            message, code = _usage_message(error), 2
        except click.ClickException as error:
            message, code = error.format_message(), error.exit_code
        except click.Abort:
            message, code = "Stopped.", 1
        except GitmemError as error:
            message, code = str(error), 1
        except UnicodeEncodeError:  # Python turns an argument's invalid bytes into surrogates
            message, code = "An argument is not UTF-8 text. Set the terminal to UTF-8.", 1
        except OSError as error:
            if error.errno == errno.EPIPE:
                sys.exit(1)
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            message, code = f"{cause}. Check the path, its permissions and the disk's space.", 1
        meter.show("")
        click.echo(f"{click.style('Error:', fg='red')} {' '.join(message.split())}", err=True)
        sys.exit(code)


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
    epilog="Start with `gitmem demo`, then `gitmem install`. `gitmem COMMAND --help` has more.\n\n"
    "Example: gitmem write caching 'Redis keys expire after 30 minutes.'",
)
@click.option(
    "-C",
    "directory",
    metavar="DIR",
    default=".",
    type=click.Path(exists=True, file_okay=False),
    help="Run as if started in DIR.",
)
@click.option(
    "--home",
    metavar="DIR",
    type=click.Path(file_okay=False),
    help="Where global memory and settings are. Default: $GITMEM_HOME, $DSH_HOME or ~/.dsh.",
)
@click.version_option(package_name="gitmem")
def cli(directory: str, home: str | None) -> None:
    """Long-term memory for coding agents, kept as Markdown in Git.

    A topic is one note. An exchange is a recorded prompt and its answer. A harness is the program
    that runs your agent, such as Claude Code. A root is one Git repository of memory.
    """
