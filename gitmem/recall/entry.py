"""The entry block: how to save, the profile, pinned topics, the indexes and the last days' log."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from gitmem.errors import GitmemError
from gitmem.formats import daily, names, pointers, profile, topic
from gitmem.formats.redact import redact
from gitmem.formats.text import clip, lines, one_line
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.recall import frame, sources
from gitmem.recall.budget import Limit
from gitmem.recall.items import named
from gitmem.recall.state import Receipt, fragments, is_struck_in
from gitmem.search import index

HOW_TO_SAVE = (
    "You have a memory that lasts across sessions. Save a decision, convention or hard-won fix "
    "with memory_write (scope project, or global if it holds everywhere), a lasting fact about "
    "the user with memory_profile, and a note on today's work with memory_daily. Do not save "
    "secrets or what the code already says. Look things up with memory_search and memory_read."
)

MAX_LINES = 200
MAX_CHARS = 40_000
_LINE_CHARS = 1000
_LOG_DAYS = 7
_LOG_FILES = 3
_LOG_ENTRIES = 40


class Piece(NamedTuple):
    """What is shown whole or not at all. Pieces of one `label` stand under it together."""

    time: float
    label: str
    text: str
    receipt: Receipt | None


class Section(NamedTuple):
    """`share` is the part of the room still free that the section may take in the first round."""

    heading: str
    pieces: list[Piece]
    share: float
    max_pieces: int = MAX_LINES
    # One pinned topic that is too long should not keep the older, shorter ones out.
    skips_long: bool = False


def compose(project: Project, limit: Limit | None) -> tuple[str, list[Piece]]:
    """The block, within `limit`, and the pieces it shows. Empty if not even its frame fits."""
    sections = [section for section in _sections(project) if section.pieces]
    shown = [_newest(s, range(len(s.pieces)), Limit(MAX_CHARS), MAX_CHARS)[0] for s in sections]
    text = _render(sections, shown)
    if limit and limit.measure(text) > limit.size:
        shown = _fit(sections, shown, limit)
        text = _render(sections, shown)
        if limit.measure(text) > limit.size:
            text = frame.wrap(HOW_TO_SAVE)
            return (text if limit.measure(text) <= limit.size else ""), []
    return text, [s.pieces[at] for s, kept in zip(sections, shown, strict=True) for at in kept]


def _fit(sections: list[Section], capped: list[list[int]], limit: Limit) -> list[list[int]]:
    """Give each section its share, so that none crowds out the rest; then hand out what is left."""
    shown: list[list[int]] = [[] for _ in sections]
    costs = [0] * len(sections)
    room = limit.size - limit.measure(_render(sections, shown))
    for first_round in (True, False):
        for at, section in enumerate(sections):
            room += costs[at]
            allowed = int(room * section.share) if first_round else room
            shown[at], costs[at] = _newest(section, capped[at], limit, allowed)
            room -= costs[at]
    return shown


def _newest(
    section: Section, among: range | list[int], limit: Limit, room: int
) -> tuple[list[int], int]:
    """The positions of the newest pieces that fit in `room`, in their order, and their size."""
    kept: list[int] = []
    labels = {""}
    used = 0
    for at in sorted(among, key=lambda at: (section.pieces[at].time, at), reverse=True):
        piece = section.pieces[at]
        cost = limit.measure(_piece_text(piece, labelled=piece.label not in labels))
        if used + cost <= room and len(kept) < section.max_pieces:
            kept.append(at)
            labels.add(piece.label)
            used += cost
        elif not section.skips_long:
            break
    return sorted(kept), used


def _piece_text(piece: Piece, *, labelled: bool) -> str:
    return (f"\n### {piece.label}" if labelled else "") + f"\n{frame.quote(piece.text)}"


def _render(sections: list[Section], shown: list[list[int]]) -> str:
    text = HOW_TO_SAVE
    for section, kept in zip(sections, shown, strict=True):
        text += f"\n\n## {section.heading}"
        labels = {""}
        for piece in (section.pieces[at] for at in kept):
            text += _piece_text(piece, labelled=piece.label not in labels)
            labels.add(piece.label)
        if left_out := len(section.pieces) - len(kept):
            text += f"\n({left_out} more left out; memory_search and memory_read reach them)"
    return frame.wrap(text)


def _sections(project: Project) -> list[Section]:
    """The sections, most useful first."""
    roots = project.roots("both")
    pinned: list[Piece] = []
    log: list[Piece] = []
    indexes = []
    for root in reversed(roots):
        files = {path: status.st_mtime for path, status in root.scan().items()}
        listed = {entry.path: entry for entry in index.topics(root, patient=False)} if files else {}
        # The index knows Git's times; a file's own serves while the index is behind.
        times = {
            path: listed[path].time if path in listed else modified
            for path, modified in sorted(files.items())
            if names.kind(path) == "topic"
        }
        for path, changed in times.items():
            if path not in listed or listed[path].pinned:
                pinned += _pinned(project, root, path, changed, known=path in listed)
        derived = {
            path: pointers.Pointer(listed[path].title, path, listed[path].description)
            for path in times
            if path in listed
        }
        pieces = list(_index(project, root, times, derived))
        indexes.append(Section(f"Index of {root.scope} topics", pieces, 0.6))
        log += _log(project, root, sorted(files))
    return [
        Section("Profile of the user", list(_profile(project, project.root("global"))), 0.3),
        Section("Pinned topics", pinned, 0.7, skips_long=True),
        *indexes,
        Section("Daily log", sorted(log, key=lambda piece: piece.label), 1.0, _LOG_ENTRIES),
    ]


def _profile(project: Project, root: Root) -> Iterator[Piece]:
    text = topic.standing(sources.read(project, root, names.PROFILE) or "")
    for section, bullets in profile.parse(text).sections.items():
        # Bullets are added at the end, so the distance from it stands for their age.
        for age, bullet in enumerate(bullets, -len(bullets)):
            said = clip(bullet, _LINE_CHARS)
            receipt = Receipt(root.scope, "profile", names.PROFILE, lines=fragments(said))
            yield Piece(age, one_line(section), f"- {said}", receipt)


def _pinned(project: Project, root: Root, path: str, changed: float, *, known: bool) -> list[Piece]:
    text = topic.standing(sources.read(project, root, path) or "")
    # Parsing loads YAML, so it is left to the index wherever that has seen the file.
    if not known and not ("pinned" in text.lower() and topic.parse(text, path).pinned):
        return []
    rows = lines(text)
    header = topic.header_span(rows)
    body = "\n".join([*rows[: header.start], *rows[header.stop :]]).strip()
    name = named(names.topic_name(path))
    receipt = Receipt(root.scope, "topic", path, lines=fragments(body))
    return [Piece(changed, f"{root.scope} topic {name}", body, receipt)] if body else []


def _index(
    project: Project, root: Root, times: dict[str, float], derived: dict[str, pointers.Pointer]
) -> Iterator[Piece]:
    """The index as people wrote it, less stale and doubled pointers, plus topics it misses."""
    rows = lines(topic.standing(sources.read(project, root, names.INDEX) or ""))
    paths = {names.fold(path): path for path in times}
    parsed = [pointers.parse_line(row) for row in rows]
    targets = [pointer and paths.get(names.fold(pointer.path)) for pointer in parsed]
    last = {path: at for at, path in enumerate(targets)}
    newest = set(sorted(times, key=times.__getitem__)[-2 * MAX_LINES :])
    for at, (row, pointer, path) in enumerate(zip(rows, parsed, targets, strict=True)):
        said = clip(row.rstrip(), _LINE_CHARS)
        if not pointer:
            if said and said != pointers.HEADING:
                yield Piece(0.0, "", said, None)
        elif path and last[path] == at:
            if path in newest and _repeats_struck(root, path, pointer.summary):
                del last[path]
            else:
                receipt = Receipt(root.scope, "pointer", path, lines=fragments(said))
                yield Piece(times[path], "", said, receipt)
    for path, pointer in derived.items():
        if path not in last:
            said = redact(pointers.render(pointer)).text
            yield Piece(times[path], "", said, Receipt(root.scope, "pointer", path))


def _repeats_struck(root: Root, path: str, summary: str) -> bool:
    with suppress(GitmemError):
        return is_struck_in(summary, root.read(path) or "")
    return False


def _log(project: Project, root: Root, paths: list[str]) -> Iterator[Piece]:
    since = time.strftime("%Y-%m-%d", time.localtime(time.time() - _LOG_DAYS * 86400))
    days = [path for path in paths if names.kind(path) == "daily" and path >= since]
    for path in days[-_LOG_FILES:]:
        for said in daily.entries(topic.standing(sources.read(project, root, path) or "")):
            said = clip(said, _LINE_CHARS)
            receipt = Receipt(root.scope, "daily", path, lines=fragments(said))
            yield Piece(0.0, names.topic_name(path), f"- {said}", receipt)
