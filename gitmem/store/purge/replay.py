"""Replaying a history that lacks a purge onto one that has it.

No machine is told what was purged. Each old commit is paired with its rewritten version, and their
difference shows what was removed. The same is then removed from the commits that have no pair.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from dulwich.objects import ShaFile, Tree
from rapidfuzz.distance import Prefix

from gitmem.errors import InvalidInput, StoreError
from gitmem.formats import alignment, conversation, names, pointers, topic
from gitmem.formats.text import lines, listing
from gitmem.store.git import lineage, raw, refs, repository
from gitmem.store.git.lineage import Graph
from gitmem.store.git.objects import Objects
from gitmem.store.history import markers
from gitmem.store.purge import pairing, rewrite
from gitmem.store.purge.purged_topics import PurgedTopics
from gitmem.store.purge.purger import MARK, Purger, exchange_of, is_purgeable, message_of, texts_of
from gitmem.store.purge.resemblance import is_topic, own_changes, words_of


def remote_onto_purged(graph: Graph, tip: str, purged: str, shared: str) -> "Replay":
    """Replay a remote that lacks this root's purge. `shared` is its commit at the last sync."""
    history = graph.ancestors(tip)
    covered = pairing.rewritten_here(graph.objects.root, history)
    if shared in history:
        covered |= _ancestors(graph, [shared], lacking=purged)
    return Replay(graph, tip, purged, covered, ())


def root_onto_purged(graph: Graph, old: str, purged: str, shared: str) -> "Replay":
    """Replay a root that receives a purge. Commits off its branch also show what was purged."""
    root = graph.objects.root
    covered = _ancestors(graph, [shared, *refs.once_on_remote(root)], lacking=purged)
    tips = [*refs.own(root).values(), *refs.stashes(root), *refs.once_checked_out(root)]
    return Replay(graph, old, purged, covered, covered | _ancestors(graph, tips))


def has_old_commits(graph: Graph, head: str, shared: str) -> bool:
    """Whether the root pulled a purge with plain Git, which leaves the old commits on disk."""
    history = graph.ancestors(head)
    tips = {shared, *refs.once_checked_out(graph.objects.root)} - history
    return pairing.has_pre_purge_commit(graph, _ancestors(graph, tips) - history, history)


def _ancestors(graph: Graph, tips: Iterable[str], lacking: str | None = None) -> set[str]:
    """The history of the tips that still exist. `lacking` skips tips that have all its purges."""
    objects, found = graph.objects, set[str]()
    purges = markers.purges(objects, lacking)
    for tip in filter(None, dict.fromkeys(tips)):
        with suppress(StoreError):
            commit = None if tip in found else refs.commit_of(objects, tip)
            if commit and (lacking is None or purges - markers.purges(objects, commit)):
                found |= graph.ancestors(commit)
    return found


