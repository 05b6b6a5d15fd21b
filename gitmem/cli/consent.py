"""What `install` tells and asks: where memory is kept, what is recorded and what is sent."""

import os
import sys
from collections.abc import Collection, Iterator

import click

from gitmem.cli import output
from gitmem.harness import registry
from gitmem.home import placement, settings
from gitmem.home.project import Project
from gitmem.llm import origin

_CAPTURE = (
    "Each question and final answer is recorded in the project's archive, on this machine, with "
    "secrets and <private> spans taken out."
)
_ROOTS = (
    "Memory in a project's folder can be deleted by `git clean`, or packaged by hatchling and "
    "Docker. In gitmem's own home folder it is safe from those, and a fresh clone finds it."
)
_EXTRACTION = (
    "To learn facts by itself, gitmem sends the model a session's recent questions and answers, "
    "your profile, your memory's indexes and the closest notes."
)
_CLASSIFIER = (
    "To choose memories, gitmem sends the model each prompt, the session's earlier prompts and "
    "the candidate memories, and the prompt waits for its reply."
)


def changes(
    project: Project,
    harnesses: Collection[str],
    *,
    capture: bool | None,
    extraction: bool | None,
    classifier: bool | None,
    ask: bool,
    project_roots: str | None = None,
) -> dict[str, settings.Value]:
    """The settings to change: those given as flags and, at a terminal, the user's answers."""
    now, changed = defaults(project), dict[str, settings.Value]()
    already_set = set(map(settings.known_key, settings.read_file(project.home.config_path)))
    if ask and _at_terminal():
        if capture is None and "enable_capture" not in already_set:
            capture = _agrees(_CAPTURE, "Record conversations?", default=True)
        if "llm.provider" not in already_set:
            uses = {use for name in harnesses for use in registry.adapter(name).model_uses}
            if extraction is None and "extraction" in uses:
                changed["llm.provider"] = ""  # so that a "no" is not asked about again
                extraction = _agrees(_EXTRACTION, "Use the harness's model for that?") or None
            if classifier is None and "classifier" in uses:
                titles = registry.with_own_model("classifier")
                classifier = _agrees(_CLASSIFIER, f"Use {titles}'s model for each prompt?") or None
        if project_roots is None and "project_roots" not in already_set:
            question = "Keep new projects' memory in the home (recommended)?"
            project_roots = "home" if _agrees(_ROOTS, question, default=True) else "project"
    if project_roots is not None:
        changed["project_roots"] = project_roots
    if capture is not None:
        changed["enable_capture"] = capture
    if extraction is not None:
        changed["enable_extraction"] = extraction
    if classifier is not None and classifier == (now.classifier == "rules"):
        changed["classifier"] = "inline" if classifier else "rules"
    if (extraction or classifier) and not now.llm_provider:
        # Setting a model would start both uses, and each needs its own consent.
        changed |= {"llm.provider": "harness", "enable_extraction": bool(extraction)}
        if not classifier and now.classifier != "rules":
            changed["classifier"] = "rules"
    return changed


def summary(project: Project, changed: dict[str, settings.Value]) -> Iterator[str]:
    """What is recorded and what is sent, once the `changed` settings apply."""
    now = defaults(project, changed)
    if not now.enabled:
        yield "Memory is off in each project until you run `gitmem enable` there."
    if now.project_roots == "project":
        yield (
            "Memory is kept in each project's .dsh/, so it can be deleted or packaged with it. "
            "`gitmem install --project-roots home` keeps it in the home, which is recommended."
        )
    else:
        yield f"New projects' memory is kept in {placement.projects_dir(project.home.dir)}."
        roots = project.roots("all")
        if any(root.owner and not root.in_home and os.path.isdir(root.dir) for root in roots):
            yield "`gitmem relocate --all` moves the memory of existing projects there."
    if now.enable_capture:
        yield f"{_CAPTURE} `gitmem config enable_capture false` stops that."
    else:
        yield "Conversations are not recorded."
    if not now.llm_provider:
        yield (
            "No model is set, so gitmem does not learn facts from conversations by itself. "
            "`gitmem install --extraction` lets it use the harness's model for that."
        )
        return
    if now.enable_extraction:
        yield _EXTRACTION
    if now.classifier != "rules":
        yield _CLASSIFIER
    if now.llm_provider == "harness":
        yield (
            f"Extraction can use the model of {registry.with_own_model('extraction')}. "
            f"Prompt classification can use only that of {registry.with_own_model('classifier')}."
        )


def obstacles(
    project: Project, changed: dict[str, settings.Value], harnesses: Collection[str]
) -> Iterator[str]:
    """A warning for each of these harnesses whose model extraction would not reach."""
    now = defaults(project, changed)
    if now.llm_provider == "harness" and now.enable_extraction:
        for name in harnesses:
            if warning := registry.lends_no_model(name):
                yield warning
            elif why := origin.obstacle(name):
                yield (
                    f"Extraction may not reach {registry.adapter(name).title}'s model: {why} "
                    "To use an endpoint instead, run `gitmem config llm.provider openai`."
                )


def defaults(
    project: Project, changed: dict[str, settings.Value] | None = None
) -> settings.Settings:
    """The settings of a project that has none of its own."""
    return settings.load(project.home.config_path, changed or {}, "")


def _at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _agrees(explanation: str, question: str, *, default: bool = False) -> bool:
    output.say([explanation])
    return click.confirm(question, default=default)
