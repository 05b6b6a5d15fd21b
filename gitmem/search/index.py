"""Listings, counts and unreadable files, read from a root's search index without a query."""

import json
from typing import NamedTuple

from gitmem.formats import parts
from gitmem.formats.text import well_formed
from gitmem.home.roots import Root
from gitmem.search import fresh, hits
from gitmem.search.hits import Hit
from gitmem.search.tables import SHIFT, Index

_FOREVER = 1e18


class Listed(NamedTuple):
    """A topic in a listing. The description is from its front matter, or its first line."""

    path: str
    title: str
    description: str
    tags: tuple[str, ...]
    pinned: bool
    time: float
    size: int
    cues: tuple[str, ...] = ()


class Counts(NamedTuple):
    """How much a root holds. `daily` counts entries; `conversations` includes unreadable ones."""

    topics: int = 0
    daily: int = 0
    conflicts: int = 0
    exchanges: int = 0
    conversations: int = 0


def refresh(root: Root) -> None:
    """Bring the index up to date with every file, however long that takes."""
    fresh.force_rescan(root)
    fresh.ask(root, lambda index: None, None)


def topics(root: Root, *, offset: int = 0, limit: int | None = None) -> list[Listed]:
    """The topics, newest first."""

    def read(index: Index) -> list[Listed]:
        rows = index.rows(
            "SELECT path, about, files.time, size FROM"
            " (SELECT id, time, key FROM items WHERE kind = 'topic'"
            "  ORDER BY time DESC, key DESC LIMIT ? OFFSET ?) AS page"
            " JOIN files ON files.id = page.id >> ? ORDER BY page.time DESC, key DESC",
            -1 if limit is None else limit,
            offset,
            SHIFT,
        )
        abouts = json.loads(f"[{','.join(row[1] for row in rows)}]")
        return [
            Listed(
                path,
                it["title"],
                it["description"],
                tuple(it["tags"]),
                it["pinned"] and not root.is_team,
                time,
                size,
                tuple(it["cues"]),
            )
            for (path, _, time, size), it in zip(rows, abouts, strict=True)
        ]

    return fresh.ask(root, read, [])


def exchanges(
    root: Root,
    *,
    since: float | None = None,
    until: float | None = None,
    offset: int = 0,
    limit: int | None = None,
) -> list[Hit]:
    """The exchanges from `since` to `until`, both included, newest first."""

    def read(index: Index) -> list[Hit]:
        rows = index.rows(
            "SELECT id FROM items WHERE kind = 'exchange' AND time BETWEEN ? AND ?"
            " ORDER BY time DESC, key DESC LIMIT ? OFFSET ?",
            -_FOREVER if since is None else since,
            _FOREVER if until is None else until,
            -1 if limit is None else limit,
            offset,
        )
        return [hits.load(index, item, hits.EXCERPT_CHARS) for (item,) in rows]

    return fresh.ask(root, read, [])


def locate(root: Root, exchange_id: str) -> str | None:
    """The path of the conversation that holds an exchange, or None if none does."""

    def read(index: Index) -> str | None:
        [(path,)] = index.rows(
            "SELECT min(path) FROM items INDEXED BY item_keys"
            " JOIN files ON files.id = items.id >> ? WHERE key = ? AND kind = 'exchange'",
            SHIFT,
            well_formed(exchange_id),
        )
        return str(path) if path else None

    return fresh.ask(root, read, None)


def counts(root: Root, wait_for_index: bool = True) -> Counts:
    """How much the root holds."""

    def read(index: Index) -> Counts:
        state = index.totals
        files = (
            state.get("files", 0) - len(_earlier_parts(index)) if root.holds_conversations else 0
        )
        kinds = ("topic", "daily", "conflict", "exchange")
        return Counts._make([*(state.get(kind, 0) for kind in kinds), files])

    return fresh.ask(root, read, Counts(), wait_for_index)


def count_without_cues(root: Root) -> int:
    """How many topics have no cues."""
    sql = "SELECT count(*) FROM items WHERE kind = 'topic' AND cues = ''"
    return fresh.ask(root, lambda index: int(index.rows(sql)[0][0]), 0)


def files(root: Root, kind: str, *, offset: int = 0, limit: int | None = None) -> list[str]:
    """The paths of the files that hold items of one kind, the one with the newest item first."""

    def read(index: Index) -> list[str]:
        found = index.rows(
            "SELECT DISTINCT id >> ? FROM items INDEXED BY item_times WHERE kind = ?"
            " AND id >> ? NOT IN (SELECT value FROM json_each(?))"
            " ORDER BY time DESC LIMIT ? OFFSET ?",
            SHIFT,
            kind,
            SHIFT,
            json.dumps(_earlier_parts(index) if root.holds_conversations else []),
            -1 if limit is None else limit,
            offset,
        )
        return [index.rows("SELECT path FROM files WHERE id = ?", file)[0][0] for (file,) in found]

    return fresh.ask(root, read, [])


def _earlier_parts(index: Index) -> list[int]:
    """The ids of the files whose conversation goes on in another."""
    if not index.rows("SELECT 1 FROM files WHERE path GLOB '*.[0-9]*.md' LIMIT 1"):
        return []
    ids = dict(index.rows("SELECT path, id FROM files"))
    return [ids[path] for paths in parts.grouped(ids).values() for path in paths[:-1]]


def size(root: Root) -> int:
    """The bytes of all its Markdown."""
    return fresh.ask(root, lambda index: index.totals.get("bytes", 0), 0)


def problems(root: Root) -> dict[str, str]:
    """For each file that is unreadable or has bad front matter, a message that says why."""
    fresh.force_rescan(root)
    sql = "SELECT path, problem FROM files WHERE problem != ''"
    found: dict[str, str] = fresh.ask(root, lambda index: dict(index.rows(sql)), {})
    for path in root.scan():
        if (name := well_formed(path)) != path:
            found[name] = f"The name of {name} is not UTF-8. Rename it."
    return dict(sorted(found.items()))