class Replay:
    """Applies a purge to the commits that it did not cover. New objects go to `graph.objects`."""

    def __init__(
        self, graph: Graph, old: str, purged: str, covered: set[str], others: Iterable[str]
    ) -> None:
        self.graph, self.objects = graph, graph.objects
        self._purged = graph.ancestors(purged)
        waiting: list[str] = []
        seen = set(self._purged)
        for tip in [old, *sorted(others)]:
            waiting += (commits := lineage.oldest_first(self.objects, tip, seen.__contains__))
            seen.update(commits)
        own_purges = markers.purges(self.objects, old) - markers.purges(self.objects, purged)
        self._new_ids, self._doubtful = pairing.pair(
            graph, waiting, self._purged, covered, both_purged=bool(own_purges)
        )
        self._purge = InferredPurge(self.objects)
        self.purger, self.topics = self._purge.purger, self._purge.topics
        for commit in filter(self._new_ids.__contains__, waiting):
            self._purge.compare(commit, self._new_ids[commit])
        self._unsure: set[str] = set()
        self.head = self.rewritten(old)

    def rewritten(self, tip: str) -> str:
        """The id of a commit or a tag on the purged history. Replays it if need be."""
        kind, data = self.objects.read(tip)
        if kind == raw.TAG:
            data = rewrite.relink(data, [self.rewritten(raw.links(data)[0])], self.purger)
            return self.objects.add(ShaFile.from_raw_string(kind, data))
        commits = lineage.oldest_first(
            self.objects, tip, lambda commit: commit in self._purged or commit in self._new_ids
        )
        known, notes = -1, self.topics.notes
        # A later commit can show that an earlier one held a purged topic.
        while known != (known := self.topics.count()):
            self.topics.notes = dict(notes)
            for commit in commits:
                self._new_ids[commit] = self._replay(commit, tip)
        for commit in self._doubtful.intersection(commits):
            if self._new_ids[commit] not in self._purged:
                changes = own_changes(self.objects, commit)
                self._unsure.update(changes or ["a commit's message"])
        return self._new_ids.get(tip, tip)

    def notes(self) -> list[str]:
        """Warnings for the user."""
        found = [note for _, note in sorted(self.topics.notes.items())]
        if self._unsure:
            which = listing(sorted(map(names.topic_name, self._unsure)), 8)
            found.append(
                f"Could not tell whether a purge covered a plain Git commit to {which}, so it "
                "was kept. If it holds what was purged, run `gitmem purge` again."
            )
        return list(map(self.purger.text, found))

    def _replay(self, commit: str, tip: str) -> str:
        """Apply a commit's own changes, purged, on top of its rewritten first parent."""
        objects, topics, data = self.objects, self.topics, self.objects.data(commit)
        parents = [self._new_ids.get(parent, parent) for parent in objects.parents(commit)]
        changes = topics.changes(commit, tip)
        found = (topics.file(parent, path) for parent in parents for path in changes)
        had = list(filter(None, found)) if topics.lines or topics.cues else []
        made: dict[str, str | None] = {}
        for path in sorted(changes, key=names.INDEX.__eq__):
            if (blob := changes[path]) and path == names.INDEX:
                blob = self._index(blob, made, "".join(parents[:1]))
            made[self.purger.path(path)] = blob and self._purge.blob(path, blob, had)
        if repository.MARKER in made and parents:
            # The purged history lacks this side's own purges, so the marker must not list them.
            most = max(parents, key=lambda parent: len(markers.purges(objects, parent)))
            marker = topics.file(most, repository.MARKER)
            made[repository.MARKER] = marker or made[repository.MARKER]
        base = objects.commit(parents[0]).tree.decode() if parents else None
        tree = objects.add_tree(base, made) or objects.add(Tree())
        if commit in self._doubtful:  # drop the change id, or a later sync would pair it
            data = re.sub(rb"(?m)^Gitmem-Change: .*\n?", b"", data)
        data = rewrite.relink(data, [tree, *parents], self.purger)
        return objects.add(ShaFile.from_raw_string(raw.COMMIT, data))

    def _index(self, blob: str, made: dict[str, str | None], parent: str) -> str:
        topics = self.topics
        absent = (p for p in topics.blobs if not made.get(p, parent and topics.file(parent, p)))
        self.purger.topics = dict.fromkeys(absent)
        return topics.index(blob, parent and topics.file(parent, names.INDEX), made, parent)


