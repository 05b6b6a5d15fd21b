"""The one interface to a language model, and the reading of its replies."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gitmem.errors import ModelError

MAX_REPLY_BYTES = 1024 * 1024
# From the default cap this gives 8,192 tokens, which most models allow.
_MORE_ROOM = 8


class TryLater(ModelError):
    """Asking again at once would not help. `retry_after` is the seconds that the server named."""

    def __init__(self, cause: str, next_step: str = "", retry_after: float = 0) -> None:
        super().__init__(cause, next_step)
        self.retry_after = retry_after


class Rejected(TryLater):
    """The server does not accept the request as it is written."""


class CutReply(TryLater):
    pass


class Message(NamedTuple):
    """One turn of a conversation with the model. `role` is "user" or "assistant"."""

    role: str
    content: str


class Request(NamedTuple):
    system: str
    messages: Sequence[Message]
    max_tokens: int
    deadline: float
    json: bool


class Model(ABC):
    name: str

    def complete(
        self,
        system: str,
        messages: Sequence[Message],
        *,
        max_tokens: int,
        deadline: float,
        json: bool = False,
    ) -> str:
        """Return the whole reply by `deadline`, a `time.monotonic()` value.

        A reply that is cut at `max_tokens` is asked for once more, through `with_more_room`. A
        late, empty or still cut reply raises ModelError. `json` asks for one JSON object, to be
        read with `parse_json`.
        """
        return self._reply_to(Request(system, messages, max_tokens, deadline, json))

    @abstractmethod
    def _reply_to(self, request: Request) -> str: ...


class Hosted(Model):
    """A model that a harness lends, which can reach the harness's other models too."""

    @abstractmethod
    def through(self, provider: str, name: str) -> Model: ...


def too_late() -> ModelError:
    return ModelError(
        "The model did not answer in time.",
        "Choose a faster model, or raise llm.timeout_ms (at a prompt, classifier_timeout_ms).",
    )


def cut_reply() -> CutReply:
    return CutReply("The model's reply was cut off.", "Raise llm.max_tokens.")


def with_more_room(ask: Callable[[Request], str], request: Request) -> str:
    """Call `ask`, and again with a higher `max_tokens` if the reply is cut."""
    try:
        return ask(request)
    except CutReply as cut:
        try:
            return ask(request._replace(max_tokens=request.max_tokens * _MORE_ROOM))
        except Rejected:  # the higher cap is more than this model allows
            raise cut from None


def final_text(reply: str) -> str:
    """The reply without its reasoning. Raises ModelError if nothing is left."""
    if text := _without_thinking(reply):
        return text
    raise ModelError(
        "The model's reply was empty.", "If it is a reasoning model, raise llm.max_tokens."
    )


def safe_detail(detail: str, *secrets: str) -> str:
    """Another program's output as one short line without secrets, for an error message."""
    from gitmem.formats.redact import MARKER, redact

    for secret in secrets:
        # Local servers are given keys such as "x", and replacing those would garble the words.
        if len(secret) > 3:
            detail = detail.replace(secret, MARKER)
    printable = "".join(c if c.isprintable() else " " for c in redact(detail).text[:200])
    return " ".join(printable.split()).rstrip(".") or "no reason given"


def _without_thinking(reply: str) -> str:
    """The reply without the reasoning that some models put before it."""
    reply = reply.strip()
    # Some chat templates open the tag themselves, so only its end is in the reply.
    if reply.startswith("<think>") or ("</think>" in reply and not reply.startswith(("{", "```"))):
        return reply.partition("</think>")[2].strip()
    return reply


def parse_json(reply: str) -> dict[str, Any]:
    """The JSON object in a reply, which may be fenced or have a remark before or after it."""
    text = _without_thinking(reply)
    # Only the first opening counts: a later one may be a part of an object that was cut.
    opening = re.search(r'\{\s*["}]|\[\s*[{"]', text)
    start = opening.start() if opening else 0
    try:
        value, _ = json.JSONDecoder(strict=False).raw_decode(text, start)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise ModelError(
            "The model did not answer with a JSON object.",
            "If this keeps happening, set llm.model to a stronger model.",
        )
    return value
