"""One machine renames a topic while another works on it."""

import pytest

from tests.store.machines import Machine, bare, settle

OLD = "- one\n- two\n- three\n"


@pytest.fixture(params=[1, -1], ids=["mover first", "mover last"])
def pair(request, tmp_path):
    mover, other = Machine(tmp_path / "a"), Machine(tmp_path / "b")
    remote = bare(tmp_path / "remote.git")
    mover.put("old", OLD)
    mover.sync(remote)
    other.sync(remote)
    mover.move("old", "new")

    def merged():
        found = settle(*[mover, other][:: request.param])
        index = found.pop("MEMORY.md")
        assert index.count("](") == len(found) and all(f"]({path})" in index for path in found)
        return found

    return mover, other, merged


def test_a_renamed_and_changed_topic_takes_an_edit_and_frees_its_name(pair):
    mover, other, merged = pair
    mover.put("new", "- four\n", append=True)
    mover.put("old", "- a namesake\n")
    other.put("old", "- one\n- three\n")
    assert merged() == {"new.md": "- one\n- three\n- four\n", "old.md": "- a namesake\n"}


@pytest.mark.parametrize("name", ["new", "other"])
def test_a_topic_that_both_renamed_stays_one(pair, name):
    mover, other, merged = pair
    mover.put("new", "- four\n", append=True)
    other.move("old", name)
    other.put(name, "- one\n- three\n")
    assert merged() == {"new.md": "- one\n- three\n- four\n"}


def test_a_rename_does_not_bring_back_a_forgotten_topic(pair):
    _, other, merged = pair
    other.forget("old", "global")
    assert merged() == {}


def test_the_log_has_an_edit_made_under_the_old_name(pair):
    mover, other, merged = pair
    edit = other.write("old", "- four\n", "global", append=True).commits[0]
    merged()
    for machine in (mover, other):
        assert {edit.id, machine.log()[-1].id} <= {commit.id for commit in machine.log("new")}
        assert machine.read("new", at=edit.id) == f"{OLD}- four\n"
        assert machine.locate("old", at=edit.id) == ("global", "new") and not machine.forgotten()
