"""Lines of JSON between the plugin and this process. Either side may ask the other.

    {"id": 1, "method": "step", "params": {...}}    a request
    {"id": 1, "wait": 5000}                         its answer may take this many milliseconds more
    {"id": 1, "result": ...}                        its answer
    {"id": 1, "error": "..."}                       or why there is none

After an upgrade, the previous version's plugin talks to this one until DSH restarts. So
methods and fields may be added, but never changed.
"""

import itertools
import json
import queue
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

from gitmem.errors import GitmemError


class Refused(GitmemError):
    """The plugin answered a request of ours with an error."""


class Closed(BaseException):
    """DSH is gone. Not an Exception: work that it interrupts has not failed, and stays queued."""


class Request(NamedTuple):
    id: int
    method: str
    params: dict[str, Any]


class Wire:
    """This process's end. Any thread may send; one reads, through `requests`."""

    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._closed = threading.Event()
        self._incoming = incoming
        self._outgoing = outgoing
        self._writing = threading.Lock()
        self._ids = itertools.count(1)
        self._asked: dict[int, queue.SimpleQueue[dict[str, Any]]] = {}

    def requests(self) -> Iterator[Request]:
        """The plugin's requests until it closes its end. Its replies are passed to `ask`."""
        try:
            for line in self._incoming:
                if not line.endswith(b"\n"):
                    return  # DSH died in the middle of it
                message = json.loads(line)
                if "method" in message:
                    yield Request(message["id"], message["method"], message["params"])
                elif answers := self._asked.get(message["id"]):
                    answers.put(message)
        finally:
            self._closed.set()
            for answers in list(self._asked.values()):
                answers.put({})

    def send(self, id: int, **fields: object) -> None:
        """Write one line. A closed pipe is ignored, so that the work in hand still finishes."""
        line = json.dumps({"id": id, **fields}).encode() + b"\n"
        with self._writing, suppress(OSError):
            self._outgoing.write(line)
            self._outgoing.flush()

    def ask(self, method: str, params: dict[str, Any], deadline: float) -> Any:
        """The plugin's answer by `deadline`, a `time.monotonic()` value."""
        id = next(self._ids)
        answers = self._asked[id] = queue.SimpleQueue()
        try:
            if self._closed.is_set():
                raise Closed
            self.send(id, method=method, params=params)
            answer = answers.get(timeout=max(deadline - time.monotonic(), 0))
        except queue.Empty:
            raise TimeoutError(f"DSH did not answer {method!r} in time.") from None
        finally:
            del self._asked[id]
        if not answer:
            raise Closed
        if "error" in answer:
            raise Refused(answer["error"])
        return answer.get("result")
