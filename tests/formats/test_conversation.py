import contextlib

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from gitmem.errors import InvalidInput
from gitmem.formats import conversation, names
from gitmem.formats.conversation import Conversation, Exchange, Title
from gitmem.formats.text import decode, encode
from tests.formats.samples import awkward, saved_as

SAMPLE = Conversation(
    "s1",
    "dsh",
    (Title("缓存", 1.5),),
    (Exchange("m1-mtl8yudt", 2.001, "Why?", "One.\n\n> Two.", "Checked."),),
)
TEXT = """\
---
session: "s1"
harness: "dsh"
titles:
  - {"at": "1970-01-01T00:00:01.500Z", "title": "缓存"}
---

## 1970-01-01T00:00:02.001Z m1-mtl8yudt

### Question

> Why?

### Answer

> One.
>
> > Two.

### Annotation

> Checked.
"""

times = st.integers(0, 4 * 10**12).map(lambda millis: millis / 1000)
branches = st.sampled_from(["", "main", "功能/退款", "a-->b"])
annotations = awkward | st.sampled_from(["<!-- branch: x -->", "<!-- branch: x -->\nmine"])
commits = st.sampled_from(["", "0123abcd" * 5])
exchanges = st.builds(Exchange, awkward, times, awkward, awkward, annotations, branches, commits)
conversations = st.builds(
    Conversation,
    awkward,
    awkward,
    st.lists(st.builds(Title, awkward, times), max_size=2).map(tuple),
    st.lists(exchanges, max_size=2).map(tuple),
)


@saved_as
def test_the_layout(save):
    assert conversation.render(SAMPLE) == TEXT
    if "\n" in save(TEXT):
        assert conversation.parse(save(TEXT)) == SAMPLE
    else:
        with pytest.raises(InvalidInput, match="CR alone"):
            conversation.parse(save(TEXT))


@given(conversations)
@example(SAMPLE._replace(exchanges=(Exchange("a", 0, "\0\ud800&#55296;", "a\r\n\n\n"),)))
def test_any_text_round_trips_even_through_crlf(value):
    text = decode(encode(conversation.render(value), "c"), "c")
    assert conversation.parse(text) == conversation.parse(text.replace("\n", "\r\n")) == value
    assert yaml.safe_load(text[: text.index("\n---\n")])["session"] == value.session


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"s1"', "s1"),
        ("\n>\n", "\n> \n"),
        ("> Why?", "Why?"),
        ("### Answer", "\n### ANSWER "),
        ("\n\n", "\n \n"),
        ("\n\n", "\n"),
        ("---\nsession", "\n---\nSession"),
        ("T00:00:02.001Z", "T08:00:02.001+08:00"),
        ("T00:00:02.001Z", " 00:00:02.001"),
    ],
)
def test_hand_edits_that_change_nothing(old, new):
    assert conversation.parse(TEXT.replace(old, new)) == SAMPLE


def test_an_unquoted_note_is_kept():
    parsed = conversation.parse(TEXT + "\nMy note.\n")
    assert parsed.exchanges[0].annotation == "Checked.\n\nMy note."


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# Title\n" + TEXT, "line 1 "),
        (TEXT.replace("---\n\n", "---\nmine\n"), "line 7 "),
        (TEXT.replace("### Question", "mine\n### Question"), "line 8 .*mine"),
        (TEXT + "\n## Notes\n", "line 24 "),
        (TEXT + "### Answer\n", "extra heading"),
        (TEXT.replace("titles:", "mine: 1\ntitles:"), "unknown key 'mine'"),
        (TEXT.replace('"dsh"', "dsh # mine"), "line 3 has a comment"),
        ("notes\n", "front matter"),
    ],
    ids=range(8),
)
def test_text_that_would_be_lost_is_refused(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        conversation.parse(text)


@given(st.integers(0, len(TEXT)), awkward)
def test_damage_is_refused_or_read_stably(at, junk):
    parsed = SAMPLE
    with contextlib.suppress(InvalidInput):
        parsed = conversation.parse(TEXT[:at] + junk + TEXT[at:])
    assert conversation.parse(conversation.render(parsed)) == parsed


def test_file_names_are_safe_and_distinct():
    sessions = ["abc", "ABC", "a/b", "a:b", "a-b", "", "..", "con", "memory", "会话", "x" * 300]
    files = [conversation.file_name(session) for session in sessions]
    assert [names.topic_path(file) for file in files] == files
    assert len(set(map(names.fold, files))) == len(sessions)
    assert conversation.path("abc", 86400 * 31) == "1970-02/abc.md"
