"""What the header button and the settings row of DSH's web profile show and change."""

from typing import Any

from gitmem.errors import InvalidInput
from gitmem.formats.text import clip, one_line
from gitmem.home import config, settings, switches
from gitmem.home.project import Project
from gitmem.recall import outcome
from gitmem.search import index

_PROMPT_CHARS = 120


def of_project(project: Project) -> dict[str, Any]:
    """Its switch, its size, and the verdict on its last prompt."""
    switches.carry_over(project)
    counts = [index.counts(root, wait_for_index=False) for root in project.roots()]
    last = outcome.last(project)
    return {
        "enabled": project.settings.enabled,
        "topics": sum(count.topics for count in counts),
        "exchanges": sum(count.exchanges for count in counts),
        "last": last
        and {
            "prompt": clip(one_line(last.prompt), _PROMPT_CHARS),
            "verdict": last.verdict,
            "count": len(last.hits),
        },
    }


def of_default(project: Project) -> dict[str, Any]:
    """The switch of every project that has none of its own."""
    switches.carry_over(project)
    return {"enabled": settings.load(project.home.config_path, project.overrides, "").enabled}


def switch(project: Project, enabled: object, scope: str) -> None:
    """Set the project's switch, or with scope `global` the default."""
    if not isinstance(enabled, bool):
        raise InvalidInput("A switch is true or false.")
    if scope == "global" and "enabled" in project.overrides:
        raise InvalidInput("gitmem's row in cordis.patch.yml sets `enabled`.", "Change it there.")
    config.change(project, "enabled", enabled, scope)
