"""What the entry block needs of a root of notes, read from the search index without waiting."""

import json
from typing import Any, NamedTuple

from gitmem.formats import names
from gitmem.home.roots import Root
from gitmem.search import fresh
from gitmem.search.tables import SHIFT, Index


class Overview(NamedTuple):
    """Files that have changed since they were indexed are left out."""

    times: dict[str, float]  # when each topic last changed, by path
    about: dict[str, dict[str, Any]]  # each topic's title, description and `pinned`
    index_text: str  # MEMORY.md, without secrets or private spans


def read(root: Root) -> Overview:
    def from_index(opened: list[Index], stale: list[Root]) -> Overview:
        if not opened:
            return Overview({}, {}, "")
        [index] = opened
        rows = _topics(index)
        # Parsing one array is several times faster than parsing each row.
        abouts = json.loads(f"[{','.join(about for _, _, about in rows)}]")
        times = {path: time for path, time, _ in rows}
        return Overview(times, dict(zip(times, abouts, strict=True)), _index_text(index))

    return fresh.using([root], from_index, wait_for_index=False)


def _topics(index: Index) -> list[tuple[str, float, str]]:
    rows = index.rows(
        "SELECT path, files.time, about FROM items JOIN files ON files.id = items.id >> ?"
        " WHERE kind = 'topic'",
        SHIFT,
    )
    return [row for row in rows if row[0] not in index.behind]


def _index_text(index: Index) -> str:
    sql = "SELECT about FROM files WHERE path = ?"
    rows = [] if names.INDEX in index.behind else index.rows(sql, names.INDEX)
    return next((json.loads(about).get("redacted", "") for (about,) in rows), "")
