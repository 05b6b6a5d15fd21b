"""The one three-way merge, which sync and revert share. docs/sync.md gives its rules."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from gitmem.errors import InvalidInput
from gitmem.formats import conversation, front_matter, names, parts, pointers, profile
from gitmem.formats.merge import entries
from gitmem.formats.merge.lists import Mode, Overlapping, pick
from gitmem.formats.merge.renames import Renames
from gitmem.formats.merge.topics import merge_topic, without_removed
from gitmem.formats.names import INDEX
from gitmem.formats.text import heading, lines
from gitmem.formats.topic import same_text, without_cues

Side = Callable[[str], str | None]


@dataclass(frozen=True)
class Overlap:
    """The current lines of a file that prevent a revert."""

    path: str
    lines: list[str]


@dataclass(frozen=True)
class Merged:
    """What to change in ours (None deletes).

    Only a revert that prefers no side has overlaps, and then it has no files.
    """

    files: dict[str, str | None] = field(default_factory=dict)
    overlaps: list[Overlap] = field(default_factory=list)


def merge(
    paths: Iterable[str],
    base: Side,
    ours: Side,
    theirs: Side,
    *,
    conversations: bool,
    reverting: bool = False,
    prefer: Literal["ours", "theirs"] | None = None,
    ours_paths: Iterable[str] = (),
    moved: bool = False,
    now: float | None = None,
) -> Merged:
    """Apply to `ours` the changes from `base` to `theirs` at `paths`.

    To revert a commit, base is the commit and theirs is its parent; `moved` says that it was a
    move, perhaps from another root, and `now` dates the profile. `ours_paths` lists all of ours,
    to find what it moved and the names that clash with incoming ones. `conversations` says that
    the root holds conversations, not notes.
    """
    mode = Mode(reverting, prefer)
    merger = _Merger(cache(base), cache(ours), cache(theirs), conversations, mode, now)
    changed = sorted(set(paths))
    existing = {*ours_paths, *changed}
    if reverting and not conversations:
        merger.undo_moves(changed, moved)
    elif not conversations:
        merger.follow_moves(changed, existing)
    for path in changed:
        if path not in merger.files:
            merger.merge_path(path, merger.base(path), merger.ours(path), merger.theirs(path))
    merger.resolve_clashes(changed, existing)
    if merger.overlaps:
        return Merged(overlaps=merger.overlaps)
    if not conversations:
        merger.merge_pointers(set(changed))
    elif not reverting:
        merger.drop_repeats(set(changed), existing)
    merger.write_copies()
    files = {path: text for path, text in sorted(merger.files.items()) if text != merger.ours(path)}
    return Merged(files)


def merge_file(
    path: str, base: str | None, ours: str | None, theirs: str | None, *, conversations: bool
) -> str | None:
    """One file's texts merged by its rule: "" if it is deleted, None on an overlap."""
    try:
        return _merge_texts(_kind(path, conversations), base, ours, theirs, Mode(), None) or ""
    except Overlapping:
        return None


