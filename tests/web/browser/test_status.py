import re
from pathlib import Path

from playwright.sync_api import expect

from gitmem.home import failures
from tests.support import git
from tests.web import sample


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
