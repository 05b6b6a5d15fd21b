from hypothesis import given
from hypothesis import strategies as st

from gitmem.language.phrases import sentences, statements


@given(st.text("a中 .!。；\n\r\t", max_size=20))
def test_sentences_join_to_the_text(text):
    assert "".join(sentences(text)) == text and all(sentences(text))


def test_sentences_end_at_stops_and_lines_but_not_inside_a_version():
    text = "Use 3.11. Why?\n\n  先迁移；再发布。好"
    assert sentences(text) == ["Use 3.11. ", "Why?\n\n  ", "先迁移；", "再发布。", "好"]
    assert sentences(text, semicolons=False)[2] == "先迁移；再发布。"


def test_a_statement_goes_on_after_an_abbreviation_or_inside_quotes():
    assert statements("Use a cache, e.g. Redis. It is fast.") == [
        "Use a cache, e.g. Redis.",
        "It is fast.",
    ]
    assert statements("他说“不行。”就走了。好。") == ["他说“不行。”就走了。", "好。"]
