"""Results as lines of text, the same for agents and for people. A terminal passes its `style`."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from gitmem.formats import times
from gitmem.formats.profile import ALIASES, ENGLISH, Profile, in_english
from gitmem.formats.text import clip, counted, listing, one_line
from gitmem.harness import registry
from gitmem.home import scopes
from gitmem.language.terms import words_with
from gitmem.recall.outcome import Recall
from gitmem.search.hits import Hit
from gitmem.store.history.cache import Commit
from gitmem.store.history.changes import Change, Diff

if TYPE_CHECKING:
    from gitmem.status import RootStatus, Status

Lines = Iterator[str]
_UNITS = (("year", 31536000), ("month", 2592000), ("day", 86400), ("hour", 3600), ("minute", 60))
_VERDICTS = {
    "recall": "search memory",
    "shift": "search memory",
    "continue": "nothing to look up",
    "off": "recall is switched off",
}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def _matched(hit: Hit, recall: Recall) -> str:
    """What a prompt and a hit have in common, in whole words."""
    parts = [f"score {hit.score:.2f}"]
    texts = (recall.prompt, *recall.keywords, hit.title, hit.excerpt, hit.cue)
    if words := words_with(hit.matched, texts)[:8]:
        parts.append(f"matched {' '.join(words)}")
    if hit.cue:
        parts.append(f'cue "{hit.cue}"')
    if hit.overtakes:
        parts.append(f"newer than {hit.overtakes}, and may disagree")
    if hit.overtaken_by:
        parts.append(f"older than {hit.overtaken_by}, and may disagree")
    if hit.differs:
        parts.append(f"differs from the {hit.differs} topic")
    return ", ".join(parts)


class Report:
    """With a `style`, which colours text, times are shown as ages instead of dates.

    With `english`, the profile's sections have their English titles, not those in the file.
    """

    def __init__(
        self, style: Callable[[str, str], str] | None = None, english: bool = False
    ) -> None:
        self._english = english
        self._relative = style is not None
        self.style = style or (lambda text, colour: text)

    def when(self, moment: float) -> str:
        if not self._relative:
            return times.iso(moment)
        age = time.time() - moment
        steps = (f"{counted(int(age // size), unit)} ago" for unit, size in _UNITS if age >= size)
        return next(steps, "just now")

    def commit(self, commit: Commit) -> str:
        source = ", ".join(filter(None, (commit.harness, commit.model)))
        notes = [self.when(commit.time), source, "reverted" if commit.reverted else ""]
        details = self.style(f"({', '.join(filter(None, notes))})", "dim")
        scope = self.style(f"{commit.scope:7}", "cyan")
        subject = self._titled(commit.subject)
        return f"{self.style(commit.id[:7], 'yellow')} {scope} {subject} {details}"

    def _titled(self, text: str) -> str:
        return in_english(text) if self._english else text

    def shown(self, change: Change) -> Lines:
        for commit in change.commits:
            yield self.commit(commit)
            for label in ("id", "author", "change", "session"):
                if value := getattr(commit, label):
                    yield self.style(f"{label + ':':9}{value}", "dim")
        yield ""
        yield from self.diffs(change.diffs)

    def diffs(self, diffs: Iterable[Diff]) -> Lines:
        for diff in diffs:
            moved = f" (moved from {' '.join(diff.moved_from)})" if diff.moved_from else ""
            yield self.style(f"diff {diff.scope} {diff.path}{moved}", "bold")
            for number, line in enumerate(diff.patch.split("\n")[:-1]):
                colour = "bold" if number < 2 else _DIFF_COLOURS.get(line[0])
                yield self.style(line, colour) if colour else line

    def change(self, change: Change) -> Lines:
        """What was committed or, in a dry run, would be."""
        for commit in change.reverted:
            yield f"{'Reverted' if change.commits else 'Would revert'} {self.commit(commit)}"
        if change.commits:
            yield from map(self.commit, change.commits)
        elif change.diffs:
            yield from self.diffs(change.diffs)
            yield self.style("Dry run: nothing was changed.", "dim")
        else:
            yield "Nothing changed."

    def cautions(self, change: Change) -> Lines:
        if change.redacted:
            yield f"Secrets were redacted before saving: {', '.join(change.redacted)}."
        yield from change.warnings

    def outcome(self, change: Change) -> list[str]:
        return [*self.change(change), *self.cautions(change)]

    def hits(self, hits: Iterable[Hit], project: str = "", remarks: Iterable[str] = ()) -> Lines:
        remaining = iter(remarks)
        for hit in hits:
            where = f", in {hit.project}" if project and hit.project not in ("", project) else ""
            title = f" — {hit.title}" if hit.title != hit.id else ""
            details = self.style(f"({self.when(hit.time)}{where})", "dim")
            name = self.style(hit.name, "bold")
            yield f"{self.style(f'{hit.scope:7}', 'cyan')} {name}{title} {details}"
            yield f"        {one_line(self._titled(hit.excerpt))}"
            if remark := next(remaining, ""):
                yield self.style(f"        ({remark})", "yellow")

    def profile(self, profile: Profile) -> Lines:
        yield self.style(f"Profile, version {profile.version}", "bold")
        for alias, section in ALIASES.items():
            if section in profile.sections:
                title = ENGLISH[section] if self._english else section
                yield self.style(f"{title} ({alias})", "cyan")
                yield from [f"- {line}" for line in profile.sections[section]] or ["(empty)"]

    def why(self, recall: Recall | None) -> Lines:
        if not recall or recall.time or not recall.file_hits:
            yield from self._why_prompt(recall)
        if recall and recall.file_hits:
            yield self.style("Injected with files:", "bold")
            for hit in recall.file_hits:
                because = self.style(one_line(f"({hit.file}: {hit.file_reason})"), "dim")
                yield f"  {hit.scope} {hit.name} {because}"

    def _why_prompt(self, recall: Recall | None) -> Lines:
        if recall is None:
            yield "No prompt has been seen in this project yet. Try `gitmem why PROMPT`."
            return
        if not recall.prompt and recall.verdict == "off":
            yield "Memory is off for this project, so a prompt gets nothing. Try `gitmem enable`."
            return
        yield f"Prompt:  {clip(one_line(recall.prompt), 200)}"
        yield from self._verdict(recall)
        for heading, found in (
            ("Injected:", [(hit, "") for hit in recall.hits]),
            ("Left out:", list(recall.rejected)),
        ):
            if found or heading == "Injected:":
                yield self.style(heading, "bold") + ("" if found else " nothing")
            for hit, reason in found:
                matched = "the handoff" if hit.id in recall.handoff else _matched(hit, recall)
                because = self.style(f"({'; '.join(filter(None, (reason, matched)))})", "dim")
                yield f"  {hit.scope} {hit.name} {because}"
        yield from (f"Retracted: {line}" for line in recall.retractions)

    def status(self, status: "Status") -> Lines:
        recorded = "recorded" if status.capture else "not recorded"
        state = self.style("on", "green") if status.enabled else self.style("off", "red")
        yield f"Project: {status.project}"
        yield f"Memory:  {state}; conversations are {recorded}"
        if status.has_own_switch:
            yield "         set for this project, which does not follow the default"
        classifier = status.classifier or "unknown"
        if classifier != "rules" and status.model.split()[:1] == ["harness"]:
            classifier += f" in {registry.with_own_model('classifier')}, rules elsewhere"
        judge = "rules judge each prompt" if classifier == "rules" else f"classifier {classifier}"
        yield f"Model:   {status.model or 'none is set'}; {judge}"
        for root in status.roots:
            yield ""
            yield from self._root(root)
        if team := status.team:
            yield from ("", f"{self.style(team.scope, 'bold')}  {team.path}")
            if team.exists:
                yield f"  {counted(team.topics, 'topic')}, which gitmem only reads"
            yield from (self.style(f"  {problem}", "red") for problem in team.problems)
        if recall := status.last_prompt:
            yield ""
            yield self.style(f"Last prompt ({self.when(recall.time)})", "bold")
            yield from self._verdict(recall)
        if status.queued or status.problems or status.failures:
            yield ""
        if status.queued:
            jobs = ", ".join(f"{number} {kind}" for kind, number in status.queued.items())
            yield f"Queued: {jobs}. `gitmem flush` does them now."
        yield from (self.style(f"Problem: {problem}", "red") for problem in status.problems)
        for failure in status.failures:
            heading = self.style(f"Failed: {failure.where} ({self.when(failure.time)}):", "red")
            yield f"{heading} {failure.message}"

    def _verdict(self, recall: Recall) -> Lines:
        judge = "rules" if recall.channel == "rules" else f"the model, {recall.channel}"
        details = "; ".join(filter(None, (recall.reason, f"decided by {judge}")))
        yield f"Verdict: {_VERDICTS.get(recall.verdict, recall.verdict)} ({details})"
        if recall.keywords:
            yield f"Keywords: {', '.join(recall.keywords)}"
        if recall.budget or recall.tokens:
            yield f"Budget:  used {recall.tokens:,} of {recall.budget:,} tokens"
        size, used, _ = recall.window
        if size or used:
            yield f"Context: {used:,}{f' of {size:,}' if size else ''} tokens in use"
        if counts := recall.counts:
            prompts, tokens = (counted(counts.get(f"{it}s", 0), it) for it in ("prompt", "token"))
            memories = counts.get("memories", 0)
            given = "1 memory" if memories == 1 else f"{memories:,} memories"
            yield f"Session: {prompts} so far, and {given} injected ({tokens})"

    def _root(self, root: "RootStatus") -> Lines:
        yield f"{self.style(root.scope, 'bold')}  {root.path}"
        if not root.exists:
            yield "  empty; the first write creates it"
            return
        if root.scope in scopes.CONVERSATIONS:
            held = counted(root.exchanges, "exchange")
        else:
            held = counted(root.topics, "topic")
            held += f", {counted(root.daily, 'log line')}" if root.daily else ""
        yield f"  {held}, {math.ceil(root.bytes / 1024):,} KiB"
        if root.without_cues:
            topics = counted(root.without_cues, "topic")
            yield f"  {topics} without cues; add some with `gitmem write TOPIC --cue PHRASE`"
        if root.last:
            yield f"  last change: {self._titled(root.last.subject)} ({self.when(root.last.time)})"
        if sync := root.sync:
            last = f"last sync {self.when(sync.synced_at)}" if sync.synced_at else "never synced"
            yield f"  {sync.url} ({sync.branch}): {sync.ahead} ahead, {sync.behind} behind, {last}"
            if sync.repeat_purge:
                yield self.style(
                    "  another machine purged too: repeat your purge, then sync", "red"
                )
        else:
            yield self.style("  not synced", "dim")
        if root.edited:
            yield f"  edited by hand, and committed with the next write: {listing(root.edited, 20)}"
        for copy in root.conflicts:
            yield self.style(f"  conflict copy {copy}; `gitmem resolve` settles it", "yellow")
        yield from (self.style(f"  {problem}", "red") for problem in root.problems)
