import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitmem.errors import InvalidInput
from gitmem.formats import daily
from tests.formats.samples import awkward, plugin_file, saved_as


@saved_as
def test_the_older_plugins_log(save):
    text = save(plugin_file("2026-09-08.md"))
    longer = daily.append(text, "2026-09-08", "next")
    assert longer.startswith(text)
    assert daily.entries(longer) == ["Dropped RabbitMQ.\nFollow-up: delete its dashboards.", "next"]


def test_a_log_as_typed():
    assert daily.entries("# Day\n* a\n\nprose\n## Later\n+ b\n") == ["a", "prose", "b"]


def test_a_new_log():
    assert daily.append(None, "2026-01-02", "a\n- b") == "# 2026-01-02\n\n- a\n  - b\n"
    with pytest.raises(InvalidInput, match="empty"):
        daily.append(None, "2026-01-02", " \n")


@given(st.lists(awkward.filter(str.strip), max_size=3))
def test_entries_round_trip(entries):
    text = None
    for entry in entries:
        text = daily.append(text, "2026-01-02", entry)
    assert daily.entries(text) == [
        entry.replace("\r\n", "\n").replace("\r", "\n").strip() for entry in entries
    ]
