"""What a release gave to programs and stored for users goes on working."""

import json
import tarfile
from importlib.metadata import version

import pytest

from gitmem import Memory
from tests import behaviour, reference
from tests.support import FIXTURES, assert_sound

RELEASES = {version("gitmem")} | {p.name[: -len(".tar.xz")] for p in FIXTURES.glob("homes/*.xz")}


def test_the_public_surface_is_as_pinned():
    pinned = (FIXTURES / "public.txt").read_text(encoding="utf-8").splitlines()
    now = reference.public_surface().splitlines()
    assert [line for line in pinned if line not in now] == [], "programs may rely on these"
    assert now == pinned, reference.__doc__


def test_routes_json_keys_exit_codes_and_state_files_are_as_pinned():
    pinned = behaviour.PINNED.read_text(encoding="utf-8").splitlines()
    now = behaviour.observed().splitlines()
    assert [line for line in pinned if line not in now] == [], "programs may rely on these"
    assert now == pinned, behaviour.__doc__


def test_jobs_that_an_earlier_version_queued_are_done(gitmem, home, project_dir):
    """The saved homes hold the other two kinds, `capture` and `extract`."""
    gitmem("write", "caching", "Redis keys expire after 30 minutes.")
    payloads = {"import": {}, "index": {}, "sync": {}, "upkeep": {}, "cues": {"origin": {}}}
    queue = home / "gitmem" / "queue"
    queue.mkdir(exist_ok=True)
    for kind, payload in payloads.items():
        job = {"kind": kind, "project": str(project_dir), "overrides": {}, "payload": payload}
        job |= {"runner": "worker", "due": 0, "attempts": 0}
        (queue / f"{1:020d}-{kind}-{0:016x}.json").write_text(json.dumps(job))
    flushed = json.loads(gitmem("flush", "--json").stdout)
    assert flushed["done"] >= len(payloads) and not flushed["failed"]
    assert list(queue.iterdir()) == []


@pytest.mark.parametrize("release", sorted(RELEASES))
def test_a_home_that_a_release_wrote_opens_whole(release, tmp_path):
    with tarfile.open(FIXTURES / "homes" / f"{release}.tar.xz") as saved:
        saved.extractall(tmp_path / "saved", filter="data")
    memory = Memory(tmp_path / "saved" / "shop", tmp_path / "saved" / "home")

    assert (memory.config()["max_relevant"], memory.config()["relevance_top_k"]) == (3, 6)
    assert memory.profile().sections["工作背景"] == ["Maintains the billing service"]
    assert {(topic.scope, topic.id, topic.pinned) for topic in memory.list("both")} == {
        ("global", "style", True),
        *(("project", name, False) for name in ("infra/缓存", "deploys", "queue")),
    }
    assert memory.read("infra/缓存") == "Redis 的键 30 分钟后过期。\r\n"
    assert "15 分钟" in memory.read("infra/缓存", at=memory.log("infra/缓存")[-1].id)
    assert [commit.op for commit in memory.log(scope="project")] == [
        *("write", "extract", "daily", "revert", "write", "purge", "write", "write", "write")
    ]
    assert [hit.kind for hit in memory.search("RabbitMQ")] == ["daily"]
    assert memory.exchange(memory.blame("deploys")[-1].exchange).titles == ("Deploys",)
    status = memory.status()
    assert [(root.sync.branch, root.sync.ahead) for root in status.roots if root.sync] == [
        ("shop", 1)
    ]
    if release != "0.1.0":
        assert [hit.id for hit in memory.recall("后台任务").hits] == ["queue"]
        assert [hit.id for hit in memory.search(path="jobs/send.py")] == ["queue"]
        assert "zephyr" in memory.read("deploys", "team")
        assert memory.exchanges()[0].branch == "refunds"
        (tmp_path / "saved/shop/.agents/memory/deploys.md").unlink()

    assert not memory.flush().failed
    assert memory.exchanges()[0].question == "Still queued?"
    assert memory.undo().reverted[0].subject == "write: queue"
    memory.revert(memory.log(op="extract")[0].id)
    assert memory.recall("Which bastion do staging deploys go through?").hits == ()
    assert memory.status().failures == ()
    for root in memory.project.roots():
        assert_sound(root.dir)
