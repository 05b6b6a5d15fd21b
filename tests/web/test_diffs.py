from hypothesis import given
from hypothesis import strategies as st

from gitmem.store.history.changes import Diff
from gitmem.web.diffs import readable


def rows(before, after, limit=100):
    return readable(Diff("project", "a.md", before, after), limit).rows


def text(row):
    return "".join(part for part, _ in row.parts)


def test_changed_words_are_marked():
    for before, after, marked in (
        ("Keys expire after 30 minutes.", "Keys expire after 10 minutes.", [["30"], ["10"]]),
        ("周五不要发布新版本", "周六不要发布新版本", [["五"], ["六"]]),
        ("Nothing alike", "Quite different words here", [[], []]),
    ):
        assert [[p for p, changed in row.parts if changed] for row in rows(before, after)] == marked


def test_only_nearby_lines_are_shown():
    before = [f"line {n}" for n in range(100)]
    after = [*before[:10], "new", *before[10:50], *before[51:]]
    shown = [text(row) or row.kind for row in rows("\n".join(before), "\n".join(after))]
    assert shown == [
        *("line 8", "line 9", "new", "line 10", "line 11", "gap"),
        *("line 48", "line 49", "line 50", "line 51", "line 52"),
    ]


def test_a_cut_diff_still_counts_every_line():
    shown = readable(Diff("project", "a.md", None, "x\n" * 50), 5)
    assert (len(shown.rows), shown.added, shown.removed, shown.cut) == (5, 50, 0, True)


LINES = st.lists(st.text("ab 中", max_size=8), max_size=12)


@given(LINES, LINES)
def test_the_rows_account_for_every_changed_line(old, new):
    shown = rows("".join(f"{x}\n" for x in old), "".join(f"{x}\n" for x in new))
    removed, added = ([text(r) for r in shown if r.kind == kind] for kind in ("removed", "added"))
    assert sorted(old + added) == sorted(new + removed)
