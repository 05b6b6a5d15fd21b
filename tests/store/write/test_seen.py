"""An action that carries the versions it showed is refused if they have changed."""

import pytest

from gitmem import Outdated
from gitmem.store.write.transaction import transact


def test_only_a_change_to_what_was_shown_stops_the_action(memory):
    def blank(**options):
        root = memory.project.root("project")
        return transact(root, memory._actor, "write", lambda d: d.write("a.md", "-"), **options)

    memory.write("a", "One.\n")
    shown = blank(dry_run=True).seen
    memory.write("a", "Two.", append=True)
    with pytest.raises(Outdated, match=r"a\.md was changed meanwhile"):
        blank(seen=shown)
    assert "Two." in memory.read("a")
    shown = blank(dry_run=True).seen
    memory.write("b", "Another topic.")
    assert blank(seen=shown).changed
