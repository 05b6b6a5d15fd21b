import errno
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest

from gitmem import GitmemError, Memory, worker
from gitmem.archive import capture
from gitmem.harness import root_checks
from gitmem.store import relocation
from tests.faults.test_interrupted import CRASHED, FINISHED, stopped
from tests.support import assert_sound, files, git

pytestmark = pytest.mark.usefixtures("no_worker")

NOTE = "Staging deploys go through the zephyr bastion.\n"
# Stopping at every file operation takes minutes, so by default it is at every seventh.
EVERY_OPERATION = os.environ.get("EVERY_OPERATION")
STOPS = [("home", "kill"), ("project", "full disk"), ("project", "kill"), ("home", "full disk")]


def without_hard_links(monkeypatch):
    def refuse(source, target):
        raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))

    monkeypatch.setattr(os, "link", refuse)


def check_round_trip(project_dir, home, tmp_path):
    memory = Memory(project_dir, home)
    git(tmp_path, "init", "-q", "--bare", "--template=", "remote.git")
    memory.write("deploys", NOTE)
    memory.add_exchange("Which port?", "8080.")
    memory.sync(str(tmp_path / "remote.git"), "project", branch="shop")
    memory.configure("max_relevant", 2, "project")
    for to in ("home", "project"):
        memory.write("port", f"Before going to the {to}.")
        Path(memory.path(), "by hand.md").write_text(f"Typed before going to the {to}.")
        capture.end_turn(memory.project, capture.Turn("codex", to, "t", "Queue?", f"Kafka{to}."))
        before = git(memory.path(), "log", "--format=%H"), files(memory.path())

        done = Memory(project_dir, home).relocate(to)

        assert [root.scope for root in done.moved] == ["project", "archive"]
        assert Path(memory.path()).is_relative_to(home if to == "home" else project_dir)
        assert not any(os.path.exists(os.path.dirname(root.source)) for root in done.moved)
        assert (git(memory.path(), "log", "--format=%H"), files(memory.path())) == before
        assert git(project_dir, "status", "--porcelain") == ""
        assert memory.config()["max_relevant"] == 2
        assert not worker.flush(memory.project).failed and memory.search(f"Kafka{to}")
        assert memory.revert(before[0].split()[0]).commits
        assert [synced.branch for synced in memory.sync()] == ["shop"]
        assert memory.relocate(to).moved == () and root_checks.problems(memory.project) == []
        for scope in ("project", "archive"):
            assert_sound(memory.path(scope))


def test_everything_goes_to_the_home_and_back(project_dir, home, tmp_path):
    check_round_trip(project_dir, home, tmp_path)


@pytest.mark.skipif(not os.path.isdir("/dev/shm"), reason="needs a second file system")
def test_the_home_may_be_on_another_disk(project_dir, tmp_path):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as home:
        check_round_trip(project_dir, Path(home).resolve(), tmp_path)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks for each operation")
