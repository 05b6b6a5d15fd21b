"""A purge, and the sync that brings one, killed at a file operation. STRIDE=1 tries every one."""

import itertools
import os
import shutil

import pytest

from gitmem import worker
from tests.faults.test_interrupted import FINISHED, KILLED, stopped
from tests.store.machines import Machine, bare, holders
from tests.support import assert_sound

SECRET = "tulip-7315"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks for each operation")
@pytest.mark.parametrize("by", ["purge", "sync"])
def test_a_purge_that_has_committed_is_finished_without_the_text(
    by, tmp_path, monkeypatch, no_worker
):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    world, start = tmp_path / "world", tmp_path / "start"
    a, b = Machine(world / "a"), Machine(world / "b")
    a.put("door", f"The code is {SECRET}.\n")
    for machine in (a, b):
        machine.sync(bare(world / "remote.git"))
    b.put("unsynced", f"Also {SECRET}.\n")
    assert b.search(SECRET)
    a.purge(text=SECRET)
    a.sync()
    shutil.copytree(world, start)
    change = b.sync if by == "sync" else lambda: b.purge(text=SECRET)
    for nth in itertools.count(1, int(os.environ.get("STRIDE", "13"))):
        shutil.rmtree(world)
        shutil.copytree(start, world)
        ending = stopped(change, nth, "kill")
        assert ending in (KILLED, FINISHED), nth
        assert not worker.flush(b.project).failed
        if SECRET in b.read("door"):
            change()
        assert holders(b, SECRET) == [], nth
        assert b.read("unsynced") == "Also «purged».\n"
        assert_sound(b.dir())
        if ending == FINISHED:
            break
    assert nth > 40
