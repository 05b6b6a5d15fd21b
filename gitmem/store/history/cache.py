"""The history cache: a root's commits in SQLite, since walking Git for one path takes seconds.

All SQL on the cache is in this module. While the cache is at the branch's head, it does not load
dulwich.
"""

import json
import os
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from gitmem.errors import Busy
from gitmem.formats import names, profile
from gitmem.home import cache, disk
from gitmem.home.checkout import Position
from gitmem.home.roots import Root
from gitmem.quick_typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from gitmem.store.history.message import Code

if TYPE_CHECKING:
    from gitmem.store.history.records import Blobs, Record

T = TypeVar("T")

# `rank` is the commit's time or its parents' if later, so a wrong clock cannot put a child first.
# `paths.time` is the date of the file's text, which a rename or new cues do not change.
# `kept` lists the files for which a merge kept one side's version over the other's later one.
# `sources` lists the lines that extraction added, each with the exchange that it came from.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS head (id TEXT);
CREATE TABLE IF NOT EXISTS commits (
    seq INTEGER PRIMARY KEY, rank INTEGER, id TEXT UNIQUE, op TEXT, time INTEGER, subject TEXT,
    change TEXT, author TEXT, harness TEXT, session TEXT, model TEXT, origin TEXT,
    reverts TEXT, parents TEXT, code TEXT);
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
# When a version was written. This is not `paths.time`, which a change of cues leaves earlier.
_WRITTEN = "CASE c.op WHEN 'import' THEN p.time ELSE c.time END"
_IN_LIST = "IN (SELECT value FROM json_each(?))"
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
    reverted: bool = False  # by a revert that has not itself been reverted
    code: tuple[Code, ...] = ()

    def position(self, exchange: str = "") -> Position:
        """Where the project's code stood at one of its exchanges, by default the last."""
        own = [each for each in self.code if not exchange or each.exchange == exchange]
        return Position(own[-1].branch, own[-1].commit) if own else Position()


class Edit(NamedTuple):
    """One commit's change to one file."""

    root: Root
    path: str
    old: str | None  # the blob before; None if the commit created the file
    new: str | None  # the blob after; None if the commit deleted the file
    date: float  # of the file's text, which a rename or new cues do not change
    commit: str
    change: str
    op: str
    time: float
    rank: int
    seq: int
    parents: tuple[str, ...]

    @property
    def order(self) -> tuple[int, int]:
        """Sorts the edits of one root, oldest first."""
        return self.rank, self.seq


def as_commit(record: "Record", scope: str) -> Commit:
    values = {name: value for name, value in vars(record).items() if name in Commit._fields}
    values["code"] = tuple(map(Code.parse, record.code))
    return Commit(scope=scope, paths=tuple(sorted(record.blobs)), **values)


