"""Writes, the log and disk space, against plain Git."""

import os
import shutil
import tempfile
from pathlib import Path

from gitmem.store.write.followup import COMMITS_A_PACK
from tests.benchmarks import timing
from tests.benchmarks.prose import Writer
from tests.support import git


def write(store):
    """Each round saves a new topic, and commits the same two files to a copy with `git`."""
    root, ours, theirs = store.root("project"), [], []
    with tempfile.TemporaryDirectory(dir=store.folder) as scratch:
        copy = Path(shutil.copytree(root, Path(scratch, "copy")))
        git(copy, "status")  # refreshes the copy's index

        def commit(paths):
            git(copy, "add", *paths)
            git(copy, "commit", "-q", "-m", "write")

        names = [f"new-{os.urandom(4).hex()}" for _ in range(2 * store.size.rounds)]
        for number, name in enumerate(names):
            ours.append(timing.call(store.memory.write, name, Writer(number, name).lines(12)))
            store.settle()
            paths = [f"{name}.md", "MEMORY.md"]
            for path in paths:
                shutil.copyfile(root / path, copy / path)
            theirs.append(timing.call(commit, paths))
    for name in names:  # so that a kept store stays at its size
        store.memory.forget(name)
    store.settle()
    timing.compare("durable write", ours, theirs, 4 if store.size.name == "large" else 2.5)


def log(store):
    """Both commands as whole processes."""
    ours, theirs = [], []
    for number in range(store.size.rounds):
        theirs.append(store.run("list"))
        ours.append(store.run("log", f"topic-{number}"))
    assert all("write" in sample.result for sample in ours)
    timing.compare(f"log TOPIC over {store.size.commits:,} commits", ours, theirs, 2)


def disk(store):
    """Each root's objects, once real changes have set off an upkeep and it has finished."""
    memory, topics = store.memory, store.size.topics
    changes = {
        "project": lambda n, writer: memory.write(f"topic-{n}", writer.lines(1), append=True),
        "archive": lambda n, writer: memory.add_exchange(writer.question(), writer.lines(8)),
    }
    for scope, change in changes.items():
        store.run("flush")  # which restarts the count of commits
        for number in range(COMMITS_A_PACK):
            change(number % topics, Writer(number % topics, os.urandom(4).hex()))
        store.settle()
        with tempfile.TemporaryDirectory(dir=store.folder) as copy:
            git(copy, "clone", "-q", "--bare", "--no-hardlinks", store.root(scope), ".")
            # Git would otherwise keep the deltas that gitmem chose, and be judged by them.
            git(copy, "repack", "-q", "-a", "-d", "-F", "--no-write-bitmap-index")
            git(copy, "-c", "repack.writeBitmaps=false", "gc", "-q", "--prune=now")
            theirs = timing.disk_bytes(Path(copy, "objects"))
        ours = timing.disk_bytes(store.root(scope) / ".git" / "objects")
        detail = f"{ours / 1e6:.1f} / {theirs / 1e6:.1f} MB"
        timing.row(f"disk after upkeep, {scope} root", ours / theirs, 1.2, detail)
