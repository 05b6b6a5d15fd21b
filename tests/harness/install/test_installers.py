"""The installers of the harnesses that run hooks, on files as people keep them."""

import codecs
import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from gitmem.errors import Conflict, InvalidInput
from gitmem.harness.claude_code import installer as claude_code
from gitmem.harness.codex import installer as codex
from gitmem.harness.copilot import installer as copilot
from gitmem.harness.cursor import installer as cursor
from gitmem.harness.gemini import installer as gemini
from gitmem.harness.install.plan import apply
from gitmem.harness.qwen import installer as qwen
from gitmem.home import commented_json

THEIR_HOOKS = '"hooks": {\n    "SessionStart": [{"hooks": [{"command": "echo 你好"}]}]\n  }'
THEIR_SERVERS = '{\n  // mine\n  "mcpServers": {"db": {"url": "db"}}\n}\n'
FILES = {
    claude_code: {
        ".claude/settings.json": f'{{\n  {THEIR_HOOKS},\n  "permissions": {{"allow": ["a"]}}\n}}',
        ".claude.json": '{\n  "cost": 0.10,\n  "mcpServers": {\n    "db": {"url": "db"}\n  }\n}\n',
    },
    codex: {
        ".codex/hooks.json": f"{{\n  {THEIR_HOOKS}\n}}\n",
        ".codex/config.toml": (
            '# mine\nmodel = "m" # fast\n\n[mcp_servers.db]\ncommand = "db"\n\n'
            '# trusted\n[projects."/a"]\ntrust_level = "trusted"\n'
        ),
    },
    gemini: {".gemini/settings.json": f"{{\n  // mine\n  {THEIR_HOOKS} /* end */\n}}\n"},
    copilot: {
        ".copilot/hooks/gitmem.json": f"{{{THEIR_HOOKS}}}",
        ".copilot/mcp-config.json": THEIR_SERVERS,
    },
    qwen: {".qwen/settings.json": f'{{\n  "$version": 4, // mine\n  {THEIR_HOOKS}\n}}\n'},
    cursor: {
        ".cursor/hooks.json": '{"version": 1, "hooks": {"sessionStart": [{"command": "a"}]}}',
        ".cursor/mcp.json": THEIR_SERVERS,
    },
}
each = pytest.mark.parametrize("installer", FILES, ids=lambda module: module.ADAPTER.title)


@pytest.fixture(autouse=True)
def no_harness_on_path(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))


def put(name, data):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return path


def snapshot():
    return {path: path.read_bytes() for path in Path.home().rglob("*") if path.is_file()}


def hook_line(installer):
    settings = commented_json.loads(
        (Path.home() / next(iter(FILES[installer]))).read_text("utf-8-sig")
    )
    group = settings["hooks"][next(iter(installer.ADAPTER.steps))][-1]
    return group.get("hooks", [group])[0]["command"]


def problems(installer, home):
    return [finding.detail for finding in installer.check(home, Path.cwd()) if finding.mend]


@each
@pytest.mark.parametrize("windows", [False, True], ids=["plain", "bom-crlf"])
def test_install_only_adds_and_uninstall_restores_every_byte(installer, windows, home):
    for name, text in FILES[installer].items():
        put(name, codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode() if windows else text)
    before = snapshot()

    apply(installer.install(home))
    for path, data in snapshot().items():
        assert b"gitmem" in data
        remaining = iter(data)
        assert all(byte in remaining for byte in before[path])
        assert data.count(b"\r\n") == (data.count(b"\n") if windows else 0)
    assert not installer.install(home).changes

    apply(installer.uninstall())
    assert snapshot() == before
    assert not installer.uninstall().changes


@each
def test_files_that_install_made_are_removed_again(installer, home):
    assert not installer.present()
    apply(installer.install(home))
    assert installer.present()
    apply(installer.uninstall())
    assert snapshot() == {}


@each
@pytest.mark.parametrize(
    "text",
    [
        "",
        "\ufeff{}\r\n",
        '{"hooks": {}, "mcpServers": {}, "permissions": {}}',
        '{"version": 1}',
        '{"hooks": null, "mcpServers": null}',
        '{"hooks": {"Stop": [], "SessionStart": [], "Other": []}, "permissions": {"allow": []}}',
        '{"hooks": {"SessionEnd": [{"hooks": []}]}}',
    ],
)
def test_what_the_user_left_empty_comes_back(installer, text, home):
    for name in FILES[installer]:
        toml = "[mcp_servers]\n" if "mcpServers" in text else ""
        put(name, text if name.endswith(".json") else toml)
    before = snapshot()
    apply(installer.install(home))
    assert not installer.install(home).changes
    apply(installer.install(home / "moved"))
    apply(installer.uninstall())
    assert snapshot() == before


