"""The line that suggests saving a rule, where no model would learn it."""

import pytest

from gitmem.harness import events
from gitmem.recall import intent

RULE = "no, we use uv"


@pytest.mark.parametrize(
    "prompt",
    [
        RULE,
        "Never touch the legacy_ledger table",
        "From now on write commit messages in English",
        "Please always run the linter before you push.",
        "we don't use pandas here",
        "No, use pnpm, not npm",
        "no, don't mock the database, such tests prove nothing",
        "以后都用 pnpm",
        "不对，我们用 uv",
        "金额一律用分",
    ],
)
def test_a_rule_or_a_correction_is_recognised(prompt):
    assert intent.states_rule(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        "never mind",
        "no, don't do that",
        "no, the other one",
        "always fails on the second run",
        "the callback never fires",
        "should we always use uv",
        "why does it crash, we use uv not pip",
        "no, we use uv?",
        "remove the unused imports, we don't use them",
        'set the banner to "From now on, always sign in"',
        "升级以后都报错",
        "以后再说",
        "以后都用 pnpm 吗",
    ],
)
def test_other_prompts_are_not(prompt):
    assert not intent.states_rule(prompt)


def test_only_a_session_without_a_model_gets_the_line(memory, project_dir, no_worker):
    def given(prompt):
        session = events.Session(type(memory)(project_dir).project, "codex", "s")
        return events.on_prompt(session, prompt).recall.text

    assert given(RULE).count("memory_write") == 1
    assert given(f"<private>{RULE}</private> add a footer") == memory.recall(RULE).text == ""
    memory.configure("llm.provider", "harness")
    assert given(RULE) == ""
