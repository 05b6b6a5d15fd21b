"""The entry block's sections, and what each of them keeps when there is not room for all."""

from collections.abc import Sequence

from gitmem.quick_typing import NamedTuple
from gitmem.recall import frame
from gitmem.recall.budget import Limit
from gitmem.recall.state import Receipt

MAX_LINES = 200
MAX_CHARS = 40_000
# The most of a section's room that goes to the names of the topics that it leaves out.
_NAMES_SHARE = 0.4
_MAX_NAMES_SIZE = 4000
_NAMES_START = "By name only: "


class Piece(NamedTuple):
    """What is shown whole or not at all. Pieces of one `label` stand under it together."""

    time: float
    label: str
    text: str
    receipt: Receipt | None
    name: str = ""  # the topic's, to list if the piece is left out
    weight: int = 0  # a heavier piece is kept before a newer one


class Section(NamedTuple):
    """`share` is the part of the room still free that the section may take in the first round."""

    heading: str
    pieces: list[Piece]
    share: float
    max_pieces: int = MAX_LINES
    # One pinned topic that is too long should not keep the older, shorter ones out.
    skips_long: bool = False


class Choice(NamedTuple):
    """The pieces that a section shows, the topics that it only names, and the size of both."""

    pieces: Sequence[Piece] = ()
    names: Sequence[str] = ()
    size: int = 0


def choose(sections: list[Section], limit: Limit | None) -> list[Choice]:
    """What each section shows, so that `render` stays within `limit` if the headings do."""
    if limit is None:
        return [_best(section, Limit(MAX_CHARS), MAX_CHARS) for section in sections]
    if sum(len(piece.text) for section in sections for piece in section.pieces) <= limit.size:
        chosen = choose(sections, None)
        if limit.measure(render(sections, chosen)) <= limit.size:
            return chosen
    chosen = [Choice() for _ in sections]
    room = max(limit.size - limit.measure(render(sections, chosen)), 0)
    # Each section first gets its share, so that none is crowded out. A second round uses the rest.
    for first_round in (True, False):
        for at, section in enumerate(sections):
            room += chosen[at].size
            allowed = int(room * section.share) if first_round else room
            chosen[at] = _best(section, limit, min(allowed, MAX_CHARS))
            room -= chosen[at].size
    return chosen


def render(sections: list[Section], chosen: list[Choice]) -> str:
    """The sections' text, each after a blank line."""
    text = ""
    for section, choice in zip(sections, chosen, strict=True):
        text += f"\n\n## {section.heading}"
        labels = {""}
        for piece in choice.pieces:
            text += _piece_text(piece, labelled=piece.label not in labels)
            labels.add(piece.label)
        if choice.names:
            text += f"\n> {_NAMES_START}{', '.join(choice.names)}"
        if left_out := len(section.pieces) - len(choice.pieces):
            text += f"\n({left_out} more left out; memory_search and memory_read reach them)"
    return text


def _best(section: Section, limit: Limit, room: int) -> Choice:
    """The heaviest and newest pieces that fit in `room`, in their order, and names for the rest."""
    pieces = section.pieces
    order = sorted(
        range(len(pieces)), key=lambda at: (pieces[at].weight, pieces[at].time, at), reverse=True
    )
    kept, size = _fitting(section, order, limit, room)
    names: list[str] = []
    names_size = 0
    for_names = min(int(room * _NAMES_SHARE), _MAX_NAMES_SIZE)
    # Making room for names leaves more pieces out, whose names need room in turn.
    while len(kept) < len(pieces):
        rest = (pieces[at].name for at in order if at not in kept)
        allowed = min(max(for_names, room - size), _MAX_NAMES_SIZE)
        names, names_size = _names([*filter(None, rest)], limit, allowed)
        if size + names_size <= room:
            break
        kept, size = _fitting(section, order, limit, room - names_size)
    return Choice([pieces[at] for at in sorted(kept)], names, size + names_size)


def _fitting(section: Section, order: list[int], limit: Limit, room: int) -> tuple[set[int], int]:
    """The positions of the first pieces that fit in `room`, and their size."""
    kept: set[int] = set()
    labels = {""}
    size = 0
    for at in order:
        piece = section.pieces[at]
        cost = limit.measure(_piece_text(piece, labelled=piece.label not in labels))
        if size + cost <= room and len(kept) < section.max_pieces:
            kept.add(at)
            labels.add(piece.label)
            size += cost
        elif not section.skips_long:
            break
    return kept, size


def _names(names: list[str], limit: Limit, room: int) -> tuple[list[str], int]:
    """The first names whose line fits in `room`, and its size."""
    size, count = len(f"\n> {_NAMES_START}") - len(", "), 0
    for name in names:
        if size + (cost := limit.measure(f", {name}")) > room:
            break
        size, count = size + cost, count + 1
    return names[:count], size if count else 0


def _piece_text(piece: Piece, *, labelled: bool) -> str:
    return (f"\n### {piece.label}" if labelled else "") + f"\n{frame.quote(piece.text)}"
