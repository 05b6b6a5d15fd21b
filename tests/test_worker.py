import time

import pytest
from filelock import FileLock

from gitmem import worker
from gitmem.home import failures, queue

ran = []


def note(project, payload, hosted):
    ran.append(payload)
    if payload.get("fail"):
        raise RuntimeError("no luck with postgres://app:hunter2secret@db")


@pytest.fixture(autouse=True)
def kinds(monkeypatch):
    ran.clear()
    monkeypatch.setitem(worker.KINDS, "plain", worker.Kind(f"{__name__}:note"))
    monkeypatch.setitem(worker.KINDS, "precious", worker.Kind(f"{__name__}:note", never_drop=True))


def test_jobs_run_in_order_and_a_key_replaces_a_waiting_one(project):
    queue.enqueue(project, "plain", {"n": 1}, key="k")
    queue.enqueue(project, "plain", {"n": 2})
    queue.enqueue(project, "plain", {"n": 3}, key="k", delay=3600)
    queue.enqueue(project, "plain", {"n": 4}, runner="dsh")
    assert worker.drain(project.home) == (1, (), 2)
    assert worker.drain(project.home, now=True) == (1, (), 1)
    assert ran == [{"n": 2}, {"n": 3}]


def test_retries_are_bounded_and_only_a_never_drop_job_stays(project):
    queue.enqueue(project, "plain", {"fail": 1})
    queue.enqueue(project, "precious", {"fail": 2})
    assert len(worker.flush(project).failed) == 2
    assert len(ran) == 6
    assert [job.kind for job in queue.waiting(project.home)] == ["precious"]
    said = failures.recent(project.home)[0].message
    assert "no luck" in said and "hunter2secret" not in said


def test_the_detached_worker_does_the_work_and_leaves(project, memory, home):
    memory.write("a", "one")
    queue.enqueue(project, "index", key="index")
    queue.wake(project.home)
    queue.wake(project.home)
    while not queue.is_empty(project.home):
        time.sleep(0.05)
    with FileLock(project.home.state("worker.lock"), timeout=60):
        assert list(home.rglob("search.db"))
    assert failures.recent(project.home) == []


@pytest.mark.parametrize("left", [".DS_Store", "desktop.ini"])
def test_what_a_file_manager_leaves_in_the_home_is_passed_over(left, project, memory, home):
    memory.write("a", "one")
    queue.enqueue(project, "plain")
    for folder in [path for path in (home / "gitmem").rglob("*") if path.is_dir()]:
        (folder / left).write_bytes(b"\0\xff")
    assert not worker.flush(project).failed
    assert queue.is_empty(project.home)


def test_the_log_stays_bounded(project, home):
    for number in range(1500):
        failures.record(project.home, "hook", f"{number} " + "x" * 400)
    assert sum(log.stat().st_size for log in home.rglob("gitmem.log*")) < 2.1 * failures.MAX_BYTES
    assert failures.recent(project.home)[0].message.startswith("1499 ")
