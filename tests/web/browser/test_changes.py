"""One change is shown and handled as one, and what the page says of it is true."""

import shutil
from pathlib import Path

from gitmem.home import failures
from tests.support import git
from tests.web import sample


def test_a_change_in_two_scopes_is_one_card_with_undo_and_redo(person, memory):
    other = sample.other_project(memory)
    sample.extracted_in_both(other)
    person.open(f"timeline?project={other.project.key}")
    assert person.texts(".commit h3") == ["Extraction style, refunds"]
    person.sees("1 change in the last", ".chart")

    person.open("timeline")
    person.sees("Global + Project: billing", ".commit .meta")
    assert len(person.texts(".commit .diff")) == 2 and len(person.texts(".source")) == 1
    person.press("Revert")
    person.sees("Reverted “style, refunds”.", ".notice")
    assert other.list() == []
    person.press("Undo")
    person.sees("Restored “style, refunds”.", ".notice")
    assert len(other.list()) == 2 and person.texts(".notice form") == ["Redo"]
    assert person.texts(".commit .op") == ["Restore", "Revert", "Extraction"]
    other.write("refunds", "Ask finance.", append=True)
    person.press("Redo")
    person.sees("refunds.md was changed meanwhile", ".error")
    assert len(other.list()) == 2
    person.press("Revert")
    assert other.list("global") == [] and "Ask finance." in other.read("refunds")
    assert person.texts(".notice form") == ["Undo"]


def test_a_fact_that_dedupe_moved_is_not_said_to_be_gone(person, memory):
    memory.write("staging", "The staging server listens on port 8080.\n")
    memory.write("hosts", "The staging server listens on port 8080.\n\n\n")
    memory.dedupe()
    person.open("timeline")
    person.follow("Preview revert", within=person.page.locator(".commit").last)
    person.sees("still has its text. Edit that one, or revert the dedupe first.")
    person.follow("Back")
    person.press("Revert", within=person.page.locator(".commit").last)
    person.sees("Nothing was reverted. staging.md was joined with another topic", ".notice")
    person.follow("See the dedupe")
    person.sees("Dedupe", "h1")


def test_a_delete_across_projects_is_checked_first_and_undone_whole(person, memory):
    twins = [sample.other_project(memory, "app"), sample.other_project(memory, "x")]
    Path(twins[1].project.dir, "app/.git").mkdir(parents=True)
    twins[1] = type(memory)(Path(twins[1].project.dir, "app"))
    for each in twins:
        each.add_exchange("Why?", "So.")
    person.open("conversations?scope=all")
    person.sees("x/app", ".rows")
    person.page.get_by_label("Select all on this page").check()
    gone = twins[0].forget_exchanges([twins[0].exchanges()[0].id])
    person.press("Delete selected")
    person.sees("It may have been deleted.", ".error")
    assert len(twins[1].exchanges()) == 1

    twins[0].revert(gone.commits[0].id)
    person.open("conversations?scope=all")
    person.page.get_by_label("Select all on this page").check()
    person.press("Delete selected")
    assert memory.exchanges(scope="all") == []
    person.press("Undo")
    person.sees("Restored “2 entries”.", ".notice")
    assert len(memory.exchanges(scope="all")) == 2


def test_back_returns_to_a_preview_with_its_text(person, memory):
    person.page.on("dialog", lambda dialog: dialog.accept())
    person.open("edit")
    person.box("Text, in Markdown").fill("Half **done**.")
    person.press("Preview")
    person.follow("Status")
    person.page.go_back()
    person.sees("Half done.", ".prose")


def test_what_is_said_of_pins_prompts_sync_and_switches(person, memory, tmp_path):
    memory.write("handbook", "A rule of the house, at some length.\n" * 250)
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    memory.sync(str(tmp_path / "remote.git"), "project", branch="shop")
    person.open("note?name=handbook")
    person.press("Pin")
    person.sees("may not fit at the start of a session in Claude Code, Codex", ".notice")
    assert "Every session" not in person.texts(".notice")[0]

    person.follow("Status")
    person.page.get_by_role("textbox").fill("Paint the fence")
    person.press("Show what it gets")
    person.sees("handbook pinned may not fit in Claude Code", "#start")
    person.sees("1 topic in the indexes", "#start")

    person.press("Memory: shop", "switch")
    person.sees("does not follow the default")
    person.press("Memory: shop", "switch")
    assert "does not follow" not in person.texts("main")[0] and memory.config()["enabled"]

    shutil.move(tmp_path / "remote.git", tmp_path / "away")
    person.press("Sync now")
    person.follow("Status")
    person.sees("remote.git", "[aria-labelledby=failures]")
    shutil.move(tmp_path / "away", tmp_path / "remote.git")
    person.press("Sync now")
    assert failures.recent(memory.project.home) == []
