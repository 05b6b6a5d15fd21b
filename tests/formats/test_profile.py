from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitmem.errors import InvalidInput
from gitmem.formats import profile
from gitmem.formats.text import one_line
from tests.formats.samples import awkward, plugin_file, saved_as


def test_an_update_writes_what_the_older_plugin_wrote():
    now = datetime.fromisoformat("2026-09-08T11:45Z").timestamp()
    changes = {"Recent": ["- 九月把任务队列迁到了 PostgreSQL"]}
    assert profile.update(plugin_file("profile.md.bak"), changes, now) == plugin_file("profile.md")


@saved_as
def test_a_profile_as_typed(save):
    text = "Me\n> version:3\n\n### WORK:\n* a\n  wraps\n+ b\n## Other\n- c\n## 当前关注\n1. d\n"
    parsed = profile.parse(save(text))
    assert parsed.version == 3
    assert list(parsed.sections.values()) == [["a wraps", "b"], [], ["d"], []]


def test_an_update_keeps_what_a_person_wrote():
    text = "\ufeff# Me\r\n> version:3\r\n## work\r\n* a\r\n<!-- x -->\r\n* b\r\n## Other\r\n- c"
    assert profile.update(text, {"work": ["a", "n"], "focus": ["f"]}, 0) == (
        "\ufeff# Me\r\n> Last updated: 1970-01-01T00:00:00.000Z\r\n> Version: 4\r\n## work\r\n"
        "* a\r\n- n\r\n<!-- x -->\r\n## Other\r\n- c\r\n\r\n## 当前关注\r\n- f\r\n"
    )


def test_only_a_real_change_counts():
    text = profile.update(None, {"work": ["a"]}, 0)
    assert profile.parse(text).version == 1
    assert profile.update(text, {"工作背景": [" a ", "a", ""], "focus": []}, 1) is None
    assert profile.update(None, {"work": []}, 1) is None
    assert profile.update(text, {"work": []}, 1).count("(empty)") == 4


def test_an_unknown_section_lists_the_choices():
    with pytest.raises(InvalidInput, match="work"):
        profile.section_name("hobbies")


@given(st.lists(awkward, max_size=4))
def test_bullets_cannot_forge_structure(texts):
    bullets = list(dict.fromkeys(filter(None, map(one_line, texts)))) or ["a"]
    parsed = profile.parse(profile.update(None, {"personal": [f"- {b}" for b in bullets]}, 0))
    assert (parsed.version, list(parsed.sections.values())) == (1, [[], bullets, [], []])


@given(awkward)
def test_any_file_takes_a_bullet(text):
    before = profile.parse(text)
    after = profile.parse(profile.update(text, {"work": [*before.sections["工作背景"], "new"]}, 0))
    assert after.sections["工作背景"][-1] == "new"
    assert after.version == before.version + 1


def test_a_new_bullet_does_not_take_in_indented_prose():
    text = profile.update("## work\n  (ask before changing this)\n", {"work": ["Backend"]}, 0)
    assert profile.parse(text).sections["工作背景"] == ["Backend"]
