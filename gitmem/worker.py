"""Drains the queue: detached, one for each home, and gone as soon as no work is left."""

import importlib
import os
import sys
import time
from contextlib import suppress
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from gitmem.errors import GitmemError
from gitmem.home import disk, failures, moves, queue, sessions
from gitmem.home.project import Home, Project
from gitmem.llm.model import Model


class Kind(NamedTuple):
    handler: str  # "module:function", imported when a job needs it
    precious: bool = False  # the job holds the only copy of something, so it is never dropped
    attempts: int = 3


KINDS = {
    "capture": Kind("gitmem.learn.archive:commit_turn", precious=True),
    "import": Kind("gitmem.learn.importing:adopt_memory_json", attempts=1),
    "extract": Kind("gitmem.learn.extraction:run_job"),
    "index": Kind("gitmem.worker:refresh", attempts=1),
    "sync": Kind("gitmem.store.sync:run_job", attempts=1),
    "upkeep": Kind("gitmem.store.upkeep:run_job", attempts=1),
}
_RETRY_SECONDS = 2.0
_POLL_SECONDS = 0.1


class Drained(NamedTuple):
    done: int = 0
    failed: tuple[str, ...] = ()  # why each job was given up, or put aside for the next time
    left: int = 0


def drain(
    home: Home, *, runner: str = "worker", hosted: Model | None = None, now: bool = False
) -> Drained:
    """Do the runner's jobs that are due, or with `now` all of them, retries included."""
    if queue.is_empty(home):
        return Drained()
    done, failed = 0, []
    tried: set[str] = set()
    with FileLock(home.state(f"{runner}-jobs.lock")):
        while jobs := [
            job
            for job in _runnable(home, runner)
            if job.path not in tried and (now or job.due <= time.time())
        ]:
            for job in jobs:
                if not os.path.exists(job.path):
                    continue  # replaced by a newer one meanwhile
                error = _run(home, job, hosted)
                done += error is None
                if error is not None and job.attempts + 1 >= KINDS[job.kind].attempts:
                    failed.append(f"{job.kind}: {error}")
                    tried.add(job.path)
            for folder in {job.project for job in jobs if job.kind != "index"}:
                # So that the next prompt finds a current index.
                with suppress(GitmemError, OSError):
                    refresh(Project(folder, home))
    return Drained(done, tuple(failed), len(queue.waiting(home)))


def flush(project: Project) -> Drained:
    """Do all waiting work now, with whatever else this project's roots are due."""
    from gitmem.learn import switches
    from gitmem.store import repository, transaction
    from gitmem.store.message import Actor

    for root in project.roots():
        if root.unfinished():
            with transaction.begin(root, Actor(project)):
                pass
    if switches.awaits_import(project):
        queue.enqueue(project, "import", key="import")
    if any(repository.exists(root) for root in project.roots()):
        queue.enqueue(project, "upkeep", key="upkeep")
    drained = drain(project.home, now=True)
    refresh(project)
    _tidy(project.home)
    return drained


def refresh(project: Project, payload: Any = None, hosted: Model | None = None) -> None:
    from gitmem.search import index
    from gitmem.store.history import History

    for root in project.roots():
        if os.path.isdir(root.dir):
            History(root).log(limit=1)
            index.refresh(root)


def serve(home: Home) -> None:
    """Be the home's worker, unless it has one."""
    lock = FileLock(home.state("worker.lock"))
    # Checked again once the lock is free: a job may have come while its holder was leaving.
    while True:
        try:
            lock.acquire(timeout=0)
        except Timeout:
            return
        try:
            drain(home)
            while waiting := _to_retry_or_do(home):
                if min(job.due for job in waiting) <= time.time():
                    drain(home)
                else:
                    time.sleep(_POLL_SECONDS)
            _tidy(home)
        finally:
            lock.release()
        if not _to_retry_or_do(home):
            return


def _tidy(home: Home) -> None:
    sessions.expire(home)
    moves.drop_gone(home)


def _runnable(home: Home, runner: str) -> list[queue.Job]:
    # A kind that this version does not know is a newer version's to do.
    return [job for job in queue.waiting(home) if job.runner == runner and job.kind in KINDS]


def _to_retry_or_do(home: Home) -> list[queue.Job]:
    """A precious job that keeps failing waits for the next worker, rather than hold this one."""
    return [job for job in _runnable(home, "worker") if job.attempts < KINDS[job.kind].attempts]


def _run(home: Home, job: queue.Job, hosted: Model | None) -> str | None:
    """Do one job, and return why it failed, if it did."""
    kind = KINDS[job.kind]
    module, _, function = kind.handler.partition(":")
    try:
        if os.path.isdir(job.project):
            project = Project(job.project, home, job.overrides)
            getattr(importlib.import_module(module), function)(project, job.payload, hosted)
        elif kind.precious:
            failures.record(home, job.kind, f"{job.project} is gone, so its turn was not kept.")
    except Exception as error:
        failures.record(home, job.kind, error)
        attempts = job.attempts + 1
        if attempts >= kind.attempts and not kind.precious:
            disk.remove(job.path)
        elif os.path.exists(job.path):
            queue.save(job._replace(attempts=attempts, due=time.time() + _RETRY_SECONDS))
        return failures.describe(error)
    disk.remove(job.path)
    return None


if __name__ == "__main__":
    served = Home(sys.argv[1])
    try:
        os.chdir(served.dir)  # so that it holds no project's folder open
        serve(served)
    except Exception as crash:
        if os.path.isdir(served.dir):
            failures.record(served, "worker", crash)
