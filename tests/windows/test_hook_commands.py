"""The hooks that install writes on Windows, run by the real PowerShell and Claude Code on Linux."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from gitmem import Memory
from gitmem.formats import shell
from gitmem.harness import registry
from gitmem.harness.install import hook_command
from gitmem.harness.install.plan import apply
from tests.e2e.conftest import machine, model  # noqa: F401
from tests.e2e.harnesses import program

AWKWARD = "O'Neil 的‘记忆’ $HOME & (x86); `n"
SETTINGS = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}
PYTHON = r"C:\Users\O'Neil 王\python.exe"
HOME = r"D:\我的 记忆"
# As the releases before wrote them on Windows.
EARLIER = {
    "claude-code": r"""'C:\Users\O'"'"'Neil 王\python.exe' -E -P -Xutf8 -m gitmem """
    rf"--home '{HOME}' hook claude-code || true",
    "codex": f'"{PYTHON}" -E -P -Xutf8 -m gitmem --home "{HOME}" hook codex || exit 0',
    "gemini": r"& 'C:\Users\O''Neil 王\python.exe' '-E' '-P' '-Xutf8' '-m' 'gitmem' "
    rf"'--home' '{HOME}' 'hook' 'gemini'; exit 0",
}


@pytest.fixture(autouse=True)
def windows(monkeypatch, tmp_path):
    """Install acts as on Windows, for a Python whose path needs every kind of quoting."""
    monkeypatch.setattr(hook_command, "_WINDOWS", True)
    (tmp_path / AWKWARD).symlink_to(sys.prefix)
    python = tmp_path / AWKWARD / Path(sys.executable).relative_to(sys.prefix)
    monkeypatch.setattr(sys, "executable", str(python))


@pytest.fixture
def powershell(monkeypatch):
    monkeypatch.setenv("PATH", f"{program('powershell', 'powershell/bin/pwsh').parent}:/usr/bin")
    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    monkeypatch.setenv("POWERSHELL_UPDATECHECK", "Off")

    def run(line, payload):
        words = ["pwsh", "-NoProfile", "-NonInteractive", "-Command", line]
        sent = json.dumps(payload, ensure_ascii=False).encode()
        return subprocess.run(words, input=sent, capture_output=True)

    return run


def start_hooks(name):
    groups = json.loads((Path.home() / SETTINGS[name]).read_text())["hooks"]["SessionStart"]
    return [hook for group in groups for hook in group["hooks"]]


def put_earlier(name):
    hook = {"type": "command", "command": EARLIER[name]}
    events = {event: [{"hooks": [hook]}] for event in registry.adapter(name).steps}
    path = Path.home() / SETTINGS[name]
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"hooks": events}))
    return path


@pytest.mark.parametrize(
    ("name", "event"), [("codex", "UserPromptSubmit"), ("gemini", "BeforeAgent")]
)
def test_powershell_passes_on_paths_and_payload(name, event, powershell, home, project_dir):
    home = home / AWKWARD
    Memory(project_dir, home).write("缓存", "# 缓存过期\n缓存过期时间是九十秒。", "global")
    apply(registry.installer(name).install(home))
    [hook] = start_hooks(name)
    assert "||" not in hook["command"]  # PowerShell 5.1 has no such operator
    assert '"' not in hook["command"]  # and loses these on its command line

    payload = {"hook_event_name": event, "session_id": "s", "cwd": str(project_dir)}
    done = powershell(hook["command"], payload | {"prompt": "缓存过期时间是多少？"})
    assert done.stdout.isascii()  # so no code page can damage it
    assert "九十秒" in json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize("name", ["copilot", "qwen", "cursor"])
def test_the_line_runs_as_its_harness_starts_it(name, powershell, home, project_dir, tmp_path):
    home = home / AWKWARD
    Memory(project_dir, home).write("缓存", "# 缓存过期\n缓存过期时间是九十秒。", "global")
    hook = hook_command.entry(home, adapter := registry.adapter(name))
    assert hook.get("shell") == ("powershell" if name == "qwen" else None)
    event = next(event for event, step in adapter.steps.items() if step == "prompt")
    payload = {"hook_event_name": event, "session_id": "s", "prompt": "缓存过期时间是多少？"}
    payload |= {"cwd": str(project_dir), "workspace_roots": [str(project_dir)]}
    line = hook["command"]
    if name == "cursor":  # it pipes a file into the command
        (file := tmp_path / "payload.json").write_text(json.dumps(payload, ensure_ascii=False))
        line = f"Get-Content -LiteralPath '{file}' -Raw | & {{ $input | {line} }}"
        payload = {}
    assert "九十秒" in str(json.loads(powershell(line, payload).stdout))


def test_an_advised_command_can_be_pasted_into_powershell(powershell, monkeypatch):
    monkeypatch.setattr(shell, "_WINDOWS", True)
    words = [
        AWKWARD,
        HOME,
        "it's",
        "a,b",
        "@x",
        "#1",
        "~",
        "“缓存” a",
        "007",
        "--",
        "-a",
        "archive:9c",
    ]
    line = f"/usr/bin/printf '%s\\n' {shell.join(words)} --follow={shell.quote('a b.py')}"
    assert powershell(line, {}).stdout.decode().splitlines() == [*words, "--follow=a b.py"]


def test_without_gitmem_the_line_succeeds_and_doctor_mends_it(powershell, home, monkeypatch):
    codex, home = registry.installer("codex"), home / AWKWARD
    with monkeypatch.context() as moved:
        moved.setattr(sys, "executable", "/deleted/python")
        apply(codex.install(home))
    done = powershell(start_hooks("codex")[0]["command"], {})
    assert (done.returncode, done.stdout) == (0, b"")

    found = codex.check(home, Path.cwd())[0]
    assert "'/deleted/python' is not recognized" in found.detail
    found.fix()
    assert codex.check(home, Path.cwd())[0].detail == "The hooks run."


def test_claude_code_runs_its_hook_without_a_shell(machine, model, monkeypatch):  # noqa: F811
    home = machine.user_home / AWKWARD
    Memory(machine.project, home).write("缓存", "# 缓存过期\n缓存过期时间是九十秒。", "global")
    monkeypatch.setenv("HOME", str(machine.user_home))
    monkeypatch.setenv("PATH", os.devnull)
    apply(registry.installer("claude-code").install(home))
    assert start_hooks("claude-code")[0]["command"] == sys.executable
    machine.ask("claude-code", "缓存过期时间是多少？")
    assert any("九十秒" in request.text for request in model.requests)


@pytest.mark.parametrize("name", SETTINGS)
def test_an_earlier_release_s_lines_are_replaced_and_uninstalled(name):
    installer, path = registry.installer(name), put_earlier(name)
    apply(installer.install(Path(HOME)))
    assert start_hooks(name) == [
        {"type": "command", **hook_command.entry(Path(HOME), registry.adapter(name))}
    ]
    apply(installer.uninstall())
    assert not path.exists()
    put_earlier(name)
    apply(installer.uninstall())
    assert not path.exists()


@pytest.mark.parametrize(
    ("name", "cause"),
    [("claude-code", "only with Git Bash"), ("codex", "not written for PowerShell")],
)
def test_doctor_finds_a_line_for_the_wrong_shell(name, cause, powershell):
    put_earlier(name)
    found = registry.installer(name).check(Path(HOME), Path.cwd())[0]
    assert cause in found.detail
    assert found.fix
