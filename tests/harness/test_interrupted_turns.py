"""A turn that gets no answer keeps the user's words, through the real hook."""

import json

import pytest

from gitmem import worker
from gitmem.archive.capture import NO_ANSWER
from tests.harness.test_hook import hook, patient  # noqa: F401

RULE = "Never touch the legacy_ledger table"
# For each harness: the events of a prompt and an answer, and the keys of the turn and the answer.
PROTOCOLS = {
    "claude-code": ("UserPromptSubmit", "Stop", "prompt_id", "last_assistant_message"),
    "gemini": ("BeforeAgent", "AfterAgent", "timestamp", "prompt_response"),
}


def stored(memory):
    worker.drain(memory.project.home, now=True)
    return [(hit.question, hit.answer) for hit in reversed(memory.exchanges())]


@pytest.mark.parametrize("harness", PROTOCOLS)
def test_the_prompt_is_kept_with_the_next_answer_or_alone(hook, memory, harness):  # noqa: F811
    asked, answered, turn, answer = PROTOCOLS[harness]
    hook(harness, asked, prompt=RULE, **{turn: "1"})
    hook(harness, asked, prompt="go on", **{turn: "2"})
    ending = {turn: "3", "prompt": "go on"} if harness == "gemini" else {turn: "2"}
    hook(harness, answered, **ending, **{answer: "Done."})
    hook(harness, asked, prompt="Keep the audit log", **{turn: "4"})
    hook(harness, "SessionEnd")
    assert stored(memory) == [(f"{RULE}\ngo on", "Done."), ("Keep the audit log", NO_ANSWER)]


def test_neither_an_expansion_nor_a_hook_s_retry_is_kept(hook, memory, tmp_path):  # noqa: F811
    expanded, transcript = "Review this diff: ...", tmp_path / "chat.jsonl"
    row = {"type": "user", "content": [{"text": expanded}], "displayContent": [{"text": "/review"}]}
    transcript.write_text(json.dumps(row) + "\n")
    hook("gemini", "BeforeAgent", prompt=expanded, timestamp="1")
    hook("gemini", "BeforeAgent", prompt="The linter failed", timestamp="2")
    hook("gemini", "AfterAgent", prompt_response="Fixed.", timestamp="3", stop_hook_active=True)
    hook("gemini", "SessionEnd", transcript_path=str(transcript))
    assert stored(memory) == [("/review", NO_ANSWER)]


def test_geminis_placeholder_is_no_answer(hook, memory):  # noqa: F811
    for turn, (prompt, answer) in enumerate([(RULE, "[no response text]"), ("go on", "Done.")]):
        hook("gemini", "BeforeAgent", prompt=prompt, timestamp=f"{turn}a")
        hook("gemini", "AfterAgent", prompt=prompt, prompt_response=answer, timestamp=f"{turn}b")
    assert stored(memory) == [(f"{RULE}\ngo on", "Done.")]
