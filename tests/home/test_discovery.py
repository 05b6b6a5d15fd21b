import pytest

from gitmem import InvalidInput, Memory
from gitmem.home.project import Project
from tests.support import git


def made(path):
    path.mkdir(parents=True)
    return path


def found(start):
    return Project(start).dir


def test_a_subfolder_belongs_to_the_nearest_root_else_the_top_level(project_dir):
    deep = made(project_dir / "api" / "src")
    assert found(deep) == str(project_dir)
    inside = made(project_dir / "api" / ".dsh" / "memory" / "decisions")
    assert found(deep) == found(inside) == str(project_dir / "api")


def test_worktrees_share_memory_and_submodules_do_not(project_dir, tmp_path):
    git(project_dir, "commit", "--allow-empty", "-m", "first")
    git(project_dir, "worktree", "add", tmp_path / "feature")
    Memory(made(tmp_path / "feature" / "sub")).write("a", "one")
    assert Memory(project_dir).read("a") == "one"
    assert git(project_dir, "status", "--porcelain") == ""

    git(project_dir, "-c", "protocol.file.allow=always", "submodule", "add", project_dir, "lib")
    Memory(project_dir / "lib").write("b", "two")
    assert (project_dir / "lib" / ".dsh" / "memory" / "b.md").exists()
    assert git(project_dir / "lib", "status", "--porcelain") == ""


def test_outside_git_the_search_stops_below_the_users_home(tmp_path):
    user = tmp_path / "user"
    git(user, "init", "-q")
    made(user / ".dsh" / "memory")
    deep = made(user / "notes" / "deep")
    assert found(deep) == str(deep)
    made(user / "notes" / ".dsh" / "memory")
    assert found(deep) == str(user / "notes")


def test_at_the_users_home_project_means_global(tmp_path, monkeypatch):
    monkeypatch.delenv("GITMEM_HOME")
    memory = Memory(tmp_path / "user")
    assert memory.write("a", "one").commits[0].scope == "global"
    assert [root.scope for root in memory.project.roots()] == ["global"]


def test_inside_the_global_root_project_means_global(memory, home):
    memory.write("a", "one", "global")
    assert Memory(home / "memory").write("b", "two").commits[0].scope == "global"


def test_a_link_from_a_clone_cannot_make_any_folder_a_root(project_dir, tmp_path):
    (made(tmp_path / "documents") / "diary.md").write_text("private words")
    (made(project_dir / ".dsh") / "memory").symlink_to(tmp_path / "documents")
    memory = Memory(project_dir)
    assert memory.search("private words") == []
    with pytest.raises(InvalidInput, match="symbolic link"):
        memory.write("a", "one")
