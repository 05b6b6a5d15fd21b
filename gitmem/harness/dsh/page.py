"""The web page's server, started when it is first asked for and ended with this process."""

import json
import subprocess
import sys
import threading
from urllib.parse import urlencode

from gitmem.errors import GitmemError
from gitmem.home.project import Home, Project
from gitmem.home.queue import PYTHON_FLAGS

_START_SECONDS = 25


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
                self._start(project)
            # The server shows only the projects that are known.
            project.remember()
            return f"{self._url}&{urlencode({'project': project.key})}"

    def _start(self, project: Project) -> None:
        process = self._process = subprocess.Popen(
            [sys.executable, *PYTHON_FLAGS, "-m", "gitmem.web"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
        )
        assert process.stdin is not None and process.stdout is not None
        arguments = [project.working_dir, self._home.dir, project.overrides]
        print(json.dumps(arguments), file=process.stdin, flush=True)
        watchdog = threading.Timer(_START_SECONDS, process.kill)
        watchdog.start()
        self._url = process.stdout.readline().strip()
        watchdog.cancel()
        if not self._url.startswith("http://"):
            process.kill()
            process.wait()
            raise GitmemError("The memory page did not start.", "Run `gitmem web` to see why.")
