import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from gitmem.home import sessions

HOOK = """
import os, runpy
from gitmem.home import sessions, settings
sessions._WAIT_SECONDS = 60
load = settings.load
settings.load = lambda *layers: os.write(2, b"loaded ") and load(*layers)
runpy.run_module("gitmem", run_name="__main__")
"""


@pytest.fixture
def prompt(memory):
    memory.configure("hook_timeout_ms", 60_000)
    memory.write("tooling", "The package manager is pnpm, never npm.")
    memory.search("pnpm")

    def send(text):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": text}
        payload = json.dumps(event | {"cwd": memory.project.dir})
        command = [sys.executable, "-c", HOOK, "hook", "codex"]
        return subprocess.run(command, input=payload, capture_output=True, text=True, check=True)

    return send


def test_a_prompt_hook_loads_the_settings_once(prompt):
    done = prompt("Which package manager do we use?")
    assert "pnpm" in done.stdout
    assert done.stderr == "loaded "


def test_parallel_hooks_of_one_session_inject_a_memory_once(prompt, project):
    with ThreadPoolExecutor(4) as threads:
        done = list(threads.map(prompt, ["Which package manager do we use?"] * 4))
    # The entry block and the topic may come from different hooks.
    given = "".join(each.stdout for each in done)
    assert (given.count("(tooling.md)"), given.count("## Project topic")) == (1, 1)
    assert sessions.load(project, "s", sessions.RECALL_PART)["counts"]["prompts"] == 4
