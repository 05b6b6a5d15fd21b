"""The merge of a topic: by line, with the front matter merged separately."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gitmem.formats import cues, front_matter, topic
from gitmem.formats.alignment import align, changes
from gitmem.formats.merge.lists import Mode, Overlapping, joined
from gitmem.formats.text import heading, is_table_rule, lines, splice


@dataclass(frozen=True)
class _Hunk:
    """One side's change: the base's lines from `start` to `stop` become `new`."""

    start: int
    stop: int
    new: list[str]
    is_ours: bool


def merge_topic(base: str | None, ours: str | None, theirs: str | None, mode: Mode) -> str:
    """Merge a topic's texts, a missing one counting as empty. Raises Overlapping."""
    sides, lists = _merge_lists([base or "", ours or "", theirs or ""])
    heads, bodies = zip(*map(_split, sides), strict=True)
    rows = _merge_front_matter(heads[0], heads[1], heads[2], mode)
    rows += merge_lines(bodies[0], bodies[1], bodies[2], mode)
    text = joined(rows, base, ours, theirs)
    for key, items in lists.items():
        try:
            text = topic.with_list(text, key, items)
        except ValueError as error:
            # Cues can be written again, so they are not worth a conflict copy.
            if key != "cues" and not mode.prefer:
                raise Overlapping([f"({error})"]) from None
    if len(text.encode("utf-8")) > topic.MAX_BYTES and text not in (ours, theirs):
        if not mode.prefer:
            raise Overlapping(["(together they are larger than 1 MiB)"])
        return mode.preferred(ours, theirs) or ""
    return text


def merge_edit(base: str | None, now: str | None, edited: str) -> tuple[str, bool]:
    """An edit of `base`, applied to the text as it is `now`, and whether the two overlap.

    Where they do, the edit wins.
    """
    if now in (base, edited):
        return edited, False
    if base is None or now is None:  # the topic was created or forgotten meanwhile
        return edited, True
    try:
        return merge_topic(base, now, edited, Mode()), False
    except Overlapping:
        return merge_topic(base, now, edited, Mode(prefer="theirs")), True


def merge_lines(base: list[str], ours: list[str], theirs: list[str], mode: Mode) -> list[str]:
    """Merge by line. Raises Overlapping, unless the mode prefers a side."""
    if ours in (base, theirs) or theirs == base:
        return list(ours if theirs == base else theirs)
    hunks = [*_hunks(base, ours, True), *_hunks(base, theirs, False)]
    merged: list[str] = []
    overlaps: list[str] = []
    last: list[str] = []
    done = 0
    for cluster in _clusters(sorted(hunks, key=lambda hunk: (hunk.start, hunk.stop))):
        start, stop = cluster[0].start, max(hunk.stop for hunk in cluster)
        mine, yours = (_applied(base, start, stop, cluster, side) for side in (True, False))
        new = _combined(cluster, mine, yours, mode)
        if new is None and mode.prefer:
            new = mode.preferred(mine, yours)
        elif new is None:
            overlaps += [row for row in mine if row.strip()] or base[start:stop] or yours
            new = mine
        # Both sides added these lines, one of them as the end of a larger change.
        if not (new and start == stop == done and last[-len(new) :] == new):
            merged += base[done:start] + new
        done, last = stop, new
    merged += base[done:]
    for mover, deleter, name in ((ours, theirs, "theirs"), (theirs, ours, "ours")):
        returned = _moved_and_deleted(base, mover, deleter).intersection(merged)
        if mode.prefer == name:
            merged = [row for row in merged if row not in returned]
        elif not mode.prefer and not overlaps:
            overlaps = [row for row in mover if row in returned]
    if overlaps:
        raise Overlapping(overlaps)
    return merged


