"""At a release, `python -m tests.save_home` saves a small home that later versions must open."""

import json
import os
import shutil
import tarfile
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from gitmem import Memory, worker
from gitmem.archive import capture
from gitmem.learn import extraction
from gitmem.recall import inject
from gitmem.store.history.message import Actor
from tests.support import FIXTURES, git

# State names its project's path, so the path must say nothing about the machine.
FOLDER = Path("/tmp/saved")
SAID = "Staging deploys go through the zephyr bastion"


def fill(memory):
    git(FOLDER, "init", "-q", "--bare", "--template=", "remote.git")
    git(FOLDER / "shop", "init", "-q", "--template=", "-b", "refunds")
    git(FOLDER / "shop", "commit", "-q", "--allow-empty", "-m", "Start")
    memory.configure("max_relevant", 3)
    memory.configure("relevance_top_k", 6, "project")
    memory.update_profile("work", add="Maintains the billing service")
    memory.write("style", "Answer briefly.\n", "global", pinned=True)
    memory.write("infra/缓存", "Redis 的键 15 分钟后过期。\n", tags=["redis"])
    memory.write("infra/缓存", "Redis 的键 30 分钟后过期。\r\n")
    memory.write("leak", "Not for history.\n")
    memory.purge("leak")
    memory.write("wrong", "The API listens on 80.\n")
    memory.undo()
    memory.daily("Dropped RabbitMQ.")

    memory.configure("llm.provider", "harness")
    turn = capture.Turn("dsh", "s1", "1", f"{SAID}.", "Noted.", "Deploys")
    capture.end_turn(memory.project, turn)
    worker.flush(memory.project)
    topic = {"scope": "project", "name": "deploys", "content": SAID, "quote": SAID}
    model = SimpleNamespace(
        name="scripted", complete=lambda *_, **__: json.dumps({"topics": [topic]})
    )
    extraction.extract(Actor(memory.project, "dsh"), hosted=model)
    memory.configure("llm.provider", None)

    memory.sync(str(FOLDER / "remote.git"), "project", branch="shop")
    keys = {"cues": ["后台任务"], "paths": ["jobs/**"], "expires": "2999-01-31"}
    memory.write("queue", "Jobs run on PostgreSQL.\n", **keys)
    memory.share("deploys")
    inject.entry(memory.project, "s2")
    worker.flush(memory.project)
    capture.end_turn(memory.project, capture.Turn("codex", "s2", "1", "Still queued?", "Yes."))


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    (FOLDER / "shop").mkdir(parents=True)
    alone = {"HOME": str(FOLDER), "PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    try:
        with mock.patch.dict(os.environ, alone, clear=True), mock.patch("gitmem.home.queue.wake"):
            fill(Memory(FOLDER / "shop", FOLDER / "home"))
        with tarfile.open(FIXTURES / "homes" / f"{version('gitmem')}.tar.xz", "w:xz") as saved:
            for name in ("home", "shop"):
                saved.add(FOLDER / name, name, filter=anonymous)
    finally:
        shutil.rmtree(FOLDER)
