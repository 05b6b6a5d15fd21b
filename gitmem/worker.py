"""The worker: one detached process for each home, which runs queued jobs and then exits."""

import importlib
import os
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, nullcontext, suppress
from itertools import groupby, islice
from typing import Any, NamedTuple

from gitmem.errors import Busy, GitmemError
from gitmem.home import disk, failures, lock, moves, progress, queue, sessions, switches
from gitmem.home.project import DISABLE_VARIABLE, Home, Project, is_disabled_by_environment
from gitmem.llm import route
from gitmem.llm.model import Model, TryLater
from gitmem.llm.route import Waiting


class Kind(NamedTuple):
    handler: str  # "module:function", imported when a job needs it
    never_drop: bool = False  # the job holds the only copy of something
    attempts: int = 3
    # Such a job runs on its own thread, outside the lock that a purge waits for. It takes its
    # model from `choose_for`, and calls it through `llm.calls`.
    asks_model: bool = False
    # Such a job locks one root at a time, so a hung server does not delay a purge of another.
    asks_remote: bool = False


KINDS = {
    "capture": Kind("gitmem.archive.exchanges:commit_turn", never_drop=True),
    "import": Kind("gitmem.importers.importing:adopt_memory_json", attempts=1),
    "extract": Kind("gitmem.learn.extraction:run_job", asks_model=True),
    "cues": Kind("gitmem.learn.cue_writer:run_job", attempts=1, asks_model=True),
    "index": Kind("gitmem.worker:refresh", attempts=1),
    "outdated": Kind("gitmem.outdated.check:run_job", attempts=1),
    "sync": Kind("gitmem.store.sync.all_roots:run_job", attempts=1, asks_remote=True),
    "upkeep": Kind("gitmem.store.purge.finish:run_job", attempts=1),
}
# Each turn is a commit, unless more than this many of one session are waiting.
_BACKLOG_TURNS, _TURNS_A_COMMIT = 20, 100
_RETRY_SECONDS = 2.0
# A job whose model cannot serve it is put off for this long, and twice as long each further time.
_POSTPONE_SECONDS = 600.0
_MAX_POSTPONED = 8
_SHORT_POSTPONED = 2  # this many times, a server's Retry-After is used even if it is shorter
# The worker holds the job's route in memory, so it stays for a job that is put off only briefly.
_STAY_SECONDS = 300.0
_POLL_SECONDS = 0.1
_HANDOVER_SECONDS = 10.0


# For each job that waits for a route, how many environments had been lent when it was tried.
_Waited = dict[str, int]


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
    if is_disabled_by_environment():  # other sessions' jobs would be dropped as disabled
        return Drained(left=len(queue.waiting(home)))
    done, failed = 0, []
    tried: set[str] = set()
    while jobs := [
        job
        for job in _runnable(home, runner)
        if job.path not in tried and (now or job.due <= time.time())
    ]:
        # A model may hang, so it is asked only when nothing else is left.
        batch = [job for job in jobs if not _asks_model(job)] or jobs[:1]
        for job, error in _run_batch(home, batch, hosted):
            done += error is None
            if isinstance(error, Waiting):
                tried.add(job.path)
            elif error and (
                isinstance(error, TryLater) or job.attempts + 1 >= KINDS[job.kind].attempts
            ):
                failed.append(f"{job.kind}: {failures.describe(error)}")
                tried.add(job.path)
    return Drained(done, tuple(failed), len(queue.waiting(home)))


def flush(project: Project) -> Drained:
    """Do all queued work now, and finish any write, import or upkeep that the project needs."""
    from gitmem.learn import cue_writer
    from gitmem.store.git import repository
    from gitmem.store.history.message import Actor
    from gitmem.store.write import transaction

    for root in project.roots():
        if root.unfinished():
            with transaction.begin(root, Actor(project)):
                pass
    if switches.awaits_import(project):
        queue.enqueue(project, "import", key="import")
    if any(repository.exists(root) for root in project.roots()):
        cue_writer.schedule(project)
        queue.enqueue(project, "upkeep", key="upkeep")
    drained = drain(project.home, now=True)
    refresh(project)
    _check_code(project.home, project.dir, project.checkout_dir)
    _prepare_entry(project.home, project.dir)
    _tidy(project.home)
    return drained


def refresh(project: Project, payload: Any = None, hosted: Model | None = None) -> None:
    """Bring the history caches and search indexes up to date."""
    from gitmem.search import index
    from gitmem.store.history.cache import History

    for root in project.roots():
        if os.path.isdir(root.dir):
            History(root).log(limit=1)
            index.refresh(root)
    if os.path.isdir(checkout := (payload or {}).get("checkout", "")):
        project = Project(checkout, project.home, project.overrides)
    for root in project.team():
        index.refresh(root)


