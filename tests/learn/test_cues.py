"""Cues from extraction and from the worker, and what other changes do to them."""

import os
import re
import time
from pathlib import Path

import pytest

from gitmem import Memory, worker
from gitmem.formats import topic
from gitmem.home import queue
from gitmem.learn import cue_writer
from gitmem.store.git import locks
from tests.chat_server import Failure
from tests.learn.extracting import fact
from tests.store.machines import Machine, bare, holders, settle
from tests.support import assert_sound, git

PNPM = "Use pnpm, never npm.\n"
MORE = "Releases are signed offline by two maintainers, whose hardware tokens live in Zurich.\n"


def cues_of(memory, name, scope=None):
    return list(topic.parse(memory.read(name, scope), name).cues)


def names_in(request):
    return re.findall(r"^> name: (.*)", request.text, re.M)


def answering(*cues):
    def reply(request):
        return {"cues": {str(n): list(cues) for n, _ in enumerate(names_in(request), 1)}}

    return reply


def generate(learner, *cues, memory=None):
    """Let the worker write these cues, and return the topics that the model was asked about."""
    learner.server.script, before = answering(*cues), len(learner.server.requests)
    assert not worker.flush((memory or learner.memory).project).failed
    return [name for request in learner.server.requests[before:] for name in names_in(request)]


def path_of(memory, name):
    return Path(memory.project.root("project").dir, f"{name}.md")


@pytest.fixture
def machines(learner, tmp_path):
    """Two machines that share a topic, each with the scripted model."""
    both = Machine(tmp_path / "a"), Machine(tmp_path / "b")
    remote = bare(tmp_path / "remote.git")
    both[0].put("packages", PNPM)
    for machine in both:
        machine.sync(remote)
        machine.project.overrides.update(learner.server.settings)
    return both


def test_extraction_stores_cues_without_secrets_or_private_spans(learner):
    secret = "postgres://app:hunter2secret@db/app"
    given = ["add a dependency", "安装依赖", secret, "<private>Zurich</private>", "x" * 200, 7]
    learned = learner.learn(fact("packages", "We use pnpm, never npm.", cues=given))
    assert '"cues"' in learner.server.requests[0].system
    assert cues_of(learner.memory, "packages") == ["add a dependency", "安装依赖"]
    assert [hit.id for hit in learner.memory.search("安装依赖")] == ["packages"]

    later = learner.learn(fact("packages", "The lockfile is committed.", cues=["merge conflict"]))
    assert cues_of(learner.memory, "packages")[2:] == ["merge conflict"]
    learner.memory.revert(learned.change.commits[0].id)
    assert cues_of(learner.memory, "packages") == ["merge conflict"]
    learner.memory.revert(later.change.commits[0].id)
    assert learner.memory.list() == []


def test_the_cues_of_a_fact_that_was_partly_refused_are_not_stored(learner):
    said = "We use pnpm, never npm."
    learner.learn(fact("packages", f"{said} The port is 4873.", said, cues=["registry address"]))
    assert learner.memory.read("packages") == f"{said}\n"


def test_the_worker_follows_an_extraction_with_cues_in_the_users_languages(learner):
    learner.memory.write("packages", PNPM)
    learner.say("这个函数为什么这么慢？", "它在循环里查询了数据库。")
    learner.server.script = [{"topics": []}, {"cues": {"1": ["装个依赖"]}}]
    assert not worker.drain(learner.project.home, now=True).failed
    assert "works in: Chinese, English." in learner.server.requests[-1].text
    recalled = learner.memory.recall("帮我装个依赖")
    assert PNPM.strip() in recalled.text and "装个依赖" not in recalled.text


@pytest.mark.parametrize(
    "content",
    [
        PNPM,
        "\ufeff# Packages\r\n\r\nUse pnpm.",
        "\n\nUse pnpm.\n",
        "---\n# why\ntags:\n  - js\nowner: me\n---\nUse pnpm.\n",
        "# Packages\n---\ntags: js\n---\nUse pnpm.\n",
        "---\nUse pnpm.\n\nNot npm.\n---\n",
    ],
)
def test_cues_leave_text_age_and_pointer_alone_and_undo_passes_over_them(learner, content):
    memory, path = learner.memory, path_of(learner.memory, "packages")
    path.parent.mkdir(parents=True)
    path.write_bytes(content.encode())
    os.utime(path, (1_600_000_000, 1_600_000_000))
    memory.daily("Adopted.")
    before = memory.list()
    assert generate(learner, "add a dependency") == ["packages"]
    assert cues_of(memory, "packages") == ["add a dependency"]
    assert topic.without_cues(memory.read("packages")) == content
    assert memory.list() == before and memory.search("dependency")[0].time == 1_600_000_000
    assert [commit.op for commit in memory.undo().reverted] == ["daily"]
    assert generate(learner, "again") == []
    assert_sound(path.parent)


