"""Brings a session's environment to the worker that is already running, never by way of a file.

The two connect over loopback, once each has proved that it can read the home's private state.
"""

import json
import os
import threading
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Listener

from gitmem.home import disk
from gitmem.home.project import Home
from gitmem.llm import route

_ADDRESS = "worker.json"
_HOST = "127.0.0.1"
_FAILED = (OSError, EOFError, AuthenticationError, AssertionError)
_SECONDS = 5.0


def give(home: Home) -> bool:
    """Whether the worker took this process's environment, and so will look at the queue again."""
    address, taken = disk.load_json(home.state(_ADDRESS)), threading.Event()

    def send() -> None:
        secret = bytes.fromhex(address["secret"])
        with suppress(*_FAILED), Client((_HOST, address["port"]), authkey=secret) as worker:
            worker.send_bytes(json.dumps(dict(os.environ)).encode())
            worker.recv_bytes()
            taken.set()

    if address:
        # A killed worker's port may have gone to a program that never answers.
        sending = threading.Thread(target=send, daemon=True)
        sending.start()
        sending.join(_SECONDS)
    return taken.is_set()


class Receiver:
    """Adds what is given to `route.lent`, until it is closed."""

    def __init__(self, home: Home) -> None:
        secret = os.urandom(32)
        self._path = home.state(_ADDRESS)
        self._listener = Listener((_HOST, 0), authkey=secret, backlog=16)
        self._closed = False
        self._closing = threading.Lock()
        address = {"port": self._listener.address[1], "secret": secret.hex()}
        disk.save_json(self._path, address, durable=False)
        threading.Thread(target=self._receive, daemon=True).start()

    def close(self) -> None:
        with self._closing:
            self._closed = True
        disk.remove(self._path)
        self._listener.close()

    def _receive(self) -> None:
        while not self._closed:
            with suppress(*_FAILED), self._listener.accept() as giver:
                environment = json.loads(giver.recv_bytes())
                with self._closing:
                    if not self._closed:
                        if environment not in route.lent:
                            route.lent.append(environment)
                        giver.send_bytes(b"taken")
