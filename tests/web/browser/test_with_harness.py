"""A real Claude Code writes to a topic while a person has it open in the editor."""

import pytest

from gitmem import Memory
from tests.e2e.conftest import machine, model  # noqa: F401
from tests.e2e.harnesses import memory_call
from tests.support import assert_sound


@pytest.fixture
def memory(machine):  # noqa: F811
    return Memory(machine.project, machine.home)


@pytest.fixture
def project(memory):
    return memory.project


def test_what_an_agent_writes_while_the_editor_is_open_is_kept(person, memory, machine):  # noqa: F811
    machine.install("claude-code")
    memory.write("deploys", "# Deploys\n\nOn Mondays.\n")
    person.open("edit?name=deploys")
    person.box("Text, in Markdown").fill("# Deploys\n\nOn Tuesdays.\n")

    written = "# Deploys\n\nOn Mondays.\n\nThey need a green build.\n"
    call = memory_call(
        "claude-code", "memory_write", scope="project", topic="deploys", content=written
    )
    machine.model.when("Note the rule.", call)
    machine.ask("claude-code", "Note the rule.")

    person.press("Save")
    person.sees("That change is kept too", "[role=status]")
    assert memory.read("deploys") == written.replace("Mondays", "Tuesdays")
    assert [commit.harness for commit in memory.log("deploys")] == ["web", "claude-code", ""]
    machine.settle()
    assert_sound(memory.path())
