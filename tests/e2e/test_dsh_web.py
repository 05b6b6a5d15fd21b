"""gitmem in the web profile of the real DeepSeek Harness, driven in a real browser."""

import json
import re
import time
from contextlib import suppress
from urllib.parse import parse_qs, urljoin, urlsplit

import httpx
import pytest
from playwright.sync_api import Error as PlaywrightError
from playwright.sync_api import expect, sync_playwright

from gitmem.home.project import Project
from tests.e2e.dsh import (
    CUES,
    DECISION,
    ENTRY,
    FACT,
    NOTE,
    QUESTION,
    RELEVANCE,
    cue_reply,
    extraction_reply,
    failures,
    is_compaction,
    is_cue_request,
    is_extraction,
    patch,
    serving,
)
from tests.support import needs

PATIENCE_MS = 30_000


@pytest.fixture
def page(tmp_path):
    chromium = needs("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, env={"HOME": str(tmp_path)})
        context = browser.new_context(locale="en-US", reduced_motion="reduce")
        context.set_default_timeout(PATIENCE_MS)
        yield context.new_page()


class Chat:
    """What a user does in DSH's page."""

    def __init__(self, page, model):
        self.page = page
        self.model = model
        self.button = page.get_by_role("button", name=re.compile("^Memory o"))
        self.panel = page.get_by_role("dialog", name="Memory")

    def type(self, line):
        box = self.page.get_by_role("textbox").last
        send = self.page.get_by_role("button", name="Send message")
        # While DSH loads the workspace, it disables the box or replaces it with an empty one.
        for _ in range(PATIENCE_MS // 1000):
            with suppress(AssertionError, PlaywrightError):
                box.fill(line)
                self.page.wait_for_timeout(300)
                expect(send).to_be_enabled(timeout=1000)
                break
            self.page.wait_for_timeout(1000)
        expect(send).to_be_enabled()
        box.press("Enter")

    def ask(self, prompt):
        """Take a turn, and give what its request brought."""
        answer = f"Answer {len(self.model.requests)}."
        self.model.when(prompt, answer)
        self.type(prompt)
        expect(self.page.get_by_text(answer, exact=True).first).to_be_visible()
        expect(self.page.get_by_role("button", name="Send message")).to_be_visible()
        return next(
            request.new_text
            for request in reversed(self.model.requests)
            if request.has_tools and prompt in request.new_text and not is_compaction(request)
        )

    def command(self, line, answer):
        self.type(line)
        expect(self.page.get_by_text(answer).first).to_be_visible()

    def new_session(self):
        self.page.get_by_role("button", name="New session").last.click()
        expect(self.button).to_have_count(0)

    def toggle(self):
        self.button.click()
        self.panel.get_by_role("switch").click()
        self.page.keyboard.press("Escape")


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


# One story for each version, since starting DSH and loading its page is most of the cost.
@pytest.mark.parametrize("version", ["0.1", "0.2"])
def test_the_web_profile(machine, model, page, version):
    machine.install("dsh")
    machine.gitmem("write", "deploys", NOTE)
    config = {"hookTimeoutMs": 20_000, "extractionDebounceMs": 0, "llm": {"provider": "harness"}}
    patch(machine, {"id": "gitmem", "config": config})
    model.when(is_extraction, extraction_reply)
    model.when(is_cue_request, cue_reply)
    project = Project(machine.project, machine.home)
    chat = Chat(page, model)
    with serving(machine, version) as address:
        page.goto(address)
        page.get_by_role("button", name="Continue").click()
        the_button_shows_the_verdict(chat)
        the_link_leads_to_the_page(chat, project)
        the_settings_row_sets_the_default(chat, project, version)
        the_switch_stops_injection(chat, project)
        an_extraction_is_announced_and_undone(chat, machine)
        a_crowded_history_is_compacted(chat)
        the_routes_are_guarded(chat, address, project, version)
    machine.settle()
    recorded = [entry["question"] for entry in machine.gitmem_json("export")["entries"]]
    assert QUESTION in recorded
    assert not any("Off the record" in question for question in recorded)
    assert failures(machine) == []


def the_button_shows_the_verdict(chat):
    prompt = chat.ask(QUESTION)
    assert NOTE in prompt.split(ENTRY)[1].split(RELEVANCE)[1]
    expect(chat.button).to_have_text("Memory on")
    chat.button.click()
    for text in ("Notes: 1", QUESTION, "New subject · 1 recalled"):
        expect(chat.panel).to_contain_text(text)


def the_link_leads_to_the_page(chat, project):
    with chat.page.context.expect_page() as opened:
        chat.panel.get_by_role("link").click()
    chat.page.keyboard.press("Escape")
    tab = opened.value
    expect(tab.get_by_role("link", name="Timeline", exact=True)).to_be_visible()
    assert parse_qs(urlsplit(tab.url).query)["project"] == [project.key]
    landed = tab.url
    tab.goto(urljoin(chat.page.url, "/memory-db-admin"), wait_until="commit")
    expect(tab).to_have_url(landed)
    tab.close()


def the_settings_row_sets_the_default(chat, project, version):
    page = chat.page
    if version == "0.1":
        page.get_by_role("button", name="Settings").click()
    else:
        page.get_by_role("button", name="Account menu").click()
        page.get_by_role("menuitem", name="Settings").click()
    row = page.get_by_role("switch", name="Memory on by default")
    expect(row).to_be_checked()
    row.click()
    expect(row).not_to_be_checked()
    page.get_by_role("dialog", name="Settings").get_by_role("button", name="Close").click()
    expect(chat.button).to_have_text("Memory off")
    assert not Project(project.home.dir, project.home).settings.enabled


def the_switch_stops_injection(chat, project):
    chat.new_session()
    assert "gitmem-context" not in chat.ask(f"Off the record: {QUESTION}")
    expect(chat.button).to_have_text("Memory off")
    chat.toggle()
    expect(chat.button).to_have_text("Memory on")
    assert project.settings.enabled
    assert not Project(project.home.dir, project.home).settings.enabled


def an_extraction_is_announced_and_undone(chat, machine):
    topic = machine.project / ".dsh" / "memory" / "billing.md"
    assert ENTRY in chat.ask(DECISION)
    eventually(lambda: topic.exists() and CUES["billing"] in topic.read_text(encoding="utf-8"))
    chat.new_session()
    assert FACT in chat.ask("Which port does billing listen on?").split(RELEVANCE)[1]
    expect(chat.button).to_have_text("Memory on · new")
    chat.button.click()
    expect(chat.panel).to_contain_text(re.compile("learned .*billing"))
    chat.page.keyboard.press("Escape")
    expect(chat.button).to_have_text("Memory on")

    chat.command("/memory log", "extract: billing")
    chat.command("/memory why", "Verdict:")
    chat.command("/memory undo", "revert")
    assert not topic.exists()
    assert not any("/memory " in request.new_text for request in chat.model.requests)


def a_crowded_history_is_compacted(chat):
    chat.model.input_tokens = 602_000  # of a million
    assert "Retracted" in chat.ask("Go on")
    assert not any(map(is_compaction, chat.model.requests))
    assert NOTE in chat.ask(f"Again: {QUESTION}")
    eventually(lambda: any(map(is_compaction, chat.model.requests)))


def the_routes_are_guarded(chat, address, project, version):
    cookies = chat.page.context.cookies(address)
    key = chat.page.locator("meta[name=gitmem-key]").get_attribute("content")
    own = {"x-gitmem-key": key, "cookie": "; ".join(f"{c['name']}={c['value']}" for c in cookies)}
    switch_on = json.dumps({"action": "switch", "enabled": True})
    with httpx.Client(base_url=urljoin(address, "/"), trust_env=False, timeout=60) as client:

        def post(body, headers):
            return client.post("/gitmem/api", content=body, headers=headers).status_code

        assert post(switch_on, {}) == {"0.1": 403, "0.2": 401}[version]
        assert post(switch_on, own | {"origin": "http://example.test"}) == 403
        assert post(switch_on, own | {"host": "example.test"}) == 403
        assert post(switch_on, own | {"sec-fetch-site": "same-site"}) == 403
        assert not Project(project.home.dir, project.home).settings.enabled
        admin = client.get("/memory-db-admin")
        assert "token=" not in admin.text + admin.headers.get("location", "")

        assert client.get("/gitmem/api", headers=own).status_code == 405
        assert post("{", own) == 400
        assert post('{"action": "tool"}', own) == 400
        assert post('{"action": "panel", "session": "none"}', own) == 404
        assert post(" " * 5000, own) == 413
        assert post(switch_on, own) == 200
        assert Project(project.home.dir, project.home).settings.enabled
