"""The hooks as whole processes, in sessions of a few turns with the worker committing each."""

import json
import os
from collections import defaultdict

from gitmem.harness.install import plan
from tests.benchmarks import timing
from tests.benchmarks.prose import Writer

TURNS = 8
MEGABYTES = 40
SHORT, LONG, WRITTEN = "prompt hook", "prompt hook, long prompt", "prompt hook, just after a write"
CREATED = "prompt hook, just after a new topic"
END, START = "turn-end hook", "session-start hook"
UNPREPARED = "session-start hook, just after a write"
FILE, FILE_AGAIN = "file hook, nothing known", "file hook, note already given"


class Runs:
    """Times hooks in one store, each beside a start of Python."""

    def __init__(self, store):
        self.store, self.session = store, ""
        self._samples, self._floors = defaultdict(list), defaultdict(list)
        self._command = [store.python, *plan.command(store.home, "hook", "claude-code")[1:]]
        self._transcript = store.folder / "transcript.jsonl"
        _write_transcript(self._transcript)

    def send(self, label, event, **fields):
        store = self.store
        fields |= {"session_id": self.session, "transcript_path": str(self._transcript)}
        payload = {"hook_event_name": event, "cwd": str(store.project_dir), **fields}
        self._floors[label].append(store.process(store.python, "-c", "import json, sqlite3"))
        self._samples[label].append(store.process(*self._command, stdin=json.dumps(payload)))
        store.settle()

    def start_session(self, label=START):
        self.session = os.urandom(8).hex()
        self.send(label, "SessionStart", source="startup")

    def prompt(self, label, text, turn):
        self.send(label, "UserPromptSubmit", prompt=text, prompt_id=f"{turn}")

    def report(self):
        usual, slower = (3, 3.5) if self.store.size.name == "large" else (2.5, 3)
        goals = {SHORT: usual, LONG: slower, WRITTEN: slower, CREATED: slower, START: usual, END: 2}
        for label, most in (goals | {UNPREPARED: usual, FILE: 1.3, FILE_AGAIN: 1.3}).items():
            if samples := self._samples[label]:
                given = sum(bool(sample.result) for sample in samples)
                note = "" if label == END else f"memory in {given} of {len(samples)}"
                timing.compare(label, samples, self._floors[label], most, note)
        prompts = [it for label in (SHORT, LONG, WRITTEN, CREATED) for it in self._samples[label]]
        peak = max(sample.megabytes for sample in prompts)
        timing.row("prompt hook, highest peak in MB", peak, MEGABYTES)


def report(store):
    def read(label, name):
        path = {"file_path": str(store.project_dir / name)}
        runs.send(label, "PostToolUse", tool_name="Read", tool_input=path, tool_response=source)

    def ask_after_write(label, turn):
        store.settle()
        runs.prompt(label, Writer((turn * 7 + 1) % topics, runs.session).question(), turn)

    runs, source, topics = Runs(store), Writer(2).lines(100), store.size.topics
    store.memory.write("generated", "web/gen/** is generated. Run `make client`.")
    for turn in range(2 * store.size.rounds):
        if turn % TURNS == 0:
            runs.start_session()
        writer = Writer(turn * 7 % topics, runs.session)
        label, prompt = (LONG, writer.long_prompt()) if turn % 2 else (SHORT, writer.question())
        runs.prompt(label, prompt, turn)
        if turn % 4 == 0:
            store.memory.write(f"topic-{turn % topics}", writer.lines(1), append=True)
            ask_after_write(WRITTEN, turn)
        elif turn % 4 == 2:
            store.memory.write(name := f"new-{os.urandom(4).hex()}", writer.lines(12))
            ask_after_write(CREATED, turn)
            store.memory.forget(name)  # so that a kept store stays at its size
        read("first file", "web/gen/api.ts")
        read(FILE, f"src/part{turn}/index.ts")
        read(FILE_AGAIN, f"web/gen/model{turn}.ts")
        runs.send(END, "Stop", last_assistant_message=writer.lines(8), prompt_id=f"{turn}")
    for turn in range(store.size.rounds):
        store.memory.write(f"topic-{turn % topics}", Writer(turn).lines(1), append=True)
        store.settle()
        runs.start_session(UNPREPARED)
    runs.report()


def _write_transcript(path):
    """Over a megabyte, as after an hour's work, since the hooks read its end."""
    message = {"model": "m", "content": Writer(1).long_prompt(), "usage": {"input_tokens": 50_000}}
    row = json.dumps({"type": "assistant", "message": message}, separators=(",", ":"))
    path.write_text(f"{row}\n" * 400, encoding="utf-8")
