"""The present truth comes first, and what is known to be untrue does not come."""

import os
import shutil
import time

import pytest

from gitmem import Memory
from gitmem.harness.report import Report
from gitmem.recall import inject

OTHER_NOTES = {
    "billing.md": "Stripe webhooks are verified in hooks.py. Refunds need a manager's approval.",
    "images.md": "Thumbnails are made by the worker with libvips and stored in the S3 bucket.",
    "mail.md": "We switched from SendGrid to Postmark for receipts.",
}
PORT = ("old", 9, "which port does the bastion use for ssh?", "The bastion listens on port 2222.")


@pytest.fixture
def memory(project, put):
    for path, text in OTHER_NOTES.items():
        put(path, text, days=1)
    return Memory(project.dir)


def ids(recall):
    return [hit.id for hit in recall.hits]


@pytest.mark.parametrize(
    ("old", "new", "prompt"),
    [
        (
            "Retries use tenacity, 5 attempts.",
            "security review rejected tenacity, we'll hand-roll the backoff, 3 attempts",
            "what do we use for retries?",
        ),
        (
            "定时任务用 Quartz 调度，每晚跑对账。",
            "Quartz 已弃用，对账改用 XXL-JOB。",
            "定时任务是怎么调度的？",
        ),
    ],
)
@pytest.mark.parametrize("days_apart", [13, 0.001])
def test_a_later_note_comes_ahead_though_the_prompt_does_not_match_it(
    old, new, prompt, days_apart, memory, put, talk, ask
):
    put("first.md", old, days=2 + days_apart)
    put("second.md", new, days=2)
    talk("s", *[(f"e{n}", 20, prompt, f"{old} That is because of case {n}.") for n in range(6)])
    recall = ask(prompt)
    assert "second" in ids(recall) and "mail" not in ids(recall)
    assert recall.text.index(new) < recall.text.index(old)
    assert "they may disagree" in recall.text.partition(new)[0]
    assert "may disagree" in "\n".join(Report().why(recall))


def test_a_later_exchange_comes_ahead_of_the_note_that_it_reverses(memory, put, talk, ask):
    put("retries.md", "Retries use tenacity, 5 attempts.", days=14)
    talk("s", ("new", 2, "security rejected tenacity", "Replaced tenacity with our own loop."))
    text = ask("what do we use for retries?").text
    assert text.index("our own loop") < text.index("5 attempts")


def test_a_later_mention_that_changes_nothing_is_not_brought(memory, put, talk, ask):
    put("retries.md", "Retries use tenacity, 5 attempts.", days=14)
    talk("s", ("later", 2, "which licence has tenacity?", "It is under the Apache licence."))
    recall = ask("what do we use for retries?")
    assert ids(recall) == ["retries"] and "disagree" not in recall.text


def test_a_session_that_has_the_old_note_still_gets_the_new_one(memory, put, ask):
    put("retries.md", "Retries use tenacity, 5 attempts.", days=14)
    assert ids(ask("what do we use for retries?")) == ["retries"]
    put("review.md", "The review rejected tenacity: 3 attempts, in our own loop.")
    assert ids(ask("remind me, what did we decide on retries?")) == ["review"]


def rewrite(memory):
    memory.write("bastion", "The bastion listens on port 2200.")


def strike(memory):
    memory.write("bastion", "~~The bastion listens on port 2222.~~\n\nIts ssh port is 2200.")


def edit_by_hand(memory):
    with open(memory.project.root("project").locate("bastion.md"), "w") as file:
        file.write("The bastion listens on port 2200.\n")


def rewrite_and_rename(memory):
    rewrite(memory)
    memory.move("bastion", name="jump-host")


@pytest.mark.parametrize("change", [rewrite, strike, edit_by_hand, rewrite_and_rename])
@pytest.mark.parametrize("index", ["current", "behind", "lost"])
def test_an_exchange_that_states_a_replaced_value_is_left_out(change, index, memory, talk, ask):
    talk("s", PORT)
    memory.write("bastion", "The bastion listens on port 2222.")
    if index != "behind":
        assert "old" in ids(memory.recall("what is the bastion's ssh port?"))
    change(memory)
    if index == "lost":
        shutil.rmtree(memory.project.home.state("cache"))
    recall = ask("what is the bastion's ssh port?")
    assert "2200" in recall.text and "2222" not in recall.text
    assert "replaced" in {hit.id: why for hit, why in recall.rejected}["old"]
    assert "old" in [hit.id for hit in memory.search("bastion port")]
    assert "2222" in ask("what was the bastion's ssh port originally?", "s2").text


