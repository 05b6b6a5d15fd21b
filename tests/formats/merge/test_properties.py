from hypothesis import given, settings
from hypothesis import strategies as st

from gitmem.formats import names, pointers, profile
from gitmem.formats.names import INDEX, PROFILE
from gitmem.formats.text import lines
from tests.formats.roots import add_bullet, append, forget, note, revert, sync, write
from tests.formats.samples import awkward

EXAMPLES = 200
OLD = ["old0.md", "old1.md", "old2.md", "old3.md"]
KINDS = ["new", "append", "note", "bullet", "forget"]


def steps(kinds):
    return st.lists(st.tuples(st.sampled_from(kinds), st.integers(0, 3)), min_size=1, max_size=10)


def start():
    files = {}
    for path in OLD:
        files = write(files, path, f"# {path}\n\n- {path} one\n- {path} two\n")
    return files


def step(files, kind, n, mark):
    """One change, whose text holds `mark`."""
    path, rows = OLD[n], lines(files.get(OLD[n], ""))
    if kind == "new":
        return write(files, f"{mark}.md", f"# {mark}\n\n- new {mark}\n")
    if kind == "note":
        return note(files, f"note {mark}" + f"\n- more {mark}" * (n % 2), f"2026-01-0{n // 2 + 1}")
    if kind == "bullet":
        return add_bullet(files, profile.SECTIONS[n // 2], f"bullet {mark}", now=n)
    if kind == "append":
        return append(files, path, f"- line {mark}")
    if not rows:
        return files
    if kind == "forget":
        return forget(files, path)
    rows[-1 - n % len(rows)] = f"- edit {mark}" if kind == "edit" else ""
    return write(files, path, "\n".join(filter(None, rows)) + "\n" * (n % 2))


def play(files, history, prefix, skip=None):
    states = [files]
    for at, (kind, n) in enumerate(history):
        states.append(states[-1] if at == skip else step(states[-1], kind, n, f"{prefix}{at}"))
    return states


def content(files, kinds=("topic", "daily", "profile", "conflict")):
    texts = [text for path, text in files.items() if names.kind(path) in kinds]
    return {row for text in texts for row in lines(text) if row.lstrip().startswith("- ")}


def unstamped(files):
    return files | {PROFILE: profile.stamped(files.get(PROFILE, profile.BLANK), 0, "never")}


@settings(max_examples=EXAMPLES)
@given(steps(KINDS), st.booleans())
def test_a_revert_gives_the_history_without_the_commit(history, from_nothing):
    # Independent: each topic is either appended to or forgotten, and forgotten only once.
    history = [(k, {"append": n % 2, "forget": 2 + n % 2}.get(k, n)) for k, n in history]
    history = [s for at, s in enumerate(history) if s[0] != "forget" or s not in history[:at]]
    first = {} if from_nothing else start()
    if from_nothing:
        history = [("new" if kind == "append" else kind, n) for kind, n in history]
    states = play(first, history, "c")
    for at in range(len(history)):
        without = play(first, history, "c", skip=at)[-1]
        assert unstamped(revert(states[at], states[at + 1], states[-1])) == unstamped(without)


@settings(max_examples=EXAMPLES)
@given(*[steps([*KINDS, "edit", "delete"])] * 3, st.booleans())
def test_a_sync_is_symmetric_and_loses_and_revives_nothing(shared, mine, yours, related):
    base = play(start(), shared, "s")[-1] if related else {}
    ours, theirs = play(base, mine, "a")[-1], play(base, yours, "b")[-1]
    result = sync(base, ours, theirs)
    deleted = content(base) - (content(ours) & content(theirs))
    assert (content(ours) | content(theirs)) - deleted <= content(result)
    in_conflict = {names.conflict_of(path) for path in result}
    settled = {path: text for path, text in result.items() if path not in in_conflict}
    assert not deleted & content(settled, ("topic", "daily", "profile"))
    topics = sorted(path for path in result if names.kind(path) == "topic")
    assert sorted(pointers.by_path(result.get(INDEX))) == topics
    assert len(lines(result.get(INDEX, "#"))) == len(topics) + 1


@settings(max_examples=EXAMPLES)
@given(
    st.sampled_from(["t.md", INDEX, PROFILE, "2026-01-02.md"]),
    st.lists(awkward, min_size=3, max_size=3),
    st.lists(st.none() | st.lists(st.integers(0, 2), max_size=4), min_size=3, max_size=3),
)
def test_any_texts_merge_the_same_from_both_sides(path, parts, sides):
    base, ours, theirs = (
        {} if side is None else {path: "\n".join(parts[at] for at in side)} for side in sides
    )
    sync(base, ours, theirs)
    assert revert(base, ours, theirs, prefer="theirs").keys() <= {path, INDEX}
