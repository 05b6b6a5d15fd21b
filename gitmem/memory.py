"""The Memory facade: what the command line, the tools and the web page all call.

Modules that only one method needs are imported there, so that each command loads little.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from gitmem.browsing import EXCHANGE, Browsing, as_many, exchange_named
from gitmem.errors import InvalidInput
from gitmem.formats import times
from gitmem.formats.times import When
from gitmem.home import config, switches
from gitmem.home.project import Home, Path, Project
from gitmem.home.roots import Root
from gitmem.home.settings import Value
from gitmem.recall import inject, outcome
from gitmem.store.history import message, reading, timeline
from gitmem.store.history.cache import Commit
from gitmem.store.write import bullets, revert, topics
from gitmem.store.write.draft import Change

if TYPE_CHECKING:
    from gitmem.importers.importing import Imported
    from gitmem.learn.dedupe import Dedupe, Step
    from gitmem.learn.extraction import Extraction
    from gitmem.status import Status
    from gitmem.store.purge.local import Purge
    from gitmem.store.relocation import Relocation
    from gitmem.store.sync.all_roots import Synced

Progress = Callable[[str], None] | None


class Memory(Browsing):
    """A project's memory and the user's global one. Times are Unix seconds.

    `harness`, `session` and `model` are named in the commits; `settings` override `config.toml`.
    Where a method that finds a topic is given no scope, the project's comes before the global.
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
        self.project = Project(project_dir, home, settings)
        self._actor = message.Actor(self.project, harness, session, model)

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
        expect: str | None = None,
    ) -> Change:
        """Save a topic, by default in the project. For an exchange, `content` corrects the answer.

        `cues` are phrases that should bring it to mind; with `append` they add to those it has.
        With `expect`, raises Conflict unless that is the topic's text ("" for a new one).
        """
        if exchange := exchange_named(topic, scope):
            if append and content is not None:
                content = f"{self.exchange(exchange).answer}\n{content}"
            return self.correct(exchange, answer=content)
        return topics.write(
            self._actor,
            self.project.root(scope or "project"),
            topic,
            content,
            index_line=index_line,
            append=append,
            tags=tags,
            pinned=pinned,
            cues=cues,
            expect=expect,
        )

    def forget(self, topic: str, scope: str | None = None, *, dry_run: bool = False) -> Change:
        """Remove a topic or an exchange. It stays in history; `purge` erases it."""
        if exchange := exchange_named(topic, scope):
            return self.forget_exchanges([exchange], dry_run=dry_run)
        return topics.forget(
            self._actor, self.project.root(scope or "project"), topic, dry_run=dry_run
        )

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
        if "archive" in (scope, to) or topic.startswith(EXCHANGE):
            raise InvalidInput("Only topics can be moved.", "Use the scopes global and project.")
        source = self._holder(topic, scope)
        target = self.project.root(to) if to else source
        return topics.move(self._actor, source, topic, target, name, dry_run=dry_run)

    def daily(self, line: str) -> Change:
        """Add an entry to the project's log for today."""
        return bullets.add_daily(self._actor, self.project.root("project"), line)

    def update_profile(
        self,
        section: str | None = None,
        *,
        add: str | Sequence[str] = (),
        remove: str | Sequence[str] = (),
        lines: str | Sequence[str] | None = None,
        expect: Sequence[str] | None = None,
    ) -> Change:
        """Add or remove lines, or with `lines` replace the section, if it still is `expect`."""
        return bullets.change_profile(
            self._actor,
            section,
            add=as_many(add),
            remove=as_many(remove),
            lines=None if lines is None else as_many(lines),
            expect=expect,
        )

    def recall(self, prompt: str) -> outcome.Recall:
        """What a new session's first prompt would get as relevant, and why."""
        self._carry_over()
        return inject.preview(self.project, prompt)

    def why(self, prompt: str | None = None) -> outcome.Recall | None:
        """What this prompt would get, or what the project's last one got."""
        return outcome.last(self.project) if prompt is None else self.recall(prompt)

    def undo(self, *, force: bool = False, dry_run: bool = False) -> Change:
        """Revert the newest standing change made from this project on this machine."""
        return revert.undo(self._actor, force=force, dry_run=dry_run)

    def revert(
        self,
        *revs: str,
        session: str | None = None,
        scope: str | None = None,
        force: bool = False,
        dry_run: bool = False,
    ) -> Change:
        """Take back commits, or all of a session's. `force` drops later edits that overlap."""
        if bool(revs) == (session is not None):
            raise InvalidInput("Name either revisions or a session.", "See `gitmem log`.")
        if session is not None:
            return revert.revert_session(self._actor, session, force=force, dry_run=dry_run)
        targets = [self.commit(rev, scope) for rev in revs]
        return revert.revert(self._actor, targets, force=force, dry_run=dry_run)

    def restore(
        self, topic: str | None = None, scope: str | None = None, *, at: When, dry_run: bool = False
    ) -> Change:
        """Make a topic, or a whole root, what it was at a revision or date."""
        then = timeline.moment(self.project.roots(scope), at)
        if topic is None:
            root = self.project.root(
                scope or (then.scope if isinstance(then, Commit) else "project")
            )
            return revert.restore(self._actor, root, None, then, dry_run=dry_run)
        if exchange_named(topic, scope):
            raise InvalidInput(
                "An exchange cannot be restored alone.", "Revert the commit instead."
            )
        roots = self._notes(scope)
        root = reading.holder(reading.changed_by(then, roots, topic) or roots, topic)
        return revert.restore(self._actor, root, topic, then, dry_run=dry_run)

    def add_exchange(
        self, question: str, answer: str, *, time: When | None = None, title: str = ""
    ) -> Change:
        from gitmem.archive import exchanges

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
        from gitmem.archive import exchanges

        exchange_id = exchange_id.removeprefix(EXCHANGE)
        return exchanges.correct(self._actor, exchange_id, question, answer, annotation)

    def forget_exchanges(self, exchange_ids: Iterable[str], *, dry_run: bool = False) -> Change:
        from gitmem.archive import exchanges

        ids = [each.removeprefix(EXCHANGE) for each in exchange_ids]
        return exchanges.forget(self._actor, ids, dry_run=dry_run)

    def import_(
        self,
        path: Path,
        scope: str | None = None,
        *,
        dry_run: bool = False,
        progress: Progress = None,
    ) -> "Imported":
        """Take in an older plugin's file or export, a folder of notes, or transcripts."""
        from gitmem.importers.importing import import_path

        return import_path(self._actor, os.fspath(path), scope, dry_run=dry_run, progress=progress)

    def extract(
        self, session: str | None = None, *, dry_run: bool = False, reroute: bool = False
    ) -> "Extraction":
        """Have the model learn from the turns that it has not yet read.

        With `reroute` they go by this process's endpoint, key and proxy, not their sessions'.
        """
        from gitmem.learn.extraction import extract

        return extract(self._actor, session, dry_run=dry_run, reroute=reroute)

    def dedupe(
        self,
        scope: str | None = None,
        *,
        dry_run: bool = False,
        plan: Sequence["Step"] | None = None,
    ) -> "Dedupe":
        """Join duplicates and mend pointers; with a dry run's `plan`, only what it lists."""
        from gitmem.learn.dedupe import dedupe

        return dedupe(self._actor, scope, dry_run=dry_run, plan=plan)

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
    ) -> list["Synced"]:
        """Exchange changes with the remotes. A `url` is remembered, by default for `global`.

        `progress` is told what a first push will send, and then `confirm` may refuse it.
        """
        from gitmem.store.sync.all_roots import sync

        return sync(self._actor, url, scope, pull, push, branch, progress, confirm)

    def resolve(
        self, topic: str, scope: str | None = None, *, keep: str = "both", dry_run: bool = False
    ) -> Change:
        """Settle a topic's conflict copies: keep `current`, `copy` or `both`."""
        from gitmem.store.write import conflicts

        root = conflicts.holder(self.project.roots(scope), topic)
        return conflicts.resolve(self._actor, root, topic, keep, dry_run=dry_run)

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

        return purge(self._actor, topic, text, scope, dry_run=dry_run, progress=progress)

    def path(self, scope: str = "project") -> str:
        """A root's folder, whether or not it exists yet."""
        return self.project.root(scope).dir

    def relocate(self, to: str = "home", *, all: bool = False) -> "Relocation":
        """Move this project's roots, or `all` known projects', to the `home` or the `project`."""
        from gitmem.store.relocation import relocate

        self._carry_over()
        return relocate(self.project, to, every=all)

    def status(self, *, thorough: bool = True) -> "Status":
        """Sizes, sync, queued work and failures; if `thorough`, each file's problems too."""
        from gitmem.status import status

        return status(self.project, thorough)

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

    def _holder(self, topic: str, scope: str | None) -> Root:
        return reading.holder(self._notes(scope), topic)
