"""install, uninstall and doctor, as a user runs them."""

import json
import os
import shlex
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from gitmem.cli import consent
from gitmem.cli.main import cli
from gitmem.harness.gemini import installer as gemini
from gitmem.harness.install import plan
from gitmem.home import failures, queue
from tests.support import git


@pytest.fixture
def run(project_dir, monkeypatch):
    """Runs a command in this process, where no harness is found on PATH."""
    monkeypatch.setattr("shutil.which", lambda name: None)

    def run(*args, code=0, input=""):
        result = CliRunner().invoke(cli, ["-C", str(project_dir), *args], input=input)
        assert result.exit_code == code, result.output or result.exception
        return json.loads(result.stdout) if "--json" in args else result.output

    return run


def put(name, text):
    path = Path.home() / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def problems(run, *flags):
    findings = run("doctor", "--json", *flags, code=1)["findings"]
    return [f"{finding['detail']} {finding['mend']}" for finding in findings if finding["mend"]]


def test_bare_install_sets_up_what_is_there_and_uninstall_leaves_memory(run, memory, project):
    assert "No harness was found" in run("install", code=1)
    settings = put(".gemini/settings.json", "{\n  // mine\n}\n")
    put(".codex/config.toml", "")
    said = run("install")
    assert f"changed {settings}" in said and "approve" in said and "is recorded" in said
    assert "Claude Code" not in said
    assert run("install").count("already set up") == 2

    memory.write("caching", "Five minutes.")
    assert project.root("project").dir in run("uninstall")
    assert settings.read_text() == "{\n  // mine\n}\n"
    assert memory.read("caching") == "Five minutes."


def test_a_dry_run_shows_the_edit_without_secrets_and_changes_nothing(run, home):
    text = '{\n  "key": "sk-ant-api03-' + "aB3dE5gH7j" * 5 + '"\n}\n'
    settings = put(".claude/settings.json", text)
    said = run("install", "claude-code", "--dry-run", "--extraction")
    assert f"would change {settings}" in said and "hook claude-code" in said
    assert "aB3dE5gH7j" not in said
    assert (settings.read_text(), home.exists()) == (text, False)


def test_one_broken_file_stops_only_its_own_harness(run):
    broken = put(".claude.json", "{")
    result = run("install", "claude-code", "gemini", "--json", code=1)
    assert [done["harness"] for done in result["harnesses"]] == ["gemini"]
    assert str(broken) in result["refused"]["claude-code"]
    assert not (Path.home() / ".claude").exists()


def sends(project):
    now = project.settings
    model = bool(now.llm_provider)
    return now.enable_capture, model and now.enable_extraction, model and now.classifier != "rules"


@pytest.mark.parametrize(
    ("flags", "uses"),
    [
        ([], (True, False, False)),
        (["--no-capture"], (False, False, False)),
        (["--extraction"], (True, True, False)),
        (["--classifier"], (True, False, True)),
        (["--extraction", "--classifier"], (True, True, True)),
    ],
)
def test_each_use_of_a_model_needs_its_own_flag(flags, uses, run, project):
    said = run("install", "claude-code", *flags)
    assert sends(project) == uses
    told = ("is recorded", "recent questions and answers", "each prompt")
    assert tuple(words in said for words in told) == uses


@pytest.mark.parametrize(
    ("typed", "uses"),
    [("\n\n\n", (True, False, False)), ("n\ny\nn\n", (False, True, False))],
)
def test_a_terminal_is_asked_once(typed, uses, run, project, monkeypatch):
    monkeypatch.setattr(consent, "_at_terminal", lambda: True)
    assert run("install", "dsh", input=typed + "\n").count("? [") == 4
    assert project.settings.project_roots == "home"
    assert sends(project) == uses
    assert "? [" not in run("install", "dsh")


def test_doctor_passes_a_sound_set_up(run, memory, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
    memory.write("caching", "Five minutes.")
    run("install", "gemini")
    said = run("doctor")
    assert "The hooks run." in said and "offers 8 tools" in said and "problem" not in said


def test_doctor_does_not_call_what_it_could_not_check_ok(run, monkeypatch):
    monkeypatch.setenv("PATH", "")
    run("install", "codex")
    (line,) = (line for line in run("doctor").splitlines() if "approved" in line)
    assert line.startswith("note ") and "/hooks" in line and "not on PATH" in line


def test_doctor_fixes_an_index_overdue_work_and_a_python_that_moved(run, memory, project, home):
    memory.write("caching", "Five minutes.")
    memory.search("minutes")
    for cache in Path(project.root("project").cache_dir).glob("*.sqlite"):
        cache.write_bytes(b"damaged" * 1000)
    queue.enqueue(project, "index", delay=-3600)
    failures.record(project.home, "codex hook", "The payload is empty.")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "executable", str(home / "moved" / "python"))
        plan.apply(gemini.install(home))

    result = run("doctor", "--fix", "--json")
    cleared = " ".join(finding["detail"] for finding in result["cleared"])
    for words in ("is damaged", "1 job", "hook does not run", "payload is empty"):
        assert words in cleared
    assert result["ok"] and queue.is_empty(project.home)


def test_doctor_does_not_point_a_harness_at_another_home(run, home):
    plan.apply(gemini.install(home / "other"))
    [problem] = problems(run, "--fix")
    assert f"uses the memory in {home / 'other'}" in problem


def test_doctor_names_what_only_a_person_can_mend(run, memory, project):
    memory.write("caching", "Five minutes.")
    memory.configure("classifier", "inline")
    root = Path(project.root("project").dir)
    blob = git(root, "rev-parse", "HEAD:caching.md").strip()
    memory.write("caching", "Ten minutes.")
    (root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    (root / "binary.md").write_bytes(b"\xff\0")
    (root / ".git/index.lock").touch()
    os.utime(root / ".git/index.lock", (time.time() - 3600,) * 2)
    found = " ".join(problems(run, "--fix"))
    for words in ("classifier has no model", blob, "binary.md", "index.lock"):
        assert words in found
    assert (root / ".git/index.lock").exists()


def test_doctor_names_an_endpoint_without_an_address(run, memory):
    memory.configure("llm.provider", "openai")
    [problem] = problems(run)
    assert "llm.base_url is not" in problem


def test_doctor_reports_settings_that_do_not_parse(run, project):
    project.home.prepare()
    Path(project.home.config_path).write_text("max_relevant = ")
    [problem] = problems(run)
    assert "not valid TOML" in problem


def test_doctor_finds_older_roots_and_its_advice_works(run, memory, project_dir, tmp_path):
    git(project_dir, "-c", "user.name=a", "-c", "user.email=a@b", "commit", "--allow-empty", "-m.")
    git(project_dir, "worktree", "add", "-q", str(tmp_path / "feature"))
    (project_dir / "vendored/.git").mkdir(parents=True)
    roots = [place / ".dsh/memory" for place in (project_dir / "api", tmp_path / "feature")]
    for number, root in enumerate([*roots, project_dir / "vendored/.dsh/memory"]):
        root.mkdir(parents=True)
        (root / f"note{number}.md").write_text(f"Note {number}.")
    for problem, root in zip(problems(run), roots, strict=True):
        assert f"gitmem import {shlex.quote(str(root))}`" in problem
        run("import", str(root))
    assert sorted(topic.id for topic in memory.list()) == ["note0", "note1"]


def test_install_names_the_harnesses_that_are_still_without_memory(run):
    put(".cursor/mcp.json", "{}")
    left_out = "Cursor gets no memory until you run `gitmem install cursor`."
    assert left_out in run("install", "claude-code")
    assert "gets no memory" not in run("install", "cursor")
