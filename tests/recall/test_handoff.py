import pytest

from gitmem.memory import Memory

LEFT = "The model works, but RefundDialog does not submit yet. Left to do: wire it up and restock."


@pytest.fixture
def refunds(talk):
    talk("older", ("o1", 30, "why is the parcel late?", "The courier did not pick up the parcel."))
    talk(
        "monday",
        ("r1", 1.3, "add partial refunds to the admin page", "Planned a model and a dialog."),
        ("r2", 1.2, "now do the dialog", LEFT),
        ("r3", 1.1, "commit", "Committed as 3f2a9c1."),
        titles=["Partial refunds"],
    )


def test_recall_and_a_first_continue_get_the_handoff(refunds, project, ask):
    assert "RefundDialog" in ask("continue").text
    recall = Memory(project.dir).recall("pick up where we left off")
    assert "RefundDialog" in recall.text and "courier" not in recall.text
    assert recall.handoff == tuple(hit.id for hit in recall.hits) == ("r1", "r2", "r3")