def without_removed(base: str | None, stays: str, goes: str) -> str:
    """The winning version of an overlap, without the lines that only the losing side removed.

    Otherwise a reverted line would come back. A reworded line gets its new wording.
    """
    old, (head, body), other = _split(base)[1], _split(stays), _split(goes)[1]
    gone, present = _moved_and_deleted(old, body, other), set(body)
    instead: dict[str, list[str]] = {}
    for hunk in _hunks(old, other, False) if gone else ():
        rows = old[hunk.start : hunk.stop]
        if len(rows) == len(hunk.new):
            instead |= {row: [new] for row, new in zip(rows, hunk.new, strict=True)}
        elif (worded := [row for row in rows if _has_words([row])]) and gone.issuperset(worded):
            instead[worded[0]] = hunk.new
    edits = {
        at: [new for new in instead.pop(row, ()) if new not in present or not _has_words([new])]
        for at, row in enumerate(body, len(head))
        if row in gone
    }
    text = splice(stays, edits)
    fits = len(text.encode("utf-8")) <= topic.MAX_BYTES
    return text if fits else splice(stays, dict.fromkeys(edits, ()))


def _merge_lists(sides: list[str]) -> tuple[list[str], dict[str, list[str]]]:
    """Base, ours and theirs without the lists that differ, and each of those merged as a set."""
    base, ours, theirs = map(_front_matter_rows, sides)
    if ours in (base, theirs) or theirs == base:
        return sides, {}
    merged = {}
    for key in topic.LISTS:
        rests, lists = zip(*(topic.split_list(side, key) for side in sides), strict=True)
        if len(set(lists)) > 1:
            sides = list(rests)
            if items := _merge_set(*lists):
                merged[key] = items
            if key == "cues":
                del items[max(cues.MAX_CUES, *map(len, lists)) :]
    return sides, merged


def _merge_set(base: Sequence[str], ours: Sequence[str], theirs: Sequence[str]) -> list[str]:
    """What neither side removed, then what either added, in the same order on both machines."""
    kept = [item for item in base if item in ours and item in theirs]
    added = sorted([item for item in side if item not in base] for side in (ours, theirs))
    return list(dict.fromkeys([*kept, *added[0], *added[1]]))


def _front_matter_rows(text: str) -> list[str]:
    rows = lines(text)
    return [rows[at] for at in topic.front_matter_span(rows)]


def _split(text: str | None) -> tuple[list[str], list[str]]:
    """The front matter's lines, and the body's. Front matter below a title counts as body."""
    rows = lines(text or "")
    span = topic.front_matter_span(rows)
    stop = 0 if any(row.strip() for row in rows[: span.start]) else span.stop
    return rows[:stop], rows[stop:]


def _merge_front_matter(
    base: list[str], ours: list[str], theirs: list[str], mode: Mode
) -> list[str]:
    if ours in (base, theirs) or theirs == base:
        return list(ours if theirs == base else theirs)
    if mode.reverting or mode.prefer:
        inner = [
            head[topic.front_matter_span(head).start + 1 : -1] for head in (base, ours, theirs)
        ]
        rows = merge_lines(inner[0], inner[1], inner[2], mode)
        keys = [
            front_matter.key_of(row)
            for row in rows
            if row[:1].isalnum() and front_matter.key_of(row)
        ]
        head = ["---", *rows, "---"] if rows else []
        if len(keys) == len(set(keys)) and not topic.parse("\n".join(head), "").front_matter_error:
            return head
    if not mode.prefer:
        raise Overlapping([row for row in ours if row not in base] or base)
    return list(mode.preferred(ours, theirs))


def _hunks(base: list[str], side: list[str], is_ours: bool) -> Iterator[_Hunk]:
    for old, new in changes(base, side):
        yield _Hunk(old.start, old.stop, side[new], is_ours)


def _clusters(hunks: list[_Hunk]) -> Iterator[list[_Hunk]]:
    """Group the hunks that share a line or insert at the same place. Adjacent is not enough."""
    cluster: list[_Hunk] = []
    stop = 0
    for hunk in hunks:
        if cluster and hunk.start >= stop and not cluster[0].start == hunk.stop == stop:
            yield cluster
            cluster = []
        cluster.append(hunk)
        stop = max(stop, hunk.stop)
    if cluster:
        yield cluster


def _applied(base: list[str], start: int, stop: int, hunks: list[_Hunk], ours: bool) -> list[str]:
    rows: list[str] = []
    for hunk in hunks:
        if hunk.is_ours == ours:
            rows += base[start : hunk.start] + hunk.new
            start = hunk.stop
    return rows + base[start:stop]


