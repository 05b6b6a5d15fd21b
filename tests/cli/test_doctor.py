"""Each fault is made, doctor is asked, and the very command that it advises is run in a shell."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from gitmem.cli.main import cli
from gitmem.errors import GitmemError
from gitmem.store.git import locks
from tests.store.machines import Machine, bare, clone, push_all, settle
from tests.support import assert_sound, git, needs

OWN_FILES = (".gitmem", ".gitignore", ".gitattributes")
HARMS = {
    "emptied": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "zeroed": lambda data: bytes(len(data)),
}


class Patient(Machine):
    """A project with two branches of code and work in progress, and notes with a history."""

    def __init__(self, folder):
        super().__init__(folder)
        self.code, self.root = self.folder / "shop", self.dir("project")
        git(self.code, "switch", "-qc", "main")
        git(self.code, "commit", "-q", "--allow-empty", "-m", "first")
        git(self.code, "switch", "-qc", "feature")
        (self.code / "app.py").write_text("staged")
        git(self.code, "add", "app.py")
        self.write("caching", "Five minutes.\n")
        self.write("caching", "Ten minutes.\n")
        self.write("deploy", "On Tuesdays.\n")

    def problems(self, *flags):
        where = ["-C", str(self.code), "--home", str(self.folder / "home")]
        result = CliRunner().invoke(cli, [*where, "doctor", "--json", *flags])
        assert result.stdout, result.exception
        findings = json.loads(result.stdout)["findings"]
        found = [f"{each['detail']} {each['mend']}" for each in findings if each["mend"]]
        assert result.exit_code == bool(found)
        return found

    def code_state(self):
        inside = (path for path in (self.code / ".git").rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in (*inside, self.code / "app.py")}

    def run_advised(self, problem):
        if command := " && ".join(re.findall("`(git .*?)`", problem)):
            return subprocess.run(command, shell=True, cwd=self.code, capture_output=True)
        assert "`gitmem doctor --fix`" in problem
        return self.problems("--fix")

    def cure(self, words, head):
        """Follow doctor's advice. Then all is well, with the same files, history and code."""
        code, notes = self.code_state(), self.files("project")
        problems = self.problems()
        assert any(words in problem for problem in problems), problems
        self.run_advised(problems[0])
        assert self.problems() == []
        assert (self.code_state(), self.files("project")) == (code, notes)
        assert_sound(self.root)
        git(self.root, "merge-base", "--is-ancestor", head, "main")
        self.write("caching", "An hour.\n")
        assert_sound(self.root)

    def loose(self, revision):
        name = git(self.root, "rev-parse", revision).strip()
        return self.root / ".git/objects" / name[:2] / name[2:]

    def connect(self):
        remote = bare(self.folder / "remote.git")
        self.sync(remote, scope="project")
        return remote


def harm(path, how="emptied"):
    path.chmod(0o600)
    path.write_bytes(HARMS[how](path.read_bytes()))


@pytest.fixture
def patient(tmp_path, monkeypatch):
    monkeypatch.setattr("gitmem.harness.doctor.checks._harnesses", lambda home: [])
    monkeypatch.setattr(locks, "GIT_WAIT_SECONDS", 0.05)
    return Patient(tmp_path / "it's $HOME")


@pytest.fixture
def head(patient):
    return patient.head("project")


@pytest.mark.parametrize(
    ("name", "how"),
    [
        *((".git/HEAD", how) for how in HARMS),
        *((".git/refs/heads/main", how) for how in HARMS),
        (".git/index", "cut short"),
        (".git/config", "zeroed"),
        *((name, "emptied") for name in OWN_FILES),
    ],
)
def test_a_damaged_file_is_named_and_repaired(patient, head, name, how):
    harm(patient.root / name, how)
    assert "detached" not in " ".join(patient.problems())
    patient.cure("The branch of" if name.endswith("main") else str(patient.root / name), head)


@pytest.mark.parametrize("name", ["HEAD", "refs/heads/main"])
def test_a_write_does_not_start_history_anew_when_a_file_is_gone(patient, head, name):
    (patient.root / ".git" / name).unlink()
    with pytest.raises(GitmemError, match="doctor --fix"):
        patient.write("new", "Text.")
    patient.cure("is damaged", head)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("switch --detach", "detached"),
        ("switch -c other", "is on branch other"),
        ("branch -m master", "is on branch master"),
        ("revert --no-commit HEAD", "middle of a Git revert"),
    ],
)
def test_an_advised_git_command_works_and_never_reaches_the_code(patient, head, command, words):
    notes, code = patient.files("project"), patient.code_state()
    git(patient.root, *command.split())
    [problem] = patient.problems()
    assert words in problem

    # Git now passes over the root's .git, and would find the project's.
    sound = (patient.root / ".git/HEAD").read_bytes()
    harm(patient.root / ".git/HEAD")
    assert patient.run_advised(problem).returncode != 0
    (patient.root / ".git/HEAD").write_bytes(sound)

    assert patient.run_advised(problem).returncode == 0
    assert patient.problems() == []
    assert patient.files("project") == notes and patient.head("project") == head
    assert patient.code_state() == code


def test_commits_made_on_a_detached_head_are_not_left_behind(patient):
    git(patient.root, "switch", "--detach")
    (patient.root / "deploy.md").write_text("On Fridays.\n")
    git(patient.root, "commit", "-am", "by hand")
    patient.cure("detached", git(patient.root, "rev-parse", "HEAD").strip())


