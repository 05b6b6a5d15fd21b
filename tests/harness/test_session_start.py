from gitmem.harness import registry, tools
from gitmem.recall import inject

LONG = "A rule of the house, at some length.\n" * 250


def test_a_pin_warns_exactly_when_the_harness_goes_without(memory, gitmem):
    asked = {"topic": "short", "content": "Tabs, never spaces.", "pinned": True}
    assert "is pinned, but" not in tools.call(memory, "memory_write", asked)
    asked = {"topic": "long", "content": LONG, "pinned": True}
    assert "in Claude Code, Codex" in tools.call(memory, "memory_write", asked)
    block = inject.entry(memory.project, "s", limit=registry.adapter("claude-code").limit)
    assert "> Tabs, never spaces." in block and "> A rule of the house" not in block
    assert "long (pinned; may not fit in Claude Code" in gitmem("why", "Paint the fence").stdout
    memory.disable()
    assert "a switch is off" in gitmem("write", "new", "Text.", "--pin").stderr
    assert "does not follow the default" in tools.call(memory, "memory_admin", {"action": "status"})
