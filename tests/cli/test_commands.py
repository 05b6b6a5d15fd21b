import json
import os
import shlex
import subprocess
import sys
from datetime import datetime

import pytest
from click.testing import CliRunner

from gitmem.cli.main import MODULES, cli
from tests.support import open_terminal


@pytest.fixture
def run(project_dir):
    def invoke(*args, input=None, code=0):
        result = CliRunner().invoke(cli, ["-C", str(project_dir), *args], input=input)
        assert result.exit_code == code, result.output or repr(result.exception)
        return result

    return invoke


def test_a_note_goes_in_and_comes_out_byte_for_byte(run):
    typed = "\ufeff# 缓存\r\n\r\n\x1b[31mred\x1b[0m, no final newline".encode()
    run("write", "缓存", input=typed)
    assert run("read", "缓存.md").stdout_bytes == typed


def test_a_note_may_start_with_a_dash_but_a_wrong_flag_is_no_note(run):
    run("write", "list", "- the first point")
    assert run("read", "list").stdout == "- the first point"
    assert "--apend" in run("write", "list", "--apend", code=2).stderr


def test_json_has_the_promised_shapes(run):
    run("write", "caching", "Redis keys expire after 30 minutes.")
    run("profile", "--section", "work", "--add", "Backend")
    [hit] = json.loads(run("search", "redis", "--json").stdout)["results"]
    assert (hit["scope"], hit["id"], hit["title"]) == ("project", "caching", "caching")
    assert "Redis" in hit["excerpt"] and hit["score"] > 0
    newest, oldest = json.loads(run("log", "--json").stdout)["commits"]
    assert (newest["scope"], newest["op"], newest["paths"]) == ("global", "profile", ["profile.md"])
    assert oldest["subject"] == "write: caching"
    assert datetime.fromisoformat(oldest["time"]).tzinfo
    profile = json.loads(run("profile", "--json").stdout)
    assert profile["version"] == 1
    assert profile["sections"][0] == {"section": "工作背景", "lines": ["Backend"]}


@pytest.mark.parametrize(
    "args",
    [
        "read a", "list", "why", "why redis", "show", "diff", "diff --since yesterday", "status",
        "config", "config max_relevant 3", "daily done", "forget a", "move a b", "undo --dry-run",
        "move a --scope global", "revert HEAD", "restore a --at HEAD~1", "disable", "enable",
        "flush", "demo",
    ],
)  # fmt: skip
def test_a_command_prints_json_on_request(run, args):
    run("write", "a", "redis one")
    run("write", "a", "redis two")
    assert isinstance(json.loads(run(*args.split(), "--json").stdout), dict)


