import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitmem.errors import InvalidInput
from gitmem.formats import front_matter, topic
from tests.formats.samples import awkward, saved_as


@saved_as
@pytest.mark.parametrize("above", ["", "\n\n", "# Notes\n\n"])
@pytest.mark.parametrize(
    "keys",
    [
        "title: no\ntags: [a, 1.10]\npinned: true",
        "Title: 'no'\n\nTags: a, 1.10\nPinned: Yes\ncontent: x\n1: y",
        "# why\ntitle: no\ntags:\n- a\n- 1.10\npinned: on",
    ],
)
def test_headers_as_typed(save, above, keys):
    parsed = topic.parse(save(f"{above}---\n{keys}\n---\nbody\n"), "x")
    assert parsed[:4] == ("no", "", ("a", "1.10"), True)
    assert parsed.body.split() == [*above.split(), "body"]
    assert not parsed.front_matter_error


@pytest.mark.parametrize(
    "text", ["---\nSome prose.\n---\nmore\n", '{\n"a": 1\n}\n', "# T\n---\nNote: x\n---\n"]
)
def test_what_only_looks_like_a_header_is_text(text):
    assert topic.parse(text, "x")[4:6] == (text, "")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("title: a: b\n---", "not valid YAML at line 2"),
        ("title: a", "no closing"),
        ("pinned: maybe\n---", "neither true nor false"),
        ("tags：a\n---", "key: value"),
        ("tags: " + "[" * 9000 + "\n---", "nest"),
        ("tags: " + "[" * 20 + "]" * 20 + "\n---", "nested more than 16"),
        ("a: &a [x]\nb: [" + "*a, " * 99 + "]\n---", "aliases"),
        ("title: " + "x" * 20000 + "\n---", "16 KiB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_header_is_plain_text_with_a_cause(keys, cause):
    text = f"---\n{keys}\nbody\n"
    parsed = topic.parse(text, "notes/x.md")
    assert cause in parsed.front_matter_error
    assert (parsed.title, parsed.body) == ("x", text)
    with pytest.raises(InvalidInput, match=cause):
        topic.with_keys(text, pinned=True)


def test_limits():
    topic.check("x" * topic.MAX_BYTES, "a")
    with pytest.raises(InvalidInput, match="1 MiB"):
        topic.check("缓" * (topic.MAX_BYTES // 3 + 1), "a")
    with pytest.raises(InvalidInput, match="16 KiB"):
        topic.check(f"---\ntitle: {'x' * 17000}\n---\n", "a")


def test_setting_keys_changes_only_their_lines():
    text = "\ufeff---\r\n# mine\r\nTags:\r\n  - old\r\nv: 1.10\r\n---\r\nbody"
    assert topic.with_keys(text, tags=["缓存", "no"], pinned=True) == (
        '\ufeff---\r\n# mine\r\ntags: [缓存, "no"]\r\nv: 1.10\r\npinned: true\r\n---\r\nbody'
    )
    assert topic.with_keys(text, tags=["old"], pinned=False) == text
    assert topic.with_keys(topic.with_keys("a\n", pinned=True), pinned=False) == "a\n"


def test_append():
    assert topic.append(None, "a") == "a\n"
    assert topic.append("a\r\nb", "c\nd\n") == "a\r\nb\r\nc\r\nd\r\n"


@pytest.mark.parametrize("line", ["port 8080", "~/bin is on PATH", "a ~~b~~ c"])
def test_a_struck_line_no_longer_stands(line):
    struck = topic.strike(f"# T\r\n* {line}\r\n* other", f"- {line}")
    assert struck.startswith("# T\r\n* ~~")
    assert topic.standing(struck) == "# T\r\n* other"
    assert topic.strike(struck, line) is None


def test_partly_struck_lines_and_fences_stand():
    text = "~~a~~ b ~~c~~\n~~~~~~\n"
    assert topic.standing(text) == text


@given(awkward, awkward)
def test_any_text_parses_and_takes_any_tag(text, tag):
    topic.parse(text, "x")
    with contextlib.suppress(InvalidInput):
        parsed = topic.parse(topic.with_keys(text, tags=["a", tag], pinned=True), "x")
        assert (parsed.tags[0], parsed.pinned) == ("a", True)


@settings(max_examples=400, derandomize=True)
@given(
    st.sampled_from(["cues: [{}]", "cues: {}", "cues: [a, {}]", 'cues: ["{}"]', "{}: a"]),
    st.lists(st.sampled_from([*"a1_ ,\"'[]:#-./\\\t\x85中？", ", ", '"a, b"', "no"]), max_size=6),
)
def test_a_simple_header_reads_the_same_with_and_without_yaml(form, pieces):
    def read(*rows):
        try:
            return front_matter.load(rows, 2)
        except ValueError:
            return None

    row = form.format("".join(pieces))
    assert read(row) == read(row, "# only YAML reads a comment")
