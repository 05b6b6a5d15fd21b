"""`gitmem web`, started when the page is first asked for and ended with this process."""

import subprocess
import sys
import threading
from urllib.parse import urlencode

from gitmem.errors import GitmemError
from gitmem.home.project import Home, Project
from gitmem.home.queue import PYTHON_FLAGS

_START_SECONDS = 25
# `python -m gitmem`, but it exits when its stdin closes, so it cannot outlive this process.
_RUN_UNTIL_EOF = """\
import os, runpy, signal, threading
def watch():
    os.read(0, 1)
    signal.raise_signal(signal.SIGTERM)
threading.Thread(target=watch, daemon=True).start()
runpy.run_module("gitmem", run_name="__main__")
"""


class Page:
    """One server for all projects."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None
        self._url = ""

    def url(self, project: Project) -> str:
        """A project's address, token included. A server that has died is started again."""
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._start(project.dir)
            # The server shows only the projects that are known.
            project.remember()
            return f"{self._url}&{urlencode({'project': project.key})}"

    def _start(self, directory: str) -> None:
        gitmem = [sys.executable, *PYTHON_FLAGS, "-c", _RUN_UNTIL_EOF, "--home", self._home.dir]
        process = self._process = subprocess.Popen(
            [*gitmem, "-C", directory, "web", "--no-open", "--port", "0"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
        )
        assert process.stdout is not None
        watchdog = threading.Timer(_START_SECONDS, process.kill)
        watchdog.start()
        self._url = process.stdout.readline().strip()
        watchdog.cancel()
        if not self._url.startswith("http://"):
            process.kill()
            process.wait()
            raise GitmemError("The memory page did not start.", "Run `gitmem web` to see why.")
