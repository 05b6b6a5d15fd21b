"""Merges by item: the index, the profile, daily logs and conversations."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import partial

from rapidfuzz import fuzz, process

from gitmem.errors import InvalidInput
from gitmem.formats import alignment, conversation, daily, names, pointers, profile
from gitmem.formats.conversation import Conversation, Exchange
from gitmem.formats.merge.lists import Mode, Overlapping, joined, merge_list, pick
from gitmem.formats.merge.topics import merge_lines
from gitmem.formats.text import heading, lines, splice

# An item is its key and its lines. Where both sides add at one place the keys set the order.
# A key starts with _ENTRY or _OTHER, so that entries sort before a new heading, not under it.
Item = tuple[tuple[str, ...], list[str]]
Entries = dict[range, tuple[str, ...]]  # the key of each entry, by its lines
_ENTRY, _OTHER = "entry", "other"
_REWORDED = 60  # how similar, of 100, a daily entry must be to count as a change of another


def merge_index(base: str | None, ours: str | None, theirs: str | None, mode: Mode) -> str:
    """Merge by pointer, keeping each under its heading. The caller matches them to topics."""
    text = _merge_items(base, ours, theirs, _index_entries, _title(base), mode)
    return _under_right_headings(
        text, *(_pointer_headings(lines(side or "")) for side in (base, ours, theirs))
    )


def merge_daily(base: str | None, ours: str | None, theirs: str | None, mode: Mode) -> str:
    """Merge by entry. A sync keeps each wording of a changed entry; a revert follows the entry."""
    first_wording: dict[str, str] = {}
    if mode.reverting:
        old, mine, yours = map(daily.entries, (base, ours, theirs))
        ours_was, theirs_was = _reworded(old, mine), _reworded(old, yours)
        contested = [new for new, was in ours_was.items() if was not in yours and new not in yours]
        if contested and not mode.prefer:
            raise Overlapping(contested)
        first_wording = ours_was | theirs_was
        if mode.prefer == "ours":  # an entry that counts as new survives the other side's deletion
            for new in contested:
                if ours_was[new] not in theirs_was.values():
                    del first_wording[new]
    entries = partial(_daily_entries, first_wording)
    return _merge_items(base, ours, theirs, entries, _title(base), mode)


def _reworded(old: list[str], new: list[str]) -> dict[str, str]:
    """Each new entry that took the place of a similar one, with the entry that it replaced."""
    found, known = {}, set(old)
    for removed, added in alignment.changes(old, new):
        rest = [entry for entry in new[added] if entry not in known]
        for was in old[removed]:
            if near := process.extractOne(was, rest, scorer=fuzz.ratio, score_cutoff=_REWORDED):
                found[rest.pop(near[2])] = was
    return found


def merge_profile(
    base: str | None, ours: str | None, theirs: str | None, mode: Mode, now: float | None = None
) -> str:
    """Merge by bullet within each section. A revert that changes anything raises the version."""
    old, mine, yours = map(profile.parse, (base, ours, theirs))
    text = _merge_items(base, ours, theirs, _profile_entries, profile.BLANK, mode)
    for section in profile.SECTIONS:
        sides = [list(dict.fromkeys(each.sections[section])) for each in (old, mine, yours)]
        wanted = [
            sides[1][i] if i is not None else sides[2][j or 0]
            for _, i, j in merge_list(sides[0], sides[1], sides[2], mode)
        ]
        found = profile.layout(lines(text))
        present = list(dict.fromkeys(item for _, item in found.bullets[section]))
        if present != wanted or (wanted and found.placeholders[section]):
            text = profile.with_bullets(text, section, wanted)
        elif all(sides[1:]) and not wanted and section in found.headings:
            empty = [] if found.placeholders[section] else [profile.EMPTY]
            text = splice(text, insert={found.headings[section] + 1: empty})
    version = max(mine.version, yours.version)
    updated = max(mine.updated, yours.updated, key=_updated_order)
    if not mode.reverting:
        is_new = _bullets(profile.parse(text)) not in (_bullets(mine), _bullets(yours))
        return profile.stamped(text, version + is_new, updated)
    if ours is not None and profile.stamped(text, mine.version, mine.updated) == ours:
        return ours
    updated = updated if now is None else profile.timestamp(now)
    return profile.stamped(text, max(version, old.version) + 1, updated)


def merge_conversation(base: str | None, ours: str | None, theirs: str | None, mode: Mode) -> str:
    """Merge by exchange. Raises Overlapping if a text does not parse."""
    try:
        parsed = [None if t is None else conversation.parse(t) for t in (base, ours, theirs)]
    except InvalidInput as error:
        raise Overlapping([str(error)]) from None
    # A deleted file counts as having no exchanges, but keeps its titles for those that remain.
    missing = parsed[0]._replace(exchanges=()) if parsed[0] else Conversation("", "")
    old, mine, yours = (each or missing for each in parsed)
    titles = [
        mine.titles[i] if i is not None else yours.titles[j or 0]
        for _, i, j in merge_list(old.titles, mine.titles, yours.titles, mode)
    ]
    if tuple(titles) not in (mine.titles, yours.titles):
        titles.sort(key=lambda title: (title.at, title.title))
    merged = Conversation(
        pick(old.session, mine.session, yours.session),
        pick(old.harness, mine.harness, yours.harness),
        tuple(titles),
        _merge_exchanges(old.exchanges, mine.exchanges, yours.exchanges, mode),
    )
    return conversation.render(merged)


def without_repeats(texts: dict[str, str], mode: Mode) -> dict[str, str | None]:
    """The parts that change when each exchange is left only in the last part that has it."""
    parsed: dict[str, Conversation] = {}
    for path, text in texts.items():
        with suppress(InvalidInput):
            parsed[path] = conversation.parse(text)
    kept = {path: list(part.exchanges) for path, part in parsed.items()}
    places: dict[tuple[str, str], tuple[str, int]] = {}
    for path, part in reversed(parsed.items()):
        for exchange in part.exchanges:
            if place := places.get((part.session, exchange.id)):
                later, at = kept[place[0]], place[1]
                later[at] = pick(
                    None, exchange, later[at], partial(_merge_exchange, None, mode=mode)
                )
                kept[path].remove(exchange)
        places |= {(part.session, it.id): (path, at) for at, it in enumerate(kept[path])}
    return {
        path: conversation.render(parsed[path]._replace(exchanges=tuple(left))) if left else None
        for path, left in kept.items()
        if tuple(left) != parsed[path].exchanges
    }


def _merge_exchanges(
    base: Sequence[Exchange], ours: Sequence[Exchange], theirs: Sequence[Exchange], mode: Mode
) -> tuple[Exchange, ...]:
    keys = [[exchange.id for exchange in side] for side in (base, ours, theirs)]
    places = merge_list(keys[0], keys[1], keys[2], mode)
    merged = []
    for origin, i, j in places:
        if i is None or j is None:
            merged.append(ours[i] if i is not None else theirs[j or 0])
        else:
            old = None if origin is None else base[origin]
            merged.append(pick(old, ours[i], theirs[j], partial(_merge_exchange, old, mode=mode)))
    if mode.reverting and mode.prefer != "theirs":
        untouched, left = set(base), {exchange.id for exchange in merged}
        edited = [each for each in ours if each.id not in left and each not in untouched]
        if edited and not mode.prefer:
            raise Overlapping([f"exchange {exchange.id}" for exchange in edited])
        merged += edited
    if any(i is None for _, i, _ in places) and any(j is None for _, _, j in places):
        merged.sort(key=lambda exchange: exchange.time)
    return tuple(merged)


def _merge_exchange(
    base: Exchange | None, ours: Exchange, theirs: Exchange, mode: Mode
) -> Exchange:
    texts = []
    for part in conversation.PARTS:
        sides = [getattr(side, part) if side else "" for side in (base, ours, theirs)]
        old, mine, yours = (text.split("\n") if text else [] for text in sides)
        try:
            texts.append("\n".join(merge_lines(old, mine, yours, mode)))
        except Overlapping:
            if mode.reverting:
                raise
            texts.append("\n\n".join(sorted(filter(None, sides[1:]))))
    was = (base.branch, base.commit) if base else ("", "")
    texts += pick(was, (ours.branch, ours.commit), (theirs.branch, theirs.commit))
    return Exchange(ours.id, pick(base.time if base else None, ours.time, theirs.time), *texts)


def _merge_items(
    base: str | None,
    ours: str | None,
    theirs: str | None,
    entries: Callable[[list[str]], Entries],
    blank: str,
    mode: Mode,
) -> str:
    """A side that lacks the file counts as `blank`, so that remaining items keep a heading."""
    texts = (base or "", *(blank if side is None else side for side in (ours, theirs)))
    old, mine, yours = sides = [_items(rows, entries(rows)) for rows in map(lines, texts)]
    keys: list[list[Hashable]] = [[key for key, _ in side] for side in sides]
    rows: list[str] = []
    for origin, i, j in merge_list(keys[0], keys[1], keys[2], mode):
        if i is None or j is None:
            rows += mine[i][1] if i is not None else yours[j or 0][1]
        else:
            before = None if origin is None else old[origin][1]
            rows += pick(before, mine[i][1], yours[j][1], mode.preferred if mode.prefer else min)
    return joined(rows, base, ours, theirs)


def _items(rows: list[str], entries: Entries) -> list[Item]:
    """The entries, and each other line as an item that is known by its text."""
    starts = {span.start: span for span in entries}
    items: list[Item] = []
    at, under = 0, ""
    while at < len(rows):
        span = starts.get(at, range(at, at + 1))
        under = rows[at][:200] if heading(rows[at])[0] else under
        # A blank line's key includes its heading, so that unrelated blank lines do not match.
        other = (_OTHER, rows[at].strip(), "" if rows[at].strip() else under)
        items.append(((_ENTRY, *entries[span]) if at in starts else other, rows[at : span.stop]))
        at = span.stop
    return items


def _pointer_headings(rows: list[str]) -> dict[str, tuple[str, int]]:
    """Each pointer's heading and row, by its folded path."""
    found, under = {}, ""
    for at, row in enumerate(rows):
        if heading(row)[0]:
            under = row.strip()
        elif pointer := pointers.parse_line(row):
            found[names.fold(pointer.path)] = under, at
    return found


