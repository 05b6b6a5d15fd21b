"""DSH's model, as Python sees it through the plugin's replies."""

import time

import pytest

from gitmem.harness.dsh.model import HostedModel
from gitmem.llm.model import TryLater


class Plugin:
    def __init__(self, *finishes):
        self.finishes, self.caps = list(finishes), []

    def ask(self, method, request, deadline):
        self.caps.append(request["maxTokens"])
        return {"text": f"reply {len(self.caps)}", "finish": self.finishes.pop(0)}

    def complete(self):
        model = HostedModel(self, "local", "small")
        return model.complete("", [], max_tokens=50, deadline=time.monotonic() + 30)


def test_a_cut_reply_is_asked_for_again_with_more_room():
    plugin = Plugin({"kind": "max-tokens"}, {"kind": "stop"})
    assert plugin.complete() == "reply 2"
    assert plugin.caps == [50, 400]


def test_a_reported_failure_is_left_for_later():
    with pytest.raises(TryLater, match="Insufficient Balance"):
        Plugin({"kind": "error", "failure": {"message": "Insufficient Balance"}}).complete()
