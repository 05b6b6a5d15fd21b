import json
import shutil
from pathlib import Path

import pytest

from gitmem.harness import registry
from gitmem.recall.budget import Window

FIXTURES = Path(__file__).parents[1] / "fixtures"
CLAUDE = FIXTURES / "claude-code/interactive.transcript.jsonl"


def write(path, *rows):
    path.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))
    return str(path)


@pytest.mark.parametrize(
    ("harness", "name", "window"),
    [
        ("codex", "codex/headless.transcript.jsonl", Window(258_400, 1212)),
        ("gemini", "gemini-cli/headless.transcript.jsonl", Window(None, 1212)),
        ("claude-code", "claude-code/interactive.transcript.jsonl", Window()),  # just compacted
    ],
)
def test_the_window_as_each_harness_records_it(harness, name, window):
    assert registry.adapter(harness).window(str(FIXTURES / name)) == window


def test_claude_code_s_usage_is_that_of_its_last_real_reply(tmp_path):
    before = CLAUDE.read_bytes().partition(b'"subtype":"compact_boundary"')[0]
    (tmp_path / "t").write_bytes(b"x" * (3 << 20) + b"\n" + before)
    assert registry.adapter("claude-code").window(str(tmp_path / "t")).used == 1200 + 30 + 400 + 12


@pytest.mark.parametrize("harness", ["claude-code", "codex", "gemini"])
def test_odd_transcripts_tell_nothing(harness, tmp_path):
    words = ["usage", "token_count", "tokens", "aiTitle"]
    odd = write(tmp_path / "t", words, dict.fromkeys(words, 1), {"name": "WebFetch"})
    adapter = registry.adapter(harness)
    for path in (odd, "", str(tmp_path), str(tmp_path / "missing")):
        assert adapter.window(path) == Window()
        assert (
            adapter.session_title(path, "s"),
            adapter.fetched_pages(path),
        ) == ("", [])


def test_the_user_s_title_beats_the_generated_one(tmp_path):
    assert registry.adapter("claude-code").session_title(str(CLAUDE), "s") == "Package manager chat"
    generated = write(tmp_path / "t", {"aiTitle": "Old"}, {"aiTitle": "缓存"})
    assert registry.adapter("claude-code").session_title(generated, "s") == "缓存"


def test_codex_s_title_comes_from_its_session_index(tmp_path):
    shutil.copy(FIXTURES / "codex/session_index.jsonl", tmp_path)
    transcript = str(tmp_path / "sessions/2026/12/25/rollout.jsonl")
    session = "01a2ae32-021b-75f0-92ef-4364e549a1b6"
    assert registry.adapter("codex").session_title(transcript, session) == "Package manager chat"


def test_only_web_tools_count_as_fetched(tmp_path):
    def row(kind, **block):
        return {"type": kind, "message": {"content": [block]}}

    claude = write(
        tmp_path / "claude",
        row("assistant", id="a", name="WebFetch"),
        row("assistant", id="b", name="Read"),
        row("user", tool_use_id="a", content="the page"),
        row("user", tool_use_id="b", content="a file"),
    )
    assert registry.adapter("claude-code").fetched_pages(claude) == ["the page"]
    reply = {"functionResponse": {"name": "web_fetch", "response": {"output": "the page"}}}
    gemini = write(tmp_path / "gemini", {"type": "user", "content": [reply]})
    assert registry.adapter("gemini").fetched_pages(gemini) == ["the page"]
