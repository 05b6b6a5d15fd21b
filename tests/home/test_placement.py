"""Which folder a project's roots get, and what a switch covers."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gitmem import InvalidInput, Memory, worker
from gitmem.archive import capture
from gitmem.home import queue
from tests.support import FIXTURES, assert_sound, git

pytestmark = pytest.mark.usefixtures("no_worker")

SSH, HTTPS = "git@example.com:team/shop.git", "https://me:token@Example.com/team/shop"


@pytest.fixture
def in_home(memory):
    memory.configure("project_roots", "home")
    return memory


def checkout(path, origin=None):
    path.mkdir(parents=True)
    git(path, "init", "-q", "--template=")
    if origin:
        git(path, "remote", "add", "origin", origin)
    return path


def turn(memory):
    capture.end_turn(memory.project, capture.Turn("codex", "s", "t", "Which queue?", "RabbitMQ."))


def topics(folder):
    return [topic.id for topic in Memory(folder).list()]


def is_on(folder):
    return Memory(folder).config()["enabled"]


def test_unset_the_paths_are_as_released(gitmem, project_dir, home):
    assert gitmem("path").stdout == f"{project_dir / '.dsh' / 'memory'}\n"
    archive = json.loads(gitmem("path", "--scope", "archive", "--json").stdout)
    assert archive == {"scope": "archive", "path": str(project_dir / ".dsh" / "memory-db")}
    assert Memory(project_dir).path("global") == str(home / "memory")
    assert not (project_dir / ".dsh").exists()


def test_with_home_nothing_is_created_in_the_project(in_home, project_dir, home):
    before, promised = sorted(project_dir.rglob("*")), Path(in_home.path())
    assert in_home.search("queue") == [] and not (home / "projects").exists()
    in_home.write("queue", "Jobs go through RabbitMQ.")
    turn(in_home)
    worker.flush(in_home.project)

    assert sorted(project_dir.rglob("*")) == before
    assert promised.parent.parent == home / "projects" and promised.parent.name.startswith("shop-")
    assert {hit.scope for hit in Memory(project_dir).search("RabbitMQ")} == {"project", "archive"}
    assert_sound(promised)
    assert_sound(promised.parent / "memory-db")
    assert Memory(promised).project.dir == str(project_dir)


def test_roots_that_exist_are_used_where_they_lie(memory, project_dir, home):
    memory.write("a", "one")
    memory.configure("project_roots", "home")
    memory.add_exchange("Which queue?", "RabbitMQ.")
    memory.configure("project_roots", "project")
    assert memory.path() == str(project_dir / ".dsh" / "memory")
    assert Path(memory.path("archive")).is_relative_to(home) and memory.search("RabbitMQ")
    assert not (project_dir / ".dsh" / "memory-db").exists()


def test_a_broken_settings_file_does_not_send_memory_into_the_project(in_home, project_dir, home):
    with open(home / "gitmem" / "config.toml", "a") as file:
        file.write("oops\n")
    with pytest.raises(InvalidInput, match="not valid TOML"):
        in_home.write("a", "one")
    assert not (project_dir / ".dsh").exists()


@pytest.mark.parametrize("deleted", [False, True])
def test_a_fresh_clone_finds_memory_switches_and_remote(deleted, in_home, project_dir, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "--template=", "remote.git")
    git(project_dir, "remote", "add", "origin", SSH)
    in_home.write("a", "one")
    in_home.sync(str(tmp_path / "remote.git"), "project")
    in_home.configure("enable_capture", False, "project")
    if deleted:
        shutil.rmtree(project_dir)

    clone = Memory(checkout(tmp_path / "other name", HTTPS))
    assert (clone.read("a"), clone.config()["enable_capture"]) == ("one", False)
    clone.write("b", "two")
    assert [synced.scope for synced in clone.sync()] == ["project"]
    assert deleted or sorted(topics(project_dir)) == ["a", "b"]
    assert len(clone.search("two", "all")) == 1


def test_an_origin_counts_as_it_is_now(in_home, project_dir, tmp_path):
    in_home.write("a", "one")
    git(project_dir, "remote", "add", "origin", SSH)
    assert topics(checkout(tmp_path / "second", SSH)) == ["a"]

    template = checkout(tmp_path / "first app", "git@example.com:team/template")
    Memory(template).write("b", "two")
    git(template, "remote", "set-url", "origin", "git@example.com:me/first")
    assert topics(template) == ["b"]
    assert topics(checkout(tmp_path / "second app", "git@example.com:team/template")) == []


def test_unrelated_folders_never_share(in_home, tmp_path):
    origins = (None, None, SSH, "git@example.com:other/shop.git")
    folders = [checkout(tmp_path / str(n) / "app", origin) for n, origin in enumerate(origins)]
    for n, folder in enumerate(folders):
        Memory(folder).write(f"t{n}", "text")
    assert [topics(folder) for folder in folders] == [[f"t{n}"] for n in range(4)]
    # On most disks the next folder gets the deleted one's inode.
    shutil.rmtree(folders[0])
    assert topics(checkout(tmp_path / "0" / "new")) == []


def test_a_renamed_folder_keeps_its_memory_and_its_old_path_starts_empty(
    in_home, project_dir, tmp_path
):
    in_home.write("a", "one")
    (project_dir / "later.txt").touch()
    renamed = project_dir.rename(tmp_path / "renamed")
    assert topics(renamed) == ["a"]
    Memory(checkout(project_dir)).write("b", "two")
    assert (topics(renamed), topics(project_dir)) == (["a"], ["b"])


def test_a_subfolder_with_roots_in_the_home_is_still_a_project(memory, project_dir, tmp_path):
    git(project_dir, "remote", "add", "origin", SSH)
    (project_dir / "api" / ".dsh" / "memory").mkdir(parents=True)
    Memory(project_dir / "api").write("a", "one")
    Memory(project_dir / "api").relocate()
    for top in (project_dir, checkout(tmp_path / "clone", HTTPS)):
        (top / "api" / "src").mkdir(parents=True)
        assert (topics(top / "api" / "src"), topics(top)) == (["a"], [])


def test_a_deleted_project_s_memory_is_still_kept_found_and_purged(in_home, project_dir, tmp_path):
    in_home.write("a", "The word is zephyr.")
    turn(in_home)
    root = in_home.path()
    shutil.rmtree(project_dir)
    other = Memory(checkout(tmp_path / "other"))
    worker.flush(other.project)

    assert other.search("RabbitMQ", "all") and other.search("zephyr", "all")
    other.purge(text="zephyr")
    assert "zephyr" not in git(root, "log", "-p")
    assert not project_dir.exists()


def test_importing_a_project_takes_its_memory_from_the_home(in_home, project_dir, tmp_path):
    (project_dir / "README.md").write_text("Not a note.")
    in_home.write("a", "one")
    Memory(other := checkout(tmp_path / "other")).import_(project_dir)
    assert topics(other) == ["a"]


@pytest.mark.parametrize("relocated", [False, True])
def test_the_older_plugin_s_conversations_go_to_the_home(relocated, in_home, project_dir):
    old = project_dir / ".dsh" / "memory-db"
    old.mkdir(parents=True)
    shutil.copy(next(FIXTURES.rglob("memory.json")), old)
    if relocated:
        in_home.relocate()
    worker.flush(in_home.project)
    assert in_home.status().roots[2].exchanges > 0
    assert not old.exists() if relocated else os.listdir(old) == ["memory.json"]


def test_a_root_in_the_home_has_its_project_s_author(in_home, project_dir, tmp_path):
    (tmp_path / "work").write_text("[user]\nname = At Work\nemail = me@work.example\n")
    rule = f'[includeIf "gitdir:{project_dir.as_posix()}/"]\npath = ../work\n'
    (tmp_path / "user" / ".gitconfig").write_text(rule)
    in_home.write("a", "one")
    assert git(in_home.path(), "log", "--format=%ae") == "me@work.example\n"


def test_disable_covers_the_folders_below_unless_they_have_a_switch(tmp_path):
    work = tmp_path / "work"
    first, second, third = (checkout(work / name) for name in ("a", "b", "open/c"))
    Memory(first).write("a", "one")
    Memory(work).disable()
    Memory(second).enable()
    Memory(work / "open").enable()
    outside = checkout(tmp_path / "workshop")
    assert [is_on(each) for each in (first, second, third, outside)] == [False, True, True, True]
    turn(Memory(first))
    assert queue.is_empty(Memory(first).project.home)

    git(outside, "commit", "--allow-empty", "-m", "first")
    git(outside, "worktree", "add", work / "feature")
    assert not is_on(work / "feature")
    moved = work.rename(tmp_path / "job")
    assert [is_on(moved / name) for name in ("a", "b", "open/c")] == [False, True, True]


def test_enable_above_does_not_start_recording_below(tmp_path):
    below = checkout(tmp_path / "work" / "a")
    Memory(below).disable("global")
    Memory(below.parent).enable()
    assert not is_on(below)


@pytest.mark.parametrize("edited", [False, True])
def test_disable_survives_a_rename_before_the_first_write(edited, tmp_path):
    (folder := tmp_path / "secret").mkdir()
    Memory(folder).disable()
    for name in ("second", "third"):
        if edited:
            (folder / name).touch()
        folder = folder.rename(tmp_path / name)
        assert not is_on(folder)
    shutil.rmtree(folder)
    (tmp_path / "unrelated").mkdir()
    assert is_on(tmp_path / "unrelated")


def test_the_variable_covers_one_process(gitmem, memory, project_dir):
    memory.write("queue", "Jobs go through the RabbitMQ queue.")
    memory.enable()
    event = {"session_id": "s", "turn_id": "t", "cwd": str(project_dir)}
    prompt = event | {"hook_event_name": "UserPromptSubmit", "prompt": "Which queue do jobs use?"}
    stop = event | {"hook_event_name": "Stop", "last_assistant_message": "RabbitMQ."}
    off = {"GITMEM_DISABLE": "1"}
    for payload in (prompt, stop):
        assert gitmem("hook", "codex", input=json.dumps(payload), env=off).stdout == ""
    assert queue.is_empty(memory.project.home) and not os.path.exists(memory.path("archive"))
    assert "GITMEM_DISABLE is set" in gitmem("enable", env=off).stdout
    on = {"GITMEM_DISABLE": "0"}
    assert "RabbitMQ" in gitmem("hook", "codex", input=json.dumps(prompt), env=on).stdout

    turn(memory)
    assert json.loads(gitmem("flush", "--json", env=off).stdout)["done"] == 0
    command = [sys.executable, "-P", "-m", "gitmem.worker", memory.project.home.dir]
    subprocess.run(command, env=os.environ | off, check=True)
    assert memory.search("RabbitMQ", "archive")
