"""The pages that show one commit, with its diff and sources, and revert it."""

from dataclasses import dataclass

from starlette.responses import Response

from gitmem.errors import Conflict
from gitmem.formats import names
from gitmem.home import scopes
from gitmem.home.project import Project
from gitmem.search.hits import Hit
from gitmem.store.history.cache import Commit
from gitmem.store.history.changes import Diff
from gitmem.web.rendering import render
from gitmem.web.routing import Page
from gitmem.web.visit import Done, Visit


@dataclass(frozen=True)
class Shown:
    """`origin` is the project that a commit was made from, whose archive has its `sources`."""

    commit: Commit
    diffs: list[Diff]
    origin: Project
    sources: dict[str, Hit | None]


def shown(visit: Visit, commit: Commit, paths: list[str]) -> Shown:
    """A commit with the diffs of some of its files."""
    key = commit.origin.partition("/")[2] if commit.scope not in scopes.PROJECT_ROOTS else ""
    origin = next((each for each in visit.projects if each.key == key), visit.project)
    sources = visit.memory_of(origin).sources(commit) if commit.op == "extract" else {}
    return Shown(commit, visit.memory.diffs(commit, paths), origin, sources)


def own_paths(commit: Commit) -> list[str]:
    """A commit's paths without the index, whose diff only repeats the topics' changes."""
    return [path for path in commit.paths if path != names.INDEX] or list(commit.paths)


def commit(visit: Visit) -> Response:
    found = visit.memory.commit(visit.param("rev"))
    paths = list(found.paths) if visit.param("index") else own_paths(found)
    files = visit.paged(paths[visit.offset : visit.fetch_limit], len(paths))
    return render(visit, "commit.html", entry=shown(visit, found, list(files.items)), files=files)


def preview(visit: Visit) -> Response:
    rev, overlap = visit.param("rev"), None
    try:
        change = visit.memory.revert(rev, dry_run=True)
    except Conflict as error:
        overlap, change = error, visit.memory.revert(rev, force=True, dry_run=True)
        visit.errors.pop("revert", None)
    status = 409 if overlap and visit.request.method == "POST" else 200
    found = visit.memory.commit(rev)
    return render(visit, "revert.html", status, commit=found, change=change, overlap=overlap)


def revert(visit: Visit) -> Done:
    change = visit.memory.revert(visit.param("rev"), force=bool(visit.field("force")))
    then = visit.back(visit.url("timeline"))
    if not change.changed:
        return Done(visit.say("Nothing is left of that change to revert."), then)
    message = visit.say("Reverted “{name}”.", name=change.reverted[0].subject)
    return Done(message, then, change, project=visit.project)


PAGES = [Page("commit", commit), Page("revert", preview, {"revert": revert})]