def _under_right_headings(text: str, *sides: dict[str, tuple[str, int]]) -> str:
    """Move each pointer that the merge put under a wrong heading back to its side's heading."""
    rows = lines(text)
    ends: dict[str, int] = {}  # heading: the row after its last line
    under = ""
    for at, row in enumerate(rows):
        under = row.strip() if heading(row)[0] else under
        if row.strip():
            ends[under] = at + 1
    gone: dict[int, list[str]] = {}
    added: dict[int, list[str]] = {}
    for path, (under, at) in _pointer_headings(rows).items():
        old, mine, yours = (side[path][0] if path in side else None for side in sides)
        given = [each for each in (mine, yours) if each is not None]
        wanted = {each for each in given if each != old} or set(given)
        if under not in wanted and (places := sorted(wanted & ends.keys())):
            stop = at + 1
            while stop < len(rows) and _is_remark(rows[stop]):
                stop += 1
            gone |= {row: [] for row in range(at, stop)}
            added.setdefault(ends[places[0]], []).extend(rows[at:stop])
    return splice(text, gone, added) if gone else text


def _is_remark(row: str) -> bool:
    """Whether it is a person's indented line, which belongs to the pointer above."""
    is_indented = row[:1].isspace() and bool(row.strip())
    return is_indented and not heading(row)[0] and not pointers.parse_line(row)


