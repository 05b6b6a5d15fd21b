"""An export brings each exchange once, with its later corrections."""

import json

import pytest

from gitmem import Memory
from tests.archive.archived import said
from tests.importers.stored import claude_rows, put

pytestmark = pytest.mark.usefixtures("no_worker")

TURNS = [("Which queue?", "PostgreSQL."), ("Which port?", "4173")]


@pytest.fixture
def transcript():
    return put("source/s.jsonl", claude_rows("s", *TURNS[0], *TURNS[1]))


@pytest.fixture
def other(tmp_path, transcript):
    """Another machine's project, which has the session."""
    (tmp_path / "other").mkdir()
    memory = Memory(tmp_path / "other")
    memory.import_(transcript)
    return memory


def export(memory, number, has_ids=True):
    exported = memory.export()
    for entry in exported["entries"]:
        entry["time"] += 140  # as a hook would have timed it
        entry["projectPath"] = "/elsewhere"
        if not has_ids:
            del entry["gitmem"]
    return put(f"source/memory-db-export-{number}.json", json.dumps(exported))


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize("order", ["transcript first", "export first", "together"])
def test_an_export_and_a_transcript_store_a_turn_once(memory, other, transcript, has_ids, order):
    paths = [transcript, export(other, 1, has_ids)]
    paths = {"together": [transcript.parent], "export first": paths[::-1]}.get(order, paths)
    assert sum(memory.import_(path, "all").added for path in paths) == 2
    assert said(memory.project) == TURNS


@pytest.mark.parametrize("together", [True, False])
def test_a_newer_export_corrects_and_an_older_one_does_not(memory, other, together):
    older = export(other, 1)
    port, queue = (hit.id for hit in other.exchanges())
    other.correct(port, answer="8080")
    other.correct(queue, annotation="Out of date.")
    newer = export(other, 2)
    if not together:
        memory.import_(older)
    assert memory.import_(newer.parent if together else newer, "all").updated == 2
    assert [memory.import_(path).change.changed for path in (older, newer)] == [False, False]
    assert [(hit.id, hit.answer, hit.annotation) for hit in memory.exchanges()] == [
        (port, "8080", ""),
        (queue, "PostgreSQL.", "Out of date."),
    ]


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_correction_made_here_stays_and_the_other_is_named(memory, other, has_ids):
    memory.import_(export(other, 1, has_ids))
    memory.correct(memory.exchanges()[0].id, answer="Ours")
    port, queue = (hit.id for hit in other.exchanges())
    other.correct(port, answer="Theirs")
    other.correct(queue, annotation="Out of date.")
    result = memory.import_(newer := export(other, 2, has_ids))
    assert (result.added, result.updated) == (0, 1)
    assert "another version" in dict(result.skipped)["entry 1"]
    memory.correct(memory.exchanges()[1].id, annotation="")
    assert not memory.import_(newer).change.changed
    assert [hit.answer for hit in memory.exchanges()] == ["Ours", "PostgreSQL."]