def test_an_old_commit_that_was_only_looked_at_does_not_become_the_branch(patient, head):
    git(patient.root, "switch", "--detach", "HEAD~2")
    patient.run_advised(*patient.problems())
    assert patient.problems() == [] and patient.head("project") == head


@pytest.mark.parametrize("revision", ["HEAD:caching.md", "HEAD:.gitmem", "HEAD^{tree}"])
@pytest.mark.parametrize("how", ["emptied", "cut short"])
def test_an_object_is_restored_from_the_files(patient, head, revision, how):
    harm(patient.loose(revision), how)
    patient.cure("is damaged", head)


@pytest.mark.parametrize("revision", ["HEAD", "HEAD~2:caching.md", "HEAD~1^{tree}"])
def test_an_object_is_restored_from_the_remote(patient, head, revision):
    patient.connect()
    harm(patient.loose(revision))
    patient.cure("is damaged", head)


def test_an_empty_object_blocks_neither_its_topic_nor_a_sync(patient):
    remote = patient.connect()
    harm(patient.loose("HEAD:caching.md"))
    harm(patient.loose("HEAD~2:caching.md"))
    patient.write("caching", "And more.\n", append=True)
    patient.sync()
    assert "Ten minutes." in git(remote, "show", f"{patient.head('project')}:caching.md")
    assert_sound(patient.root)


@pytest.mark.parametrize("ending", ["idx", "pack"])
def test_a_damaged_pack_is_restored(patient, head, ending):
    if ending == "pack":
        patient.connect()
    git(patient.root, "gc", "-q")
    harm(*patient.root.glob(f".git/objects/pack/*.{ending}"), "cut short")
    patient.cure("is damaged", head)


def test_an_object_with_no_copy_is_named_and_the_last_resort_keeps_the_notes(patient):
    notes = patient.files("project")
    harm(lost := patient.loose("HEAD~2:caching.md"))
    [problem] = patient.problems("--fix")
    assert lost.name in problem and "move it away" in problem
    shutil.move(patient.root / ".git", patient.folder / "old.git")
    patient.daily("Started again.")
    assert patient.problems() == [] and patient.files("project").items() >= notes.items()


@pytest.mark.parametrize("name", ["index.lock", "refs/heads/main.lock"])
def test_a_stale_lock_is_named_and_left_for_a_person(patient, name):
    (lock := patient.root / ".git" / name).touch()
    [problem] = patient.problems("--fix")
    assert str(lock) in problem and "delete that file" in problem
    lock.unlink()
    patient.write("new", "Text.")
    assert patient.problems() == []


@pytest.mark.parametrize("folder", [".", ".git/refs/heads"])
def test_a_read_only_root_is_named(patient, folder):
    bound = [needs("setpriv"), "--bounding-set=-dac_override"] if os.getuid() == 0 else []
    command = [sys.executable, "-P", "-m", "gitmem", "--home", patient.folder / "home", "doctor"]
    (path := patient.root / folder).chmod(0o500)
    done = subprocess.run([*bound, *command], cwd=patient.code, capture_output=True, text=True)
    path.chmod(0o700)
    assert done.returncode == 1 and f"{path} cannot be written" in done.stdout


@pytest.mark.parametrize("how", ["cut short", "zeroed", "words lost"])
def test_a_damaged_search_index_is_named_and_rebuilt(patient, head, how):
    patient.search("Tuesdays")
    path = Path(patient.project.root("project").cache_dir, "search.db")
    if how in HARMS:
        harm(path, how)
    else:
        with closing(sqlite3.connect(path, isolation_level=None)) as db:
            [(table,), *_] = db.execute("SELECT name FROM sqlite_master WHERE name GLOB '*_data'")
            db.execute(f"DELETE FROM {table} WHERE id > 10")
    patient.cure(f"{path} is damaged", head)
    assert [hit.id for hit in patient.search("Tuesdays")] == ["deploy"]


@pytest.mark.parametrize("how", HARMS)
def test_damaged_own_files_are_never_committed(tmp_path, how):
    machine, remote = Machine(tmp_path / "a"), bare(tmp_path / "remote.git")
    machine.put("notes", "one\n")
    for name in OWN_FILES:
        harm(machine.dir() / name, how)
    machine.sync(remote)
    assert git(remote, "rev-list", "--count", "main") == "1\n"
    assert_sound(machine.dir())


def test_a_rule_of_the_users_is_kept_and_gitmems_are_put_back(patient):
    rules = (path := patient.root / ".gitignore").read_text()
    path.write_text("drafts/\n")
    patient.daily("One.")
    harm(path)
    patient.daily("Two.")
    assert git(patient.root, "show", "HEAD:.gitignore") == "drafts/\n" + rules
    assert_sound(patient.root)


@pytest.mark.parametrize("where", ["root", "remote"])
def test_own_files_that_plain_git_committed_empty_are_repaired(tmp_path, where):
    a, b, remote = Machine(tmp_path / "a"), Machine(tmp_path / "b"), bare(tmp_path / "remote.git")
    a.put("notes", "one\n")
    a.put("private", "two\n")
    a.purge("private", scope="global")
    a.sync(remote)
    sound = [git(remote, "show", f"main:{name}") for name in OWN_FILES]
    plain = a.dir() if where == "root" else clone(remote, tmp_path / "plain")
    for name in OWN_FILES:
        harm(plain / name)
    push_all(plain) if where == "remote" else git(plain, "commit", "-am", "by hand")
    b.sync(remote)
    assert settle(a, b)["notes.md"] == "one\n"
    assert [git(remote, "show", f"main:{name}") for name in OWN_FILES] == sound