def serve(home: Home) -> None:
    """Run as the home's worker. If one is running, send it this process's environment."""
    route.lent.append(dict(os.environ))
    waited: _Waited = {}
    give_up = time.monotonic() + _HANDOVER_SECONDS
    # Checked again once the lock is free: a job may have come while its holder was leaving.
    while True:
        with ExitStack() as stack:
            try:
                stack.enter_context(lock.held(home.state("worker.lock"), 0))
            except Busy:
                if _hand_over(home) or time.monotonic() > give_up:
                    return
                time.sleep(_POLL_SECONDS)
                continue
            _work(home, waited)
            _tidy(home)
        if not _remaining(home, waited):
            return


def _hand_over(home: Home) -> bool:
    if not any(map(_asks_model, _runnable(home, "worker"))):
        return True
    from gitmem.llm import handover

    return handover.give(home)


def _work(home: Home, waited: _Waited) -> None:
    """Do the jobs as they come due. Models are asked on a thread, one job at a time."""

    def ask(job: queue.Job) -> None:
        lent = len(route.lent)
        if any(isinstance(error, Waiting) for _, error in _run_batch(home, [job], None)):
            waited[job.path] = lent

    asking: Future[None] | None = None
    receiving = False
    # The first round also gives a `never_drop` job that has used up its attempts another one.
    jobs = _runnable(home, "worker")
    with ExitStack() as stack, ThreadPoolExecutor(1) as thread:
        while jobs or asking:
            if not receiving and any(map(_asks_model, jobs)):
                receiving = True
                from gitmem.llm.handover import Receiver

                # A sandbox may forbid listening. Other sessions' jobs then wait for a new worker.
                with suppress(OSError):
                    stack.enter_context(closing(Receiver(home)))
            due = [job for job in jobs if job.due <= time.time()]
            if batch := [job for job in due if not _asks_model(job)]:
                _run_batch(home, batch, None)
            elif due and not asking:
                asking = thread.submit(ask, due[0])
            elif asking and asking.done():
                asking.result()
                asking = None
            else:
                time.sleep(_POLL_SECONDS)
            jobs = _remaining(home, waited)


def _tidy(home: Home) -> None:
    sessions.expire(home)
    moves.drop_gone(home)


def _runnable(home: Home, runner: str) -> list[queue.Job]:
    # A kind that this version does not know is a newer version's to do.
    return [job for job in queue.waiting(home) if job.runner == runner and job.kind in KINDS]


def _asks_model(job: queue.Job) -> bool:
    return KINDS[job.kind].asks_model


def _remaining(home: Home, waited: _Waited) -> list[queue.Job]:
    """The jobs still to try. The next worker gets those without attempts or a route, or put off."""
    return [
        job
        for job in _runnable(home, "worker")
        if job.attempts < KINDS[job.kind].attempts
        and waited.get(job.path) != len(route.lent)
        and not (job.postponed and job.due > time.time() + _STAY_SECONDS)
    ]


def _run_batch(
    home: Home, jobs: list[queue.Job], hosted: Model | None
) -> list[tuple[queue.Job, Exception | None]]:
    """Do one job that asks a model, or any number of others."""
    jobs_lock = home.state(queue.JOBS_LOCK)

    def run(chosen: list[queue.Job]) -> list[tuple[queue.Job, Exception | None]]:
        # Read again, since a purge may have changed them, or a newer job replaced one.
        results: list[tuple[queue.Job, Exception | None]] = []
        for group in progress.counted("Doing queued work", list(_grouped(chosen))):
            current = list(filter(None, (queue.load(job.path) for job in group)))
            if len(current) > 1 and _commit_together(home, current):
                results += [(job, None) for job in current]
            else:
                results += [(job, _run(home, job, hosted)) for job in current]
        return results

    syncs = [job for job in jobs if KINDS[job.kind].asks_remote]
    with nullcontext() if _asks_model(jobs[0]) else lock.held(jobs_lock):
        results = run([job for job in jobs if job not in syncs])
    if syncs:
        with lock.held(home.state("worker-syncs.lock")):
            results += run(syncs)
    changed = [job for job, error in results if not isinstance(error, Waiting)]
    # So that the next prompt finds a current index.
    for folder in {job.project for job in changed if job.kind != "index"}:
        with suppress(GitmemError, OSError), lock.held(jobs_lock):
            refresh(Project(folder, home))
    # A turn may have changed the code as well as memory.
    checkouts = {
        job.payload.get("checkout", job.project): job.project
        for job in changed
        if job.kind in ("capture", "extract", "sync")
    }
    for checkout, folder in checkouts.items():
        _check_code(home, folder, checkout)
    for folder in {job.project for job in changed}:
        _prepare_entry(home, folder)
    return results


