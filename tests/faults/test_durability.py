"""The order of system calls, as `strace` sees it: a power cut keeps only what was synced."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.faults.scenarios import SCENARIOS
from tests.support import git, needs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="strace is Linux's")

SYNC = re.compile(r"f(?:data)?sync\(\d+<(.*)>\) += 0")
RENAME = re.compile(r'rename\w*\(.*?"(.*?)".*?"(.*?)".*\) += 0')
GONE = re.compile(r'unlink\w*\(.*?"(.*?)".*\) += 0')
MADE = re.compile(r'mkdir\w*\(.*?"(.*?)".*\) += 0')


def traced(project_dir, tmp_path, *args):
    """The command's syncs, renames, deletions and new folders, in order."""
    log = tmp_path / "strace.log"
    calls = "trace=/^(fsync|fdatasync|rename.*|unlink.*|mkdir.*)$"
    command = [needs("strace"), "-y", "-s999", "-e", calls, "-o", log, sys.executable, "-m"]
    subprocess.run([*command, "gitmem", *args], cwd=project_dir, check=True, capture_output=True)
    patterns = {"sync": SYNC, "rename": RENAME, "gone": GONE, "made": MADE}
    return [
        (kind, *found.groups())
        for line in log.read_text().splitlines()
        for kind, pattern in patterns.items()
        if (found := pattern.match(line))
    ]


def assert_durable(calls, path):
    """By the end of `calls`: its data was synced before it got its name, and then its name was."""
    at, source = next((n, c[1]) for n, c in enumerate(calls) if c[0] == "rename" and c[2] == path)
    assert ("sync", source) in calls[:at], f"the data of {path}"
    assert ("sync", os.path.dirname(path)) in calls[at:], f"the name of {path}"
    for at, (kind, folder, *_) in enumerate(calls):
        if kind == "made" and path.startswith(folder + "/"):
            assert ("sync", os.path.dirname(folder)) in calls[at:], f"the folder {folder}"


@pytest.mark.parametrize("stored", ["loose", "packed"])
def test_objects_are_synced_before_the_branch_moves(stored, project_dir, tmp_path):
    if stored == "loose":
        root, args = project_dir / ".dsh" / "memory", ("write", "infra/port", "8080")
    else:
        items = [{"question": "Q", "answer": "A", "sessionId": str(n)} for n in range(150)]
        items = [item | {"id": str(n), "time": 10**12 + n} for n, item in enumerate(items)]
        (tmp_path / "export.json").write_text(json.dumps(items))
        root, args = project_dir / ".dsh" / "memory-db", ("import", tmp_path / "export.json")
    calls = traced(project_dir, tmp_path, *args)

    branch = str(root / ".git" / "refs" / "heads" / "main")
    (moved,) = [n for n, call in enumerate(calls) if call[0] == "rename" and call[2] == branch]
    objects = [path for path in (root / ".git" / "objects").rglob("*") if path.is_file()]
    assert {path.parent.name == "pack" for path in objects} == {stored == "packed"}
    for path in (*objects, Path(root, ".git", "HEAD"), Path(root, ".git", "gitmem", "pending")):
        assert_durable(calls[:moved], str(path))
    for path in (branch, root / ".git" / "index", *root.rglob("*.md")):
        assert_durable(calls, str(path))


def test_a_purge_syncs_what_it_keeps_before_it_deletes_an_object(memory, project_dir, tmp_path):
    for name in ("port", "door", "queue"):
        memory.write(name, f"About the {name}.\n")
    calls = traced(project_dir, tmp_path, "purge", "door", "--yes")

    git_dir = project_dir / ".dsh" / "memory" / ".git"
    loose = re.compile(re.escape(str(git_dir)) + r"/objects/\w\w/\w{38}")
    first = next(n for n, call in enumerate(calls) if call[0] == "gone" and loose.match(call[1]))
    kept = [path for path in (git_dir / "objects").rglob("*") if path.is_file()]
    assert kept
    for path in (*kept, git_dir / "refs" / "heads" / "main"):
        assert_durable(calls[:first], str(path))


def stored_objects(git_dir):
    return {path for path in (git_dir / "objects").rglob("*") if path.is_file()}


def test_a_merge_syncs_both_sides_objects_before_the_branch_moves(memory, project_dir, tmp_path):
    SCENARIOS["merge"](memory, tmp_path)
    root = Path(memory.path("global"))
    before = stored_objects(root / ".git")
    calls = traced(project_dir, tmp_path, "sync", "--pull")

    assert len(git(root, "log", "-1", "--format=%P").split()) == 2
    branch = str(root / ".git" / "refs" / "heads" / "main")
    moved = max(n for n, call in enumerate(calls) if call[0] == "rename" and call[2] == branch)
    new = stored_objects(root / ".git") - before
    assert new
    for path in (*new, root / ".git" / "gitmem" / "pending"):
        assert_durable(calls[:moved], str(path))
    for path in (branch, root / ".git" / "index", root / "style.md"):
        assert_durable(calls, str(path))


def test_upkeep_syncs_its_pack_before_it_deletes_an_object(memory, project_dir, tmp_path):
    for name in ("port", "door", "queue"):
        memory.write(name, f"About the {name}.\n")
    git_dir = Path(memory.path(), ".git")
    loose = stored_objects(git_dir)
    calls = traced(project_dir, tmp_path, "flush")

    first = next(n for n, call in enumerate(calls) if call[0] == "gone" and Path(call[1]) in loose)
    packed = stored_objects(git_dir)
    assert {path.suffix for path in packed} == {".pack", ".idx"}
    for path in packed:
        assert_durable(calls[:first], str(path))
