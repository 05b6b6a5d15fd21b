"""What real packagers and formatters do with a root, and what gitmem says of it."""

import importlib
import json
import os
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from gitmem import Memory
from gitmem.harness import root_checks
from tests.support import files, git, needs

PYPROJECT = """[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "shop"
version = "1"
"""
SDIST = "[tool.hatch.build.targets.sdist]\n"
PRETTIER = Path(__file__).parents[2] / ".harnesses/prettier/node_modules/.bin/prettier"


@pytest.fixture
def used(memory, project_dir, no_worker):
    memory.write("deploys", "* Deploys go through *zephyr*.")
    memory.add_exchange("Which bastion?", "* It is *zephyr*.")
    (project_dir / "shop").mkdir()
    (project_dir / "shop" / "__init__.py").touch()
    return memory


@pytest.fixture
def start(gitmem, project_dir):
    def session_start():
        event = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(project_dir)}
        output = gitmem("hook", "claude-code", input=json.dumps(event)).stdout
        return json.loads(output or "{}").get("systemMessage", "")

    return session_start


def found(memory):
    return [problem.key for problem in root_checks.problems(memory.project)]


def npm_takes(folder):
    command = [needs("npm"), "pack", "--dry-run", "--json", "--offline", "--no-update-notifier"]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
    return [file["path"] for file in json.loads(done.stdout)[0]["files"] if ".dsh" in file["path"]]


def hatchling_takes(folder):
    load = importlib.import_module if os.environ.get("CI") else pytest.importorskip
    built = next(
        load("hatchling.builders.sdist")
        .SdistBuilder(str(folder))
        .build(directory=str(folder.parent / "dist"))
    )
    with tarfile.open(built) as archive:
        return any(".dsh/" in name and name.endswith(".md") for name in archive.getnames())


@pytest.mark.parametrize("more", [{}, {"files": ["**"]}])
def test_npm_packs_no_memory(more, used, project_dir):
    (project_dir / "package.json").write_text(json.dumps({"name": "a", "version": "1.0.0", **more}))
    (project_dir / ".npmignore").write_text("*.log\n")
    assert npm_takes(project_dir) == [] and found(used) == []


def test_a_session_hides_the_roots_of_an_older_release_from_npm(used, project_dir, start):
    (project_dir / "package.json").write_text('{"name": "a", "version": "1.0.0"}')
    (project_dir / ".dsh" / ".gitignore").unlink()
    assert npm_takes(project_dir) and found(used) == ["npm project", "npm archive"]
    assert start() == "" and npm_takes(project_dir) == []


def test_a_turn_before_git_init_is_not_staged_and_the_user_s_files_are(tmp_path):
    (skill := tmp_path / "new" / ".dsh" / "skills" / "a.md").parent.mkdir(parents=True)
    skill.write_text("A skill.")
    Memory(tmp_path / "new").add_exchange("Which bastion?", "zephyr")
    git(tmp_path / "new", "init", "-q", "--template=")
    git(tmp_path / "new", "add", "-A")
    assert git(tmp_path / "new", "ls-files") == ".dsh/skills/a.md\n"


def test_the_user_s_own_gitignore_is_added_to(memory, project_dir):
    (own := project_dir / ".dsh" / ".gitignore").parent.mkdir()
    own.write_bytes(b"\xef\xbb\xbfmemory/\r\ncache")
    memory.write("a", "one")
    memory.write("b", "two")
    memory.relocate()
    assert own.read_bytes() == b"\xef\xbb\xbfmemory/\r\ncache\r\n/memory-db/\r\n"


@pytest.mark.parametrize(
    ("options", "gitignore", "taken"),
    [
        ("", "", True),
        ("", ".dsh/\r\n", False),
        ("", ".*\n!.gitignore\n", False),
        ("", ".dsh/\ntest_*/\n", True),
        ("", "/.dsh/memory/\n", True),
        ("", "**/memory*\n", False),
        ("", ".[a-d]sh\n", False),
        ("", "# .dsh\n.dsh2\n", True),
        (SDIST + 'exclude = ["/.dsh"]', "", False),
        (SDIST + 'include = ["/shop"]', "", False),
        (SDIST + 'include = ["/shop", "*.md"]', "", True),
        (SDIST + 'only-include = ["shop"]', "", False),
        (SDIST + "ignore-vcs = true", ".dsh\n", True),
        ('[tool.hatch.build]\npackages = ["shop"]', "", False),
        ('[tool.hatch.build.targets.wheel]\npackages = ["shop"]', "", True),
    ],
)
def test_the_check_agrees_with_hatchling(options, gitignore, taken, used, project_dir):
    (project_dir / "pyproject.toml").write_text(PYPROJECT + options)
    (project_dir / ".gitignore").write_bytes(gitignore.encode())
    assert (hatchling_takes(project_dir), found(used)) == (taken, ["hatchling"] * taken)


