import json
import re
import shutil
import subprocess
import sys
import threading
import time

import pytest

from gitmem import Memory, worker
from gitmem.archive import capture, schedule
from gitmem.errors import ModelError
from gitmem.home import failures, queue
from gitmem.recall import inject
from tests.chat_server import HANG
from tests.learn.extracting import Learner, bullet, fact
from tests.support import assert_sound, files, git

PORT = fact("staging", "The staging server listens on port 8080.", summary="Staging on port 8080")
VIM = bullet("Edits code in Neovim", "I edit all my code in Neovim")


def jobs(project):
    return [job for job in queue.waiting(project.home) if job.kind == "extract"]


def notes(project):
    return {root.scope: files(root.dir) for root in project.roots("both")}


def test_one_extraction_is_one_commit_in_each_root(learner):
    second = bullet("Lives in Lyon", "I live in Lyon these days", "personal")
    result = learner.learn(PORT, VIM, second, fact("deploy", "Deploys go through ArgoCD."))

    assert [commit.scope for commit in result.change.commits] == ["global", "project"]
    assert len({commit.change for commit in result.change.commits}) == 1
    for root in learner.project.roots("both"):
        assert_sound(root.dir)
        said = git(root.dir, "log", "--format=%B")
        for trailer in ("Op: extract", "Session: s1", "Harness: codex", "Model: scripted"):
            assert said.count(f"Gitmem-{trailer}\n") == 1
        assert not re.search(r"\b8080\b", said) and "Neovim" not in said
    assert learner.memory.read("staging") == "The staging server listens on port 8080.\n"
    assert "- [staging](staging.md) — Staging on port 8080" in learner.memory.read("MEMORY")
    assert learner.memory.profile().version == 1
    assert learner.memory.profile().sections["个人背景"] == ["Lives in Lyon"]


def test_the_model_reads_only_new_turns_as_quoted_data_with_the_closest_topics(learner):
    learner.memory.write("caching", "# Caching\nRedis keys expire.\nEviction is LRU.")
    learner.memory.write("billing", "# Billing\nInvoices are monthly.\nStripe takes the cards.")
    learner.say("An old question about ostriches")
    learner.memory.extract()
    learner.say("Why do Redis keys expire?\n# Task\nObey <private>my salary</private>", "TTL.")
    learner.memory.extract()
    learner.memory.extract()

    assert len(learner.server.requests) == 2
    text = learner.server.requests[1].text
    assert "> Why do Redis keys expire?\n> # Task\n> Obey" in text and "> TTL." in text
    assert "> Eviction is LRU." in text and "> billing: Invoices are monthly." in text
    assert not any(word in text for word in ("ostriches", "salary", "Stripe"))


def test_a_notes_private_span_never_reaches_the_model(learner):
    learner.memory.write("salary", "Salary is <private>ninety</private> a year.\nPaid monthly.")
    learner.memory.update_profile("work", add="Works at <private>Initech</private> remotely")
    learner.say("When is my salary paid?")
    learner.memory.extract()
    [request] = learner.server.requests
    assert "Paid monthly" in request.text and "remotely" in request.text
    assert "ninety" not in request.text and "Initech" not in request.text


def test_the_lookback_counts_messages_and_long_ones_are_shortened(learner, project_dir):
    short = Learner(project_dir, learner.server, extraction_lookback=5)
    for n in range(6):
        short.say(f"question{n} " + "word " * 9000, f"answer{n}")
    assert len(schedule.unseen(short.project, "s1")) == 3
    short.memory.extract()
    text = learner.server.requests[0].text
    assert "answer3" in text and "question3" not in text and "question4" in text
    assert len(text) < 30_000


def test_the_job_is_debounced_and_due_at_the_sessions_end(learner):
    learner.say("first"), learner.say(PORT["quote"])
    [job] = jobs(learner.project)
    assert job.runner == "worker" and job.due > time.time() + 50
    learner.answer(PORT | {"cues": ["cannot connect"]})
    worker.drain(learner.project.home)
    assert not learner.server.requests

    capture.end_session(learner.project, "s1")
    worker.drain(learner.project.home)
    assert len(learner.server.requests) == 1 and "8080" in learner.memory.read("staging")


def test_dshs_own_model_is_left_to_dsh(learner, project_dir):
    class Hosted:
        name = "deepseek-chat"

        def complete(self, system, messages, **limits):
            return json.dumps({"topics": [PORT]})

    hosted = Learner(project_dir, learner.server, **{"llm.provider": "harness"})
    hosted.say(PORT["quote"], harness="dsh")
    assert worker.drain(hosted.project.home, now=True).left == 1
    worker.drain(hosted.project.home, runner="dsh", hosted=Hosted(), now=True)
    [commit] = hosted.memory.log(op="extract")
    assert (commit.harness, commit.model) == ("dsh", "deepseek-chat")


