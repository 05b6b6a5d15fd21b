"""Update the search index in batches of files, rewriting only the items that changed."""

import json
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain

from gitmem.errors import InvalidInput
from gitmem.formats import names
from gitmem.formats.redact import redact
from gitmem.home import progress
from gitmem.home.roots import Root
from gitmem.language.terms import terms
from gitmem.search import documents
from gitmem.search.documents import Contents, Item
from gitmem.search.revisions import Indexed, Revisions
from gitmem.search.tables import SHIFT, has_prose

# Bounds memory, and the work that a kill can lose.
_BATCH_BYTES = 4 << 20
_MERGED_PAGES = 1000


def update(
    db: sqlite3.Connection,
    root: Root,
    changed: Mapping[str, tuple[int, os.stat_result | None]],
    head: str | None,
    *,
    is_brief: bool,
) -> None:
    """Index these files, each with its stamp, and note that the index is current at `head`.

    With `is_brief`, the work is in proportion to the change, and not to the root.
    """
    paths = sorted(changed)
    before = dict(db.execute("SELECT name, value FROM state"))
    revisions = Revisions(db, root, paths)
    waiting = iter(progress.counted(f"Indexing the {root.scope} files", paths))
    for first in waiting:
        with _Batch(db, root).writing() as batch:
            for path in chain([first], waiting):
                batch.put(path, *changed[path], revisions)
                if batch.size >= _BATCH_BYTES:
                    break
            db.execute("DELETE FROM state WHERE name = 'head'")
    # The history cache may need updating first, so read it before locking the search index.
    committed = among = None
    if root.holds_notes and not root.is_team:
        from gitmem.store.history.cache import History

        history = History(root)
        if is_brief and (later := history.paths_since(before.get("head") or "")) is not None:
            # MEMORY.md has the longest history of all, and only its prose needs a date.
            among = list(later.union(paths) - (set() if has_prose(db) else {names.INDEX}))
        committed = history.versions(among)
    if root.is_team and head is not None:
        from gitmem.store.history import team

        committed = team.committed(root)
    with _Batch(db, root).writing():
        if committed is not None:
            _date_notes(db, committed, among)
        if paths and not is_brief:
            _merge_postings(db, whole=len(paths) > before.get("files", 0))
        db.execute("REPLACE INTO state VALUES ('head', ?)", (head,))


def _merge_postings(db: sqlite3.Connection, *, whole: bool) -> None:
    """A term is looked up in each segment of the full-text index, and each update adds one."""
    if whole:
        db.execute("INSERT INTO postings (postings) VALUES ('optimize')")
    else:
        sql = "INSERT INTO postings (postings, rank) VALUES (?, ?)"
        db.executemany(sql, [("usermerge", 2), ("merge", _MERGED_PAGES)])


def _date_notes(
    db: sqlite3.Connection, committed: Mapping[str, tuple[str, float]], among: list[str] | None
) -> None:
    """Give each note, or each of those `among`, its commit's date unless it was edited since."""
    sql = "SELECT id, path, blobs, modified, time FROM files"
    if among is None:
        rows = db.execute(sql).fetchall()
    else:
        sql += " WHERE path IN (SELECT value FROM json_each(?))"
        rows = db.execute(sql, (json.dumps(among),)).fetchall()
    for file, path, blobs, modified, known in rows:
        blob, changed = committed.get(path, ("-", 0.0))
        when = documents.note_time(path, changed if blob in blobs else modified)
        if when != known:
            db.execute("UPDATE files SET time = ? WHERE id = ?", (when, file))
            db.execute("UPDATE items SET time = ? WHERE id BETWEEN ? AND ?", (when, *_span(file)))


def _span(file: int) -> tuple[int, int]:
    return file << SHIFT, ((file + 1) << SHIFT) - 1


def _blob_ids(text: str, is_team: bool, before: str) -> str:
    """The ids that a note has in Git if it is not edited: as typed, redacted, or with LF."""
    # A checkout may have given a team note CRLF.
    other = text.replace("\r\n", "\n") if is_team else documents.redacted(text, before)
    return " ".join(sorted(map(names.blob_id, {text, other})))


