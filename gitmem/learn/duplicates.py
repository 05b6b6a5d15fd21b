"""Joining two topics that say the same, so that no line of either is lost."""

from collections.abc import Iterator
from typing import NamedTuple

from rapidfuzz import fuzz

from gitmem.errors import InvalidInput
from gitmem.formats import cues, text, topic
from gitmem.language import likeness
from gitmem.learn import facts

# Two lines that are this similar, yet not the same fact, give different values for one thing.
_CONFLICT_SCORE = 60
_MAX_UNMATCHED_SHARE = 0.3
_MAX_DIFFERING_PAIRS = 10_000


class Row(NamedTuple):
    """A line of a topic that is not blank, struck, front matter or the title."""

    at: int
    section: str
    text: str
    is_code: bool = False

    @property
    def statement(self) -> str:
        """The line's text, with a numbered step's number but without a bullet's marker."""
        is_numbered = self.text.lstrip()[0].isdigit()
        return text.one_line(self.text) if is_numbered else facts.words(self.text)

    @property
    def key(self) -> tuple[str, str]:
        return self.section, self.text if self.is_code else self.statement


def join(kept: str, other: str) -> str | None:
    """`kept` with whatever only `other` has, or None if they are not duplicates."""
    if text.lines(kept.strip()) == text.lines(other.strip()):
        return kept
    if topic.same_text(kept, other):
        return _join_front_matter(kept, other)
    ours, theirs = list(_rows(kept)), list(_rows(other))
    code = [[row.text for row in rows if row.is_code] for rows in (ours, theirs)]
    if code[0] != code[1] or (places := _matches(ours, theirs)) is None:
        return None
    struck = [facts.struck_lines(side) for side in (kept, other)]
    for rows, untrue in ((ours, struck[1]), (theirs, struck[0])):
        if any(likeness.same(row.statement, line) for line in untrue for row in rows):
            return None
    if not _same_title(kept, other):
        return None
    insert: dict[int, list[str]] = {}
    place = ours[0].at
    for row in theirs:
        match = places.get(row.at)
        place = match.at + 1 if match else place
        if match is None:
            insert.setdefault(place, []).append(row.text)
    history = [row for row in text.lines(other) if topic.is_struck(row) and row not in kept]
    return _join_front_matter(text.extend(text.splice(kept, insert=insert), history), other)


def _matches(ours: list[Row], theirs: list[Row]) -> dict[int, Row] | None:
    """Map their line numbers to our matching rows. None if the topics conflict or differ much."""
    by_key = {row.key: row for row in ours}
    places = {row.at: by_key[row.key] for row in theirs if row.key in by_key}
    taken = {row.key for row in places.values()}
    own = [row for row in ours if row.key not in taken]
    other = [row for row in theirs if row.at not in places]
    if len(own) * len(other) > _MAX_DIFFERING_PAIRS:
        return None
    for row in list(other):
        fits = (
            each
            for each in own
            if likeness.same(each.section, row.section, strict=True)
            and likeness.same(each.statement, row.statement, strict=True)
        )
        if match := next(fits, None):
            places[row.at] = match
            own.remove(match)
            other.remove(row)
        elif any(
            fuzz.token_set_ratio(each.statement, row.statement) >= _CONFLICT_SCORE for each in own
        ):
            return None
    for extra, rows in ((own, ours), (other, theirs)):
        if _size(extra) > _MAX_UNMATCHED_SHARE * _size(rows):
            return None
    if own and other and any(_is_specific(row) for row in (*own, *other)):
        return None
    return places or None


def _size(rows: list[Row]) -> int:
    return sum(len(row.statement) for row in rows)


def _is_specific(row: Row) -> bool:
    gist = likeness.gist(row.statement)
    return bool(gist.exact or gist.negations or text.heading(row.text)[0])


def _rows(content: str) -> Iterator[Row]:
    rows = text.lines(content)
    front_matter, section, is_code, is_first = topic.front_matter_span(rows), "", False, True
    for at, row in enumerate(rows):
        if at in front_matter or not row.strip() or topic.is_struck(row):
            continue
        is_fence = row.lstrip().startswith(("```", "~~~"))
        level, title = (0, "") if is_code else text.heading(row)
        if not (is_first and level):
            yield Row(at, "" if level else section, row, is_code or is_fence)
            section = title if level else section
        is_code ^= is_fence
        is_first = False


def _same_title(kept: str, other: str) -> bool:
    """One title may leave words out, but "Staging" and "Production" are two subjects."""
    one, two = (likeness.gist(topic.parse(side, "").title.casefold()) for side in (kept, other))
    if not one.terms or not two.terms:
        return bool(one.terms) or not two.terms
    nested = one.bag <= two.bag or two.bag <= one.bag
    return nested and one.numbers == two.numbers and one.negations == two.negations


def _join_front_matter(joined: str, other: str) -> str | None:
    """Combine the lists and pins. None if they expire apart, or `other` has any further key."""
    ours, theirs = (topic.parse(side, "") for side in (joined, other))
    if ours.expires != theirs.expires:
        return None
    if not topic.front_matter_span(text.lines(other)):
        return joined
    try:
        bare = text.lines(
            topic.with_keys(topic.without_cues(other), tags=(), pinned=False, paths=())
        )
        keys = (bare[at] for at in topic.front_matter_span(bare)[1:-1])
        if any(row not in text.lines(joined) for row in keys if not row.startswith("title:")):
            return None
        joined = topic.with_cues(joined, cues.topped_up(ours.cues, theirs.cues))
        return topic.with_keys(
            joined,
            tags=(*ours.tags, *theirs.tags),
            pinned=ours.pinned or theirs.pinned,
            paths=list(dict.fromkeys([*ours.paths, *theirs.paths])),
        )
    except InvalidInput:
        return None
