"""The page follows a topic that moves, and overwrites nothing that it has not shown."""

import time

from playwright.sync_api import expect

from tests.web import sample

TEXT = "Text, in Markdown"


def test_a_moved_topic_is_found_by_its_old_address_and_restored_in_place(person, memory):
    memory.write("door", "# Entry\n\nThe code is 1.\n")
    memory.write("door", "# Entry\n\nThe code is 2.\n")
    memory.write("visitors", "See [the code](door.md).\n")
    sample.conflict_copy(memory, "door", "# Entry\n\nThe code is 3.\n")
    memory.move("door", "gate")
    person.open("note?name=visitors")
    person.follow("the code")
    person.sees("“door” is now the project topic “gate”")
    person.sees("A sync left two versions of “gate”")
    person.page.get_by_text("Move", exact=True).click()
    person.choose("Scope", "Global")
    person.press("Move or rename")
    person.press("Undo")
    person.sees("The code is 2.", ".prose")
    memory.move("gate", to="global")

    person.open("note?name=gate&scope=global")
    assert [each.split()[0] for each in person.texts(".steps small")][-3:] == [
        "Move",
        "Write",
        "Write",
    ]
    person.follow("All its changes")
    person.follow("View this version", within=person.page.locator(".commit").last)
    memory.write("gate", "Knock twice.", "global", append=True)
    person.press("Restore this version")
    person.sees("was changed meanwhile", "[role=alert]")
    assert "Knock twice." in person.texts("del") and "Knock" in memory.read("gate")
    person.press("Restore this version")
    assert memory.read("gate", "global") == "# Entry\n\nThe code is 1.\n"
    assert [each.id for each in memory.list("project")] == ["visitors"]
    person.open("notes?scope=global")
    person.sees("gate", ".rows")


def test_forgetting_and_keeping_a_copy_ask_again_after_a_write(person, memory):
    memory.write("plans", "\ufeffMay.\r\n")
    sample.conflict_copy(memory, "plans", "June.\n")
    person.open("note?name=plans")
    person.follow("Resolve")
    for button, line in (("Keep the copy", "Book the hall."), ("Forget", "Call the band.")):
        memory.write("plans", line, append=True)
        person.press(button)
        person.sees("was changed meanwhile", "[role=alert]")
        person.sees(line)
        assert line in memory.read("plans")
        person.press(button)
        person.open("note?name=plans")
    person.follow("Notes")
    person.follow("Forgotten")
    person.follow("plans")
    person.press("Restore this version")
    assert memory.read("plans") == "June.\nCall the band.\n"


def test_the_editor_merges_and_its_preview_keeps_the_warning(person, memory):
    memory.write("plans", "May.\n\nIn Leeds.\n")
    person.open("edit?name=plans")
    person.box(TEXT).fill("June.\n\nIn Leeds.\n")
    memory.write("plans", "Book the hall.", append=True)
    memory.move("plans", "party")
    person.press("Save")
    person.sees("That change is kept too", ".notice")
    assert memory.read("party") == "June.\n\nIn Leeds.\nBook the hall.\n"

    person.follow("Edit")
    person.box(TEXT).fill("July.\n\nIn Leeds.\nBook the hall.\n")
    for month, button in (("April", "Preview"), ("April", "Preview"), ("March", "Save")):
        memory.write("party", f"{month}.\n\nIn York.\nBook the hall.\n")
        person.press(button)
        person.sees("changed while you were editing", "[role=alert]")
        assert person.texts("del") == [f"{month}."]
    person.press("Save")
    assert memory.read("party") == "July.\n\nIn York.\nBook the hall.\n"
    person.back()
    expect(person.box(TEXT)).to_have_value("July.\n\nIn Leeds.\nBook the hall.\n")


def test_a_line_added_to_the_profile_meanwhile_is_kept(person, memory):
    memory.update_profile("work", add="Writes Python")
    person.open("profile?edit=work")
    person.box("One fact a line").fill("Writes Rust")
    memory.update_profile("work", add="Leads the team")
    person.press("Save")
    assert memory.profile().sections["工作背景"] == ["Writes Rust", "Leads the team"]


def test_versions_have_exact_times_and_pages(person, memory):
    for number in range(21):
        memory.write("count", f"It is {number}.")
    person.open("note?name=count")
    person.follow("Next")
    (shown,) = person.texts(".steps time")
    assert shown.endswith(time.strftime("%H:%M:%S", time.localtime(memory.log()[-1].time)))
    person.follow(person.texts(".steps a")[0])
    person.sees("It is 0.", ".prose")