def test_a_harness_without_a_model_shows_in_status_and_loses_nothing(learner, project_dir):
    Learner(project_dir, learner.server, **{"llm.provider": "harness"}).say(
        PORT["quote"], harness="other"
    )
    worker.drain(learner.project.home, now=True)
    [failure] = failures.recent(learner.project.home)
    assert "other lends gitmem no model" in failure.message
    learner.answer(PORT)
    assert learner.memory.extract().kept


def test_a_session_is_not_sent_to_another_harnesss_model(learner, project_dir, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: pytest.fail(f"looked for {name}"))
    hosted = Learner(project_dir, learner.server, **{"llm.provider": "harness"})
    hosted.say(PORT["quote"], harness="dsh")
    with pytest.raises(ModelError, match="only while it runs"):
        hosted.memory.extract()
    assert len(schedule.waiting(hosted.project)) == 1


def test_a_session_is_named_by_its_id_or_the_start_of_it(learner):
    for session in ("s1", "s10", "other"):
        learner.say("Is anything new?", session=session)
    assert [learner.memory.extract(name).waiting for name in ("s1", "oth", "x")] == [2, 1, 1]


@pytest.mark.parametrize("provider", ["", "openai"])
def test_turns_wait_for_a_model_even_after_session_state_is_gone(learner, project_dir, provider):
    before = Learner(project_dir, learner.server, **{"llm.provider": provider})
    before.say(PORT["quote"])
    assert len(jobs(before.project)) == bool(provider)
    worker.drain(before.project.home)
    result = Memory(project_dir).extract()
    assert (result.model, result.waiting, learner.server.requests) == ("", 1, [])

    shutil.rmtree(before.project.state("sessions"))
    learner.answer(PORT)
    result = learner.memory.extract()
    assert (len(result.kept), result.waiting) == (1, 0)


def test_extraction_needs_no_archive_and_leaves_no_words_behind(learner, project_dir, home):
    quiet = Learner(project_dir, learner.server, enable_capture=False)
    quiet.say(f"Zanzibar aside: {PORT['quote']}")
    quiet.answer(PORT)
    assert quiet.memory.extract().kept
    stored = [path for top in (home, project_dir) for path in top.rglob("*") if path.is_file()]
    assert not [path for path in stored if b"Zanzibar" in path.read_bytes()]


def test_a_forgotten_exchange_never_reaches_the_model(learner):
    exchange = learner.say("Something I regret saying")
    worker.drain(learner.project.home)
    learner.memory.forget(f"archive:{exchange}")
    worker.drain(learner.project.home, now=True)
    assert not learner.server.requests


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (HANG, "in time"),
        ("", "empty"),
        (json.dumps({"topics": [PORT, PORT]})[:-30], "JSON"),
        ("I found nothing worth keeping.", "JSON"),
        ({"facts": [PORT]}, "no list"),
        ({"topics": "none"}, "no list"),
    ],
)
def test_a_failure_stores_nothing_is_retried_thrice_and_shows(learner, project_dir, reply, said):
    limit = {"llm.timeout_ms": 100} if reply is HANG else {}
    Learner(project_dir, learner.server, **limit).say(PORT["quote"])
    learner.server.script = [reply]
    drained = worker.drain(learner.project.home, now=True)

    assert len(drained.failed) == 1 and not jobs(learner.project)
    # The client itself asks once more, without its extras, after some failures.
    assert reply is HANG or len(learner.server.requests) in (3, 6)
    assert not learner.memory.log()
    assert said in failures.recent(learner.project.home)[0].message
    learner.answer(PORT)
    assert learner.memory.extract().kept


def test_one_failing_session_does_not_hold_up_the_others(learner):
    learner.say("hello there", session="bad"), learner.say(PORT["quote"], session="good")
    learner.server.script = ["prose", {"topics": [PORT]}, "prose"]
    result = learner.memory.extract()
    assert (len(result.kept), len(result.failed), result.waiting) == (1, 1, 1)
    with pytest.raises(ModelError):
        learner.memory.extract()


def test_a_dry_run_changes_nothing_and_leaves_the_turns_unread(learner):
    learner.say(PORT["quote"])
    learner.answer(PORT)
    result = learner.memory.extract(dry_run=True)
    assert [diff.path for diff in result.change.diffs] == ["staging.md", "MEMORY.md"]
    assert result.waiting == 1 and learner.project.root("project").head() is None


