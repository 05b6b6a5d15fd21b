"""What history has to tell a session: memories taken back since it got them, and what is new.

History is imported where it is used, since a prompt needs it only after the notes have changed.
"""

import os
import time
from collections.abc import Sequence

from gitmem.errors import GitmemError
from gitmem.formats import names, topic
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.recall import sources
from gitmem.recall.render import label, named
from gitmem.recall.state import Receipt, State, fragments, is_struck_in, key

# A line that goes in any other way was reworded or moved, and is not known to be untrue.
_TAKING_BACK = {"revert", "restore", "forget", "purge", "profile"}
_KEEPING = {"move", "dedupe"}
# Some file systems keep times no finer than this.
_CLOCK_SECONDS = 2
_MAX_WAITING = 200
_QUOTED_LINES = 3
_NAMED_TOPICS = 3


def is_readable(project: Project) -> bool:
    """Whether the notes' history can be read within a user's turn. If not, the worker must."""
    from gitmem.store.history.cache import History

    return all(History(root).catch_up_briefly() for root in project.roots("both"))


def withdrawn_exchanges(project: Project) -> set[str]:
    """The ids of the exchanges that a reverted or forgotten fact came from."""
    from gitmem.store.history.cache import History

    roots = (root for root in project.roots("both") if root.head())
    return {exchange for root in roots for exchange in History(root).withdrawn_exchanges()}


def note_retractions(project: Project, state: State) -> None:
    """Add to `state` a line for each memory that it received and that has been taken back.

    While history cannot be read quickly this waits for a later prompt, with `withdrawn` unknown.
    """
    started = time.time()
    heads = {root: root.head() for root in project.roots()}
    moved = [root for root, head in heads.items() if head != state.heads.get(root.scope)]
    if state.withdrawn is None or any(root.scope != "archive" for root in moved):
        state.withdrawn = None
        if not is_readable(project):
            return
        state.withdrawn = sorted(withdrawn_exchanges(project))
    for root in moved:
        # While a transaction is unfinished the files lag the branch, and would hide the change.
        if root.unfinished():
            continue
        held = [receipt for receipt in state.receipts.values() if receipt.scope == root.scope]
        if root.scope == "archive":
            _retract(state, _forgotten(root, held, state.checked_at))
            state.checked_at = started
        elif held:
            state.retractions += _notes(project, root, state.heads.get(root.scope), held, state)
        state.heads[root.scope] = heads[root]
    exchanges = (receipt for receipt in state.receipts.values() if receipt.scope == "archive")
    _retract(state, [receipt for receipt in exchanges if receipt.name in state.withdrawn])
    state.retractions = list(dict.fromkeys(state.retractions))[-_MAX_WAITING:]


def _retract(state: State, exchanges: list[Receipt]) -> None:
    for receipt in exchanges:
        del state.receipts[key(*receipt[:3])]
        state.retractions.append(f"past exchange {label(f'archive:{receipt.name}')}")


def _forgotten(archive: Root, held: list[Receipt], since: float) -> list[Receipt]:
    """The exchanges that are gone. The archive moves every turn, so only changed files are read."""
    gone = []
    for path in dict.fromkeys(receipt.conversation for receipt in held):
        try:
            if os.stat(archive.locate(path)).st_mtime < since - _CLOCK_SECONDS:
                continue
            from gitmem.formats import conversation

            ids = {said.id for said in conversation.parse(archive.read(path) or "").exchanges}
        except FileNotFoundError:
            ids = set()
        except GitmemError:
            continue  # unreadable is not forgotten, and `status` names the file
        gone += [one for one in held if one.conversation == path and one.name not in ids]
    return gone


def _notes(
    project: Project, root: Root, head: str | None, held: list[Receipt], state: State
) -> list[str]:
    from gitmem.store.history.cache import History

    ops: dict[str, set[str]] = {}
    for commit in History(root).since(head):
        for path in commit.paths:
            ops.setdefault(path, set()).add(commit.op)
    said = []
    lost: dict[str, list[str]] = {}
    index_text = sources.read(project, root, names.INDEX) or ""
    for receipt in held:
        if receipt.name not in ops or (text := sources.read(project, root, receipt.name)) == "":
            continue
        done, name = ops[receipt.name], key(*receipt[:3])
        if text is None and receipt.kind not in ("profile", "daily"):
            del state.receipts[name]
            if done & _TAKING_BACK or not done & _KEEPING:
                said.append(f"all of {_source(receipt)}")
            continue
        text = text or ""
        missing = _missing(receipt.lines, index_text if receipt.kind == "pointer" else text)
        is_pointer = receipt.kind == "pointer"
        # A pointer's summary may be a line of its topic, which can be struck by itself.
        suspects = [line for line in receipt.lines if line in missing or is_pointer]
        untrue = [
            line
            for line in suspects
            if (line in missing and done & _TAKING_BACK)
            or is_struck_in(_words(line, receipt), text)
        ]
        kept = tuple(line for line in receipt.lines if line not in missing and line not in untrue)
        state.receipts[name] = receipt._replace(lines=kept)
        if untrue:
            quoted = [] if "purge" in done else [_words(line, receipt) for line in untrue]
            lost.setdefault(_source(receipt), []).extend(quoted)
    return said + [_line(source, list(dict.fromkeys(gone))) for source, gone in lost.items()]


def _missing(shown: Sequence[str], text: str) -> set[str]:
    """The shown lines that no longer stand in `text`. One that was cut need only be part of one."""
    whole = set(fragments(topic.standing(text)))
    joined = "\n".join(whole)
    cut = {line for line in shown if line.endswith("…") and line[:-1] in joined}
    return set(shown) - whole - cut


def _words(line: str, receipt: Receipt) -> str:
    return line.partition(" — ")[2] or line if receipt.kind == "pointer" else line


def _source(receipt: Receipt) -> str:
    if receipt.kind == "profile":
        return "the profile"
    if receipt.kind == "index":
        return f"the notes in the {receipt.scope} index"
    kind = "daily log" if receipt.kind == "daily" else f"{receipt.scope} topic"
    return f"{kind} {named(names.topic_name(receipt.name))}"


def _line(source: str, gone: list[str]) -> str:
    if not gone:
        return f"erased text in {source}"
    more = f" and {len(gone) - _QUOTED_LINES} more lines" * (len(gone) > _QUOTED_LINES)
    return f"in {source}: {', '.join(map(label, gone[:_QUOTED_LINES]))}{more}"


def extracted_since(project: Project, heads: dict[str, str | None]) -> str:
    """A line for the user on what was extracted after these heads, and still stands."""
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
    more = f" and {len(learned) - _NAMED_TOPICS} more" * (len(learned) > _NAMED_TOPICS)
    return (
        f"gitmem learned something since your last session: {', '.join(learned[:_NAMED_TOPICS])}"
        f"{more}. Review it with `gitmem log --op extract`."
    )
