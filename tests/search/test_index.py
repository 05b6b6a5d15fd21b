"""The index follows the files, and nothing that happens to it loses a search."""

import os
import random
import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from gitmem.search import find, fresh, index, overview
from gitmem.search.tables import FILE_NAME
from tests.search.stores import LONG_AGO, found, put, talk


def index_file(root):
    return Path(root.cache_dir, FILE_NAME)


def prompted(root, prompt):
    """What a hook's search gives, and whether it left the index behind."""
    given = find.relevant([root], prompt, limit=5, wait_for_index=False)
    return [hit.id for hit in given.hits], bool(given.stale)


def test_a_search_creates_nothing(memory, project):
    assert memory.search("anything") == []
    assert not any(os.path.exists(root.dir) for root in project.roots())


def test_edits_by_hand_show_at_once(memory, notes_root):
    memory.write("cache", "We use Redis.")
    file = Path(notes_root.dir, "cache.md")
    assert found(notes_root, "redis") == ["cache"]
    before = file.stat()
    file.write_text("We use Mongo.")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert prompted(notes_root, "mongo") == (["cache"], False)
    assert found(notes_root, "redis") == []
    file.rename(file.with_name("store.md"))
    assert found(notes_root, "mongo") == ["store"]
    file.with_name("store.md").unlink()
    assert found(notes_root, "mongo") == []


def test_a_conversation_edited_by_hand_is_searched_as_it_is_now(memory, archive_root):
    memory.add_exchange("Which queue?", "Kafka.")
    [hit] = memory.search("kafka")
    file = Path(archive_root.dir, hit.path)
    file.write_text(file.read_text("utf-8").replace("Kafka", "Pulsar"), "utf-8")
    assert [found(archive_root, word) for word in ("kafka", "pulsar")] == [[], [hit.id]]


def test_in_a_large_root_only_an_edit_in_place_may_wait(memory, notes_root, monkeypatch):
    monkeypatch.setattr(fresh, "_FEW_NOTES", 0)
    monkeypatch.setattr(fresh, "_SECONDS_PER_FILE", 1000)
    memory.write("cache", "We use Redis.")
    os.utime(notes_root.dir, (LONG_AGO, LONG_AGO))
    assert found(notes_root, "redis") == ["cache"]
    put(notes_root, "queue.md", "We use Kafka.")
    assert found(notes_root, "kafka") == ["queue"]
    put(notes_root, "cache.md", "We use Mongo.")
    assert found(notes_root, "mongo") == []
    assert prompted(notes_root, "mongo") == (["cache"], False)
    memory.write("cache", "We use Valkey.")
    assert found(notes_root, "valkey") == ["cache"]


def test_a_prompt_leaves_a_large_change_for_later_and_shows_nothing_outdated(notes_root):
    put(notes_root, "cache.md", "We use Redis.", LONG_AGO)
    index.refresh(notes_root)
    put(notes_root, "cache.md", "We use Mongo.")
    for number in range(fresh.INLINE_FILES):
        put(notes_root, f"{number}.md", "More.")
    assert prompted(notes_root, "redis") == ([], True)
    assert found(notes_root, "mongo") == ["cache"]


def overwrite(file, at):
    with file.open("r+b") as opened:
        opened.seek(at)
        opened.write(b"\xa5" * (file.stat().st_size - at))


def run_sql(file, sql):
    with closing(sqlite3.connect(file)) as db:
        db.executescript(sql)