@dataclass
class _Merger:
    base: Side
    ours: Side
    theirs: Side
    conversations: bool
    mode: Mode
    now: float | None
    files: dict[str, str | None] = field(default_factory=dict)
    overlaps: list[Overlap] = field(default_factory=list)
    # The path and text of each version that becomes a conflict copy.
    displaced: list[tuple[str, str]] = field(default_factory=list)
    # Topics that the merge itself moved or removed, whose pointers must follow.
    relocated: set[str] = field(default_factory=set)

    def result(self, path: str) -> str | None:
        return self.files[path] if path in self.files else self.ours(path)

    def merge_path(self, path: str, base: str | None, ours: str | None, theirs: str | None) -> None:
        kind = _kind(path, self.conversations)
        try:
            self.files[path] = _merge_texts(kind, base, ours, theirs, self.mode, self.now)
        except Overlapping as overlap:
            if self.mode.prefer:
                self.files[path] = self.mode.preferred(ours, theirs)
            elif self.mode.reverting:
                self.overlaps.append(Overlap(path, overlap.lines))
            elif ours is None or theirs is None:
                self.files[path] = None
                self.displaced.append((path, ours or theirs or ""))
            else:
                # The version that still parses keeps the path, so that capture can continue.
                stays, goes = sorted(
                    (ours, theirs),
                    key=lambda text: (_is_unreadable(kind, text), names.blob_id(text)),
                )
                self.files[path] = without_removed(base, stays, goes) if kind == "topic" else stays
                self.displaced.append((path, goes))

    def follow_moves(self, paths: list[str], existing: set[str]) -> None:
        """Merge a topic that both sides touched, and one or both renamed, under its new name."""
        sides = self.ours, self.theirs
        topics = [path for path in sorted(existing) if names.kind(path) == "topic"]
        renames = [Renames(self.base, side, topics) for side in sides]
        for source in paths:
            then = self.base(source)
            if not then or names.kind(source) != "topic" or self.ours(source) == then:
                continue
            places = [each.new_path(source) for each in renames]
            targets = set(places) - {source}
            if not targets or not targets.isdisjoint(self.files):
                continue
            at = list(zip(sides, places, strict=True))
            if any(side(path) is not None for side, place in at for path in targets - {place}):
                continue  # the other side has another topic of that name
            reused = [side(source) if place != source else None for side, place in at]
            self.files |= dict.fromkeys(targets)
            self.merge_path(source, None, *reused)
            self.merge_path(min(targets), then, *(side(place) for side, place in at))
            self.relocated |= {source, *targets}

    def undo_moves(self, paths: list[str], moved: bool) -> None:
        """Move a topic back with its later edits, or report an overlap and change neither path."""
        topics = [path for path in paths if names.kind(path) == "topic"]
        sources = {self.theirs(path): path for path in topics if self.base(path) is None}
        for target in topics:
            then, text = self.base(target), self.ours(target)
            if then is None or self.theirs(target) is not None:
                continue
            source = sources.pop(then, None)
            is_free = source is not None and self.ours(source) is None
            if source and is_free and text is not None:
                self.files |= {source: text, target: None}
                if text != then:
                    self.relocated |= {source, target}
            elif self.mode.prefer:
                continue
            elif source and not is_free and not same_text(self.ours(source), then):
                self.overlaps.append(Overlap(source, _differing(then, self.ours(source))))
                self.files[source] = self.files[target] = None
            elif (is_free or (moved and not source)) and not same_text(text, then):
                self.overlaps.append(Overlap(target, _differing(then, text)))
                self.files[target] = None

    def resolve_clashes(self, paths: list[str], existing: set[str]) -> None:
        """Where two paths cannot coexist on some file system, make one a conflict copy."""
        incoming = [p for p in paths if self.result(p) is not None and self.ours(p) is None]
        if not incoming:
            return
        by_name: dict[str, list[str]] = {}
        by_folder: dict[str, list[str]] = {}
        for path in sorted(existing.difference(incoming)):
            by_name.setdefault(names.fold(path), []).append(path)
            for folder in _folders(path):
                by_folder.setdefault(folder, []).append(path)
        for path in incoming:
            rivals = by_name.get(names.fold(path), []) + by_folder.get(names.fold(path), [])
            rivals += [rival for folder in _folders(path) for rival in by_name.get(folder, [])]
            for rival in rivals:
                both = None not in (self.result(path), self.result(rival))
                if both and self.theirs(rival) is None:
                    self._resolve_clash(rival, path)

    def _resolve_clash(self, mine: str, yours: str) -> None:
        texts = {path: self.result(path) or "" for path in (mine, yours)}
        if self.mode.reverting and not self.mode.prefer:
            self.overlaps.append(Overlap(mine, [f"(its name clashes with {yours})"]))
            return
        if names.fold(mine) != names.fold(yours):
            # The folder stays, since it may hold many files.
            stays = goes = min(texts, key=lambda path: path.count("/"))
        elif self.mode.prefer:
            stays, goes = self.mode.preferred((mine, yours), (yours, mine))
        else:
            stays, goes = sorted(
                texts, key=lambda p: (names.kind(p) == "topic", names.blob_id(texts[p]), p)
            )
        if stays == goes or not same_text(texts[stays], texts[goes]):
            self.displaced.append((stays, texts[goes]))
        self.files[goes] = None
        self.relocated |= {stays, goes}

    def drop_repeats(self, changed: set[str], existing: set[str]) -> None:
        """Keep an exchange once, if the sides added it to different parts of its conversation."""
        for paths in parts.grouped(existing).values():
            by_theirs = len(paths) > 1 and not changed.isdisjoint(paths)
            if by_theirs and any(self.ours(path) != self.base(path) for path in paths):
                texts = {path: text for path in paths if (text := self.result(path))}
                self.files |= entries.without_repeats(texts, self.mode)

    def merge_pointers(self, paths: set[str]) -> None:
        """Merge the pointer of each topic whose file or pointer both sides changed."""
        sides = (self.base, self.ours, self.theirs)
        old, mine, yours = listed = [pointers.by_path(side(INDEX)) for side in sides]
        repointed = {
            p for side in (mine, yours) for p in {*old, *side} if old.get(p) != side.get(p)
        }
        index = self.result(INDEX)
        settled: dict[str, str | None] = {}
        for path in {*paths, *repointed, *self.relocated}:
            if names.kind(path) != "topic":
                continue
            found = [side.get(path) for side in listed]
            by_theirs = path in paths or found[0] != found[2]
            by_ours = by_theirs and (found[0] != found[1] or self.base(path) != self.ours(path))
            if by_ours or path in self.relocated:
                settled[path] = self._pointer(path, found[0], found[1], found[2])
        if settled and (index is not None or any(settled.values())):
            index = self.files[INDEX] = pointers.assign(index, settled)
        deleted = self.base(INDEX) is not None and None in (self.ours(INDEX), self.theirs(INDEX))
        if deleted and _is_blank("index", index or ""):
            self.files[INDEX] = None

    def _pointer(
        self, path: str, base: str | None, ours: str | None, theirs: str | None
    ) -> str | None:
        text, mine, yours = self.result(path), self.ours(path), self.theirs(path)
        if text is None:
            return None
        if self.mode.reverting:
            line, source = (theirs, yours) if ours == base or mine is None else (ours, mine)
            if line is None or source is None:
                is_listed = text != source and (ours or theirs)
                return pointers.derive(path, text) if is_listed else None
            return pointers.refresh(line, source, text)
        if mine is None or yours is None:
            line, source = (theirs, yours) if mine is None else (ours, mine)
            return line and pointers.refresh(line, source or text, text)
        if self.mode.prefer:
            return pick(base, ours, theirs, self.mode.preferred)
        if ours and theirs and any(owner == path for owner, _ in self.displaced):
            line, source = (theirs, yours) if (path, mine) in self.displaced else (ours, mine)
            return pointers.refresh(line, source, text)
        return pick(base, ours, theirs, lambda *both: min(filter(None, both)))

    def write_copies(self) -> None:
        for path, text in sorted(self.displaced):
            copy = names.conflict_path(path, text)
            # An earlier copy of the same version may have been edited since.
            while self.result(copy) not in (None, text):
                text += "\n"
                copy = names.conflict_path(path, text)
            self.files[copy] = text


