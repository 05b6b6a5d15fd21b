"""Real Git, as the judge of what gitmem wrote."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent / "fixtures"
IDENTITY = ("-c", "user.name=Tester", "-c", "user.email=tester@example.com")


def needs(program):
    """Where a program is. Without it the test skips, or fails in CI."""
    if found := shutil.which(program):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


def git(directory, *args, check=True):
    done = subprocess.run(
        ["git", "-C", str(directory), "-c", "core.quotePath=false", *IDENTITY, *map(str, args)],
        capture_output=True,
        encoding="utf-8",
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_sound(root_dir):
    git(root_dir, "fsck", "--strict")
    assert git(root_dir, "--no-optional-locks", "status", "--porcelain") == ""


def files(root_dir):
    """A root's Markdown, by path."""
    root = Path(root_dir)
    return {
        path.relative_to(root).as_posix(): path.read_bytes().decode() for path in root.rglob("*.md")
    }


def open_terminal():
    """A pseudo-terminal's two ends."""
    return pytest.skip("needs a POSIX pseudo-terminal") if os.name == "nt" else os.openpty()
