"""Find the lines of notes that a session has received and that have since been taken back."""

from collections.abc import Sequence
from functools import cache, partial

from gitmem.formats import names, topic
from gitmem.formats.text import lines
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.recall import sources
from gitmem.recall.render import label, named
from gitmem.recall.sources import is_struck_in
from gitmem.recall.state import Receipt, State, fragments
from gitmem.store.history.cache import History

# A line removed by any other operation was reworded or moved, and may still be true.
_TAKING_BACK = {"revert", "restore", "forget", "purge", "profile"}
_KEEPING = {"move", "dedupe"}
_QUOTED_LINES = 3


def of_notes(project: Project, root: Root, held: list[Receipt], state: State) -> list[str]:
    """A notice for each retraction since the session last checked. Updates its receipts."""
    ops: dict[str, set[str]] = {}
    for commit in History(root).since(state.heads.get(root.scope)):
        for path in commit.paths:
            ops.setdefault(path, set()).add(commit.op)
    read_index = cache(partial(sources.read, project, root, names.INDEX))

    def index_text(pointer: Receipt) -> str:
        # A line that had no secret reads the same in the file, so redaction can be skipped.
        had_secret = any("REDACTED" in line for line in pointer.lines)
        return read_index(with_secrets=not had_secret) or ""

    notices = []
    lost: dict[str, list[str]] = {}
    for receipt in held:
        if receipt.name not in ops or (text := sources.read(project, root, receipt.name)) == "":
            continue
        done, name = ops[receipt.name], receipt.key
        if text is None and receipt.kind not in ("profile", "daily"):
            del state.receipts[name]
            if done & _TAKING_BACK or not done & _KEEPING:
                notices.append(f"all of {_source(receipt)}")
            continue
        text = text or ""
        is_pointer = receipt.kind == "pointer"
        missing = _missing(receipt.lines, index_text(receipt) if is_pointer else text)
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
    return notices + [_line(source, list(dict.fromkeys(gone))) for source, gone in lost.items()]


def _missing(shown: Sequence[str], text: str) -> set[str]:
    """The shown lines that `text` no longer has. A clipped line may match part of a row."""
    # MEMORY.md is long, so only the rows that share a word with a shown line are examined.
    words = {max(line.rstrip("…").split(), key=len, default="") for line in shown}
    every = lines(topic.standing(text))
    rows = {row for word in words for row in every if word in row}
    whole = set(fragments("\n".join(rows)))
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
    more = f" and {len(gone) - _QUOTED_LINES} more lines" if len(gone) > _QUOTED_LINES else ""
    return f"in {source}: {', '.join(map(label, gone[:_QUOTED_LINES]))}{more}"
