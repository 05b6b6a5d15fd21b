"""What the prompts of everyday coding work get: projects of notes, and months of sessions.

    python -m tests.benchmarks.realistic [DATA_DIR]

A file named `project*.json` is a list of projects. Each has `notes` ({"id", "title", "body",
"cues"}), `queries` ({"text", "evidence": [ids], "category"}) and `silent`, prompts that should get
nothing. A file named `month*.json` is a list of months. Each has `notes` ({"topic", "body",
"days_ago"}), `exchanges` ({"q", "a", "session", "days_ago"}) and `prompts` ({"text", "kind",
"expect": [strings], "stale"}). The files in `data/` are always measured, beside DATA_DIR's.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from gitmem import Memory, worker
from gitmem.harness.install import plan

OWN_DATA = Path(__file__).parent / "data"
KINDS = ("direct", "error", "reversed", "resume", "silence")
LONG_PROMPT_CHARS = 500
DAY = 86400


def report(data_dir=None):
    folders = [*([Path(data_dir)] if data_dir else []), OWN_DATA]
    projects, months = (
        {
            file.stem: load(file)
            for folder in folders
            for file in sorted(folder.glob(f"{kind}*.json"))
        }
        for kind in ("project", "month")
    )
    long_prompts = _long_prompts(folders[0] / "gitbugs.json")
    unrelated = defaultdict(list)

    def measure(name, stores, fill, score):
        values = defaultdict(list)
        for store in stores:
            with tempfile.TemporaryDirectory() as scratch:
                memory = fill(Path(scratch), store)
                for column, value, _ in score(memory, store):
                    values[column].append(value)
                unrelated[name] += [not memory.recall(text).hits for text in long_prompts]
        print(f"{name:<34}" + "  ".join(_cell(*each) for each in values.items()))

    for name, stores in projects.items():
        measure(f"{name}, with cues", stores, filled_project, score_project)
        measure(f"{name}, without", map(without_cues, stores), filled_project, score_project)
    for name, stores in months.items():
        measure(name, stores, filled_month, score_month)
    if long_prompts:
        print(f"\nSilence on {len(long_prompts)} long bug reports about another program")
        for name, values in unrelated.items():
            print(f"{name:<34}{100 * fmean(values):.1f}")


def load(file):
    return json.loads(file.read_text(encoding="utf-8"))


def without_cues(project):
    return project | {"notes": [note | {"cues": []} for note in project["notes"]]}


def filled_project(scratch, project):
    memory = _empty(scratch)
    for note in project["notes"]:
        cues = json.dumps(note["cues"], ensure_ascii=False)
        header = f"---\ncues: {cues}\n---\n" if note["cues"] else ""
        memory.write(note["id"], f"{header}# {note['title']}\n\n{note['body']}\n")
    return memory


def score_project(memory, project):
    """A column, a value from 0 to 1, and the prompt, for each thing that is counted."""
    silent = ({"text": text, "evidence": []} for text in project["silent"])
    precision = []
    for query in (*project["queries"], *silent):
        text, evidence = query["text"], query["evidence"]
        given = [hit.id in evidence for hit in memory.recall(text).hits]
        yield ("hits", any(given), text) if evidence else ("silence", not given, text)
        precision += [("precision", right, text) for right in given]
    yield from precision


def filled_month(scratch, month):
    memory, now = _empty(scratch), time.time()
    notes, exchanges = scratch / "notes", scratch / "exchanges.json"
    notes.mkdir()
    for note in month["notes"]:
        file = notes / f"{note['topic']}.md"
        file.write_text(note["body"] + "\n", encoding="utf-8")
        os.utime(file, (now - note["days_ago"] * DAY,) * 2)
    # A minute apart, and before that day's notes.
    entries = [
        {
            "id": f"e{at}",
            "sessionId": f"s{each['session']}",
            "time": round(
                1000 * (now - each["days_ago"] * DAY + 60 * (at - len(month["exchanges"])))
            ),
            "question": each["q"],
            "answer": each["a"],
        }
        for at, each in enumerate(month["exchanges"])
    ]
    exchanges.write_text(json.dumps(entries), encoding="utf-8")
    memory.import_(notes)
    memory.import_(exchanges)
    worker.flush(memory.project)
    return memory


def score_month(memory, month, ask=None):
    """Each prompt is the first of a new session, sent through Claude Code's hooks."""
    for prompt in sorted(month["prompts"], key=lambda prompt: KINDS.index(prompt["kind"])):
        start, given = (ask or _through_hooks)(memory, prompt["text"])
        yield prompt["kind"], _is_right(prompt, start, given), prompt["text"]


def _is_right(prompt, start, given):
    if prompt["kind"] == "silence":
        return not given
    if prompt["kind"] == "resume":
        given = start + given
    if prompt.get("stale"):
        given = given.partition(prompt["stale"])[0]
    return any(wanted in given for wanted in prompt["expect"])


def _through_hooks(memory, prompt):
    command = plan.command(Path(memory.project.home.dir), "hook", "claude-code")
    session = {"session_id": os.urandom(8).hex(), "cwd": memory.project.dir}

    def send(event, **fields):
        payload = json.dumps(session | {"hook_event_name": event, **fields})
        output = subprocess.run(command, input=payload, capture_output=True, text=True, check=True)
        context = json.loads(output.stdout or "{}").get("hookSpecificOutput", {})
        return context.get("additionalContext", "")

    return send("SessionStart", source="startup"), send("UserPromptSubmit", prompt=prompt)


def _long_prompts(file):
    notes = load(file)[0]["notes"] if file.is_file() else []
    return [note["body"] for note in notes if len(note["body"]) >= LONG_PROMPT_CHARS]


def _empty(scratch):
    (scratch / "project").mkdir()
    return Memory(scratch / "project", scratch / "home")


def _cell(column, values):
    return f"{column} {100 * fmean(values):.1f} ({sum(values)}/{len(values)})"


if __name__ == "__main__":
    report(*sys.argv[1:])