@pytest.mark.parametrize(("to", "fault"), STOPS if EVERY_OPERATION else STOPS[:2])
def test_a_stop_at_any_point_loses_nothing(to, fault, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    world, start = tmp_path / "world", tmp_path / "start"
    (world / "shop").mkdir(parents=True)
    memory = Memory(world / "shop", world / "home")
    memory.write("deploys", NOTE)
    memory.relocate("project" if to == "home" else "home")
    shutil.copytree(world, start)
    for nth in itertools.count(1, 1 if EVERY_OPERATION else 7):
        shutil.rmtree(world)
        shutil.copytree(start, world)
        ending = stopped(lambda: memory.relocate(to), nth, fault)
        assert ending != CRASHED, nth
        assert memory.read("deploys") == NOTE, nth
        if nth % 2:
            memory.write("port", "8080")
            assert len(list(world.rglob("deploys.md"))) == 1, nth
        memory.relocate(to)
        assert list(world.rglob("deploys.md")) == [Path(memory.path(), "deploys.md")], nth
        assert len(memory.log(scope="project")) == 1 + nth % 2, nth
        assert not (world / "shop" / ".dsh").exists() or to == "project", nth
        assert_sound(memory.path())
        if ending == FINISHED:
            break
    assert nth > 50


WRITER = """
import sys
from gitmem import Memory
memory = Memory(sys.argv[1])
for n in range(10):
    memory.write(f"{sys.argv[2]}{n}", "text")
    print(n, flush=True)
"""


def test_writers_lose_nothing_while_their_root_moves(memory, project_dir):
    memory.write("deploys", NOTE)
    command = [sys.executable, "-P", "-c", WRITER, project_dir]
    writers = [subprocess.Popen([*command, name], stdout=subprocess.PIPE) for name in "ab"]
    places = itertools.cycle(("home", "project"))
    for n, _ in enumerate(writers[0].stdout):
        if n % 3 == 0:
            memory.relocate(next(places))
    assert [writer.communicate() and writer.returncode for writer in writers] == [0, 0]
    memory.relocate("home")
    assert len(memory.list()) == 21 and not (project_dir / ".dsh").exists()
    assert_sound(memory.path())


def test_a_writer_that_waits_for_the_lock_follows_the_root(memory, project_dir, monkeypatch):
    memory.write("deploys", NOTE)
    writer = threading.Thread(target=Memory(project_dir).write, args=("port", "8080"))
    copy_root = relocation._copy_root

    def while_locked(source, target):
        writer.start()
        writer.join(0.3)
        return copy_root(source, target)

    monkeypatch.setattr(relocation, "_copy_root", while_locked)
    memory.relocate()
    writer.join()
    assert memory.read("port") == "8080" and not (project_dir / ".dsh").exists()


def test_an_edit_during_the_copy_goes_along(memory, monkeypatch):
    memory.write("deploys", NOTE)
    without_hard_links(monkeypatch)
    edited, copy_files = Path(memory.path(), "new.md"), relocation._copy_files

    def with_an_editor(*arguments):
        copy_files(*arguments)
        if not edited.exists():
            edited.write_text("Saved meanwhile.")

    monkeypatch.setattr(relocation, "_copy_files", with_an_editor)
    memory.relocate()
    assert memory.read("new") == "Saved meanwhile." and not edited.exists()


def test_an_old_copy_that_was_edited_after_a_kill_is_kept(memory, monkeypatch):
    memory.write("deploys", NOTE)
    old = Path(memory.path())
    with monkeypatch.context() as killed:
        killed.setattr(relocation, "_finish", lambda root: None)
        memory.relocate()
    (old / "new.md").write_text("Saved in the old place.")
    memory.write("port", "8080")
    assert "interrupted" in root_checks.notice(memory.project)
    with pytest.raises(GitmemError, match="gitmem import"):
        memory.relocate()
    memory.import_(old)
    shutil.rmtree(old)
    memory.relocate()
    assert memory.read("new") and root_checks.problems(memory.project) == []


def test_all_moves_what_it_can_and_overwrites_nothing(gitmem, memory, project_dir, tmp_path):
    (other := tmp_path / "other").mkdir()
    for each in (memory, Memory(other)):
        each.write("deploys", NOTE)
    assert len(json.loads(gitmem("relocate", "--all", "--json").stdout)["moved"]) == 2
    (stray := project_dir / ".dsh" / "memory").mkdir(parents=True)
    (stray / "deploys.md").write_text("Another text.")

    assert "is in the way" in gitmem("relocate", "--all", "--to", "project", code=1).stderr
    assert (memory.read("deploys"), files(stray)) == (NOTE, {"deploys.md": "Another text."})
    assert (other / ".dsh" / "memory" / "deploys.md").read_text() == NOTE


def test_clones_are_told_apart_and_never_merged(memory, project_dir, tmp_path):
    git(project_dir, "remote", "add", "origin", "git@example.com:team/shop")
    second = Memory(shutil.copytree(project_dir, tmp_path / "second"))
    memory.write("a", "one")
    second.write("b", "two")
    memory.relocate()
    assert "stays separate" in second.relocate().warnings[0]
    third = Memory(shutil.copytree(project_dir, tmp_path / "third"))
    assert "shared this memory" in third.relocate("project").warnings[0]

    memory.write("c", "three")
    assert [topic.id for topic in third.list()] == ["a"]
    assert "a" not in [topic.id for topic in memory.list()]
    assert [hit.id for hit in third.search("one three")] == ["a"]
