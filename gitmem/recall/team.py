"""Team notes in a session: their list in the entry block, and the notice that they have changed."""

import time
from collections.abc import Iterator, Mapping

from gitmem.formats import expiry, names, pointers
from gitmem.formats.redact import redact
from gitmem.formats.text import listing, one_line
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.recall import rules
from gitmem.recall.render import named
from gitmem.recall.sections import Piece
from gitmem.recall.state import Receipt
from gitmem.search import fresh, overview, team
from gitmem.search.tables import Index

HEADING = "Index of team topics, which the project's repository shares"


def index(project: Project, root: Root) -> Iterator[Piece]:
    """A pointer for each team note that the user does not have too.

    The team's own MEMORY.md is not used: its prose would reach every session, as a pin would.
    """
    listed = overview.read(root)
    known = team.counterparts_in([*project.roots("both"), root], wait_for_index=False)
    for path, about in sorted(listed.about.items()):
        own = known.get((root.scope, path))
        if (own and own.is_same) or expiry.has_passed(about["expires"], time.time()):
            continue
        pointer = pointers.Pointer(about["title"], path, about["description"])
        line = one_line(redact(pointers.render(pointer)).text)
        if own:
            line += f" (differs from the {own.copy.source.root.scope} topic of this name)"
        name = one_line(redact(names.topic_name(path)).text)
        receipt = Receipt(root.scope, "pointer", path)
        yield Piece(listed.times[path], "", line, receipt, name, rules.weight(line))


def digests(root: Root) -> dict[str, str] | None:
    """What each team note says now, by its redacted name; None until all are indexed."""

    def read(index: Index) -> dict[str, str] | None:
        found = {named(names.topic_name(it.path)): it.digest for it in team.copies(index)}
        return None if index.behind else found

    return fresh.ask(root, read, None, wait_for_index=False)


def news(before: Mapping[str, str] | None, now: Mapping[str, str]) -> str:
    """A line for the user on how two results of `digests` differ; "" if they do not."""
    hint = " See them with `gitmem list --scope team`." if now else ""
    if before is None:
        return f"Team notes are new here, and in use: {listing(list(now))}.{hint}" if now else ""
    kinds = {
        "new": [name for name in now if name not in before],
        "changed": [name for name in now if before.get(name, now[name]) != now[name]],
        "removed or expired": [name for name in before if name not in now],
    }
    parts = [f"{listing(found)} {kind}" for kind, found in kinds.items() if found]
    if not parts:
        return ""
    return f"Team notes have changed since your last session: {'; '.join(parts)}.{hint}"
