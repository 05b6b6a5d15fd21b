"""Long work shows how far it has got at a terminal, and nothing in a pipe."""

import io
import json
import shutil
import sys

import pytest

from gitmem.cli.main import cli
from gitmem.home import progress
from tests.archive.archived import turn
from tests.store.machines import Machine, bare


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def run(monkeypatch, home, project_dir, no_worker):
    """Run a command in which all work counts as long, and return its standard error."""
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "listener", None)

    def run(*arguments, stream=Terminal):
        monkeypatch.setattr(sys, "stderr", stream())
        with pytest.raises(SystemExit) as ended:
            cli.main(["-C", str(project_dir), "--home", str(home), *map(str, arguments)])
        assert not ended.value.code
        return sys.stderr.getvalue()

    return run


def test_each_kind_of_long_work_counts_and_then_clears_its_line(run, memory, project, tmp_path):
    def shows(label, *arguments):
        shown = run(*arguments)
        assert f"\r{label}: 0 of " in shown
        last_count = shown.rindex(": 0 of ")
        assert " \r" in shown[last_count:]

    source = tmp_path / "old.json"
    source.write_text(json.dumps([{"question": "Which port?", "answer": "4173.", "time": 1e12}]))
    shows("Adding conversations", "import", source)
    turn(project, 1)
    shows("Doing queued work", "flush")
    shutil.rmtree(project.root("archive").cache_dir)
    shows("Indexing the archive files", "search", "port")
    shows("Comparing texts", "dedupe", "--yes")
    other, remote = Machine(tmp_path / "other"), bare(tmp_path / "remote.git")
    other.put("style", "Tabs.\n")
    other.sync(remote)
    shows("Checking commits", "sync", remote)
    shows("Going through commits", "purge", "style", "--yes")


def test_a_pipe_gets_no_progress(run, project):
    turn(project, 1)
    assert run("flush", stream=io.StringIO) == ""