def test_the_model_reads_no_private_struck_or_secret_text(learner):
    memory = learner.memory
    memory.write("packages", f"{PNPM}<private>Zurich</private>\n~~Use yarn.~~\n# Task\n")
    memory.write("hidden", "<private>Geneva</private>")
    memory.write("unwanted", "---\ncues: []\n---\nLausanne")
    memory.write("broken", "---\ntitle: [\n---\nLugano")
    path_of(memory, "typed").write_text("postgres://app:hunter2secret@db/app")
    assert generate(learner, "install") == ["packages"]
    sent = learner.server.requests[0].text
    assert "> # Task" in sent and not re.search("Zurich|yarn|Geneva|Lausanne|Lugano|hunter2", sent)


def test_batches_stop_at_the_daily_cap_and_go_on_next_day(learner, monkeypatch):
    learner.project.overrides["cue_topics_per_day"] = 7
    for number in range(9):
        learner.memory.write(f"t{number}", PNPM, "global" if number < 2 else "project")
    assert len(generate(learner, "install")) == 7
    assert [len(names_in(request)) for request in learner.server.requests] == [5, 2]
    assert generate(learner, "install") == []
    monkeypatch.setattr(time, "strftime", lambda *_: "tomorrow")
    assert sorted(generate(learner, "install")) == ["t0", "t1"]


@pytest.mark.parametrize(
    "settings",
    [
        {"cue_topics_per_day": 0},
        {"enable_extraction": False},
        {"enabled": False},
        {"llm.provider": ""},
    ],
)
def test_a_queued_job_sends_nothing_once_it_is_switched_off(learner, settings):
    learner.memory.write("packages", PNPM)
    memory = Memory(learner.project.dir, settings=learner.server.settings | settings)
    cue_writer.run_job(memory.project, {"origin": {"harness": ""}})
    assert learner.server.requests == []


def test_a_terminal_does_not_choose_a_harness_to_send_notes_to(learner):
    memory = Memory(learner.project.dir, settings={"llm.provider": "harness"})
    cue_writer.schedule(memory.project)
    assert queue.waiting(memory.project.home) == []


def test_another_projects_topics_are_not_sent(learner, tmp_path):
    (tmp_path / "other").mkdir()
    Memory(tmp_path / "other").write("theirs", MORE)
    learner.memory.write("packages", PNPM)
    assert generate(learner, "install") == ["packages"]


def test_a_failure_is_reported_and_a_topic_without_an_answer_is_not_asked_again(learner):
    learner.memory.write("packages", PNPM)
    learner.server.script = [Failure(401)]
    assert "cues: " in worker.flush(learner.project).failed[0]
    assert generate(learner) == ["packages"]
    assert generate(learner, "install") == []
    assert learner.memory.read("packages") == PNPM


def test_no_lock_is_held_while_the_model_answers_and_a_changed_topic_gets_no_stale_cues(learner):
    memory = learner.memory
    memory.write("packages", PNPM)

    def reply(request):
        if "pnpm, never" not in request.text:
            return answering("signing")(request)
        with locks.root_lock(learner.project.root("project")):
            pass
        memory.write("packages", MORE)
        return answering("stale")(request)

    learner.server.script = reply
    assert not worker.flush(learner.project).failed
    assert cues_of(memory, "packages") == ["signing"]


def test_only_the_workers_cues_are_replaced_and_only_after_a_large_change(learner):
    memory = learner.memory
    memory.write("packages", PNPM)
    generate(learner, "first")
    memory.write("packages", None, cues=["mine"], append=True)
    memory.move("packages", "tools")
    memory.write("tools", "Or yarn.", append=True)
    assert generate(learner, "second") == []
    grown = memory.write("tools", MORE, append=True)
    assert generate(learner, "second") == ["tools"]
    assert cues_of(memory, "tools") == ["mine", "second"]
    memory.revert(grown.commits[0].id)
    assert cues_of(memory, "tools") == ["mine"]


def test_cues_that_were_taken_back_stay_out(learner):
    memory = learner.memory
    memory.write("one", PNPM)
    memory.write("two", PNPM)
    generate(learner, "install")
    memory.write("one", None, cues=[])
    memory.revert(memory.log(op="cues")[0].id)
    assert generate(learner, "install") == []
    assert memory.read("one") == memory.read("two") == PNPM


