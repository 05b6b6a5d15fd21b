"""The names of the branches that hold projects' memory on a remote."""

import hashlib
import os
import re
import unicodedata

from gitmem.home import disk, identity, placement, scopes
from gitmem.home.project import Project
from gitmem.home.roots import Root

PREFIX = "gitmem/"
_LOCAL = "local/"  # for a project with no Git origin, which another machine cannot recognise


def prefix(scope: str) -> str:
    return f"{PREFIX}{scope}/"


def from_origin(root: Root) -> str:
    """The name that every clone of the project computes; empty if it has no origin."""
    if os.path.isdir(root.owner):
        origin = identity.origin(root.owner)
    else:  # a deleted project, whose memory is in the home
        entry = placement.load(root.home).get(root.owner)
        origin = entry.origin if entry else ""
    if not origin:
        return ""
    # No slashes, as Git cannot have both `a/b` and `a/b/c`; the hash tells `a-b/c` from `a/b-c`.
    slug = "-".join(re.findall(r"[a-z0-9]+", origin.lower()))[-80:].lstrip("-")
    return f"{prefix(root.scope)}{slug}-{digest(origin)[:6]}"


def local(project: Project, scope: str) -> str:
    """A name that is unique to this folder on this machine."""
    project.remember()
    token = disk.load_json(project.state("project.json")).get("token")
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", project.name).lower())
    slug = "-".join(words)[:40] or "project"
    return f"{prefix(scope)}{_LOCAL}{slug}-{digest(f'{token} {project.dir}')[:10]}"


def is_local(branch: str) -> bool:
    return any(branch.startswith(prefix(scope) + _LOCAL) for scope in scopes.PROJECT_ROOTS)


def counterpart(branch: str, scope: str) -> str:
    """The same project's branch for a scope; empty for a branch that a person named."""
    found = re.fullmatch(rf"{PREFIX}(?:{'|'.join(scopes.PROJECT_ROOTS)})/(.+)", branch)
    return prefix(scope) + found[1] if found else ""


def digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()
