"""A project's earlier sessions, read from the archive and from the turns still in the queue."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress

from gitmem.errors import InvalidInput
from gitmem.formats import conversation, parts
from gitmem.formats.conversation import Exchange
from gitmem.formats.dates import Span
from gitmem.home import queue
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.quick_typing import NamedTuple
from gitmem.search import fresh
from gitmem.search.tables import SHIFT, Index

_FILES = 12
_UNINDEXED_FILES = 300
_LAST_EXCHANGES = 60


class Session(NamedTuple):
    """The last exchanges of one session, oldest first."""

    id: str
    harness: str
    title: str
    exchanges: list[Exchange]
    paths: Mapping[str, str] = {}  # by id, the file of each exchange that is not still queued

    @property
    def time(self) -> float:
        return self.exchanges[-1].time


def latest(
    project: Project, span: Span, hidden: Collection[str], *, wait: bool
) -> Iterator[Session]:
    """The sessions with exchanges in `span`, the last one first, without the `hidden` exchanges.

    Each is given up to the span's end. A file is read only when its session may be the next,
    since callers mostly need just one.
    """
    if project.is_global:
        return
    root = project.root("archive")
    # The queue comes first: a turn that the worker commits meanwhile is then in the archive.
    queued = _queued(project)
    files = _newest_files(root, span, wait)
    ready: list[Session] = []
    seen: set[str] = set()

    def add(session: Session | None) -> None:
        if session and session.id not in seen:
            seen.add(session.id)
            session = _with_queued(session, queued.get(session.id, []))
            kept = [e for e in session.exchanges if e.time < span[1] and e.id not in hidden]
            if kept and kept[-1].time >= span[0]:
                ready.append(session._replace(exchanges=kept))
                ready.sort(key=lambda each: each.time)

    for name, jobs in queued.items():
        stem = parts.split(conversation.file_name(name))[0]
        own = (path for _, path in files if parts.split(path)[0] == stem)
        add(read(root, next(own, "")) or Session(name, jobs[-1].payload.get("harness", ""), "", []))
    for time, path in files:
        while ready and ready[-1].time >= time:
            yield ready.pop()
        add(read(root, path))
    yield from reversed(ready)


def read(root: Root, path: str) -> Session | None:
    """A session up to the end of one of its files. None if `status` reports that as unreadable."""
    try:
        found = conversation.parse(root.read(path) or "", last=_LAST_EXCHANGES)
    except InvalidInput:
        return None
    exchanges = list(found.exchanges)
    paths = {exchange.id: path for exchange in exchanges}
    if len(exchanges) < _LAST_EXCHANGES and parts.split(path)[1] > 1:
        every = root.parts(path)
        for earlier in reversed(every[: every.index(path)]):
            if (room := _LAST_EXCHANGES - len(exchanges)) == 0:
                break
            with suppress(InvalidInput):
                before = conversation.parse(root.read(earlier) or "", last=room).exchanges
                exchanges[:0] = before
                paths |= {exchange.id: earlier for exchange in before}
    return Session(found.session, found.harness, found.title, exchanges, paths)


def _queued(project: Project) -> dict[str, list[queue.Job]]:
    jobs: dict[str, list[queue.Job]] = {}
    for job in queue.waiting(project.home):
        if job.kind == "capture" and job.project == project.dir and "exchange" in job.payload:
            jobs.setdefault(job.payload["session"], []).append(job)
    return jobs


def _with_queued(session: Session, jobs: Iterable[queue.Job]) -> Session:
    exchanges = {exchange.id: exchange for exchange in session.exchanges}
    title = session.title
    for job in jobs:
        code = {key: job.payload.get(key, "") for key in ("branch", "commit")}
        new = Exchange(**job.payload["exchange"], **code)
        title = job.payload["titles"][-1][0] if job.payload["titles"] else title
        if not job.payload.get("replaces"):
            exchanges.setdefault(new.id, new)
        elif new.id in exchanges:
            exchanges[new.id] = exchanges[new.id]._replace(answer=new.answer, **code)
    ordered = sorted(exchanges.values(), key=lambda exchange: exchange.time)
    return session._replace(title=title, exchanges=ordered)


def _newest_files(root: Root, span: Span, wait: bool) -> list[tuple[float, str]]:
    """The time of each conversation's last exchange in `span`, and its file, newest first."""

    def from_index(indexes: list[Index], stale: list[Root]) -> dict[str, float]:
        if not indexes:
            return _unindexed(root, root.scan() if stale else ())
        [index] = indexes
        times: dict[str, float] = {}
        rows = index.rows(
            "SELECT path, items.time FROM items INDEXED BY item_times"
            " CROSS JOIN files ON files.id = items.id >> ?"
            " WHERE kind = 'exchange' AND items.time >= ? AND items.time < ?"
            " ORDER BY items.time DESC LIMIT 400",
            SHIFT,
            *span,
        )
        for path, time in rows:
            times.setdefault(path, time)
        return times | _unindexed(root, index.behind)

    times = fresh.using([root], from_index, wait_for_index=wait)
    found = sorted((time, path) for path, time in times.items() if time >= span[0])
    last_parts = {parts.split(path)[0]: (time, path) for time, path in found}
    return sorted(last_parts.values(), reverse=True)[:_FILES]


def _unindexed(root: Root, paths: Iterable[str]) -> dict[str, float]:
    """The same for the newest months' files that the index lacks, as it does after a first sync."""
    times = {}
    months = sorted((path for path in paths if path[:4].isdigit()), reverse=True)
    for path in months[:_UNINDEXED_FILES]:
        with suppress(InvalidInput):
            for exchange in conversation.parse(root.read(path) or "", last=1).exchanges:
                times[path] = exchange.time
    return times
