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
END, START = "turn-end hook", "session-start hook"
UNPREPARED = "session-start hook, just after a write"
FILE, FILE_AGAIN = "file hook, nothing known", "file hook, note already given"


def report(store):
    samples, floors = defaultdict(list), defaultdict(list)
    command = [store.python, *plan.command(store.home, "hook", "claude-code")[1:]]
    transcript = store.folder / "transcript.jsonl"
    _write_transcript(transcript)

    def send(label, event, **fields):
        fields |= {"session_id": session, "transcript_path": str(transcript)}
        payload = {"hook_event_name": event, "cwd": str(store.project_dir), **fields}
        floors[label].append(store.process(store.python, "-c", "import json, sqlite3"))
        samples[label].append(store.process(*command, stdin=json.dumps(payload)))
        store.settle()

    def read(label, name):
        path = {"file_path": str(store.project_dir / name)}
        send(label, "PostToolUse", tool_name="Read", tool_input=path, tool_response=source)

    source = Writer(2).lines(100)
    store.memory.write("generated", "web/gen/** is generated. Run `make client`.")
    for turn in range(2 * store.size.rounds):
        if turn % TURNS == 0:
            session = os.urandom(8).hex()
            send(START, "SessionStart", source="startup")
            # No worker follows this write, so the next session composes its own entry block.
            store.memory.daily(Writer(turn).question())
            session = os.urandom(8).hex()
            send(UNPREPARED, "SessionStart", source="startup")
        writer = Writer(turn * 7 % store.size.topics, session)
        label, prompt = (LONG, writer.long_prompt()) if turn % 2 else (SHORT, writer.question())
        send(label, "UserPromptSubmit", prompt=prompt, prompt_id=f"{turn}")
        if turn % TURNS == 0:
            store.memory.write(f"topic-{turn % store.size.topics}", writer.lines(1), append=True)
            store.settle()
            other = Writer((turn * 7 + 1) % store.size.topics, session).question()
            send(WRITTEN, "UserPromptSubmit", prompt=other, prompt_id=f"{turn}")
        read("first file", "web/gen/api.ts")
        read(FILE, f"src/part{turn}/index.ts")
        read(FILE_AGAIN, f"web/gen/model{turn}.ts")
        send(END, "Stop", last_assistant_message=writer.lines(8), prompt_id=f"{turn}")

    usual, slower = (3, 3.5) if store.size.name == "large" else (2.5, 3)
    goals = {SHORT: usual, LONG: slower, WRITTEN: slower, START: usual, END: 2}
    for label, most in (goals | {UNPREPARED: None, FILE: 1.3, FILE_AGAIN: 1.3}).items():
        given = sum(bool(sample.result) for sample in samples[label])
        note = "" if label == END else f"memory in {given} of {len(samples[label])}"
        timing.compare(label, samples[label], floors[label], most, note)
    prompts = samples[SHORT] + samples[LONG] + samples[WRITTEN]
    timing.row("prompt hook, highest peak in MB", max(s.megabytes for s in prompts), MEGABYTES)


def _write_transcript(path):
    """Over a megabyte, as after an hour's work, since the hooks read its end."""
    message = {"model": "m", "content": Writer(1).long_prompt(), "usage": {"input_tokens": 50_000}}
    row = json.dumps({"type": "assistant", "message": message}, separators=(",", ":"))
    path.write_text(f"{row}\n" * 400, encoding="utf-8")
