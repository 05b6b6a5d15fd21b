import contextlib
import os
import signal

import pytest

from tests.e2e.harnesses import Machine
from tests.e2e.model_server import ModelServer


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def machine(tmp_path, model):
    machine = Machine(tmp_path / "machine", model)
    yield machine
    # A worker may be waiting out the extraction delay. Only this test's own processes match.
    for pid in machine.processes():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
