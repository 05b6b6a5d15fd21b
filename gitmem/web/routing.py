"""How every page is served. A form posts to its own page, which shows it again if it fails.

Every form is answered with a redirect, so that neither Back nor reloading has to send it again.
"""

import secrets
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from gitmem.errors import Conflict, GitmemError, InvalidInput, NotFound
from gitmem.home import failures
from gitmem.home.project import Project
from gitmem.search import fresh
from gitmem.web.rendering import render
from gitmem.web.visit import Done, PastTheEnd, Visit

# Far above what can be saved, so that a text that is too long comes back to be shortened.
_FIELD_BYTES = 32 << 20
_UPLOAD_BYTES = 257 << 20
_YEAR = 365 * 86400
_KEPT_RESULTS = 20

T = TypeVar("T")
Action = Callable[[Visit], Done | Response]


@dataclass(frozen=True)
class Page:
    """`actions` are chosen by the `do` field of the form. A preview's action is `show` itself."""

    name: str
    show: Callable[[Visit], Response]
    actions: Mapping[str, Action] = field(default_factory=dict)


class _Sent(NamedTuple):
    """A form that failed or asked for a preview, which its page shows after the redirect."""

    form: FormData
    errors: dict[str, GitmemError]


def routes(pages: Iterable[Page], first: Project) -> list[Route]:
    """A route for each page. `first` is the project shown when the address names none."""
    named = {page.name: page for page in pages}
    notices: dict[str, Done] = {}
    forms: dict[str, _Sent] = {}

    def answer(visit: Visit) -> Response:
        try:
            visit.project = visit.find_project(visit.param("project", first.key))
            page = named[visit.page]
            visit.done = notices.pop(visit.param("done"), None)
            if visit.request.method == "POST":
                acted = _act(page, visit) or _keep_form(visit, forms)
                return _keep_notice(acted, notices) if isinstance(acted, Done) else acted
            if sent := forms.get(visit.param("sent")):
                visit.form, visit.errors = sent.form, dict(sent.errors)
            with fresh.sharing_scans():
                response = page.show(visit)
        except PastTheEnd as past:
            then = visit.here(page=past.number)
            if visit.done:
                return _keep_notice(replace(visit.done, then=then), notices)
            return RedirectResponse(then, 303)
        except Exception as error:
            visit.errors = {"page": _as_gitmem_error(visit, error)}
            response = render(visit, "error.html")
        for failed in visit.errors.values():
            response.status_code = _status(failed)
        return response

    async def endpoint(request: Request) -> Response:
        try:
            form = await _form(request)
        except HTTPException:
            visit = Visit(request, first, FormData())
            message = visit.say("That is too large or cannot be read. An import may be 256 MiB.")
            visit.errors["page"] = InvalidInput(message)
            return render(visit, "error.html", status=413)
        visit = Visit(request, first, form)
        response = await run_in_threadpool(answer, visit)
        await form.close()
        for name, chosen in (("lang", visit.language.code), ("theme", visit.theme)):
            if visit.param(name):
                response.set_cookie(f"gitmem-{name}", chosen, _YEAR, httponly=True)
        return response

    paths = ["/", *(f"/{name}" for name in named)]
    return [Route(path, endpoint, methods=["GET", "POST"]) for path in paths]


async def _form(request: Request) -> FormData:
    if int(request.headers.get("content-length", 0)) > _UPLOAD_BYTES:
        raise HTTPException(413)
    return await request.form(max_files=1, max_part_size=_FIELD_BYTES)


def _act(page: Page, visit: Visit) -> Done | Response | None:
    name = visit.field("do")
    if name not in page.actions:
        raise InvalidInput(visit.say("This page has no such form."))
    try:
        return None if page.actions[name] is page.show else page.actions[name](visit)
    except Exception as error:
        visit.errors[name] = _as_gitmem_error(visit, error)
        return None


def _keep_notice(done: Done, notices: dict[str, Done]) -> Response:
    left = done.left or done.change.left
    notice = replace(done, change=replace(done.change, diffs=()), left=left)
    return RedirectResponse(f"{done.then}&done={_keep(notice, notices)}", 303)


def _keep_form(visit: Visit, forms: dict[str, _Sent]) -> Response:
    typed = FormData([pair for pair in visit.form.multi_items() if isinstance(pair[1], str)])
    return RedirectResponse(visit.here(sent=_keep(_Sent(typed, visit.errors), forms)), 303)


def _keep(result: T, kept: dict[str, T]) -> str:
    """Add a result to the latest few, and return its key."""
    key = secrets.token_hex(4)
    kept[key] = result
    for old in list(kept)[:-_KEPT_RESULTS]:
        kept.pop(old, None)
    return key


def _status(error: GitmemError) -> int:
    return 404 if isinstance(error, NotFound) else 409 if isinstance(error, Conflict) else 400


def _as_gitmem_error(visit: Visit, error: Exception) -> GitmemError:
    """Log an unexpected error for Status and wrap it, so that the form returns with its text."""
    if isinstance(error, GitmemError):
        return error
    failures.record(visit.project.home, "web", error)
    return GitmemError(failures.describe(error))
