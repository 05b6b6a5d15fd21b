"""A remote in a folder, after a killed push or in a format that gitmem cannot write."""

import itertools
import os
import shutil
import time

import pytest

from gitmem.errors import SyncError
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
