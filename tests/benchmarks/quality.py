"""Recall@5 and silence through the public API, with plain FTS5 BM25 beside them.

    python -m tests.benchmarks.quality DATA_DIR

DATA_DIR holds `offtopic.json` ({"en": [prompts], "zh": [prompts]}) and one JSON file for each set:
a list of stores, each with `queries` ({"text", "evidence": [ids]}) and either `exchanges`
({"id", "session", "title", "time", "question", "answer"}) or `notes` ({"id", "title", "body"}).
"""

import json
import re
import sqlite3
import sys
import tempfile
from collections import defaultdict
from contextlib import closing
from datetime import datetime
from pathlib import Path
from statistics import fmean

from gitmem import Memory

TOP = 5
CJK_RUN = re.compile(r"[\u2e80-\ud7af]+")
ROWS = (
    "search, recall@5",
    "  plain FTS5 BM25",
    "recall (gated), recall@5",
    "recall, silence off topic",
    "  plain FTS5 BM25, any match",
)


def report(data_dir):
    """Print the table, and return it as {set: {row: percent}}."""
    folder = Path(data_dir)
    off_topic = json.loads((folder / "offtopic.json").read_text(encoding="utf-8"))
    table = {}
    for file in sorted(folder.glob("*.json")):
        if not file.name.startswith(("offtopic", "project", "month")):
            values = defaultdict(list)
            for store in json.loads(file.read_text(encoding="utf-8")):
                for row, value in measure(store, off_topic):
                    values[row].append(value)
            table[file.stem] = {row: 100 * fmean(values[row]) for row in ROWS}
    print(f"{'Percent':<30}" + "".join(f"{name:>12}" for name in table))
    for row in ROWS:
        print(f"{row:<30}" + "".join(f"{column[row]:>12.1f}" for column in table.values()))
    return table


def measure(store, off_topic):
    """One value from 0 to 1 for each row and each query or off-topic prompt."""
    with tempfile.TemporaryDirectory() as scratch, closing(plain_index(store)) as plain:
        memory = filled(Path(scratch), store)
        for query in store["queries"]:
            text, evidence = query["text"], set(query["evidence"])
            answers = (
                [hit.id for hit in memory.search(text, limit=TOP)],
                plain_search(plain, text),
                [hit.id for hit in memory.recall(text).hits],
            )
            for row, ids in zip(ROWS, answers, strict=False):
                yield row, len(evidence.intersection(ids[:TOP])) / len(evidence)
        is_chinese = fmean(bool(CJK_RUN.search(q["text"])) for q in store["queries"]) > 0.5
        for prompt in off_topic["zh" if is_chinese else "en"]:
            yield ROWS[3], not memory.recall(prompt).hits
            yield ROWS[4], not plain_search(plain, prompt)


def filled(scratch, store):
    source = scratch / "source"
    (scratch / "project").mkdir()
    memory = Memory(scratch / "project", scratch / "home")
    if "notes" in store:
        source.mkdir()
        for note in store["notes"]:
            text = f"# {note['title']}\n\n{note['body']}\n"
            (source / f"{note['id']}.md").write_text(text, encoding="utf-8")
    else:
        entries = [
            {
                "id": each["id"],
                "sessionId": each["session"],
                "sessionTitle": each["title"],
                "time": round(datetime.fromisoformat(each["time"]).timestamp() * 1000),
                "question": each["question"],
                "answer": each["answer"],
            }
            for each in store["exchanges"]
        ]
        source = source.with_suffix(".json")
        source.write_text(json.dumps(entries), encoding="utf-8")
    memory.import_(source)
    return memory


def plain_index(store):
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE plain USING fts5 (id UNINDEXED, text, tokenize = 'porter')")
    for each in store.get("notes") or store["exchanges"]:
        text = " ".join(each.get(key, "") for key in ("title", "body", "question", "answer"))
        db.execute("INSERT INTO plain VALUES (?, ?)", (each["id"], with_pairs(text)))
    return db


def plain_search(db, text):
    words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", with_pairs(text))) or '""'
    sql = "SELECT id FROM plain WHERE plain MATCH ? ORDER BY rank LIMIT ?"
    return [row[0] for row in db.execute(sql, (words, TOP))]


def with_pairs(text):
    def pairs(run):
        return f" {' '.join(map(str.__add__, run[0], run[0][1:])) or run[0]} "

    return CJK_RUN.sub(pairs, text)


if __name__ == "__main__":
    report(sys.argv[1])
