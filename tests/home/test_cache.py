import sqlite3
from contextlib import closing, nullcontext
from pathlib import Path

import pytest

from gitmem.home import cache, network_disk

MOUNTS = b"""/dev/sda1 / ext4 rw 0 0
server:/homes /home nfs4 rw 0 0
/dev/sdb1 /home/fast xfs rw 0 0
//server/share /mnt/my\\040share cifs rw 0 0
"""


def journal_modes(home):
    modes = []
    for path in (*Path(home).rglob("*.db"), *Path(home).rglob("*.sqlite")):
        with closing(sqlite3.connect(path)) as db:
            modes += db.execute("PRAGMA journal_mode").fetchone()
    return modes


@pytest.mark.parametrize(
    ("folder", "kind"),
    [
        ("/home/me", "nfs4"),
        ("/home/fast/me", "xfs"),
        ("/home/faster", "nfs4"),
        ("/homes", "ext4"),
        ("/mnt/my share", "cifs"),
    ],
)
def test_the_innermost_mount_counts(folder, kind):
    assert network_disk.linux_type(folder, MOUNTS) == kind


@pytest.mark.parametrize(("is_remote", "mode"), [(True, "delete"), (False, "wal")])
def test_only_a_local_disk_gets_a_write_ahead_log(memory, home, monkeypatch, is_remote, mode):
    monkeypatch.setattr(network_disk, "holds", lambda folder: is_remote)
    for text in ("Five minutes.", "Ten seconds."):
        memory.write("caching", text)
        assert [hit.id for hit in memory.search(text)] == ["caching"]
    assert len(memory.log()) == 2
    assert journal_modes(home) == [mode, mode]


def test_without_that_log_a_large_update_does_not_shut_readers_out(tmp_path):
    path, schema = str(tmp_path / "cache.db"), "CREATE TABLE IF NOT EXISTS rows (data)"
    with closing(cache.connect(path, schema, log_ahead=False)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        writer.executemany("INSERT INTO rows VALUES (zeroblob(4096))", [()] * 2000)
        found = cache.use(
            path, schema, lambda db: db.execute("SELECT * FROM rows").fetchall(), wait=0
        )
    assert found == []


def test_doctor_rebuilds_caches_that_were_moved_to_a_network_disk(memory, home, monkeypatch):
    from gitmem.harness.doctor.checks import mend

    memory.write("caching", "Five minutes.")
    memory.search("minutes")
    monkeypatch.setattr(network_disk, "holds", lambda folder: True)
    cleared, _ = mend(memory.project)
    assert ["network disk" in finding.detail for finding in cleared] == [True, True]
    assert journal_modes(home) == ["delete", "delete"]


@pytest.mark.parametrize(
    ("damage", "query", "is_kept"),
    [
        ("", "SELECT missing FROM rows", True),
        ("", "SELECT * FROM words('\"')", True),
        ("DROP TABLE rows", "SELECT * FROM rows", False),
        ("ALTER TABLE rows RENAME data TO other", "SELECT data FROM rows", False),
        ("UPDATE words_config SET v = 99", "SELECT * FROM words", False),
        ("", "SELECT value FROM rows, json_each(data)", False),
    ],
)
def test_a_damaged_cache_is_rebuilt_but_a_wrong_query_leaves_it(tmp_path, damage, query, is_kept):
    path = str(tmp_path / "cache.db")
    schema = "CREATE TABLE IF NOT EXISTS rows (data); CREATE VIRTUAL TABLE words USING fts5 (text)"

    def ask(sql):
        return cache.use(path, schema, lambda db: db.execute(sql).fetchall())

    ask("INSERT INTO rows VALUES ('not JSON')")
    ask(damage)
    with pytest.raises(sqlite3.OperationalError) if is_kept else nullcontext():
        ask(query)
    assert bool(ask("SELECT * FROM rows")) == is_kept
