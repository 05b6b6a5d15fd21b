import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitmem.harness.install.json_text import rewrite
from gitmem.home.commented_json import loads

values = st.recursive(
    st.none() | st.integers() | st.text('a"/*\\\n缓', max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/", max_size=2), inner, max_size=3)
    ),
    max_leaves=8,
)

LAYOUTS = [
    '{\n  "a": 1,\n  "list": [\n    "x"\n  ]\n}\n',
    '{\r\n\t"a": 1, // one\r\n\t"list": ["x"] // last\r\n}',
    '{"a":1.50,"list":["x"]}',
    '// top\n{ /* in */ "a" : "http://b/*c*/" ,\n "list": [ "x" // why\n ] }\n// end',
    '{\n    "list": [],\n    "a": "\\u7f13"\n}',
    '{\n  "list": [\n    // none yet\n  ]\n}',
]


@pytest.mark.parametrize("text", LAYOUTS)
def test_taking_out_what_was_put_in_restores_the_text(text):
    before = loads(text)
    value = {**before, "list": [*before["list"], "ours"], "new": {"b": [1]}}
    changed = rewrite(text, value)
    assert loads(changed) == value
    assert rewrite(changed, before) == text


def test_additions_follow_the_file_s_own_layout():
    changed = rewrite('{\r\n\t"a": 1 // one\r\n}', {"a": 1, "b": {"c": 2}})
    assert changed == '{\r\n\t"a": 1, // one\r\n\t"b": {\r\n\t\t"c": 2\r\n\t}\r\n}'


def test_a_comment_outlives_the_member_that_it_stood_before():
    changed = rewrite('{"a": 1, // about a\n "b": 2, "c": 3}', {"a": 1, "c": 3})
    assert loads(changed) == {"a": 1, "c": 3}
    assert "// about a\n" in changed


@given(values, values, st.sampled_from([None, 2]), st.sampled_from([",", ", // c\n", "/*c*/,"]))
def test_any_value_can_become_any_other(old, new, indent, comma):
    text = json.dumps(old, indent=indent, separators=(comma, ": "))
    assert loads(rewrite(text, new)) == new
