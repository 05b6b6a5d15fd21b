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


def test_an_exchange_that_changed_is_neither_forgotten_nor_overwritten(memory):
    memory.add_exchange("Which port?", "2222.")
    [hit] = memory.exchanges()
    seen, text = memory.forget(hit.name, dry_run=True).seen, memory.read(hit.name)
    memory.write(hit.name, "2200.", expect=text)
    with pytest.raises(Outdated):
        memory.write(hit.name, "22.", expect=text)
    with pytest.raises(Outdated):
        memory.forget(hit.name, seen=seen)
    assert memory.exchange(hit.id).answer == "2200."
