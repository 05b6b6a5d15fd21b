import json
import re

from playwright.sync_api import expect

from tests.support import FIXTURES, assert_sound
from tests.web import sample


def test_finding_and_exporting_exchanges(person, memory):
    sample.exchanges(memory, 25)
    sample.other_project(memory).add_exchange("Which broker?", "We moved to RabbitMQ.")
    person.follow("Conversations")
    person.sees("25 entries")
    person.follow("Next")
    person.sees("Page 2 of 2")
    assert person.texts(".rows .name") == [f"Question {n}" for n in range(5, 0, -1)]
    person.box("From").fill("2020-01-10")
    person.box("To").fill("2020年1月12日")
    person.press("Filter")
    shown = person.texts(".rows .name")
    with person.page.expect_download() as download:
        person.page.get_by_role("link", name="Export matches").click()
    exported = json.loads(download.value.path().read_text("utf-8"))["entries"]
    assert len(shown) == 3 and [entry["question"] for entry in exported] == shown

    person.follow("Reset")
    person.page.get_by_role("searchbox").fill("rabitmq")
    person.press("Filter")
    person.sees("Nothing matches")
    person.choose("Projects", "All projects")
    person.press("Filter")
    person.follow("Which broker?")
    person.sees("billing", ".projects summary")
    person.page.locator(".projects summary").click()
    person.follow(re.compile("^shop"))
    person.sees("25 entries")


def test_adding_correcting_and_deleting_exchanges(person, memory):
    sample.exchanges(memory, 4)
    person.follow("Conversations")
    person.follow("Add an entry")
    person.box("Question").fill("Which port?")
    person.box("Answer").fill("8080")
    person.box("Time (optional)").fill("whenever")
    person.press("Add")
    person.sees("is not a date", "form [role=alert]")
    person.box("Time (optional)").fill("")
    person.press("Add")
    person.follow("Which port?")
    person.follow("Correct or annotate")
    person.box("Answer").fill("8443")
    person.box("Annotation").fill("Since TLS.")
    person.press("Save")
    [hit] = memory.exchanges(limit=1)
    assert (hit.question, hit.answer, hit.annotation) == ("Which port?", "8443", "Since TLS.")
    person.press("Delete")

    person.press("Delete", within=person.page.get_by_role("listitem").filter(has_text="Question 2"))
    expect(person.page.get_by_role("button", name="Delete selected")).to_be_disabled()
    person.page.get_by_role("checkbox", name="Select all on this page").check()
    person.page.get_by_role("checkbox", name="Question 3").uncheck()
    person.press("Delete selected")
    assert [hit.question for hit in memory.exchanges()] == ["Question 3"]
    person.press("Undo")
    person.follow("Delete all…")
    person.sees("Delete the 3 entries of shop?")
    person.press("Delete all")
    assert memory.exchanges() == []
    assert_sound(memory.project.root("archive").dir)


def test_import_and_title_history(person, memory):
    source = FIXTURES / "dsh-memory-db/project/.dsh/memory-db/memory.json"
    old = json.loads(source.read_text("utf-8"))
    person.follow("Conversations")
    person.follow("Import")
    person.page.get_by_label("File").set_input_files(source)
    person.press("Import")
    person.sees(f"Imported {len(old['entries'])} entries", "[role=status]")
    person.follow("Title history")
    renamed = max(old["titleHistory"].values(), key=len)
    assert len(renamed) > 1
    for change in renamed:
        expect(person.page.locator(".steps").get_by_text(change["title"]).first).to_be_visible()
    person.follow("Import")
    person.page.get_by_label("File").set_input_files(source)
    person.press("Import")
    assert person.texts("[role=status] p, [role=alert]") == [
        "Nothing new to import.",
        f"{len(old['entries'])} entries were already here.",
    ]
