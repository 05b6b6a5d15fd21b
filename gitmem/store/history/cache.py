"""A root's history, from a cache: walking Git for one path would take seconds.

While the cache is at the branch's head, nothing here loads dulwich.
"""

import json
import os
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from gitmem.errors import Busy
from gitmem.formats import names, profile
from gitmem.home import cache, disk
from gitmem.home.roots import Root
from gitmem.store.history import message

if TYPE_CHECKING:
    from dulwich.objects import Commit as GitCommit

T = TypeVar("T")
Blobs = Mapping[str, tuple[str | None, str | None]]  # path: its blob before and after

# `rank` is the commit's time, raised to its parents', so that no clock puts a child first.
# `paths.time` is the date of the file's text, which a rename or new cues leave as it was.
# `kept` has the files of which a merge kept one side's version over the other side's later one.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS head (id TEXT);
CREATE TABLE IF NOT EXISTS commits (
    seq INTEGER PRIMARY KEY, rank INTEGER, id TEXT UNIQUE, op TEXT, time INTEGER, subject TEXT,
    change TEXT, author TEXT, harness TEXT, session TEXT, model TEXT, origin TEXT,
    reverts TEXT, parents TEXT);
CREATE INDEX IF NOT EXISTS by_rank ON commits (rank);
CREATE INDEX IF NOT EXISTS by_change ON commits (change);
CREATE INDEX IF NOT EXISTS by_op ON commits (op, rank);
CREATE TABLE IF NOT EXISTS paths (
    seq INTEGER, path TEXT, old TEXT, new TEXT, time INTEGER, PRIMARY KEY (seq, path)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_path ON paths (path);
CREATE INDEX IF NOT EXISTS deletions ON paths (seq) WHERE new IS NULL;
CREATE TABLE IF NOT EXISTS kept (seq INTEGER, path TEXT, new TEXT, time INTEGER);
CREATE TABLE IF NOT EXISTS sources (seq INTEGER, exchange TEXT, line TEXT, path TEXT);
CREATE INDEX IF NOT EXISTS sources_by_seq ON sources (seq);
CREATE INDEX IF NOT EXISTS sources_by_path ON sources (path)
"""
_NEWEST_FIRST = "ORDER BY c.rank DESC, c.seq DESC"
# When a version came to be. New cues leave a topic its earlier date, but did not exist then.
_WRITTEN = "CASE c.op WHEN 'import' THEN p.time ELSE c.time END"
_BRIEF_COMMITS = 20


class Commit(NamedTuple):
    id: str
    scope: str
    op: str
    time: float
    subject: str
    paths: tuple[str, ...]
    change: str  # for a commit made with plain Git, its own id
    author: str
    harness: str
    session: str
    model: str
    origin: str
    reverts: tuple[str, ...]
    parents: tuple[str, ...]
    reverted: bool = False  # taken back, by a revert that still stands


class Version(NamedTuple):
    """A file as one commit left it; `blob` is None where the commit deleted it."""

    commit: str
    time: float
    previous: str | None
    blob: str | None


class Record(NamedTuple):
    """What the cache keeps of a commit."""

    bare: Commit
    blobs: Blobs
    taken: Mapping[str, str | None]  # by a merge, as they were on one side only
    trailers: list[message.Trailer]
    # For each topic of which a merge changed only the cues: the parents' blobs with its text.
    same_text: Mapping[str, Sequence[str]] = {}

    def commit(self, scope: str) -> Commit:
        return self.bare._replace(scope=scope)


def describe(
    commit: "GitCommit", parents: Sequence[str], blobs: Blobs, taken: Mapping[str, str | None]
) -> Record:
    subject, trailers = message.parse(commit.message.decode("utf-8", "replace"))
    said = dict(trailers)
    reverts = tuple(value for key, value in trailers if key == "Reverts")
    blobs = {path: blobs[path] for path in filter(_is_note, blobs)}
    taken = {path: taken[path] for path in filter(_is_note, taken)}
    bare = Commit(
        commit.id.decode(),
        "",
        said.get("Op") or ("revert" if reverts else "merge" if len(parents) > 1 else "edit"),
        commit.author_time,
        subject,
        tuple(sorted(blobs)),
        said.get("Change") or commit.id.decode(),
        commit.author.decode("utf-8", "replace"),
        said.get("Harness", ""),
        said.get("Session", ""),
        said.get("Model", ""),
        said.get("Origin", ""),
        reverts,
        tuple(parents),
    )
    return Record(bare, blobs, taken, trailers)


class History:
    def __init__(self, root: Root) -> None:
        self.root = root
        self.path = os.path.join(root.cache_dir, "history.sqlite")
        # Deepening a shallow clone changes history under the same head, so the cache starts anew.
        self._schema = f"{_SCHEMA}/* {disk.key(str(root.shallow()))} */"

    def log(
        self,
        *,
        path: str | None = None,
        ops: Sequence[str] = (),
        session: str | None = None,
        change: str | None = None,
        prefix: str | None = None,
        origin: str | None = None,
        since: float | None = None,
        until: float | None = None,
        limit: int | None = None,
    ) -> list[Commit]:
        """Commits, newest first. `prefix` starts a commit's id, and `origin` an origin."""
        tests = {
            "c.seq IN (SELECT seq FROM paths WHERE path = ?)": path,
            "c.op = ?": ops[0] if len(ops) == 1 else None,
            "c.op IN (SELECT value FROM json_each(?))": json.dumps(ops) if ops else None,
            "c.session = ?": session,
            "c.change = ?": change,
            "c.id >= ?": prefix,
            "c.id < ? || 'g'": prefix,
            "instr(c.origin, ?) = 1": origin,
            "c.rank >= ? AND c.time >= ?": since,
            "c.time <= ?": until,
        }
        return self._commits(
            {test: value for test, value in tests.items() if value is not None}, limit
        )

    def versions(self, path: str) -> list[Version]:
        """Each change to one file, newest first."""
        rows = self.query(
            "SELECT c.id, p.time, p.old, p.new FROM paths p JOIN commits c USING (seq) "
            f"WHERE p.path = ? {_NEWEST_FIRST}",
            path,
        )
        return [Version(*row) for row in rows]

    def changed_at(self) -> dict[str, float]:
        """When each committed file was last changed."""
        return {path: time for path, _, time in self._latest(None)}

    def blobs(self) -> dict[str, str]:
        """The blob of each committed file."""
        return {path: blob for path, blob, _ in self._latest(None)}

    def blobs_of(self, commit: str, paths: Sequence[str]) -> Blobs:
        """The blobs before and after, of some of the files that a commit changed."""
        rows = self.query(
            "SELECT path, old, new FROM commits CROSS JOIN paths USING (seq) "
            "WHERE id = ? AND path IN (SELECT value FROM json_each(?))",
            commit,
            json.dumps(list(paths)),
        )
        return {path: (old, new) for path, old, new in rows}

    def counts(self, bounds: Sequence[float]) -> list[int]:
        """How many commits lie between each moment and the next."""
        rows = self.query(
            "SELECT (SELECT count(*) FROM commits WHERE rank >= json_extract(value, '$[0]') "
            "AND rank < json_extract(value, '$[1]')) FROM json_each(?) ORDER BY key",
            json.dumps(list(pairwise(bounds))),
        )
        return [count for (count,) in rows] or [0] * (len(bounds) - 1)

    def since(self, head: str | None) -> list[Commit]:
        """What the root has gained since it was at `head`: everything, if that is not known."""
        return self._commits({"c.seq > coalesce((SELECT seq FROM commits WHERE id = ?), 0)": head})

    def files_at(self, time: float) -> dict[str, str]:
        """The blob that each file had at a moment."""
        return {path: blob for path, blob, _ in self._latest(time)}

    def reverted(self) -> set[str]:
        """The ids of changes that are taken back by a revert which itself still stands."""
        found: set[str] = set()
        for change, reverts in self.query(
            f"SELECT change, reverts FROM commits c WHERE op = 'revert' {_NEWEST_FIRST}"
        ):
            if change not in found:
                found.update(reverts.split())
        return found

    def sources(self, commit: str) -> list[tuple[str, str, str]]:
        """The exchange, the line's key and the path of each line that an extraction added."""
        return self.query(
            "SELECT exchange, line, path FROM sources JOIN commits USING (seq) WHERE id = ?", commit
        )

    def withdrawn_exchanges(self) -> set[str]:
        """Exchanges that gave a fact which has since been reverted or forgotten."""
        if not self.query("SELECT 1 FROM sources LIMIT 1"):
            return set()
        rows = self.query(
            """WITH reverted AS (SELECT value FROM json_each(?))
            SELECT exchange, NULL FROM commits CROSS JOIN sources USING (seq)
                WHERE change IN reverted AND op != 'move'
            UNION SELECT s.exchange, NULL FROM paths p INDEXED BY deletions
                CROSS JOIN sources s ON s.path = p.path AND s.seq < p.seq
                CROSS JOIN commits c ON c.seq = p.seq
                WHERE p.new IS NULL AND c.op IN ('forget', 'edit', 'restore')
                AND c.change NOT IN reverted
            UNION SELECT exchange, line FROM sources WHERE path = ?""",
            json.dumps(list(self.reverted())),
            names.PROFILE,
        )
        kept: set[str] = set()
        if any(line for _, line in rows):
            sections = profile.parse(self.root.read(names.PROFILE)).sections
            kept = {disk.key(bullet) for bullets in sections.values() for bullet in bullets}
        return {exchange for exchange, line in rows if line not in kept}

    def catch_up_briefly(self) -> bool:
        """Whether the cache is current, after no more work or waiting than a user's turn allows."""
        try:
            return self.root.head() is None or self._current(lambda db: True, brief=True)
        except Busy:
            return False

    def query(self, sql: str, *values: object) -> list[Any]:
        if self.root.head() is None:
            return []
        return self._current(lambda db: db.execute(sql, values).fetchall())

    def note(self, record: Record) -> None:
        """Add the commit that was just made, if the cache is at its only parent."""

        def add(db: sqlite3.Connection) -> None:
            db.execute("PRAGMA synchronous = OFF")
            db.execute("BEGIN IMMEDIATE")
            if record.bare.parents == tuple(row[0] for row in db.execute("SELECT id FROM head")):
                _insert(db, record)
                _set_head(db, record.bare.id)
            db.execute("COMMIT")

        cache.use(self.path, self._schema, add, wait=0.1)

    def _latest(self, time: float | None) -> list[Any]:
        if self.root.head() is None:
            return []
        return [row for row in self._current(lambda db: _latest(db, time, None)) if row[1]]

    def _commits(self, tests: Mapping[str, object], limit: int | None = None) -> list[Commit]:
        rows = self.query(
            "SELECT c.*, (SELECT json_group_array(path) FROM paths WHERE seq = c.seq) "
            f"FROM commits c WHERE {' AND '.join(tests) or 1} {_NEWEST_FIRST} LIMIT ?",
            *(value for test, value in tests.items() for _ in range(test.count("?"))),
            -1 if limit is None else limit,
        )
        reverted = self.reverted() if rows else set()
        return [self._commit(row, reverted) for row in rows]

    def _commit(self, row: Sequence[Any], reverted: set[str]) -> Commit:
        _, _, commit_id, op, time, subject, *who, reverts, parents, paths = row
        lists = tuple(reverts.split()), tuple(parents.split())
        changed = tuple(json.loads(paths))
        fields = (commit_id, self.root.scope, op, time, subject, changed, *who, *lists)
        return Commit._make((*fields, who[0] in reverted))

    def _current(self, work: Callable[[sqlite3.Connection], T], *, brief: bool = False) -> T:
        def caught_up(db: sqlite3.Connection) -> T:
            if db.execute("SELECT id FROM head").fetchone() != (self.root.head(),):
                db.execute("BEGIN IMMEDIATE")
                self._catch_up(db, _BRIEF_COMMITS if brief else None)
                db.execute("COMMIT")
            return work(db)

        return cache.use(self.path, self._schema, caught_up, wait=0.05 if brief else 600)

    def _catch_up(self, db: sqlite3.Connection, most: int | None) -> None:
        from gitmem.store.history.walk import records_after

        def known(commit: str) -> bool:
            return bool(db.execute("SELECT 1 FROM commits WHERE id = ?", (commit,)).fetchone())

        head, cached = self.root.head(), db.execute("SELECT id FROM head").fetchone()
        if head is None or cached == (head,):
            return
        reached = False
        for record in records_after(self.root, head, known, most):
            reached = reached or (cached is not None and cached[0] in record.bare.parents)
            _insert(db, record)
        if cached and not reached:  # the branch was rewound or rewritten
            for table in ("head", "commits", "paths", "kept", "sources"):
                db.execute(f"DELETE FROM {table}")
            self._catch_up(db, most)
        else:
            _set_head(db, head)


def _latest(db: sqlite3.Connection, time: float | None, paths: Sequence[str] | None) -> list[Any]:
    """Each file's path, with its blob (None if deleted) and time as of its last change."""
    chosen = "1" if paths is None else "p.path IN (SELECT value FROM json_each(?2))"
    each = (
        "SELECT p.path, p.new, p.time, max(c.rank * 16777216 + c.seq) AS place "
        f"FROM {table} p JOIN commits c USING (seq) "
        f"WHERE (?1 IS NULL OR {_WRITTEN} <= ?1) AND {chosen} GROUP BY p.path"
        for table in ("paths", "kept")
    )
    rows = db.execute(
        f"SELECT path, new, time, max(place) FROM ({' UNION ALL '.join(each)}) GROUP BY path",
        (time, *([] if paths is None else [json.dumps(list(paths))])),
    )
    return [row[:3] for row in rows]


def _set_head(db: sqlite3.Connection, head: str) -> None:
    db.execute("INSERT OR REPLACE INTO head (rowid, id) VALUES (1, ?)", (head,))


def _insert(db: sqlite3.Connection, record: Record) -> None:
    def of(column: str, commit_id: str, default: Any) -> Any:
        sql = f"SELECT {column} FROM commits WHERE id >= ?1 AND id < ?1 || 'g'"
        row = db.execute(sql, (commit_id,)).fetchone()
        return row[0] if row else default

    commit = record.bare
    rank = max([commit.time, *(of("rank", parent, 0) for parent in commit.parents)])
    # Plain `git revert` names a commit, perhaps by its id's start, where gitmem names a change.
    reverts = " ".join(of("change", target, target) for target in commit.reverts if target)
    seq = db.execute(
        "INSERT INTO commits VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (rank, commit.id, *commit[2:5], *commit[6:12], reverts, " ".join(commit.parents)),
    ).lastrowid
    dates = {}
    for key, value in record.trailers:
        if key == "Date" and (date := value.partition(" "))[0].isdecimal():
            dates[date[2]] = min(int(date[0][:12]), commit.time)
        elif key == "Exchange" and len(source := value.split(" ", 2)) == 3:
            db.execute("INSERT INTO sources VALUES (?, ?, ?, ?)", (seq, *source))
    for path, blobs in record.same_text.items():
        sql = "SELECT max(time) FROM paths WHERE path = ? AND new = ?"
        times = (db.execute(sql, (path, blob)).fetchone()[0] for blob in blobs)
        dates[path] = max(filter(None, times), default=commit.time)
    dates = _earlier_dates(db, record) | dates
    db.executemany(
        "INSERT INTO paths VALUES (?, ?, ?, ?, ?)",
        ((seq, path, *blobs, dates.get(path, commit.time)) for path, blobs in record.blobs.items()),
    )
    for path, blob, _ in _latest(db, None, list(record.taken)) if record.taken else ():
        if blob != (taken := record.taken[path]):
            db.execute("INSERT INTO kept VALUES (?, ?, ?, ?)", (seq, path, taken, commit.time))


def _earlier_dates(db: sqlite3.Connection, record: Record) -> dict[str, float]:
    """The dates of the files that a commit only renames, or brings back after a deletion."""
    gone = {old: path for path, (old, new) in record.blobs.items() if new is None}
    brings_back = record.bare.op in ("revert", "restore")
    dates = {}
    for path, (old, new) in record.blobs.items():
        if old is None and (new in gone or brings_back):
            sql = "SELECT time FROM paths WHERE path = ? AND new = ? ORDER BY seq DESC"
            if row := db.execute(sql, (gone.get(new, path), new)).fetchone():
                dates[path] = row[0]
    return dates


def _is_note(path: str) -> bool:
    """Plain Git can commit a name that is not UTF-8, which SQLite would refuse."""
    return path.endswith(".md") and path.encode("utf-8", "replace").decode() == path
