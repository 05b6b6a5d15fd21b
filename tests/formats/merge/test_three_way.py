import pytest

from gitmem.formats import conversation, daily, names, pointers, profile
from gitmem.formats.merge.three_way import merge_file
from gitmem.formats.names import INDEX, PROFILE
from tests.formats.roots import add_bullet, append, forget, merged, move, note, sync, talk, write
from tests.formats.samples import plugin_file


def text(words):
    return "".join(f"{word}\n".replace("_", " ").lstrip(".") for word in words.split())


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [
        ("a b", "A b", "a B", "A B"),
        ("a", "a y", "a x", "a x y"),
        ("a", "a x s", "a s y", "a x s y"),
        ("a", "a x y", "a y x", "a x y"),
        ("a b", "a", "a b c", "a c"),
        ("a b c", "", "a b x c", "x"),
        ("a b c", "c", "a", ""),
        ("a", "A", "A x", "A x"),
        ("a", "A x", "a x", "A x"),
        ("a", "a . ##_P on", "a . ##_Q on", "a . ##_P on . ##_Q on"),
        ("a", "a . ##_Never x", "a y", "a y . ##_Never x"),
        ("a", "a p . ##_P x", "a q . ##_Q y", "a p q . ##_P x . ##_Q y"),
        ("a", "a ``` ##_p ```", "a y", "a ``` ##_p ``` y"),
        ("a", "a ``` x ```", "a ``` y ```", "a ``` x ``` ``` y ```"),
        ("--- k:_1 --- a", "--- k:_2 --- a", "--- k:_1 --- a b", "--- k:_2 --- a b"),
        ("a", "--- k:_1 --- a", "x a", "--- k:_1 --- x a"),
        ("a", "--- tags:_x --- a", "--- pinned:_on --- a", "--- pinned:_on tags:_[x] --- a"),
        ("a", "--- cues:_[p,q] --- a", "--- cues:_[q,r] --- A", "--- cues:_[p,_q,_r] --- A"),
        ("a", "--- cues:_[p] --- a", "--- title:_T --- a", "--- title:_T cues:_[p] --- a"),
        ("a", "--- cues:_[p] --- a", "--- title:_[ --- a", "--- title:_[ --- a"),
        (
            "--- tags:_[p,q] --- a",
            "--- tags:_[q,r] --- a",
            "--- tags: _-_p _-_q _-_s --- a",
            "--- tags:_[q,_r,_s] --- a",
        ),
    ],
)
def test_topics_merge_by_line(base, ours, theirs, expected):
    result = sync(*({"t.md": text(side)} for side in (base, ours, theirs)))
    assert result == {"t.md": text(expected)}


@pytest.mark.parametrize(
    ("base", "ours", "theirs"),
    [
        ("a b", "x b", "y b"),
        ("a b", "b", "y b"),
        ("a", "--- title:_x --- a", "--- pinned:_on --- a"),
    ],
)
def test_an_overlap_keeps_both_versions(base, ours, theirs):
    sides = [write({}, "t.md", text(side)) for side in (base, ours, theirs)]
    stays, goes = sorted((text(ours), text(theirs)), key=names.blob_id)
    copy = names.conflict_path("t.md", goes)
    assert sync(*sides) == write({}, "t.md", stays) | {copy: goes}
    assert merged(*sides).files[copy] == goes
    assert merge_file("t.md", text(base), text(ours), text(theirs), conversations=False) is None


@pytest.mark.parametrize(
    ("base", "reverter", "other", "left"),
    [
        ("a b x", "A b", "B b x", "B b"),
        ("a x b", "A b", "B x b", "B b"),
        ("a x b", "A y b", "B x b", "B y b"),
        ("a b x", "A b y z", "B b x", "B b y z"),
        ("x b", "b", "b x", "b"),
    ],
)
def test_a_removed_line_does_not_return_with_an_overlap(base, reverter, other, left):
    named = set()
    for title in "123456":  # which version stays goes by its blob id
        sides = [write({}, "t.md", text(f"{title} {side}")) for side in (base, reverter, other)]
        result = sync(*sides)
        named.add(result["t.md"].removeprefix(f"{title}\n"))
    assert text(left) in named <= {text(left), text(reverter)}


def test_line_ends_are_not_changes():
    result = sync({"t.md": "a\nb"}, {"t.md": "\ufeffA\r\nb\r\n"}, {"t.md": "a\nb\nc"})
    assert result == {"t.md": "\ufeffA\r\nb\r\nc"}
    assert sync({"t.md": "a\rb\r"}, {"t.md": "A\rb\r"}, {"t.md": "a\rB\r"}) == {"t.md": "A\rB\r"}


def test_edited_and_forgotten():
    base = write({}, "t.md", "a\n")
    edited, forgotten = write(base, "t.md", "a\nb\n", "new"), forget(base, "t.md")
    assert sync(base, edited, forgotten) == forgotten | {
        names.conflict_path("t.md", "a\nb\n"): "a\nb\n"
    }
    assert merged(base, edited, forgotten, prefer="theirs").files == forgotten | {"t.md": None}


@pytest.mark.parametrize("target", ["new/u.md", "T.md"])
def test_an_edit_follows_a_topic_that_was_moved(target):
    base = write({}, "t.md", "a\nb\n")
    edited = write(base, "t.md", "b\nc\n")
    assert sync(base, edited, move(base, "t.md", target)) == move(edited, "t.md", target)