class History:
    def __init__(self, root: Root) -> None:
        self.root = root
        self.path = os.path.join(root.cache_dir, "history.sqlite")
        # Deepening a shallow clone changes history under the same head, so it resets the cache.
        self._schema = f"{_SCHEMA}/* {disk.key(str(root.shallow()))} */"

    def log(
        self,
        *,
        path: str | None = None,
        ids: Sequence[str] | None = None,
        ops: Sequence[str] = (),
        session: str | None = None,
        change: str | list[str] | None = None,
        prefix: str | None = None,
        origin: str | None = None,
        since: float | None = None,
        until: float | None = None,
        limit: int | None = None,
    ) -> list[Commit]:
        """Commits, newest first. `prefix` and `origin` match the start of the id and origin."""
        filters = {
            "c.seq IN (SELECT seq FROM paths WHERE path = ?)": path,
            f"c.id {_IN_LIST}": ids,
            "c.op = ?": ops[0] if len(ops) == 1 else None,
            f"c.op {_IN_LIST}": ops or None,
            "c.session = ?": session,
            f"c.change {_IN_LIST}": [change] if isinstance(change, str) else change,
            "c.id >= ?": prefix,
            "c.id < ? || 'g'": prefix,
            "instr(c.origin, ?) = 1": origin,
            "c.rank >= ? AND c.time >= ?": since,
            "c.time <= ?": until,
        }
        return self._commits(filters, limit)

    def edits(
        self,
        *,
        paths: Sequence[str] | None = None,
        ops: Sequence[str] | None = None,
        changes: Sequence[str] | None = None,
        only_deletions: bool = False,
        skip_reverted: bool = False,
        oldest_first: bool = False,
    ) -> list[Edit]:
        """What each commit did to each file, by default newest first."""
        where, values = _where(
            {
                f"p.path {_IN_LIST}": paths,
                f"c.op {_IN_LIST}": ops,
                f"c.change {_IN_LIST}": changes,
                f"c.change NOT {_IN_LIST}": list(self.reverted()) if skip_reverted else None,
                "p.new IS NULL": only_deletions or None,
            }
        )
        order = "ORDER BY c.rank, c.seq" if oldest_first else _NEWEST_FIRST
        rows = self._query(
            "SELECT path, old, new, p.time, id, change, op, c.time, rank, seq, parents "
            f"FROM paths p JOIN commits c USING (seq) WHERE {where} {order}, path",
            *values,
        )
        return [Edit._make((self.root, *row, tuple(parents.split()))) for *row, parents in rows]

    def parents(self) -> dict[str, list[str]]:
        """The parents of every commit. Each commit comes after its parents."""
        rows = self._query("SELECT id, parents FROM commits ORDER BY seq")
        return {commit: parents.split() for commit, parents in rows}

    def sessions(self, prefix: str) -> set[str]:
        """The session ids that start with `prefix`."""
        rows = self._query(
            "SELECT DISTINCT session FROM commits WHERE instr(session, ?) = 1", prefix
        )
        return {session for (session,) in rows}

    def changed_at(self) -> dict[str, float]:
        """When each committed file was last changed."""
        return {path: time for path, _, time in self._latest(None)}

    def blobs(self, at: float | None = None) -> dict[str, str]:
        """The blob of each committed file, now or at a moment."""
        return {path: blob for path, blob, _ in self._latest(at)}

    def versions(self, paths: Sequence[str] | None = None) -> dict[str, tuple[str, float]]:
        """The blob and the date of each committed file, or of each of these."""
        return {path: (blob, time) for path, blob, time in self._latest(None, paths)}

    def paths_since(self, head: str) -> set[str] | None:
        """The files that were changed after `head`. None if that commit is not in the history."""
        if not (found := self._query("SELECT seq FROM commits WHERE id = ?", head)):
            return None
        sql = "SELECT path FROM paths WHERE seq > ?1 UNION ALL SELECT path FROM kept WHERE seq > ?1"
        return {path for (path,) in self._query(sql, *found[0])}

    def blobs_of(self, commit: str, paths: Sequence[str]) -> "Blobs":
        """The old and new blob of each of these files that the commit changed."""
        rows = self._query(
            "SELECT path, old, new FROM commits CROSS JOIN paths USING (seq) "
            f"WHERE id = ? AND path {_IN_LIST}",
            commit,
            json.dumps(list(paths)),
        )
        return {path: (old, new) for path, old, new in rows}

    def counts(self, bounds: Sequence[float]) -> list[int]:
        """How many commits lie between each moment and the next."""
        rows = self._query(
            "SELECT (SELECT count(*) FROM commits WHERE rank >= json_extract(value, '$[0]') "
            "AND rank < json_extract(value, '$[1]')) FROM json_each(?) ORDER BY key",
            json.dumps(list(pairwise(bounds))),
        )
        return [count for (count,) in rows] or [0] * (len(bounds) - 1)

    def since(self, head: str | None) -> list[Commit]:
        """The commits added since the root was at `head`, or all of them if `head` is unknown."""
        newer = "c.seq > coalesce((SELECT seq FROM commits WHERE id = ?), 0)"
        return self._commits({newer: head or ""})

    def reverted(self) -> set[str]:
        """The ids of the reverted changes. A revert that was itself reverted does not count."""
        found: set[str] = set()
        for change, reverts in self._query(
            f"SELECT change, reverts FROM commits c WHERE op = 'revert' {_NEWEST_FIRST}"
        ):
            if change not in found:
                found.update(reverts.split())
        return found

    def sources(
        self, commit: str | None = None, *, path: str | None = None, exchange: str | None = None
    ) -> list[tuple[str, str, str]]:
        """The exchange, the line's key and the path of each line that extraction ever added."""
        by_commit = "seq = (SELECT seq FROM commits WHERE id = ?)"
        where, values = _where({by_commit: commit, "path = ?": path, "exchange = ?": exchange})
        return self._query(f"SELECT exchange, line, path FROM sources WHERE {where}", *values)

    def withdrawn_exchanges(self) -> set[str]:
        """Exchanges that gave a fact which has since been reverted or forgotten."""
        if not self._query("SELECT 1 FROM sources LIMIT 1"):
            return set()
        rows = self._query(
            """WITH reverted AS (SELECT value FROM json_each(?))
            SELECT exchange, NULL FROM commits CROSS JOIN sources USING (seq)
                WHERE change IN reverted AND op != 'move'
            UNION SELECT substr(value, instr(value, '/') + 1), NULL FROM reverted
                WHERE instr(value, '/')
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
        """Update the cache if that is quick enough for a hook. Return whether it is current."""
        try:
            return self.root.head() is None or self._current(lambda db: True, brief=True)
        except Busy:
            return False

    def _query(self, sql: str, *values: object) -> list[Any]:
        if self.root.head() is None:
            return []
        return self._current(lambda db: db.execute(sql, values).fetchall())

    def note(self, record: "Record") -> None:
        """Add the commit that was just made, if the cache is at its only parent."""

        def add(db: sqlite3.Connection) -> None:
            db.execute("PRAGMA synchronous = OFF")
            db.execute("BEGIN IMMEDIATE")
            if record.parents == tuple(row[0] for row in db.execute("SELECT id FROM head")):
                _insert(db, record)
                _set_head(db, record.id)
            db.execute("COMMIT")

        cache.use(self.path, self._schema, add, wait=0.1)

    def _latest(self, time: float | None, paths: Sequence[str] | None = None) -> list[Any]:
        rows = self._current(lambda db: _latest(db, time, paths)) if self.root.head() else []
        return [(path, blob, date) for path, blob, date in rows if blob]

    def _commits(self, filters: Mapping[str, object], limit: int | None = None) -> list[Commit]:
        where, values = _where(filters)
        rows = self._query(
            "SELECT id, op, time, subject, "
            "(SELECT json_group_array(path) FROM paths WHERE seq = c.seq), "
            "change, author, harness, session, model, origin, reverts, parents, code "
            f"FROM commits c WHERE {where} {_NEWEST_FIRST} LIMIT ?",
            *values,
            -1 if limit is None else limit,
        )
        reverted = self.reverted() if rows else set()
        found = []
        for commit, op, time, subject, paths, change, *actor, reverts, parents, code in rows:
            start = commit, self.root.scope, op, time, subject, tuple(json.loads(paths)), change
            end = tuple(reverts.split()), tuple(parents.split()), change in reverted
            positions = tuple(map(Code.parse, code.splitlines()))
            found.append(Commit._make((*start, *actor, *end, positions)))
        return found

    def _current(self, work: Callable[[sqlite3.Connection], T], *, brief: bool = False) -> T:
        def caught_up(db: sqlite3.Connection) -> T:
            if db.execute("SELECT id FROM head").fetchone() != (self.root.head(),):
                db.execute("BEGIN IMMEDIATE")
                self._catch_up(db, _BRIEF_COMMITS if brief else None)
                db.execute("COMMIT")
            return work(db)

        return cache.use(self.path, self._schema, caught_up, wait=0.05 if brief else 600)

    def _catch_up(self, db: sqlite3.Connection, limit: int | None) -> None:
        from gitmem.store.history.records import records_after

        def known(commit: str) -> bool:
            return bool(db.execute("SELECT 1 FROM commits WHERE id = ?", (commit,)).fetchone())

        head, cached = self.root.head(), db.execute("SELECT id FROM head").fetchone()
        if head is None or cached == (head,):
            return
        reached = False
        for record in records_after(self.root, head, known, limit):
            reached = reached or (cached is not None and cached[0] in record.parents)
            _insert(db, record)
        if cached and not reached:  # the branch was rewound or rewritten
            for table in ("head", "commits", "paths", "kept", "sources"):
                db.execute(f"DELETE FROM {table}")
            self._catch_up(db, limit)
        else:
            _set_head(db, head)


def _where(filters: Mapping[str, object]) -> tuple[str, list[object]]:
    """Join the SQL conditions whose value is not None. A list of values is passed as JSON."""
    given = {
        condition: json.dumps(value) if isinstance(value, list | tuple) else value
        for condition, value in filters.items()
        if value is not None
    }
    values = [value for condition, value in given.items() for _ in range(condition.count("?"))]
    return " AND ".join(given) or "1", values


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


def _insert(db: sqlite3.Connection, record: "Record") -> None:
    def lookup(column: str, commit_id: str, default: Any) -> Any:
        sql = f"SELECT {column} FROM commits WHERE id >= ?1 AND id < ?1 || 'g'"
        row = db.execute(sql, (commit_id,)).fetchone()
        return row[0] if row else default

    rank = max([record.time, *(lookup("rank", parent, 0) for parent in record.parents)])
    # Plain `git revert` names a commit id, perhaps abbreviated. Store its change id instead.
    reverts = " ".join(lookup("change", target, target) for target in record.reverts if target)
    lists = {"parents": " ".join(record.parents), "code": "\n".join(record.code)}
    seq = db.execute(
        "INSERT INTO commits VALUES (NULL, :rank, :id, :op, :time, :subject, :change, :author, "
        ":harness, :session, :model, :origin, :reverts, :parents, :code)",
        vars(record) | lists | {"rank": rank, "reverts": reverts},
    ).lastrowid
    dates: dict[str, float] = {}
    for key, value in record.trailers:
        seconds, _, path = value.partition(" ")
        if key == "Date" and seconds.isdecimal():
            dates[path] = min(int(seconds[:12]), record.time)
        elif key == "Exchange" and len(source := value.split(" ", 2)) == 3:
            db.execute("INSERT INTO sources VALUES (?, ?, ?, ?)", (seq, *source))
    for path, blobs in record.same_text.items():
        sql = "SELECT max(time) FROM paths WHERE path = ? AND new = ?"
        times = (db.execute(sql, (path, blob)).fetchone()[0] for blob in blobs)
        dates[path] = max(filter(None, times), default=record.time)
    dates = _earlier_dates(db, record) | dates
    db.executemany(
        "INSERT INTO paths VALUES (?, ?, ?, ?, ?)",
        ((seq, path, *blobs, dates.get(path, record.time)) for path, blobs in record.blobs.items()),
    )
    for path, blob, _ in _latest(db, None, list(record.taken)) if record.taken else ():
        if blob != (taken := record.taken[path]):
            db.execute("INSERT INTO kept VALUES (?, ?, ?, ?)", (seq, path, taken, record.time))


def _earlier_dates(db: sqlite3.Connection, record: "Record") -> dict[str, float]:
    """The dates of the files that a commit only renames, or brings back after a deletion."""
    gone = {old: path for path, (old, new) in record.blobs.items() if new is None}
    brings_back = record.op in ("revert", "restore")
    dates = {}
    for path, (old, new) in record.blobs.items():
        if old is None and (new in gone or brings_back):
            sql = "SELECT time FROM paths WHERE path = ? AND new = ? ORDER BY seq DESC"
            if row := db.execute(sql, (gone.get(new, path), new)).fetchone():
                dates[path] = row[0]
    return dates
