import pytest

from gitmem import InvalidInput
from gitmem.harness import tools


@pytest.fixture
def call(memory):
    return lambda name, **arguments: tools.call(memory, f"memory_{name}", arguments)


def test_the_older_plugins_arguments_work(call, memory):
    call(
        "write",
        scope="global",
        topic="style",
        content="Use ruff.",
        indexLine="- [S](style.md) — lint",
    )
    assert call("read", scope="global", topic="MEMORY").endswith("- [S](style.md) — lint\n")
    assert "Use ruff." in call("search", query="ruff", scope="both", limit=3)
    assert "Use ruff." in call("search", keywords="ruff", limit=5.0)
    call("profile", action="update", section="工作背景", lines=["Backend"])
    call("profile", action="update", section="工作背景", lines=["Frontend"])
    assert "- Frontend" in call("profile", action="read")
    assert memory.profile().sections["工作背景"] == ["Frontend"]
    call("daily", line="Shipped.")
    assert "history" in call("forget", scope="global", topic="style")
    assert "not carried over" in call("admin", action="purpose-mode", enabled=False)
    call("admin", action="classifier-mode", mode="inline")
    assert memory.config()["classifier"] == "rules"


def test_an_agent_can_find_and_revert_a_change(call, memory):
    call("write", topic="port", content="8080")
    rev = call("history", topic="port").split()[0]
    assert "+8080" in call("history", action="show", rev=rev)
    assert "Reverted" in call("history", action="revert", rev=rev)
    assert memory.list() == []


def test_the_agent_is_told_of_a_redaction(call):
    assert "redacted" in call("write", topic="db", content="postgres://app:hunter2secret@db/app")


def test_a_disabled_project_takes_only_admin_calls(call):
    assert "Memory:  off" in call("admin", action="disable")
    with pytest.raises(InvalidInput, match="switched off"):
        call("daily", line="x")
    assert "Memory:  on" in call("admin", action="enable")


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("write", {"topic": "a"}, "needs `content`"),
        ("write", {"topic": "a", "content": ["x"]}, "type string"),
        ("write", {"topic": "a", "content": "x", "scope": "all"}, "cannot be 'all'"),
        ("search", {}, "`query` is missing"),
        ("profile", {"action": "update", "section": "work"}, "empty"),
        ("history", {"limit": -1}, "below 1"),
        ("read", {"topic": "\ud83d"}, "not valid Unicode"),
        ("purge", {}, "no tool"),
    ],
)
def test_bad_arguments_are_named(call, name, arguments, cause):
    with pytest.raises(InvalidInput, match=cause):
        call(name, **arguments)
