"""Each flow as a person does it, in Chromium. The store is read back through the library."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from gitmem import Memory
from gitmem.home import failures
from tests.support import FIXTURES, assert_sound, git, needs
from tests.web import sample

expect.set_options(timeout=30000)


@pytest.fixture(scope="module")
def browser():
    program = needs("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


class Person:
    """Finds things by their role and name, as a screen reader would."""

    def __init__(self, page, url):
        self.page = page
        page.goto(url)
        self.base = page.url

    def open(self, address):
        self.page.goto(self.base + address)

    def press(self, name, role="button", within=None):
        """Use a button or a link that leads to a page."""
        with self.page.expect_navigation():
            (within or self.page).get_by_role(role, name=name, exact=True).first.click()

    def follow(self, name, within=None):
        self.press(name, "link", within)

    def key(self, keys):
        with self.page.expect_navigation():
            self.page.keyboard.press(keys)

    def box(self, label):
        return self.page.get_by_role("textbox", name=label, exact=True)

    def choose(self, label, option):
        self.page.get_by_role("combobox", name=label, exact=True).select_option(label=option)

    def sees(self, text, where="main"):
        expect(self.page.locator(where).first).to_contain_text(text)

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.page.locator(selector).all_inner_texts()]


@pytest.fixture
def person(browser, server, memory):
    """No flow may break the policy, fail in the script or the server, or ask another host."""
    faults, origin = [], server.url.partition("/?")[0]
    with browser.new_context(locale="en", viewport={"width": 1200, "height": 800}) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(origin) or faults.append(sent.url))
        yield Person(page, server.url)
    assert faults == []
    assert [each for each in failures.recent(memory.project.home) if each.where == "web"] == []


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
    assert "5 minutes" in memory.read("caching")
    person.press("Revert anyway")
    assert "30 minutes" in memory.read("caching")


def test_an_extraction_is_reviewed_beside_its_exchange(person, memory):
    memory.write("plans", "May.")
    fact = "Refunds need two approvals."
    sample.extracted(memory, f"A new rule from finance. {fact}", "refunds", fact)
    person.follow("Review extractions")
    assert person.texts(".commit h3") == ["Extraction refunds"]
    person.sees(fact, ".diff")
    person.sees("A new rule from finance.", ".source")
    diff, source = (person.page.locator(each).bounding_box() for each in (".diff", ".source"))
    assert diff["y"] == source["y"] and diff["x"] + diff["width"] < source["x"]
    person.press("Revert")
    assert [topic.id for topic in memory.list()] == ["plans"]
    person.follow(f"A new rule from finance. {fact}")
    person.sees("Noted, thank you.")


def test_a_topic_from_writing_to_restoring(person, memory):
    memory.write("queue", "Jobs run on RabbitMQ.")
    person.follow("Notes")
    person.follow("New topic")
    person.box("Name").fill("缓存")
    person.box("Text, in Markdown").fill(
        "# Caching\n\nKeys last **30** minutes. See [jobs](queue.md)."
    )
    person.press("Preview")
    person.sees("30", ".prose strong")
    person.press("Save")
    person.follow("jobs")
    person.sees("RabbitMQ")
    person.follow("Notes")
    person.follow("Caching")
    person.follow("Edit")
    person.box("Text, in Markdown").fill("# Caching\n\nKeys last 10 minutes.")
    person.key("Control+Enter")
    person.press("Pin")
    assert [topic.id for topic in memory.list() if topic.pinned] == ["缓存"]

    person.follow("All its changes")
    person.follow("View this version", within=person.page.locator(".commit").last)
    person.sees("30", ".prose strong")
    person.press("Restore this version")
    assert "**30**" in memory.read("缓存")

    person.page.get_by_text("Move", exact=True).click()
    person.box("Name").fill("a?b")
    person.press("Move or rename")
    person.sees("Windows does not allow ?", "form [role=alert]")
    person.box("Name").fill("caching")
    person.choose("Scope", "Global")
    person.press("Move or rename")
    assert [topic.id for topic in memory.list("global")] == ["caching"]
    person.press("Forget")
    assert memory.list("global") == []
    person.press("Undo")
    assert person.texts(".rows .name") == ["Caching"]
    for root in memory.project.roots("both"):
        assert_sound(root.dir)


def test_saving_over_a_change_is_caught_and_the_text_kept(person, memory):
    memory.write("plans", "May.")
    memory.update_profile("work", add="Writes Python")
    memory.add_exchange("When?", "May.")
    exchange = memory.exchanges()[0].id
    for address, label, meanwhile, now in (
        (
            "edit?name=plans",
            "Text, in Markdown",
            lambda: Path(memory.project.root("project").dir, "plans.md").write_text("Theirs"),
            lambda: memory.read("plans"),
        ),
        (
            "profile?edit=work",
            "One fact a line",
            lambda: memory.update_profile("work", lines="Theirs"),
            lambda: "".join(memory.profile().sections["工作背景"]),
        ),
        (
            f"exchange?id={exchange}&edit=1",
            "Answer",
            lambda: memory.correct(exchange, answer="Theirs"),
            lambda: memory.exchange(exchange).answer,
        ),
    ):
        person.open(address)
        person.box(label).fill("Mine")
        meanwhile()
        person.press("Save")
        person.sees("changed while you were editing", "[role=alert]")
        person.sees("Theirs")
        assert (person.box(label).input_value(), now()) == ("Mine", "Theirs")
        person.press("Save")
        assert now() == "Mine"


def test_typed_text_survives_a_stray_click_and_a_stopped_server(person, server):
    person.open("edit")
    person.box("Text, in Markdown").press_sequentially("Mine")
    asked = []
    person.page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    with person.page.expect_event("dialog"):
        person.page.get_by_role("link", name="Timeline").click(no_wait_after=True)
    server.stop()
    while person.page.evaluate("fetch('static/icon.svg').then(() => true, () => false)"):
        pass
    person.page.get_by_role("button", name="Save").click()
    person.sees("nothing was sent", "[role=alert]")
    assert asked == ["beforeunload"] and person.box("Text, in Markdown").input_value() == "Mine"


def test_profile_daily_log_and_conflict_copy(person, memory):
    person.open("profile")
    person.follow("Edit", within=person.page.get_by_role("region", name="Personal"))
    person.box("One fact a line").fill("Likes `tabs`\n\n回答请用中文")
    person.press("Save")
    person.sees("tabs", ".prose code")
    assert memory.profile().sections["个人背景"] == ["Likes `tabs`", "回答请用中文"]
    person.follow("Daily logs")
    person.box("Add to today's log").fill("Shipped *exports*.")
    person.key("Enter")
    person.sees("exports", ".prose em")

    for button, kept in (
        ("Keep the current version", ["May."]),
        ("Keep the lines of both", ["June.", "May."]),
        ("Keep the copy", ["June."]),
    ):
        memory.write("plans", "May.\n")
        sample.conflict_copy(memory, "plans", "June.\n")
        person.follow("Project topics")
        person.follow("Resolve")
        assert person.texts("del, ins") == ["May.", "June."]
        person.press(button)
        assert sorted(memory.read("plans").split()) == kept and not person.texts(".alert")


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


def test_import_title_history_and_dedupe(person, memory):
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
    person.follow("Find duplicates")
    assert person.texts(".rows .tag") == ["identical"]
    person.press("Delete selected")
    assert len(memory.exchanges()) == len(old["entries"]) - 1
    assert memory.log(scope="archive")[0].op == "dedupe"


def test_status(person, memory, tmp_path):
    other = sample.other_project(memory)
    other.write("invoices", "Numbers have no gaps.")
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    memory.write("caching", "Product pages are cached in Redis, and keys expire after 30 minutes.")
    memory.sync(str(tmp_path / "remote.git"), "project", branch="shop")
    memory.write("queue", "Jobs run on RabbitMQ.")
    Path(memory.project.root("project").dir, "by-hand.md").write_text("Typed.")
    failures.record(memory.project.home, "extraction", "The model did not answer.")
    person.follow("Status")
    person.sees("1 file edited by hand", "#check")
    person.sees("The model did not answer.")
    project = person.page.get_by_role("region", name="Project", exact=True)
    expect(project).to_contain_text(re.compile(r"3 topics.*0\.\d KiB.*1 ahead", re.S))
    person.press("Sync now")
    expect(project).to_contain_text("0 ahead")
    assert "write: queue" in git(tmp_path / "remote.git", "log", "--all", "--format=%s")

    person.page.get_by_role("textbox").fill("When do the Redis cache keys expire?")
    person.press("Show what it gets")
    assert person.texts(".injected .name") == ["caching"]
    person.sees("Redis", ".injected .meta")

    def enabled():
        return [each.config()["enabled"] for each in (memory, other)]

    person.press("Memory: Default", "switch")
    assert enabled() == [False, False]
    own = person.page.get_by_role("group", name="Memory: This project")
    person.press("On", within=own)
    assert enabled() == [True, False]
    expect(own.get_by_role("button", name="On")).to_be_focused()
    person.press("Memory: billing", "switch")
    person.press("Default", within=own)
    assert enabled() == [False, True]
    person.sees("Memory is off", "h1")


def test_html_stays_text_and_every_page_fits_a_phone(person, memory):
    page = person.page
    page.set_viewport_size({"width": 340, "height": 700})
    for address in sample.every_page(memory, f"{sample.MARKDOWN}\n{'long' * 60}"):
        person.open(address)
        found = page.evaluate("""() => ({
            ran: window.ran ?? null,
            raw: document.querySelectorAll('#raw, main :is(script, img, iframe, style)').length,
            scripts: [...document.links].filter((a) => !a.href.startsWith('http://127')).length,
            wide: document.documentElement.scrollWidth > innerWidth,
            headings: document.querySelectorAll('h1').length,
        })""")
        assert found == {"ran": None, "raw": 0, "scripts": 0, "wide": False, "headings": 1}, address
    person.open("note?name=notes")
    person.sees(sample.HTML, ".prose")
    assert person.texts(".prose a[href]") == ["remote"]
    person.open("edit?name=notes")
    assert person.box("Text, in Markdown").input_value() == memory.read("notes")


def test_keyboard_language_and_theme(person, memory):
    memory.write("caching", "Keys live in Redis.")
    memory.add_exchange("Why?", "So.")
    page, keyboard = person.page, person.page.keyboard
    person.open("notes")
    keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to content")).to_be_focused()
    keyboard.press("/")
    keyboard.type("redis")
    person.key("Enter")
    keyboard.press("/")
    while page.evaluate("document.activeElement.textContent") != "caching":
        keyboard.press("Tab")
    person.key("Enter")
    page.get_by_text("Move", exact=True).press("Enter")
    expect(person.box("Name")).to_be_visible()
    keyboard.press("Escape")
    expect(person.box("Name")).to_be_hidden()

    def is_dark():
        colour = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 100

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.get_by_label("Appearance").click()
    person.follow("Light")
    person.follow("中文")
    person.follow("对话")
    assert person.texts("h1") == ["对话"] and not is_dark()
