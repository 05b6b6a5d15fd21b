import re

from playwright.sync_api import expect

from tests.web import sample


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
