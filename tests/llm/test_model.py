import subprocess
import sys

import pytest

from gitmem.errors import ModelError
from gitmem.home.settings import Settings
from gitmem.llm.choose import choose
from gitmem.llm.claude import Claude
from gitmem.llm.model import NESTED, parse_json

HARNESS = Settings(llm_provider="harness")


@pytest.mark.parametrize(
    "reply",
    [
        '{"a": ["缓存"]}',
        '\ufeff```json\r\n{"a": ["缓存"]}\r\n```',
        'Here it is, as {asked}:\n```\n{"a": ["缓存"]}\n```\nAnything else?',
        '<think>maybe {"a": 1}</think>\n{"a": ["缓存"]}',
        'maybe {"a": 1}</think>{"a": ["缓存"]}',
    ],
)
def test_json_is_found_in_a_reply(reply):
    assert parse_json(reply) == {"a": ["缓存"]}


def test_tags_and_fences_inside_a_value_stay():
    assert parse_json('{"a": "```<think>x</think>```"}') == {"a": "```<think>x</think>```"}


@pytest.mark.parametrize(
    "reply",
    ["", "No facts.", '[{"a": 1}]', "3", '{"a": [{"b": 1}, {"c"', '<think>{"a": 1}', "[" * 9999],
)
def test_anything_but_a_whole_object_is_a_failure(reply):
    with pytest.raises(ModelError, match="JSON object"):
        parse_json(reply)


def test_no_provider_means_no_model_even_where_one_is_offered():
    assert choose(Settings(), "dsh", background=True, hosted=object()) is None


def test_a_harness_that_lends_its_model_is_used():
    hosted = object()
    assert choose(HARNESS, "dsh", background=False, hosted=hosted) is hosted


@pytest.mark.parametrize(
    ("harness", "background", "on_path", "chosen"),
    [
        ("claude-code", True, True, True),
        ("claude-code", True, False, True),  # so that its failure is reported
        ("claude-code", False, True, False),
        ("", True, True, True),
        ("", True, False, False),
        ("codex", True, True, False),
        ("dsh", True, True, False),
    ],
)
def test_claude_is_for_background_work(tmp_path, monkeypatch, harness, background, on_path, chosen):
    monkeypatch.setenv("PATH", str(tmp_path))
    if on_path:
        (tmp_path / "claude").touch(0o755)
    model = choose(HARNESS, harness, background=background)
    assert isinstance(model, Claude) if chosen else model is None


def test_claude_is_not_chosen_inside_its_own_call(monkeypatch):
    monkeypatch.setenv(NESTED, "1")
    assert choose(HARNESS, "claude-code", background=True) is None


def test_choosing_no_model_loads_no_client():
    code = (
        "import sys\n"
        "from gitmem.llm.choose import Settings, choose\n"
        "choose(Settings(llm_provider='harness'), 'claude-code', background=False)\n"
        "print(*{'httpx', 'subprocess'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
