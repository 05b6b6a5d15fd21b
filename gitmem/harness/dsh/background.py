"""Queued jobs that need DSH's own model, which the worker cannot reach."""

import threading
import time

from gitmem import worker
from gitmem.harness.dsh.wire import Closed
from gitmem.home import failures, queue
from gitmem.home.project import Home
from gitmem.llm.model import Model

_RUNNER = "dsh"
# Another DSH may queue jobs, or be running the ones that are due.
_POLL_SECONDS = 30.0
_MIN_PAUSE_SECONDS = 1.0


class Background:
    """Runs those jobs as they come due, on a thread of its own, so that no prompt waits."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._model: Model | None = None
        self._state = threading.Condition()
        self._woken = False
        self._running = False
        threading.Thread(target=self._loop, daemon=True).start()

    def use(self, model: Model | None) -> None:
        """Work with this model from now on. With None, start no more jobs."""
        self._model = model
        self.wake()

    def wake(self) -> None:
        """Check the queue without waiting for the next poll."""
        with self._state:
            self._woken = True
            self._state.notify_all()

    def wait(self, seconds: float) -> bool:
        """Wait for the running jobs. Returns whether they finished within `seconds`."""
        with self._state:
            return self._state.wait_for(lambda: not (self._woken or self._running), seconds)

    def _loop(self) -> None:
        pause = None
        while True:
            with self._state:
                self._running = False
                self._state.notify_all()
                self._state.wait_for(lambda: self._woken, pause)
                self._woken, self._running = False, True
            pause = _POLL_SECONDS
            try:
                pause = max(min(self._run(), pause), _MIN_PAUSE_SECONDS)
            except Closed:
                pause = None
            except Exception as error:
                failures.record(self._home, "dsh background work", error)

    def _run(self) -> float:
        """Run what is due, and return the seconds until more is."""
        if (model := self._model) is None:
            return _POLL_SECONDS
        if any(job.due <= time.time() for job in self._jobs()):
            worker.drain(self._home, runner=_RUNNER, hosted=model)
        times = (job.due - time.time() for job in self._jobs() if not job.waits)
        return min(times, default=_POLL_SECONDS)

    def _jobs(self) -> list[queue.Job]:
        return [job for job in queue.waiting(self._home) if job.runner == _RUNNER]