class _Batch:
    def __init__(self, db: sqlite3.Connection, root: Root) -> None:
        self.size = 0
        self._db, self._root = db, root
        self._totals: Counter[str] = Counter()
        # For each term, how many more passages have it, and how many more times it occurs.
        self._passages: Counter[str] = Counter()
        self._times: Counter[str] = Counter()

    @contextmanager
    def writing(self) -> Iterator["_Batch"]:
        db = self._db
        db.execute("BEGIN IMMEDIATE")
        with db:
            yield self
            db.executemany(
                "INSERT INTO terms VALUES (?1, ?2, ?3) "
                "ON CONFLICT (term) DO UPDATE SET passages = passages + ?2, times = times + ?3",
                ((term, self._passages[term], self._times[term]) for term in sorted(self._times)),
            )
            fewer = (term for term, gain in self._passages.items() if gain < 0)
            db.executemany("DELETE FROM terms WHERE term = ? AND passages = 0", zip(fewer))
            db.executemany(
                "INSERT INTO state VALUES (?1, ?2) "
                "ON CONFLICT (name) DO UPDATE SET value = value + ?2",
                self._totals.items(),
            )

    def put(
        self, path: str, stamp: int, status: os.stat_result | None, revisions: Revisions
    ) -> None:
        """Make the index hold what the file says now, which may be newer than `status`."""
        db, root = self._db, self._root
        row = db.execute("SELECT id, stamp, blobs, size, about FROM files WHERE path = ?", (path,))
        file, known, old_blobs, old_size, about = row.fetchone() or (None, 0, "", 0, "{}")
        if stamp and stamp == known:
            return
        size, modified = (status.st_size, status.st_mtime) if status else (0, time.time())
        self.size += size
        blobs, was = "", json.loads(about).get("redacted", "") if path == names.INDEX else ""
        try:
            if (text := root.read(path)) is None:
                if file is not None:
                    self._fill(file, [], 0.0)
                    revisions.forget(file)
                    db.execute("DELETE FROM files WHERE id = ?", (file,))
                    self._totals.subtract({"files": 1, "bytes": old_size})
                return
            if root.holds_notes and (blobs := _blob_ids(text, root.is_team, was)) == old_blobs:
                sql = "UPDATE files SET stamp = ?, modified = ? WHERE id = ?"
                db.execute(sql, (stamp, modified, file))
                return
            found = documents.contents(root.scope, path, text, was)
        except InvalidInput as error:
            found = Contents([], problem=redact(str(error)).text)
        when = documents.note_time(path, modified)
        self._totals.update(files=int(file is None), bytes=size - old_size)
        values = (file, path, names.fold(path), stamp, size, modified, when, blobs, found.digest)
        sql = "REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        added = db.execute(sql, (*values, found.about, found.problem))
        file = added.lastrowid or 0
        # A team note that changes with the branch has not made the user's memories untrue.
        if found.items and (first := found.items[0]).kind == "topic" and not root.is_team:
            old = db.execute("SELECT text, time FROM items WHERE id = ?", (file << SHIFT,))
            before = next((Indexed(text, time, old_blobs) for text, time in old), None)
            revisions.note(file, path, first, when, before)
        self._fill(file, found.items, when)

    def _fill(self, file: int, wanted: Iterable[Item], when: float) -> None:
        """Keep the file's leading items that have not changed, and replace the rest."""
        at, last = _span(file)
        sql = (
            "SELECT time, passages, kind, key, label, struck, version, cues, worth, change,"
            " changed, withdrawn, expires FROM items WHERE id = ?"
        )
        same = True
        for item in wanted:
            if same:
                old = self._db.execute(sql, (at,)).fetchone()
                new = (item.kind, item.key, item.label, item.struck, item.version, item.cues)
                is_same = old and old[2:] == (*new, *item.traits, item.expires)
                if is_same and item.time in (None, old[0]):
                    if item.time is None:
                        self._db.execute("UPDATE items SET time = ? WHERE id = ?", (when, at))
                    at += old[1]
                    continue
                same = False
                self._remove(at, last)
            at += self._add(at, item, when)
        if same:
            self._remove(at, last)

    def _add(self, first: int, item: Item, when: float) -> int:
        label = terms(item.label)
        parts = [(0, *span) for span in documents.passages(item.text)]
        parts += [(1, *span) for span in documents.passages(item.struck) if item.struck]
        for at, (struck, start, stop) in enumerate(parts, first):
            found = (
                terms(item.struck[start:stop]) if struck else label + terms(item.text[start:stop])
            )
            text_length = len(found)
            if at == first:
                found += [term for cue in item.cues.split("\n") for term in terms(cue)]
            joined, length = f" {' '.join(found)} ", len(found)
            values = (
                at,
                first,
                struck,
                start,
                stop,
                length,
                text_length,
                bool(item.traits.change),
                joined,
            )
            self._db.execute("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", values)
            sql = "INSERT INTO postings (rowid, terms) VALUES (?, ?)"
            self._db.execute(sql, (at, joined))
            self._passages.update(set(found))
            self._times.update(found)
            self._totals.update(passages=1, length=length)
        head = (first, item.kind, item.key, when if item.time is None else item.time, item.version)
        title = " ".join(dict.fromkeys(terms(item.title)))
        texts = (title, item.cues, item.expires, item.label, item.struck, item.text)
        row = (*head, len(parts), *(item.cuts or (0, 0)), *item.traits, *texts)
        self._db.execute(f"INSERT INTO items VALUES ({', '.join('?' * len(row))})", row)
        self._totals[item.kind] += 1
        return len(parts)

    def _remove(self, *span: int) -> None:
        db = self._db
        kinds = db.execute("SELECT kind FROM items WHERE id BETWEEN ? AND ?", span).fetchall()
        if not kinds:
            return
        self._totals.subtract(kind for (kind,) in kinds)
        sql = "SELECT id, length, terms FROM passages WHERE id BETWEEN ? AND ?"
        for passage, length, joined in db.execute(sql, span):
            sql = "INSERT INTO postings (postings, rowid, terms) VALUES ('delete', ?, ?)"
            db.execute(sql, (passage, joined))
            self._passages.subtract(set(joined.split()))
            self._times.subtract(joined.split())
            self._totals.subtract({"passages": 1, "length": length})
        db.execute("DELETE FROM passages WHERE id BETWEEN ? AND ?", span)
        db.execute("DELETE FROM items WHERE id BETWEEN ? AND ?", span)
