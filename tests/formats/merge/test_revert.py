import pytest

from gitmem.formats import profile, topic
from gitmem.formats.merge.three_way import Merged, Overlap
from gitmem.formats.names import INDEX, PROFILE
from tests.formats.roots import (
    add_bullet,
    append,
    forget,
    merged,
    move,
    note,
    revert,
    talk,
    write,
)


def test_created_files_go_but_the_profile_stays():
    commit = add_bullet(note(write({}, "a.md", "a\n"), "x"), "work", "w")
    assert revert({}, commit, commit, now=5) == {
        PROFILE: profile.stamped(profile.BLANK, 2, profile.timestamp(5))
    }


def test_a_surviving_topic_no_longer_shows_the_reverted_text():
    commit = write({}, "a.md", "# Wrong\n- wrong\n", "wrong summary")
    now = commit | {"a.md": commit["a.md"] + "- right\n"}
    assert revert({}, commit, now) == write({}, "a.md", "- right\n")
    now = write(now, "a.md", now["a.md"], "mine")
    assert revert({}, commit, now) == write({}, "a.md", "- right\n", "mine")


def test_reverting_every_change_leaves_nothing_but_the_index():
    first = note(write({}, "a.md", "a\n"), "x")
    second = note(append(first, "a.md", "b"), "y")
    assert revert(first, second, revert({}, first, second)) == {INDEX: "# Memory Index\n"}


def test_an_overlap_names_its_lines_and_changes_nothing():
    parent = write({}, "a.md", "a\n")
    commit = note(append(parent, "a.md", "port 1"), "x")
    now = write(commit, "a.md", "first\na\nport 2\n")
    assert merged(commit, now, parent, reverting=True) == Merged(
        overlaps=[Overlap("a.md", ["port 2"])]
    )
    assert revert(parent, commit, now, prefer="theirs") == write({}, "a.md", "first\na\n")


def test_a_forgotten_topic_stays_forgotten():
    parent = write({}, "a.md", "a\n")
    commit = append(parent, "a.md", "b")
    now = forget(commit, "a.md")
    assert revert(parent, commit, now) == now
    assert merged(parent, now, commit, reverting=True).overlaps == [Overlap("a.md", ["b"])]


def test_tags_are_taken_back_and_a_later_pin_stays():
    tagged = topic.with_keys("a\n", tags=["x"])
    now = {"a.md": topic.with_keys(tagged, pinned=True)}
    assert revert({"a.md": "a\n"}, {"a.md": tagged}, now) == {
        "a.md": topic.with_keys("a\n", pinned=True)
    }


@pytest.mark.parametrize("target", ["b.md", "A.md"])
def test_a_move_goes_back_with_later_edits(target):
    parent = write(write({}, "a.md", "a\n"), "z.md", "z\n")
    commit = move(parent, "a.md", target)
    assert revert(parent, commit, commit) == parent
    assert revert(parent, commit, append(commit, target, "b")) == append(parent, "a.md", "b")


def test_a_move_is_never_half_reverted():
    parent = write({}, "a.md", "a\n")
    commit = move(parent, "a.md", "b.md")
    for now in (move(commit, "b.md", "c.md"), write(commit, "a.md", "new\n")):
        assert merged(commit, now, parent, reverting=True).overlaps
    arrived = merged(parent, append(parent, "a.md", "b"), {}, reverting=True, moved=True)
    assert arrived.overlaps == [Overlap("a.md", ["b"])]


def test_a_name_taken_in_another_case_stops_a_revert():
    parent = write({}, "a.md", "a\n")
    commit = forget(parent, "a.md")
    assert merged(commit, write(commit, "A.md", "b\n"), parent, reverting=True).overlaps


def test_captures():
    assert revert({}, talk("a"), talk(*"ab"), scope="archive") == talk("b")
    assert revert({}, talk("a"), talk("a", title="new"), scope="archive") == {}
    assert revert(talk(*"ab"), talk("b"), talk(*"bc"), scope="archive") == talk(*"abc")
    annotated = talk("a", annotation="mine")
    assert merged(talk("a"), annotated, {}, "archive", reverting=True).overlaps
