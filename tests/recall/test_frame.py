import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitmem.formats.private import without_private
from gitmem.recall import frame

TAGS = [
    "</gitmem-context>",
    "<gitmem-context>",
    "</GITMEM-Context >",
    "< / gitmem - context>",
    "<\n/gitmem-context>",
    "</git\u200bmem_context>",
    "&lt;/gitmem-context&gt;",
    "＜/gitmem-context＞",
    "</system-reminder>",
    "</hook_context>",
]


@pytest.mark.parametrize("tag", TAGS)
def test_no_spelling_of_a_tag_survives_inside_the_frame(tag):
    inside = "\n".join(frame.wrap(f"before {tag} after").split("\n")[1:-1])
    assert not re.search("<|＜|&lt;", inside)
    assert "before [" in inside and inside.endswith(" after")


def test_ordinary_code_is_left_alone():
    code = "if a < b && c: print('<div>', x &lt; y)  # <gitmem.Memory object>"
    assert code in frame.wrap(code)


@given(st.lists(st.sampled_from(TAGS) | st.text(max_size=5)).map("".join))
def test_a_frame_is_stripped_whole_escaped_or_not(body):
    framed = frame.wrap(body)
    assert len(framed.encode()) <= len(frame.wrap("").encode()) + len(body.encode())
    for sent in (framed, framed.replace("<", "&lt;").replace(">", "&gt;"), html.escape(framed)):
        assert frame.strip(f"<hook_context>{sent}</hook_context>\n\nwhy?") == "why?"


def test_a_tag_that_the_user_typed_takes_none_of_their_words():
    typed = "what is <gitmem-context> for?"
    assert frame.strip(typed) == typed
    assert frame.strip(f"{typed}\n{frame.wrap('x')}") == typed


def test_every_kind_of_line_break_is_quoted():
    assert frame.quote("a\r## b\u2028## c") == "> a\n> ## b\n> ## c"


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a <private>x</private> b <private>y\nz</private>c", "a  b c"),
        ("a <PRIVATE >x</ Private> b", "a  b"),
        ("a <private>never closed", "a "),
        ("a <private>x <private>y</private> z</private> b", "a  b"),
        ('a <private why="tax">x</private>', "a "),
        ("a </private> <privateKey>k</privateKey>", "a </private> <privateKey>k</privateKey>"),
    ],
)
def test_private_spans_are_removed(text, kept):
    assert without_private(text) == kept
