"""A topic comes to mind by its cues, which are never shown as facts."""

import pytest

from gitmem import Memory
from gitmem.harness.report import Report


@pytest.fixture
def memory(project):
    memory = Memory(project.dir)
    cues = ["install a dependency", "装一个依赖包", "lockfile conflict"]
    memory.write("packages", "Always use pnpm, never yarn.", cues=cues)
    memory.write("retries", "Retries are used only for idempotent calls.")
    return memory


@pytest.mark.parametrize(
    ("prompt", "cue"),
    [
        ("installing zod as a dependency", "install a dependency"),
        ("帮我装个依赖包", "装一个依赖包"),
    ],
)
def test_a_cue_brings_its_topic_and_why_names_it(prompt, cue, memory):
    recall = memory.recall(prompt)
    assert "Always use pnpm" in recall.text and cue not in recall.text
    assert f'cue "{cue}"' in "\n".join(Report().why(recall))


def test_search_finds_a_cue_and_shows_the_text(memory):
    [hit] = memory.search("lockfile")
    assert (hit.id, hit.excerpt) == ("packages", "Always use pnpm, never yarn.")


def test_why_gives_whole_words_also_for_the_last_prompt(memory, ask):
    ask("what are we using for retries?")
    assert "matched using retries)" in "\n".join(Report().why(memory.why()))


@pytest.mark.parametrize(
    "prompt",
    ["add date-fns", "install lodash", "add the zod package", "装一下 date-fns", "加个 dayjs"],
)
def test_adding_a_package_is_installing_a_dependency(prompt, memory):
    assert [hit.id for hit in memory.recall(prompt).hits] == ["packages"]


@pytest.mark.parametrize("prompt", ["add pagination", "add logging", "add setup.py", "加个按钮"])
def test_adding_a_feature_is_not(prompt, memory):
    assert memory.recall(prompt).text == ""
