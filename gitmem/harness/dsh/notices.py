"""The messages that gitmem adds to a DSH step.

DSH's log shows what the model still sees. Each step compares it with the notices sent
so far, and so detects a compaction, a resume, a fork, and an answer that came too late.
"""

import uuid
from typing import Any

from gitmem.formats.text import clip, one_line
from gitmem.harness import events
from gitmem.harness.events import Context, Session
from gitmem.home import sessions
from gitmem.recall import entry
from gitmem.recall.outcome import Recall
from gitmem.recall.state import State

ENTRY = "memory-entry"
RELEVANCE = "memory-relevance"
_PART = "dsh"
_SUMMARY_CHARS = 120  # DSH's limit


def catch_up(session: Session, log: dict[str, Any]) -> None:
    """Reset the session if the model has lost a notice. A fork takes over its parent's state."""
    handed = sessions.load(session.project, session.id, _PART)
    if not handed and (parent := log.get("parent")):
        if _has_all(log, sessions.load(session.project, parent, _PART)):
            State.load(session.project, parent).save(session.project, session.id)
    elif handed and not _has_all(log, handed):
        events.reset(session)


def hand_over(
    session: Session, log: dict[str, Any], context: Context, news: str, with_files: Recall | None
) -> list[dict[str, str]]:
    """The notices for this step. The user sees each one's summary, the model its text."""
    notices = []
    if entry.is_sync_addition(context.entry):
        notices.append(_notice(RELEVANCE, context.entry, "brought by sync"))
    elif context.entry and all(seen.get("channel") != ENTRY for seen in log["notices"]):
        notices.append(_notice(ENTRY, context.entry, news))
    for recall in (context.recall, with_files):
        if recall and recall.text:
            titles = ", ".join(dict.fromkeys(hit.title for hit in recall.hits))
            notices.append(_notice(RELEVANCE, recall.text, titles))
    ids = [notice["id"] for notice in (*log["notices"], *notices)]
    sessions.save(session.project, session.id, _PART, {"compaction": log["compaction"], "ids": ids})
    return notices


def _has_all(log: dict[str, Any], handed: dict[str, Any]) -> bool:
    seen = {notice["id"] for notice in log["notices"]}
    return handed.get("compaction") == log["compaction"] and seen.issuperset(handed.get("ids", ()))


def _notice(channel: str, text: str, detail: str) -> dict[str, str]:
    summary = clip(one_line(f"{channel} · {detail}" if detail else channel), _SUMMARY_CHARS)
    text = f"[{channel}]\n{text}"
    return {"id": str(uuid.uuid4()), "channel": channel, "summary": summary, "text": text}
