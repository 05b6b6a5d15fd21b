"""Taking back one topic of a change, or one fact of it.

This works out what the change's files would have been without that part. An ordinary revert then
merges the difference into today's files.
"""

import time
from collections.abc import Sequence

from gitmem.errors import InvalidInput, NotFound
from gitmem.formats import names, pointers, profile, text, topic
from gitmem.formats.text import listing
from gitmem.home.roots import Root
from gitmem.learn import additions, facts
from gitmem.learn.additions import Addition, Replaced
from gitmem.store.history import timeline
from gitmem.store.history.cache import Commit
from gitmem.store.history.changes import Change, Diff
from gitmem.store.history.message import Actor
from gitmem.store.history.renames import Renames
from gitmem.store.history.spread import Spread
from gitmem.store.write import revert

Texts = dict[tuple[str, str], str | None]  # by scope and path


def reject(
    actor: Actor,
    named: Commit,
    name: str,
    fact: int | None,
    *,
    force: bool,
    dry_run: bool,
    seen: str | None = None,
) -> Change:
    """Revert what a change did to a topic, or only the fact with this number."""
    found = Spread(actor.project, [named.change]).commits
    owner = next((it.project for it in found if not it.root.is_global), actor.project)
    roots = owner.roots("both")
    commits = sorted(timeline.log(roots, change=named.change), key=lambda it: it.id != named.id)
    if named.op in ("move", "dedupe") or not commits:
        raise InvalidInput(f"{named.id[:7]} can only be reverted whole.", "Leave out the topic.")
    root, commit, path = _find(roots, commits, name)
    diffs = {diff.path: diff for diff in timeline.diffs_in(root, commit, [path, names.INDEX])}
    added = additions.of(roots, commits)
    chosen = [it for it in added if it.commit == commit and it.diff.path == path]
    if fact is not None and not 1 <= fact <= len(chosen):
        raise NotFound(
            f"{commit.id[:7]} added {text.counted(len(chosen), 'fact')} to {path}.",
            "`gitmem review` gives the command for each.",
        )
    subject = f"{names.topic_name(path)} in {commit.id[:7]}"
    if fact is None or (commit.scope, path) in additions.alone_in_file(added):
        if sum(each != names.INDEX for it in commits for each in it.paths) == 1:
            return revert.revert(actor, [commit], force=force, dry_run=dry_run, seen=seen)
        texts = _without_topic(diffs[path], diffs.get(names.INDEX))
        # The cause of a strike in another topic goes, so the strike goes too.
        back = [old for it in chosen for old in it.replaced if old.diff != diffs[path]]
        back = back if commit.op == "extract" else []
    else:
        chosen = [chosen[fact - 1]]
        texts, back = _without_fact(chosen[0]), chosen[0].replaced
        subject = f"a fact of {subject}"
    for old in back:
        place = old.diff.scope, old.diff.path
        if after := texts.get(place, old.diff.after):
            texts[place] = _with_line_back(after, old)
    part = revert.Part(texts, subject, tuple(dict.fromkeys(it.exchange for it in chosen)))
    return revert.revert(actor, [commit], part=part, force=force, dry_run=dry_run, seen=seen)


def _find(roots: Sequence[Root], commits: list[Commit], name: str) -> tuple[Root, Commit, str]:
    """The file that `name` means, by its name in the change or by its name today."""
    by_scope, renames = {root.scope: root for root in roots}, Renames(roots, undone=())
    for commit in commits:
        root = by_scope[commit.scope]
        known = {new: old for old, (_, new) in renames.since(root, commit).items()}
        known |= {path: path for path in commit.paths if path != names.INDEX}
        if found := names.existing(name, known):
            return root, commit, known[found]
    changed = [names.topic_name(p) for it in commits for p in it.paths if p != names.INDEX]
    raise NotFound(
        f"{commits[0].id[:7]} did not change the topic {name!r}.",
        f"It changed {listing(changed, 10) or 'none'}.",
    )


def _without_topic(diff: Diff, index: Diff | None) -> Texts:
    texts: Texts = {(diff.scope, diff.path): diff.before}
    if index:
        pointer = pointers.line_of(index.before, diff.path)
        texts[diff.scope, names.INDEX] = pointers.assign(index.after, {diff.path: pointer})
    return texts


def _without_fact(fact: Addition) -> Texts:
    diff, after = fact.diff, fact.diff.after or ""
    if diff.path == names.PROFILE:
        return {(diff.scope, diff.path): _with_bullets(after, drop=fact.rows)}
    rows, size = text.lines(after), len(fact.rows)
    starts = [at for at in range(len(rows)) if rows[at : at + size] == fact.rows]
    gone: dict[int, list[str]] = {at: [] for s in starts[-1:] for at in range(s, s + size)}
    struck = set(map(facts.words, facts.struck_lines(after)))
    for start in starts[-1:]:
        # A line that was overwritten, not struck, returns to the place of its replacement.
        own = (old.row for old in fact.replaced if old.diff is diff)
        gone[start] = [row for row in own if facts.words(row) not in struck]
    # The cues that came with the fact may repeat it.
    cues = topic.parse(diff.before or "", diff.path).cues
    return {(diff.scope, diff.path): topic.with_only_cues_changed(text.splice(after, gone), cues)}


def _with_line_back(content: str, old: Replaced) -> str:
    if old.diff.path == names.PROFILE:
        bullet = old.row.removeprefix("- ")
        sections = profile.parse(old.diff.before).sections
        back = {name: bullet for name, bullets in sections.items() if bullet in bullets}
        return _with_bullets(content, drop=old.rest, add=back)
    edits: dict[int, list[str]] = {}
    for at, row in enumerate(text.lines(content)):
        if row in old.rest:
            edits[at] = []
        elif [*map(facts.words, facts.struck_lines(row))] == [facts.words(old.row)]:
            edits[at] = [old.row]
    return text.splice(content, edits)


def _with_bullets(content: str, drop: Sequence[str], add: dict[str, str] | None = None) -> str:
    sections = {
        name: [bullet for bullet in bullets if f"- {bullet}" not in drop]
        for name, bullets in profile.parse(content).sections.items()
    }
    for name, bullet in (add or {}).items():
        sections[name].append(bullet)
    changed = profile.update(content, sections, time.time()) or content
    return profile.stamped(changed, profile.parse(content).version, "")  # the revert raises it
