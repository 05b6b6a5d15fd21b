"""Texts made from the code. After a deliberate change, run `python -m tests.reference`."""

import dataclasses
import inspect
import json
import re
import typing
from pathlib import Path

import click

import gitmem
from gitmem.cli.main import SECTIONS, cli
from gitmem.harness.tools import TOOLS
from gitmem.home.settings import KEYS, Settings

CHECKOUT = Path(__file__).parents[1]
COMMANDS_INTRO = """\
# Commands

<!-- Made from the help texts by `python -m tests.reference`. -->

```
gitmem [-C DIR] [--home DIR] COMMAND …
```

`-C` runs as if started in `DIR`. `--home` is where global memory and settings lie; the default is
`$GITMEM_HOME`, else `$DSH_HOME`, else `~/.dsh`. Every command takes `--json` and `--help`. An error
is one line on stderr, with exit code 1 for a failure and 2 for wrong usage. Where a command takes a
`TOPIC`, `archive:<id>` names an exchange. [History](history.md) says how to write a `REV` or a
`DATE`.

To complete commands and topic names, add the line for your shell to its start-up file:

```sh
eval "$(_GITMEM_COMPLETE=bash_source gitmem)"    # ~/.bashrc
eval "$(_GITMEM_COMPLETE=zsh_source gitmem)"     # ~/.zshrc, after: autoload -U compinit; compinit
_GITMEM_COMPLETE=fish_source gitmem | source     # ~/.config/fish/config.fish
```
"""


def commands(section=None):
    sections = [SECTIONS[section]] if section else SECTIONS.values()
    names = " ".join(names for each in sections for names in each.values()).split()
    return [cli.get_command(click.Context(cli), name) for name in names]


def commands_page():
    lines = [COMMANDS_INTRO]
    for section in SECTIONS:
        lines.append(f"## {section}\n")
        for command in commands(section):
            context = click.Context(command)
            usage = " ".join([command.name, *command.collect_usage_pieces(context)[1:]])
            examples = [line.strip() for line in command.epilog.splitlines()[2:]]
            lines += [f"### `{usage}`\n", " ".join(command.help.split()) + "\n"]
            flags = [p for p in command.params if isinstance(p, click.Option) and p.name != "json"]
            records = (flag.get_help_record(context) for flag in flags)
            options = [f"- `{spelled}`: {said}" for spelled, said in filter(None, records)]
            lines += [*options, *[""] * bool(options), "```sh", *examples, "```\n"]
    return "\n".join(lines)


def public_surface():
    """One line for each thing that a program may rely on."""
    lines = [f"export {name}" for name in gitmem.__all__]
    results = {}
    for name, method in inspect.getmembers(gitmem.Memory, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            signature = inspect.signature(method)
            bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
            lines.append(f"method Memory.{name}{inspect.Signature(bare[1:])}")
            _collect(_hints(method).get("return"), results)
    lines += [f"result {name}.{field}" for name in sorted(results) for field in results[name]]
    for command in (cli, *commands()):
        lines.append(f"command {command.name}")
        for param in command.params:
            choices = "|".join(getattr(param.type, "choices", ()))
            words = [*param.opts, *param.secondary_opts, choices, "required" * param.required]
            lines.append(f"command {command.name} {' '.join(filter(None, words))}")
    for tool in TOOLS:
        for name, schema in tool.parameters["properties"].items():
            shape = json.dumps({key: schema[key] for key in schema if key != "description"})
            required = " required" * (name in tool.parameters["required"])
            lines.append(f"tool {tool.name} {name} {shape}{required}")
    defaults = Settings()
    lines += [f"setting {key} = {json.dumps(getattr(defaults, KEYS[key]))}" for key in KEYS]
    return "\n".join(lines) + "\n"


def _hints(thing):
    """With the names that the facade imports only for the type checker."""
    source = inspect.getsource(inspect.getmodule(thing))
    names = {}
    for line in re.findall(r"^    (from gitmem\S* import [\w, ]+)$", source, re.M):
        exec(line, names)
    return typing.get_type_hints(thing, localns=names)


def _collect(kind, results):
    for inner in typing.get_args(kind):
        _collect(inner, results)
    is_record = dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")
    if is_record and kind.__name__ not in results:
        hints = _hints(kind)
        properties = [name for name, value in vars(kind).items() if isinstance(value, property)]
        members = dict.fromkeys((*hints, *properties))
        results[kind.__name__] = [name for name in members if name[0] != "_"]
        for inner in hints.values():
            _collect(inner, results)


MADE = {"docs/commands.md": commands_page, "tests/fixtures/public.txt": public_surface}

if __name__ == "__main__":
    for path, make in MADE.items():
        (CHECKOUT / path).write_text(make(), encoding="utf-8", newline="\n")
