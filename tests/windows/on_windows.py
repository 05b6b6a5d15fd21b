"""Tests that need Windows itself. Linux runs them under Wine, through `test_under_wine.py`."""

import json
import os
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
import win32file
import win32job

from gitmem import worker
from gitmem.errors import GitmemError
from gitmem.harness.claude_code import installer as claude_code
from gitmem.harness.install.plan import apply
from gitmem.home import failures, lock, queue
from gitmem.store.write import upkeep
from tests.store.machines import Machine, holders
from tests.support import assert_sound, git

SECRET = "tulip-7315"


@pytest.fixture
def machine(tmp_path, no_worker):
    machine = Machine(tmp_path / "我的 machine")
    machine.put("door", f"The code is {SECRET}.\n")
    machine.put("kept", "Stays.\n")
    return machine


@pytest.mark.parametrize("kind", ["pack", "cache"])
def test_a_purge_that_an_open_file_stops_says_so_and_is_finished_later(machine, kind):
    root = machine.project.root("global")
    upkeep.pack(root)
    assert machine.search(SECRET)
    if kind == "pack":
        reader = next(machine.dir().rglob("*.pack")).open("rb")
    else:
        reader = sqlite3.connect(Path(root.cache_dir, "search.db"))
        reader.execute("SELECT * FROM sqlite_master").fetchall()
    with closing(reader), pytest.raises(GitmemError, match="open in another program"):
        machine.purge("door")
    worker.flush(machine.project)
    assert holders(machine, SECRET) == []
    assert machine.read("kept") == "Stays.\n"
    assert_sound(machine.dir())


def test_a_damaged_read_only_object_is_replaced(machine):
    blob = git(machine.dir(), "rev-parse", "HEAD:kept.md").strip()
    stored = machine.dir() / ".git/objects" / blob[:2] / blob[2:]
    stored.write_bytes(b"")
    stored.chmod(0o444)
    machine.put("copy", "Stays.\n")
    assert_sound(machine.dir())


def test_a_relocation_beside_an_open_file_loses_nothing(machine):
    machine.write("a", "One.\n")
    old = machine.dir("project")
    git(old, "gc", "-q")  # its pack is read-only
    with (old / "a.md").open("rb"), pytest.raises(GitmemError, match="Nothing is lost"):
        machine.relocate()
    machine.write("b", "Two.\n")
    machine.relocate()
    assert not old.parent.exists()
    assert machine.read("a") + machine.read("b") == "One.\nTwo.\n"
    assert_sound(machine.dir("project"))


def test_chinese_passes_through_a_code_page_that_lacks_it(gitmem, no_worker):
    assert "缓".encode("mbcs", "replace") == b"?"
    gitmem("write", "缓存 规则", input="缓存九十秒后过期 %PATH% *")
    assert gitmem("read", "缓存 规则").stdout == "缓存九十秒后过期 %PATH% *"
    assert "没有" in gitmem("read", "没有", code=1).stderr


def test_doctor_runs_claude_code_s_hook(home):
    apply(claude_code.install(home / "O'Neil 的记忆"))
    assert claude_code.check(home / "O'Neil 的记忆", Path.cwd())[0].detail == "The hooks run."


@pytest.mark.parametrize("may_leave", [True, False])
def test_the_worker_leaves_a_harness_s_job_if_it_may(project, memory, may_leave):
    job = win32job.CreateJobObject(None, "")
    kind = win32job.JobObjectExtendedLimitInformation
    limits = win32job.QueryInformationJobObject(job, kind)
    flags = win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
    flags |= win32job.JOB_OBJECT_LIMIT_BREAKAWAY_OK if may_leave else 0
    limits["BasicLimitInformation"]["LimitFlags"] = flags
    win32job.SetInformationJobObject(job, kind, limits)
    payload = {"hook_event_name": "Stop", "session_id": "s", "cwd": project.dir}
    payload |= {"prompt": "缓存多久过期？", "last_assistant_message": "九十秒。"}

    project.home.prepare()
    with lock.held(project.home.state(queue.JOBS_LOCK)):  # so the work comes after the job's end
        command = [sys.executable, "-m", "gitmem", "hook", "codex"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=os.sep) as hook:
            win32job.AssignProcessToJobObject(job, int(hook._handle))
            hook.communicate(json.dumps(payload).encode())
        job.Close()
        assert not queue.is_empty(project.home)
    if not may_leave:
        worker.flush(project)
    deadline = time.monotonic() + 60
    while not queue.is_empty(project.home):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert [hit.scope for hit in memory.search("九十秒")] == ["archive"]
    assert failures.recent(project.home) == []


@pytest.mark.parametrize("path", [".git/refs/heads/main", "kept.md"])
def test_a_reader_waits_for_a_file_that_is_being_replaced(machine, path):
    root = machine.project.root("global")
    head, name = root.head(), str(machine.dir() / path)
    held = win32file.CreateFile(
        name, win32file.GENERIC_READ, 0, None, win32file.OPEN_EXISTING, 0, 0
    )
    with pytest.raises(PermissionError):
        Path(name).read_bytes()
    threading.Timer(0.02, held.Close).start()
    assert (root.head(), root.read("kept.md")) == (head, "Stays.\n")
