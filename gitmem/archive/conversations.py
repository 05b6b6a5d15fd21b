"""The archive's conversation files: which hold a session, and which exchanges were removed."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from operator import attrgetter

from gitmem.archive.capture import Titles, joined_titles
from gitmem.errors import InvalidInput
from gitmem.formats import conversation, front_matter
from gitmem.formats.conversation import Conversation, Exchange, Title
from gitmem.home.roots import Root
from gitmem.store.git import objects
from gitmem.store.history.cache import History
from gitmem.store.write.draft import Draft

# Each turn rewrites its conversation's file, so a very long conversation continues in a new file.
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
        for _, paths in sorted(self._parts.get(_stem(session), {}).items()):
            for path in paths:
                with suppress(InvalidInput):
                    yield path, conversation.parse(self.draft.read(path) or "")

    def add(self, session: str, harness: str, titles: Titles, new: Sequence[Exchange]) -> None:
        """Put exchanges and titles into the session's conversation, in order of time."""
        *_, (path, parsed) = ("", Conversation(session, harness)), *self.of(session)
        titles = joined_titles(parsed.titles, titles)
        parsed = parsed._replace(titles=tuple(map(Title._make, titles)))
        waiting = sorted(new, key=_time)
        if path:
            count = _count_fitting(waiting, _PART_CHARS - sum(map(_size, parsed.exchanges)))
            with suppress(InvalidInput):  # an editor saved it in another encoding
                self.put(path, parsed, sorted([*parsed.exchanges, *waiting[:count]], key=_time))
                del waiting[:count]
        refusals = 0
        while waiting:
            count = _count_fitting(waiting, _PART_CHARS) or 1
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

    def _next_path(self, session: str, time: float) -> str:
        parts = self._parts.setdefault(_stem(session), {})
        number = max(parts, default=0) + 1
        path = conversation.path(session, time)
        path = path if number == 1 else f"{path.removesuffix('.md')}.{number}.md"
        parts[number] = [path]
        return path

    @cached_property
    def _parts(self) -> dict[str, dict[int, list[str]]]:
        found: dict[str, dict[int, list[str]]] = {}
        for path in sorted(self.draft.paths()):
            stem, _, number = path.rpartition("/")[2].removesuffix(".md").partition(".")
            if number.isdecimal() or not number:
                found.setdefault(stem, {}).setdefault(int(number or 1), []).append(path)
        return found


def on_disk(root: Root, ids: Collection[str] = ()) -> Iterator[tuple[str, Conversation]]:
    """Each conversation that can be read; with a few `ids`, only those that mention one."""
    spellings = [*ids, *map(front_matter.dump, ids)] if len(ids) < 20 else []
    for path in sorted(root.scan()):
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


def _count_fitting(exchanges: Sequence[Exchange], room: int) -> int:
    for count, exchange in enumerate(exchanges):
        if (room := room - _size(exchange)) < 0:
            return count
    return len(exchanges)


def _size(exchange: Exchange) -> int:
    return len(exchange.question) + len(exchange.answer) + len(exchange.annotation) + 100