def test_a_replaced_name_is_left_out_in_chinese_too(memory, talk, ask):
    talk("s", ("old", 9, "验证码短信走哪家？", "验证码短信走阿里云，签名已经备案。"))
    memory.write("短信", "验证码短信走阿里云。")
    memory.write("短信", "验证码短信走腾讯云。")
    text = ask("验证码短信是哪家发的").text
    assert "腾讯" in text and "阿里" not in text


def test_other_uses_of_the_old_value_and_the_change_itself_stay(memory, talk, ask):
    talk("a", ("rows", 9, "why is the nightly export short?", "It stops after 2222 rows."))
    talk("b", ("moved", 1, "why move the bastion off port 2222?", "Scans. It is on 2200 now."))
    memory.write("bastion", "The bastion listens on port 2222.")
    rewrite(memory)
    assert ids(ask("why is the nightly export short?")) == ["rows"]
    assert "moved" in ids(ask("why did we move the bastion's port?", "s2"))


def test_rewording_or_shortening_a_note_retires_nothing(memory, talk, ask):
    talk("s", PORT)
    memory.write("bastion", "The bastion listens on port 2222. Ask ops for a key.")
    memory.write("bastion", "The bastion listens on port 2222.")
    memory.write("bastion", "Port 2222 is where the bastion listens.")
    assert "old" in ids(ask("what is the bastion's ssh port?"))


def test_undoing_a_rewrite_brings_the_exchange_back(memory, talk, ask):
    talk("s", PORT)
    memory.write("bastion", "The bastion listens on port 2222.")
    rewrite(memory)
    assert "old" not in ids(ask("what is the bastion's ssh port?"))
    memory.undo()
    assert "old" in ids(ask("what is the bastion's ssh port?", "s2"))


@pytest.mark.parametrize(
    ("first", "second", "prompt"),
    [
        (
            ("uploads hang at 99%, why?", "The nginx buffer is too small."),
            ("raised it, no luck", "I was wrong about nginx. The virus scanner holds the file."),
            "uploads hang at 99% again",
        ),
        (
            ("导出报表一直超时，为什么？", "可能是 nginx 的缓冲区太小。"),
            ("调大了还是不行", "是 scanner 锁住了临时文件，已经排除该目录。"),
            "导出报表又超时了",
        ),
    ],
)
def test_a_withdrawn_diagnosis_gives_way_to_the_next_turn(first, second, prompt, memory, talk, ask):
    talk("s", ("guess", 5, *first), ("cause", 4.99, *second))
    recall = ask(prompt)
    assert ids(recall) == ["cause"] and "scanner" in recall.text


def test_a_note_says_that_a_memory_from_the_entry_block_is_newer(project, memory, put, talk, ask):
    put("retries.md", "Retries use tenacity, 5 attempts.", days=14)
    talk("s", ("new", 1, "security rejected tenacity", "Replaced tenacity with our own loop."))
    assert "our own loop" in inject.entry(project, "s1")
    text = ask("what do we use for retries?").text
    assert 'Older than "archive:new"' in text and "our own loop" not in text


@pytest.mark.parametrize("indexed_before", [True, False])
def test_adding_to_the_old_note_does_not_hide_its_reversal(indexed_before, memory, tmp_path, ask):
    (notes := tmp_path / "notes").mkdir()
    for name, text, days in [
        ("retries", "Retries use tenacity, 5 attempts.", 14),
        ("review", "The review rejected tenacity: 3 attempts, in our own loop.", 2),
    ]:
        (file := notes / f"{name}.md").write_text(f"{text}\n")
        os.utime(file, (time.time() - days * 86400,) * 2)
    memory.import_(notes)
    if indexed_before:
        assert memory.search("tenacity")
    memory.write("retries", "Log each failure as a warning.", append=True)
    assert ids(ask("what do we use for retries?")) == ["review", "retries"]


@pytest.mark.parametrize(("day", "is_given"), [("2020-01-31", False), ("2999-01-31", True)])
def test_an_expired_topic_is_found_but_not_injected(day, is_given, project, memory, ask):
    memory.write("freeze", "Nobody deploys during the audit.", pinned=True)
    assert memory.search("audit")
    memory.write("freeze", "Nobody deploys during the audit.", pinned=True, expires=day)
    assert [hit.id for hit in memory.search("audit")] == ["freeze"]
    assert ("audit" in inject.entry(project, "s2")) == is_given
    recall = ask("who deploys during the audit?")
    assert ("Nobody deploys" in recall.text) == is_given
    assert [why for _, why in recall.rejected] == ([] if is_given else [f"expired after {day}"])