def test_a_preferred_side_wins_only_the_overlap():
    sides = [write({}, "t.md", text(side)) for side in ("key b", "key2 b c", "gone b")]
    assert merged(*sides, prefer="theirs").files == write({}, "t.md", text("gone b c"))


def test_unrelated_histories():
    ours = note(add_bullet(write({}, "a.md", "a\n"), "work", "x", now=9), "one")
    theirs = note(add_bullet(write({}, "b.md", "b\n"), "focus", "y", now=5), "two")
    both = note(add_bullet(write(ours, "b.md", "b\n"), "focus", "y", now=9), "two")
    assert sync({}, ours, theirs) == both


def test_the_profile_version_rises_only_for_new_bullets():
    base = add_bullet({}, "work", "a")
    ours = add_bullet(base, "work", "b", now=50)
    theirs = add_bullet(add_bullet(base, "work", "b"), "work", "c", now=7)
    parsed = profile.parse(sync(base, ours, theirs)[PROFILE])
    assert (parsed.version, parsed.updated) == (3, profile.timestamp(50))
    emptied = {PROFILE: profile.update(base[PROFILE], {"work": []}, 1)}
    result = sync(base, emptied, ours)[PROFILE]
    assert "## 工作背景\n- b\n\n" in result
    assert profile.parse(result).version == 3


def test_a_deleted_entry_stays_deleted():
    base = note(note({}, "a\nmore"), "b")
    result = sync(base, note({}, "b"), note(base, "c"))
    assert daily.entries(result["2026-01-02.md"]) == ["b", "c"]
    assert sync(base, {}, note(base, "c")) == note({}, "c")


def test_an_old_index_is_mended_only_where_touched():
    base = {INDEX: plugin_file(INDEX), "unlisted.md": "u\n"}
    ours = write(base, "a.md", "a\n")
    ours[INDEX] += "\n## Mine\n"
    result = sync(base, ours, write(base, "b.md", "b\n"))
    assert result[INDEX] == base[INDEX] + "- [a](a.md) — a\n- [b](b.md) — b\n\n## Mine\n"


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [
        ("P a", "P a b . Q c", "P a d", "P a b d . Q c"),
        ("P a b Q c", "P b Q c a", "P a d + b Q c", "P b d + Q c a"),
        ("P a b Q c d", "P b Q c d a", "P a b c Q d", "P b c Q d a"),
        ("P a", "P a Q b", "P a R c", "P a Q b R c"),
        ("P a", "Q a", "P a b", "Q a b"),
    ],
)
def test_a_pointer_stays_under_its_heading(base, ours, theirs, expected):
    def root(words):
        other = {".": "", "+": "  a remark"}
        rows = (f"- [{w}]({w}.md)" if w.islower() else other.get(w, f"## {w}") for w in words)
        topics = {f"{word}.md": f"{word}\n" for word in words if word.islower()}
        return topics | {INDEX: "".join(f"{row}\n" for row in rows)}

    *sides, wanted = (root(side.split()) for side in (base, ours, theirs, expected))
    assert sync(*sides) == wanted


def test_a_pointer_goes_with_its_topic():
    base = write({}, "t.md", "a\n")
    assert sync(base, write(base, "t.md", "a\n", "better"), {INDEX: base[INDEX]}) == {
        INDEX: "# Memory Index\n"
    }


@pytest.mark.parametrize("other", ["Notes.md", "notes.md/inner.md"])
def test_names_that_clash(other):
    result = sync({}, write({}, "notes.md", "one\n"), write({}, other, "two\n"))
    [pointer] = pointers.parse(result.pop(INDEX))
    assert sorted(result.values()) == ["one\n", "two\n"]
    assert sorted(map(names.kind, result)) == ["conflict", "topic"]
    assert result[pointer.path].strip() == pointer.summary


def test_conversations_merge_by_exchange():
    result = sync(talk(*"ab"), talk(*"bd", title="new"), talk(*"abce"), scope="archive")
    assert result == talk(*"bcde", title="new")
    assert sync(talk("a"), {}, talk(*"ab"), scope="archive") == talk("b")
    notes = [talk("a", annotation=note) for note in ("old", "x", "y")]
    assert sync(*notes, scope="archive") == talk("a", annotation="x\n\ny")


def test_a_conversation_that_does_not_parse_is_set_aside():
    broken = talk("a")["c.md"] + "\n## Mine\n"
    result = sync(talk("a"), {"c.md": broken}, talk(*"ab"), scope="archive")
    assert result.pop(names.conflict_path("c.md", broken)) == broken
    assert len(conversation.parse(result["c.md"]).exchanges) == 2


def test_large_topics():
    rows = [f"line {n}\n" for n in range(80_000)]
    base = write({}, "t.md", "".join(rows))
    swapped = "".join([rows[1], rows[0], *rows[2:-9], rows[-8], rows[-9], *rows[-7:]])
    result = sync(base, base | {"t.md": swapped}, append(base, "t.md", "end"))
    assert result["t.md"] == swapped + "end\n"


def test_a_merge_never_makes_a_topic_past_the_limit():
    ours, theirs = "a" * 600_000 + "\n", "b" * 600_000 + "\n"
    assert sorted(sync({}, {"t.md": ours}, {"t.md": theirs}).values()) == [ours, theirs]
