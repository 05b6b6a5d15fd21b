"""Cursor's `.mdc` rules, as topics."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import PurePath

from gitmem.errors import InvalidInput
from gitmem.formats import front_matter, names, project_paths, text, topic
from gitmem.home import discovery
from gitmem.home.code_git import CodeGit
from gitmem.importers.batch import Batch, Note

TITLE = "Cursor"
ENDING = ".mdc"
FOLDER = os.path.join(".cursor", "rules")
_KEYS = ("description", "globs", "alwaysapply")
_SEARCH_SECONDS = 10


def subfolders_with_rules(project_dir: str) -> list[str]:
    """Git lists them, which keeps installed packages and other ignored folders out."""
    if not (discovery.top_level(project_dir) and shutil.which("git")):
        return []
    listed = CodeGit(project_dir, _SEARCH_SECONDS).run(
        *("ls-files", "-z", "--cached", "--others", "--exclude-standard", "*/.cursor/rules/*")
    )
    found = {path.partition("/.cursor/")[0] for path in listed.split("\0") if path}
    own = (it.split("/") for it in sorted(found))
    return [os.path.join(project_dir, *parts) for parts in own if "node_modules" not in parts]


def read(batch: Batch, path: str, name: str) -> None:
    """Add a rule as a topic. Its globs become `paths`; one that always applies is pinned.

    A subfolder's rule holds only there, so it is named after it and gets paths instead of a pin.
    """
    name = name.removesuffix(".md")
    with open(path, "rb") as file:
        rows = text.lines(text.decode(file.read(), name + ENDING))
    values: dict[str, list[str]] = {}
    # Cursor's editor puts an empty header in front of one that was pasted in.
    while (span := front_matter.find(rows, _KEYS)) and span[1] is not None:
        start, end = span[0], span[1]
        given = _values(rows[start + 1 : end])
        if not given.keys() & _KEYS and end > start + 1:
            break
        values |= {key: value for key, value in given.items() if value}
        rows = rows[:start] + rows[end + 1 :]
    if not (body := "\n".join(rows).strip("\n")).strip():
        raise InvalidInput(f"{name}{ENDING} is empty.")
    header = []
    if description := _unquoted(" ".join(values.get("description", ()))):
        header.append(f"description: {front_matter.dump(description)}")
    globs = _globs(values.get("globs", ()))
    is_always = bool(re.match(r"(?i)['\"]?true", "".join(values.get("alwaysapply", ()))))
    if subfolder := _subfolder(path, batch.project_dir):
        globs = [_below(subfolder, glob) for glob in (["**"] if is_always else globs)]
        name, is_always = f"{subfolder}/{name}", False
    if globs:
        header.append(f"paths: {front_matter.dump(globs)}")
    if is_always:
        header.append("pinned: true")
    content = "\n".join(["---", *header, "---", "", body, ""] if header else [body, ""])
    topic.check(content, name + ENDING)
    taken = (names.INDEX, names.PROFILE, *(note.path for note in batch.notes))
    if f"{name}.md".lower() in map(str.lower, taken):
        name += "-rule"
    batch.notes.append(Note(f"{name}.md", content, os.path.getmtime(path)))


def _subfolder(path: str, project_dir: str) -> str:
    """The project's subfolder whose rules hold this file, or ""."""
    owner = PurePath(os.path.realpath(path).rpartition(f"{os.sep}{FOLDER}{os.sep}")[0])
    is_inside = PurePath(project_dir) in owner.parents
    return owner.relative_to(project_dir).as_posix() if is_inside else ""


def _below(subfolder: str, glob: str) -> str:
    """People write such a rule's globs from the project's top, or from the subfolder."""
    if glob.startswith(f"{subfolder}/"):
        return glob
    return f"{subfolder}/{glob}" if "/" in glob or glob == "**" else f"{subfolder}/**/{glob}"


def _values(rows: Sequence[str]) -> dict[str, list[str]]:
    """Each key's lines. Cursor does not read them as YAML, in which `globs: *.ts` is an error."""
    values: dict[str, list[str]] = {}
    lines: list[str] = []
    for row in rows:
        if key := re.match(r"([\w-]+)\s*[:：]\s*(?:[|>][-+]?\s*$)?", row):
            lines = values[key[1].lower()] = []
            row = row[key.end() :]
        if (row := row.strip()) and not row.startswith("#") and row not in ("null", "~"):
            lines.append(row)
    return values


def _globs(lines: Sequence[str]) -> list[str]:
    """From a list in either of YAML's styles, or from text with commas."""
    bare = (re.sub(r"^-\s+|\s+#.*", "", line) for line in lines)
    listed = "\n".join(bare)
    if inside := re.fullmatch(r"\[((?:[^\[\]]|\[[^\]]*\])*)\]", listed):  # not [Dd]ocs/*.[ch]
        listed = inside[1]
    globs = (glob.strip("\"' ").lstrip("/") for glob in project_paths.parse(listed))
    return list(project_paths.parse(list(globs)))


def _unquoted(value: str) -> str:
    quote = value[:1]
    if quote in ("'", '"') and value.endswith(quote):
        return value[1:-1].replace("''" if quote == "'" else '\\"', quote)
    return value