def _merge_texts(
    kind: str, base: str | None, ours: str | None, theirs: str | None, mode: Mode, now: float | None
) -> str | None:
    if theirs in (base, ours):
        return ours
    if kind == "profile" and (mode.reverting or ours != base):
        text = entries.merge_profile(base, ours, theirs, mode, now)
        return None if ours is None and mode.reverting and _is_blank(kind, text) else text
    if ours == base:
        return theirs
    if kind == "index":
        return entries.merge_index(base, ours, theirs, mode)
    if kind == "daily":
        text = entries.merge_daily(base, ours, theirs, mode)
    elif kind == "conversation":
        text = entries.merge_conversation(base, ours, theirs, mode)
    elif None in (ours, theirs) and same_text(base, ours or theirs):
        return None  # new cues are no reason to keep a topic that the other side removed
    else:
        _check_forgotten(base, ours, theirs, mode)
        text = merge_topic(base, ours, theirs, mode)
    emptied = ours is None or theirs is None or (mode.reverting and not _is_blank(kind, theirs))
    return None if emptied and _is_blank(kind, text) else text


def _check_forgotten(base: str | None, ours: str | None, theirs: str | None, mode: Mode) -> None:
    """An edit of a topic that the other side forgot must not bring it back under its name."""
    if base is None or (ours is not None and (theirs is not None or mode.reverting)):
        return
    before, edited = (lines(without_cues(text)) for text in (base, theirs or ours or ""))
    if mode.reverting:
        known = set(before)
        if returning := [row for row in edited if row.strip() and row not in known]:
            raise Overlapping(returning)
    elif edited != before:
        raise Overlapping(edited)


def _kind(path: str, conversations: bool) -> str:
    kind = names.kind(path)
    return "conversation" if conversations and kind != "conflict" else kind


def _is_blank(kind: str, text: str) -> bool:
    """Whether a file has no content of its own."""
    rows = [row for row in lines(text) if row.strip()]
    if kind == "conversation":
        return not any(row.startswith("## ") for row in rows)
    if kind == "profile":
        return not any(profile.parse(text).sections.values())
    if kind in ("index", "daily"):
        return len(rows) <= 1 and all(heading(row)[0] for row in rows)
    rows = [row for row in lines(without_cues(text)) if row.strip()]
    marks = rows[:1] == rows[-1:] == ["---"]
    return not rows or (
        marks and all(front_matter.key_of(r) in ("tags", "pinned") for r in rows[1:-1])
    )


def _is_unreadable(kind: str, text: str) -> bool:
    try:
        if kind == "conversation":
            conversation.parse(text)
    except InvalidInput:
        return True
    return False


def _differing(then: str, now: str | None) -> list[str]:
    """The lines that were added since, else those that were removed."""
    old, new = lines(then), lines(now or "")
    differing = {row for row in set(old) ^ set(new) if row.strip()}
    return [row for row in new if row in differing] or [row for row in old if row in differing]


def _folders(path: str) -> list[str]:
    parts = names.fold(path).split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]
