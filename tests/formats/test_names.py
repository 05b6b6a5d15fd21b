import pytest

from gitmem.errors import InvalidInput
from gitmem.formats import names
from tests.support import git


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("Release Checklist", "Release Checklist.md"),
        ("决定/队列.MD", "决定/队列.md"),
        ("cafe\u0301", "caf\xe9.md"),
        ("notes/profile", "notes/profile.md"),
        ("x" * 200, "x" * 200 + ".md"),
    ],
)
def test_good_names(name, path):
    assert names.topic_path(name) == path


@pytest.mark.parametrize(
    ("cause", "refused"),
    [
        ("outside", ["../a", "/a", "a/../../b", "C:\\a", "..\\a"]),
        ("empty", ["", ".md", "a//b", "a/"]),
        ("reserved", ["memory", "PROFILE.md", "2026-01-02", "a.Conflict-1", "a/.b", "nul.txt"]),
        ("Windows", ["a:b", "a?", "a\\b", "COM1/x"]),
        ("Git's", [".git/config", "GIT~1/x", ".g\u200cit/x", ".git./x", ".git::$INDEX/x"]),
        ("200 bytes", ["缓" * 67]),
        ("invisible", ["a\nb", "a\u202eb"]),
        ("Unicode", ["a\ud800"]),
        ("space", ["a /b", "a."]),
        ("folder", ["MEMORY.md/a"]),
    ],
)
def test_bad_names_give_their_cause(cause, refused):
    for name in refused:
        with pytest.raises(InvalidInput, match=cause):
            names.topic_path(name)


def test_existing_files_stay_readable():
    found = [names.file_path(name) for name in ("memory", "PROFILE.md", "why?", "2026-01-02")]
    assert found == ["MEMORY.md", "profile.md", "why?.md", "2026-01-02.md"]
    assert [names.kind(path) for path in found] == ["index", "profile", "topic", "daily"]


def test_fold():
    assert names.fold("CAFE\u0301.md") == names.fold("caf\xe9.md") != names.fold("cafe.md")


def test_a_conflict_copy_is_named_by_its_git_blob(tmp_path):
    (tmp_path / "file").write_bytes("缓存\n".encode())
    copy = names.conflict_path("a/b.md", "缓存\n")
    assert copy == f"a/b.conflict-{git(tmp_path, 'hash-object', 'file')[:8]}.md"
    assert (names.kind(copy), names.conflict_of(copy)) == ("conflict", "a/b.md")
    assert names.conflict_path(copy, "缓存\n") == copy