class InferredPurge:
    """What a purge removed, inferred by comparing old commits with their rewritten versions."""

    def __init__(self, objects: Objects) -> None:
        self.objects, self.purger, self.topics = objects, Purger(), PurgedTopics(objects)
        self._blobs: dict[tuple[str, str], str | None] = {}  # new blobs, by path and old blob
        self._seen: dict[str, set[bytes]] = {}  # by folder

    def compare(self, commit: str, rewritten: str) -> None:
        """Learn from a commit and its rewritten version."""
        old, new = self.objects.data(commit), self.objects.data(rewritten)
        self._trees("", raw.links(old)[0], raw.links(new)[0])
        self._texts(message_of(old), message_of(new))

    def blob(self, path: str, blob: str, before: list[str]) -> str | None:
        """A file's purged blob. `before` are the purged blobs that its commit replaces."""
        if new_id := self._blobs.get((path, blob)):
            return new_id
        blob = self.topics.stripped(path, blob, before)
        if not self.purger.reads(path):
            return blob
        data = self.objects.data(blob)
        purged = self.purger.version(self.objects.root, path, data)
        return None if purged is None else blob if purged == data else self.objects.add_blob(purged)

    def _trees(self, folder: str, old: str, new: str | None) -> None:
        before = set(raw.entries(self.objects.data(old)))
        fresh = before - self._seen.setdefault(folder, set())
        if not fresh:
            return
        self._seen[folder] |= fresh
        after = before if new == old else set(raw.entries(self._read(new)))
        added = {name: (mode, blob) for mode, name, blob in map(raw.fields, after - before)}
        # Compare the index last, because it repeats only parts of a text.
        changed = sorted(map(raw.fields, fresh - after), key=lambda e: (e[1] == names.INDEX, e))
        for mode, name, blob in changed:
            found = added.get(name if name in added else self._renamed(name, added))
            new_id, path = found[1] if found and found[0] == mode else None, folder + name
            if mode == raw.FOLDER:
                self._trees(f"{path}/", blob, new_id)
            elif mode != raw.SUBMODULE and path != repository.MARKER:
                self._blobs[path, blob] = new_id
                # A conversation is deleted with its last exchange, but may gain new ones here.
                if new_id is None and self.objects.root.holds_notes:
                    self.topics.add(path, blob)
                else:
                    self._files(path, self._read(blob), self._read(new_id))

    def _read(self, name: str | None) -> bytes:
        return self.objects.data(name) if name else b""

    def _renamed(self, name: str, added: dict[str, tuple[bytes, str]]) -> str:
        stem = names.topic_name(name)
        for other in sorted(added, reverse=True):
            if MARK in other and self._explains(stem, names.topic_name(other).rstrip("+")):
                return other
        return ""

    def _files(self, path: str, old: bytes, new: bytes) -> None:
        root = self.objects.root
        before, after = raw.decode(old), raw.decode(new)
        if root.holds_notes:
            self.purger.cues.learn(f"{root.scope}:{path}", before, after)
        if (self.purger.version(root, path, old) or b"") == new:
            return
        if root.holds_conversations:
            ids = [
                set(map(exchange_of, re.findall(r"(?m)^## .*", side))) for side in (before, after)
            ]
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
            # Ignore pointers that were removed whole, or they would look like part of a text.
            listed = [pointers.by_path(side).keys() for side in (before, after)]
            gone = [p for p in listed[0] - listed[1] if self.purger.path(p) not in listed[1]]
            before = pointers.assign(before, dict.fromkeys(gone))
        self._texts(before, after)

    def _topic(self, old: str, new: str) -> None:
        """Besides a text, a topic can lose cues, and the lines of a purged one joined into it."""
        (before, had), (after, has) = (topic.split_list(side, "cues") for side in (old, new))
        # Ignore cues that were removed whole, or they would look like part of a text.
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
            runs = alignment.changes(before, after)
            pairs = [("\n".join(before[i]), "\n".join(after[j])) for i, j in runs]
        for one, other in pairs:
            if MARK in other and one != other:
                self._explains(one, other)

    def _explains(self, old: str, new: str) -> bool:
        """Whether purging texts turns `old` into `new`. Remembers any new text that this needs."""
        if (purged := self.purger.text(old)) == new:
            return True
        for guess in [*_guesses(purged, new), *_guesses(old, new)]:
            is_usable = all(map(is_purgeable, guess))
            if is_usable and Purger([*self.purger.texts, *guess]).text(old) == new:
                # A cut summary shows only the start of a text, which may be common words.
                for text in (text for text in guess if f"{text}…" not in old):
                    self.purger.add_text(text)
                return True
        return False


def _guesses(old: str, new: str) -> Iterator[list[str]]:
    """Guess that every new mark replaced the same text, then that each replaced its own."""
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


def _parts(parsed: conversation.Conversation) -> dict[object, str]:
    found: dict[object, str] = {title.at: title.title for title in parsed.titles}
    found |= {(e.id, key): text for e in parsed.exchanges for key, text in texts_of(e).items()}
    return found | {"session": parsed.session}
