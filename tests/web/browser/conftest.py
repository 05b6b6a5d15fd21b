"""Each flow is done as a person does it, in Chromium, and read back through the library."""

import pytest
from playwright.sync_api import expect, sync_playwright

from gitmem.home import failures
from tests.support import needs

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

    def back(self):
        self.page.evaluate("history.back()")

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
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(origin) or faults.append(sent.url))
        yield Person(page, server.url)
    assert faults == []
    assert [each for each in failures.recent(memory.project.home) if each.where == "web"] == []
