"""Files as the harnesses store them."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.support import FIXTURES


def put(path, content):
    """Write text, bytes, or rows as JSON Lines. A relative path is in the user's home."""
    path = Path.home() / path
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, list):
        content = "".join(f"{json.dumps(row)}\n" for row in content)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def fixture_in(folder, harness):
    """The rows of a harness's captured transcript, as if it had run in this folder."""
    lines = (FIXTURES / harness / "headless.transcript.jsonl").read_bytes().splitlines()

    def moved(row):
        return row | {"cwd": str(folder)} if "cwd" in row else row

    return [json.loads(line, object_hook=moved) for line in lines]


def slug(folder):
    return re.sub("[^A-Za-z0-9]", "-", str(folder))


def claude_rows(session, *texts, folder="", day=1, ids=None):
    """Prompts and answers by turns, as Claude Code 1.0 wrote them."""
    return [
        {
            "type": "assistant" if at % 2 else "user",
            "sessionId": session,
            "uuid": f"{ids or session}-{at}",
            "timestamp": f"2025-07-{day:02}T10:{at:02}:00Z",
            "cwd": str(folder),
            "message": {"content": text},
        }
        for at, text in enumerate(texts)
    ]


def claude_session(folder, session, *texts):
    rows = claude_rows(session, *texts, folder=folder)
    return put(f".claude/projects/{slug(folder)}/{session}.jsonl", rows)


def opencode_database(path, folders):
    """The captured session once for each folder, and once more as a subagent's."""
    messages = json.loads((FIXTURES / "opencode/session.messages-compacted.json").read_bytes())
    with closing(sqlite3.connect(put(path, b""))) as database, database:
        database.executescript(
            "CREATE TABLE session (id, parent_id, directory, title, time_created);"
            "CREATE TABLE message (id, session_id, time_created, data);"
            "CREATE TABLE part (id, message_id, data);"
        )
        for at, folder in enumerate([*folders, folders[0]]):
            session, parent = f"ses_{at}", "ses_0" if at == len(folders) else None
            about = (session, parent, str(folder), "Server port", at)
            database.execute("INSERT INTO session VALUES (?, ?, ?, ?, ?)", about)
            for message in messages:
                info, key = message["info"], f"{message['info']['id']}{at}"
                row = (key, session, info["time"]["created"], json.dumps(info))
                database.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row)
                parts = [(part["id"], key, json.dumps(part)) for part in message["parts"]]
                database.executemany("INSERT INTO part VALUES (?, ?, ?)", parts)
    return Path.home() / path
