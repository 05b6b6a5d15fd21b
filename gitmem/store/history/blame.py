"""Which commit wrote each line of a file, through merges, moves and reverts."""

import heapq
from dataclasses import dataclass
from itertools import dropwhile

from rapidfuzz.distance import Indel

from gitmem.errors import NotFound
from gitmem.formats import names, text
from gitmem.formats.alignment import align
from gitmem.formats.redact import redact
from gitmem.home import disk
from gitmem.home.roots import Root
from gitmem.store.git import objects
from gitmem.store.history.cache import Commit, History
from gitmem.store.history.renames import past

# For each line whose commit is not yet known: its position in one version, and in today's file.
Places = list[tuple[int, int]]


@dataclass(frozen=True)
class Line:
    """`commit` is None for a line not yet committed; `exchange` is an extracted line's source."""

    number: int
    text: str
    commit: Commit | None
    exchange: str = ""


def blame(root: Root, path: str, others: tuple[Root, ...] = ()) -> list[Line]:
    """Each current line with its commit. A moved topic is followed into the `others` roots."""
    path = names.existing(path, root.scan()) or path
    on_disk = root.read(path)
    if on_disk is None:
        raise NotFound(f"There is no {path} in {root.scope} memory.", "Run `gitmem list`.")
    rows = text.lines(redact(on_disk).text)
    found = _trace(root, root.head(), path, rows, [(at, at) for at in range(len(rows))], others)
    return [Line(at + 1, row, *found.get(at, (None, ""))) for at, row in enumerate(rows)]


def _trace(
    root: Root,
    start: str | None,
    path: str,
    rows: list[str],
    places: Places,
    others: tuple[Root, ...],
) -> dict[int, tuple[Commit, str]]:
    """Pass lines from each commit to its parents. The commit wrote those that no parent has."""
    if start is None:
        return {}
    history = History(root)
    found: dict[int, tuple[Commit, str]] = {}
    commits = {commit.id: commit for commit in history.log()}
    order = {commit: at for at, commit in enumerate(commits)}
    with objects.opened(root) as store:
        first = _rows(store, start, path)
        waiting = {(start, path): (first, _split(places, rows, first)[0])}
        heap = [(order[start], start, path)]

        def pass_to(parent: str, name: str, older: list[str], passed: Places) -> None:
            if passed and (parent, name) not in waiting:
                heapq.heappush(heap, (order[parent], parent, name))
                waiting[parent, name] = (older, passed)
            elif passed:
                waiting[parent, name][1].extend(passed)

        while heap:
            _, commit_id, path = heapq.heappop(heap)
            commit, (rows, places) = commits[commit_id], waiting.pop((commit_id, path))
            if len(commit.parents) == 1 and path not in commit.paths:
                pass_to(commit.parents[0], path, rows, places)
                continue
            sides = [(parent, *_before(store, commit, parent, path)) for parent in commit.parents]
            # As in Git, a parent with identical text takes all the lines.
            for parent, name, older in sorted(sides, key=lambda side: side[2] != rows):
                passed, places = _split(places, rows, older)
                pass_to(parent, name, older, passed)
            for source in _brought_back_from(history, commit) if places else ():
                if order[source] > order[commit_id]:
                    older = _rows(store, source, path)
                    passed, places = _split(places, rows, older)
                    pass_to(source, path, older, passed)
            if places and commit.op == "move":
                found |= _moved_in(commit, rows, places, root, others)
            if places and commit.op == "restore":
                found |= _restored(commit, path, rows, places, root, others)
            sources = {(key, name): exchange for exchange, key, name in history.sources(commit_id)}
            for at, number in places:
                line = text.one_line(text.bullet(rows[at]) or "") if path == names.PROFILE else None
                found.setdefault(
                    number, (commit, sources.get((disk.key(line or rows[at]), path), ""))
                )
    return found


def _brought_back_from(history: History, commit: Commit) -> list[str]:
    """The commits whose text a revert brings back. Such lines keep their blame."""
    undone = (each for change in commit.reverts for each in history.log(change=change))
    return [each.parents[0] for each in undone if each.parents]


def _restored(
    commit: Commit, path: str, rows: list[str], places: Places, root: Root, others: tuple[Root, ...]
) -> dict[int, tuple[Commit, str]]:
    """Restored lines keep the blame that they had, under whatever name the topic had then."""
    steps = past([root, *others], root, [path]).get(path, ())
    edits = dropwhile(lambda edit: edit.commit != commit.id, (edit for edit, _ in steps))
    restored = next(edits, None)
    for edit in edits:
        if restored and edit.new == restored.new:
            return _trace(edit.root, edit.commit, edit.path, rows, places, (root, *others))
    return {}


def _moved_in(
    commit: Commit, rows: list[str], places: Places, root: Root, others: tuple[Root, ...]
) -> dict[int, tuple[Commit, str]]:
    rest = tuple(other for other in others if other != root)
    for other in rest:
        for left in History(other).log(change=commit.change):
            path = next((path for path in left.paths if names.kind(path) == "topic"), None)
            with objects.opened(other) as store:
                # The topic's earlier history is in the root from which the move deleted it.
                if path is None or store.blob(left.id, path):
                    continue
            return _trace(other, left.parents[0], path, rows, places, (*rest, root))
    return {}


def _before(
    store: objects.Objects, commit: Commit, parent: str, path: str
) -> tuple[str, list[str]]:
    """The file's name and lines in a parent. If it is new, it may be another one renamed."""
    if store.blob(parent, path):
        return path, _rows(store, parent, path)
    rows = _rows(store, commit.id, path)
    gone = [name for name, (_, new) in store.changes(parent, commit.id).items() if new is None]
    candidates = [(name, _rows(store, parent, name)) for name in gone if name.endswith(".md")]
    similarity = {name: Indel.normalized_similarity(older, rows) for name, older in candidates}
    best = max(candidates, key=lambda each: similarity[each[0]], default=None)
    return best if best and similarity[best[0]] >= 0.5 else (path, [])


def _rows(store: objects.Objects, commit: str, path: str) -> list[str]:
    return text.lines(store.lenient_text(store.blob(commit, path)))


def _split(places: Places, rows: list[str], older: list[str]) -> tuple[Places, Places]:
    """The lines that `older` has too, with their position there, and those that it lacks."""
    if rows == older or not places:
        return places, []
    was = {new: old for old, new in align(older, rows)}
    passed = [(was[at], number) for at, number in places if at in was]
    return passed, [(at, number) for at, number in places if at not in was]
