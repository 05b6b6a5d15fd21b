"""Following purged topics through commits that a machine made before it received the purge."""

from collections.abc import Iterator

from gitmem.formats import names, pointers, topic
from gitmem.formats.text import lines, one_line, splice
from gitmem.store.git.objects import Objects
from gitmem.store.git.raw import decode, encode
from gitmem.store.purge import pairing, resemblance
from gitmem.store.purge.resemblance import Moves, Texts, is_topic, own_changes, words_of

# A shorter line, such as "done", can be in two topics by chance.
DISTINCTIVE_BYTES = 16


class PurgedTopics:
    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        self.texts = Texts(objects.lenient_text)
        self.blobs: dict[str, set[str]] = {}  # path: the versions of a purged topic there
        self.lines: set[str] = set()  # lines that were moved from a purged topic into another
        self.cues: set[str] = set()
        self.pointers: set[str] = set()
        self.notes: dict[tuple[str, str], str] = {}  # by path and kind
        self._all_lines: set[str] = set()  # the lines of `blobs`
        self._previous: dict[tuple[str, str], str | None] = {}  # by path and blob: the blob before

    def add(self, path: str, blob: str) -> None:
        if blob not in self.blobs.setdefault(path, set()):
            self.blobs[path].add(blob)
            self._all_lines |= self._lines_of(blob)

    def count(self) -> int:
        """The number of versions and lines that are known to be purged."""
        return sum(map(len, self.blobs.values())) + len(self.lines)

    def changes(self, commit: str, tip: str) -> dict[str, str | None]:
        """What a commit in the history of `tip` changes, with purged topics as deleted."""
        parents = self.objects.parents(commit)
        changes = own_changes(self.objects, commit)
        made = {path: new for path, (_, new) in changes.items()}
        if not self.blobs:
            return made
        is_merge = len(parents) > 1
        op = pairing.trailers_of(self.objects, commit).get("Op", "edit")
        topics = {path: changes[path] for path in changes if is_topic(path) and not is_merge}
        moves = Moves(self.texts, topics, by_hand=op == "edit")
        for path, (old, new) in changes.items():
            if not new or path == names.INDEX or not path.endswith(".md"):
                continue
            self._previous.setdefault((path, new), old)
            olds = set(filter(None, (self.file(parent, path) for parent in parents)))
            # A rename by hand can take two commits, so look for copies of deleted topics too.
            is_added = op == "edit" and not olds and not moves.sources(path)
            if self._is_purged(path, new, olds, moves) or (
                is_added and any(self.texts.is_copied(each, new) for each in self.deleted(tip))
            ):
                self.add(path, new)
                made[path] = None
                if not is_merge:
                    self._note(path, "Changes to {} were dropped, since it was purged.")
            else:
                own = olds - self.blobs.get(path, set())
                own |= {
                    moves.left[each] for each in moves.sources(path) if self._stays(each, moves)
                }
                added = self._lines_of(new).difference(*map(self._lines_of, own))
                self._learn_joins(path, added, moves, op, is_merge)
        for path in moves.left:
            if op == "dedupe":
                self._follow_dedupe(commit, path, moves.left[path])
            elif op == "move" and not self._stays(path, moves) and not moves.targets(path):
                self._note(path, "{} was purged, but also moved to another root: purge it there.")
        return made

    def stripped(self, path: str, blob: str, before: list[str]) -> str:
        """A topic without the purged lines and cues that the blobs `before` do not have."""
        if not is_topic(path) or not (self.lines or self.cues):
            return blob
        old = text = decode(self.objects.data(blob))
        rows = lines(text)
        if unwanted := self.lines.difference(*map(self._lines_of, before)):
            front_matter = topic.front_matter_span(rows)
            places = [at for at, row in enumerate(rows) if words_of(row) in unwanted]
            if places := [at for at in places if at not in front_matter]:
                text = splice(text, dict.fromkeys(places, ()))
                self._note(path, "Lines of a purged topic were taken out of {}.")
        cues = topic.split_list(text, "cues")[1]
        if gone := self.cues.intersection(cues).difference(*map(self._cues_of, before)):
            text = topic.with_only_cues_changed(text, [cue for cue in cues if cue not in gone])
        return blob if text == old else self.objects.add_blob(encode(text))

    def index(
        self, blob: str, before: str | None, files: dict[str, str | None], parent: str
    ) -> str:
        """The index without summaries that a remaining topic took over from a purged one.

        `files` are the topics that change on top of the commit `parent`.
        """
        if not self.blobs:
            return blob
        text = decode(self.objects.data(blob))
        known = set(lines(self.texts.read(before))) if before else set()
        wanted: dict[str, str | None] = {}
        for row in set(lines(text)) - known:
            if pointer := pointers.parse_line(row):
                kept = files.get(pointer.path, parent and self.file(parent, pointer.path))
                body = self.texts.read(kept) if kept else ""
                summary = pointer.summary.rstrip("…")
                is_purged = summary and any(each.startswith(summary) for each in self._all_lines)
                if (row in self.pointers or is_purged) and summary not in one_line(body):
                    wanted[pointer.path] = pointers.derive(pointer.path, body) if body else None
        return self.objects.add_blob(encode(pointers.assign(text, wanted))) if wanted else blob

    def file(self, commit: str, path: str) -> str | None:
        entry = self.objects.entry(commit, path)
        return entry and entry[1]

    def _cues_of(self, blob: str) -> set[str]:
        return set(topic.split_list(self.texts.read(blob), "cues")[1])

    def deleted(self, tip: str) -> Iterator[str]:
        """The versions of each purged topic that this commit no longer has."""
        for path, blobs in self.blobs.items():
            if is_topic(path) and self.file(tip, path) not in blobs:
                yield from blobs

    def _is_purged(self, path: str, blob: str, olds: set[str], moves: Moves[str]) -> bool:
        """Whether this is a purged topic, renamed or edited, and not a new one of the same name."""
        gone = self.blobs.get(path, set())
        if blob in gone and (olds or self.texts.read(blob).strip()):
            return True
        if sources := moves.sources(path):
            return not any(self._stays(source, moves) for source in sources)
        if olds:
            return olds <= gone and not moves.targets(path)
        if owner := names.conflict_of(path):
            return any(self.texts.resembles(blob, each) for each in self.blobs.get(owner, ()))
        # A new file is purged only if it is a whole copy that adds nothing.
        own = set(resemblance.statements(self.texts.read(blob))) - self._all_lines
        every = (each for blobs in self.blobs.values() for each in blobs)
        return not own and any(self.texts.is_copied(each, blob) for each in every)

    def _stays(self, path: str, moves: Moves[str]) -> bool:
        return moves.left[path] not in self.blobs.get(path, ())

    def _learn_joins(
        self, path: str, added: set[str], moves: Moves[str], op: str, is_merge: bool
    ) -> None:
        """Purge lines added by the commit that deleted their topic. Warn about other copies."""
        distinctive = {
            row for row in added & self._all_lines if len(encode(row)) >= DISTINCTIVE_BYTES
        }
        if is_merge:
            self.lines |= added & self._all_lines
        for source, blob in moves.left.items():
            if self._stays(source, moves):
                continue
            self.lines |= (added if op == "dedupe" else distinctive) & self._lines_of(blob)
            self.cues |= self._cues_of(blob)
            if moves.is_joined(source, path):
                whole = self.texts.phrases(blob)
                shares = {r: resemblance.share(resemblance.phrases([r]), whole) for r in added}
                self.lines |= {row for row in added if shares[row] > 0.5}
                self.lines |= added & self._lines_of(blob)
        if distinctive - self.lines or (distinctive and not is_topic(path)):
            self._note(path, "{} was kept, though it repeats part of a purged topic.")

    def _follow_dedupe(self, commit: str, path: str, blob: str) -> None:
        """Follow a dedupe that dropped `path`, if it or the topic that was kept is purged."""
        files = self.objects.files(commit)
        topics = {p: files[p] for p in files if is_topic(p) and not names.conflict_of(p)}
        purged = {p for p in topics if topics[p] in self.blobs.get(p, ())}
        is_purged = blob in self.blobs.get(path, ())
        kept = self.texts.closest(blob, topics) if purged or is_purged else []
        if is_purged:
            if any(self._new_versions(each, topics[each]) for each in set(kept) - purged):
                self.lines |= self._lines_of(blob)
        elif kept and purged.issuperset(kept):
            for each in (versions := self._new_versions(path, blob)):
                self.add(path, each)
            if not versions:
                self._note(path, "{} was joined into a purged topic. Restore it, or purge it too.")

    def _new_versions(self, path: str, blob: str) -> list[str]:
        """A topic's versions up to this one, if it was created in the commits being replayed."""
        versions = [blob]
        while (earlier := self._previous.get((path, versions[-1]), "")) and earlier not in versions:
            versions.append(earlier)
        return versions if earlier is None else []

    def _lines_of(self, blob: str) -> set[str]:
        return set(filter(None, map(words_of, lines(self.texts.read(blob)))))

    def _note(self, path: str, sentence: str) -> None:
        self.notes[path, sentence] = sentence.format(repr(names.topic_name(path)))
