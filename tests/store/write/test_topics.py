import pytest

from gitmem import Conflict, InvalidInput, NotFound


def test_a_pointer_follows_the_text_unless_someone_worded_it(memory):
    memory.write("port", "It is 8080.")
    memory.write("port", "It is 9090.")
    assert memory.read("MEMORY").endswith("- [port](port.md) — It is 9090.\n")
    memory.write("port", index_line="where the API listens")
    memory.write("port", "Behind nginx.", append=True)
    memory.write("port", pinned=True, tags=["net"])
    assert memory.read("MEMORY").endswith("- [port](port.md) — where the API listens\n")
    assert memory.read("port").endswith("---\nIt is 9090.\nBehind nginx.\n")
    assert (memory.list()[0].pinned, memory.list()[0].tags) == (True, ("net",))
    memory.write("port", "There is no API now.")
    assert memory.read("MEMORY").endswith("— There is no API now.\n")


def test_a_broken_header_is_plain_text_and_refuses_only_tags(memory):
    typed = "---\ntitle: a: b\n---\nbody\n"
    assert "plain text" in memory.write("a", typed).warnings[0]
    with pytest.raises(InvalidInput, match="front matter"):
        memory.write("a", tags=["x"])
    assert memory.read("a") == typed


def test_saving_over_a_change_made_meanwhile_is_caught(memory):
    memory.write("a", "one", expect="")
    with pytest.raises(Conflict):
        memory.write("a", "two", expect="")
    assert memory.write("a", "two", expect="one").changed


def test_an_append_cannot_pass_the_limit(memory):
    memory.write("a", "x" * (2**20 - 5))
    with pytest.raises(InvalidInput, match="1 MiB"):
        memory.write("a", "too much", append=True)


def test_a_near_name_is_suggested(memory):
    memory.write("caching", "one")
    for act in (memory.read, memory.forget):
        with pytest.raises(NotFound, match="Did you mean 'caching'"):
            act("cahcing")


def test_old_versions_are_read_by_revision_and_date(memory):
    first = memory.write("a", "one").commits[0]
    memory.write("g", "global", "global")
    memory.write("a", "two")
    assert memory.read("a", at=first.id[:7]) == memory.read("a", at="HEAD~1") == "one"
    assert memory.read("a", at="today") == "two"
    with pytest.raises(NotFound, match="did not exist then"):
        memory.read("a", at="yesterday")
    assert {(d.scope, d.path) for d in memory.diff(first.id)} >= {
        ("global", "g.md"),
        ("project", "a.md"),
    }


def test_profile_versions_rise_only_with_a_real_change(memory):
    memory.update_profile("work", add=["Backend", "Go"])
    assert not memory.update_profile("工作背景", add="Backend").changed
    memory.update_profile(remove="- Go")
    assert (memory.profile().version, memory.profile().sections["工作背景"]) == (2, ["Backend"])
    with pytest.raises(NotFound, match="Did you mean 'Backend'"):
        memory.update_profile(remove="Backnd")


@pytest.mark.parametrize("cache", [b"", b"not a database" * 400])
def test_a_damaged_history_cache_is_rebuilt(memory, home, cache):
    memory.write("a", "one")
    memory.write("b", "two")
    before = memory.log()
    for path in home.rglob("history.sqlite"):
        path.write_bytes(cache)
    assert memory.log() == before


def test_a_title_that_was_only_the_name_follows_a_move(memory):
    memory.write("old", "one", index_line="mine")
    memory.write("titled", "# Caching\ntwo")
    memory.move("old", "new")
    memory.move("titled", "infra/cache")
    assert memory.read("MEMORY").splitlines()[1:] == [
        "- [new](new.md) — mine",
        "- [Caching](infra/cache.md) — two",
    ]


def test_a_move_tells_of_a_typed_secret_that_it_drops(memory, project_dir):
    memory.write("a", "one")
    (project_dir / ".dsh/memory/a.md").write_text("password = 'hunter2!'")
    assert memory.move("a", "b").redacted == ("password",)


def test_a_topic_in_the_other_scope_is_pointed_to(memory):
    memory.write("style", "Use ruff.", "global")
    for attempt in (lambda: memory.forget("style"), lambda: memory.write("style", pinned=True)):
        with pytest.raises(NotFound, match="but global has one"):
            attempt()


def test_a_topic_answers_to_the_name_that_it_was_written_by(memory, project_dir):
    memory.write(" padded ", "one")
    assert memory.read(" padded ") == "one"
    (project_dir / ".dsh/memory/cafe\u0301.md").write_text("two")
    memory.write("caf\u00e9", "three", append=True)
    assert [commit.op for commit in memory.log("caf\u00e9")] == ["write", "edit"]


def test_a_rewrite_that_drops_the_pin_says_so(memory):
    memory.write("style", "Tabs.", pinned=True)
    assert not memory.write("style", "Short lines.", append=True).warnings
    assert "no longer pinned" in memory.write("style", "Spaces.").warnings[0]


def test_a_note_with_cr_line_ends_is_read_by_line(memory):
    memory.write("db", "---\rtags: [sql]\r---\r# Ports\rIt is 5432.\rpassword: huntertwo\r")
    memory.write("db", "More.", append=True)
    [found] = memory.list()
    assert (found.title, found.tags) == ("Ports", ("sql",))
    assert memory.read("db").endswith("5432.\rpassword: [REDACTED]\rMore.\r")
