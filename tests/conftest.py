import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from gitmem.home import queue
from gitmem.home.project import Project
from tests.support import git

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """gitmem's home. No test sees the real user's files, Git settings or keys."""
    harnesses = ("DSH_", "CLAUDE", "ANTHROPIC", "CODEX", "GEMINI", "QWEN", "COPILOT", "CURSOR")
    for name in list(os.environ):
        if name.startswith(("GIT", "XDG_", *harnesses)):
            monkeypatch.delenv(name)
    user = tmp_path / "user"
    user.mkdir()
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("USERPROFILE", str(user))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GITMEM_HOME", str(tmp_path / "gitmem-home"))
    return tmp_path / "gitmem-home"


@pytest.fixture
def no_worker(monkeypatch):
    """Jobs stay queued until the test runs them. Lists the homes whose worker was asked for."""
    woken = []
    monkeypatch.setattr(queue, "wake", woken.append)
    return woken


@pytest.fixture
def project_dir(tmp_path):
    folder = tmp_path / "shop"
    folder.mkdir()
    git(folder, "init", "-q", "--template=")
    return folder


@pytest.fixture
def project(project_dir):
    return Project(project_dir)


@pytest.fixture
def memory(project_dir):
    from gitmem import Memory

    return Memory(project_dir)


@pytest.fixture
def gitmem(project_dir):
    """Runs the real program in the project. `code` is the exit code that it must give."""

    def run(*args, input="", code=0, cwd=project_dir, env=None):
        done = subprocess.run(
            [sys.executable, "-P", "-m", "gitmem", *map(str, args)],
            input=input,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run
