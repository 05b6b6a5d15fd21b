"""`gitmem mcp` as a process, greeted as the real harnesses greet it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from gitmem.harness import tools
from tests.support import git

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize(
    ("folder", "trailers"),
    [
        ("claude-code", ["Harness: claude-code", "Session: from-the-environment"]),
        ("codex", ["Harness: codex", "Session: 01a2ae28-ba61-", "Model: gpt-6.3-astra"]),
        ("gemini-cli", ["Harness: gemini"]),
    ],
)
def test_tools_are_served_and_commits_name_the_caller(folder, trailers, project):
    lines = (FIXTURES / folder / "mcp-client-messages.jsonl").read_text().splitlines()
    captured = {message.get("method"): message for message in map(json.loads, lines)}
    subfolder = Path(project.dir, "src")
    subfolder.mkdir()
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "gitmem", "mcp"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=subfolder,
        env=os.environ | {"CLAUDE_CODE_SESSION_ID": "from-the-environment"},
    ) as server:

        def send(method, **params):
            message = captured[method] | {"params": captured[method].get("params", {}) | params}
            server.stdin.write(json.dumps(message).encode() + b"\n")
            server.stdin.flush()
            return "id" in message and json.loads(server.stdout.readline())["result"]

        assert send("initialize")["instructions"] == tools.INSTRUCTIONS
        send("notifications/initialized")
        listed = {tool["name"]: tool["annotations"] for tool in send("tools/list")["tools"]}
        assert list(listed) == [tool.name for tool in tools.TOOLS]
        assert listed["memory_search"]["readOnlyHint"]
        assert listed["memory_forget"]["destructiveHint"]

        text = "# 缓存\n\n五分钟过期。\n"
        note = {"scope": "project", "topic": "缓存"}
        refused = send("tools/call", name="memory_read", arguments=note)
        assert refused["isError"] and "缓存" in refused["content"][0]["text"]
        send("tools/call", name="memory_write", arguments=note | {"content": text})
        read = send("tools/call", name="memory_read", arguments=note)
        assert text.strip() in read["content"][0]["text"]
        assert "structuredContent" not in read
    assert server.returncode == 0
    message = git(project.root("project").dir, "log", "-1", "--format=%B")
    assert all(f"Gitmem-{trailer}" in message for trailer in trailers)
    assert ("Gitmem-Session" in message) == (folder != "gemini-cli")
