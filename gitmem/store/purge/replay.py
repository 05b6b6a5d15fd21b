"""Bringing a history that lacks a purge onto one that has it.

No machine is told what was erased. Each old commit is paired with its twin in the purged history,
the difference between the two shows what went, and the commits that have no twin lose the same.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise

from dulwich.objects import ShaFile, Tree
from rapidfuzz.distance import Prefix

from gitmem.errors import InvalidInput, StoreError
from gitmem.formats import conversation, names, pointers, topic
from gitmem.formats.merge.lists import align
from gitmem.formats.text import lines
from gitmem.store.git import packs, refs, repository
from gitmem.store.git.lineage import Graph
from gitmem.store.git.objects import Objects
from gitmem.store.history import walk
from gitmem.store.purge import pairing, rewrite
from gitmem.store.purge.purged_topics import PurgedTopics
from gitmem.store.purge.purger import MARK, Purger, decode, exchange_of, is_erasable
from gitmem.store.purge.resemblance import is_topic, words_of
from gitmem.store.sync import validation
from gitmem.store.write.transaction import listing


def remote_onto_purged(graph: Graph, tip: str, purged: str, shared: str) -> "Replay":
    """For a remote that lacks this root's purge. `shared` is what it had at the last sync."""
    history = graph.ancestors(tip)
    covered = pairing.rewritten_here(graph.objects.root, history)
    if shared in history:
        covered |= _ancestors(graph, [shared], lacking=purged)
    return Replay(graph, tip, purged, covered, ())


def root_onto_purged(graph: Graph, old: str, purged: str, shared: str) -> "Replay":
    """For a root that takes a purge. Commits that are off its branch show what went, too."""
    root = graph.objects.root
    covered = _ancestors(graph, [shared, *refs.once_on_remote(root)], lacking=purged)
    tips = [*refs.own(root).values(), *refs.stashes(root), *refs.once_checked_out(root)]
    return Replay(graph, old, purged, covered, covered | _ancestors(graph, tips))


def has_old_commits(graph: Graph, head: str, shared: str) -> bool:
    """Whether the root took a purge with plain Git, which deletes nothing."""
    history = graph.ancestors(head)
    tips = {shared, *refs.once_checked_out(graph.objects.root)} - history
    return pairing.has_old_self(graph, _ancestors(graph, tips) - history, history)


def _ancestors(graph: Graph, tips: Iterable[str], lacking: str | None = None) -> set[str]:
    """Of the tips that Git still has; with `lacking`, of those without that history's purges."""
    objects, found = graph.objects, set[str]()
    purges = validation.purges(objects, lacking)
    for tip in filter(None, dict.fromkeys(tips)):
        with suppress(StoreError):
            commit = None if tip in found else refs.commit_of(objects, tip)
            if commit and (lacking is None or purges - validation.purges(objects, commit)):
                found |= graph.ancestors(commit)
    return found


class Replay:
    """History as it would be had the purge covered it. New objects go to `graph.objects`."""

    def __init__(
        self, graph: Graph, old: str, purged: str, covered: set[str], others: Iterable[str]
    ) -> None:
        self.graph, self.objects = graph, graph.objects
        self._clean = graph.ancestors(purged)
        waiting: list[str] = []
        seen = set(self._clean)
        for tip in [old, *sorted(others)]:
            waiting += (commits := walk.oldest_first(self.objects, tip, seen.__contains__))
            seen.update(commits)
        own_purges = validation.purges(self.objects, old) - validation.purges(self.objects, purged)
        self._twins, self._doubtful = pairing.pair(
            graph, waiting, self._clean, covered, both_purged=bool(own_purges)
        )
        self._purge = _InferredPurge(self.objects)
        self.purger, self.topics = self._purge.purger, self._purge.topics
        for commit in filter(self._twins.__contains__, waiting):
            self._purge.compare(*(self._read(each) for each in (commit, self._twins[commit])))
        self._unsure: set[str] = set()
        self.head = self.twin(old)

    def twin(self, tip: str) -> str:
        """Of a commit, or of a tag."""
        kind, data = packs.read(self.objects, tip)
        if kind == packs.TAG:
            data = rewrite.twin(data, [self.twin(packs.links(data)[0])], self.purger)
            return self.objects.add(ShaFile.from_raw_string(kind, data))
        commits = walk.oldest_first(
            self.objects, tip, lambda commit: commit in self._clean or commit in self._twins
        )
        known, notes = -1, self.topics.notes
        # A later commit can show that an earlier one held a purged topic.
        while known != (known := self.topics.count()):
            self.topics.notes = dict(notes)
            for commit in commits:
                self._twins[commit] = self._replay(commit, tip)
        for commit in self._doubtful.intersection(commits):
            if self._twins[commit] not in self._clean:
                changes = self.objects.changes(self._first_parent(commit), commit)
                self._unsure.update(changes or ["a commit's message"])
        return self._twins.get(tip, tip)

    def notes(self) -> list[str]:
        """What the user has to be told."""
        found = [note for _, note in sorted(self.topics.notes.items())]
        if self._unsure:
            which = listing(sorted(map(names.topic_name, self._unsure)), 8)
            found.append(
                f"Could not tell whether a purge covered a plain Git commit to {which}, so it "
                "was kept. If it holds what was purged, run `gitmem purge` again."
            )
        return list(map(self.purger.text, found))

    def _replay(self, commit: str, tip: str) -> str:
        """A commit's own changes, cleaned, on top of its first parent's twin."""
        objects, topics, data = self.objects, self.topics, self._read(commit)
        parents = [self._twins.get(parent, parent) for parent in objects.parents(commit)]
        changes = topics.changes(commit, tip)
        found = (topics.file(parent, path) for parent in parents for path in changes)
        had = list(filter(None, found)) if topics.lines or topics.cues else []
        made: dict[str, str | None] = {}
        for path in sorted(changes, key=names.INDEX.__eq__):
            if (blob := changes[path]) and path == names.INDEX:
                blob = self._index(blob, made, "".join(parents[:1]))
            made[self.purger.path(path)] = blob and self._purge.blob(path, blob, had)
        if repository.MARKER in made and parents:
            # A purge of this side's own does not hold for the twin.
            most = max(parents, key=lambda parent: len(validation.purges(objects, parent)))
            marker = topics.file(most, repository.MARKER)
            made[repository.MARKER] = marker or made[repository.MARKER]
        base = objects.commit(parents[0]).tree.decode() if parents else None
        tree = objects.add_tree(base, made) or objects.add(Tree())
        if commit in self._doubtful:  # with the other's change id, it would be paired later
            data = re.sub(rb"(?m)^Gitmem-Change: .*\n?", b"", data)
        data = rewrite.twin(data, [tree, *parents], self.purger)
        return objects.add(ShaFile.from_raw_string(packs.COMMIT, data))

    def _index(self, blob: str, made: dict[str, str | None], parent: str) -> str:
        topics = self.topics
        absent = (p for p in topics.blobs if not made.get(p, parent and topics.file(parent, p)))
        self.purger.topics = dict.fromkeys(absent)
        return topics.index(blob, parent and topics.file(parent, names.INDEX), made, parent)

    def _first_parent(self, commit: str) -> str | None:
        return next(iter(self.objects.parents(commit)), None)

    def _read(self, commit: str) -> bytes:
        return packs.read(self.objects, commit)[1]


