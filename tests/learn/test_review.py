"""Reviewing what was learned, and taking back one topic or one fact of it."""

import itertools
import json
import shlex
import time
from pathlib import Path

import pytest

from gitmem import Conflict, InvalidInput, Memory, NotFound, worker
from gitmem.store.history.cache import History
from tests.learn.extracting import bullet, fact
from tests.support import git

REFUNDS = ["Refunds need two approvals.", "Chargebacks go to finance.", "Vouchers never expire."]
DEPLOY = "Deploys run on Fridays."


def standing(memory):
    return sorted(each.text for each in memory.review().facts if each.standing)


def reject(memory, text, **flags):
    found = next(each for each in memory.review().facts if each.text == text)
    return memory.revert(found.commit.id, topic=found.topic, fact=found.number, **flags)


@pytest.fixture
def rev(learner):
    items = [fact("refunds", it, summary=it, cues=["money back"]) for it in REFUNDS]
    result = learner.learn(*items, fact("发布 plan", DEPLOY))
    assert len(result.kept) == 4
    return result.change.commits[0].id


def test_the_printed_command_takes_back_its_fact_alone(learner, rev, gitmem):
    worker.flush(learner.project)
    rows = [row.strip() for row in gitmem("review").stdout.splitlines()]
    assert rows[0].endswith("4 facts learned, 1 session.")
    for text in (REFUNDS[1], DEPLOY):
        source, command = rows[rows.index(f"- {text}") + 1 :][:2]
        assert source.startswith("from archive:") and REFUNDS[0] in source
        gitmem(*shlex.split(command)[1:])
    assert standing(learner.memory) == [REFUNDS[0], REFUNDS[2]]
    assert len(json.loads(gitmem("review", "--json").stdout)["facts"]) == 4
    assert learner.memory.review("2999-01-01").facts == ()


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 2, 0)])
def test_facts_are_rejected_in_any_order_and_leave_no_trace(learner, rev, order):
    memory, left = learner.memory, [*REFUNDS, DEPLOY]
    for at in order:
        reject(memory, REFUNDS[at])
        left.remove(REFUNDS[at])
        assert standing(memory) == sorted(left)
        assert REFUNDS[at] not in memory.read("MEMORY")
    assert [topic.id for topic in memory.list()] == ["发布 plan"]
    assert "refunds" not in memory.read("MEMORY")


def test_a_topic_is_taken_back_and_then_the_rest(learner, rev):
    memory = learner.memory
    assert memory.revert(rev, topic="refunds", dry_run=True).diffs and len(standing(memory)) == 4
    memory.revert(rev, topic="refunds.md")
    assert standing(memory) == [DEPLOY] and "refunds" not in memory.read("MEMORY")
    assert not memory.commit(rev).reverted
    assert not memory.revert(rev, topic="refunds").changed
    memory.revert(rev)
    assert memory.list() == []


@pytest.mark.parametrize("part", [{}, {"fact": 1}, {"fact": 3}])
@pytest.mark.parametrize("name", ["refunds", "money/退款"])
def test_the_rest_is_taken_back_though_the_topic_gained_a_line(learner, rev, part, name):
    memory, later = learner.memory, "Ask Support first."
    memory.write("refunds", later, append=True)
    memory.revert(rev, topic="refunds", **part)
    if name != "refunds":
        memory.move("refunds", name)
    memory.revert(rev)
    assert [topic.id for topic in memory.list()] == [name]
    assert standing(memory) == [later]


def test_an_edited_fact_still_stops_the_revert_after_a_rejection(learner, rev):
    memory = learner.memory
    reject(memory, REFUNDS[2])
    memory.write("refunds", f"{REFUNDS[0]}\nChargebacks go to legal.")
    with pytest.raises(Conflict, match="legal"):
        memory.revert(rev)


def test_undo_after_a_rejection_takes_back_the_rest(learner, rev):
    reject(learner.memory, REFUNDS[1])
    learner.memory.undo()
    assert learner.memory.list() == []


def test_a_rejected_fact_stays_out_until_the_rejection_is_reverted(learner, rev):
    history = History(learner.project.root("project"))
    source = learner.memory.review().facts[0].exchange
    rejection = reject(learner.memory, REFUNDS[1]).commits[0]
    assert history.withdrawn_exchanges() == {source}
    assert "reverted" in learner.reasons(fact("refunds", REFUNDS[1]))
    learner.memory.revert(rejection.id)
    assert history.withdrawn_exchanges() == set() and len(standing(learner.memory)) == 4


def test_rejection_follows_a_move_and_keeps_later_lines(learner, rev):
    memory = learner.memory
    memory.move("refunds", "money", to="global")
    memory.write("money", "Invoices are monthly.", "global", append=True)
    reject(memory, REFUNDS[2])
    assert standing(memory) == sorted([*REFUNDS[:2], DEPLOY, "Invoices are monthly."])


def test_a_later_edit_of_the_fact_stops_its_rejection(learner, rev):
    memory = learner.memory
    memory.write("refunds", memory.read("refunds").replace("to finance", "to legal"))
    with pytest.raises(Conflict):
        memory.revert(rev, topic="refunds", fact=2)
    memory.revert(rev, topic="refunds", fact=2, force=True)
    assert "Chargebacks" not in memory.read("refunds") and REFUNDS[0] in memory.read("refunds")


