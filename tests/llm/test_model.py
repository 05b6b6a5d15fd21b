import subprocess
import sys

import pytest

from gitmem.errors import ModelError
from gitmem.home import NESTED
from gitmem.home.settings import Settings
from gitmem.llm import origin
from gitmem.llm.choose import choose, choose_for
from gitmem.llm.claude_code.program import Claude
from gitmem.llm.model import parse_json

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
    assert choose(Settings(), hosted=object()) is None


def test_a_harness_that_lends_its_model_is_used():
    hosted = object()
    assert choose(HARNESS, hosted=hosted) is hosted


@pytest.mark.parametrize(
    ("harness", "on_path", "chosen"),
    [
        ("claude-code", True, True),
        ("claude-code", False, True),  # so that its failure is reported
        ("", True, True),
        ("", False, False),
        ("dsh", True, False),
    ],
)
def test_claude_is_for_jobs_only(memory, tmp_path, monkeypatch, harness, on_path, chosen):
    memory.configure("llm.provider", "harness")
    monkeypatch.setenv("PATH", str(tmp_path))
    if on_path:
        (tmp_path / "claude").touch(0o755)
    noted = origin.note(memory.project, harness)
    model = choose_for(memory.project, noted)
    assert isinstance(model, Claude) if chosen else model is None
    assert choose(HARNESS) is None
    monkeypatch.setenv(NESTED, "1")  # as inside its own call
    assert choose_for(memory.project, noted) is None


def test_choosing_no_model_loads_no_client():
    code = (
        "import sys\n"
        "from gitmem.llm.choose import Settings, choose\n"
        "choose(Settings(llm_provider='harness'))\n"
        "print(*{'httpx', 'subprocess'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