def test_cursor_s_file_keeps_its_version_for_a_hook_that_was_added_later(home):
    apply(cursor.install(home))
    path = Path.home() / ".cursor/hooks.json"
    settings, theirs = json.loads(path.read_text()), {"stop": [{"command": "say done"}]}
    assert settings["hooks"]["postToolUse"][0]["matcher"] == "^(Read|Write)$"
    path.write_text(json.dumps(settings | {"hooks": settings["hooks"] | theirs}))
    apply(cursor.uninstall())
    assert json.loads(path.read_text()) == {"version": 1, "hooks": theirs}


@pytest.mark.parametrize("installer", [copilot, qwen], ids=lambda module: module.ADAPTER.title)
def test_the_check_finds_hooks_that_are_switched_off(installer, home):
    put(f".{installer.ADAPTER.name}/settings.json", '{"disableAllHooks": true}')
    apply(installer.install(home))
    assert problems(installer, home) == ["All hooks are switched off."]


def test_a_hook_added_to_a_once_empty_list_is_all_that_uninstall_leaves(home):
    path = put(".claude/settings.json", '{"hooks": {"Stop": []}}')
    apply(claude_code.install(home))
    settings, theirs = json.loads(path.read_text()), {"hooks": [{"command": "say done"}]}
    settings["hooks"]["Stop"].append(theirs)
    path.write_text(json.dumps(settings))
    apply(claude_code.uninstall())
    assert list(snapshot()) == [path]
    assert json.loads(path.read_text()) == {"hooks": {"Stop": [theirs]}}


@each
def test_a_new_home_replaces_our_entries_in_place(installer, home):
    apply(installer.install(Path.home() / ".dsh"))
    assert "--home" not in hook_line(installer)
    apply(installer.install(home / "it's 记忆"))
    moved = snapshot()
    apply(installer.uninstall())
    apply(installer.install(home / "it's 记忆"))
    assert snapshot() == moved


def test_a_linked_dotfile_stays_a_link_and_keeps_its_mode(home):
    target = put("dotfiles/gemini.json", "{}\n")
    target.chmod(0o640)
    link = Path.home() / ".gemini/settings.json"
    link.parent.mkdir()
    link.symlink_to(target)
    apply(gemini.install(home))
    assert "gitmem" in json.loads(target.read_text())["mcpServers"]
    apply(gemini.uninstall())
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("{}\n", 0o640)


