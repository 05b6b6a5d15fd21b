"""A scripted OpenAI-compatible chat server on loopback.

    with ChatServer(["plain text", {"topics": []}, Failure(429), HANG]) as server:
        memory = Memory(project_dir, home, settings=server.settings)
        ...
        assert "caching" in server.requests[0].text

The script is a list, whose last reply repeats, or a function from a Request to a reply.
A reply is a text, a dict (sent as JSON text), Cut, Failure, Raw, HANG, DRIP or DROP.
"""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()  # never answers
DRIP = object()  # sends its headers, then blank lines for ever
DROP = object()  # closes the connection


@dataclass
class Cut:
    """A reply that reached the output cap."""

    text: str


@dataclass
class Failure:
    status: int
    message: str = "scripted failure"
    type: str = "error"
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """A body sent as it is."""

    body: bytes
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    path: str
    headers: dict  # with lower-case names
    body: dict

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def system(self):
        return "\n".join(m["content"] for m in self.messages if m["role"] == "system")

    @property
    def text(self):
        """Everything the model was given to read."""
        return "\n".join(message["content"] for message in self.messages)


class ChatServer(ThreadingHTTPServer):
    def __init__(self, script=("ok",)):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.settings = {
            "llm.provider": "openai",
            "llm.base_url": self.url,
            "llm.model": "scripted",
        }
        self.closing = threading.Event()
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def reply_to(self, request):
        with self._lock:
            self.requests.append(request)
            count = len(self.requests)
        if callable(self.script):
            return self.script(request)
        return self.script[min(count, len(self.script)) - 1]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.reply_to(Request(self.path, headers, body))
        # A client that has reached its deadline hangs up.
        with contextlib.suppress(ConnectionError):
            self._send(reply)

    def _send(self, reply):
        if reply is HANG:
            self.server.closing.wait()
        elif reply is DRIP:
            self.send_response(200)
            self.end_headers()
            while not self.server.closing.wait(0.02):
                self.wfile.write(b"\n")
        elif reply is not DROP:
            raw = _raw(reply)
            self.send_response(raw.status)
            headers = {"Content-Type": "application/json", "Content-Length": len(raw.body)}
            for name, value in (headers | raw.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(raw.body)

    def log_message(self, *arguments):
        pass


def _raw(reply):
    if isinstance(reply, Raw):
        return reply
    if isinstance(reply, Failure):
        error = {"error": {"message": reply.message, "type": reply.type}}
        return Raw(json.dumps(error).encode(), reply.status, reply.headers)
    if isinstance(reply, dict):
        reply = json.dumps(reply, ensure_ascii=False)
    content, reason = (reply.text, "length") if isinstance(reply, Cut) else (reply, "stop")
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": reason}
    return Raw(json.dumps({"object": "chat.completion", "choices": [choice]}).encode())
