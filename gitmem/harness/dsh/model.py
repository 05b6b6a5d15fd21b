"""DSH's own model, reached through the plugin."""

import time

from gitmem.errors import ModelError
from gitmem.harness.dsh.wire import Refused, Wire
from gitmem.llm.model import (
    Hosted,
    Request,
    TryLater,
    cut_reply,
    final_text,
    safe_detail,
    too_late,
    with_more_room,
)


class HostedModel(Hosted):
    """A model and its provider, as DSH names them. DSH holds the key and makes the call."""

    def __init__(self, wire: Wire, provider: str, name: str) -> None:
        self.name = name
        self._provider = provider
        self._wire = wire

    def through(self, provider: str, name: str) -> "HostedModel":
        """Another model of the same DSH."""
        return HostedModel(self._wire, provider, name)

    def _reply_to(self, request: Request) -> str:
        """DSH has no JSON mode, so `json` is ignored."""
        return with_more_room(self._ask, request)

    def _ask(self, request: Request) -> str:
        params = {
            "provider": self._provider,
            "model": self.name,
            "system": request.system,
            "messages": [message._asdict() for message in request.messages],
            "maxTokens": request.max_tokens,
            "ms": max(round((request.deadline - time.monotonic()) * 1000), 0),
        }
        try:
            reply = self._wire.ask("complete", params, request.deadline)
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
