"""The archive's conversation files: which hold a session, and which exchanges were removed."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from operator import attrgetter

from gitmem.archive.capture import Titles, joined_titles
from gitmem.errors import GitmemError, InvalidInput
from gitmem.formats import conversation, front_matter, parts
from gitmem.formats.conversation import Conversation, Exchange, Title
from gitmem.home import progress
from gitmem.home.roots import Root
from gitmem.search import traits
from gitmem.store.git import objects
from gitmem.store.history import reading
from gitmem.store.history.cache import History
from gitmem.store.write.draft import Draft

# Git stores a whole file for each turn, so a live session goes on in a new part after this much.
_LIVE_EXCHANGES, _LIVE_CHARS = 100, 256 << 10
# An import fills parts as release 0.1.0 does, so that both make the same files of one source.
_PART_CHARS = 4 << 20
_MAX_REFUSALS = 8
_REMOVING_OPS = ("forget", "write", "edit", "dedupe")
_time = attrgetter("time")


class Conversations:
    """The conversations in a draft. A session gets a new file when its last is full or damaged."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft

    def of(self, session: str) -> Iterator[tuple[str, Conversation]]:
        """The session's files that can be read, first to last."""
        return self._parsed(self._parts.get(_stem(session), ()))

    def mentioning(self, session: str, marks: Sequence[str]) -> Iterator[tuple[str, Conversation]]:
        """Those of them that hold one of these texts. The others are not parsed."""

        def may_hold(path: str) -> bool:
            with suppress(InvalidInput):
                text = self.draft.root.read(path)
                return text is None or any(mark in text for mark in marks)
            return True

        return self._parsed(filter(may_hold, self._parts.get(_stem(session), ())))

    def add(
        self,
        session: str,
        harness: str,
        titles: Titles,
        new: Sequence[Exchange],
        *,
        live: bool = False,
    ) -> None:
        """Put exchanges and titles into the session's conversation, in order of time."""
        last_first = self._parsed(self._parts.get(_stem(session), [])[::-1])
        path, last = next(last_first, ("", Conversation(session, harness)))
        parsed = _retitled(last, titles)
        for other, earlier in last_first if parsed.titles != last.titles else ():
            with suppress(InvalidInput):
                self.put(other, _retitled(earlier, parsed.titles), earlier.exchanges)
        waiting = sorted(new, key=_time)
        if path:
            count = _count_fitting(parsed.exchanges, waiting, live)
            with suppress(InvalidInput):  # an editor saved it in another encoding
                self.put(path, parsed, sorted([*parsed.exchanges, *waiting[:count]], key=_time))
                del waiting[:count]
        refusals = 0
        while waiting:
            count = _count_fitting((), waiting, live) or 1
            try:
                self.put(self._next_path(session, waiting[0].time), parsed, waiting[:count])
                del waiting[:count]
            except InvalidInput:
                if (refusals := refusals + 1) > _MAX_REFUSALS:
                    raise

    def put(self, path: str, parsed: Conversation, exchanges: Sequence[Exchange]) -> None:
        """Write a conversation with these exchanges, or delete its file if there are none."""
        if exchanges:
            self.draft.write(path, conversation.render(parsed._replace(exchanges=tuple(exchanges))))
        else:
            self.draft.delete(path)

    def _parsed(self, paths: Iterable[str]) -> Iterator[tuple[str, Conversation]]:
        for path in paths:
            with suppress(InvalidInput):
                yield path, conversation.parse(self.draft.read(path) or "")

    def _next_path(self, session: str, time: float) -> str:
        paths = self._parts.setdefault(_stem(session), [])
        number = parts.split(paths[-1])[1] + 1 if paths else 1
        paths.append(parts.numbered(conversation.path(session, time), number))
        return paths[-1]

    @cached_property
    def _parts(self) -> dict[str, list[str]]:
        return parts.grouped(self.draft.paths())


def whole(root: Root, path: str) -> Conversation:
    """The conversation that a file is a part of, without other parts that cannot be read."""
    own = conversation.parse(reading.read([root], path))
    exchanges: list[Exchange] = []
    for each in root.parts(path):
        with suppress(GitmemError):
            part = own if each == path else conversation.parse(reading.read([root], each))
            exchanges += part.exchanges if part.session == own.session else ()
    return own._replace(exchanges=tuple(exchanges))


def on_disk(root: Root, ids: Collection[str] = ()) -> Iterator[tuple[str, Conversation]]:
    """Each conversation that can be read; with a few `ids`, only those that mention one."""
    spellings = [*ids, *map(front_matter.dump, ids)] if len(ids) < 20 else []
    for path in progress.counted("Reading conversations", sorted(root.scan())):
        with suppress(InvalidInput):
            text = root.read(path) or ""
            if not spellings or any(spelling in text for spelling in spellings):
                yield path, conversation.parse(text)


def withdrawn(root: Root, session: str | None = None) -> Iterator[Exchange]:
    """The old versions of exchanges that were removed or corrected, by command or in an editor.

    They are read from history, so every machine agrees, and a revert of the change cancels it.
    """
    mark = "" if session is None else f"/{_stem(session)}."
    with objects.opened(root) as store:
        for edit in History(root).edits(ops=_REMOVING_OPS, skip_reverted=True):
            if edit.old and mark in edit.path:
                # If a version does not parse, none of its exchanges count as removed.
                with suppress(InvalidInput):
                    before, after = (store.text(blob, edit.path) for blob in (edit.old, edit.new))
                    yield from _exchanges(before) - _exchanges(after)


def _exchanges(text: str | None) -> set[Exchange]:
    return set(conversation.parse(text).exchanges) if text else set()


def _stem(session: str) -> str:
    return conversation.file_name(session).removesuffix(".md")


def _retitled(parsed: Conversation, titles: Titles) -> Conversation:
    return parsed._replace(titles=tuple(map(Title._make, joined_titles(parsed.titles, titles))))


def _count_fitting(held: Sequence[Exchange], waiting: Sequence[Exchange], live: bool) -> int:
    """How many of the waiting exchanges go into a part that has those `held`."""
    every, size = [*held, *waiting], sum(map(_size, held))
    for at, exchange in enumerate(waiting, len(held)):
        is_long = live and (at >= _LIVE_EXCHANGES or size >= _LIVE_CHARS)
        size += _size(exchange)
        # Search learns that an answer was taken back from the next exchange in the same file.
        if size > _PART_CHARS or (
            is_long
            and not traits.is_withdrawn(every[at - 1].answer, exchange.question, exchange.answer)
        ):
            return at - len(held)
    return len(waiting)


def _size(exchange: Exchange) -> int:
    return len(exchange.question) + len(exchange.answer) + len(exchange.annotation) + 100
