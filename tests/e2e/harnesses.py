"""Runs the real harnesses from .harnesses/, sealed off from the machine's own settings.

Every process gets an empty environment, a throwaway home, a dummy key and the
scripted model on loopback.
"""

import json
import os
import shutil
import subprocess
import sys
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.e2e.model_server import Call

HARNESSES = Path(__file__).parents[2] / ".harnesses"
_PROGRAMS = {
    "dsh": "dsh/bin/dsh",
    "claude-code": "claude-code/node_modules/@anthropic-ai/claude-code-*/claude",
    "codex": "codex/node_modules/.bin/codex",
    "gemini": "gemini/node_modules/.bin/gemini",
    "copilot": "copilot/node_modules/@github/copilot-*/copilot",
    "qwen": "qwen/node_modules/.bin/qwen",
    "opencode": "opencode/node_modules/opencode-*/bin/opencode",
}
_CODEX_CONFIG = """\
model_provider = "mock"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
"""
_GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False},
}
_OPENCODE_MODEL = {"limit": {"context": 200_000, "output": 4000}}
_QWEN_SETTINGS = {
    **_GEMINI_SETTINGS,
    "security": {"auth": {"selectedType": "openai"}},
    "telemetry": {"enabled": False},
    "memory": {"enableManagedAutoMemory": False},
}


def program(harness, pattern=None):
    """The installed copy of a harness. Without one the test skips, or fails in CI."""
    found = sorted(HARNESSES.glob(pattern or _PROGRAMS[harness]))
    if found:
        return found[0]
    reason = f"{harness} is not installed: run .ci/install-harnesses {harness}"
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def memory_call(harness, tool, **arguments):
    """The model's call of one of gitmem's tools, spelled as this harness spells it."""
    if harness == "codex":
        return Call(tool, arguments, namespace="mcp__gitmem")
    prefix = {"dsh": "", "claude-code": "mcp__gitmem__", "gemini": "mcp_gitmem_"}
    prefix |= {"copilot": "gitmem-", "qwen": "mcp__gitmem__", "opencode": "gitmem_"}
    return Call(prefix[harness] + tool, arguments)


@dataclass(frozen=True)
class Run:
    """A finished headless run of a harness."""

    session: str
    stdout: str
    stderr: str


