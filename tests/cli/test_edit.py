import re
import shlex
import sys
from pathlib import Path

import pytest


@pytest.fixture
def edit(gitmem, tmp_path):
    """Runs `gitmem edit` with an editor that turns the file's `data` into `expression`."""

    def run(topic, expression, meanwhile="", code=0):
        script = tmp_path / "editor.py"
        script.write_text(
            "import pathlib, sys\nfile = pathlib.Path(sys.argv[1])\ndata = file.read_bytes()\n"
            f"{meanwhile}\nfile.write_bytes({expression})\n"
        )
        editor = shlex.join([sys.executable, str(script)])
        return gitmem("edit", topic, code=code, env={"VISUAL": editor, "TMPDIR": str(tmp_path)})

    return run


def test_a_topic_is_edited_where_it_lives_and_keeps_its_line_ends(edit, memory):
    memory.write("style", "\ufeffTabs.\r\n缩进。\r\n", "global")
    edit("style", "data.replace(b'Tabs', b'Spaces')")
    assert memory.read("style", "global") == "\ufeffSpaces.\r\n缩进。\r\n"
    assert edit("style", "data").stdout == "Nothing changed.\n"
    edit("new", "b'Text.'")
    assert memory.read("new", "project") == "Text."


def test_a_write_meanwhile_loses_neither_text(edit, memory):
    memory.write("plans", "May.")
    other = "import gitmem; gitmem.Memory().write('plans', 'June.')"
    error = edit("plans", "b'July.'", other, code=1).stderr
    assert memory.read("plans") == "June."
    assert Path(re.search(r"kept in (.*)\.$", error)[1]).read_text() == "July."


def test_nothing_is_saved_for_a_bad_name_a_failed_editor_or_no_text(edit, memory):
    memory.write("plans", "May.")
    for name in ("../x", "MEMORY"):
        assert "kept in" not in edit(name, "b'Text.'", code=1).stderr
    edit("plans", "b'June.'", "sys.exit(1)", code=1)
    assert "forget it" in edit("plans", "b''", code=1).stderr
    assert len(memory.log()) == 1


def test_a_write_meanwhile_to_other_lines_is_merged(edit, memory):
    memory.write("plans", "May.\n")
    other = "import gitmem; gitmem.Memory().write('plans', 'In Leeds.', append=True)"
    edit("plans", "b'July.\\n'", other)
    assert memory.read("plans") == "July.\nIn Leeds.\n"