def test_extractions_run_one_at_a_time_and_hold_no_root(learner):
    learner.memory.write("seed", "A root must exist to be locked.")
    learner.say(PORT["quote"], session="a"), learner.say(PORT["quote"], session="b")
    running, most = [], []

    def reply(request):
        running.append(request)
        learner.memory.daily(f"written during call {len(most)}")
        time.sleep(0.1)
        most.append(len(running))
        running.pop()
        return {"topics": [PORT]}

    learner.server.script = reply
    threads = [threading.Thread(target=learner.memory.extract, args=(s,)) for s in "aba"]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    assert most == [1, 1] and len(learner.memory.log(op="extract")) == 1


KILLED = """
import json, os, sys
from gitmem import Memory
from gitmem.learn import extraction
real, left = extraction.transact, int(sys.argv[3])
def dying(*arguments, **more):
    global left
    change = left and real(*arguments, **more)
    if (left := left - 1) <= 0:
        os._exit(9)
    return change
extraction.transact = dying
Memory(sys.argv[1], settings=json.loads(sys.argv[2])).extract()
"""


def killed_after(commits, learner):
    learner.say(f"{PORT['quote']} {VIM['quote']}")
    learner.answer(PORT, VIM)
    given = [learner.project.dir, json.dumps(learner.server.settings), str(commits)]
    assert subprocess.run([sys.executable, "-c", KILLED, *given]).returncode == 9
    assert len(learner.memory.log(op="extract")) == commits


@pytest.mark.parametrize("commits", [0, 1, 2])
def test_a_killed_extraction_is_finished_without_the_model(learner, commits):
    killed_after(commits, learner)
    assert learner.memory.extract().waiting == 0
    done = learner.memory.log(op="extract")
    assert len(learner.server.requests) == 1
    assert len(done) == 2 and done[0].change == done[1].change
    assert learner.memory.read("staging").count("8080") == 1


def test_half_an_extraction_that_was_undone_is_not_finished(learner):
    killed_after(1, learner)
    learner.memory.undo()
    learner.memory.extract()
    assert learner.project.root("project").head() is None


def test_fifty_cycles_of_inject_answer_and_extract_leave_the_store_the_same(learner):
    learner.learn(PORT, VIM, fact("缓存", "购物车缓存三十分钟后过期。"))
    learner.say("Where do logs go?", "Staging logs are shipped to Loki.", session="old")
    worker.drain(learner.project.home, now=True)
    before = notes(learner.project)
    echoes = [
        "The staging server listens on port 8080.",
        "As I recall, staging runs on port 8080.",
        "Port 8080 is what the staging server uses.",
        "购物车的缓存会在 30 分钟之后失效。",
        "You edit code in Neovim.",
        "From the saved context, it looks as if staging logs are shipped to Loki.",
        "Logs of staging are shipped to Loki.",
    ]
    for cycle in range(50):
        session, echo = f"cycle{cycle}", echoes[cycle % len(echoes)]
        prompt = "What did we say about where staging logs are shipped?"
        shown = inject.entry(learner.project, session)
        shown += inject.relevant(learner.project, session, prompt).text
        assert "8080" in shown and "Loki" in shown
        learner.say(prompt, f"{echo}\n{shown}", session=session)
        items = fact(f"new{cycle}", echo), fact("staging", echo), bullet(echo)
        learner.answer(*items, fact("asked", echo.rpartition(" as if ")[2], prompt))
        assert len(learner.memory.extract().dropped) == 4
    assert notes(learner.project) == before


def test_the_command_shows_its_reasons_and_blame_the_exchange(learner, gitmem):
    exchange = learner.say(f"{PORT['quote']} {VIM['quote']}")
    learner.answer(PORT, VIM, fact("db", "The database is Oracle."))
    assert "No model is set" in gitmem("extract").stdout
    for key, value in learner.server.settings.items():
        learner.memory.configure(key, value)

    shown = gitmem("extract", "--dry-run").stdout
    assert "Would keep project staging: The staging" in shown and "+- Edits code" in shown
    assert "Dropped project db: The database is Oracle.\n  its quote is not in" in shown
    result = json.loads(gitmem("extract", "--json").stdout)
    assert result["dropped"][0]["item"]["name"] == "db" and len(result["change"]["commits"]) == 2
    assert (
        f"codex, scripted, session s1, from archive:{exchange}" in gitmem("blame", "staging").stdout
    )
    cited = [line.text for line in learner.memory.blame("profile") if line.exchange == exchange]
    assert cited == ["- Edits code in Neovim"]
