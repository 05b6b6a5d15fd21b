"""What a session costs stays bounded however long it runs, and goes once it is old."""

import os
import time
from pathlib import Path

from gitmem import worker
from gitmem.harness import events
from gitmem.harness.events import Session
from gitmem.home import failures, sessions

SUBJECTS = {
    "caching": "When do the Redis keys expire?",
    "deploys": "How does the heron pipeline deploy staging?",
    "发布": "周五可以发布版本吗？",
}


def test_a_thousand_prompts_get_each_memory_once_and_leave_little_state(memory, project):
    memory.write("caching", "Notes.\n\nRedis keys expire after 30 minutes.")
    memory.write("deploys", "Notes.\n\nStaging deploys go through the heron pipeline.")
    memory.write("发布", "备忘。\n\n周五不可以发布版本。")
    session, prompts = Session(project, "codex", "s"), list(SUBJECTS.values())
    given, sizes = [], []
    for turn in range(1000):
        # No turn ends, as when each is interrupted, so the questions that wait are counted too.
        given.append(events.on_prompt(session, prompts[turn % 3], turn=f"{turn:04}").text)
        if turn in (499, 999):
            sizes.append(sum(f.stat().st_size for f in Path(project.state()).rglob("*.json")))
    for topic, text in zip(SUBJECTS, given, strict=False):
        assert f'topic "{topic}"' in text
    assert not any(given[3:])
    assert sizes[1] < 1.05 * sizes[0] < 50_000
    assert failures.recent(project.home) == []


def test_finished_turns_are_all_kept_and_the_state_stops_growing(
    memory, project, monkeypatch, no_worker
):
    """Each turn is a commit, so only TURNS=1000 makes this as long as the session above."""
    turns = int(os.environ.get("TURNS", "120"))
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    session, sizes = Session(project, "codex", "s"), []
    for turn in range(turns):
        said = {"question": f"Is build {turn} green?", "answer": f"Build {turn} is green."}
        events.end_turn(session, turn=f"{turn:04}", **said)
        if turn + 1 in (turns // 2, turns):
            assert not worker.drain(project.home, now=True).failed
            sizes.append(sum(f.stat().st_size for f in Path(project.home.state()).rglob("*.json")))
    assert memory.counts("archive").exchanges == turns
    assert sizes[1] < 1.05 * sizes[0] < 50_000
    assert failures.recent(project.home) == []


def test_an_old_session_s_state_goes_even_where_no_worker_runs(memory, project):
    memory.configure("enable_capture", False)
    old, new = (Session(project, "codex", name) for name in ("old", "new"))
    events.entry(old)
    for file in Path(project.state("sessions")).iterdir():
        os.utime(file, (time.time() - sessions.KEEP_SECONDS - 60,) * 2)
    events.entry(new)
    events.end_session(new)
    assert sessions.load(project, "new", "recall") and not sessions.load(project, "old", "recall")
