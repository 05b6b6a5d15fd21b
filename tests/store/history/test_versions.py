"""A topic keeps its identity when it is renamed or moved."""

import os
import shutil
import time
from functools import partial
from pathlib import Path

import pytest

from gitmem import InvalidInput, Memory, NotFound, Outdated
from gitmem.formats import names
from gitmem.harness import tools
from tests.support import assert_sound, files


@pytest.fixture
def first(memory, no_worker):
    """`door` is written, edited, renamed to `gate` and moved to global. Gives its first commit."""
    written = memory.write("door", "The code is 1.\nKnock twice.\n")
    memory.write("door", "The code is 2.\nKnock twice.\n")
    memory.move("door", "gate")
    memory.move("gate", to="global")
    return written.commits[0].id


def topics(memory):
    return {(each.scope, each.id): memory.read(each.id, each.scope) for each in memory.list()}


def add_copy(memory, name, content, scope="project"):
    Path(memory.path(scope), names.conflict_path(f"{name}.md", content)).write_text(content)


@pytest.mark.parametrize("asked", [("gate",), ("gate", "global"), ("door",), ("door", "project")])
def test_every_name_leads_to_the_whole_history(memory, first, asked):
    assert [commit.op for commit in memory.log(*asked)] == ["move"] * 3 + ["write"] * 2
    assert memory.locate(*asked) == ("global", "gate")
    assert memory.read(*asked, at=first).startswith("The code is 1.")
    assert memory.read(*asked, at=time.time() + 1).startswith("The code is 2.")
    memory.restore(*asked, at=first)
    assert topics(memory) == {("global", "gate"): "The code is 1.\nKnock twice.\n"}
    assert "(gate.md) — The code is 1." in memory.read("MEMORY", "global")
    assert [line.commit.id for line in memory.blame("gate")] == [first, first]


def test_the_old_name_says_where_the_topic_went(memory, first):
    with pytest.raises(NotFound, match="It is now 'gate' in global memory"):
        memory.read("door")
    memory.undo()
    assert memory.locate("gate", "global") == ("project", "gate")
    assert memory.log("gate")[-1].id == first


def test_a_new_topic_under_the_old_name_is_another_one(memory, first):
    memory.write("door", "Painted red.\n")
    assert len(memory.log("door")) == 1
    assert memory.locate("door", at=first) == ("global", "gate")
    with pytest.raises(InvalidInput, match="another topic, which is now 'gate'"):
        memory.restore("door", at=first)
    memory.restore("gate", at=first)
    assert memory.read("door") == "Painted red.\n" and "is 1" in memory.read("gate")


def test_a_diff_across_a_move_shows_only_the_edit(memory, first, gitmem):
    (diff,) = (each for each in memory.diff(first, "HEAD") if each.path != "MEMORY.md")
    assert (diff.scope, diff.path, diff.moved_from) == ("global", "gate.md", ("project", "door.md"))
    shown = gitmem("diff", first, "HEAD").stdout
    assert "gate.md (moved from project door.md)" in shown and "\n Knock twice." in shown


def test_only_topics_that_are_gone_are_listed_as_forgotten(memory, first):
    memory.undo()
    memory.write("back", "Text.")
    memory.forget("back")
    memory.undo()
    assert memory.forgotten() == []
    memory.forget("gate")
    (gone,) = memory.forgotten()
    assert (gone.scope, gone.id, gone.op) == ("project", "gate", "forget")
    memory.restore(gone.id, gone.scope, at=gone.rev)
    assert "is 2" in memory.read("gate") and memory.forgotten() == []


def test_a_conflict_copy_moves_with_its_topic_and_back(memory, no_worker):
    written = memory.write("plans", "May.\n").commits[0]
    add_copy(memory, "plans", "June.\n")
    before = files(memory.path())
    memory.move("plans", "dates")
    memory.move("dates", to="global")
    assert memory.files("conflict", "project") == []
    assert memory.files("conflict", "global") == [names.conflict_path("dates.md", "June.\n")]
    assert memory.blame("dates")[0].commit.id == written.id
    memory.undo()
    memory.undo()
    assert files(memory.path()) == before and memory.files("conflict", "global") == []


@pytest.mark.parametrize("to", ["project", "global"])
def test_a_copy_that_was_left_behind_is_resolved_into_the_moved_topic(memory, no_worker, to):
    memory.write("plans", "May.\n")
    memory.move("plans", "dates", to=to)
    add_copy(memory, "plans", "June.\n")
    seen = memory.resolve("plans", keep="copy", dry_run=True).seen
    memory.write("dates", "July.", to, append=True)
    with pytest.raises(Outdated):
        memory.resolve("plans", keep="copy", seen=seen)
    memory.resolve("plans")
    assert topics(memory) == {(to, "dates"): "June.\nMay.\nJuly.\n"}
    assert memory.files("conflict", "project") == []
    assert_sound(memory.path())


