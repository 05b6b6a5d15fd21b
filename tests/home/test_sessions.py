import os
import subprocess
import sys
import time

import pytest
from filelock import FileLock, Timeout

from gitmem.errors import Busy
from gitmem.home import lock, sessions

OPEN = """
import sys
from gitmem.home import sessions
from gitmem.home.project import Project
project = Project(*sys.argv[1:])
"""
COUNT = """
sessions._WAIT_SECONDS = 60
print(flush=True)
sys.stdin.read()
for _ in range(50):
    with sessions.editing(project, "s", "part") as state:
        state["count"] = state.get("count", 0) + 1
"""
HOLD = """
with sessions.editing(project, "s", "part"):
    print(flush=True)
    sys.stdin.read()
"""


def start(project, script):
    command = [sys.executable, "-c", OPEN + script, project.dir, project.home.dir]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert child.stdout.readline()
    return child


def test_parallel_processes_lose_no_change(project):
    children = [start(project, COUNT) for _ in range(4)]
    for child in children:
        child.stdin.close()
    for child in children:
        with child:
            assert child.wait() == 0
    assert sessions.load(project, "s", "part") == {"count": 200}


def test_a_stuck_holder_blocks_no_hook_and_its_lock_dies_with_it(project, monkeypatch):
    monkeypatch.setattr(sessions, "_WAIT_SECONDS", 0.02)
    with start(project, HOLD) as child:
        (name,) = os.listdir(project.state("sessions"))
        path = project.state("sessions", name)
        with pytest.raises(Busy, match="Taken"), lock.held(path, 0, "Taken."):
            pass
        with sessions.editing(project, "s", "part") as state:
            state["seen"] = True
        child.kill()
    with lock.held(path, 5):
        assert sessions.load(project, "s", "part") == {"seen": True}


def test_a_change_that_fails_is_not_saved(project):
    with pytest.raises(KeyError), sessions.editing(project, "s", "part") as state:
        state["half"] = 1
        raise KeyError
    assert sessions.load(project, "s", "part") == {}


def test_a_lock_expires_only_with_its_part(project):
    with sessions.editing(project, "s", "part") as state:
        state["seen"] = True
    part, its_lock = sorted(os.listdir(project.state("sessions")))
    old = (time.time() - sessions.KEEP_SECONDS - 60,) * 2
    for name, left in ((its_lock, 2), (part, 0)):
        os.utime(project.state("sessions", name), old)
        sessions.expire(project.home)
        assert len(os.listdir(project.state("sessions"))) == left


def test_the_lock_and_that_of_the_first_release_exclude_each_other(tmp_path):
    path = str(tmp_path / "lock")
    with lock.held(path), pytest.raises(Timeout):
        FileLock(path).acquire(timeout=0)
    with FileLock(path), pytest.raises(Busy), lock.held(path, 0):
        pass
