"""A topic's `paths`: the files or globs that it is about, relative to the project."""

import re
from collections.abc import Iterable

from gitmem.errors import InvalidInput
from gitmem.formats.text import clip, encode

MAX_PATHS = 40
_MAX_CHARS = 200


def parse(value: object) -> tuple[str, ...]:
    """The paths in a YAML value, each once and with `/`. A single text is split at its commas."""
    if not value:
        return ()
    # A comma inside braces belongs to the glob: *.{ts,tsx}.
    items = re.split(r"[,，、\n](?![^{}]{0,100}\})", value) if isinstance(value, str) else value
    texts = [item for item in items if isinstance(item, str)] if isinstance(items, list) else []
    paths = (item.strip().replace("\\", "/").removeprefix("./") for item in texts)
    return tuple(dict.fromkeys(filter(None, paths)))


def checked(given: str | Iterable[str], *folders: str) -> tuple[str, ...]:
    """A caller's paths, made relative to the first folder that has each, or else InvalidInput."""
    items = [given] if isinstance(given, str) else list(given)
    if not all(isinstance(item, str) for item in items):
        raise InvalidInput("A path is not text.", "Give a list of files or globs.")
    paths = parse(items)
    for folder in folders:
        inside = folder.replace("\\", "/").rstrip("/") + "/"
        paths = parse([path.removeprefix(inside) for path in paths])
    for path in paths:
        encode(path, "A path")
        if len(path) > _MAX_CHARS or not path.isprintable():
            cause = f"{clip(path, 30)!r} is not a path of at most {_MAX_CHARS} characters."
            raise InvalidInput(cause, "Give one file or glob at a time.")
        if re.match("/|~/|[A-Za-z]:/", path) or ".." in path.split("/"):
            raise InvalidInput(f"{path!r} is outside the project.", "Give one such as src/db/*.py.")
    return paths