@pytest.mark.parametrize(
    ("name", "ignore_file", "patterns", "taken"),
    [
        ("Dockerfile", ".gitignore", ".dsh", True),
        ("Dockerfile", ".dockerignore", "./.dsh/", False),
        ("Dockerfile", ".dockerignore", "*\n!shop", False),
        ("Dockerfile", ".dockerignore", "memory*\n**/*.md", True),
        ("api.Dockerfile", "api.Dockerfile.dockerignore", "**/.dsh", False),
        ("Dockerfile.dev", ".containerignore", ".dsh", True),
        ("Containerfile", ".containerignore", ".dsh", False),
    ],
)
def test_docker(name, ignore_file, patterns, taken, used, project_dir):
    (project_dir / name).write_text("FROM scratch\nCOPY . /app\n")
    (project_dir / ignore_file).write_text(patterns)
    assert found(used) == ["Docker"] * taken


@pytest.mark.parametrize("mend", ["none", "ignore", "relocate"])
def test_the_check_agrees_with_prettier(mend, used, project_dir):
    prettier = needs(PRETTIER if PRETTIER.exists() else "prettier")
    (project_dir / ".prettierrc").write_text("{}\n")
    if mend == "ignore":
        (project_dir / ".prettierignore").write_text(".dsh\n")
    elif mend == "relocate":
        used.relocate()
    before = files(used.path("archive"))
    subprocess.run([prettier, "--write", "."], cwd=project_dir, capture_output=True, check=True)
    rewritten = files(used.path("archive")) != before
    assert (rewritten, found(used)) == (mend == "none", ["Prettier"] * rewritten)


def test_the_user_is_told_once_and_the_command_mends_it(used, project_dir, gitmem, start):
    (project_dir / "pyproject.toml").write_text(PYPROJECT)
    notice = start()
    assert "hatchling" in notice and "`gitmem relocate`" in notice
    assert start() == ""
    assert "`gitmem relocate`" in gitmem("doctor", code=1).stdout
    gitmem("relocate")
    gitmem("doctor")
    assert not hatchling_takes(project_dir)


def test_git_clean_is_noticed_even_after_the_next_turn(used, project_dir, gitmem, start):
    git(project_dir, "clean", "-ffdx")
    used.add_exchange("Which port?", "8080.")
    notice = start()
    assert notice.count("has vanished") == 2 and notice.count("`gitmem relocate`") == 1
    assert start() == ""
    assert gitmem("doctor", "--fix", code=1).stdout.count("has vanished") == 2
    gitmem("relocate")
    used.write("port", "8080")
    git(project_dir, "clean", "-ffdx")
    assert found(used) == [] and used.read("port") == "8080"


def test_sync_brings_back_a_vanished_root(used, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "--template=", "remote.git")
    used.sync(str(tmp_path / "remote.git"), "project", branch="shop")
    shutil.rmtree(used.path())
    assert "`gitmem sync`" in root_checks.notice(used.project)
    used.sync()
    assert "zephyr" in used.read("deploys") and found(used) == []


def test_what_an_older_release_writes_after_a_relocation_is_reported(used, project_dir, gitmem):
    used.relocate()
    older = Memory(project_dir, project_dir.parent / "another-home")
    older.write("late", "Written where it used to be.")
    older.add_exchange("Which region?", "It is north.")
    assert "is not read" in root_checks.notice(used.project)
    assert gitmem("doctor", code=1).stdout.count(".dsh/memory-db") == 2
    for problem in root_checks.problems(used.project):
        _, *arguments = shlex.split(problem.mend.split("`")[1])
        gitmem(*arguments)
        shutil.rmtree(arguments[-1])
    assert used.search("used to be") and used.search("north")
    assert root_checks.problems(used.project) == []