def _combined(
    cluster: list[_Hunk], ours: list[str], theirs: list[str], mode: Mode
) -> list[str] | None:
    """What a cluster's lines become, or None if its changes overlap."""
    if len(cluster) == 1 or ours == theirs:
        return ours if cluster[0].is_ours else theirs
    if all(hunk.start == hunk.stop for hunk in cluster):
        return _both_insertions(ours, theirs, mode)
    if all(hunk.start == hunk.stop or not hunk.new for hunk in cluster):
        return [row for hunk in cluster for row in hunk.new]
    if len({(hunk.start, hunk.stop) for hunk in cluster}) == 1:
        # The same edit on both sides, with lines added beside it on one.
        short, long = sorted((ours, theirs), key=len)
        if any(map(str.strip, short)) and short in (long[: len(short)], long[-len(short) :]):
            return long
    return None


def _both_insertions(ours: list[str], theirs: list[str], mode: Mode) -> list[str]:
    """Combine two insertions at the same place. Lines in both appear once."""
    first, second = map(_pieces, (theirs, ours) if mode.reverting else sorted((ours, theirs)))
    worded = [[at for at, (_, rows) in enumerate(s) if _has_words(rows)] for s in (first, second)]
    pairs = align([first[at] for at in worded[0]], [second[at] for at in worded[1]])
    repeats = Counter(first[at] for at in worded[0])
    repeats.subtract(first[worded[0][i]] for i, _ in pairs)
    merged: list[str] = []
    i = j = 0
    for stop_i, stop_j in [*((worded[0][a], worded[1][b]) for a, b in pairs), (None, None)]:
        one = [row for _, rows in first[i:stop_i] for row in rows]
        other: list[str] = []
        for piece in second[j:stop_j]:
            repeats[piece] -= 1
            other += piece[1] if repeats[piece] < 0 else ()
        if one == other or not _has_text(one) or not _has_text(other):
            merged += max(one, other, key=lambda rows: (_has_text(rows), len(rows)))
        else:
            merged += one + other if mode.reverting else _in_sections(one, other)
        if stop_i is not None and stop_j is not None:
            merged += first[stop_i][1]
            i, j = stop_i + 1, stop_j + 1
    return merged


def _in_sections(one: list[str], other: list[str]) -> list[str]:
    """Join two insertions so that neither's opening lines fall under the other's heading."""
    cuts = []
    for rows in (one, other):
        pieces = [piece for _, piece in _pieces(rows)]
        first = next((at for at, piece in enumerate(pieces) if heading(piece[0])[0]), None)
        if first is not None and heading(pieces[first][0])[0] == 1:
            return one + other  # a title stays above its text
        cut = sum(map(len, pieces[:first]))
        while first is not None and cut and not rows[cut - 1].strip():
            cut -= 1
        cuts.append(cut)
    return one[: cuts[0]] + other[: cuts[1]] + one[cuts[0] :] + other[cuts[1] :]


def _pieces(rows: list[str]) -> list[tuple[str, tuple[str, ...]]]:
    """Each line, code block or table header, with the headings above it.

    Equal lines in two sections are different.
    """
    pieces = []
    above: dict[int, str] = {}
    at = 0
    while at < len(rows):
        stop, fence = at + 1, rows[at].lstrip()[:3]
        if fence in ("```", "~~~"):
            closing = (n + 1 for n in range(stop, len(rows)) if rows[n].lstrip()[:3] == fence)
            stop = next(closing, len(rows))
        elif stop < len(rows) and is_table_rule(rows[stop]):
            stop += 1
        elif (level := heading(rows[at])[0]) > 1:
            above = {n: row for n, row in above.items() if n < level} | {level: rows[at][:200]}
        pieces.append(("\n".join(above.values()), tuple(rows[at:stop])))
        at = stop
    return pieces


def _moved_and_deleted(base: list[str], mover: list[str], deleter: list[str]) -> set[str]:
    """Lines that one side deleted and the other still has, but no more often than before."""
    before, after, kept = Counter(base), Counter(mover), set(deleter)
    return {
        row
        for row, count in before.items()
        if row not in kept and 0 < after[row] <= count and _has_words([row])
    }


def _has_words(rows: Sequence[str]) -> bool:
    return any(char.isalnum() for row in rows for char in row)


def _has_text(rows: Sequence[str]) -> bool:
    return any(map(str.strip, rows))
