"""The command group. It loads only the module of the command that is run."""

import errno
import importlib
import io
import sys
from collections.abc import Sequence
from typing import Any

import click

from gitmem.errors import GitmemError

# The heading in the help: each module, with its commands.
SECTIONS = {
    "Notes": {"notes": "write read list forget move daily profile search why"},
    "History": {"history": "log show diff undo revert restore", "learn": "blame extract dedupe"},
    "Conversations": {"archive": "import export annotate"},
    "Sync and erasure": {"sync": "sync resolve", "purge": "purge"},
    "Set-up": {
        "demo": "demo",
        "setup": "install uninstall doctor mcp",
        "roots": "path relocate",
        "state": "status config enable disable flush hook",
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
_MEANT = {
    **dict.fromkeys(("add", "save", "remember", "edit"), "write"),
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


def _misuse(error: click.UsageError) -> str:
    said = error.format_message()
    if isinstance(error, click.NoSuchOption):
        said = _MISPLACED.get(error.option_name, said)
    elif said.startswith("Got unexpected extra") and "(-" not in said:
        said += ". Put quotes around a text or a name with spaces."
    path = error.ctx.command_path if error.ctx else "gitmem"
    return f"{said}{'.' * said.endswith(')')} See `{path} --help`."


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

            typed = args[0].lower()
            near = process.extractOne(typed, list(MODULES), scorer=fuzz.ratio, score_cutoff=65)
            meant = _MEANT.get(typed) or (near and near[0])
            ctx.fail(f"No such command {args[0]!r}." + f" Did you mean {meant}?" * bool(meant))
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
        try:
            # On Windows click would put file names and variables in place of a note's * and %X%.
            extra |= {"standalone_mode": False, "windows_expand_args": False}
            sys.exit(super().main(args, *more, **extra))
        except click.exceptions.NoArgsIsHelpError as error:
            click.echo(error.format_message())
            sys.exit(2)
        except click.UsageError as error:
            said, code = _misuse(error), 2
        except click.ClickException as error:
            said, code = error.format_message(), error.exit_code
        except click.Abort:
            said, code = "Stopped.", 1
        except GitmemError as error:
            said, code = str(error), 1
        except UnicodeEncodeError:  # how Python hands on an argument's stray bytes
            said, code = "An argument is not UTF-8 text. Set the terminal to UTF-8.", 1
        except OSError as error:
            if error.errno == errno.EPIPE:
                sys.exit(1)
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            said, code = f"{cause}. Check the path, its permissions and the disk's space.", 1
        click.echo(f"{click.style('Error:', fg='red')} {' '.join(said.split())}", err=True)
        sys.exit(code)


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
    epilog="Example: gitmem write caching 'Redis keys expire after 30 minutes.'",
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
    help="Where global memory and settings lie. Default: $GITMEM_HOME, $DSH_HOME or ~/.dsh.",
)
@click.version_option(package_name="gitmem")
def cli(directory: str, home: str | None) -> None:
    """Long-term memory for coding agents, kept as Markdown in Git."""