def _grouped(jobs: list[queue.Job]) -> Iterator[list[queue.Job]]:
    """Each job alone, but the turns of a session that has a backlog in groups."""

    def session(job: queue.Job) -> tuple[str, str] | None:
        return (job.project, str(job.payload.get("session"))) if job.kind == "capture" else None

    def actor(job: queue.Job) -> object:
        return job.overrides, job.payload.get("harness"), job.payload.get("model")

    counts = Counter(filter(None, map(session, jobs)))
    queues: dict[object, list[queue.Job]] = {}
    for job in jobs:
        key = session(job)
        queues.setdefault(key if key and counts[key] > _BACKLOG_TURNS else job.path, []).append(job)
    for waiting in queues.values():
        for _, alike in groupby(waiting, actor):
            while group := list(islice(alike, _TURNS_A_COMMIT)):
                yield group


def _commit_together(home: Home, jobs: list[queue.Job]) -> bool:
    """False if that fails. Each turn is then tried alone, so one cannot hold up the others."""
    from gitmem.archive.exchanges import commit_turns

    try:
        if not home.can_open(jobs[0].project):
            return False
        project = moves.open_project(jobs[0].project, home, jobs[0].overrides)
        commit_turns(project, [job.payload for job in jobs])
    except Exception:
        return False
    for job in jobs:
        disk.remove(job.path)
    return True


def _check_code(home: Home, folder: str, checkout: str) -> None:
    from gitmem.outdated import check

    if os.path.isdir(folder):
        with (
            failures.recording(home, "outdated", Exception),
            lock.held(home.state(queue.JOBS_LOCK)),
        ):
            check.run_job(Project(folder, home), {"checkout": checkout})


def _prepare_entry(home: Home, folder: str) -> None:
    """If this fails, the next session composes its own entry block, and reports any failure."""
    from gitmem.recall import opening

    with suppress(GitmemError, OSError), lock.held(home.state(queue.JOBS_LOCK)):
        opening.prepare(Project(folder, home))


def _run(home: Home, job: queue.Job, hosted: Model | None) -> Exception | None:
    """Do one job, and return why it failed or waits, if it does."""
    kind = KINDS[job.kind]
    module, _, function = kind.handler.partition(":")
    try:
        if home.can_open(job.project):
            project = moves.open_project(job.project, home, job.overrides)
            getattr(importlib.import_module(module), function)(project, job.payload, hosted)
        elif kind.never_drop:
            failures.record(home, job.kind, f"{job.project} is gone, so its turn was not kept.")
    except Waiting as waiting:
        if job.waits != str(waiting) and os.path.exists(job.path):
            # Due at once, so that a running worker that has the route does it for `flush`.
            queue.save(job._replace(waits=str(waiting), due=min(job.due, time.time())))
        return waiting
    except Exception as error:
        failures.record(home, job.kind, error)
        attempts = job.attempts + 1
        if isinstance(error, TryLater) and kind.attempts > 1:
            _postpone(job, error)
        elif attempts >= kind.attempts and not kind.never_drop:
            disk.remove(job.path)
        elif os.path.exists(job.path):
            queue.save(job._replace(attempts=attempts, due=time.time() + _RETRY_SECONDS, waits=""))
        return error
    disk.remove(job.path)
    return None


def _postpone(job: queue.Job, error: TryLater) -> None:
    if job.postponed >= _MAX_POSTPONED:
        disk.remove(job.path)
    elif os.path.exists(job.path):
        seconds = error.retry_after
        if not seconds or job.postponed >= _SHORT_POSTPONED:
            seconds = max(seconds, _POSTPONE_SECONDS * 2**job.postponed)
        due, why = time.time() + seconds, failures.describe(error)
        queue.save(job._replace(postponed=job.postponed + 1, due=due, waits=why))


if __name__ == "__main__":
    served = Home(sys.argv[1])
    os.environ.pop(DISABLE_VARIABLE, None)  # it applies only to the process that woke this one
    try:
        os.chdir(served.dir)  # so that it holds no project's folder open
        serve(served)
    except Exception as crash:
        if os.path.isdir(served.dir):
            failures.record(served, "worker", crash)