@pytest.mark.parametrize(
    ("installer", "name", "data", "cause"),
    [
        (claude_code, ".claude.json", '{\n"a": 1,\n,}', "line 3 is not valid JSON"),
        (claude_code, ".claude/settings.json", "[]", "not hold a JSON object"),
        (claude_code, ".claude/settings.json", '{"hooks": {"Stop": 1}}', '"hooks.Stop" is not a'),
        (gemini, ".gemini/settings.json", "/* a\nb */ {]", "line 2 is not valid JSON"),
        (gemini, ".gemini/settings.json", "{}".encode("utf-16"), "not UTF-8"),
        (codex, ".codex/config.toml", "model = ", "not valid TOML"),
        (codex, ".codex/config.toml", "mcp_servers = 1", "not a table"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_refused(installer, name, data, cause, home):
    path = put(name, data)
    with pytest.raises(InvalidInput, match=cause) as refusal:
        installer.install(home)
    assert str(path) in str(refusal.value)


def test_a_file_that_changed_since_the_plan_is_not_overwritten(home):
    plan = claude_code.install(home)
    path = put(".claude.json", '{"login": 1}')
    with pytest.raises(Conflict):
        apply(plan)
    assert snapshot() == {path: b'{"login": 1}'}


@pytest.mark.parametrize(
    "text",
    [
        'model = "m"',
        '#:schema https://example.com/s.json\nmodel = "m"\n',
        'mcp_servers = { db = { command = "db" } }\n',
        'mcp_servers.db.command = "db"\nmodel = "m"\n\n[tui]\na = 1\n',
        '[mcp_servers]\ndb = { command = "db" }\n',
        '[mcp_servers.a]\ncommand = "a"\n[tui]\na = 1\n[mcp_servers.b]\ncommand = "b"\n',
        "mcp_optional_startup_grace_ms = 20000\n",
    ],
)
def test_every_way_to_write_codex_s_config_keeps_its_meaning(text, home):
    path, before = put(".codex/config.toml", text), tomllib.loads(text)
    apply(codex.install(home))
    after = tomllib.loads(path.read_text())
    assert after["mcp_servers"].pop("gitmem")["command"] == sys.executable
    assert after == {"mcp_optional_startup_grace_ms": 10_000, "mcp_servers": {}} | before
    assert path.read_text().startswith("#:") == text.startswith("#:")
    apply(codex.uninstall())
    assert tomllib.loads(path.read_text()) == before


def test_what_was_written_after_our_table_survives_uninstall(home):
    apply(codex.install(home))
    path = Path.home() / ".codex/config.toml"
    later = '# trusted\n[projects."/a"]\ntrust_level = "trusted"\n'
    path.write_text(f'{path.read_text()}\n[mcp_servers.gitmem.env]\nA = "1"\n\n{later}')
    apply(codex.install(home / "moved"))
    assert tomllib.loads(path.read_text())["mcp_servers"]["gitmem"]["env"] == {"A": "1"}
    apply(codex.uninstall())
    assert path.read_text().lstrip() == later


def test_each_harness_s_own_variable_moves_its_files(home, tmp_path, monkeypatch):
    for variable in [
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "GEMINI_CLI_HOME",
        "COPILOT_HOME",
        "QWEN_HOME",
    ]:
        monkeypatch.setenv(variable, str(tmp_path / "elsewhere"))
    paths = [edit.path for it in FILES.keys() - {cursor} for edit in it.install(home).changes]
    assert len(paths) == 8
    assert all(path.is_relative_to(tmp_path / "elsewhere") for path in paths)


def test_steps_left_to_the_user_are_named(home):
    assert "approve" in codex.install(home).notes[0]
    assert "autoMemoryEnabled" in claude_code.install(home).notes[0]
    put(".claude/settings.json", '{"autoMemoryEnabled": false}')
    assert not claude_code.install(home).notes
    for installer, name in ((codex, ".codex/hooks.json"), (gemini, ".gemini/settings.json")):
        put(name, codecs.BOM_UTF8 + b"{}")
        assert "byte-order mark" in installer.install(home).notes[-1]


def test_the_check_runs_the_commands_even_beside_a_project_s_json_py(home, tmp_path, monkeypatch):
    home = home / "it's $记忆"
    apply(claude_code.install(home))
    for name in ("json.py", "gitmem.py"):
        (tmp_path / name).write_text("raise SystemExit(2)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", ".")
    assert problems(claude_code, home) == []


@each
def test_without_gitmem_prompts_go_through_and_the_check_says_why(installer, home, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(home / "deleted" / "python"))
    apply(installer.install(home))
    done = subprocess.run(hook_line(installer), shell=True, capture_output=True, env=os.environ)
    assert (done.returncode, done.stdout) == (127 if installer is cursor else 0, b"")  # not 2
    found = problems(installer, home)
    assert len(found) == 2
    assert all("deleted/python" in problem for problem in found)


@each
def test_an_older_installation_is_told_to_add_the_file_hook(installer, home):
    adapter = installer.ADAPTER
    (event,) = (event for event, step in adapter.steps.items() if step == "file")
    apply(installer.install(home))
    path = Path.home() / next(iter(FILES[installer]))
    settings = json.loads(path.read_bytes())
    (group,) = settings["hooks"].pop(event)
    tools = [*adapter.file_tools, "WebFetch", "TodoWrite", "mcp__notes__read_file"]
    assert [tool for tool in tools if re.search(group["matcher"], tool)] == [*adapter.file_tools]
    path.write_text(json.dumps(settings, indent=2), encoding="utf-8")
    assert f"no hook for {event}. Run `gitmem install" in str(installer.check(home, home)[0])
    apply(installer.install(home))
    assert json.loads(path.read_bytes())["hooks"][event] == [group]


def put_server(installer, server):
    name = list(FILES[installer])[-1]
    if installer is codex:
        rows = (f"{key} = {json.dumps(value)}\n" for key, value in server.items())
        return put(name, "".join(["[mcp_servers.gitmem]\n", *rows]))
    return put(name, json.dumps({"mcpServers": {"gitmem": server}}))


@each
@pytest.mark.parametrize("server", [{"command": "npx", "args": ["gitmem-mcp"]}, {"url": "db"}])
def test_another_program_s_server_of_our_name_is_neither_replaced_nor_removed(
    installer, server, home
):
    put(".claude/settings.json", '{"permissions": {"allow": ["mcp__gitmem"]}}')
    put_server(installer, server)
    with pytest.raises(InvalidInput, match="is another program"):
        installer.install(home)
    assert not installer.uninstall().changes


@each
def test_our_server_as_the_user_typed_it_is_taken_over(installer, home):
    path = put_server(installer, {"command": r"C:\bin\gitmem.exe", "args": ["-C", "a", "mcp"]})
    apply(installer.install(home))
    assert sys.executable in path.read_text() and "gitmem.exe" not in path.read_text()