def _index_entries(rows: list[str]) -> Entries:
    found = enumerate(map(pointers.parse_line, rows))
    return {range(at, at + 1): (names.fold(pointer.path),) for at, pointer in found if pointer}


def _daily_entries(first_wording: dict[str, str], rows: list[str]) -> Entries:
    texts = {span: daily.entry(rows[span.start : span.stop]) for span in daily.spans(rows)}
    return {span: (first_wording.get(text, text),) for span, text in texts.items()}


def _profile_entries(rows: list[str]) -> Entries:
    found = profile.layout(rows)
    entries: Entries = {range(at, at + 1): (label,) for label, (at, _) in found.stamps.items()}
    entries |= {range(at, at + 1): (section,) for section, at in found.headings.items()}
    for section in profile.SECTIONS:
        entries |= {span: (section, item) for span, item in found.bullets[section]}
        entries |= {range(at, at + 1): (section, "") for at in found.placeholders[section]}
    return entries


def _title(text: str | None) -> str:
    """A file's first heading, with the blank line below it."""
    rows = lines(text or "")[:2]
    if not rows or not heading(rows[0])[0]:
        return ""
    return rows[0] + ("\n\n" if rows[1:] == [""] else "\n")


def _bullets(parsed: profile.Profile) -> set[tuple[str, str]]:
    return {(section, item) for section, bullets in parsed.sections.items() for item in bullets}


def _updated_order(updated: str) -> tuple[float, str]:
    try:
        return conversation.parse_time(updated), updated
    except ValueError:
        return float("-inf"), updated