@pytest.mark.parametrize(
    ("args", "input", "code", "cause"),
    [
        (("write", "../up", "x"), None, 1, "outside"),
        (("write", "Profile", "x"), None, 1, "reserved"),
        (("write", "a"), b"\xff\xfe", 1, "UTF-8"),
        (("write", "a"), b"x" * (2**20 + 1), 1, "1 MiB"),
        (("write", "a"), b"", 1, "empty"),
        (("config", "max_relevant", "-1"), None, 1, "1 to 20"),
        (("config", "max_relevent"), None, 1, "max_relevant"),
        (("config", "llm.model", "\udcff"), None, 1, "UTF-8"),
        (("write", "a", "x", "--tag", "\udcff"), None, 1, "UTF-8"),
        (("show", "abcdef1"), None, 1, "no commit"),
        (("log", "--since", "01/02/2026"), None, 1, "could be"),
        (("serach", "a"), None, 2, "Did you mean search"),
        (("rm", "a"), None, 2, "Did you mean forget"),
        (("--json", "list"), None, 2, "after the command"),
        (("list", "-C", "."), None, 2, "before the command"),
        (("daily", "moved", "it"), None, 2, "quotes"),
        (("config", "llm.model", "--unste"), None, 2, "--unste"),
        (("read",), None, 2, "TOPIC"),
        (("revert",), None, 2, "--session"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_is_one_line_that_names_the_cause(run, args, input, code, cause):
    result = run(*args, input=input, code=code)
    [line] = result.stderr.splitlines()
    assert cause in line and result.stdout == ""


def test_the_user_is_told_of_a_redaction(run):
    assert "redacted" in run("write", "db", "postgres://app:hunter2secret@db/app").stderr


def test_the_demo_leaves_nothing_behind(gitmem, home, project_dir):
    shown = gitmem("demo").stdout
    assert "> Product pages are cached in Redis" in shown and "revert: write: queue" in shown
    assert "nothing, since no memory is relevant" in shown
    assert not home.exists() and not (project_dir / ".dsh").exists()


@pytest.mark.parametrize("name", MODULES)
def test_each_command_has_help_with_an_example(run, name):
    shown = run(name, "--help").stdout
    assert f"gitmem {name}" in shown.partition("Example")[2]
    assert "--json" in shown


def test_completion_offers_commands_and_topics(gitmem):
    gitmem("write", "caching", "one")

    def offered(line):
        asked = {"_GITMEM_COMPLETE": "bash_complete", "COMP_WORDS": line}
        return gitmem(env={**asked, "COMP_CWORD": str(line.count(" "))}).stdout.split()

    assert offered("gitmem sea") == ["plain,search"]
    assert offered("gitmem read ca") == offered("gitmem write ca") == ["plain,caching"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs Bash 4.4")
def test_a_name_that_bash_completes_is_one_word(gitmem, project_dir):
    name = "my (缓存) $HOME's note"
    gitmem("write", name, "one")
    script = gitmem(env={"_GITMEM_COMPLETE": "bash_source"}).stdout + (
        'COMP_WORDS=(gitmem read my); COMP_CWORD=2; _gitmem_completion "$0"\n'
        'eval "printf [%s] ${COMPREPLY[0]}"'
    )
    program = os.path.join(os.path.dirname(sys.executable), "gitmem")
    done = subprocess.run(["bash", "-c", script, program], cwd=project_dir, capture_output=True)
    assert done.stdout.decode() == f"[{name}]"


def test_help_is_a_word_too(run):
    assert run("help").stdout == run("--help").stdout
    assert run("help", "write").stdout == run("write", "--help").stdout


def test_a_default_is_told_from_this_projects_own_value(run):
    run("config", "enable_capture", "false", "--scope", "project")
    result = run("config", "enable_capture", "true")
    assert result.stdout == "enable_capture = true\n" and "own value, false" in result.stderr
    assert run("config", "enable_capture").stdout == "false\n"
    assert run("config", "enable_capture", "--scope", "global").stdout == "true\n"
    assert "hunter2" not in run("config", "llm.api_key", "hunter2").output


def test_chinese_works_in_a_locale_that_lacks_it(gitmem, memory):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    gitmem("write", "缓存", "三十分钟", env=ascii_only)
    assert "三十分钟" in gitmem("list", env=ascii_only).stdout
    assert memory.read("缓存") == "三十分钟"


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_gets_colour_and_ages_but_no_escapes_from_memory(gitmem, project_dir):
    gitmem("write", "a", "\x1b]0;title\x07text")
    assert "\x1b" not in gitmem("show").stdout
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "gitmem", "-C", project_dir, "show"]
    subprocess.run(command, stdout=theirs, check=True, env={**os.environ, "NO_COLOR": ""})
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    assert "\x1b[32m+" in shown and "\x1b]" not in shown
    assert "just now" in shown or "minute" in shown


@pytest.mark.parametrize("args", [["write"], ["write", "a"], ["daily"]])
def test_asking_for_help_saves_nothing(run, project_dir, args):
    assert run(*args, "-h").stdout.startswith("Usage:")
    run(*args, "-y", code=2)
    assert not (project_dir / ".dsh").exists()


def test_why_gives_its_verdict_in_words_and_only_the_figures_that_it_has(gitmem):
    assert gitmem("why", "ok").stdout.splitlines()[1:] == [
        "Verdict: nothing to look up (a bare acknowledgement; decided by rules)",
        "Injected: nothing",
    ]


def test_why_says_that_memory_is_off(gitmem):
    gitmem("disable")
    assert "gitmem enable" in gitmem("why", "Which port?").stdout


def test_asking_the_hook_for_help_is_no_failure(gitmem):
    assert "Usage" in gitmem("hook", "-h").stdout


def test_a_dash_at_a_terminal_is_not_taken_for_the_text(memory, project_dir):
    keyboard, terminal = open_terminal()
    os.write(keyboard, b"Typed text.\n\x04")
    command = [sys.executable, "-m", "gitmem", "write", "note", "-", "--tag", "x"]
    subprocess.run(command, stdin=terminal, cwd=project_dir, check=True, capture_output=True)
    os.close(keyboard)
    os.close(terminal)
    assert memory.read("note").endswith("\nTyped text.\n")


def test_no_character_in_a_note_becomes_a_terminal_escape(memory, gitmem):
    memory.write("note", "heron \x1b]0;a \U0010fffd]0;b")
    shown = gitmem("search", "heron").stdout
    assert "]0;b" in shown and "\x1b" not in shown


def test_the_commands_that_review_prints_work_for_a_name_like_an_option(memory, gitmem):
    memory.write("-legacy", "No releases.", expires="2020-01-01")
    [expired] = memory.review().expired
    gitmem(*shlex.split(expired.command)[1:])
    assert memory.review().expired == ()
    gitmem(*shlex.split(expired.forget)[1:])
    assert memory.list() == []
