"""DSH's own model, reached through the plugin."""

import time
from collections.abc import Sequence
from functools import partial

from gitmem.errors import ModelError
from gitmem.harness.dsh.wire import Refused, Wire
from gitmem.llm.model import (
    Message,
    TryLater,
    cut_reply,
    final_text,
    safe_detail,
    too_late,
    with_more_room,
)


class HostedModel:
    """A model and its provider, as DSH names them. DSH holds the key and makes the call."""

    def __init__(self, wire: Wire, provider: str, name: str) -> None:
        self.name = name
        self._provider = provider
        self._wire = wire

    def through(self, provider: str, name: str) -> "HostedModel":
        """Another model of the same DSH."""
        return HostedModel(self._wire, provider, name)

    def complete(
        self,
        system: str,
        messages: Sequence[Message],
        *,
        max_tokens: int,
        deadline: float,
        json: bool = False,
    ) -> str:
        """The whole reply by `deadline`. DSH has no JSON mode, so `json` is ignored."""
        return with_more_room(partial(self._ask, system, messages, deadline), max_tokens)

    def _ask(
        self, system: str, messages: Sequence[Message], deadline: float, max_tokens: int
    ) -> str:
        request = {
            "provider": self._provider,
            "model": self.name,
            "system": system,
            "messages": [message._asdict() for message in messages],
            "maxTokens": max_tokens,
            "ms": max(round((deadline - time.monotonic()) * 1000), 0),
        }
        try:
            reply = self._wire.ask("complete", request, deadline)
        except TimeoutError:
            raise too_late() from None
        except Refused as error:
            raise self._failure(str(error)) from error
        finish = reply.get("finish", {})
        if finish.get("kind") == "stop":
            return final_text(reply["text"])
        if finish.get("kind") == "max-tokens":
            raise cut_reply()
        if finish.get("kind") == "aborted":
            raise too_late()
        raise self._failure(finish.get("failure", {}).get("message", "the reply did not end"))

    def _failure(self, detail: str) -> ModelError:
        return TryLater(
            f"DSH's model {self._provider}/{self.name} failed: {safe_detail(detail)}.",
            "Check llm.provider and llm.model, and that this model works in DSH.",
        )
