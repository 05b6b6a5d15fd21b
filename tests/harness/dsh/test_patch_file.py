from pathlib import Path

import pytest
import yaml

from gitmem.errors import InvalidInput
from gitmem.harness.dsh.patch_file import PatchFile

PATH = Path("cordis.patch.yml")
ROW = {"insert": [{"id": "gitmem", "name": "gitmem"}]}
BLOCK = "# 我的设置\n\n# quiet\n- id: tools\n  config:\n    mode: !!js process.env.MODE  # env\n"
LAYOUTS = {
    "empty list": "[]\n",
    "empty list among comments": "# yours\n[] # nothing yet\n# end\n",
    "empty list without a line end": "[]",
    "empty list after a marker": "--- []\n",
    "empty list with a space": "[ ]\n",
    "block": BLOCK,
    "block without a line end": BLOCK.rstrip(),
    "BOM and CRLF": "\ufeff" + BLOCK.replace("\n", "\r\n"),
    "BOM and CRLF, empty": "\ufeff[]\r\n",
    "indented": "  - id: a\n    disabled: true\n",
    "markers": "%YAML 1.2\n---\n- id: a\n...\n",
    "kept blank lines": "- id: a\n  config:\n    text: |+\n      one\n\n",
    "anchors": "- id: a\n  config: &shared {x: 1}\n- id: b\n  config: *shared\n",
    "flow": "[{id: a, config: {x: !!js '1 + 1'}}, {id: '😀'}] # two\n",
    "JSON": '[\n  {"id": "a", "disabled": true}\n]\n',
}


def load(content):
    return yaml.load(content, yaml.BaseLoader)


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_the_row_comes_and_goes_and_nothing_else_changes(text):
    before = text.encode()
    after = PatchFile(PATH, before).with_row()
    assert load(after) == [ROW, *load(before)]
    assert PatchFile(PATH, after).with_row() == after
    assert PatchFile(PATH, after).without_row() == before
    if "\r\n" in text:
        assert after.count(b"\n") == after.count(b"\r\n")


def test_a_comment_stays_with_its_entry():
    assert b"# quiet\n- id: tools" in PatchFile(PATH, BLOCK.encode()).with_row()


def test_a_file_that_gitmem_created_goes_again():
    created = PatchFile(PATH, None).with_row()
    assert load(created) == [ROW]
    assert PatchFile(PATH, created).without_row() is None


@pytest.mark.parametrize("text", ["", "# only a comment"])
def test_a_file_without_a_list_is_left_with_one(text):
    after = PatchFile(PATH, text.encode()).with_row()
    assert load(after) == [ROW]
    left = PatchFile(PATH, after).without_row()
    assert left.startswith(text.encode())
    assert load(left) == []


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (
            "- insert:\n  - id: gitmem\n    name: gitmem\n    config:\n      maxRelevant: 3\n"
            "  # theirs\n  - {id: b, name: b}\n",
            "- insert:\n  # theirs\n  - {id: b, name: b}\n",
        ),
        (
            "- insert: [{id: b, name: b}, {id: m, name: gitmem}]\n",
            "- insert: [{id: b, name: b}, ]\n",
        ),
        ("- id: a\n- insert: [{name: gitmem}]\n- insert: [{name: 'gitmem'}]", "- id: a\n"),
    ],
)
def test_a_row_that_the_user_moved_or_changed_is_kept_by_install_and_found_by_uninstall(text, left):
    patch = PatchFile(PATH, text.encode())
    assert patch.with_row() == text.encode()
    assert patch.without_row() == left.encode()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"- id: a\n  config: {x: 1\n", "not valid YAML at line 3"),
        (b"[]\n- id: a\n", "not valid YAML at line 2"),
        (b"- id: a\n---\n- id: b\n", "not valid YAML"),
        (b"id: a\n", "not a list"),
        (b"- a\n", "not a list"),
        (b"&all\n- id: a\n", "cannot edit safely"),
        ("- id: 工具\n".encode("gbk"), "UTF-8"),
    ],
)
def test_what_cannot_be_parsed_is_refused(content, cause):
    with pytest.raises(InvalidInput, match=cause):
        PatchFile(PATH, content).with_row()
