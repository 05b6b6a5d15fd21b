"""The pages that show one change, with its diffs and sources, and revert it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from starlette.responses import Response

from gitmem.formats import names
from gitmem.home.project import Project
from gitmem.search.hits import Hit
from gitmem.store.history import spread
from gitmem.store.history.cache import Commit
from gitmem.store.history.changes import Change, Diff
from gitmem.store.history.spread import Located, Spread
from gitmem.store.write.revert import Overlap, joined_since
from gitmem.web import subjects
from gitmem.web.rendering import render
from gitmem.web.routing import Page
from gitmem.web.visit import Done, Link, Visit


class File(NamedTuple):
    located: Located
    path: str


@dataclass(frozen=True)
class Shown:
    """A change with some of its diffs. `origin` is the project whose archive has its `sources`."""

    commit: Commit
    parts: list[Located]
    title: str
    diffs: list[tuple[Located, Diff]]
    more_files: int
    origin: Project
    sources: dict[str, Hit | None]

    @property
    def op(self) -> str:
        """As it is labelled. The revert of a revert restores the change that is named."""
        reverts = subjects.ops(self.commit.subject).count("revert")
        return "restore" if reverts and reverts % 2 == 0 else self.commit.op

    @property
    def reverted(self) -> bool:
        return all(each.commit.reverted for each in self.parts)


def whole(visit: Visit, commits: Sequence[Commit]) -> list[list[Located]]:
    """For each commit, all the commits of its change. The first is global or this project's."""
    changes = [commit.change for commit in commits if commit.op in spread.MULTI_ROOT_OPS]
    found = Spread(visit.project, changes).commits if changes else []

    def parts(commit: Commit) -> list[Located]:
        own = Located(visit.project, visit.project.root(commit.scope), commit)
        rest = (it for it in found if it.commit.change == commit.change and it.root != own.root)
        return sorted([own, *rest], key=lambda each: not each.root.is_global)

    return list(map(parts, commits))


def files(parts: Sequence[Located], *, index: bool = False) -> list[File]:
    """A change's files. The index comes last and on request, since it only repeats the topics."""
    every = [File(each, path) for each in parts for path in each.commit.paths]
    own = [file for file in every if file.path != names.INDEX]
    own.sort(key=lambda file: names.kind(file.path) == "conflict")
    return own + [file for file in every if file.path == names.INDEX and (index or not own)]


def shown(visit: Visit, parts: list[Located], chosen: Sequence[File]) -> Shown:
    commit, origin = parts[0].commit, _origin(visit, parts)
    diffs: list[tuple[Located, Diff]] = []
    sources: dict[str, Hit | None] = {}
    for each in parts:
        paths = [file.path for file in chosen if file.located == each]
        diffs += [(each, diff) for diff in visit.memory_of(each.project).diffs(each.commit, paths)]
        if commit.op == "extract":
            sources |= visit.memory_of(origin).sources(each.commit)
    diffs.sort(key=lambda pair: chosen.index(File(pair[0], pair[1].path)))
    title = subjects.title(visit.language, [each.commit.subject for each in parts])
    return Shown(commit, parts, title, diffs, len(files(parts)) - len(chosen), origin, sources)


def _origin(visit: Visit, parts: Sequence[Located]) -> Project:
    """The project that a change was made from."""
    key = parts[0].commit.origin.partition("/")[2]
    owners = (each.project for each in parts if not each.root.is_global)
    named = (each for each in visit.projects if each.origin == key)
    return next(owners, None) or next(named, visit.project)


def _asked(visit: Visit, rev: str) -> list[Located]:
    return whole(visit, [visit.memory.commit(rev)])[0]


def commit(visit: Visit) -> Response:
    parts = _asked(visit, visit.param("rev"))
    every = files(parts, index=bool(visit.param("index")))
    page = visit.paged(every[visit.offset : visit.fetch_limit], len(every))
    entry, has_index = shown(visit, parts, page.items), every != files(parts, index=True)
    return render(visit, "commit.html", entry=entry, files=page, has_index=has_index)


def preview(visit: Visit) -> Response:
    rev = visit.param("rev")
    parts = _asked(visit, rev)
    overlaps, links = False, _dedupe_links(visit, parts)
    if isinstance(visit.errors.get("revert"), Overlap):
        del visit.errors["revert"]  # the page asks about it, if it is still so
    try:
        change = visit.memory.revert(rev, dry_run=True)
    except Overlap as overlap:
        overlaps, change = True, visit.memory.revert(rev, force=True, dry_run=True)
        if later := overlap.later:
            project = visit.find_project(overlap.root.owner or visit.project.key)
            title = subjects.title(visit.language, [later.subject])
            label = visit.say("See the later change to “{name}”", name=title)
            links.append(Link(label, visit.url("commit", project=project.key, rev=later.id)))
    status = 409 if overlaps and visit.form else 200
    entry = shown(visit, parts, [])
    return render(
        visit,
        "revert.html",
        status,
        entry=entry,
        change=change,
        overlaps=overlaps,
        links=links,
        elsewhere=any(each.project.key != visit.project.key for each in parts),
    )


def revert(visit: Visit) -> Done:
    rev, then = visit.param("rev"), visit.back(visit.url("timeline"))
    parts = _asked(visit, rev)
    seen = visit.field("seen") if "seen" in visit.form else None
    change = visit.memory.revert(rev, force=bool(visit.field("force")), seen=seen)
    message = subjects.after_revert(visit.language, [each.commit.subject for each in parts])
    return reverted(visit, rev, change, message, then)


def reverted(visit: Visit, rev: str, change: Change, message: str, then: str) -> Done:
    """The result of reverting all or a part of `rev`. `message` is for one that changed a file."""
    links = _dedupe_links(visit, _asked(visit, rev))
    if not change.changed:
        return Done(visit.say("Nothing was reverted."), then, change, links=links, is_warning=True)
    made = Spread(visit.project, [change.commits[0].change]).commits
    project = next(each.project for each in made if each.commit.id == change.commits[0].id)
    is_undo = visit.param("step") == "undo"
    return Done(message, then, change, project=project, links=links, offers_redo=is_undo)


def _dedupe_links(visit: Visit, parts: Sequence[Located]) -> list[Link]:
    addresses = (
        visit.url("commit", project=each.project.key, rev=dedupe.id)
        for each in parts
        for _, dedupe in joined_since(each)
    )
    return [Link(visit.say("See the dedupe"), address) for address in dict.fromkeys(addresses)]


PAGES = [Page("commit", commit), Page("revert", preview, {"revert": revert})]
