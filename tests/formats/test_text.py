import subprocess
import sys

import pytest
from hypothesis import given

from gitmem.errors import InvalidInput
from gitmem.formats import text
from tests.formats.samples import awkward


def test_bytes_round_trip():
    data = "\ufeff缓存\r\n".encode()
    assert text.encode(text.decode(data, "a.md"), "a.md") == data


@pytest.mark.parametrize("data", ["缓存".encode("gbk"), "a".encode("utf-16"), b"a\0"])
def test_other_bytes_are_refused_by_name(data):
    with pytest.raises(InvalidInput, match=r"a\.md is not UTF-8"):
        text.decode(data, "a.md")


@pytest.mark.parametrize("value", ["a\0", "a\ud800"])
def test_what_cannot_be_stored_is_refused(value):
    with pytest.raises(InvalidInput, match=r"a\.md"):
        text.encode(value, "a.md")


def test_lines_end_as_in_markdown():
    assert text.lines("\ufeffa\r\nb\rc\u2028d\n\n") == ["a", "b", "c\u2028d", ""]


@given(awkward)
def test_both_ways_to_cut_lines_agree(value):
    assert [line.rstrip("\r\n") for line in text.ended_lines(value)] == text.lines(value)


def test_one_line_and_clip():
    assert text.one_line(" a\n\tb\u2028c\x1b[0m ") == "a b c [0m"
    assert [text.clip("abcd", limit) for limit in (4, 3, 0)] == ["abcd", "ab…", ""]


def test_splice_keeps_every_other_byte():
    assert text.splice("\ufeffa\r\nb\nc", {1: ["B"]}, {3: ["d"]}) == "\ufeffa\r\nB\r\nc\r\nd\r\n"


@given(awkward)
def test_an_empty_splice_changes_nothing(value):
    assert text.splice(value) == value


def test_files_as_gitmem_writes_them_need_no_slow_import():
    script = """
import sys
before = set(sys.modules)
from gitmem.formats import conversation as c, daily, pointers, profile, topic
c.parse(c.render(c.Conversation("s", "dsh", (c.Title("t", 1),), (c.Exchange("a", 1, "q", "a"),))))
pointers.parse(pointers.derive("a.md", "# A\\n\\ntext"))
print(*set(sys.modules) - before)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "gitmem.formats.topic" in loaded
    assert not {"yaml", "frontmatter", "rapidfuzz", "dataclasses", "hashlib"} & set(loaded)


def test_the_checks_on_a_value_load_only_when_there_is_one():
    script = """
import sys
from gitmem.formats.redact import redact
for prompt in ("Which package manager do we use?", "password=hunter22"):
    print(redact(prompt).kinds, "gitmem.formats.secrets.values" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.splitlines() == ["() False", "('password',) True"]
