"""A scripted model on loopback, speaking the protocols of all four harnesses.

Harnesses race side requests (titles, summaries) with the real one, so replies are
chosen by what a request says, never by its position.
"""

import itertools
import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DEFAULT_ANSWER = "Understood."
_ids = itertools.count(1)


@dataclass(frozen=True)
class Call:
    """A reply that calls a tool, by the name the harness gives it. Codex adds a namespace."""

    name: str
    arguments: dict | str  # a text for a tool that takes no JSON, such as Codex's apply_patch
    namespace: str = ""


@dataclass(frozen=True)
class Hang:
    """A reply that does not come until the server stops."""


class Cut(str):
    """A text that reached the output cap, in Anthropic's protocol."""


def strings(value):
    """Every string inside a JSON value, in order."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def _from_model(message):
    return message.get("role") in ("assistant", "model") or message.get("type") == "function_call"


def _is_tool_result(message):
    parts = message.get("content") or message.get("parts")
    return (
        message.get("role") == "tool"
        or message.get("type") == "function_call_output"
        or (
            isinstance(parts, list)
            and any(p.get("type") == "tool_result" or "functionResponse" in p for p in parts)
        )
    )


@dataclass(frozen=True)
class Request:
    """One request as the model received it."""

    path: str
    body: dict

    @property
    def messages(self):
        return self.body.get("messages") or self.body.get("input") or self.body.get("contents")

    @property
    def text(self):
        """All of its text: system prompt, tools and history."""
        return "\n".join(strings(self.body))

    @property
    def new_messages(self):
        """What came after the model last spoke."""
        newest = itertools.takewhile(lambda m: not _from_model(m), reversed(self.messages))
        return list(newest)[::-1]

    @property
    def new_text(self):
        return "\n".join(strings(self.new_messages))

    @property
    def tool_result(self):
        """The text of the tool results it brings; empty if it brings none."""
        return "\n".join(strings([m for m in self.new_messages if _is_tool_result(m)]))

    @property
    def has_tools(self):
        """True for the agent's own requests, false for titles and gitmem's model calls."""
        return any(part.get("tools") for part in (self.body, *self.messages))


def _anthropic(reply, tokens):
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": reply.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
    message = {
        "id": f"msg_{next(_ids)}",
        "type": "message",
        "role": "assistant",
        "model": "mock",
        "content": [],
        "stop_reason": None,
        "usage": {"input_tokens": tokens, "output_tokens": 12},
    }
    stop = {"stop_reason": "tool_use" if isinstance(reply, Call) else "end_turn"}
    if isinstance(reply, Cut):
        stop = {"stop_reason": "max_tokens"}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 12}},
        {"type": "message_stop"},
    ]


def _responses(reply, tokens):
    number = next(_ids)
    if isinstance(reply, Call):
        item = {"type": "function_call", "call_id": f"call_{number}", "name": reply.name}
        item["arguments"] = json.dumps(reply.arguments)
        if isinstance(reply.arguments, str):
            item |= {"type": "custom_tool_call", "input": reply.arguments}
            del item["arguments"]
        if reply.namespace:
            item["namespace"] = reply.namespace
    else:
        item = {"type": "message", "role": "assistant", "id": f"msg_{number}"}
        item |= {"phase": "final_answer", "content": [{"type": "output_text", "text": reply}]}
    usage = {"input_tokens": tokens, "output_tokens": 12, "total_tokens": tokens + 12}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]


def _gemini(reply, tokens):
    if isinstance(reply, Call):
        part = {"functionCall": {"name": reply.name, "args": reply.arguments}}
    else:
        part = {"text": reply}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 12, "totalTokenCount": tokens + 12}
    return [{"candidates": [candidate], "usageMetadata": usage}]


def _chat(reply, tokens):
    if isinstance(reply, Call):
        function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": f"call_{next(_ids)}", "type": "function", "function": function}
        delta, reason = {"tool_calls": [call]}, "tool_calls"
    else:
        delta, reason = {"content": reply}, "stop"
    usage = {"prompt_tokens": tokens, "completion_tokens": 12}
    return [
        {"choices": [{"index": 0, "delta": delta}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage},
    ]


_PROTOCOLS = {
    "/messages": _anthropic,
    "/responses": _responses,
    ":streamGenerateContent": _gemini,
    "/chat/completions": _chat,
}


def _frame(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server.model
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        protocol = next((p for end, p in _PROTOCOLS.items() if path.endswith(end)), None)
        if protocol is None:
            self.send_error(404)
            return
        request = Request(path, json.loads(data))
        reply = model.answer(request)
        if isinstance(reply, Hang):
            model.stopped.wait()
        elif protocol is _chat and not request.body.get("stream"):
            choice = {"message": {"role": "assistant", "content": reply}, "finish_reason": "stop"}
            self._send("application/json", json.dumps({"choices": [choice]}))
        else:
            stream = "".join(map(_frame, protocol(reply, model.input_tokens)))
            self._send("text/event-stream", stream + "data: [DONE]\n\n" * (protocol is _chat))

    def _send(self, content_type, text):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args):
        pass


class ModelServer:
    """Answers by the rules given to `when`, and keeps every request in `requests`."""

    def __init__(self):
        self.requests: list[Request] = []
        self.input_tokens = 1200  # the usage that each reply reports
        self.stopped = threading.Event()
        self._rules = []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.stopped.set()
        self._http.shutdown()
        self._http.server_close()

    def when(self, match: str | Callable[[Request], object], reply):
        """Reply to matching requests with a text, a Call, Hang(), or a function giving one.

        A string matches the agent's request whose new user input holds it. The newest rule wins.
        """
        self._rules.insert(0, (match, reply))

    def answer(self, request):
        self.requests.append(request)
        for match, reply in self._rules:
            if _asks(request, match) if isinstance(match, str) else match(request):
                return reply(request) if callable(reply) else reply
        return DEFAULT_ANSWER

    def request_for(self, prompt):
        """The agent's latest request that brought this prompt."""
        found = [request for request in self.requests if _asks(request, prompt)]
        assert found, f"none of {len(self.requests)} requests brought {prompt!r}"
        return found[-1]

    def tool_results(self):
        """The text of every tool result that the model was sent, in order."""
        return [request.tool_result for request in self.requests if request.tool_result]


def _asks(request, prompt):
    return request.has_tools and not request.tool_result and prompt in request.new_text
