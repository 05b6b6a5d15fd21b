"""Redaction near a file's limit, and of text that was committed without it."""

import subprocess
from pathlib import Path

import pytest

from gitmem import InvalidInput

MIB = 1 << 20
SHORT = "DB_PASSWORD=a1b2\n"
MISSED = "ENV DB_PASSWORD Xk9fT2qLm7\n"


def git(root, *args):
    command = ["git", "-C", root, "-c", "user.name=a", "-c", "user.email=a@example.com", *args]
    return subprocess.check_output(command, text=True)


def filling(size):
    return SHORT + "x" * (size - len(SHORT))


def test_a_topic_that_redaction_would_grow_past_its_limit_is_refused(memory):
    memory.write("db", "old")
    with pytest.raises(InvalidInput, match="1 MiB once its secrets are redacted"):
        memory.write("db", filling(MIB - 5))
    assert memory.read("db") == "old"
    memory.write("db", filling(MIB - 6))
    assert len(memory.read("db")) == MIB


def test_front_matter_that_redaction_would_grow_past_its_limit_is_refused(memory):
    with pytest.raises(InvalidInput, match="16 KiB once its secrets are redacted"):
        memory.write("db", f"---\npinned: true\ntitle: {'DB_PASSWORD=a1b2 ' * 900}\n---\nbody")


def test_such_a_file_typed_by_hand_is_left_uncommitted_and_named(memory, project_dir):
    memory.write("db", "old")
    root = project_dir / ".dsh/memory"
    (root / "db.md").write_text(filling(MIB))
    memory.write("other", "text")
    assert git(root, "show", "HEAD:db.md") == "old"
    assert (root / "db.md").read_text() == filling(MIB)
    assert "once its secrets are redacted" in str(memory.status())


@pytest.fixture
def root(memory, project_dir):
    """With a topic that looser rules let through."""
    memory.write("db", "old")
    root = project_dir / ".dsh/memory"
    (root / "db.md").write_text(f"{MISSED}\nUse port 5432.\n")
    git(root, "commit", "-am", "by hand")
    return root


def test_a_secret_that_was_committed_is_treated_like_one_typed_by_hand(memory, root):
    memory.write("other", "text")
    assert git(root, "show", "HEAD:db.md").startswith(MISSED)
    assert memory.read("db").startswith("ENV DB_PASSWORD [REDACTED]\n")
    memory.write("db", "Restart weekly.", append=True)
    assert git(root, "show", "HEAD:db.md") == memory.read("db")
    assert (root / "db.md").read_text() == f"{MISSED}\nUse port 5432.\nRestart weekly.\n"
    assert "db.md" in str(memory.status())


def test_such_a_topic_can_be_saved_as_it_was_read(memory, root):
    shown = memory.read("db")
    memory.write("db", shown.replace("5432", "6432"), expect=shown)
    assert "6432" in memory.read("db")


def test_such_a_profile_can_be_saved_as_it_was_read(memory, home):
    memory.update_profile("work", add=["old"])
    [profile] = home.rglob("profile.md")
    profile.write_text(profile.read_text("utf-8").replace("old", MISSED.strip()), "utf-8")
    git(profile.parent, "commit", "-am", "by hand")
    shown = memory.profile().sections["工作背景"]
    assert memory.update_profile("work", lines=[*shown, "new"], expect=shown).changed


@pytest.mark.parametrize("to", [None, "global"])
def test_a_topic_with_a_secret_that_plain_git_committed_can_move(memory, to):
    memory.write("a", "Placeholder.")
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    Path(memory.path(), "a.md").write_text(f"The token is {secret}\n", encoding="utf-8")
    git(memory.path(), "commit", "-qam", "By hand")
    memory.move("a", "b", to=to)
    assert [topic.id for topic in memory.list()] == ["b"] and secret not in memory.read("b")