@pytest.mark.parametrize(("name", "number"), [("cache", 1), ("ttl", 1), ("ttl", None)])
def test_what_a_rejected_fact_struck_stands_again(learner, name, number):
    memory, old = learner.memory, "- Cache keys expire after 30 minutes.\n"
    memory.write("cache", old)
    new = fact(name, "Cache keys expire after 45 minutes.", replaces=old)
    rev = learner.learn(new, fact("cache", DEPLOY)).change.commits[0].id
    assert "~~" in memory.read("cache")
    memory.revert(rev, topic=name, fact=number)
    assert memory.read("cache") == f"{old}- {DEPLOY}\n" and "45" not in memory.read("MEMORY")


def test_a_strike_that_another_fact_caused_stays(learner):
    memory, old = learner.memory, "Cache keys expire after 30 minutes."
    memory.write("cache", f"- {old}\n")
    new = fact("ttl", "Cache keys expire after 45 minutes.", replaces=old)
    learner.learn(new, fact("cache", DEPLOY))
    reject(memory, DEPLOY)
    assert memory.read("cache") == f"- ~~{old}~~\n"


def test_a_profile_line_is_rejected_alone(learner):
    memory = learner.memory
    memory.update_profile("work", add="Works on the billing team")
    new = bullet("Works on the search team", replaces="Works on the billing team")
    learner.learn(new, bullet("Prefers short answers"))
    reject(memory, "Works on the search team")
    assert standing(memory) == ["Prefers short answers", "Works on the billing team"]
    assert memory.profile().version == 3


def test_a_line_that_an_agent_overwrote_comes_back(memory):
    memory.write("db", "- The pool has 10 connections.\r\n- Backups are nightly.\r\n")
    memory.write("db", "- The pool has 20 connections.\r\n- Backups are nightly.\r\n- Use UTC.\r\n")
    reject(memory, "The pool has 20 connections.")
    assert memory.read("db").startswith("- The pool has 10 connections.\r\n- Backups")
    assert "UTC" in memory.read("db") and "20" not in memory.read("MEMORY")


def test_a_part_that_does_not_exist_is_refused(learner, rev):
    memory = learner.memory
    with pytest.raises(NotFound, match="It changed refunds"):
        memory.revert(rev, topic="other")
    with pytest.raises(NotFound, match="added 3 facts"):
        memory.revert(rev, topic="refunds", fact=4)
    with pytest.raises(InvalidInput):
        memory.revert(rev, fact=1)
    with pytest.raises(InvalidInput):
        memory.revert(session="s1", topic="refunds")
    assert len(standing(memory)) == 4


def test_sessions_are_listed_when_nothing_was_learned(learner):
    for session, number in itertools.product(("s1", "s2"), (1, 2)):
        learner.say(f"Why does import {number} of {session} fail?", session=session)
    worker.flush(learner.project)
    found = learner.memory.review().sessions
    assert sorted((it.id, it.exchanges, it.facts) for it in found) == [("s1", 2, 0), ("s2", 2, 0)]


@pytest.mark.parametrize("target", [{"text": "Zanzibar"}, {"topic": "plans"}])
def test_what_was_dropped_is_shown_redacted_until_a_purge(learner, home, target):
    memory, secret = learner.memory, "ghp_" + "a1B2c3D4e5" * 3 + "a1B2c3"
    memory.write("plans", "May.")
    learner.learn(fact("hosts", f"The host is Zanzibar, with {secret}.", "We have a new host now."))
    (found,) = memory.review().dropped
    assert "Zanzibar" in found.text and secret not in found.text
    assert found.reason.startswith("nobody said")
    memory.purge(**target)
    assert memory.review().dropped == ()
    assert not [p for p in Path(home).rglob("*.json") if b"Zanzibar" in p.read_bytes()]


def test_expired_topics_are_listed(memory):
    for name, day in (("freeze", "2020-01-31"), ("launch", "2999-01-31")):
        memory.write(name, f"---\nexpires: {day}\n---\nNo deploys.\n")
    assert [(it.topic, it.expires) for it in memory.review().expired] == [("freeze", "2020-01-31")]


@pytest.mark.parametrize(
    ("old", "new", "count"),
    [
        ("Cache keys expire after 30 minutes.", "Cache keys expire after 45 minutes.", 1),
        ("Install packages with npm.", "Install packages with pnpm.", 1),
        ("Deploy the gateway on Fridays.", "Never deploy the gateway on Fridays.", 1),
        ("缓存的过期时间是 30 分钟。", "缓存的过期时间是 45 分钟。", 1),
        ("Cache keys expire after 30 minutes.", "Cache keys start with the tenant's name.", 0),
        ("Cache keys expire after 30 minutes.", "Cache keys expire after 30 minutes.", 0),
    ],
)
def test_lines_that_may_disagree(memory, old, new, count):
    memory.write("old", old)
    memory.write("new", new)
    assert [(it.fact.text, it.text) for it in memory.review().disagreements] == [(new, old)] * count


def test_a_fact_stands_if_another_machine_had_renamed_its_topic(memory, tmp_path, no_worker):
    git(tmp_path, "init", "-q", "--bare", remote := str(tmp_path / "remote"))
    (tmp_path / "there").mkdir()
    other = Memory(tmp_path / "there", tmp_path / "other home")
    memory.write("hall", "Meet in the hall.\n", "global")
    memory.sync(remote)
    other.sync(remote)
    memory.move("hall", "lobby")
    time.sleep(1.1)  # commits have whole seconds
    other.write("hall", "Bring a badge.", "global", append=True)
    other.sync()
    memory.sync()
    standing = [(it.topic, it.text) for it in memory.review().facts if it.standing]
    assert ("lobby", "Bring a badge.") in standing
