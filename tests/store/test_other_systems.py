"""What Windows and macOS do differently, acted out on this system's files."""

import os

import pytest

from gitmem.home import disk, roots
from tests.support import assert_sound, git


@pytest.fixture
def root(project_dir):
    return project_dir / ".dsh" / "memory"


def test_on_windows_a_write_waits_for_readers_to_close(memory, root, monkeypatch):
    memory.write("a", "one")
    monkeypatch.setattr(disk, "_WINDOWS", True)
    closed = set()

    def open_at_first(step):
        def act(*paths):
            if paths[-1] not in closed:
                closed.add(paths[-1])
                raise PermissionError(13, "Access is denied")
            step(*paths)

        return act

    monkeypatch.setattr(os, "replace", open_at_first(os.replace))
    assert memory.write("a", "two").warnings == ()
    closed.clear()
    monkeypatch.setattr(disk.os, "unlink", open_at_first(os.unlink))
    disk.remove(str(root / "a.md"))
    assert git(root, "show", "HEAD:a.md") == "two"
    assert not (root / "a.md").exists()


def test_on_macos_a_decomposed_listing_gives_git_s_spelling(memory, root, monkeypatch):
    (root / "cafe\u0301").mkdir(parents=True)
    (root / "cafe\u0301" / "cre\u0300me.md").write_text("one")
    monkeypatch.setattr(roots, "_MACOS", True)
    assert list(memory.project.root("project").scan()) == ["caf\u00e9/cr\u00e8me.md"]


def test_a_folder_renamed_in_case_alone_is_committed_once(memory, root, monkeypatch):
    memory.write("Docs/a", "one")
    (root / "Docs").rename(root / "x").rename(root / "docs")  # Wine ignores it in one step
    listdir = os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listdir(str(path).replace("/Docs", "/docs")))
    memory.daily("renamed")
    assert git(root, "ls-files", "*/a.md") == "docs/a.md\n"
    assert_sound(root)
