"""What an agent is told after `memory_write`, so that it can notice and fix a mistake."""

from collections.abc import Iterator
from contextlib import suppress

from gitmem.errors import GitmemError
from gitmem.formats import names, text, topic
from gitmem.formats.private import without_private
from gitmem.harness import session_start
from gitmem.home.project import Project
from gitmem.language.terms import terms
from gitmem.learn import facts
from gitmem.recall.frame import quote
from gitmem.search import find
from gitmem.store.history.changes import Change, Diff

_QUOTED_LINES = 12
_LINE_CHARS = 200
_QUERY_CHARS = 600
_CANDIDATES = 5
# Two topics are close if they share this fraction of the shorter one's terms, and this many.
_CLOSE_SHARE = 0.5
_CLOSE_TERMS = 3


def lines(project: Project, change: Change, *, gave_cues: bool) -> Iterator[str]:
    yield from session_start.pin_warnings(project, change)
    for diff in change.diffs:
        if names.kind(diff.path) != "topic":
            continue
        replaced = _replaced_lines(diff)
        if replaced:
            yield f"It replaced {text.counted(len(replaced), 'earlier line')}:"
            yield quote("\n".join(text.clip(row, _LINE_CHARS) for row in replaced[:_QUOTED_LINES]))
            if len(replaced) > _QUOTED_LINES:
                yield f"(and {len(replaced) - _QUOTED_LINES} more)"
            yield (
                "If you meant to add to it, write them back with `append`, or revert "
                f"{change.commits[0].id[:7]} with memory_history."
            )
        if (replaced or diff.before is None) and (close := _close_topic(project, diff)):
            yield f"The {close.scope} topic {close.id!r} is on a close subject:"
            yield quote(text.clip(text.one_line(close.excerpt), _LINE_CHARS))
            yield "If you meant to update that one, do so now, so that the two do not disagree."
        if not topic.parse(diff.after or "", diff.path).cues:
            yield "It has no cues, so only its own words will recall it. Give `cues` next time."
        elif replaced and not gave_cues and not topic.same_text(diff.before, diff.after):
            yield "It keeps its cues. Give `cues` if the subject has changed."


def _replaced_lines(diff: Diff) -> list[str]:
    before, after = (
        facts.lines_of(diff.path, without_private(side or "")) for side in (diff.before, diff.after)
    )
    kept = {"", *map(facts.words, after)}
    return [row for row in before if facts.words(row) not in kept]


def _close_topic(project: Project, diff: Diff) -> find.Hit | None:
    """Another topic that shares most of this one's words, or of its name."""
    name = names.topic_name(diff.path)
    body = "\n".join(facts.lines_of(diff.path, without_private(diff.after or "")))[:_QUERY_CHARS]
    # The write has succeeded, so a failed search must not be reported as an error.
    with suppress(GitmemError, OSError):
        found = find.relevant(
            project.roots("both"),
            f"{name}\n{body}",
            limit=_CANDIDATES,
            skip=lambda hit: hit.kind != "topic" or (hit.scope, hit.id) == (diff.scope, name),
            chars=_QUERY_CHARS,
            gate=False,
            wait_for_index=False,
        )
        for hit in found.hits:
            other = f"{hit.id} {hit.excerpt}"
            if _same_name(name, hit.id) or _mostly_shared(f"{name} {body}", other):
                return hit
    return None


def _same_name(one: str, other: str) -> bool:
    """Whether one name is within the other, as `retry` is in `retries-policy`."""
    short, long = sorted((set(terms(name.rpartition("/")[2])) for name in (one, other)), key=len)
    return bool(short) and short <= long


def _mostly_shared(one: str, other: str) -> bool:
    short, long = sorted((set(terms(side)) for side in (one, other)), key=len)
    return len(short & long) >= max(_CLOSE_TERMS, _CLOSE_SHARE * len(short))
