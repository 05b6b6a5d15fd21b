"""A prepared entry block must be the one that composing would give, whatever has changed."""

import itertools
import os
import time
from datetime import date, timedelta
from pathlib import Path

import pytest

from gitmem.harness import events
from gitmem.recall import entry, inject, prepared
from gitmem.recall.budget import Limit
from tests.support import git

pytestmark = pytest.mark.usefixtures("no_worker")

LIMIT = Limit(9800)
LEFT = "The dialog does not submit yet. Left to do: wire it up."
DAY = 86400


@pytest.fixture
def start(memory, project, project_dir, talk, put, monkeypatch):
    """Starts a new session, and returns its block and whether that had to be composed."""
    (project_dir / "pool.py").write_text("SIZE = 10\n")
    git(project_dir, "add", "pool.py")
    git(project_dir, "commit", "-qm", "Add the pool")
    memory.write("pool", "Never open a second pool.\n", paths=["pool.py"], pinned=True)
    memory.write("freeze", "No deploys.\n", expires=str(date.today() + timedelta(2)))
    put(f"{date.today() - timedelta(2)}.md", "- Moved the queue.\n")
    talk("monday", ("r1", 0.1, "add partial refunds to the admin page", LEFT))
    memory.flush()
    composed, numbers, compose = [], itertools.count(), entry.compose
    monkeypatch.setattr(entry, "compose", lambda *given: composed.append(1) or compose(*given))
    # No file here is edited twice within one clock tick.
    monkeypatch.setattr(prepared, "is_settled", lambda status, now: True)

    def new_session(name=None):
        composed.clear()
        return inject.entry(project, name or f"s{next(numbers)}", limit=LIMIT), bool(composed)

    first, _ = new_session()
    assert new_session() == (first, False)
    assert all(text in first for text in ("second pool", "freeze", "the queue", "wire it up"))
    return new_session


def edit_in_place(folder, old, new):
    (file,) = (path for path in Path(folder).rglob("*.md") if old in path.read_text())
    file.write_text(file.read_text().replace(old, new))


def test_each_kind_of_change_reaches_the_next_session(start, memory, project, project_dir):
    def queue_a_turn():
        session = events.Session(project, "codex", "tuesday")
        events.end_turn(session, question="now build the export page", answer="Still no header.")

    def check_the_code():
        events.start_session(events.Session(project, "codex", "checking"))
        memory.flush()

    def share():
        (project_dir / ".agents/memory").mkdir(parents=True)
        (project_dir / ".agents/memory/reviews.md").write_text("Two approvals.\n")

    changes = [
        (lambda: memory.update_profile("work", add="Runs billing"), "Runs billing"),
        (lambda: edit_in_place(memory.path(), "the queue", "the cache"), "the cache"),
        (lambda: edit_in_place(memory.path("archive"), "wire it", "hook it"), "hook it up"),
        (lambda: git(project_dir, "mv", "pool.py", "db.py"), "is not in the working tree"),
        (check_the_code, 'has moved to "db.py"'),
        (queue_a_turn, "Still no header."),
        (share, "Two approvals"),
    ]
    for change, expected in changes:
        assert expected not in start()[0]
        change()
        assert expected in start()[0]
    memory.configure("enable_handoff", False)
    assert "Still no header." not in start()[0]


@pytest.mark.parametrize(
    ("days", "gone"), [(1, "less than a day ago"), (3, "freeze"), (6, "the queue")]
)
def test_a_block_is_not_given_once_time_has_changed_it(days, gone, start, memory, monkeypatch):
    memory.configure("enable_handoff", days == 1)
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + (days - 1) * DAY)
    assert gone in start()[0]
    monkeypatch.setattr(time, "time", lambda: now + days * DAY)
    assert gone not in start()[0]


def test_a_block_outlasts_the_night(start, monkeypatch):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 0.85 * DAY)
    assert not start()[1]


def test_the_worker_prepares_the_block_after_a_change(start, memory):
    memory.write("ports", "The API listens on 8443.\n")
    memory.flush()
    text, composed = start()
    assert "8443" in text and not composed


def test_a_session_knows_what_a_prepared_block_gave_it(start, memory, ask):
    assert not start("mine")[1]
    assert "second pool" not in ask("may I open a second pool?", "mine").text
    memory.forget("pool")
    assert any("pool" in line for line in ask("which port?", "mine").retractions)


def test_a_resumed_session_is_not_handed_its_own_work(start):
    assert "wire it up" not in start("monday")[0]
    assert "wire it up" in start()[0]


def test_a_purge_deletes_the_block(start, memory, project):
    memory.purge("pool")
    for folder, _, names in os.walk(project.state()):
        assert not any(b"second pool" in Path(folder, name).read_bytes() for name in names)


def test_a_folder_that_is_renamed_by_hand_outdates_the_block(start, memory):
    memory.write("infra/dns", "DNS is at Route53.")
    memory.flush()
    assert "infra/dns.md" in start()[0]
    Path(memory.path(), "infra").rename(Path(memory.path(), "ops"))
    text, _ = start()
    assert "ops/dns.md" in text and "infra/dns.md" not in text
