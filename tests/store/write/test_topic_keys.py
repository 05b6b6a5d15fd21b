import subprocess
import sys
from functools import partial

import pytest

from gitmem import Memory
from gitmem.errors import InvalidInput
from gitmem.formats import topic
from gitmem.harness import tools
from gitmem.store.history.message import Actor
from gitmem.store.write import topics
from tests.support import git


@pytest.fixture
def memory(project_dir, no_worker):
    return Memory(project_dir)


@pytest.fixture
def write(memory):
    return partial(topics.write, Actor(memory.project), memory.project.root("project"))


def keys(memory, name="db"):
    return topic.parse(memory.read(name), name)[-2:]


def test_new_text_keeps_the_paths_and_drops_the_expiry(memory, write):
    write("db", "Frozen.", paths=[f"{memory.project.dir}/a.sql"], expires="2999/1/4")
    write("db", "Still frozen.", paths=["*.py"], append=True)
    assert keys(memory) == (("a.sql", "*.py"), "2999-01-04")
    assert "no longer expires" in write("db", "Thawed.").warnings[0]
    assert keys(memory) == (("a.sql", "*.py"), "")
    assert "expired after 2020-01-01" in write("db", None, expires="2020-01-01").warnings[0]
    write("db", None, paths=[""], expires="never")
    assert memory.read("db") == "Thawed."


def test_an_expiry_that_is_no_date_is_refused_or_reported(write):
    with pytest.raises(InvalidInput, match="'soon' is not a day"):
        write("db", "Frozen.", expires="soon")
    assert "will not expire" in write("db", "---\nexpires: soon\n---\nFrozen.").warnings[0]


def test_dedupe_joins_paths_but_not_topics_that_expire_apart(memory, write):
    line = "Orders are sharded by region.\n"
    write("db", line, paths=["a"])
    write("copy", line, paths=["b"])
    write("brief", line, expires="2999-01-04")
    memory.dedupe()
    left = sorted(keys(memory, each.id) for each in memory.list())
    assert [(set(paths), expires) for paths, expires in left] == [
        (set(), "2999-01-04"),
        ({"a", "b"}, ""),
    ]


def test_the_command_and_the_tool_set_them(memory):
    given = {"topic": "db", "content": "Frozen.", "paths": "a.sql", "expires": "2999-01-04"}
    tools.call(memory, "memory_write", given)
    assert keys(memory) == (("a.sql",), "2999-01-04")
    command = [sys.executable, "-m", "gitmem", "-C", memory.project.dir, "write", "db"]
    subprocess.run([*command, "--path", "db/**", "--expires", "never"], input=b"", check=True)
    assert memory.read("db") == '---\npaths: ["db/**"]\n---\nFrozen.'


def test_an_absolute_path_in_a_linked_worktree_is_made_relative(project_dir, tmp_path):
    git(project_dir, "commit", "-q", "--allow-empty", "-m", "First")
    git(project_dir, "worktree", "add", "-q", tmp_path / "wt")
    memory = Memory(tmp_path / "wt")
    memory.write("app", "Text.", paths=[str(tmp_path / "wt/a.py"), str(project_dir / "b.py")])
    assert topic.parse(memory.read("app"), "app").paths == ("a.py", "b.py")
