"""A short tour, on real repositories in a temporary home."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from typing import Any

from gitmem.cli import output
from gitmem.cli.options import command
from gitmem.formats import shell
from gitmem.memory import Memory
from gitmem.recall import inject

_NOTES = {
    "caching": "Product pages are cached in Redis, and the keys expire after 30 minutes.",
    "发布流程": "先在预发环境跑数据库迁移，再打标签。周五不发布。",
    "queue": "Background jobs run on RabbitMQ.",
}
_FILE_NOTE = "web/gen/** is generated. Do not edit it: run `make client`."
_FILE = "web/gen/api.ts"
_PROMPTS = ("When do the Redis cache keys expire?", "周五可以发布吗？", "Rename this variable")


@command("demo")
def demo() -> None:
    """Take a short tour, in a temporary folder."""
    with tempfile.TemporaryDirectory(prefix="gitmem-demo-", ignore_cleanup_errors=True) as folder:
        # With its own .git, the folder cannot be mistaken for part of a project above it.
        os.makedirs(os.path.join(folder, "shop", ".git"))
        memory = Memory(os.path.join(folder, "shop"), os.path.join(folder, "home"))
        steps = [*_tour(memory), *_team_tour(memory, folder)]
    lines = []
    for step in steps:
        lines += [output.style(step["step"], "bold"), *(f"  {line}" for line in step["lines"]), ""]
    lines.append("The demo's memory was deleted. `gitmem install` sets up your own.")
    output.show({"steps": steps}, lines)


def _tour(memory: Memory) -> Iterator[dict[str, Any]]:
    report = output.report()

    def step(heading: str, lines: Any) -> dict[str, Any]:
        return {"step": heading, "lines": list(lines)}

    for name, content in _NOTES.items():
        yield step(
            f"$ gitmem write {name} {shell.quote(content)}",
            report.change(memory.write(name, content)),
        )
    for prompt in _PROMPTS:
        given = memory.recall(prompt).text.splitlines() or ["nothing, since no memory is relevant"]
        yield step(f"A new session asks “{prompt}” and is given:", given)
    yield step("$ gitmem undo", report.change(memory.undo()))
    yield step("$ gitmem show", report.diffs(memory.show("HEAD").diffs))
    yield step("$ gitmem log", map(report.commit, memory.log()))
    yield step(
        f"$ gitmem write client {shell.quote(_FILE_NOTE)}",
        report.change(memory.write("client", _FILE_NOTE)),
    )
    with_file = inject.for_files(memory.project, "demo", memory.project.dir, [_FILE]).text
    yield step(
        f"The agent opens {_FILE}, whatever it was asked, and is given:", with_file.split("\n")
    )


def _team_tour(memory: Memory, folder: str) -> Iterator[dict[str, Any]]:
    shared = memory.share("caching")
    written = os.path.relpath(shared.path, memory.project.dir)
    yield {"step": "$ gitmem share caching", "lines": [f"Wrote {written}, for you to commit."]}
    # A copy stands in for the clone, so that the tour needs no `git` program.
    clone = os.path.join(folder, "clone")
    shutil.copytree(memory.project.dir, clone, ignore=shutil.ignore_patterns(".dsh"))
    given = Memory(clone, os.path.join(folder, "other-home")).recall(_PROMPTS[0]).text
    heading = f"A teammate with the code, and no memory yet, asks “{_PROMPTS[0]}” and is given:"
    yield {"step": heading, "lines": given.splitlines()}
