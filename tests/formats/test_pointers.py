import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitmem.formats import pointers
from gitmem.formats.pointers import Pointer
from tests.formats.samples import awkward, plugin_file, saved_as


@saved_as
def test_the_older_plugins_index(save):
    found = pointers.parse(save(plugin_file("MEMORY.md")))
    paths = ["architecture.md", "flaky-tests.md", "缓存策略.md", "decisions/queue.md"]
    assert [pointer.path for pointer in found] == paths
    assert found[1].summary.endswith("freeze time…")
    assert found[2].summary == "距离矩阵缓存 30 分钟，每日预热"


@pytest.mark.parametrize(
    "line",
    [
        "- [T](a (b).md) — s",
        "* [T](<a (b).md>) - s",
        "  + [T](./a%20%28b%29.md): s",
        "1. [T](a (b).md)——s",
    ],
)
def test_pointers_as_typed(line):
    assert pointers.parse(line) == [Pointer("T", "a (b).md", "s")]


@pytest.mark.parametrize(
    "line", ["- [a](https://example.com/a.md)", "- [a](../a.md)", "- [a](cut-sho…", "See [a](a.md)"]
)
def test_other_lines_are_not_pointers(line):
    assert pointers.parse(line) == []


def test_edits_keep_what_a_person_wrote():
    text = "\ufeff# Mine\r\n- [A](a.md) — 1\r\n<!-- x -->\r\n* [A](a.md) — 2\r\n## End"
    assert pointers.line_of(text, "a.md") == "* [A](a.md) — 2"
    assert pointers.put(text, "a.md", "- [A](a.md)") == (
        "\ufeff# Mine\r\n<!-- x -->\r\n- [A](a.md)\r\n## End"
    )
    assert pointers.remove(text, "a.md") == "\ufeff# Mine\r\n<!-- x -->\r\n## End"
    assert pointers.put(None, "a.md", "- [A](a.md)") == "# Memory Index\n- [A](a.md)\n"


@pytest.mark.parametrize(
    ("text", "given_line", "line"),
    [
        ("# T\n\n- ~~old~~\n## Part\n- new\n", None, "- [T](a.md) — new"),
        ("---\ntitle: T\ndescription: d\n---\nbody", None, "- [T](a.md) — d"),
        ("---\ntitle: a: b\n---\n<!-- c -->\nbody", None, "- [a](a.md) — body"),
        ("---\ntitle: x\nbody", None, "- [a](a.md) — body"),
        ("```sh\n# comment\n```\nbody", None, "- [a](a.md) — body"),
        ("# T\n", None, "- [T](a.md)"),
        ("# T\nbody", "mine", "- [T](a.md) — mine"),
        ("# T\nbody", "- [U](other.md) — mine", "- [U](a.md) — mine"),
    ],
)
def test_derive(text, given_line, line):
    assert pointers.derive("a.md", text, given_line) == line


def test_length():
    assert len(pointers.derive("a.md", "长" * 300)) == 150
    assert len(pointers.derive("a.md", "# " + "[" * 300)) <= 150
    path = "x" * 200 + ".md"
    assert pointers.parse(pointers.derive(path, "# T\nbody")) == [Pointer("T", path, "")]


@given(st.sampled_from(["a.md", "a (1).md", "50%20.md", "a>b.md", "a.md).md"]), awkward, awkward)
def test_users_text_makes_exactly_one_pointer(path, title, summary):
    line = pointers.derive(path, f"# {title}", summary)
    index = pointers.put(None, path, line)
    assert [pointer.path for pointer in pointers.parse(index)] == [path]
    assert len(line) <= 150
    assert pointers.remove(index, path) == "# Memory Index\n"


def test_a_pointer_takes_nothing_from_a_private_span():
    text = "<private>\n# Salary\n90,000 a year\n</private>\nReviews are in May.\n"
    assert pointers.derive("a.md", text) == "- [a](a.md) — Reviews are in May."
    given = f"Reviews <private>{'90,000 ' * 30}</private>"
    assert pointers.derive("a.md", text, given) == "- [a](a.md) — Reviews"


@pytest.mark.parametrize(
    "name",
    ["a", "缓存/策略", "MEMORY", "profile", "2025-01-02", "a.conflict-0123abcd", "../a", "a](b"],
)
def test_a_link_to_anything_but_a_topic_is_prose(name):
    line = f"- [A]({name}.md) — b"
    assert pointers.prose(f"# Heading\n{line}\n") == (
        "" if name in ("a", "缓存/策略") else f"# Heading\n{line}"
    )
