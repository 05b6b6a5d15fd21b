import pytest

from gitmem.formats.private import without_private


@pytest.mark.parametrize(
    "text", ["Wrap text in `<private>` and it is hidden.", "Explain List<Private> xs; please"]
)
def test_a_mention_of_the_tag_hides_nothing(text):
    assert without_private(text) == text


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("a`<private>`b`</private>`c", "a``c"),
        ("a<Private>b</private>c", "ac"),
        ("a<private>b", "a"),
        ("工资<Private>九万", "工资"),
        ("a <private>b `<private>` c", "a "),
    ],
)
def test_every_other_span_goes(text, left):
    assert without_private(text) == left
