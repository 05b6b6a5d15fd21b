"""Bringing a history that lacks a purge onto one that has it.

No machine is told what was erased. Each old commit is paired with its twin in the purged history,
the difference between the two shows what went, and the commits that have no twin lose the same.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from dulwich.objects import ShaFile, Tree
from rapidfuzz.distance import Prefix

from gitmem.errors import InvalidInput
from gitmem.formats import conversation, names, pointers
from gitmem.formats.merge_lists import align
from gitmem.store import cleaning, message, packs, repository, rewrite, vetting, walk
from gitmem.store.cleaning import MARK, Cleaner, decode
from gitmem.store.history import History
from gitmem.store.lineage import Graph
from gitmem.store.objects import Objects


class Carried(NamedTuple):
    head: str
    cleaner: Cleaner  # what the purge was found to have erased
    notes: list[str]


def carry(graph: Graph, old: str, purged: str) -> Carried:
    """`old` as it would be had the purge covered it. New objects go to `graph.objects`."""
    objects, clean = graph.objects, graph.ancestors(purged)
    waiting = walk.oldest_first(objects, old, clean.__contains__)
    by_identity = {}
    for commit in sorted(clean) if waiting else ():
        data = packs.read(objects, commit)[1]
        by_identity[_identity(data, packs.links(data)[1:])] = commit
    lesson, twins, unpaired = _Lesson(objects), dict[str, str](), []
    for commit in waiting:
        data = packs.read(objects, commit)[1]
        parents = packs.links(data)[1:]
        if found := by_identity.get(_identity(data, [twins.get(p, p) for p in parents])):
            twins[commit] = found
            lesson.compare(data, packs.read(objects, found)[1])
        else:
            unpaired.append(commit)
    for commit in unpaired:
        parents = [twins.get(parent, parent) for parent in graph.parents(commit)]
        twins[commit] = lesson.apply(commit, parents)
    notes = [
        f"Changes to {names.topic_name(path)!r} were dropped, since it was purged."
        for path in sorted(lesson.dropped)
    ]
    return Carried(twins.get(old, old), lesson.cleaner, notes)


def has_returned(graph: Graph, side: set[str], other: set[str]) -> bool:
    """Whether plain Git has merged a purged commit's old self into this side's history."""
    rows = History(graph.objects.root).query("SELECT id, change, op = 'purge' FROM commits")
    purged = graph.ancestors(
        *(commit for commit, _, is_purge in rows if is_purge and commit in other)
    )
    changes = {change for commit, change, _ in rows if commit in purged}
    return any(_change(packs.read(graph.objects, commit)[1]) in changes for commit in side - other)


def _change(commit: bytes) -> str:
    return dict(message.parse(decode(commit.partition(b"\n\n")[2]))[1]).get("Change", "")


def _identity(commit: bytes, parents: list[str]) -> str:
    """What a purge leaves the same."""
    header = decode(commit.partition(b"\n\n")[0])
    people = [row for row in header.split("\n") if row.startswith(("author ", "committer "))]
    return "\n".join([*parents, *people, _change(commit)])


class _Lesson:
    def __init__(self, objects: Objects) -> None:
        self.objects, self.cleaner = objects, Cleaner()
        self.dropped: set[str] = set()
        self._blobs: dict[tuple[str, str], str | None] = {}  # an old path and blob: its twin
        self._seen: dict[str, set[bytes]] = {}  # by folder
        self._gone: dict[str, set[str]] = {}  # path: the blobs of a purged topic there

    def compare(self, old: bytes, new: bytes) -> None:
        """Learn from a commit and its twin."""
        self._trees("", packs.links(old)[0], packs.links(new)[0])
        self._texts(*(decode(commit.partition(b"\n\n")[2]) for commit in (old, new)))

    def apply(self, commit: str, parents: list[str]) -> str:
        """Make a commit's twin: its own changes, cleaned, on top of its first parent's twin."""
        objects, before = self.objects, self.objects.parents(commit)
        changes = objects.changes(before[0] if before else None, commit)
        made: dict[str, str | None] = {}
        for path in sorted(changes, key=names.INDEX.__eq__):
            if path == names.INDEX:
                absent = (p for p in self._gone if not made.get(p, self._file(parents[:1], p)))
                self.cleaner.topics = dict.fromkeys(absent, ())
            if (blob := changes[path][1]) and self._is_purged(before, path, blob):
                self._gone.setdefault(path, set()).add(blob)
                self.dropped.update([path] * (len(before) < 2))
                blob = None
            made[self.cleaner.path(path)] = blob and self._blob(path, blob)
        if repository.MARKER in made and parents:
            # A purge of this side's own does not hold for the twin.
            most = max(parents, key=lambda parent: len(vetting.purges(objects, parent)))
            made[repository.MARKER] = (
                self._file([most], repository.MARKER) or made[repository.MARKER]
            )
        base = objects.commit(parents[0]).tree.decode() if parents else None
        tree = objects.add_tree(base, made) or objects.add(Tree())
        data = rewrite.twin(packs.read(objects, commit)[1], [tree, *parents], self.cleaner)
        return objects.add(ShaFile.from_raw_string(packs.COMMIT, data))

    def _file(self, commits: list[str], path: str) -> str | None:
        entry = vetting.entry_of(self.objects, commits[0], path) if commits else None
        return entry and entry[1]

    def _is_purged(self, parents: list[str], path: str, blob: str) -> bool:
        """A version of a purged topic, moved or edited. A new topic of the same name is not."""
        if not self._gone:
            return False
        gone = self._gone.get(path, set())
        sources = {self._file([parent], path) for parent in parents} - {None}
        if not sources:
            return any(blob in blobs for blobs in self._gone.values())
        return blob in gone or (blob not in sources and not gone.isdisjoint(sources))

    def _blob(self, path: str, blob: str) -> str | None:
        if (path, blob) in self._blobs:
            return self._blobs[path, blob]
        if not self.cleaner.reads(path):
            return blob
        data = self.objects.data(blob)
        clean = self.cleaner.content(self.objects.root.scope, path, data)
        return None if clean is None else blob if clean == data else self.objects.add_blob(clean)

    def _trees(self, folder: str, old: str, new: str | None) -> None:
        before = set(packs.entries(packs.read(self.objects, old)[1]))
        fresh = before - self._seen.setdefault(folder, set())
        if not fresh:
            return
        self._seen[folder] |= fresh
        after = before if new == old else set(packs.entries(self._read(new)))
        added = {name: (mode, blob) for mode, name, blob in map(packs.fields, after - before)}
        # The index last: it repeats only parts of a text.
        changed = sorted(map(packs.fields, fresh - after), key=lambda e: (e[1] == names.INDEX, e))
        for mode, name, blob in changed:
            found = added.get(name if name in added else self._renamed(name, added))
            twin, path = found[1] if found and found[0] == mode else None, folder + name
            if mode == packs.FOLDER:
                self._trees(f"{path}/", blob, twin)
            elif mode != packs.SUBMODULE and path != repository.MARKER:
                self._blobs[path, blob] = twin
                # A conversation goes with its last exchange, but its session may have gone on.
                if twin is None and self.objects.root.scope != "archive":
                    self._gone.setdefault(path, set()).add(blob)
                self._files(path, self._read(blob), self._read(twin))

    def _read(self, name: str | None) -> bytes:
        return packs.read(self.objects, name)[1] if name else b""

    def _renamed(self, name: str, added: dict[str, tuple[bytes, str]]) -> str:
        stem = names.topic_name(name)
        for other in sorted(added, reverse=True):
            if MARK in other and self._explains(stem, names.topic_name(other).rstrip("+")):
                return other
        return ""

    def _files(self, path: str, old: bytes, new: bytes) -> None:
        scope = self.objects.root.scope
        if (self.cleaner.content(scope, path, old) or b"") == new:
            return
        before, after = decode(old), decode(new)
        if scope == "archive":
            ids = [set(map(cleaning.exchange_of, _headings(side))) for side in (before, after)]
            self.cleaner.exchanges |= ids[0] - ids[1]
            with suppress(InvalidInput):
                mine, yours = (_parts(conversation.parse(side)) for side in (before, after))
                for key in mine.keys() & yours.keys():
                    self._texts(mine[key], yours[key])
                return
        if not any(MARK in row for row in set(after.split("\n")) - set(before.split("\n"))):
            return
        if path == names.INDEX:
            # Without the pointers that went whole, which would look like part of a text.
            listed = [pointers.by_path(side).keys() for side in (before, after)]
            gone = [p for p in listed[0] - listed[1] if self.cleaner.path(p) not in listed[1]]
            before = pointers.assign(before, dict.fromkeys(gone))
        self._texts(before, after)

    def _texts(self, old: str, new: str) -> None:
        if MARK not in new or old == new:
            return
        before, after = old.split("\n"), new.split("\n")
        if len(before) == len(after):
            pairs = list(zip(before, after, strict=True))
        elif self._explains(old, new):
            return
        else:
            edges = [(-1, -1), *align(before, after), (len(before), len(after))]
            pairs = [
                ("\n".join(before[i + 1 : stop_i]), "\n".join(after[j + 1 : stop_j]))
                for (i, j), (stop_i, stop_j) in pairwise(edges)
            ]
        for one, other in pairs:
            if MARK in other and one != other:
                self._explains(one, other)

    def _explains(self, old: str, new: str) -> bool:
        """Whether erasing known texts, or some that are learnt here, makes `new` of `old`."""
        if (clean := self.cleaner.text(old)) == new:
            return True
        for guess in [*_guesses(clean, new), *_guesses(old, new)]:
            is_usable = all(map(cleaning.is_erasable, guess))
            if is_usable and Cleaner([*self.cleaner.texts, *guess]).text(old) == new:
                # A cut summary shows only the start of a text, which may be common words.
                for text in (text for text in guess if f"{text}…" not in old):
                    self.cleaner.add_text(text)
                return True
        return False


def _guesses(old: str, new: str) -> Iterator[list[str]]:
    """One text at every new mark; else at each mark whatever lies before the next known piece."""
    if (marks := new.count(MARK) - old.count(MARK)) > 0:
        start = Prefix.similarity(old, new)
        yield [old[start : start + (len(old) - len(new)) // marks + len(MARK)]]
    first, *pieces = new.split(MARK)
    at, found = len(first), []
    for number, piece in enumerate(pieces, 1):
        end = len(old) - len(piece) if number == len(pieces) else old.find(piece, at + 1)
        found.append(old[at:end])
        at = end + len(piece)
    yield [text for text in found if text != MARK]


def _headings(said: str) -> list[str]:
    return [row for row in said.split("\n") if row.startswith("## ")]


def _parts(talk: conversation.Conversation) -> dict[object, str]:
    found: dict[object, str] = {title.at: title.title for title in talk.titles}
    found |= {(each.id, at): said for each in talk.exchanges for at, said in enumerate(each[2:])}
    return found | {"session": talk.session}