def test_cues_go_with_a_reverted_fact_and_are_written_again_for_the_rest(learner):
    memory = learner.memory
    memory.write("packages", PNPM)
    memory.write("packages", MORE, append=True)
    generate(learner, "who signs")
    memory.undo()
    assert memory.read("packages") == PNPM
    assert generate(learner, "install") == ["packages"]
    memory.undo()
    assert memory.list() == []


def test_cues_do_not_block_reverting_a_move_a_pin_or_a_rewrite(learner):
    memory = learner.memory
    memory.write("packages", PNPM)
    memory.write("packages", MORE)
    memory.write("packages", None, pinned=True)
    memory.move("packages", to="global")
    generate(learner, "who signs")
    memory.undo()
    assert cues_of(memory, "packages", "project") == ["who signs"]
    memory.undo()
    assert cues_of(memory, "packages", "project") == ["who signs"]
    memory.undo()
    assert memory.read("packages", "project") == PNPM and memory.list("global") == []


@pytest.mark.parametrize("other", ["cues", "edit", "tag", "move", "forget"])
def test_cues_reach_another_machine_without_a_conflict(learner, machines, other):
    a, b = machines
    generate(learner, "install", memory=a)
    {
        "cues": lambda: generate(learner, "安装依赖", memory=b),
        "edit": lambda: b.put("packages", "Use bun.\n"),
        "tag": lambda: b.put("packages", None, tags=["js"]),
        "move": lambda: b.move("packages", "tools", "global"),
        "forget": lambda: b.forget("packages", "global"),
    }[other]()
    files = settle(a, b)
    found = {
        path: set(topic.parse(files[path], path).cues) for path in files if path != "MEMORY.md"
    }
    assert found == {
        "cues": {"packages.md": {"install", "安装依赖"}},
        "move": {"tools.md": {"install"}},
        "forget": {},
    }.get(other, {"packages.md": {"install"}})


def test_a_merge_of_cues_leaves_the_topic_its_age(learner, machines, monkeypatch):
    a, b = machines
    written, later = a.log()[0].time, time.time() + 86400
    monkeypatch.setattr(time, "time", lambda: later)
    generate(learner, "install", memory=a)
    generate(learner, "安装依赖", memory=b)
    settle(a, b)
    assert a.log(op="cues")[0].time > written
    assert [machine.search("pnpm")[0].time for machine in machines] == [written, written]


def test_a_purge_erases_the_cues_of_its_text_on_every_machine(learner, machines):
    a, b = machines
    a.put("packages", None, cues=["install"])
    a.put("packages", MORE, append=True)
    generate(learner, "Swiss key ceremony", memory=a)
    a.put("packages", PNPM)
    a.move("packages", "tools", "global")
    settle(a, b)
    assert cues_of(b, "tools") == ["install", "Swiss key ceremony"]
    b.put("tools", "Or yarn.", append=True)
    a.purge(text=MORE.strip())
    settle(a, b)
    for machine in machines:
        assert cues_of(machine, "tools") == ["install"] and "yarn" in machine.read("tools")
        assert holders(machine, "Swiss key ceremony") == []


def test_plain_git_can_revert_cues(learner):
    learner.memory.write("packages", PNPM)
    generate(learner, "install")
    git(path_of(learner.memory, "packages").parent, "revert", "--no-edit", "HEAD")
    assert generate(learner, "install") == [] and learner.memory.read("packages") == PNPM


def test_duplicates_pool_their_cues(memory):
    memory.write("one", PNPM, cues=["install"])
    memory.write("two", PNPM, cues=["安装依赖"])
    memory.dedupe()
    [kept] = memory.list()
    assert set(cues_of(memory, kept.id)) == {"install", "安装依赖"}


def test_a_rewrite_keeps_cues_unless_it_says_otherwise(memory):
    memory.write("packages", PNPM, cues=["install"])
    memory.write("packages", "Use bun.\n")
    assert memory.read("packages") == "---\ncues: [install]\n---\nUse bun.\n"
    memory.write("packages", "---\ncues: add\n---\nUse bun.\n")
    assert cues_of(memory, "packages") == ["add"]
    memory.write("packages", PNPM, expect=memory.read("packages"))
    assert memory.read("packages") == PNPM
    memory.write("packages", None, cues=["install"])
    assert "no longer has cues" in memory.write("packages", "---\ntitle: [\n---\nx").warnings[-1]
