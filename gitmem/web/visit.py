"""One request as a page sees it: its project, language, parameters, form fields and errors."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from typing import Generic, NamedTuple, TypeVar
from urllib.parse import urlencode

from starlette.datastructures import FormData
from starlette.requests import Request

from gitmem.errors import Conflict, GitmemError, InvalidInput, NotFound
from gitmem.formats import times
from gitmem.home.project import Project
from gitmem.memory import Memory
from gitmem.store.history.changes import Change
from gitmem.web import language

T = TypeVar("T")
PAGE_SIZE = 20
THEMES = ("auto", "light", "dark")
# These apply to one request, so links do not pass them on.
_ONE_TIME_PARAMS = ("done", "sent", "lang", "theme")


class Link(NamedTuple):
    label: str
    address: str


@dataclass(frozen=True)
class Done:
    """The result of a form. Its `text` is shown after a redirect to the address `then`."""

    text: str
    then: str
    change: Change = field(default_factory=Change)
    remarks: Sequence[str] = ()
    project: Project | None = None  # the one that was changed, if not the page's
    links: Sequence[Link] = ()
    is_warning: bool = False  # what was asked for did not happen
    offers_redo: bool = False  # it was an Undo
    left: str = ""  # the versions that the change left, kept for Undo in place of its diffs


@dataclass(frozen=True)
class Paged(Generic[T]):
    """One page of a listing. `total` is None where counting would mean reading everything."""

    items: Sequence[T]
    number: int
    more: bool
    total: int | None = None

    @property
    def last(self) -> int:
        return -(-(self.total or 0) // PAGE_SIZE)


class PastTheEnd(Exception):
    """The page asked for lies beyond its listing. The one with this `number` is shown instead."""

    def __init__(self, number: int) -> None:
        self.number = number


class Visit:
    def __init__(self, request: Request, first: Project, form: FormData) -> None:
        self.request = request
        self.form = form
        self.language = language.of(request)
        self.say = self.language.say
        self.project = first
        self.errors: dict[str, GitmemError] = {}  # by the name of the form that shows them
        self.done: Done | None = None
        self._first = first

    @cached_property
    def projects(self) -> list[Project]:
        every = {each.key: each for each in (*self._first.home.known_projects(), self._first)}
        return sorted(every.values(), key=lambda each: (each.name.casefold(), each.dir))

    def find_project(self, named: str) -> Project:
        """By its key or its folder. Only known projects can be reached."""
        for project in self.projects:
            if named in (project.key, project.dir):
                return project
        raise NotFound(self.say("That project is not known here. Choose one from the list."))

    def name_of(self, project: Project) -> str:
        """Its folder's name, after enough parent folders to tell it from the others."""
        parts = PurePath(project.dir).parts
        twins = [it for it in self.projects if it.name == project.name and it.key != project.key]
        for count in range(1, len(parts)):
            if all(PurePath(twin.dir).parts[-count:] != parts[-count:] for twin in twins):
                return str(PurePath(*parts[-count:]))
        return project.dir

    @cached_property
    def memory(self) -> Memory:
        return self.memory_of(self.project)

    def memory_of(self, project: Project) -> Memory:
        return Memory(
            project.working_dir, project.home, harness="web", settings=self._first.overrides
        )

    @property
    def theme(self) -> str:
        choices = (self.param("theme"), self.request.cookies.get("gitmem-theme"))
        return next((choice for choice in choices if choice in THEMES), "auto")

    def param(self, name: str, default: str = "") -> str:
        """A query parameter."""
        return self.request.query_params.get(name) or default

    def field(self, name: str, default: str = "") -> str:
        """A field of the form that was sent. Browsers send each line end as CRLF."""
        value = self.form.get(name)
        return value.replace("\r\n", "\n") if isinstance(value, str) else default

    def ticked(self, name: str) -> list[str]:
        """The values of the form's ticked boxes."""
        return [value for value in self.form.getlist(name) if isinstance(value, str)]

    def back(self, otherwise: str) -> str:
        """The page that a form or link came from. It can only be one of ours."""
        given = self.field("back", self.param("back"))
        return given if re.fullmatch(r"[a-z]+\?[\w%&=+.~-]+", given, re.ASCII) else otherwise

    def has_conflict(self, form: str) -> bool:
        """Whether a form failed because what it would save over has changed meanwhile."""
        return isinstance(self.errors.get(form), Conflict)

    def edit_conflict(self) -> Conflict:
        return Conflict(self.say("This was changed while you were editing. Your text is kept."))

    def saved(self, change: Change, then: str) -> Done:
        message = self.say("Saved.") if change.changed else self.say("Nothing changed.")
        return Done(message, then, change)

    @property
    def filters(self) -> set[str]:
        """The names that have a value in the address."""
        return {name for name, value in self.request.query_params.items() if value.strip()}

    def period(self) -> tuple[float | None, float | None]:
        """The filter's two dates. Raises InvalidInput if one is invalid or they are reversed."""
        since, until = (self.param(name).strip() or None for name in ("since", "until"))
        first, last = times.start(since), times.end(until)
        if first is not None and last is not None and first > last:
            raise InvalidInput(self.say("The period ends before it starts. Swap the two dates."))
        return first, last

    @property
    def offset(self) -> int:
        number = self.param("page")
        is_valid = number.isdecimal() and len(number) <= 6
        return (max(int(number), 1) - 1) * PAGE_SIZE if is_valid else 0

    @property
    def fetch_limit(self) -> int:
        """How many items to fetch from the start, to fill this page and know of a next one."""
        return self.offset + PAGE_SIZE + 1

    @property
    def window(self) -> dict[str, int]:
        """The offset and limit, as arguments for a listing that takes both."""
        return {"offset": self.offset, "limit": PAGE_SIZE + 1}

    def paged(self, from_offset: Sequence[T], total: int | None = None) -> Paged[T]:
        number = self.offset // PAGE_SIZE + 1
        page = Paged(from_offset[:PAGE_SIZE], number, len(from_offset) > PAGE_SIZE, total)
        if number > 1 and not page.items and not self.form:
            # A change can only have emptied this page, but a typed number may be far too high.
            raise PastTheEnd(min(page.last or (number if self.done else 1), number - 1))
        return page

    def url(self, page: str, /, **values: object) -> str:
        """The address of another page of this project. It is relative: all are in one folder."""
        query = {"project": self.project.key, **values}
        return f"{page}?{urlencode({name: value for name, value in query.items() if value})}"

    @property
    def page(self) -> str:
        return str(self.request.scope["path"]).lstrip("/") or "timeline"

    def here(self, page: str = "", /, **changed: object) -> str:
        """This page or another, with this page's filters, some of them changed."""
        kept = {k: v for k, v in self.request.query_params.items() if k not in _ONE_TIME_PARAMS}
        return self.url(page or self.page, **{**kept, **changed})
