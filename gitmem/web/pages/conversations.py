"""The archive: finding exchanges, and adding, correcting and deleting them."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from starlette.responses import Response

from gitmem.archive import exchanges
from gitmem.errors import GitmemError, InvalidInput
from gitmem.formats.conversation import PARTS
from gitmem.home.project import Project
from gitmem.search.hits import Hit
from gitmem.store.history.changes import Change
from gitmem.store.history.message import Actor
from gitmem.web.rendering import render
from gitmem.web.routing import Page
from gitmem.web.visit import Done, Visit


def scope_of(visit: Visit) -> str | None:
    """`all` where the filter asks for every project."""
    return "all" if visit.param("scope") == "all" else None


def conversations(visit: Visit) -> Response:
    hits: list[Hit] = []
    total, query, scope = None, visit.param("q").strip(), scope_of(visit)
    try:
        since, until = visit.period()
        hits = visit.memory.exchanges(query, scope, since=since, until=until, **visit.window)
        if not query and since is None and until is None:
            total = _total(visit, visit.projects if scope else [visit.project])
    except InvalidInput as error:
        visit.errors["filter"] = error
    owners = {project.dir: project for project in visit.projects}
    return render(visit, "conversations.html", page=visit.paged(hits, total), owners=owners)


def delete(visit: Visit) -> Done:
    """Delete the row whose button was pressed, or else the ticked rows. A row is `project:id`."""
    chosen: dict[str, list[str]] = {}
    for value in visit.ticked("only") or visit.ticked("chosen"):
        key, _, exchange = value.partition(":")
        chosen.setdefault(key, []).append(exchange)
    if not chosen:
        raise InvalidInput(visit.say("Tick the entries to delete first."))
    projects = {visit.find_project(key): ids for key, ids in chosen.items()}
    change = exchanges.forget({Actor(it, "web"): ids for it, ids in projects.items()})
    done = deleted(visit, sum(len(set(ids)) for ids in chosen.values()), visit.here(), change)
    # Undo starts from the first commit, and finds the rest of the change.
    first = min(projects, key=lambda project: project.root("archive").dir)
    return replace(done, project=first)


def deleted(visit: Visit, count: int, then: str, change: Change) -> Done:
    message = visit.say("Deleted {n} entr[y|ies]. History keeps [it|them].", n=count)
    return Done(message, then, change)


def exchange(visit: Visit) -> Response:
    hit = visit.memory.exchange(visit.param("id"))
    conversation = visit.memory.conversation(hit.path)
    at = next((at for at, each in enumerate(conversation.exchanges) if each.id == hit.id), 0)
    overlaps = visit.has_conflict("save")
    return render(
        visit,
        "exchange.html",
        hit=hit,
        conversation=conversation,
        near=conversation.exchanges[max(at - 5, 0) : at + 6],
        base=hit.version if overlaps else visit.field("base", hit.version),
        overlaps=overlaps,
    )


def correct(visit: Visit) -> Done:
    hit = visit.memory.exchange(visit.param("id"))
    if hit.version != visit.field("base"):
        raise visit.edit_conflict()
    # Pass only the edited parts, so that the others keep their line ends.
    now = {part: getattr(hit, part).replace("\r\n", "\n") for part in PARTS}
    entered = {part: visit.field(part, now[part]) for part in PARTS}
    change = visit.memory.correct(hit.id, **{p: entered[p] for p in PARTS if entered[p] != now[p]})
    return visit.saved(change, visit.here(edit=""))


def delete_this(visit: Visit) -> Done:
    change = visit.memory.forget_exchanges([visit.param("id")])
    return deleted(visit, 1, visit.url("conversations"), change)


def blank(visit: Visit) -> Response:
    return render(visit, "add.html")


def add(visit: Visit) -> Done:
    change = visit.memory.add_exchange(
        visit.field("question"),
        visit.field("answer"),
        time=visit.field("time").strip() or None,
        title=visit.field("title"),
    )
    return Done(visit.say("Added."), visit.url("conversations"), change)


def titles(visit: Visit) -> Response:
    has_archive = not visit.project.is_global
    paths = visit.memory.files("exchange", "archive", **visit.window) if has_archive else []
    page = visit.paged(paths)
    parsed = [visit.memory.conversation(path) for path in page.items]
    return render(visit, "titles.html", page=page, conversations=parsed)


def _total(visit: Visit, projects: Iterable[Project]) -> int:
    total = 0
    for project in projects:
        with suppress(GitmemError):  # the listing also skips an archive that cannot be read
            total += visit.memory_of(project).counts("archive").exchanges
    return total


PAGES = [
    Page("conversations", conversations, {"delete": delete}),
    Page("exchange", exchange, {"save": correct, "delete": delete_this}),
    Page("add", blank, {"add": add}),
    Page("titles", titles),
]