def test_keeping_both_joins_a_tables_rows_and_the_tags(memory, no_worker):
    table = "| Port | Use |\n|---|---|\n"
    memory.write("ports", f"{table}| 80 | web |\n| 22 | ssh |\n", tags=["net"], pinned=True)
    add_copy(memory, "ports", f"---\ntags: [ops]\n---\n{table}| 81 | web |\n| 22 | ssh |\n")
    memory.resolve("ports")
    assert memory.read("ports").endswith(f"---\n{table}| 80 | web |\n| 81 | web |\n| 22 | ssh |\n")
    (listed,) = memory.list()
    assert (listed.tags, listed.pinned, listed.description) == (("net", "ops"), True, "80, web")


def test_a_topic_keeps_its_age(memory, no_worker):
    old = Path(memory.path(), "door.md")
    old.parent.mkdir(parents=True)
    old.write_text("The code is 1.\n")
    year_ago = int(time.time()) - 365 * 86400
    os.utime(old, (year_ago, year_ago))
    for step in (
        lambda: memory.write("door", pinned=True),
        lambda: memory.move("door", "gate"),
        lambda: (memory.forget("gate"), memory.undo()),
        lambda: memory.move("gate", to="global"),
        lambda: memory.undo(),
        lambda: (memory.forget("gate"), memory.restore("gate", at=memory.forgotten()[0].rev)),
    ):
        step()
        assert [each.time for each in memory.list()] == [year_ago]


def test_a_replaced_value_stays_out_after_a_move_or_an_undone_forget(memory, no_worker):
    def recalled():
        return [hit.kind for hit in memory.recall("Which port does staging Redis use?").hits]

    question = "Which port does the staging Redis use?"
    memory.add_exchange(question, "The staging Redis listens on port 6380.", time="3 days ago")
    memory.write("redis", "The staging Redis listens on port 6380.\n")
    memory.write("redis", "The staging Redis listens on port 7001.\n")
    for step in (
        lambda: None,
        lambda: (memory.forget("redis"), recalled(), memory.undo()),
        lambda: memory.move("redis", to="global"),
        lambda: shutil.rmtree(memory.project.home.state("cache")),
        lambda: memory.move("redis", "cache", to="project"),
    ):
        step()
        assert recalled() == ["topic"]


def test_a_name_cannot_end_in_md_twice_but_such_a_file_is_read(memory, no_worker):
    with pytest.raises(InvalidInput, match="twice"):
        memory.write("x.md.md", "Text.")
    memory.write("other", "Text.")
    Path(memory.path(), "x.md.md").write_text("Adopted.")
    assert topics(memory)["project", "x.md"] == "Adopted."
    memory.move("x.md", "x")
    assert memory.read("x") == "Adopted."


def test_a_change_by_the_old_name_says_where_the_topic_went(memory, first):
    for change in (memory.forget, memory.share, memory.resolve, partial(memory.move, name="x")):
        with pytest.raises(NotFound, match="It is now 'gate' in global memory"):
            change("door")
    for options in ({"pinned": True}, {"content": "Ring.", "append": True}):
        with pytest.raises(NotFound, match="It is now 'gate' in global memory"):
            memory.write("door", **options)
    with pytest.raises(NotFound, match="It is now 'gate' in global memory"):
        memory.write("gate", "Ring.", append=True)
    assert "now 'gate' in global memory" in memory.write("door", "Painted red.").warnings[0]
    assert memory.write("door", "And green.", append=True).warnings == ()
    memory.forget("gate", "global")
    assert memory.write("gate", "Ring.", append=True).warnings == ()


def test_the_tool_follows_a_move_and_shows_both_halves(memory, first):
    history = next(tool for tool in tools.TOOLS if tool.name == "memory_history")
    assert first[:7] in history.run(memory, {"topic": "door"})[-1]
    (shown,) = history.run(memory, {"action": "show", "rev": "HEAD"})
    assert "diff global gate.md" in shown and "diff project gate.md" in shown
    assert {diff.scope for diff in memory.show("HEAD", "global").diffs} == {"global"}


@pytest.mark.parametrize("to", ["project", "global"])
@pytest.mark.parametrize("with_resolve", [False, True])
def test_reverting_a_move_leaves_a_resolved_copy_resolved(memory, no_worker, to, with_resolve):
    memory.write("plans", "May.\n")
    add_copy(memory, "plans", "June.\n")
    moved = memory.move("plans", "dates", to=to).commits[0].id
    resolved = memory.resolve("dates", keep="current").commits[0].id
    memory.revert(moved, *[resolved] * with_resolve)
    assert topics(memory) == {("project", "plans"): "May.\n"}
    assert len(memory.files("conflict", "project")) == with_resolve
    assert memory.files("conflict", "global") == []


def test_a_topic_that_went_on_to_another_project_is_not_restored_as_a_second_one(memory, tmp_path):
    [first] = memory.write("a", "One.").commits
    memory.move("a", to="global")
    (tmp_path / "blog").mkdir()
    Memory(tmp_path / "blog").move("a", to="project")
    with pytest.raises(InvalidInput, match="another project"):
        memory.restore("a", at=first.id)
    assert memory.list() == []
