"""The search index's SQLite tables, the values stored in them, and an open search index."""

import sqlite3
from functools import lru_cache

from gitmem.home.roots import Root
from gitmem.quick_typing import Any

FILE_NAME = "search.db"

# A passage's id is its file's id, shifted, plus its place in the file. So a list of passage ids
# alone tells which are neighbours and which share a file. An item has its first passage's id.
SHIFT = 24

# The column `worth`: an exchange is a routine chore, a record of other work, or a lesson, which
# holds a cause, a decision, a correction or an explanation.
CHORE, WORK, LESSON = range(3)
# The column `change`: how plainly a text says that something has changed.
NO_CHANGE, HINTS_CHANGE, STATES_CHANGE = range(3)
# Separates the question, the answer and the annotation in an exchange's text.
PART_GAP = "\n\n"

# Any change to this text rebuilds every index: raise the number when terms or items change.
SCHEMA = """
-- version 20
CREATE TABLE IF NOT EXISTS state (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS files (
    id INTEGER PRIMARY KEY, path TEXT UNIQUE, folded TEXT, stamp INTEGER, size INTEGER,
    modified REAL, time REAL, blobs TEXT, digest TEXT, about TEXT, problem TEXT
);
CREATE INDEX IF NOT EXISTS file_stamps ON files (path, stamp);
CREATE INDEX IF NOT EXISTS file_names ON files (folded);
CREATE INDEX IF NOT EXISTS file_digests ON files (digest);
CREATE INDEX IF NOT EXISTS file_problems ON files (path) WHERE problem != '';
CREATE TABLE IF NOT EXISTS items (
    id INTEGER PRIMARY KEY, kind TEXT, key TEXT, time REAL, version TEXT, passages INTEGER,
    question INTEGER, answer INTEGER, worth INTEGER, change INTEGER, changed TEXT,
    withdrawn INTEGER, title TEXT, cues TEXT, expires TEXT, label TEXT, struck TEXT, text TEXT
);
CREATE INDEX IF NOT EXISTS item_times ON items (kind, time, key);
CREATE INDEX IF NOT EXISTS item_keys ON items (key);
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY, item INTEGER, struck INTEGER, start INTEGER, stop INTEGER,
    length INTEGER, text_length INTEGER, has_change INTEGER, terms TEXT
);
CREATE INDEX IF NOT EXISTS changing_passages ON passages (id, item, has_change) WHERE has_change;
CREATE TABLE IF NOT EXISTS terms (
    term TEXT PRIMARY KEY, passages INTEGER, times INTEGER
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS retired (term TEXT, file INTEGER, time REAL, statement TEXT);
CREATE INDEX IF NOT EXISTS retired_terms ON retired (term);
CREATE INDEX IF NOT EXISTS retired_files ON retired (file);
CREATE TABLE IF NOT EXISTS sentences (file INTEGER, time REAL, terms TEXT);
CREATE INDEX IF NOT EXISTS sentence_files ON sentences (file);
CREATE VIRTUAL TABLE IF NOT EXISTS postings
    USING fts5 (terms, content = '', columnsize = 0, tokenize = "ascii tokenchars '.'");
CREATE VIRTUAL TABLE IF NOT EXISTS occurrences USING fts5vocab (postings, 'instance')
"""


def exchange_parts(text: str, question: int, answer: int) -> tuple[str, str, str]:
    """The question, answer and annotation in an exchange's text, given the first two's lengths."""
    rest = text[question + len(PART_GAP) :]
    return text[:question], rest[:answer], rest[answer + len(PART_GAP) :]


def has_prose(db: sqlite3.Connection) -> bool:
    """Whether the indexed `MEMORY.md` says anything beside its pointers."""
    return bool(db.execute("SELECT 1 FROM items WHERE kind = 'index'").fetchone())


@lru_cache(maxsize=64)
def term_set(terms: str) -> frozenset[str]:
    """The terms in a passage's column `terms`. Cached, since each step of a prompt needs them."""
    return frozenset(terms.split())


class Index:
    """A root's search index, open on one snapshot."""

    def __init__(self, root: Root, db: sqlite3.Connection, behind: frozenset[str]) -> None:
        self.root, self.db = root, db
        self.behind = behind  # the files that have changed since, whose items must not be shown
        db.execute("BEGIN")
        # The number of files, bytes, passages, terms ("length") and items of each kind.
        sql = "SELECT name, value FROM state WHERE name != 'head'"
        self.totals: dict[str, int] = dict(db.execute(sql))

    def rows(self, sql: str, *arguments: object) -> list[Any]:
        try:
            return self.db.execute(sql, arguments).fetchall()
        except sqlite3.DatabaseError as error:
            raise Damaged(self.db, error) from error


class Damaged(Exception):
    """Wraps an SQLite error so that only the search index that raised it is rebuilt."""

    def __init__(self, db: sqlite3.Connection, error: sqlite3.DatabaseError) -> None:
        self.db, self.error = db, error
