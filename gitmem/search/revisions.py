"""What the index keeps of a topic's versions: its retired statements, and its sentences' dates."""

import json
import sqlite3
from collections.abc import Sequence
from itertools import groupby, pairwise, takewhile

from gitmem.errors import GitmemError
from gitmem.formats import names
from gitmem.home.roots import Root
from gitmem.language import phrases
from gitmem.language.terms import terms
from gitmem.quick_typing import TYPE_CHECKING, NamedTuple
from gitmem.search import documents, statements
from gitmem.search.documents import Item
from gitmem.search.statements import Statement

if TYPE_CHECKING:
    from gitmem.store.history.cache import Edit

_VERSIONS = 20
# A longer topic is a document, and comparing its versions would slow the index.
_MAX_CHARS = 64 << 10
_MAX_STATEMENTS = 200

_Version = tuple[str, float]  # a topic's text, and when it was written


class Indexed(NamedTuple):
    """A topic as the index had it."""

    text: str
    time: float
    blobs: str


class Revisions:
    """Reads the files' history up front, so that the search index is not locked meanwhile."""

    def __init__(self, db: sqlite3.Connection, root: Root, paths: Sequence[str]) -> None:
        self._db = db
        self._committed: dict[str, list[Edit]] = {}
        if root.holds_notes and root.head():
            from gitmem.store.history.renames import recent_versions

            topics = [path for path in paths if names.kind(path) == "topic"]
            self._committed = recent_versions(root, topics, _VERSIONS)

    def note(self, file: int, path: str, topic: Item, time: float, before: Indexed | None) -> None:
        """Record how a topic has changed since it was last indexed."""
        sql = "SELECT statement, time FROM retired WHERE file = ? ORDER BY rowid"
        found = dict(self._db.execute(sql, (file,)))
        dates = dict(self._db.execute("SELECT terms, time FROM sentences WHERE file = ?", (file,)))
        self.forget(file)
        if len(topic.text) + len(topic.struck) > _MAX_CHARS:
            return
        versions = [(before.text[:_MAX_CHARS], before.time)] if before else []
        versions += self._unseen(path, before.blobs if before else "")
        versions.append((topic.text, time))
        self._date_sentences(file, versions, dates)
        for (old, _), (new, written) in pairwise(versions):
            replaced = statements.rewritten(old, new, topic.title)
            found |= {json.dumps(statement): written for statement in replaced}
        for statement in statements.struck(topic.struck, topic.text) if topic.struck else ():
            found.setdefault(json.dumps(statement), time)
        latest = list(found)[-_MAX_STATEMENTS:]
        parsed = [Statement(*json.loads(stored)) for stored in latest]
        standing = statements.still_retired(parsed, topic.text)
        for stored, statement, stands in zip(latest, parsed, standing, strict=True):
            rows = [(term, file, found[stored], stored) for term in statement.old if stands]
            self._db.executemany("INSERT INTO retired VALUES (?, ?, ?, ?)", rows)

    def forget(self, file: int) -> None:
        self._db.execute("DELETE FROM retired WHERE file = ?", (file,))
        self._db.execute("DELETE FROM sentences WHERE file = ?", (file,))

    def _date_sentences(self, file: int, versions: list[_Version], dates: dict[str, float]) -> None:
        """Note when each sentence of the last version was written, given the earlier `dates`."""
        if len(versions) < 2:
            return
        spelled: dict[str, str] = {}
        for text, time in versions:
            present = {sentence.strip() for sentence in phrases.sentences(text)}
            spelled |= {it: " ".join(terms(it)) for it in present - spelled.keys()}
            dates = {spelled[it]: dates.get(spelled[it], time) for it in present}
        rows = ((file, time, sentence) for sentence, time in dates.items() if sentence)
        self._db.executemany("INSERT INTO sentences VALUES (?, ?, ?)", rows)

    def _unseen(self, path: str, blobs: str) -> list[_Version]:
        """The committed versions between the indexed one and the current one, oldest first.

        There are usually none, so a hook rarely has to import the Git library.
        """
        [(present,)] = self._db.execute("SELECT blobs FROM files WHERE path = ?", (path,))
        committed = self._committed.get(path, ())
        since = list(takewhile(lambda edit: str(edit.new) not in blobs, committed))
        if all(str(edit.new) in present for edit in since):
            return []
        from gitmem.store.git import objects

        texts: list[_Version] = []
        try:
            for root, edits in groupby(reversed(since), key=lambda edit: edit.root):
                with objects.opened(root) as store:
                    texts += [(store.text(edit.new, path) or "", edit.date) for edit in edits]
        except GitmemError:
            return []  # search goes on without them, and `doctor` reports the damage
        read = ((documents.contents("", path, text), time) for text, time in texts)
        return [(it.text[:_MAX_CHARS], time) for each, time in read for it in each.items]
