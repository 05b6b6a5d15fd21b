"""OpenCode's installer, and the parts of its adapter that the real sessions do not reach."""

import json
import subprocess
from pathlib import Path

import pytest

from gitmem.errors import InvalidInput
from gitmem.harness.install.plan import apply
from gitmem.harness.opencode import ADAPTER, installer


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "my 配置"))
    return tmp_path / "my 配置" / "opencode"


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def problems(home):
    return [finding for finding in installer.check(home, Path.cwd()) if finding.mend]


def test_the_settings_are_never_edited_and_uninstall_leaves_nothing(config, home):
    assert not installer.present()
    config.mkdir(parents=True)
    (config / "opencode.json").write_bytes(b'\xef\xbb\xbf{"mcp": {}}\r\n')
    (config / "opencode.jsonc").write_bytes('{\n  // 我的\n  "plugin": ["a",],\n}'.encode())
    before = snapshot(config)
    assert installer.present()

    apply(plan := installer.install(home))
    assert "npm_config_offline" in plan.notes[0]
    assert before.items() < snapshot(config).items()
    assert not installer.install(home).changes
    apply(installer.uninstall())
    assert snapshot(config) == before
    assert snapshot(Path.home()) == {}


def test_another_plugin_of_the_same_name_is_left_alone(config, home):
    (config / "plugins").mkdir(parents=True)
    (config / "plugins/gitmem.js").write_text("export const theirs = async () => ({})")
    with pytest.raises(InvalidInput, match="another plugin"):
        installer.install(home)
    assert not installer.uninstall().changes


def test_an_outdated_copy_is_noticed_at_a_start_and_renewed_by_doctor(project_dir, config, home):
    apply(installer.install(home))
    script = config / "plugins/gitmem.js"
    current = script.read_bytes()
    script.write_bytes(current + b"// older\n")
    hook = json.loads(script.with_suffix(".json").read_bytes())["hook"]
    start = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(project_dir)}
    reply = subprocess.run(hook, input=json.dumps(start).encode(), capture_output=True).stdout
    assert "gitmem install opencode" in json.loads(reply)["systemMessage"]

    [problem] = problems(home)
    assert "not this version's" in problem.detail
    problem.fix()
    assert script.read_bytes() == current


def test_doctor_names_a_missing_python_and_damaged_commands(config, home):
    apply(installer.install(home))
    commands = config / "plugins/gitmem.json"
    moved = {key: ["/gone/python", *it[1:]] for key, it in json.loads(commands.read_text()).items()}
    commands.write_text(json.dumps(moved))
    hook, server = problems(home)
    assert "The hook does not run" in hook.detail and hook.fix
    assert "The MCP server does not run" in server.detail
    assert not problems(home / "other")[0].fix

    commands.write_text("[]")
    [problem] = problems(home)
    assert "missing or damaged" in problem.detail


def test_a_patch_names_its_files():
    patch = "*** Begin Patch\n*** Update File: a b.py\n@@\n-x\n+y\n*** Add File: c.py\n+z\n"
    payload = {"tool_name": "apply_patch", "tool_input": {"patchText": patch}}
    assert ADAPTER.files(payload) == ["a b.py", "c.py"]
