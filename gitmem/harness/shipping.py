"""Which build tools would package or rewrite a root inside the project, by their settings."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from gitmem.formats import ignore
from gitmem.home import discovery, disk
from gitmem.home.roots import Root

_DOCKERFILES = ("dockerfile", "containerfile")
EFFECTS = {
    "hatchling": "hatchling would put it into the project's source distribution",
    "Docker": "Docker would take it into the build context, and so into an image with `COPY .`",
    "Prettier": "`prettier --write .` would rewrite it",
}


def tools(root: Root) -> Iterator[str]:
    """The keys of EFFECTS that apply to a root, in its project or in the checkout around that."""
    if root.dir != discovery.root_dir(root.owner, root.scope):
        return
    top = discovery.top_level(root.owner) or root.owner
    for folder in discovery.upward(root.owner):
        inside = os.path.relpath(root.dir, folder).replace(os.sep, "/")
        sample, names = f"{inside}/{_sample_file(root)}", _names(folder)
        if _hatchling_takes(folder, top, sample):
            yield "hatchling"
        # Unlike the others, Docker takes a nested `.git`, which holds the same text.
        if _docker_takes(folder, names, [sample, f"{inside}/.git/objects/pack/a.pack"]):
            yield "Docker"
        if _prettier_takes(folder, names, sample):
            yield "Prettier"
        if folder == top:
            return


def npm_takes(root: Root) -> bool:
    """Whether `npm pack` would include the root, because `.dsh/.gitignore` does not list it."""
    if root.dir != discovery.root_dir(root.owner, root.scope):
        return False
    if not os.path.exists(os.path.join(root.owner, "package.json")):
        return False
    sample = f"{os.path.basename(root.dir)}/{_sample_file(root)}"
    return not ignore.matches(_lines(os.path.dirname(root.dir), ".gitignore"), sample)


def _sample_file(root: Root) -> str:
    return "2000-01/conversation.md" if root.holds_conversations else "MEMORY.md"


def _hatchling_takes(folder: str, top: str, sample: str) -> bool:
    pyproject = _text(folder, "pyproject.toml")
    if "hatchling.build" not in pyproject:
        return False
    options = _sdist_options(pyproject, _text(folder, "hatch.toml"))
    if only := options.get("only-include") or options.get("packages"):
        if not any(path == "." or sample.startswith(path.strip("/") + "/") for path in only):
            return False
    elif options.get("include") and not ignore.matches(options["include"], sample):
        return False
    patterns = list(options.get("exclude", ()))
    if not options.get("ignore-vcs"):
        # Hatchling reads only the nearest `.gitignore`.
        for above in discovery.upward(folder):
            if os.path.exists(os.path.join(above, ".gitignore")) or above == top:
                lines = _lines(above, ".gitignore")
                # It discards that file if a pattern matches the project's own path.
                if not ignore.matches(lines, folder.replace(os.sep, "/").lstrip("/")):
                    patterns = lines + patterns
                break
    return not ignore.matches(patterns, sample)


def _sdist_options(pyproject: str, hatch_toml: str) -> dict[str, Any]:
    if "tool.hatch" not in pyproject and not hatch_toml:
        return {}
    import tomllib

    with suppress(ValueError, AttributeError, TypeError):  # hatchling could not build it either
        hatch = tomllib.loads(pyproject).get("tool", {}).get("hatch", {})
        build = (hatch | tomllib.loads(hatch_toml)).get("build", {})
        options = build | build.get("targets", {}).get("sdist", {})
        lists = {key: list(map(str, it)) for key, it in options.items() if isinstance(it, list)}
        return lists | {"ignore-vcs": options.get("ignore-vcs")}
    return {}


def _docker_takes(folder: str, names: list[str], samples: list[str]) -> bool:
    for name in names:
        words = name.lower().split(".")
        if words[-1] == "dockerignore" or not {words[0], words[-1]} & {*_DOCKERFILES}:
            continue
        choices = [f"{name}.dockerignore", ".dockerignore"]
        if "containerfile" in words:
            choices.insert(1, ".containerignore")
        patterns = _lines(folder, next((each for each in choices if each in names), choices[-1]))
        if not all(ignore.matches(patterns, sample, anchored=True) for sample in samples):
            return True
    return False


def _prettier_takes(folder: str, names: list[str], sample: str) -> bool:
    is_used = any(name.startswith((".prettierrc", "prettier.config.")) for name in names)
    if not (is_used or '"prettier"' in _text(folder, "package.json")):
        return False
    files = (".gitignore", ".prettierignore")
    return not any(ignore.matches(_lines(folder, name), sample) for name in files)


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _lines(folder: str, name: str) -> list[str]:
    return _text(folder, name).splitlines()


def _text(folder: str, name: str) -> str:
    path = os.path.join(folder, name)
    with suppress(OSError):
        if os.path.isfile(path):
            return (disk.read(path) or b"").decode("utf-8-sig", "replace")
    return ""
