"""A saved entry block, which a new session gets for as long as nothing behind it has changed.

Composing one reads every pointer and the last conversations. A checkout has a block for each
limit that its harnesses have, and the worker composes them again after each change.
"""

import os
import time
from collections.abc import Iterator

from gitmem.home import checkout, disk, sessions
from gitmem.home.project import Project
from gitmem.recall.budget import Limit
from gitmem.recall.state import State
from gitmem.search.fresh import is_settled, stamp_of

_DAY = 86400


class Block:
    """An entry block, with the `state` of a session that has just got it."""

    def __init__(
        self,
        text: str,
        state: State,
        sessions: dict[str, float],
        exists: dict[str, bool],
        *,
        is_whole: bool = True,
    ) -> None:
        self.text = text
        self.state = state
        self.sessions = sessions  # those in the handoff, each with the time of its last turn
        self.exists = exists  # the project's files that its remarks rest on
        self.is_whole = is_whole  # False if a cache was too far behind, or a read failed


def fingerprint(project: Project) -> str:
    """Changes with anything that a block is made from. "" if a change might not show in it."""
    roots, now = project.readable(), time.time_ns()
    found = [it for root in roots if not root.holds_conversations for it in root.walk()]
    notes = [status for _, status in found]
    newest = max(notes, key=lambda status: status.st_ctime_ns, default=None)
    if any(root.unfinished() for root in roots) or (newest and not is_settled(newest, now)):
        return ""
    files = (
        __file__,  # an upgrade may word the block differently
        project.state(sessions.USES_FILE),
        sessions.path(project, project.checkout_dir, sessions.VERDICTS_PART),
    )
    parts = (
        [(root.dir, root.head(), os.path.isdir(root.cache_dir)) for root in roots],
        hash(tuple(map(stamp_of, notes))),
        " ".join(path for path, _ in found if "/" in path),  # a folder's rename changes no stamp
        [name for name in disk.names(project.home.state("queue")) if "-capture-" in name],
        list(map(_stamp, files)),
        (project.checkout_dir, *checkout.position(project.checkout_dir)),
        (project.settings.enable_handoff, time.localtime().tm_gmtoff),
    )
    return disk.key(repr(parts))


def load(project: Project, limit: Limit | None, fingerprint: str) -> Block | None:
    """The saved block, if it still holds."""
    saved = sessions.load(project, _name(project, limit), sessions.ENTRY_PART)
    if (
        saved.get("id") == fingerprint
        and saved["made"] <= time.time() < saved["until"]
        and all(_stamp(path) == stamp for path, stamp in saved["stamps"].items())
        and all(os.path.lexists(path) == found for path, found in saved["exists"].items())
    ):
        return Block(saved["text"], State(saved["state"]), saved["sessions"], saved["exists"])
    return None


def save(
    project: Project, limit: Limit | None, fingerprint: str, block: Block, asked: float
) -> None:
    """`asked` is when a session last had to wait for a block with this limit."""
    now, receipts = time.time(), list(block.state.receipts.values())
    conversations = {receipt.conversation for receipt in receipts} - {""}
    paths = (project.root("archive").locate(path) for path in conversations)
    # A session's age is given in whole days.
    next_ages = (now + _DAY - (now - then) % _DAY for then in block.sessions.values())
    saved = {
        **vars(block),
        "state": {**vars(block.state), "receipts": receipts},
        "id": fingerprint,
        "made": now,
        "until": min([_next_expiry(project, now), *next_ages]),
        "stamps": {path: _stamp(path) for path in paths},
        "limit": limit,
        "checkout": project.checkout_dir,
        "asked": asked,
    }
    sessions.save(project, _name(project, limit), sessions.ENTRY_PART, saved)


def wanted(project: Project) -> Iterator[tuple[str, Limit | None, float]]:
    """The checkout, limit and `asked` time of each block that was needed in the last week."""
    for name in disk.names(project.state("sessions")):
        if name.endswith(f".{sessions.ENTRY_PART}.json"):
            saved = disk.load_json(project.state("sessions", name))
            if saved.get("asked", 0) > time.time() - 7 * _DAY and os.path.isdir(saved["checkout"]):
                yield saved["checkout"], saved["limit"] and Limit(*saved["limit"]), saved["asked"]


def _name(project: Project, limit: Limit | None) -> str:
    return f"{project.checkout_dir} {limit!r}"


def _next_expiry(project: Project, now: float) -> float:
    """The first midnight at which a topic expires or a daily log grows too old, within a month."""
    from datetime import date, timedelta

    from gitmem.formats.dates import midnight
    from gitmem.recall.entry import LOG_DAYS
    from gitmem.search import overview

    today = date.fromtimestamp(now)
    roots = [root for root in project.readable() if not root.holds_conversations]
    expiring = {day for root in roots for day in overview.expiry_days(root)}
    for ahead in range(30):
        day = today + timedelta(ahead)
        log = f"{day - timedelta(LOG_DAYS)}.md"
        if str(day) in expiring or any(os.path.exists(os.path.join(it.dir, log)) for it in roots):
            break
    return midnight(day + timedelta(1))


def _stamp(path: str) -> int:
    try:
        return stamp_of(os.stat(path))
    except OSError:
        return 0
