"""The Memory facade: what the command line, the tools and the web page all call.

Modules that only one method needs are imported there, so that each command loads little.
"""

import builtins
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from gitmem.archive import conversations, exchanges
from gitmem.errors import InvalidInput, NotFound, Outdated
from gitmem.formats import names, profile, times
from gitmem.formats.conversation import Conversation
from gitmem.formats.profile import Profile
from gitmem.formats.times import When
from gitmem.home import config, moves, scopes, switches
from gitmem.home.project import Home, Path
from gitmem.home.roots import Root
from gitmem.home.settings import Value
from gitmem.outdated import verdicts
from gitmem.recall import inject, outcome
from gitmem.search import find, index
from gitmem.search.hits import Hit
from gitmem.store.history import message, reading, timeline, versions
from gitmem.store.history.cache import Commit, History
from gitmem.store.history.changes import Change, Diff
from gitmem.store.write import bullets, conflicts, restore, revert, sharing, topics, worktree

if TYPE_CHECKING:
    from gitmem.importers.importing import Imported
    from gitmem.importers.moving_in import MovedIn
    from gitmem.learn.dedupe import Dedupe, Step
    from gitmem.learn.extraction import Extraction
    from gitmem.learn.review import Review
    from gitmem.status import Status
    from gitmem.store.history.blame import Line
    from gitmem.store.purge.local import Purge
    from gitmem.store.relocation import Relocation
    from gitmem.store.sync.all_roots import Synced
    from gitmem.worker import Drained

Progress = Callable[[str], None] | None
_EXCHANGE = "archive:"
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


