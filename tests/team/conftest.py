import os
import time
from pathlib import Path

import pytest

from tests.support import git


@pytest.fixture(autouse=True)
def _no_worker(no_worker):
    pass


@pytest.fixture
def team_dir(project_dir):
    return project_dir / ".agents" / "memory"


@pytest.fixture
def teammate(project_dir):
    """Writes a team note as a teammate would, and with `commit` commits it in 2020."""

    def write(name, content, *, commit=False, checkout=project_dir):
        file = Path(checkout, ".agents", "memory", name)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        # Aged, as a file is by the time that a session starts.
        os.utime(file, (file.stat().st_mtime - 60,) * 2)
        time.sleep(0.025)  # its ctime cannot be set
        if commit:
            git(checkout, "add", ".agents")
            author = ("--author", "Teammate <mate@example.com>", "--date", "2020-03-04T12:00:00Z")
            git(checkout, "commit", "-qm", f"Write {name}", *author)
        return file

    return write