HARMS = {
    "deleted": lambda file: shutil.rmtree(file.parent),
    "emptied": lambda file: file.write_bytes(b""),
    "cut short": lambda file: os.truncate(file, 6000),
    "overwritten": lambda file: overwrite(file, 0),
    "overwritten past its header": lambda file: overwrite(file, 8192),
    "of another version": lambda file: run_sql(file, "PRAGMA user_version = 7"),
    "without a table": lambda file: run_sql(file, "DROP TABLE passages"),
    "a folder": lambda file: (file.unlink(), file.mkdir()),
    "in a place that takes no writes": lambda file: (
        shutil.rmtree(file.parent),
        file.parent.touch(),
    ),
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_search_works_with_an_index_that_is(harm, notes_root, archive_root):
    put(notes_root, "cache.md", "We use Redis.", LONG_AGO + 9)
    talk(archive_root, "s", ("Is Redis up?", "Yes."))
    roots = [notes_root, archive_root]
    before = find.search(roots, "redis")
    assert len(before) == 2
    for root in roots:
        HARMS[harm](index_file(root))
    assert find.search(roots, "redis") == before
    assert prompted(notes_root, "redis") == (["cache"], False)


def test_an_index_that_is_held_open_can_be_deleted(notes_root):
    put(notes_root, "cache.md", "We use Redis.")
    assert [found(notes_root, "redis") for _ in range(4)] == [["cache"]] * 4
    shutil.rmtree(notes_root.cache_dir)
    assert found(notes_root, "redis") == ["cache"]
    assert index_file(notes_root).exists()


def test_a_prompt_does_not_wait_for_another_writer(notes_root):
    put(notes_root, "cache.md", "We use Redis.")
    index.refresh(notes_root)
    put(notes_root, "queue.md", "We use Kafka.")
    with closing(sqlite3.connect(index_file(notes_root))) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert prompted(notes_root, "kafka") == ([], True)
    assert prompted(notes_root, "kafka") == (["queue"], False)


def test_threads_build_and_search_one_index_together(notes_root):
    for number in range(40):
        put(notes_root, f"n{number}.md", f"Servers running in rack{number}")
    with ThreadPoolExecutor(6) as pool:
        firsts = pool.map(lambda n: found(notes_root, f"running rack{n}")[0], range(40))
        assert list(firsts) == [f"n{number}" for number in range(40)]
    assert index.counts(notes_root).topics == 40


def test_a_bad_file_is_named_and_hides_no_other(memory, notes_root, archive_root, tmp_path):
    memory.write("good", "Redis is fine.")
    put(notes_root, "marked.md", "\ufeff---\r\ntitle: Redis\r\n---\r\nText\r\n")
    put(notes_root, "header.md", "---\ntitle: a: b\n---\nRedis again.")
    put(notes_root, "old-mac.md", "# Redis\rOn port 6380.\r")
    put(notes_root, "binary.md", b"\x89PNG\0\xff redis")
    put(notes_root, "huge.md", "redis " * 200_000)
    (tmp_path / "outside.md").write_text("Redis, outside the root.")
    Path(notes_root.dir, "link.md").symlink_to(tmp_path / "outside.md")
    talk(archive_root, "s", ("Is Redis up?", "Yes."))
    put(archive_root, "2020-09/broken.md", b"\xff\0\xfe")
    hits = {hit.id for hit in memory.search("redis")}
    assert hits == {"good", "marked", "header", "old-mac", "s-0"}
    problems = index.problems(notes_root)
    assert problems.keys() == {"header.md", "binary.md", "huge.md", "link.md"}
    assert all(path in problem for path, problem in problems.items())
    assert "binary.md" in str([root.problems for root in memory.status().roots])
    assert index.problems(archive_root).keys() == {"2020-09/broken.md"}


def test_hidden_folders_and_private_spans_are_not_searched(notes_root, archive_root):
    put(notes_root, ".trash/old.md", "Redis was here.")
    put(notes_root, "ops/.history/cache_1.md", "Redis was here.")
    put(notes_root, "cache.md", "Redis is here. <private>Ask Mallory.</private>")
    assert [hit.excerpt for hit in find.search([notes_root], "redis")] == ["Redis is here."]
    talk(archive_root, "s", ("Who?", "Bo.", "<private>Really Mallory.</private>"))
    assert found([notes_root, archive_root], "Mallory") == []
    assert [topic.path for topic in index.topics(notes_root)] == ["cache.md"]


def contents(root):
    """What the index holds, without the ids that depend on the order of changes."""
    index.refresh(root)
    with closing(sqlite3.connect(index_file(root))) as db:
        return [
            sorted(db.execute(sql))
            for sql in (
                "SELECT * FROM terms",
                "SELECT * FROM state WHERE value",
                "SELECT path, size, time, about, problem FROM files",
                "SELECT kind, key, time, version, title, text, passages.id - item, terms"
                " FROM items JOIN passages ON item = items.id",
                "SELECT term, offset, terms FROM occurrences LEFT JOIN passages ON id = doc",
            )
        ]


@pytest.mark.parametrize("seed", range(3))
def test_many_small_updates_give_the_same_index_as_one_build(seed, notes_root, archive_root):
    chance = random.Random(seed)
    words = ["redis", "port", "部署", "缓存", "fooBar", "1.2.3", "\n- ", "\n- ~~gone~~\n", "\n# "]

    def text():
        return " ".join(chance.choices(words, k=chance.choice([0, 3, 20, 900])))

    turns, texts = {"a": [], "b": []}, {}
    for step in range(25):
        name = chance.choice(["one.md", "sub/two.md", "2020-01-02.md", "profile.md"])
        texts[name] = chance.choice([text(), texts.get(name, "") + text(), texts.get(name, "")])
        file = put(
            notes_root, name, chance.choice([texts[name]] * 5 + [b"\xff\0"]), LONG_AGO + step
        )
        session = chance.choice("ab")
        at = chance.randint(0, len(turns[session]))
        turns[session][at : at + chance.randint(0, 2)] = [(f"q {text()}", text())]
        said = talk(archive_root, session, *turns[session], title=chance.choice(["", "", "Redis"]))
        if step < 24 and chance.random() < 0.2:
            chance.choice([file, said]).unlink()
        index.refresh(notes_root), index.refresh(archive_root)
    for root in (notes_root, archive_root):
        updated = contents(root)
        shutil.rmtree(root.cache_dir)
        assert updated == contents(root)
        assert updated[0]


def test_listings_and_totals(notes_root, archive_root):
    one = put(notes_root, "one.md", "---\ntags: [ops]\n---\n# First\n\nAbout one.", LONG_AGO)
    two = put(notes_root, "two.md", "About two.", LONG_AGO + 1)
    log = put(notes_root, "2020-01-02.md", "- a\n- b\n")
    said = talk(archive_root, "s", ("One?", "Yes."), ("Two?", "No."))
    listed = [(it.title, it.description, it.tags) for it in index.topics(notes_root)]
    assert listed == [("two", "About two.", ()), ("First", "About one.", ("ops",))]
    assert index.counts(notes_root) == index.Counts(topics=2, daily=2)
    assert index.files(notes_root, "daily") == ["2020-01-02.md"]
    assert index.size(notes_root) == sum(file.stat().st_size for file in (one, two, log))
    exchanges = [(hit.id, hit.question, hit.answer) for hit in index.exchanges(archive_root)]
    assert exchanges == [("s-1", "Two?", "No."), ("s-0", "One?", "Yes.")]
    assert Path(archive_root.dir, index.locate(archive_root, "s-1")) == said
    assert index.locate(archive_root, "s-2") is None


def test_a_hook_dates_a_note_whose_hand_edit_another_write_committed(memory, notes_root):
    memory.write("cache", "We use Redis.")
    file = Path(notes_root.dir, "cache.md")
    file.write_text("We use Mongo.")
    os.utime(file, (LONG_AGO, LONG_AGO))
    time.sleep(0.05)  # the index does not trust a file's time within the clock's last tick
    assert [it.time for it in index.topics(notes_root)] == [LONG_AGO]
    memory.write("queue", "We use Kafka.")
    [hit] = find.relevant([notes_root], "mongo", limit=5, wait_for_index=False).hits
    assert hit.time == memory.log("cache")[0].time


def test_a_prompt_follows_the_prose_among_the_pointers(memory, notes_root):
    memory.write("cache", "We use Redis.")
    assert prompted(notes_root, "redis") == (["cache"], False)
    assert "(cache.md)" in overview.read(notes_root).index_text
    file = Path(notes_root.dir, "MEMORY.md")
    file.write_text(f"{file.read_text('utf-8')}Ask Zelda first.\n", "utf-8")
    assert prompted(notes_root, "zelda") == (["MEMORY"], False)
    file.write_text(file.read_text("utf-8").replace("Ask Zelda first.", ""), "utf-8")
    assert prompted(notes_root, "zelda") == ([], False)
