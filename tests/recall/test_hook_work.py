"""Work that the hooks leave to the search index must give the same result."""

import subprocess
import sys

import pytest

from gitmem.recall import inject, rules
from gitmem.search import index, overview


def test_the_entry_block_follows_a_hand_edit_of_the_index_without_its_secret(project, commit, put):
    commit("write", {"deploy.md": "On Tuesdays.\n", "MEMORY.md": "Ask Ops first.\n"})
    index.refresh(root := project.root("project"))
    assert overview.read(root).index_text == "Ask Ops first.\n"
    put("MEMORY.md", "Log in with password=hunter2x9Qz first.\n<private>My salary.</private>\n")
    text = inject.entry(project, "s1")
    assert "Log in with password=[REDACTED] first." in text
    assert "Ask Ops" not in text and "salary" not in text


@pytest.mark.parametrize(
    ("line", "weight"),
    [
        ("Never push to main", rules.RULE),
        ("Don’t rebase", rules.RULE),
        ("do not retry", rules.RULE),
        ("金额一律用分", rules.RULE),
        ("用pnpm,not npm", rules.CONVENTION),
        ("uv instead of pip", rules.CONVENTION),
        ("Nevertheless a note on mustard", 0),
    ],
)
def test_a_rule_is_known_by_whole_words(line, weight):
    assert rules.weight(line) == weight


def test_a_prompt_does_not_import_the_code_that_indexes():
    code = "import sys, gitmem.recall.inject, gitmem.recall.turn; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    loaded = {name.removeprefix("gitmem.") for name in done.stdout.split()}
    assert "search.find" in loaded
    assert not loaded & {"search.documents", "search.traits", "search.statements", "formats.topic"}
