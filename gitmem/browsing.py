"""The half of the facade that reads memory a page at a time, whatever its size."""

from collections.abc import Sequence

from gitmem.formats import conversation, times
from gitmem.formats.times import When
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.search import find, index
from gitmem.search.hits import Hit
from gitmem.store import reading, timeline
from gitmem.store.draft import Diff
from gitmem.store.history import Commit, History

EXCHANGE = "archive:"


class Browsing:
    project: Project

    def counts(self, scope: str) -> index.Counts:
        """How much a root holds."""
        return index.counts(self.project.root(scope))

    def files(
        self, kind: str, scope: str, *, offset: int = 0, limit: int | None = None
    ) -> list[str]:
        """The paths that hold items of a kind (`daily`, `conflict`, `exchange`), newest first."""
        return index.files(self.project.root(scope), kind, offset=offset, limit=limit)

    def exchange(self, exchange_id: str) -> Hit:
        """A past question and its answer."""
        from gitmem.learn import archive

        return archive.read(self.project, exchange_id.removeprefix(EXCHANGE))

    def exchanges(
        self,
        query: str | None = None,
        scope: str | None = None,
        *,
        since: When | None = None,
        until: When | None = None,
        offset: int = 0,
        limit: int | None = None,
    ) -> list[Hit]:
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

    def conversation(self, path: str) -> conversation.Conversation:
        """One file of the archive, as a hit's `path` names it."""
        return conversation.parse(reading.read([self.project.root("archive")], path))

    def commit(self, rev: str, scope: str | None = None) -> Commit:
        """The commit that a revision names."""
        return timeline.find(self.project.roots(scope), rev)

    def diffs(self, commit: Commit, paths: Sequence[str]) -> list[Diff]:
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

    def activity(self, bounds: Sequence[float], scope: str | None = None) -> list[int]:
        """How many commits lie between each moment and the next."""
        each = [History(root).counts(bounds) for root in self.project.roots(scope or "both")]
        return [sum(counts) for counts in zip(*each, strict=True)]

    def _archives(self, scope: str | None) -> list[Root]:
        roots = self.project.roots("all" if scope == "all" else None)
        return [root for root in roots if root.scope == "archive"]
