"""`extract --archive`: learning from exchanges that are already stored."""

import json
import time

import pytest

from gitmem import worker
from gitmem.errors import ModelError
from gitmem.formats import times
from gitmem.learn import already_read
from tests.learn.extracting import fact
from tests.support import assert_sound

DAY = 86400
NOW = int(time.time())
REDIS, NATS = "The job queue runs on Redis.", "The job queue runs on NATS."
FRIDAYS = "Releases go out on Fridays."


def stored(learner, question, days_ago):
    learner.memory.add_exchange(question, "Noted, thank you.", time=NOW - days_ago * DAY)


def replies(learner, *items):
    learner.server.script = [{"topics": [item] if item else []} for item in items]


def sent(learner):
    return [request.text for request in learner.server.requests]


@pytest.fixture
def changed_queue(learner):
    stored(learner, NATS, 10)
    stored(learner, "fix the typo in the readme", 20)
    stored(learner, REDIS, 30)
    replies(learner, fact("queue", REDIS), fact("queue", NATS, replaces=REDIS))
    return learner


def test_later_decisions_win_and_nothing_is_read_twice(changed_queue):
    memory, steps = changed_queue.memory, []
    plan = memory.extract(archive=True, dry_run=True)
    assert (plan.calls, plan.waiting, plan.chores, sent(changed_queue)) == (2, 2, 1, [])
    result = memory.extract(archive=True, progress=steps.append)
    assert (result.calls, result.turns, result.waiting, result.dropped) == (2, 2, 0, ())
    assert [step[:11] for step in steps] == ["Call 1 of 2", "Call 2 of 2"]
    assert f"~~{REDIS}~~" in memory.read("queue") and NATS in memory.read("queue")
    assert [topic.time for topic in memory.list()] == [NOW - 10 * DAY]
    assert memory.extract(archive=True).read_before == 2
    assert len(sent(changed_queue)) == 2 and "fix the typo" not in "".join(sent(changed_queue))
    assert times.local(NOW - 30 * DAY).date().isoformat() in sent(changed_queue)[0]
    assert_sound(memory.path())


def test_undo_takes_the_whole_run_back_and_no_more(changed_queue):
    memory = changed_queue.memory
    memory.write("releases", FRIDAYS)
    memory.extract(archive=True)
    memory.undo()
    assert [topic.id for topic in memory.list()] == ["releases"]


@pytest.mark.parametrize("replaces", [NATS, ["A line that no topic has.", NATS]])
def test_an_old_fact_neither_strikes_nor_backdates_a_later_note(learner, replaces):
    learner.memory.write("queue", NATS)
    stored(learner, REDIS, 30)
    stored(learner, "Failed jobs are retried by the sweeper.", 20)
    retried = fact("queue", "Failed jobs are retried by the sweeper.")
    replies(learner, fact("queue", REDIS, replaces=replaces), retried)
    result = learner.memory.extract(archive=True)
    assert [it.reason for it in result.dropped] == ["a later line in project queue says otherwise"]
    assert "~~" not in learner.memory.read("queue") and len(result.kept) == 1
    assert learner.memory.list()[0].time >= NOW
    assert [it.text for it in learner.memory.review().dropped] == [REDIS]


def test_since_leaves_the_older_ones_for_a_run_that_cannot_overrule_it(changed_queue):
    memory = changed_queue.memory
    replies(changed_queue, fact("queue", NATS), fact("queue", REDIS, replaces=NATS))
    assert memory.extract(archive=True, since="15 days ago").turns == 1
    assert len(memory.extract(archive=True).dropped) == 1
    assert REDIS not in memory.read("queue")


def test_a_killed_run_resumes_without_asking_again(changed_queue, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    memory = changed_queue.memory
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(already_read, "note", killed)
        memory.extract(archive=True)
    result = memory.extract(archive=True)
    assert len(sent(changed_queue)) == len(memory.log(op="extract")) == 2
    memory.revert(session=result.session)
    assert memory.list() == []


def test_a_model_that_is_down_is_given_up_on_and_nothing_counts_as_read(learner):
    for days_ago in range(1, 6):
        stored(learner, f"Service {days_ago} is owned by the platform team.", days_ago)
    learner.server.script = ["no JSON here"]
    with pytest.raises(ModelError):
        learner.memory.extract(archive=True)
    assert len(sent(learner)) == 3
    assert learner.memory.extract(archive=True, dry_run=True).waiting == 5


def test_new_turns_and_the_archive_do_not_read_each_other_s_again(learner):
    learner.say(FRIDAYS)
    learner.memory.extract()
    learner.say(REDIS, session="s2")
    learner.memory.configure("enable_extraction", False, "project")
    worker.drain(learner.project.home, now=True)
    result = learner.memory.extract(archive=True)
    assert (result.turns, result.read_before) == (1, 1)
    assert learner.memory.extract().turns == 0


def test_the_command_counts_its_calls_and_asks_first(changed_queue, gitmem):
    assert "No model is set" in gitmem("extract", "--archive").stdout
    for key, value in changed_queue.server.settings.items():
        changed_queue.memory.configure(key, value)
    refused = gitmem("extract", "--archive", code=1)
    assert "2 exchanges to read, oldest first, in 2 calls" in refused.stdout
    assert "--yes" in refused.stderr and not sent(changed_queue)
    done = gitmem("extract", "--archive", "--yes")
    assert "Call 2 of 2" in done.stderr and NATS in done.stdout
    assert json.loads(gitmem("extract", "--archive", "--json").stdout)["read_before"] == 2
    gitmem(*done.stdout.split("`")[-2].split()[1:])
    assert changed_queue.memory.list() == []
    gitmem("extract", "--since", "yesterday", code=2)


def test_review_counts_a_fact_for_the_session_that_it_came_from(learner):
    learner.memory.add_exchange(REDIS, "Noted, thank you.", time=NOW - DAY)
    replies(learner, fact("queue", REDIS))
    learner.memory.extract(archive=True)
    assert [it.facts for it in learner.memory.review().sessions] == [1]
