"""The archive in dsh-memory-db's export format, with ids that other readers ignore."""

import os
import time
from collections.abc import Sequence
from typing import Any

from gitmem.archive.conversations import withdrawn
from gitmem.formats.profile import timestamp
from gitmem.home import disk
from gitmem.home.project import Project
from gitmem.importers.batch import version_of
from gitmem.search.hits import Hit


def export(found: Sequence[Hit], project: Project) -> dict[str, Any]:
    """The JSON document for these exchanges, in the order given."""
    earlier: dict[str, set[str]] = {}
    for folder in {hit.project for hit in found}:
        for old in withdrawn(Project(folder, project.home).root("archive")):
            version = version_of(old.question, old.answer, old.annotation)
            earlier.setdefault(old.id, set()).add(version)
    return {
        "exportedAt": timestamp(time.time()),
        "source": "memory-db-admin",
        "count": len(found),
        "entries": [_entry(hit, earlier.get(hit.id, set())) for hit in found],
    }


def _entry(hit: Hit, earlier: set[str]) -> dict[str, Any]:
    optional = {"sessionTitle": hit.titles[-1] if hit.titles else "", "annotation": hit.annotation}
    versions = sorted(earlier | {version_of(hit.question, hit.answer, hit.annotation)})
    # Under a key of its own, because older readers would take `id` and `sessionId` for DSH's.
    ids = {"id": hit.id, "session": hit.session, "harness": hit.harness, "versions": versions}
    return {
        "question": hit.question,
        "answer": hit.answer,
        "time": round(hit.time * 1000),
        "projectId": disk.key(hit.project),
        "projectPath": hit.project,
        "projectTitle": os.path.basename(hit.project),
        **{key: value for key, value in optional.items() if value},
        "gitmem": ids,
    }
