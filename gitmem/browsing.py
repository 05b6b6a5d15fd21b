"""The half of the facade that only reads."""

import builtins
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gitmem.errors import InvalidInput
from gitmem.formats import conversation, names, profile, times
from gitmem.formats.conversation import Conversation
from gitmem.formats.profile import Profile
from gitmem.formats.times import When
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.search import find, index
from gitmem.search.hits import Hit
from gitmem.store.history import message, reading, timeline
from gitmem.store.history.cache import Commit, History
from gitmem.store.write.draft import Change, Diff

if TYPE_CHECKING:
    from gitmem.store.history.blame import Line

EXCHANGE = "archive:"
List = builtins.list  # within the class, `list` is a method


@dataclass(frozen=True)
class Topic:
    """A topic in a listing."""

    scope: str
    id: str
    title: str
    description: str
    tags: tuple[str, ...]
    pinned: bool
    time: float


class Browsing:
    project: Project

    def read(self, topic: str, scope: str | None = None, *, at: When | None = None) -> str:
        """A topic's text, now or at a revision or date. `MEMORY` is the index."""
        if exchange := exchange_named(topic, scope):
            from gitmem.archive import exchanges

            return exchanges.text(self.project, exchange, at)
        roots = self._notes(scope)
        return reading.read(
            roots[:1] if names.file_path(topic) == names.INDEX else roots, topic, at
        )

    def list(
        self, scope: str | None = None, *, offset: int = 0, limit: int | None = None
    ) -> List[Topic]:
        """The topics, each root's newest first. `offset` and `limit` count within each root."""
        return [
            Topic(root.scope, names.topic_name(found.path), *found[1:6])
            for root in self._notes(scope)
            for found in index.topics(root, offset=offset, limit=limit)
        ]

    def profile(self, *, at: When | None = None) -> Profile:
        """The user's profile, now or at a revision or date."""
        root = self.project.root("global")
        if at is None and root.read(names.PROFILE) is None:
            return profile.parse(None)
        return profile.parse(reading.read([root], names.PROFILE, at))

    def search(
        self,
        query: str,
        scope: str | None = None,
        limit: int = 10,
        *,
        since: When | None = None,
        until: When | None = None,
    ) -> List[Hit]:
        """The best matches. Other scopes: `both` (global and project), `all` (every project)."""
        _check_limit(limit)
        roots = self.project.roots(scope)
        return find.search(
            roots, query, limit=limit, since=times.start(since), until=times.end(until)
        )

    def log(
        self,
        topic: str | None = None,
        scope: str | None = None,
        *,
        op: str | Sequence[str] | None = None,
        session: str | None = None,
        since: When | None = None,
        until: When | None = None,
        limit: int | None = None,
    ) -> List[Commit]:
        """Commits, newest first: global and project in one timeline, the archive's on request."""
        _check_limit(limit)
        ops = [each.lower() for each in as_many(op or ())]
        if unknown := set(ops) - set(message.OPS):
            raise InvalidInput(
                f"{unknown.pop()!r} is no operation.", f"Use {', '.join(message.OPS)}."
            )
        roots = self.project.roots(scope or (None if "capture" in ops else "both"))
        path = None
        if topic is not None:
            root, path = self._file(topic, scope)
            roots = [root] if root.scope == "archive" else roots
        since, until = times.start(since), times.end(until)
        return timeline.log(
            roots, limit, path=path, ops=ops, session=session, since=since, until=until
        )

    def show(self, rev: str, scope: str | None = None, *, limit: int | None = None) -> Change:
        """A commit, with what it changed in at most `limit` files."""
        commit = self.commit(rev, scope)
        return Change(
            (commit,), tuple(timeline.diffs_of(self.project.root(commit.scope), commit, limit))
        )

    def diff(
        self,
        old: When | None = None,
        new: When | None = None,
        scope: str | None = None,
        *,
        since: When | None = None,
    ) -> List[Diff]:
        """What changed from a revision or date to another, or to the last commit.

        With no point in time, the edits made outside gitmem that are not yet committed.
        """
        roots = self.project.roots(scope or "both")
        return timeline.diff(roots, self.project.roots(scope), old, new, times.start(since))

    def blame(self, topic: str, scope: str | None = None) -> List["Line"]:
        """For each line, the commit that wrote it and the exchange that it was extracted from."""
        from gitmem.store.history.blame import blame

        self.read(topic, scope)
        return blame(*self._file(topic, scope), tuple(self.project.roots("both")))

    def export(
        self,
        query: str | None = None,
        scope: str | None = None,
        *,
        since: When | None = None,
        until: When | None = None,
    ) -> dict[str, Any]:
        """The archive in dsh-memory-db's export format."""
        from gitmem.importers.export import export

        if scope not in (None, "archive", "project", "all"):
            raise InvalidInput(
                f"Scope {scope!r} has no exchanges.", "Use archive or all; notes are plain files."
            )
        return export(self.exchanges(query, scope, since=since, until=until))

    def counts(self, scope: str) -> index.Counts:
        """How much a root holds."""
        return index.counts(self.project.root(scope))

    def files(
        self, kind: str, scope: str, *, offset: int = 0, limit: int | None = None
    ) -> List[str]:
        """The paths that hold items of a kind (`daily`, `conflict`, `exchange`), newest first."""
        return index.files(self.project.root(scope), kind, offset=offset, limit=limit)

    def exchange(self, exchange_id: str) -> Hit:
        """A past question and its answer."""
        from gitmem.archive import exchanges

        return exchanges.read(self.project, exchange_id.removeprefix(EXCHANGE))

    def exchanges(
        self,
        query: str | None = None,
        scope: str | None = None,
        *,
        since: When | None = None,
        until: When | None = None,
        offset: int = 0,
        limit: int | None = None,
    ) -> List[Hit]:
        """The project's exchanges, or with scope `all` every project's: newest or best first."""
        roots, first, last = self._archives(scope), times.start(since), times.end(until)
        reach = None if limit is None else offset + limit
        if query and query.strip():
            reach = reach or sum(index.counts(root).exchanges for root in roots) or 1
            return find.search(roots, query, limit=reach, since=first, until=last)[offset:]
        if len(roots) == 1:
            return index.exchanges(roots[0], since=first, until=last, offset=offset, limit=limit)
        each = (index.exchanges(root, since=first, until=last, limit=reach) for root in roots)
        return sorted((hit for hits in each for hit in hits), key=lambda h: -h.time)[offset:reach]

    def conversation(self, path: str) -> Conversation:
        """One file of the archive, as a hit's `path` names it."""
        return conversation.parse(reading.read([self.project.root("archive")], path))

    def commit(self, rev: str, scope: str | None = None) -> Commit:
        """The commit that a revision names."""
        return timeline.find(self.project.roots(scope), rev)

    def diffs(self, commit: Commit, paths: Sequence[str]) -> List[Diff]:
        """What a commit changed in some of its files."""
        return timeline.diffs_in(self.project.root(commit.scope), commit, paths)

    def sources(self, commit: Commit) -> dict[str, Hit | None]:
        """The exchanges that an extraction came from; None for one that is not in the archive."""
        rows = History(self.project.root(commit.scope)).sources(commit.id)
        archives = self._archives(None)
        return {
            each: self.exchange(each) if any(index.locate(r, each) for r in archives) else None
            for each in dict.fromkeys(row[0] for row in rows)
        }

    def activity(self, bounds: Sequence[float], scope: str | None = None) -> List[int]:
        """How many commits lie between each moment and the next."""
        each = [History(root).counts(bounds) for root in self.project.roots(scope or "both")]
        return [sum(counts) for counts in zip(*each, strict=True)]

    def _archives(self, scope: str | None) -> List[Root]:
        roots = self.project.roots("all" if scope == "all" else None)
        return [root for root in roots if root.scope == "archive"]

    def _notes(self, scope: str | None) -> List[Root]:
        roots = reversed(self.project.roots(scope or "both"))
        return [root for root in roots if root.scope != "archive"]

    def _file(self, topic: str, scope: str | None) -> tuple[Root, str]:
        if exchange := exchange_named(topic, scope):
            return self.project.root("archive"), self.exchange(exchange).path
        return reading.place(self._notes(scope), topic)


def exchange_named(topic: str, scope: str | None) -> str | None:
    is_exchange = topic.startswith(EXCHANGE) or scope == "archive"
    return topic.removeprefix(EXCHANGE) or "?" if is_exchange else None


def _check_limit(limit: int | None) -> None:
    if limit is not None and limit < 1:
        raise InvalidInput("The limit is below 1.", "Ask for at least one result.")


def as_many(given: str | Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given
