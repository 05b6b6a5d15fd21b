"""Tidying a note does not make it newer than what overtook it, nor its pointer untrue."""

import time
from pathlib import Path

import pytest

from gitmem.recall import inject
from tests.support import git

OLD = "Retries use tenacity, 5 attempts."
NEW = "security review rejected tenacity, we'll hand-roll the backoff, 3 attempts"
DAY = 86400


@pytest.fixture
def folder(project, memory, put):
    put("retries.md", OLD, days=14)
    put("retry-copy.md", f"---\ncues: [flaky network]\n---\n{OLD}", days=14)
    put("review.md", NEW, days=2)
    memory.write("billing", "Refunds need approval.")  # adopts the others, with their dates
    return project.root("project").dir


@pytest.mark.parametrize(
    "steps",
    [
        ["move retries http"],
        ["move retries http", "undo"],
        ["move retries --to global"],
        ["move retries --to global", "undo"],
        ["write retries --tag http"],
        ["write retries --pin", "write retries --unpin"],
        ["write retries --tag http", "undo"],
        ["forget retries", "undo"],
        ["dedupe --yes"],
        ["dedupe --yes", "undo"],
        ["git mv retries.md http.md", "git commit -m rename"],
    ],
    ids=", ".join,
)
def test_a_tidied_note_stays_behind_the_later_one(steps, folder, memory, gitmem):
    for words in map(str.split, steps):
        git(folder, *words[1:]) if words[0] == "git" else gitmem(*words)
    assert len(memory.log()) > 2
    hits = memory.search("retries tenacity")
    assert {round((time.time() - hit.time) / DAY) for hit in hits if OLD in hit.excerpt} == {14}
    text = memory.recall("what do we use for retries?").text
    assert text.index("they may disagree") < text.index("hand-roll") < text.index(OLD)


@pytest.mark.parametrize("move", [["http"], ["--to", "global"]])
def test_a_note_that_was_edited_just_before_its_move_is_new(move, folder, memory, gitmem):
    Path(folder, "retries.md").write_text("Retries use urllib3.")
    gitmem("move", "retries", *move)
    [hit] = memory.search("urllib3")
    assert time.time() - hit.time < DAY


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("The bastion listens on port 2222.", "The bastion listens on port 2200."),
        ("The bastion listens on port 22", "The bastion listens on port 2200"),
        ("跳板机的端口是 2222。", "跳板机的端口是 2200。"),
    ],
)
def test_the_entry_block_follows_a_value_changed_by_hand(before, after, project, memory):
    memory.write("bastion", before, cues=["jump host"])
    file = Path(project.root("project").dir, "bastion.md")
    file.write_text(file.read_text("utf-8").replace(before, after), "utf-8")
    assert f"(bastion.md) — {after}\n" in inject.entry(project, "s1")


def test_the_entry_block_keeps_a_summary_that_someone_wrote(project, memory):
    memory.write("bastion", "The bastion listens on port 2200.", index_line="The bastion's port")
    assert "— The bastion's port\n" in inject.entry(project, "s1")
