import json

import pytest

from gitmem.archive import schedule
from gitmem.errors import InvalidInput, NotFound
from tests.archive.archived import (
    KEY,
    commits,
    drain,
    folder,
    said,
    turn,
)
from tests.support import assert_sound

pytestmark = pytest.mark.usefixtures("no_worker")


@pytest.fixture
def name(project):
    name = turn(project, 1, title="Queues")
    turn(project, 2, "And the cache?", "Redis.")
    drain(project)
    return name


def test_an_exchange_is_read_as_a_search_finds_it(memory, name):
    [found] = [hit for hit in memory.search("PostgreSQL", "archive") if hit.id == name]
    assert memory.exchange(name) == found._replace(score=0.0, matched=())


def test_a_correction_keeps_the_rest_and_the_old_version(memory, name):
    before = memory.log(scope="archive")[0].id
    change = memory.correct(name, answer=f"RabbitMQ, key {KEY}", annotation="Since May.")
    assert change.redacted == ("API key",)
    assert memory.read(f"archive:{name}").endswith(
        "## Question\n\nWhich queue?\n\n## Answer\n\nRabbitMQ, key [REDACTED]\n\n"
        "## Annotation\n\nSince May.\n"
    )
    assert memory.read(f"archive:{name}", at=before).endswith("## Answer\n\nPostgreSQL.\n")
    assert not memory.correct(name, annotation="Since May.").changed
    memory.correct(name, annotation="")
    assert "Annotation" not in memory.read(f"archive:{name}")


@pytest.mark.parametrize("parts", [{"question": " "}, {"answer": "缓" * 30000}])
def test_a_bad_correction_is_refused(memory, project, name, parts):
    with pytest.raises(InvalidInput):
        memory.correct(name, **parts)
    assert len(commits(project)) == 2


def test_forgetting_is_one_commit_that_can_be_undone(memory, project, name):
    both = [hit.id for hit in memory.search("queue cache", "archive")]
    assert memory.forget_exchanges(both, dry_run=True).diffs
    with pytest.raises(NotFound, match="nosuch"):
        memory.forget_exchanges([name, "nosuch"])
    assert len(said(project)) == len(schedule.unseen(project, "s1")) == 2
    memory.forget_exchanges(both)
    assert list(folder(project).rglob("*.md")) == schedule.unseen(project, "s1") == []
    with pytest.raises(NotFound):
        memory.exchange(name)
    memory.undo()
    assert len(said(project)) == 2
    assert_sound(folder(project))


def test_an_exchange_in_a_broken_file_is_said_to_be_there(memory, project, name):
    [path] = folder(project).rglob("*.md")
    path.write_text("Stray line\n" + path.read_text("utf-8"), "utf-8")
    with pytest.raises(NotFound, match=r"s1\.md.*cannot be read"):
        memory.forget(f"archive:{name}")


def test_asking_for_an_exchange_creates_no_archive(memory, project):
    with pytest.raises(NotFound):
        memory.correct("nosuch", annotation="x")
    assert not folder(project).exists()


def test_an_exchange_added_by_hand_has_its_time_and_title(memory):
    memory.add_exchange("可以周五发布吗？", "不可以。", time=1787907600.25, title="发布")
    [hit] = memory.search("周五", "archive")
    assert (hit.time, hit.titles, hit.answer) == (1787907600.25, ("发布",), "不可以。")


def test_annotating_at_the_command_line(gitmem, name):
    gitmem("annotate", f"archive:{name}", "Out of date.", "--answer", "Kafka.")
    [entry] = json.loads(gitmem("export", "Kafka").stdout)["entries"]
    assert (entry["answer"], entry["annotation"]) == ("Kafka.", "Out of date.")
    gitmem("annotate", name, code=2)
