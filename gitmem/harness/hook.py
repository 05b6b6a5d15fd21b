"""`gitmem hook HARNESS`: reads one event from stdin, prints valid output or none, and exits 0.

Any other exit code can block the user's prompt, so every failure is caught here and logged.
Most file events end here, so this module imports the rest only when there is work to do.
"""

import _thread
import json
import os
import time
from contextlib import suppress

from gitmem.errors import InvalidInput
from gitmem.formats.text import BOM
from gitmem.harness import registry
from gitmem.harness.adapter import Event, HookAdapter, Payload
from gitmem.home import NESTED, find_dir
from gitmem.quick_typing import NoReturn

MAX_PAYLOAD_BYTES = 16 << 20
PROBE = "GitmemProbe"
"""The event by which `doctor` asks a hook which home it uses."""

_SEARCHING_STEPS = ("start", "prompt", "file")  # the others do not load SQLite
_DEFAULT_SECONDS = 2.0  # until the settings have been read
_IMPORT_SECONDS = 20.0  # the first run after an upgrade compiles the modules


class Deadline:
    """Ends the process when its time is up, whatever it is waiting for."""

    def __init__(self, home: str, where: str) -> None:
        self.seconds = _DEFAULT_SECONDS
        self.output: Payload = {}  # partial output, printed if time runs out
        self._started = time.monotonic()
        self._output_lock = _thread.allocate_lock()
        _thread.start_new_thread(self._watch, (home, where))

    @property
    def at(self) -> float:
        return self._started + self.seconds

    def restart(self, seconds: float) -> None:
        self._started, self.seconds = time.monotonic(), seconds

    def disarm(self) -> None:
        """Called before the output is written, so that it is never cut short."""
        self._output_lock.acquire()

    def _watch(self, home: str, where: str) -> None:
        while time.monotonic() < self.at:
            time.sleep(0.02)
        self._output_lock.acquire()
        try:
            _write(self.output)
            advice = "If this keeps happening, run `gitmem doctor` or raise hook_timeout_ms."
            _record(home, where, f"Gave up after {self.seconds:g} s. {advice}")
        finally:
            os._exit(0)


def main(harness: str, home: str | None, directory: str | None) -> NoReturn:
    """Serve one event and end the process. Python's teardown is skipped to save time."""
    try:
        if not os.environ.get(NESTED):
            _serve(harness, find_dir(home), directory)
    finally:
        os._exit(0)


def _serve(harness: str, home: str, directory: str | None) -> None:
    where = f"{harness} hook"
    deadline = Deadline(home, where)
    event = None
    output: Payload = {}
    try:
        adapter = _adapter(harness)
        if adapter.is_borrowed():
            return
        payload = _read_payload()
        if payload.get("hook_event_name") == PROBE:
            output = {"home": home}
        elif event := adapter.parse(payload):
            event.directory = directory or event.directory or os.getcwd()
            if not _is_quiet(home, event):
                deadline.restart(_IMPORT_SECONDS)
                from gitmem.harness import steps

                if event.step in _SEARCHING_STEPS:
                    from gitmem.home import cache

                    cache.keep_open()
                deadline.restart(_DEFAULT_SECONDS)
                output = steps.run(adapter, event, home, deadline)
    except Exception as error:
        message = _record(home, where, error)
        # Tell the user once a session, or a typo in config.toml would switch memory off silently.
        if not event or event.step != "start":
            return
        notice = f"gitmem could not load memory: {message}"
        output = adapter.output(event, "", notice)
    deadline.disarm()
    _write(output)


def _is_quiet(home: str, event: Event) -> bool:
    if event.step != "file":
        return False
    from gitmem.recall import file_table

    return file_table.is_quiet(home, event.directory, event.reader, event.files)


def _record(home: str, where: str, error: Exception | str) -> str:
    """Log a failure, and return its description."""
    from gitmem.home import failures
    from gitmem.home.project import Home

    failures.record(Home(home), where, error)
    return error if isinstance(error, str) else failures.describe(error)


def _adapter(harness: str) -> HookAdapter:
    if harness in registry.NAMES and isinstance(adapter := registry.adapter(harness), HookAdapter):
        return adapter
    names = [each.name for each in registry.adapters() if isinstance(each, HookAdapter)]
    raise InvalidInput(f"There is no hook for {harness!r}.", f"Use {', '.join(names)}.")


def _write(output: Payload) -> None:
    if output:
        with open(1, "wb", closefd=False) as stdout:
            stdout.write(json.dumps(output).encode("ascii"))


def _read_payload() -> Payload:
    """The JSON object on stdin, as soon as it is complete: a harness may leave the pipe open."""
    data = bytearray()
    while chunk := os.read(0, 1 << 20):
        data += chunk
        if len(data) > MAX_PAYLOAD_BYTES:
            raise InvalidInput(f"The payload is over the limit of {MAX_PAYLOAD_BYTES >> 20} MiB.")
        if chunk.rstrip().endswith(b"}"):
            with suppress(ValueError):
                payload: Payload = json.loads(data.decode("utf-8", "replace").lstrip(BOM))
                return payload
    raise InvalidInput("The payload is not a JSON object." if data else "The payload is empty.")
