from gitmem import Memory
from tests.support import assert_sound
from tests.web import sample


def test_timeline_filters_chart_and_revert(person, memory):
    memory.write("style", "Short lines.\n", "global")
    memory.write("caching", "Keys expire after 30 minutes.\n")
    Memory(memory.project.dir, harness="codex", session="s1").write(
        "caching", "Keys expire after 10 minutes.\n"
    )
    memory.daily("Shipped.")
    person.open("timeline")
    person.sees("4 changes in the last 30 days", ".chart")
    assert person.texts(".commit mark") == ["30", "10"]
    person.choose("Operation", "Write")
    person.choose("Scope", "Global")
    person.press("Filter")
    assert person.texts(".commit h3") == ["Write style"]
    person.box("To").fill("yesterday")
    person.press("Filter")
    person.sees("Nothing matches")
    person.follow("Reset")
    with person.page.expect_navigation():
        person.page.locator(".chart a").last.click()
    assert len(person.texts(".commit")) == 4 and person.box("From").input_value()
    person.follow("session s1")
    person.sees("codex", ".commit .meta")

    person.follow("Preview revert")
    person.sees("30 minutes", "ins")
    assert "10 minutes" in memory.read("caching")
    person.press("Revert")
    assert "30 minutes" in memory.read("caching")
    person.sees("reverted", ".commit")
    person.press("Undo")
    assert "10 minutes" in memory.read("caching")

    person.open("timeline?topic=style")
    person.press("Revert")
    assert memory.list("global") == [] and memory.log()[0].harness == "web"
    assert_sound(memory.project.root("project").dir)


def test_a_revert_that_overlaps_asks_first(person, memory):
    for minutes in (30, 10, 5):
        memory.write("caching", f"Keys expire after {minutes} minutes.\n")
    person.open("timeline")
    person.press("Revert", within=person.page.locator(".commit").nth(1))
    person.sees("A later change overlaps", "[role=alert]")
    person.follow("See the later change to “caching”")
    person.sees("5 minutes", "ins")
    person.page.go_back()
    memory.write("caching", "Keys expire after 2 minutes.\n")
    person.press("Revert anyway")
    person.sees("caching.md was changed meanwhile", ".error")
    person.sees("2 minutes", "del")
    assert person.texts(".diff figcaption a") == ["caching.md", "MEMORY.md"]
    assert "2 minutes" in memory.read("caching")
    person.press("Revert anyway")
    assert "30 minutes" in memory.read("caching")


def test_an_extraction_is_reviewed_beside_its_exchange(person, memory):
    memory.write("plans", "May.")
    fact = "Refunds need two approvals."
    sample.extracted(memory, f"A new rule from finance. {fact}", "refunds", fact)
    person.open("timeline?op=extract")
    assert person.texts(".commit h3") == ["Extraction refunds"]
    person.sees(fact, ".diff")
    person.sees("A new rule from finance.", ".source")
    diff, source = (person.page.locator(each).bounding_box() for each in (".diff", ".source"))
    assert diff["y"] == source["y"] and diff["x"] + diff["width"] < source["x"]
    person.press("Revert")
    assert [topic.id for topic in memory.list()] == ["plans"]
    person.follow(f"A new rule from finance. {fact}")
    person.sees("Noted, thank you.")
