"""Stops each kind of change at its Nth file operation, for every N, by a kill or a full disk."""

import errno
import itertools
import os
import re
import shutil
import sys
import traceback
from contextlib import suppress
from pathlib import Path

import pytest

from gitmem import GitmemError, Memory, NotFound
from gitmem.store.git import repository
from gitmem.store.history.message import Actor
from gitmem.store.write import transaction
from tests.faults.scenarios import SCENARIOS
from tests.support import assert_sound, files

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="forks for each operation"),
    pytest.mark.no_cover,  # tracing would add minutes
]

FINISHED, ACKNOWLEDGED, REFUSED, KILLED, CRASHED = range(10, 15)
CHANGES = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.link", "os.truncate", "fsync"}
# These have work to do after their commit, so an error can follow it. Repeating them finishes it.
FINISHED_LATER = {"capture_", "merge", "purge"}
TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*Z?")


def stopped(change, nth, fault):
    """Make the change in a child whose nth file operation meets the fault; say how it ended."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    seen = 0

    def watch(event, arguments):
        nonlocal seen
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in CHANGES) and "__pycache__" not in str(arguments[0]):
            if event == "os.mkdir" and os.path.isdir(arguments[0]):
                return
            seen += 1
            if seen == nth and fault == "kill":
                os._exit(KILLED)
            if seen == nth:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    # A sync is where a full disk shows for data already written. A kill there would leave just
    # what a kill at the next operation does.
    if fault == "full disk":
        os.fsync = lambda descriptor: sys.audit("fsync", descriptor)
    sys.addaudithook(watch)
    try:
        change()
        os._exit(FINISHED if seen < nth else ACKNOWLEDGED)
    except (GitmemError, OSError):
        os._exit(REFUSED)
    except BaseException:
        os.write(2, traceback.format_exc().encode())
        os._exit(CRASHED)


def state(memory):
    """Each root's files, once the next writer has been there."""
    found = {}
    for root in memory.project.roots():
        if os.path.isdir(root.dir):
            with transaction.begin(root, Actor(memory.project)):
                pass
        found[root.scope] = {path: TIME.sub("", text) for path, text in files(root.dir).items()}
    return found


def check_sound(memory):
    for root in filter(repository.exists, memory.project.roots()):
        assert_sound(root.dir)
        assert not list(Path(root.git_dir).glob("*.lock"))
        assert not list(Path(root.git_dir, "refs").rglob("*.lock"))


@pytest.mark.parametrize("fault", ["kill", "full disk"])
@pytest.mark.parametrize("name", SCENARIOS)
def test_the_next_command_finds_the_old_state_or_the_new(
    name, fault, tmp_path, monkeypatch, no_worker
):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    folder, start = tmp_path / "world", tmp_path / "start"
    (folder / "shop").mkdir(parents=True)
    memory = Memory(folder / "shop", folder / "home")
    change = SCENARIOS[name](memory, folder)
    shutil.copytree(folder, start)

    def rewind():
        shutil.rmtree(folder)
        shutil.copytree(start, folder)

    old = state(memory)
    rewind()
    change()
    new = state(memory)
    touched = [scope for scope in new if new[scope] != old[scope]]
    assert touched or name == "upkeep_"

    for nth in itertools.count(1):
        rewind()
        ending = stopped(change, nth, fault)
        where = f"operation {nth}, ending {ending}"
        assert ending != CRASHED, where
        found = state(memory)
        check_sound(memory)
        assert all(found[scope] in (old[scope], new[scope]) for scope in found), where
        if ending in (FINISHED, ACKNOWLEDGED):
            assert found == new, where
        elif ending == REFUSED and len(touched) == 1 and name not in FINISHED_LATER:
            assert found == old, where
        if ending == FINISHED:
            break
        if found != new or name in FINISHED_LATER:
            with suppress(NotFound):  # a purge whose last step was all that was left
                change()
            assert state(memory) == new, where
    assert nth > 5
