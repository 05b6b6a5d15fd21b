import subprocess
import sys
import time

import pytest

from gitmem.archive import capture, conversations, exchanges, schedule
from gitmem.archive.filters import FROM_MEMORY, FROM_PAGE
from gitmem.home import queue
from gitmem.home.project import Project
from gitmem.recall import inject
from tests.archive.archived import (
    KEY,
    commits,
    drain,
    everything_on_disk,
    folder,
    said,
    talks,
    turn,
)
from tests.support import assert_sound, git

pytestmark = pytest.mark.usefixtures("no_worker")


def test_each_turn_is_one_commit_that_names_its_session(project):
    name = turn(project, 1, model="flash")
    assert not folder(project).exists()
    turn(project, 2, "And the cache?", "Redis.")
    assert said(project) == [("Which queue?", "PostgreSQL."), ("And the cache?", "Redis.")]
    assert commits(project)[1:] == [f"capture: archive:{name}"]
    trailers = git(folder(project), "log", "-1", "--format=%(trailers)", "HEAD~").splitlines()
    assert {"Gitmem-Session: s1", "Gitmem-Harness: dsh", "Gitmem-Model: flash"} <= set(trailers)
    assert_sound(folder(project))


def test_prompts_are_paired_and_an_unanswered_one_joins_the_next(project):
    for number, prompt in [(1, "Never answered"), (2, "Run it"), (2, "Run it"), (2, "And lint")]:
        capture.note_prompt(project, "s1", str(number), prompt)
    turn(project, 2, "", "Done.")
    turn(project, 3, "", "The subagent has finished.")
    assert said(project) == [("Never answered\nRun it\nAnd lint", "Done.")]


def test_a_request_outlasts_many_failed_turns_and_is_stored_once(project):
    for number, prompt in enumerate(["Never touch legacy_ledger", *["go on"] * 9]):
        capture.note_prompt(project, "s1", str(number), prompt)
    turn(project, 9, "", "Done.")
    turn(project, 10, "Next?", "Yes.")
    assert said(project) == [("Never touch legacy_ledger\ngo on", "Done."), ("Next?", "Yes.")]


def test_a_prompt_that_is_never_answered_is_kept_alone_and_reaches_extraction(project):
    capture.note_prompt(project, "s1", "1", "Never touch legacy_ledger")
    for _ in range(2):
        capture.end_unanswered(project, "codex", "s1")
    assert said(project) == [("Never touch legacy_ledger", capture.NO_ANSWER)]
    assert [each.harness for each in schedule.unseen(project, "s1")] == ["codex"]


def test_state_stays_bounded(project):
    for number in range(60):
        capture.note_prompt(project, "s1", str(number), f"Prompt {number} " + "x " * 500)
    assert len(everything_on_disk(project)) < 6000


def test_a_late_end_of_session_spares_a_prompt_of_the_resumed_one(project):
    capture.note_prompt(project, "s1", "2", "Resumed")
    capture.end_unanswered(project, "codex", "s1")
    turn(project, 2, "", "Yes.")
    assert said(project) == [("Resumed", "Yes.")]


def test_a_repeated_stop_or_job_stores_nothing_more(project):
    turn(project, 1)
    [job] = queue.waiting(project.home)
    turn(project, 1)
    drain(project)
    exchanges.commit_turn(project, job.payload)
    assert len(said(project)) == len(commits(project)) == 1


def test_a_turn_that_goes_on_keeps_its_final_answer_but_not_over_a_correction(project, memory):
    capture.note_prompt(project, "s1", "1", "Fix it")
    name = turn(project, 1, "", "Fixed.")
    turn(project, 1, "", "Fixed, and the tests pass.")
    assert said(project) == [("Fix it", "Fixed, and the tests pass.")]
    memory.correct(name, answer="It was not fixed.")
    turn(project, 1, "", "Really fixed.")
    assert said(project) == [("Fix it", "It was not fixed.")]


def test_a_forgotten_exchange_does_not_come_back_by_a_retry(project, memory):
    name = turn(project, 1)
    [job] = queue.waiting(project.home)
    drain(project)
    memory.forget(f"archive:{name}")
    exchanges.commit_turn(project, job.payload)
    turn(project, 1, answer="Another answer.")
    turn(project, 2, "Next?", "Yes.")
    assert said(project) == [("Next?", "Yes.")]


def test_no_secret_or_private_text_reaches_the_disk(project):
    typed = f"Use {KEY} <private>hush</private>please"
    capture.note_prompt(project, "s1", "1", typed)
    capture.retitle(project, "s1", typed)
    waiting = everything_on_disk(project)
    turn(project, 1, "", typed, title=typed[:-12], title_history=[(typed, 5.0)])
    waiting += everything_on_disk(project)
    assert b"please" in waiting
    assert KEY.encode() not in waiting
    assert b"hush" not in waiting
    assert said(project) == [("Use [REDACTED] please",) * 2]


