"""Lists: their pages and filters, duplicates, and the entries of a daily log."""

from playwright.sync_api import expect

from tests.web import sample


def test_deleting_the_last_page_leads_to_the_one_before(person, memory):
    sample.exchanges(memory, 21)
    person.open("conversations?page=2")
    person.press("Delete")
    assert len(person.texts(".rows .name")) == 20 and not person.texts(".pager")
    person.press("Undo")
    person.sees("Page 1 of 2")


def test_back_shows_the_fields_that_made_the_list(person, memory):
    sample.exchanges(memory, 2)
    person.open("conversations?q=answer")
    search = person.page.get_by_role("searchbox")
    search.fill("absent")
    person.choose("Projects", "All projects")
    person.press("Filter")
    person.sees("Nothing matches")
    person.back()
    person.sees("Question 2")
    expect(search).to_have_value("answer")
    expect(person.page.get_by_role("combobox")).to_have_value("")


def test_only_exact_duplicates_are_ticked_and_the_others_show_how_they_differ(person, memory):
    answers = ("The backup completed.", "The backup completed.", "The backup has completed.")
    for at, answer in enumerate(answers):
        memory.add_exchange("Is it done?", answer, time=1e9 + at)
    person.open("conversations")
    person.follow("Find duplicates")
    assert person.texts(".rows .tag") == ["identical", "similar"]
    assert person.texts("li:has(:checked) .two-lines") == [answers[0]]
    assert person.texts(".diff mark") == ["has"]

    memory.correct(memory.exchanges()[1].id, annotation="Written meanwhile.")
    person.press("Delete selected")
    person.sees("nothing was deleted", "[role=alert]")
    assert len(memory.exchanges()) == 3
    person.press("Delete selected")
    assert [hit.answer for hit in memory.exchanges()] == [answers[2], answers[0]]
    assert memory.log(scope="archive")[0].op == "dedupe"


def test_a_daily_entry_is_text_and_is_changed_alone(person, memory):
    def row(text):
        return person.page.get_by_role("listitem").filter(has_text=text)

    memory.daily("Deployed.")
    person.open("daily")
    person.box("Add to today's log").fill("Emptied __init__.py and *.pyc")
    person.key("Enter")
    assert person.texts(".text") == ["Deployed.", "Emptied __init__.py and *.pyc"]

    person.follow("Edit", within=row("Deployed."))
    person.box("Entry").fill("Deployed twice.")
    memory.daily("From an agent.")
    person.press("Save")
    person.press("Delete", within=row("Emptied"))
    assert person.texts(".text") == ["Deployed twice.", "From an agent."]
    person.press("Undo")
    assert len(person.texts(".text")) == 3

    person.follow("Edit", within=row("Deployed twice."))
    person.box("Entry").fill("Mine")
    memory.change_daily("Deployed twice.", "Theirs")
    person.press("Save")
    person.sees("changed or removed meanwhile", "[role=alert]")
    assert person.texts(".text")[0] == "Theirs" and person.box("Your text").input_value() == "Mine"
