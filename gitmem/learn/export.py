"""The archive in dsh-memory-db's export format."""

import os
import time
from typing import Any

from gitmem.errors import InvalidInput
from gitmem.formats.profile import timestamp
from gitmem.home import disk
from gitmem.home.project import Project
from gitmem.search import find, index
from gitmem.search.hits import Hit


def export(
    project: Project,
    scope: str | None = None,
    query: str | None = None,
    since: float | None = None,
    until: float | None = None,
) -> dict[str, Any]:
    """The project's exchanges, or with scope `all` every project's: newest first, or best first."""
    if scope not in (None, "archive", "project", "all"):
        raise InvalidInput(
            f"Scope {scope!r} has no exchanges.", "Use archive or all; notes are plain files."
        )
    roots = [
        root for root in project.roots("all" if scope == "all" else None) if root.scope == "archive"
    ]
    if query and query.strip():
        every = sum(index.counts(root).exchanges for root in roots)
        found = find.search(roots, query, limit=every or 1, since=since, until=until)
    else:
        found = [hit for root in roots for hit in index.exchanges(root, since=since, until=until)]
        found.sort(key=lambda hit: -hit.time)
    return {
        "exportedAt": timestamp(time.time()),
        "source": "memory-db-admin",
        "count": len(found),
        "entries": [_entry(hit) for hit in found],
    }


def _entry(hit: Hit) -> dict[str, Any]:
    optional = {"sessionTitle": hit.titles[-1] if hit.titles else "", "annotation": hit.annotation}
    return {
        "question": hit.question,
        "answer": hit.answer,
        "time": round(hit.time * 1000),
        "projectId": disk.key(hit.project),
        "projectPath": hit.project,
        "projectTitle": os.path.basename(hit.project),
        **{key: value for key, value in optional.items() if value},
    }
