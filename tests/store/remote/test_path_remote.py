"""A remote in a folder, after a killed push or in a format that gitmem cannot write."""

import itertools
import os
import shutil
import threading
import time

import pytest

from gitmem.errors import SyncError
from gitmem.store.git.objects import Unbuffered
from gitmem.store.remote import path_remote
from tests.faults.test_interrupted import FINISHED, KILLED, stopped
from tests.store.machines import Machine, bare, settle
from tests.support import git


@pytest.fixture
def remote(tmp_path):
    (tmp_path / "world").mkdir()
    return bare(tmp_path / "world/remote.git")


@pytest.fixture
def a(tmp_path, remote, monkeypatch):
    monkeypatch.setattr(path_remote, "OWN_LOCK_SECONDS", 0.05)
    machine = Machine(tmp_path / "world/a")
    machine.put("notes", "one\n")
    return machine


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks for each operation")
def test_a_push_killed_at_any_point_stops_no_machine(a, remote, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    world, start = tmp_path / "world", tmp_path / "start"
    b = Machine(world / "b")
    a.sync(remote)
    b.sync(remote)
    a.put("left", "a\n")
    b.put("right", "b\n")
    shutil.copytree(world, start)
    locks_left = 0
    for nth in itertools.count(1):
        if (ending := stopped(a.sync, nth, "kill")) == FINISHED:
            break
        assert ending == KILLED
        if not list(remote.rglob("*.lock")):
            # Elsewhere the kill changes nothing for the other machine.
            git(remote, "fsck", "--strict")
        else:
            locks_left += 1
            assert b.sync()[0].sent
            assert {"left.md", "right.md"} <= settle(a, b).keys()
            assert not list(remote.rglob("*.lock"))
        shutil.rmtree(world)
        shutil.copytree(start, world)
    assert locks_left


def test_a_lock_of_plain_git_is_named_while_fresh_and_cleared_when_old(a, remote):
    (lock := remote / "refs/heads/main.lock").write_text("1" * 40 + "\n")
    with pytest.raises(SyncError, match=r"main\.lock"):
        a.sync(remote)
    assert lock.exists()
    os.utime(lock, (old := time.time() - path_remote.OTHER_LOCK_SECONDS - 1, old))
    a.sync(remote)
    assert git(remote, "rev-parse", "main").strip() == a.head() and not lock.exists()


@pytest.mark.parametrize("kind", ["SHA-256", "reftable"])
@pytest.mark.parametrize("layout", [["--bare"], []])
def test_a_format_that_cannot_be_written_is_refused_untouched(a, tmp_path, kind, layout):
    folder = tmp_path / "new"
    hashes = "sha256" if kind == "SHA-256" else "sha1"
    git(tmp_path, "init", "-q", "--template=", f"--object-format={hashes}", *layout, folder)
    if kind == "reftable":  # as Git 2.45 and later declare it
        config = folder / ("config" if layout else ".git/config")
        git(tmp_path, "config", "-f", config, "core.repositoryformatversion", "1")
        git(tmp_path, "config", "-f", config, "extensions.refStorage", "reftable")
    before = {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
    with pytest.raises(SyncError, match=f"{kind}.*empty folder"):
        a.sync(folder)
    assert {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")} == before


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="a named pipe stands for the hung disk")
@pytest.mark.parametrize("hung", ["config", "refs/heads/main", "objects/??/*", "objects/*/*.pack"])
def test_a_disk_that_hangs_is_given_up_and_the_command_ends(a, remote, gitmem, memory, hung):
    a.sync(remote)
    if hung.endswith(".pack"):
        git(remote, "gc", "-q")
    kept = {path: path.read_bytes() for path in remote.glob(hung)}
    for path in kept:
        path.unlink()
        os.mkfifo(path)
    memory.configure("sync.timeout_ms", 1000)
    done = gitmem("sync", str(remote), code=1)
    assert f"{remote} was silent for 1 s" in done.stderr
    for path, data in kept.items():
        path.unlink()
        path.write_bytes(data)
    memory.configure("sync.timeout_ms", 30_000)
    memory.sync(str(remote))
    assert memory.read("notes") == "one\n"


def test_a_push_that_wakes_after_it_was_given_up_moves_no_branch(a, remote, monkeypatch):
    a.sync(remote)
    before, woken, write = a.head(), threading.Event(), Unbuffered.add
    a.put("notes", "two\n")
    a.configure("sync.timeout_ms", 1000)
    hanging = []

    def hang(self, new):
        hanging.append(threading.current_thread())
        woken.wait()
        return write(self, new)

    monkeypatch.setattr(Unbuffered, "add", hang)
    with pytest.raises(SyncError, match="silent"):
        a.sync()
    a.configure("sync.timeout_ms", 30_000)
    woken.set()
    hanging[0].join()
    assert git(remote, "rev-parse", "main").strip() == before
    assert a.sync()[0].sent == 1


def test_objects_that_a_remote_borrows_from_another_are_found(a, remote, tmp_path):
    a.sync(remote)
    git(remote, "gc", "-q")
    git(tmp_path, "clone", "-q", "--bare", "--shared", remote, tmp_path / "borrowing.git")
    b = Machine(tmp_path / "b")
    b.sync(tmp_path / "borrowing.git")
    assert b.files() == a.files()
