"""What has changed since a session last looked: memories taken back, and newly extracted ones.

Imports are lazy here, because most prompts come after no change and need none of them.
"""

import os
import time

from gitmem.errors import GitmemError
from gitmem.formats import names
from gitmem.formats.text import listing
from gitmem.home import disk, failures, scopes, sessions
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.recall.render import label, named
from gitmem.recall.state import Receipt, State

# Some file systems keep times no finer than this.
_CLOCK_SECONDS = 2
_MAX_WAITING = 200


def is_readable(project: Project) -> bool:
    """Whether the notes' history can be read within a hook. If not, the worker reads it."""
    from gitmem.store.history.cache import History

    return all(History(root).catch_up_briefly() for root in project.roots("both"))


def withdrawn_exchanges(project: Project) -> set[str]:
    """The ids of the exchanges that a reverted or forgotten fact came from."""
    from gitmem.store.history.cache import History

    roots = (root for root in project.roots("both") if root.head())
    return {exchange for root in roots for exchange in History(root).withdrawn_exchanges()}


def catch_up(project: Project, state: State) -> None:
    """Bring `state` up to date with what was taken back. A failure is only recorded."""
    with failures.recording(project.home, "retraction", OSError, GitmemError):
        _note_retractions(project, state)


def _note_retractions(project: Project, state: State) -> None:
    """Add to `state` a line for each memory that it received and that has been taken back.

    If history cannot be read quickly, this sets `withdrawn` to None and leaves it to a later call.
    """
    started = time.time()
    heads = {root: root.head() for root in project.roots()}
    moved = [root for root, head in heads.items() if head != state.heads.get(root.scope)]
    if state.withdrawn is None or any(root.holds_notes for root in moved):
        state.withdrawn = None
        if not is_readable(project):
            return
        state.withdrawn = sorted(withdrawn_exchanges(project))
    for root in moved:
        # While a transaction is unfinished the files lag the branch, and would hide the change.
        if root.unfinished():
            continue
        held = [receipt for receipt in state.receipts.values() if receipt.scope == root.scope]
        if root.holds_conversations:
            _retract(state, _forgotten(root, held, state.checked_at))
            state.checked_at = started
        elif held:
            from gitmem.recall import retractions

            state.retractions += retractions.of_notes(project, root, held, state)
        state.heads[root.scope] = heads[root]
    _retract_team_notes(project, state)
    exchanges = (
        receipt for receipt in state.receipts.values() if receipt.scope in scopes.CONVERSATIONS
    )
    _retract(state, [receipt for receipt in exchanges if receipt.name in state.withdrawn])
    state.retractions = list(dict.fromkeys(state.retractions))[-_MAX_WAITING:]


def _retract_team_notes(project: Project, state: State) -> None:
    """Team notes have no head to watch, and go when the branch is switched."""
    held = [it for it in state.receipts.values() if (it.scope, it.kind) == ("team", "topic")]
    for receipt in held:
        if not os.path.exists(os.path.join(project.team_root.dir, receipt.name)):
            del state.receipts[receipt.key]
            name = named(names.topic_name(receipt.name))
            state.retractions.append(f"all of team topic {name}, which this checkout no longer has")


def _retract(state: State, exchanges: list[Receipt]) -> None:
    for receipt in exchanges:
        del state.receipts[receipt.key]
        state.retractions.append(f"past exchange {label(f'archive:{receipt.name}')}")


def _forgotten(archive: Root, held: list[Receipt], since: float) -> list[Receipt]:
    """The exchanges that are gone. Only files changed since `since` are read."""
    gone = []
    for path in dict.fromkeys(receipt.conversation for receipt in held):
        try:
            if os.stat(archive.locate(path)).st_mtime < since - _CLOCK_SECONDS:
                continue
            from gitmem.formats import conversation

            ids = {it.id for it in conversation.parse(archive.read(path) or "").exchanges}
        except FileNotFoundError:
            ids = set()
        except GitmemError:
            continue  # unreadable is not forgotten, and `status` names the file
        gone += [one for one in held if one.conversation == path and one.name not in ids]
    return gone


def news(project: Project) -> str:
    """What was extracted, and which team notes have changed, since this was last asked."""
    path = project.state(sessions.NEWS_FILE)
    before = disk.load_json(path)
    now, lines = dict(before), []
    heads = {root.scope: root.head() for root in project.roots("both")}
    # A project's first session has no last one to count from.
    is_first = not heads.keys() & before.keys()
    if not heads.items() <= before.items() and is_readable(project):
        lines.append("" if is_first else extracted_since(project, before))
        now |= heads
    if project.settings.enable_team and (project.team() or before.get("team")):
        from gitmem.recall import team

        notes = team.digests(project.team_root) if project.team() else {}
        if notes is not None:
            lines.append(team.news(before.get("team"), notes))
            now["team"] = notes
    if now != before:
        project.remember()
        disk.save_json(path, now, durable=False)
    return " ".join(filter(None, lines))


def extracted_since(project: Project, heads: dict[str, str | None]) -> str:
    """A line for the user on what was extracted after these heads, and still exists."""
    from gitmem.recall import sources
    from gitmem.store.history.cache import History

    learned: list[str] = []
    for root in project.roots("both"):
        if root.head() == heads.get(root.scope):
            continue
        for commit in History(root).since(heads.get(root.scope)):
            if commit.op == "extract" and not commit.reverted:
                paths = (path for path in commit.paths if names.kind(path) in ("topic", "profile"))
                standing = (path for path in paths if sources.read(project, root, path))
                learned += [named(names.topic_name(path)) for path in standing]
    learned = list(dict.fromkeys(learned))
    if not learned:
        return ""
    return (
        f"gitmem learned something since your last session: {listing(learned)}. "
        "Review it with `gitmem review`."
    )