class _InferredPurge:
    """What a purge erased, learnt from the commits whose twins are known."""

    def __init__(self, objects: Objects) -> None:
        self.objects, self.purger, self.topics = objects, Purger(), PurgedTopics(objects)
        self._blobs: dict[tuple[str, str], str | None] = {}  # an old path and blob: its twin
        self._seen: dict[str, set[bytes]] = {}  # by folder

    def compare(self, old: bytes, new: bytes) -> None:
        """Learn from a commit and its twin."""
        self._trees("", packs.links(old)[0], packs.links(new)[0])
        self._texts(*(decode(commit.partition(b"\n\n")[2]) for commit in (old, new)))

    def blob(self, path: str, blob: str, before: list[str]) -> str | None:
        """A file's twin. `before` are the clean blobs that its commit changes."""
        if twin := self._blobs.get((path, blob)):
            return twin
        blob = self.topics.stripped(path, blob, before)
        if not self.purger.reads(path):
            return blob
        data = self.objects.data(blob)
        clean = self.purger.version(self.objects.root.scope, path, data)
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
                    self.topics.add(path, blob)
                else:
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
        before, after = decode(old), decode(new)
        if scope != "archive":
            self.purger.cues.learn(f"{scope}:{path}", before, after)
        if (self.purger.version(scope, path, old) or b"") == new:
            return
        if scope == "archive":
            ids = [set(map(exchange_of, _headings(side))) for side in (before, after)]
            self.purger.exchanges |= ids[0] - ids[1]
            with suppress(InvalidInput):
                mine, yours = (_parts(conversation.parse(side)) for side in (before, after))
                for key in mine.keys() & yours.keys():
                    self._texts(mine[key], yours[key])
                return
        elif is_topic(path):
            self._topic(before, after)
            return
        if path == names.INDEX:
            self.topics.pointers |= set(lines(before)) - set(lines(after))
        if not any(MARK in row for row in set(after.split("\n")) - set(before.split("\n"))):
            return
        if path == names.INDEX:
            # Without the pointers that went whole, which would look like part of a text.
            listed = [pointers.by_path(side).keys() for side in (before, after)]
            gone = [p for p in listed[0] - listed[1] if self.purger.path(p) not in listed[1]]
            before = pointers.assign(before, dict.fromkeys(gone))
        self._texts(before, after)

    def _topic(self, old: str, new: str) -> None:
        """Besides a text, a topic can lose cues, and the lines of a purged one joined into it."""
        (before, had), (after, has) = (topic.split_list(side, "cues") for side in (old, new))
        # Cues that went whole would look like part of a text.
        self._texts(*((old, new) if len(had) == len(has) else (before, after)))
        if len(had) > len(has):
            self.topics.cues |= {cue for cue in had if self.purger.text(cue) not in has}
        rows, kept = lines(self.purger.text(before)), lines(after)
        if len(rows) > len(kept):
            self.topics.lines |= set(map(words_of, rows)) - {"", *map(words_of, kept)}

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
        if (clean := self.purger.text(old)) == new:
            return True
        for guess in [*_guesses(clean, new), *_guesses(old, new)]:
            is_usable = all(map(is_erasable, guess))
            if is_usable and Purger([*self.purger.texts, *guess]).text(old) == new:
                # A cut summary shows only the start of a text, which may be common words.
                for text in (text for text in guess if f"{text}…" not in old):
                    self.purger.add_text(text)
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
