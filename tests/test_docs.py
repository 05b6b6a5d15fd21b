"""The manual says what the code does."""

import json
import re
import shlex

import click
import pytest

from gitmem import Memory
from gitmem.cli.main import cli
from gitmem.home.settings import KEYS, RANGES, Settings
from tests import reference
from tests.reference import CHECKOUT

PAGES = {
    path.relative_to(CHECKOUT).as_posix(): path.read_text(encoding="utf-8")
    for path in (CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md")))
}


def test_the_commands_page_is_current():
    assert PAGES["docs/commands.md"] == reference.commands_page(), reference.__doc__


def test_every_setting_is_listed_with_its_default_and_range():
    rows = re.findall(r"^\| `(\S+)` \| `(.*?)` \|(.*)", PAGES["docs/settings.md"], re.M)
    assert {key: json.loads(default) for key, default, _ in rows} == {
        key: getattr(Settings(), field) for key, field in KEYS.items()
    }
    said = {key: meaning for key, _, meaning in rows}
    for key, (low, high) in RANGES.items():
        assert (f"{low} to {high}" if high else f"from {low}") in said[key]


def test_every_method_is_listed():
    methods = {name for name in dir(Memory) if not name.startswith("_")}
    assert methods <= set(re.findall(r"`(\w+)", PAGES["docs/python.md"]))


def test_the_python_example_runs(project_dir, monkeypatch, capsys):
    monkeypatch.chdir(project_dir)
    exec(re.search(r"```python\n(.*?)```", PAGES["docs/python.md"], re.S)[1], {})
    assert "30 minutes" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_flags_that_a_page_names_exist(page):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", PAGES[page], re.S))
    used = re.findall(r"^gitmem ([a-z].*)", blocks, re.M)
    for line in used + re.findall(r"`gitmem ([a-z][^`]*)`", PAGES[page]):
        name, *words = shlex.split(line, comments=True)
        command = cli.get_command(click.Context(cli), name)
        assert command, line
        flags = {flag for p in command.params for flag in (*p.opts, *p.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= flags | {"--help"}, line


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", PAGES[page], flags=re.S)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        path = (CHECKOUT / page).parent / target if target else CHECKOUT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page_and_ci_runs_its_test_command():
    readme = PAGES["README.md"]
    assert [page for page in PAGES if f"({page})" not in readme] == ["README.md"]
    (command,) = re.findall(r"^python3 .*pytest.*", readme, re.M)
    assert command in (CHECKOUT / ".ci" / "run").read_text().splitlines()


def test_the_readme_shows_what_the_agent_is_really_given(gitmem, project_dir):
    readme = PAGES["README.md"]
    gitmem(*shlex.split(re.search(r"^gitmem (write .*)", readme, re.M)[1], comments=True))
    prompt, shown = re.search(r'"([^"]+)", the agent.*?```text\n(.*?)\n```', readme, re.S).groups()
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s1", "cwd": str(project_dir)}
    reply = gitmem("hook", "claude-code", input=json.dumps(event | {"prompt": prompt})).stdout
    given = json.loads(reply)["hookSpecificOutput"]["additionalContext"]
    dates = re.compile(r"\d{4}-\d\d-\d\d")
    assert dates.sub("", shown) in dates.sub("", given)


def test_the_chinese_guide_has_the_same_steps():
    def outline(page):
        commands = re.findall(r"^gitmem ([a-z]+)", PAGES[page], re.M)
        return re.findall(r"^#+ \d*", PAGES[page], re.M), commands

    english = outline("docs/getting-started.md")
    assert outline("docs/getting-started.zh.md") == english and all(english)
