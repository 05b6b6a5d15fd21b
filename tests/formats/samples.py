"""Texts and strategies that the format tests share."""

from pathlib import Path

import pytest
from hypothesis import strategies as st

PLUGIN = Path(__file__).parents[1] / "fixtures" / "dsh-plugin-memory"

saved_as = pytest.mark.parametrize(
    "save",
    [
        str,
        lambda t: "\ufeff" + t,
        lambda t: t.replace("\n", "\r\n"),
        lambda t: t.replace("\n", "\r"),
        lambda t: t.rstrip("\n"),
    ],
    ids=["clean", "bom", "crlf", "cr", "no-final-newline"],
)

_SYNTAX = [
    *'\n\n\n\r \t>#-*~[]()<\\%:"&;a缓\u2028\x85\ufeff',
    *["\r\n", "---\n", "\n## ", "\n### Answer\n", "\n- ", "> ", "~~", "```", "&#13;", "&#38;"],
    *["- [x](x.md) — ", "](", ".md)", "tags: ", "title: ", "pinned: ", "## work\n", "(empty)"],
    *["> Version: 9\n", "<!--", "-->", "\n  "],
]
# Text that is dense in every format's own syntax.
awkward = st.lists(st.sampled_from(_SYNTAX) | st.text(max_size=3), max_size=20).map("".join)


def plugin_file(path):
    folder = "dsh-home/memory" if path.startswith("profile") else "project/.dsh/memory"
    return (PLUGIN / folder / path).read_text(encoding="utf-8")