class Machine:
    """A user's machine in a folder: a home, one project, and the harnesses put on it."""

    def __init__(self, folder, model):
        self.model = model
        self.user_home = folder / "user"
        self.home = self.user_home / ".dsh"
        self.project = folder / "project"
        self.bin = folder / "bin"
        for directory in (self.user_home, self.project, self.bin, folder / "tmp"):
            directory.mkdir(parents=True)
        self.env = {
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "HOME": str(self.user_home),
            "TMPDIR": str(folder / "tmp"),
            "LANG": "C.UTF-8",
        }
        self.run(["git", "init", "-q"])

    def add(self, harness):
        """Put a harness on the machine, signed in to the scripted model."""
        command = self.bin / ("claude" if harness == "claude-code" else harness)
        if command.exists():
            return
        command.symlink_to(program(harness))
        if not (self.bin / "node").exists() and (node := shutil.which("node")):
            (self.bin / "node").symlink_to(node)
        url = self.model.url
        if harness == "dsh":
            self.home.mkdir(exist_ok=True)
            self.env |= {"DSH_HOME": str(self.home), "DSH_TELEMETRY_DISABLED": "1"}
            self.env |= {"DEEPSEEK_API_KEY": "dummy", "DEEPSEEK_BASE_URL": url}
        elif harness == "claude-code":
            self.env |= {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": url}
            self.env |= {"DISABLE_TELEMETRY": "1", "DISABLE_AUTOUPDATER": "1"}
            self.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
            # Otherwise, on a busy machine, a turn starts before gitmem's tools have arrived.
            self.env["CLAUDE_CODE_MCP_STARTUP_WAIT_MS"] = "60000"
        elif harness == "codex":
            self._write(".codex/config.toml", _CODEX_CONFIG.format(url=url))
            self.env["MOCK_API_KEY"] = "dummy"
        elif harness == "copilot":
            self.env |= {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}
            self.env |= {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_MODEL": "m"}
            self.env["COPILOT_PROVIDER_API_KEY"] = "dummy"
        elif harness == "opencode":
            mock = {"npm": "@ai-sdk/openai-compatible", "models": {"m": _OPENCODE_MODEL}}
            mock["options"] = {"baseURL": f"{url}/v1", "apiKey": "dummy"}
            settings = {"model": "mock/m", "provider": {"mock": mock}}
            self._write(".config/opencode/opencode.json", json.dumps(settings, indent=2))
            self.env |= {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"}
            self.env["npm_config_offline"] = "true"  # or it waits for a download at its start
        elif harness == "qwen":
            self._write(".qwen/settings.json", json.dumps(_QWEN_SETTINGS, indent=2))
            self.env |= {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_MODEL": "m"}
            self.env["OPENAI_API_KEY"] = "dummy"
        else:
            self._write(".gemini/settings.json", json.dumps(_GEMINI_SETTINGS, indent=2))
            self.env |= {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url}
            self.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"

    def install(self, harness, *flags):
        """Add the harness, and run `gitmem install` for it."""
        self.add(harness)
        return self.gitmem("install", harness, *flags)

    def run(self, command, *, cwd=None, input="", check=True, timeout=120):
        done = subprocess.run(
            [str(word) for word in command],
            cwd=cwd or self.project,
            env=self.env,
            input=input,
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
        )
        assert not check or done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
        return done

    def gitmem(self, *args, **options):
        """Run gitmem in the project, and return what it printed."""
        return self.run([sys.executable, "-m", "gitmem", *args], **options).stdout

    def gitmem_json(self, *args):
        return json.loads(self.gitmem(*args, "--json"))

    def ask(self, harness, prompt, *, resume=None, flags=(), cwd=None):
        """One headless turn, in a new session or in the one to resume."""
        self.add(harness)
        if harness == "dsh":
            again = ["--session-id", resume] if resume else []
            words = ["dsh", "--profile", "headless", *flags, "--json", *again, prompt]
        elif harness == "claude-code":
            again = ["--resume", resume] if resume else []
            words = ["claude", "-p", prompt, "--output-format", "json", *again, *flags]
        elif harness == "codex":
            again = ["resume", resume] if resume else []
            words = ["codex", "exec", "--dangerously-bypass-hook-trust", "--json", *flags]
            words += [*again, prompt]
        elif harness == "opencode":
            again = ["--session", resume] if resume else []
            words = ["opencode", "run", "--format", "json", *again, *flags, prompt]
        elif harness in ("copilot", "qwen"):
            session = resume or str(uuid.uuid4())
            quiet = ["--disable-client-telemetry", "-s"] if harness == "copilot" else []
            words = [*quiet, "--resume" if resume else "--session-id", session, *flags]
            done = self.run([self.bin / harness, *words, "-p", prompt], cwd=cwd)
            return Run(session, done.stdout, done.stderr)
        else:
            again = ["--resume", resume] if resume else []
            words = ["gemini", "-m", "gemini-2.5-flash", "-o", "json", *again, *flags, "-p", prompt]
        done = self.run([self.bin / words[0], *words[1:]], cwd=cwd)
        first, _ = json.JSONDecoder().raw_decode(done.stdout.lstrip())
        keys = ("sessionId", "sessionID", "session_id", "thread_id")
        session = next(first[key] for key in keys if key in first)
        return Run(session, done.stdout, done.stderr)

    def processes(self):
        """The command line of each live process that was started on this machine, by id."""
        mark = f"HOME={self.user_home}".encode()
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                if mark in (entry / "environ").read_bytes().split(b"\0"):
                    words = (entry / "cmdline").read_text(encoding="utf-8", errors="replace")
                    found[int(entry.name)] = words.replace("\0", " ")
            except OSError:
                continue
        return found

    def settle(self, seconds=60):
        """Wait for every process to end by itself."""
        deadline = time.monotonic() + seconds
        while left := self.processes():
            assert time.monotonic() < deadline, f"still running: {left}"
            time.sleep(0.1)

    def _write(self, name, text):
        path = self.user_home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
