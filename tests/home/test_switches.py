import json
import shutil
from pathlib import Path

import pytest

from gitmem import worker
from gitmem.errors import InvalidInput, NotFound
from gitmem.home import failures, queue
from gitmem.home.project import Project
from gitmem.home.switches import carry_over
from tests.archive.archived import (
    MEMORY_JSON,
    OLD_PROJECT,
    commits,
    drain,
    folder,
    said,
    turn,
)
from tests.support import assert_sound

pytestmark = pytest.mark.usefixtures("no_worker")

JSON = "dsh-memory-db-switches.json"


def old_home(home, name, text, **workspaces):
    (home / "storages").mkdir(parents=True, exist_ok=True)
    table = {key: {"path": str(path)} for key, path in workspaces.items()}
    (home / "storages" / "workspace.json").write_text(json.dumps({"tables": {"workspaces": table}}))
    data = json.dumps(text) if isinstance(text, dict) else text
    (home / name).write_bytes(data.encode() if isinstance(data, str) else data)


def is_on(directory):
    Path(directory).mkdir(parents=True, exist_ok=True)
    carry_over(project := Project(directory))
    return project.settings.enabled


def test_someone_who_never_used_the_plugin_keeps_the_defaults(home, project):
    old_home(home, "settings.yaml", "theme: [unclosed")
    assert carry_over(project) == ""
    assert project.settings.enabled
    assert not Path(project.home.config_path).exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (JSON, {"defaultEnabled": True, "projects": {"a": False}}),
        (JSON, '\ufeff{"memory-db": {"defaultEnabled": true,\r\n"projects": {"a": false}}}'),
        (
            "settings.yaml",
            "\ufeffport: !!js process.env.PORT\r\nmemory-db:\r\n  defaultEnabled: True\r\n"
            "  projects:\r\n    a: false\r\n",
        ),
    ],
)
def test_a_project_that_was_left_out_stays_out(home, project, tmp_path, name, text):
    old_home(home, name, text, a=project.dir, b=tmp_path / "other")
    turn(project, 1)
    assert said(project) == []
    assert is_on(tmp_path / "other")


def test_off_by_default_stays_off_but_for_chosen_projects(home, project, tmp_path):
    old_home(home, JSON, {"projects": {"a": True}}, a=project.dir, b=tmp_path / "other")
    assert is_on(project.dir)
    assert not is_on(tmp_path / "other")
    assert not is_on(tmp_path / "new")


def test_the_innermost_workspace_counts_and_off_wins_within_a_project(home, project, tmp_path):
    work, inner = tmp_path / "work", Path(project.dir, "secret")
    inner.mkdir()
    switches = {"defaultEnabled": True, "projects": {"a": False, "b": True, "c": True, "d": False}}
    old_home(home, JSON, switches, a=work, b=work / "open", c=project.dir, d=inner)
    assert not is_on(work / "client")
    assert is_on(work / "open")
    assert is_on(tmp_path / "work2")
    assert not is_on(project.dir)


def test_they_are_carried_once_and_outlive_the_plugin(home, project, memory, tmp_path):
    switches = {"defaultEnabled": True, "projects": {"a": False, "b": False}}
    old_home(home, JSON, switches, a=project.dir, b=tmp_path / "later")
    assert "gitmem enable" in carry_over(project)
    memory.configure("enabled", None, "project")
    assert carry_over(project) == ""
    assert project.settings.enabled
    (home / JSON).unlink()
    assert not is_on(tmp_path / "later")


def test_they_are_found_where_gitmem_has_a_home_of_its_own(project, tmp_path):
    switches = {"defaultEnabled": True, "projects": {"a": False}}
    old_home(tmp_path / "user" / ".dsh", JSON, switches, a=project.dir)
    assert not is_on(project.dir)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (JSON, '{"defaultEnabled": tr'),
        (JSON, ""),
        (JSON, "[]"),
        (JSON, '{"defaultEnabled": "perhaps"}'),
        (JSON, "{}".encode("utf-16")),
        ("settings.yaml", "memory-db: [unclosed"),
        ("storages/workspace.json", "{"),
    ],
)
def test_unreadable_switches_record_nothing_until_the_user_decides(
    home, project, memory, name, text
):
    old_home(home, JSON, {"defaultEnabled": True, "projects": {"a": False}}, a=project.dir)
    old_home(home, name, text, a=project.dir)
    for _ in range(2):
        with pytest.raises(InvalidInput, match=Path(name).name):
            turn(project, 1)
    assert queue.is_empty(project.home)
    memory.enable()
    turn(project, 1)
    assert len(said(project)) == 1


@pytest.mark.parametrize(
    ("switches", "on"),
    [(None, False), ({"defaultEnabled": True}, True), ({"projects": {"a": True}}, True)],
)
def test_the_stale_switch_in_the_project_counts_only_alone(home, project, switches, on):
    shutil.copytree(OLD_PROJECT, project.dir, dirs_exist_ok=True)
    if switches:
        old_home(home, JSON, switches, a=project.dir)
    assert is_on(project.dir) is on
    assert len(said(project)) == (7 if on else 0)


def test_memory_json_is_imported_once_and_left_alone(project, memory):
    folder(project).mkdir(parents=True)
    path = Path(shutil.copy(MEMORY_JSON, folder(project)))
    turn(project, 1)
    assert len(said(project)) == 8
    assert commits(project)[1:] == ["import: 7 exchanges from memory.json"]
    assert path.read_bytes() == MEMORY_JSON.read_bytes()
    assert_sound(folder(project))
    with pytest.raises(NotFound):
        memory.undo()
    memory.revert(memory.log(scope="archive", op="import")[0].id)
    turn(project, 2)
    worker.flush(project)
    assert len(said(project)) == 2


def test_memory_json_waits_while_the_project_is_off(project, memory):
    shutil.copytree(OLD_PROJECT, project.dir, dirs_exist_ok=True)
    carry_over(project)
    drain(project)
    memory.enable()
    carry_over(project)
    assert len(said(project)) == 7


def test_a_damaged_memory_json_is_reported_and_capture_goes_on(project):
    folder(project).mkdir(parents=True)
    (folder(project) / "memory.json").write_bytes(MEMORY_JSON.read_bytes()[:1500])
    turn(project, 1)
    assert len(worker.drain(project.home, now=True).failed) == 1
    assert "gitmem import" in failures.recent(project.home)[0].message
    assert len(said(project)) == 1
