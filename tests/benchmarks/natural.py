"""The prompt hook on text that was not generated: notes with cues, conversations and bug reports.

The store has the usual size. Its text comes from the recall sets, which `quality.py` describes.
"""

import json
import os
import shutil
from itertools import cycle, islice

from tests.benchmarks import hooks, stores
from tests.benchmarks.realistic import load

TEAM_NOTES = 10
PASTED = 3  # bug reports in one long prompt


def report(folder, data_dir, size=stores.USUAL):
    projects = load(data_dir / "projects.json")
    reports = [note for each in load(data_dir / "gitbugs.json") for note in each["notes"]]
    notes = [note for project in projects for note in project["notes"]]
    notes += [note | {"cues": [note["title"][:60]]} for note in reports[: size.topics - len(notes)]]
    store = _built(folder / "natural", size, notes, data_dir)
    short = [
        text
        for project in projects
        for text in (*(query["text"] for query in project["queries"]), *project["silent"])
    ]
    pasted = [f"{note['title']}\n{note['body']}" for note in reports[size.topics :]]
    runs = hooks.Runs(store)
    for turn in range(2 * size.rounds):
        if turn % 4 == 0:
            runs.start_session()
        runs.prompt(hooks.SHORT, short[turn * 7 % len(short)], turn)
        several = pasted[turn * PASTED :][:PASTED]
        runs.prompt(hooks.LONG, "\n\n".join(several), turn)
        note, name = notes[turn], f"new-{os.urandom(4).hex()}"
        store.memory.write(name, note["body"], cues=note["cues"])
        store.settle()
        runs.prompt(hooks.CREATED, short[(turn * 7 + 3) % len(short)], turn)
        store.memory.forget(name)
        runs.send(hooks.END, "Stop", last_assistant_message=pasted[-turn], prompt_id=f"{turn}")
    runs.report()


def _built(folder, size, notes, data_dir):
    shutil.rmtree(folder, ignore_errors=True)
    store = stores.Store(folder, size)
    store.memory.configure("hook_timeout_ms", 60_000)
    own, team = folder / "notes", store.project_dir / ".agents" / "memory"
    for number, note in enumerate(notes):
        place = team if number % (len(notes) // TEAM_NOTES) == 0 else own
        place.mkdir(parents=True, exist_ok=True)
        cues = json.dumps(note["cues"], ensure_ascii=False)
        text = f"---\ncues: {cues}\n---\n# {note['title']}\n\n{note['body']}\n"
        (place / f"{note['id']}-{number}.md").write_text(text, encoding="utf-8")
    said = [
        {"question": each["question"], "answer": each["answer"]}
        for name in ("locomo.json", "memorybank.json")
        for collection in load(data_dir / name)
        for each in collection["exchanges"]
    ]
    said += [
        {"question": each["q"], "answer": each["a"]}
        for month in load(data_dir / "months.json")
        for each in month["exchanges"]
    ]
    entries = [
        each | {"id": f"e{at}", "sessionId": f"s{at // stores.TURNS}", "time": _moment(at, size)}
        for at, each in enumerate(islice(cycle(said), size.exchanges))
    ]
    (folder / "exchanges.json").write_text(json.dumps(entries), encoding="utf-8")
    store.memory.import_(own)
    store.memory.import_(folder / "exchanges.json")
    store.run("flush")
    return store


def _moment(number, size):
    """In milliseconds."""
    return 1000 * (stores.START + number * stores.YEARS_2 // size.exchanges)