class Memory:
    """A project's memory and the user's global one. Times are Unix seconds.

    `harness`, `session` and `model` are named in the commits; `settings` override `config.toml`.
    Without a scope, a topic is looked for in the project first, then in global memory. To read
    it, the team's notes come last.
    """

    def __init__(
        self,
        project_dir: Path = ".",
        home: Path | Home | None = None,
        *,
        harness: str = "",
        session: str = "",
        model: str = "",
        settings: Mapping[str, object] | None = None,
    ) -> None:
        self.project = moves.open_project(project_dir, home, settings)
        self._actor = message.Actor(self.project, harness, session, model)

    def read(self, topic: str, scope: str | None = None, *, at: When | None = None) -> str:
        """A topic's text, now or at a revision or date. `MEMORY` is the index."""
        if exchange := _exchange_named(topic, scope):
            return exchanges.text(self.project, exchange, at)
        # Old versions of team notes are in the project's own history.
        is_topic = names.kind(names.file_path(topic)) == "topic"
        is_shared = at is None and (is_topic or scope == "team")
        roots = self.project.readable_notes(scope) if is_shared else self._notes(scope)
        roots = roots[:1] if names.file_path(topic) == names.INDEX else roots
        if at is None:
            return reading.read(roots, topic, within=self.project.roots("both"))
        with self._explaining_team_note(topic, scope):
            return reading.read(roots, topic, at, self.project.roots("both"))

    def locate(
        self, topic: str, scope: str | None = None, *, at: When | None = None
    ) -> tuple[str, str]:
        """The present scope and name of the topic that had this name, last or `at` some time."""
        root, path = reading.locate(self._notes(scope), topic, at, self.project.roots("both"))
        return root.scope, names.topic_name(path)

    def forgotten(self, scope: str | None = None) -> List[versions.Forgotten]:
        """The topics that are gone and can be restored, the latest first."""
        roots = self.project.roots("both")
        found = (each for root in self._notes(scope) for each in versions.forgotten(roots, root))
        return sorted(found, key=lambda each: -each.time)

    def list(
        self, scope: str | None = None, *, offset: int = 0, limit: int | None = None
    ) -> List[Topic]:
        """The topics, each root's newest first. `offset` and `limit` count within each root."""
        return [
            Topic(
                root.scope,
                names.topic_name(found.path),
                found.title,
                found.description,
                found.tags,
                found.pinned,
                found.time,
            )
            for root in self.project.readable_notes(scope)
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
        query: str = "",
        scope: str | None = None,
        limit: int = 10,
        *,
        path: str | os.PathLike[str] | None = None,
        since: When | None = None,
        until: When | None = None,
    ) -> List[Hit]:
        """The best matches. Other scopes: `both` (global and project), `all` (every project).

        `notes` is `both` with the team's. With `path`, only what is known about that file, and
        `query` may be left out.
        """
        _check_limit(limit)
        first, last = times.start(since), times.end(until)
        if path is not None:
            from gitmem.recall import files

            return files.search(self.project, os.fspath(path), query, scope, first, last)[:limit]
        return find.search(
            self.project.readable(scope), query, limit=limit, since=first, until=last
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
        ops = [each.lower() for each in _as_list(op or ())]
        if unknown := set(ops) - set(message.OPS):
            raise InvalidInput(
                f"{unknown.pop()!r} is not an operation.", f"Use {', '.join(message.OPS)}."
            )
        roots = self.project.roots(scope or (None if "capture" in ops else "both"))
        path = ids = None
        if topic is not None and _exchange_named(topic, scope):
            root, path = self._file(topic, scope)
            roots = [root]
        elif topic is not None:
            # The scope chooses the topic, whose history may lie in both roots.
            places = [reading.place([root], topic) for root in self._notes(scope)]
            roots = list(dict.fromkeys([*self.project.roots("both"), *roots]))
            ids = versions.commit_ids(roots, places)
        since, until = times.start(since), times.end(until)
        commits = timeline.log(
            roots, limit, path=path, ids=ids, ops=ops, session=session, since=since, until=until
        )
        if topic is not None and not (commits or scope):
            self._refuse_team_note(topic, scope)
        return commits

    def show(self, rev: str, scope: str | None = None, *, limit: int | None = None) -> Change:
        """A commit, then the others of its change, with at most `limit` files of each."""
        asked = self.commit(rev, scope)
        rest = timeline.log(self.project.roots(scope), change=asked.change)
        commits = (asked, *(each for each in rest if each.scope != asked.scope))
        return Change.joined(
            Change((each,), tuple(timeline.diffs_of(self.project.root(each.scope), each, limit)))
            for each in commits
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
        if old is None and since is None:
            return [diff for root in roots for diff in worktree.uncommitted(root)[0]]
        return timeline.diff(roots, self.project.roots(scope), old, new, times.start(since))

    def blame(self, topic: str, scope: str | None = None) -> List["Line"]:
        """For each line, the commit that wrote it and the exchange that it was extracted from."""
        from gitmem.store.history import team
        from gitmem.store.history.blame import blame

        self.read(topic, scope)
        roots = [] if _exchange_named(topic, scope) else self.project.readable_notes(scope)
        for root in roots:
            if path := names.existing(topic, root.scan()):
                if root.is_team:
                    return team.blame(root, path)
                break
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
        return export(self.exchanges(query, scope, since=since, until=until), self.project)

    def counts(self, scope: str) -> index.Counts:
        """How much a root holds."""
        return index.counts(self.project.readable(scope)[0])

    def files(
        self, kind: str, scope: str, *, offset: int = 0, limit: int | None = None
    ) -> List[str]:
        """The paths that hold items of a kind (`daily`, `conflict`, `exchange`), newest first.

        Of a conversation in several parts, only the last is listed.
        """
        return index.files(self.project.readable(scope)[0], kind, offset=offset, limit=limit)

    def exchange(self, exchange_id: str) -> Hit:
        """A past question and its answer."""
        return exchanges.read(self.project, exchange_id.removeprefix(_EXCHANGE))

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
        end = None if limit is None else offset + limit
        if query and query.strip():
            end = end or sum(index.counts(root).exchanges for root in roots) or 1
            return find.search(roots, query, limit=end, since=first, until=last)[offset:]
        if len(roots) == 1:
            return index.exchanges(roots[0], since=first, until=last, offset=offset, limit=limit)
        each = (index.exchanges(root, since=first, until=last, limit=end) for root in roots)
        return sorted((hit for hits in each for hit in hits), key=lambda h: -h.time)[offset:end]

    def conversation(self, path: str) -> Conversation:
        """The conversation in the file that a hit's `path` names, with its other parts."""
        return conversations.whole(self.project.root("archive"), path)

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
        """The number of commits in each interval between consecutive `bounds`."""
        each = [History(root).counts(bounds) for root in self.project.roots(scope or "both")]
        return [sum(counts) for counts in zip(*each, strict=True)]

    def write(
        self,
        topic: str,
        content: str | None = None,
        scope: str | None = None,
        *,
        index_line: str | None = None,
        append: bool = False,
        tags: Iterable[str] | None = None,
        pinned: bool | None = None,
        cues: Iterable[str] | None = None,
        paths: Iterable[str] | None = None,
        expires: str | None = None,
        expect: str | None = None,
    ) -> Change:
        """Save a topic, by default in the project. For an exchange, `content` corrects the answer.

        `cues` are phrases that should bring it to mind; with `append` they add to those it has.
        So do `paths`, the files that it is about. `expires` is its last day, as YYYY-MM-DD.
        With `expect`, raises Conflict unless that is the topic's text ("" for a new one).
        """
        if exchange := _exchange_named(topic, scope):
            if expect is not None and expect != self.read(topic, scope):
                raise Outdated("The exchange was changed meanwhile.", "Read it again.")
            if append and content is not None:
                content = f"{self.exchange(exchange).answer}\n{content}"
            return self.correct(exchange, answer=content)
        if content is None or append:
            self._refuse_team_note(topic, scope)
        change = topics.write(
            self._actor,
            self.project.root(scope or "project"),
            topic,
            content,
            index_line=index_line,
            append=append,
            tags=tags,
            pinned=pinned,
            cues=cues,
            paths=paths,
            expires=expires,
            expect=expect,
        )
        return self._with_team_remarks(change)

    def forget(
        self,
        topic: str,
        scope: str | None = None,
        *,
        dry_run: bool = False,
        seen: str | None = None,
    ) -> Change:
        """Remove a topic or an exchange. It stays in history; `purge` erases it."""
        if exchange := _exchange_named(topic, scope):
            return exchanges.forget({self._actor: [exchange]}, dry_run, seen)
        self._refuse_team_note(topic, scope)
        root = self.project.root(scope or "project")
        change = topics.forget(self._actor, root, topic, dry_run=dry_run, seen=seen)
        return self._with_team_remarks(change)

    def move(
        self,
        topic: str,
        name: str | None = None,
        scope: str | None = None,
        *,
        to: str | None = None,
        dry_run: bool = False,
    ) -> Change:
        """Give a topic a new `name`, or take it `to` the other scope."""
        if _exchange_named(topic, scope) or to in scopes.CONVERSATIONS:
            raise InvalidInput("Only topics can be moved.", "Use the scopes global and project.")
        self._refuse_team_note(topic, scope)
        source = reading.holder(self._notes(scope), topic)
        target = self.project.root(to) if to else source
        change = topics.move(self._actor, source, topic, target, name, dry_run=dry_run)
        # Under the same name in the other scope, it is still the team's counterpart.
        return self._with_team_remarks(change) if name else change

    def share(
        self,
        topic: str,
        scope: str | None = None,
        *,
        force: bool = False,
        dry_run: bool = False,
        seen: str | None = None,
    ) -> sharing.Shared:
        """Copy a topic to the team's folder, without secrets, private spans or struck lines.

        Raises Conflict, unless `force`, if the team's version is not the one last shared from here.
        With a dry run's `seen`, raises Outdated if either version has changed since.
        """
        if _exchange_named(topic, scope):
            raise InvalidInput(
                "A conversation cannot be shared.", "Write what the team should know as a topic."
            )
        self._refuse_team_note(topic, scope)
        source = reading.holder(self._notes(scope), topic)
        return sharing.share(self.project, source, topic, force=force, dry_run=dry_run, seen=seen)

    def daily(self, line: str) -> Change:
        """Add an entry to the project's log for today."""
        return bullets.add_daily(self._actor, self.project.root("project"), line)

    def change_daily(
        self, entry: str, line: str | None, *, day: When = "today", occurrence: int = 1
    ) -> Change:
        """Replace one entry of a day's log with `line`, or with None remove it.

        The entry is named by its text, and by its `occurrence` if the log has that text twice.
        """
        root, date = self.project.root("project"), times.local(times.span(day)[0]).date()
        return bullets.change_daily(self._actor, root, date, entry, line, occurrence)

    def update_profile(
        self,
        section: str | None = None,
        *,
        add: str | Sequence[str] = (),
        remove: str | Sequence[str] = (),
        lines: str | Sequence[str] | None = None,
        expect: Sequence[str] | None = None,
    ) -> Change:
        """Add or remove lines. `lines` replaces the section, unless it differs from `expect`."""
        return bullets.change_profile(
            self._actor,
            section,
            add=_as_list(add),
            remove=_as_list(remove),
            lines=None if lines is None else _as_list(lines),
            expect=expect,
        )

    def recall(self, prompt: str) -> outcome.Recall:
        """What a new session's first prompt would get as relevant, and why."""
        self._carry_over()
        # A session's start would have had the worker do this.
        if self.project.settings.enabled and verdicts.is_due(self.project, thorough=True):
            from gitmem.outdated.check import check

            check(self.project)
        return inject.preview(self.project, prompt)

    def why(self, prompt: str | None = None) -> outcome.Recall | None:
        """What this prompt would get, or what the project's last one got."""
        return outcome.explained(self.project) if prompt is None else self.recall(prompt)

    def undo(self, *, force: bool = False, dry_run: bool = False) -> Change:
        """Revert the newest change, not yet reverted, made from this project on this machine."""
        return revert.undo(self._actor, force=force, dry_run=dry_run)

    def revert(
        self,
        *revs: str,
        session: str | None = None,
        scope: str | None = None,
        topic: str | None = None,
        fact: int | None = None,
        force: bool = False,
        dry_run: bool = False,
        seen: str | None = None,
    ) -> Change:
        """Take back commits, or all of a session's. `force` drops later edits that overlap.

        With `topic`, only what one commit did to it; with `fact` too, only the fact to which
        `review` gives that number. With a dry run's `seen`, raises Outdated if a file has changed.
        """
        if bool(revs) == (session is not None):
            raise InvalidInput("Name either revisions or a session.", "See `gitmem log`.")
        if topic is None and fact is not None:
            raise InvalidInput("A fact is numbered within its topic.", "Name the topic too.")
        if topic is not None:
            from gitmem.learn.rejection import reject

            if len(revs) != 1:
                raise InvalidInput("A topic is taken back from one revision.", "Name just one.")
            commit = self.commit(revs[0], scope)
            return reject(self._actor, commit, topic, fact, force=force, dry_run=dry_run, seen=seen)
        if session is not None:
            return revert.revert_session(
                self._actor, session, force=force, dry_run=dry_run, seen=seen
            )
        targets = [self.commit(rev, scope) for rev in revs]
        return revert.revert(self._actor, targets, force=force, dry_run=dry_run, seen=seen)

    def restore(
        self,
        topic: str | None = None,
        scope: str | None = None,
        *,
        at: When,
        dry_run: bool = False,
        seen: str | None = None,
    ) -> Change:
        """Make a topic, or a whole root, what it was at a revision or date.

        With a dry run's `seen`, raises Outdated if what it would replace has changed since.
        """
        if topic is None:
            then = timeline.moment(self.project.roots(scope), at)
            root = self.project.root(
                scope or (then.scope if isinstance(then, Commit) else "project")
            )
            return restore.restore_root(self._actor, root, then, dry_run=dry_run, seen=seen)
        if _exchange_named(topic, scope):
            raise InvalidInput(
                "An exchange cannot be restored alone.", "Revert the commit instead."
            )
        then = versions.moment(self.project.roots(), self.project.roots(scope), at)
        return restore.restore_topic(
            self._actor, self._notes(scope), topic, then, dry_run=dry_run, seen=seen
        )

    def add_exchange(
        self, question: str, answer: str, *, time: When | None = None, title: str = ""
    ) -> Change:
        return exchanges.add(self._actor, question, answer, times.start(time), title)

    def correct(
        self,
        exchange_id: str,
        *,
        question: str | None = None,
        answer: str | None = None,
        annotation: str | None = None,
    ) -> Change:
        """Change the given parts of an exchange."""
        exchange_id = exchange_id.removeprefix(_EXCHANGE)
        return exchanges.correct(self._actor, exchange_id, question, answer, annotation)

    def forget_exchanges(self, exchange_ids: Iterable[str], *, dry_run: bool = False) -> Change:
        ids = [each.removeprefix(_EXCHANGE) for each in exchange_ids]
        return exchanges.forget({self._actor: ids}, dry_run=dry_run)

    def import_(
        self,
        path: Path,
        scope: str | None = None,
        *,
        dry_run: bool = False,
        progress: Progress = None,
    ) -> "Imported":
        """Import an older plugin's file or export, a folder of notes, or transcripts."""
        from gitmem.importers.importing import import_path

        return import_path(self._actor, os.fspath(path), scope, dry_run=dry_run, progress=progress)

    def import_found(
        self,
        scope: str | None = None,
        *,
        dry_run: bool = False,
        progress: Progress = None,
        confirm: "Callable[[MovedIn], object] | None" = None,
    ) -> "MovedIn":
        """Import what this machine's harnesses hold for this project, or with `all` for each.

        `confirm` is given the plan before anything is saved, and may raise to stop the import.
        """
        from gitmem.importers.moving_in import import_found

        return import_found(self._actor, scope, dry_run, progress, confirm)

    def extract(
        self,
        session: str | None = None,
        *,
        dry_run: bool = False,
        reroute: bool = False,
        archive: bool = False,
        since: When | None = None,
        progress: Progress = None,
    ) -> "Extraction":
        """Have the model learn from the turns that it has not yet read.

        With `reroute` the model is reached by this process's endpoint, key and proxy, instead of
        those of the sessions that the turns came from.

        With `archive` it reads the stored exchanges, or those `since` a date, oldest first.
        `progress` is then told of each call, and a dry run only counts the calls.
        """
        from gitmem.learn import extraction, from_archive

        if archive and session is None:
            start = times.start(since)
            return from_archive.extract(self.project, start, dry_run=dry_run, progress=progress)
        if archive or since is not None:
            raise InvalidInput("The archive is read by date, and new turns by session.")
        return extraction.extract(self._actor, session, dry_run=dry_run, reroute=reroute)

    def review(self, since: When | None = None) -> "Review":
        """What was learned and dropped since a date, by default in 7 days, and what looks old."""
        from gitmem.learn.review import review

        return review(self.project, times.start(since))

    def follow_renames(self, path: str | None = None, *, dry_run: bool = False) -> Change:
        """Give the project's topics the new name of a file that has moved, by default of all."""
        from gitmem.outdated.follow import follow

        return follow(self._actor, path, dry_run=dry_run)

    def dedupe(
        self,
        scope: str | None = None,
        *,
        dry_run: bool = False,
        plan: Sequence["Step"] | None = None,
        seen: str | None = None,
    ) -> "Dedupe":
        """Merge duplicates and repair pointers; with a dry run's `plan`, only what it lists."""
        from gitmem.learn.dedupe import dedupe

        return dedupe(self._actor, scope, dry_run=dry_run, plan=plan, seen=seen)

    def sync(
        self,
        url: str | None = None,
        scope: str | None = None,
        *,
        pull: bool = True,
        push: bool = True,
        branch: str | None = None,
        progress: Progress = None,
        confirm: Callable[[], bool] | None = None,
    ) -> List["Synced"]:
        """Exchange changes with the remotes. A `url` is remembered, by default for `global`.

        `progress` is told what a first push will send, and then `confirm` may refuse it.
        """
        from gitmem.store.sync.all_roots import sync

        synced = sync(self._actor, url, scope, pull, push, branch, progress, confirm)
        if self.project.settings.enabled:
            verdicts.request(self.project, thorough=True)
        return synced

    def resolve(
        self,
        topic: str,
        scope: str | None = None,
        *,
        keep: str = "both",
        dry_run: bool = False,
        seen: str | None = None,
    ) -> Change:
        """Settle a topic's conflict copies: keep `current`, `copy` or `both`."""
        root = conflicts.holder(self.project.roots(scope), topic)
        return conflicts.resolve(self._actor, root, topic, keep, dry_run=dry_run, seen=seen)

    def purge(
        self,
        topic: str | None = None,
        scope: str | None = None,
        *,
        text: str | None = None,
        dry_run: bool = False,
        progress: Progress = None,
    ) -> "Purge":
        """Erase a topic, an exchange or a text from all history. It cannot be undone.

        `progress` is told if it has to wait for a sync or a job.
        """
        from gitmem.store.purge.local import purge

        with self._explaining_team_note(topic, scope):
            return purge(self._actor, topic, text, scope, dry_run=dry_run, progress=progress)

    def path(self, scope: str = "project") -> str:
        """A root's folder, whether or not it exists yet."""
        return (self.project.team_root if scope == "team" else self.project.root(scope)).dir

    def relocate(self, to: str = "home", *, all: bool = False) -> "Relocation":
        """Move this project's roots, or `all` known projects', to the `home` or the `project`."""
        from gitmem.store.relocation import relocate

        self._carry_over()
        return relocate(self.project, to, every=all)

    def status(self, *, thorough: bool = True) -> "Status":
        """Sizes, sync, queued work and failures; if `thorough`, each file's problems too."""
        from gitmem.status import status

        return status(self.project, thorough)

    def flush(self) -> "Drained":
        """Do all queued work now, in this process, and return when none is left."""
        from gitmem import worker

        return worker.flush(self.project)

    def config(self) -> dict[str, Value]:
        """The settings in force. A key is shown only as being set."""
        self._carry_over()
        return config.shown(self.project)

    def configure(self, key: str, value: object, scope: str = "global") -> None:
        """Change a setting for every project, or with scope `project` for this one. None unsets."""
        self._carry_over()
        config.change(self.project, key, value, scope)

    def enable(self, scope: str = "project") -> None:
        """Switch memory on for this project, or with scope `global` by default."""
        self.configure("enabled", True, scope)

    def disable(self, scope: str = "project") -> None:
        """Stop recording and injecting for this project, or with scope `global` by default."""
        self.configure("enabled", False, scope)

    def _carry_over(self) -> None:
        with suppress(InvalidInput):  # `status` names a switch file that cannot be read
            switches.carry_over(self.project)

    def _archives(self, scope: str | None) -> List[Root]:
        roots = self.project.roots("all" if scope == "all" else None)
        return [root for root in roots if root.holds_conversations]

    def _notes(self, scope: str | None) -> List[Root]:
        """The roots that hold notes, in the order in which a topic is looked for."""
        roots = reversed(self.project.roots(scope or "both"))
        return [root for root in roots if root.holds_notes]

    def _refuse_team_note(self, topic: str, scope: str | None) -> None:
        if not _exchange_named(topic, scope):
            sharing.refuse_team_note(self.project, topic)

    @contextmanager
    def _explaining_team_note(self, topic: str | None, scope: str | None) -> Iterator[None]:
        """For work on a topic's history, which a forgotten topic of the same name may have."""
        try:
            yield
        except NotFound:
            if topic is not None:
                self._refuse_team_note(topic, scope)
            raise

    def _with_team_remarks(self, change: Change) -> Change:
        remarks = tuple(sharing.remarks(self.project, change.diffs))
        return replace(change, warnings=change.warnings + remarks)

    def _file(self, topic: str, scope: str | None) -> tuple[Root, str]:
        if exchange := _exchange_named(topic, scope):
            return self.project.root("archive"), self.exchange(exchange).path
        return reading.place(self._notes(scope), topic)


def _exchange_named(topic: str, scope: str | None) -> str | None:
    """The id of the exchange that `topic` names; None if it names a topic."""
    if topic.startswith(_EXCHANGE) or scope in scopes.CONVERSATIONS:
        return topic.removeprefix(_EXCHANGE) or "?"  # an empty id is reported as not found
    return None


def _check_limit(limit: int | None) -> None:
    if limit is not None and limit < 1:
        raise InvalidInput("The limit is below 1.", "Ask for at least one result.")


def _as_list(given: str | Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given
