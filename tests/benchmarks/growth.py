"""Time and peak memory of the commands that work on a whole store, at two sizes."""

import json
import shutil
from pathlib import Path

from gitmem.search.tables import FILE_NAME
from tests.benchmarks import stores, timing
from tests.support import git


def report(small, large):
    before, after = dict(measure(small)), dict(measure(large))
    work = large.size.exchanges / small.size.exchanges
    for label, old in before.items():
        new = after[label]
        timing.row(
            f"{label}, time",
            new.seconds / old.seconds,
            1.1 * work,
            f"{new.seconds:.1f} / {old.seconds:.1f} s, CPU {new.cpu / old.cpu:.2f}",
        )
        detail = f"{new.megabytes:.0f} / {old.megabytes:.0f} MB"
        timing.row(f"{label}, memory", new.megabytes / old.megabytes, work, detail)


def measure(store):
    """Each command once, as a process. What changes memory is done on a second machine."""
    size, scratch = store.size, store.folder.with_name("scratch")
    shutil.rmtree(scratch, ignore_errors=True)
    other = stores.Store(scratch, size)
    _write_export(scratch / "export.json", size)
    yield "import", _checked(other.json("import", scratch / "export.json"), other)
    assert other.memory.exchange(f"e{size.exchanges - 1}")

    shutil.rmtree(scratch)
    other = stores.Store(scratch, size)
    for scope in ("project", "archive"):
        git(scratch, "init", "-q", "--bare", remote := scratch / f"{scope}.git")
        for verb, machine in (("push", store), ("pull", other)):
            synced = machine.json("sync", remote, "--scope", scope, "--branch", "main", f"--{verb}")
            yield f"first {verb}, {scope} root", _checked(synced, machine)
        assert git(other.root(scope), "rev-parse", "main") == git(remote, "rev-parse", "main")

    for root in other.memory.project.roots():
        Path(root.cache_dir, FILE_NAME).unlink(missing_ok=True)
    found = other.json("search", stores.topic(1).partition("\n")[0])
    assert found.result["results"]
    yield "index rebuild", found

    joined = other.json("dedupe", "--yes")
    assert joined.result["plan"]
    yield "dedupe", _checked(joined, other)

    yield "purge TOPIC", _checked(other.json("purge", "topic-1", "--yes"), other)
    assert not git(other.root("project"), "log", "--", "topic-1.md")
    text = stores.exchange(1, size).question
    yield "purge --text", _checked(other.json("purge", "--text", "--yes", stdin=text), other)
    assert not git(other.root("archive"), "grep", "-F", text, "main", check=False)
    shutil.rmtree(scratch)


def _checked(sample, store):
    store.settle()
    return sample


def _write_export(path, size):
    entries = [
        {
            "id": said.id,
            "sessionId": f"s{number // stores.TURNS}",
            "time": said.time * 1000,
            "question": said.question,
            "answer": said.answer,
        }
        for number in range(size.exchanges)
        for said in [stores.exchange(number, size)]
    ]
    path.write_text(json.dumps(entries, ensure_ascii=False), encoding="utf-8")
