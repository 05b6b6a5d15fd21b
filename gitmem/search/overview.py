"""What the entry block needs of a root of notes, read from the search index without waiting."""

import json

from gitmem.formats import names
from gitmem.home.roots import Root
from gitmem.quick_typing import Any, NamedTuple
from gitmem.search import fresh
from gitmem.search.tables import SHIFT, Index


class Overview(NamedTuple):
    """Files that have changed since they were indexed are left out."""

    times: dict[str, float]  # when each topic last changed, by path
    about: dict[str, dict[str, Any]]  # each topic's title, description and `pinned`
    index_text: str  # MEMORY.md, without secrets or private spans


def read(root: Root) -> Overview:
    return fresh.ask(root, _overview, Overview({}, {}, ""), wait_for_index=False)


def expiry_days(root: Root) -> list[str]:
    """The days after which this root's topics expire."""
    sql = "SELECT DISTINCT expires FROM items WHERE expires != ''"
    return fresh.ask(root, lambda it: [day for (day,) in it.rows(sql)], [], wait_for_index=False)


def _overview(index: Index) -> Overview:
    rows = index.rows(
        "SELECT path, files.time, about FROM items JOIN files ON files.id = items.id >> ?"
        " WHERE kind = 'topic'",
        SHIFT,
    )
    rows = [row for row in rows if row[0] not in index.behind]
    # Parsing one array is several times faster than parsing each row.
    abouts = json.loads(f"[{','.join(about for _, _, about in rows)}]")
    times = {path: time for path, time, _ in rows}
    sql = "SELECT about FROM files WHERE path = ?"
    rows = [] if names.INDEX in index.behind else index.rows(sql, names.INDEX)
    text = json.loads(rows[0][0]).get("redacted", "") if rows else ""
    return Overview(times, dict(zip(times, abouts, strict=True)), text)
