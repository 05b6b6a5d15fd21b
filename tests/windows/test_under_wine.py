"""The quick part of the tests under Wine. docs/windows.md has the command for the full set."""

import re

import pytest

from tests.e2e.harnesses import program
from tests.support import needs
from tests.windows import wine

CHOSEN = [
    "tests/windows/on_windows.py",
    "tests/store/purge/test_purge.py::test_a_topic_goes_and_the_rest_of_history_stays",
    "tests/store/write/test_upkeep.py::test_it_is_safe_beside_a_writer_and_a_reader",
    "tests/store/sync/test_sync.py::test_two_memories_begun_apart_become_one",
    "tests/store/test_relocation.py::test_everything_goes_to_the_home_and_back",
    "tests/harness/test_hook.py::test_a_gemini_session_gets_its_entry_with_the_first_prompt",
]


@pytest.mark.timeout(900)
def test_windows_python_passes_the_chosen_tests(tmp_path, capsys):
    needs(wine.WINE)
    program("windows-python", "windows-python/python.exe")
    code = wine.run_pytest(tmp_path, "-q", "--tb=short", *CHOSEN)
    printed = capsys.readouterr().out
    assert code == 0, printed
    assert re.search(r"^\d+ passed in ", printed, re.M), printed  # so none was skipped