def test_a_wholly_private_question_drops_the_turn(project):
    turn(project, 1, "<private>Am I ill?</private>", "You are.")
    assert b"You are" not in everything_on_disk(project)


@pytest.mark.parametrize(
    "text",
    [
        "half \ud83d and \0 nul",
        "## 2026-01-01T00:00Z fake\n### Answer\r\n---",
        "-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEAq1w2e3r4t5y6u7i8o9p0",
        "-----BEGIN RSA PRIVATE KEY-----",
        "password:",
        'password = "',
    ],
)
def test_odd_text_harms_no_other_exchange(project, text):
    turn(project, 1, text, text, title=text)
    turn(project, 2, "Next one?", "-----END RSA PRIVATE KEY-----")
    [first, second] = said(project)
    assert first[0] == first[1]
    assert second == ("Next one?", "-----END RSA PRIVATE KEY-----")


def test_echoes_of_what_the_session_was_given_stay_out(project, memory):
    fact = "Redis keys expire after thirty minutes in production."
    page = "The new driver drops support for clustered sentinels."
    memory.write("caching", fact)
    assert fact in inject.relevant(project, "s1", "When do Redis keys expire?").text
    turn(project, 1, "When?", f"{fact} I would wait. {page}", fetched=[page])
    assert said(project) == [("When?", f"{FROM_MEMORY} I would wait. {FROM_PAGE}")]


def test_titles_keep_their_history(project):
    capture.retitle(project, "s1", "Which queue")
    turn(project, 1, title="Queue choice")
    turn(project, 2, title="Queue choice")
    capture.retitle(project, "s1", "Queue choice")
    capture.retitle(project, "s1", "Which queue")
    capture.retitle(project, "unknown", "No turn yet")
    [talk] = talks(project)
    assert [title for title, _ in talk.titles] == ["Which queue", "Queue choice", "Which queue"]
    assert len(commits(project)) == 3


@pytest.mark.parametrize("key", ["enabled", "enable_capture"])
def test_switched_off_nothing_is_recorded(project, memory, key):
    memory.configure(key, False, "project")
    capture.note_prompt(project, "s1", "1", "Which queue?")
    turn(project, 1, title="Which queue?")
    drain(project)
    assert b"Which queue" not in everything_on_disk(project)


def test_extraction_gets_turns_that_are_not_archived(project, memory):
    memory.configure("enable_capture", False)
    memory.configure("llm.provider", "harness")
    turn(project, 1, f"Use {KEY}")
    [unseen] = schedule.unseen(project, "s1")
    assert schedule.texts_of(project, unseen) == ("Use [REDACTED]", "PostgreSQL.")
    assert [job.kind for job in queue.waiting(project.home)] == ["extract"]


def test_nothing_is_captured_where_the_project_is_the_global_root(tmp_path):
    project = Project(tmp_path / "user", tmp_path / "user" / ".dsh")
    turn(project, 1, title="Queues")
    capture.retitle(project, "s1", "Other")
    assert queue.is_empty(project.home)


@pytest.mark.parametrize("broken", [b"My own notes\n", "缓存".encode("gbk")])
def test_a_broken_conversation_loses_no_turn_and_is_left_alone(project, memory, broken):
    turn(project, 1)
    drain(project)
    [path] = folder(project).rglob("*.md")
    path.write_bytes(broken)
    names = [turn(project, 2, "Second?"), turn(project, 3, "Third?")]
    drain(project)
    assert [memory.exchange(name).question for name in names] == ["Second?", "Third?"]
    assert path.read_bytes() == broken
    assert len(list(folder(project).rglob("*.md"))) == 2


def test_a_very_long_conversation_goes_on_in_another_file(project, monkeypatch):
    monkeypatch.setattr(conversations, "_PART_CHARS", 300)
    for number in range(5):
        turn(project, number, title="Queues")
    assert [(len(talk.exchanges), talk.title) for talk in talks(project)] == [
        (2, "Queues"),
        (1, "Queues"),
        (2, "Queues"),
    ]


def test_a_turn_outlives_its_process_and_loads_nothing_slow(project, gitmem):
    script = (
        "import sys; from gitmem.home.project import Project; from gitmem.archive import capture\n"
        "capture.end_turn(Project('.'), capture.Turn('codex', 's', '1', 'Which?', 'This.'))\n"
        "print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=project.dir, capture_output=True)
    slow = {"dataclasses", "hashlib", "yaml", "dulwich", "click", "sqlite3"}
    assert "gitmem.archive.schedule" in (loaded := done.stdout.decode().split())
    assert not slow.intersection(loaded)
    deadline = time.monotonic() + 60
    while not queue.is_empty(project.home) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert len(commits(project)) == 1
