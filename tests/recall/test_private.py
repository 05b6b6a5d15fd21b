"""A `<private>` span stays in its note, and reaches no prompt."""

from gitmem.recall import inject

SPAN = "<private>\nMy salary is 4242.\n</private>"


def test_the_entry_block_leaves_private_spans_out(memory, project):
    memory.write("payroll", f"Payday is the 25th.\n\n{SPAN}\n\nBonuses come in May.", pinned=True)
    memory.update_profile("personal", add="Lives in Leeds <PRIVATE>at 4242 Elm Road</PRIVATE>")
    memory.daily("签了合同<private>，金额 4242 元</private>")
    text = inject.entry(project, "s1")
    assert all(words in text for words in ("Bonuses", "Leeds", "签了合同"))
    assert "4242" not in text and "4242" in memory.read("payroll")


def test_a_private_span_is_in_no_pointer_hit_or_search(memory, project, ask):
    memory.write("payroll", f"{SPAN}\n\nPayday is the 25th.")
    entry, relevant = inject.entry(project, "s1"), ask("When is payday, and the salary?").text
    assert all("25th" in text and "4242" not in text for text in (entry, relevant))
    assert memory.search("4242") == []
