import os
import re
from pathlib import Path

import pytest

from gitmem import InvalidInput
from gitmem.harness import events, tools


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
    said = call("admin", action="classifier-mode", mode="subagent")
    assert "Not changed" in said and "`gitmem config classifier resident`" in said
    assert memory.config()["classifier"] == "rules"


def test_an_agent_can_find_and_revert_a_change(call, memory):
    call("write", topic="port", content="8080")
    rev = call("history", topic="port").split()[0]
    assert "+8080" in call("history", action="show", rev=rev)
    assert "Reverted" in call("history", action="revert", rev=rev)
    assert memory.list() == []


def test_the_agent_is_told_of_a_redaction(call):
    assert "redacted" in call("write", topic="db", content="postgres://app:hunter2secret@db/app")


def test_arguments_are_read_as_models_spell_them(call, memory):
    call("write", topic="db", content="One.\n", tags='["sql", "存储"]')
    call("write", topic="db", content="Two.", append="true")
    assert memory.list()[0].tags == ("sql", "存储")
    assert "One.\n" in memory.read("db") and "Two." in memory.read("db")
    assert call("write", topic="db", content="Three.", mode="append").endswith("have: mode)")

    call("profile", section="work", add="[2024] Backend")
    call("profile", action="update", section="work", add=["Go"], remove=[], lines=[])
    assert memory.profile().sections["工作背景"] == ["[2024] Backend", "Go"]
    call("profile", action="update", section="work", lines=[])
    assert memory.profile().sections["工作背景"] == []


def test_the_agent_is_told_when_it_hides_a_global_topic(call):
    call("write", scope="global", topic="style", content="Use ruff.")
    assert "give the scope global" in call("write", topic="style", content="Use black.")
    assert "scope global" not in call("write", topic="style", content="Use yapf.")


def test_an_exchange_is_corrected_like_a_topic(call, memory):
    memory.add_exchange("Which port?", "8080")
    name = f"archive:{memory.exchanges()[0].id}"
    call("write", topic=name, content="9090")
    assert "9090" in call("read", topic=name)


def test_private_text_is_neither_shown_nor_overwritten(call, memory):
    memory.write("pay", "Payday is the 25th.\n<private>\nMine is 4x242.\n</private>\n")
    memory.update_profile("personal", add="Lives in Leeds <private>at 4x242 Elm Road</private>")
    shown = [call("read", topic="pay"), call("profile")]
    shown += [call("history", action="show", rev=commit.id) for commit in memory.log()]
    assert all(("Payday" in said or "Leeds" in said) and "4x242" not in said for said in shown)

    with pytest.raises(InvalidInput, match="holds <private> text"):
        call("write", topic="pay", content="Payday is the 26th.")
    with pytest.raises(InvalidInput, match="holds <private> text"):
        call("profile", section="personal", lines=["Lives in York"])
    call("write", topic="pay", content="Bonuses come in May.", append=True)
    assert "4x242" in memory.read("pay") and "May" in call("read", topic="pay")
    assert "will not be recalled" in call("daily", line="Added the <private> tag.")


def test_a_result_is_unicode_although_a_file_s_name_is_not(call, memory):
    memory.write("a", "One.")
    Path(memory.project.root("project").dir, os.fsdecode("缓存.md".encode("gbk"))).write_text("x")
    assert b"not UTF-8" in call("admin", action="status").encode()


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
        ("admin", {"action": "classifier-mode", "mode": "fast"}, "cannot be 'fast'"),
        ("history", {"limit": -1}, "below 1"),
        ("read", {"topic": "\ud83d"}, "not valid Unicode"),
        ("purge", {}, "no tool"),
    ],
)
def test_bad_arguments_are_named(call, name, arguments, cause):
    with pytest.raises(InvalidInput, match=cause):
        call(name, **arguments)


def test_cues_recall_a_note_and_are_never_shown_as_its_facts(call, memory):
    call("write", topic="packages", content="Use pnpm.", cues=["add a dependency", "安装依赖"])
    call("write", topic="style", content="Use ruff.", cues=["tidy the code"], pinned=True)
    session = events.Session(memory.project, "codex", "s1")
    shown = [
        events.entry(session),
        memory.recall("帮我安装依赖").text,
        call("search", query="安装依赖"),
    ]
    assert all("Use pnpm." in each for each in shown) and "Use ruff." in shown[0]
    assert not any(
        cue in each for each in shown for cue in ("a dependency", "安装依赖", "tidy the")
    )


def test_a_write_says_what_it_replaced(call):
    assert "no cues" in call("write", topic="ssh", content="Port 2222.\nUser deploy.\n")
    assert "replaced" not in call(
        "write", topic="ssh", content="No root.", append=True, cues="登录"
    )
    said = call("write", topic="ssh", content="Port 2200.\n- User deploy.\n")
    assert "replaced 2 earlier lines:\n> Port 2222.\n> No root.\n" in said and "its cues" in said
    call("history", action="revert", rev=re.search(r"revert (\w+) with", said)[1])
    assert "No root." in call("read", topic="ssh")


@pytest.mark.parametrize(
    ("name", "content", "close"),
    [
        ("retry-policy", "Hand-roll the backoff, 3 attempts.", "retries"),
        ("backoff", "HTTP retries no longer use tenacity: 3 attempts.", "retries"),
        ("上线", "部署到预发环境改用 make release。", "部署"),
        ("logging", "HTTP requests are logged as JSON with structlog.", None),
        ("测试", "集成测试需要先启动数据库。", None),
    ],
)
def test_a_write_names_a_close_topic(call, name, content, close):
    call("write", topic="retries", content="HTTP retries use tenacity, 5 attempts.")
    call("write", topic="部署", content="部署到预发环境用 make deploy。", scope="global")
    named = re.search(r"topic '(.*)' is on a close", call("write", topic=name, content=content))
    assert (named and named[1]) == close
