"""Changing and removing one entry of a daily log."""

import datetime
from pathlib import Path

import pytest

from gitmem import Conflict, InvalidInput, NotFound
from gitmem.formats import daily
from tests.store.machines import Machine, bare, settle
from tests.support import assert_sound, files


def entries(memory):
    return daily.entries(memory.read(str(datetime.date.today())))


def test_only_that_entry_changes(memory):
    memory.daily("Today.")
    log = Path(memory.path(), "2020-01-02.md")
    log.write_bytes(
        b"\xef\xbb\xbf# Log\r\n\r\n* same\r\n- two\r\n  lines\r\n\r\n## Later\r\n* same"
    )
    memory.change_daily("two\nlines", "password = hunter2hunter2\nnext", day="2020-01-02")
    memory.change_daily("same", None, day="2020-01-02", occurrence=2)
    start, _, end = log.read_bytes().partition(b"password = ")
    assert start == b"\xef\xbb\xbf# Log\r\n\r\n* same\r\n- " and b"hunter2" not in end
    assert end.endswith(b"\r\n  next\r\n\r\n## Later\r\n")
    assert not memory.change_daily("same", " same ", day="2020-01-02").changed
    with pytest.raises(NotFound, match="Did you mean 'Today"):
        memory.change_daily("Todya.", None)
    with pytest.raises(InvalidInput):
        memory.change_daily("Today.", " ")
    memory.change_daily("Today.", None)
    assert list(files(memory.path())) == ["2020-01-02.md"]
    assert_sound(memory.path())


def test_a_revert_puts_the_entry_back_in_its_place(memory):
    for line in ("Port 80", "b", "c"):
        memory.daily(line)
    changed, removed = memory.change_daily("Port 80", "Port 81"), memory.change_daily("b", None)
    memory.daily("d")
    memory.revert(changed.commits[0].id)
    assert entries(memory) == ["Port 80", "c", "d"]
    memory.revert(removed.commits[0].id)
    assert entries(memory) == ["Port 80", "b", "c", "d"]


@pytest.mark.parametrize(("step", "left"), [(0, ["a"]), (1, ["a", "Port 80"])])
def test_a_revert_asks_before_it_drops_a_later_correction(memory, step, left):
    memory.daily("a")
    steps = [memory.daily("Port 80"), memory.change_daily("Port 80", "Port 81")]
    memory.change_daily("Port 81", "Port 82")
    with pytest.raises(Conflict):
        memory.revert(steps[step].commits[0].id)
    memory.revert(steps[step].commits[0].id, force=True)
    assert entries(memory) == left


def test_a_revert_does_not_bring_back_an_entry_that_was_removed_later(memory):
    memory.daily("a"), memory.daily("Port 80")
    changed = memory.change_daily("Port 80", "Port 81")
    memory.change_daily("Port 81", None)
    assert not memory.revert(changed.commits[0].id).changed


def test_two_machines_change_one_log(tmp_path, no_worker):
    one, two, remote = Machine(tmp_path / "one"), Machine(tmp_path / "two"), bare(tmp_path / "r")
    for line in ("removed", "changed", "kept", "contested"):
        one.daily(line)
    for machine in (one, two):
        machine.sync(remote, "project")
    one.change_daily("removed", None)
    one.change_daily("contested", "first")
    two.change_daily("changed", "corrected")
    two.change_daily("contested", "second")
    two.daily("third")
    settle(one, two, scope="project")
    assert entries(one) == ["corrected", "kept", "first", "second", "third"]

    for line in entries(one):
        one.change_daily(line, None)
    two.daily("late")
    settle(one, two, scope="project")
    assert entries(one) == ["late"]
