"""gitmem as a user gets it: built, installed outside the checkout, and run in the real DSH.

By default the wheel is tried with pip. With RELEASE_PYTHONS, a list of interpreters in the form of
PATH, each also tries uv (which must be on PATH) and the checkout's last commit as a Git URL.
"""

import itertools
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.e2e.harnesses import program
from tests.e2e.model_server import Call
from tests.support import git, needs

CHECKOUT = Path(__file__).parents[2]
# The installers need the user's own settings for their index; gitmem and DSH get none of them.
ENVIRONMENT = dict(os.environ)
PYTHONS = list(filter(None, os.environ.get("RELEASE_PYTHONS", "").split(os.pathsep)))
WAYS = list(itertools.product(PYTHONS, ["pip", "uv"], ["wheel", "git"]))
NOTE = "Staging deploys go through the zephyr bastion."


def run(*command):
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, cwd=CHECKOUT)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    program("dsh")
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, CHECKOUT)
    (built,) = folder.glob("*.whl")
    return built


@pytest.mark.timeout(600)
@pytest.mark.parametrize(("python", "tool", "source"), WAYS or [(sys.executable, "pip", "wheel")])
def test_an_installed_copy_works(python, tool, source, wheel, machine, model, tmp_path):
    shipped = set(zipfile.ZipFile(wheel).namelist())
    tracked = git(CHECKOUT, "ls-files", "gitmem", "hooks").splitlines()
    assert {f"gitmem/{path.removeprefix('gitmem/')}" for path in tracked} <= shipped

    venv, wanted = tmp_path / "venv", wheel if source == "wheel" else f"git+{CHECKOUT.as_uri()}"
    if tool == "pip":
        run(python, "-m", "venv", venv)
        run(venv / "bin" / "pip", "install", "--no-compile", wanted)
    else:
        run(needs("uv"), "venv", "--python", python, venv)
        run(needs("uv"), "pip", "install", "--python", venv / "bin" / "python", wanted)

    def gitmem(*args):
        return machine.run([venv / "bin" / "gitmem", *args]).stdout

    assert "Reverted" in gitmem("demo")
    machine.add("dsh")
    gitmem("install")
    gitmem("config", "hook_timeout_ms", "60000")
    model.when("Remember the route", Call("memory_write", {"topic": "deploys", "content": NOTE}))
    machine.ask("dsh", "Remember the route")
    question = "Which bastion do staging deploys go through?"
    machine.ask("dsh", question)

    assert NOTE in model.request_for(question).new_text
    machine.settle()
    assert "problem" not in gitmem("doctor")
