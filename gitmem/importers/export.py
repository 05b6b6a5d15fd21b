"""The archive in dsh-memory-db's export format."""

import os
import time
from collections.abc import Sequence
from typing import Any

from gitmem.formats.profile import timestamp
from gitmem.home import disk
from gitmem.search.hits import Hit


def export(found: Sequence[Hit]) -> dict[str, Any]:
    """The JSON document for these exchanges, in the order given."""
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
