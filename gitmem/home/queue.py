"""Slow work, kept on disk until the worker has done it. One file a job, oldest first."""

import os
import sys
import time

from gitmem.home import disk, settings
from gitmem.home.project import Home, Project
from gitmem.quick_typing import Any, NamedTuple

# How gitmem is started, by itself or a harness. -P and -E keep a project's `json.py` and PYTHONPATH
# off the import path. Without -Xutf8, another locale would make the program start itself again.
PYTHON_FLAGS = ("-E", "-P", "-Xutf8")
# A purge takes both locks, so that no job can read the text before it and commit the text after.
JOBS_LOCK, MODEL_CALL_LOCK = "worker-jobs.lock", "extract.lock"
IDENTIFIER_KEYS = ("kind", "project", "runner")  # these hold no user text, so a purge skips them


class Job(NamedTuple):
    path: str
    kind: str
    project: str
    overrides: dict[str, Any]
    payload: dict[str, Any]
    runner: str  # "worker", or the name of a harness if only that can reach the job's model
    due: float
    attempts: int = 0
    waits: str = ""  # why the last attempt had to wait
    postponed: int = 0  # how often its model's failure has put it off


def enqueue(
    project: Project,
    kind: str,
    payload: dict[str, Any] | None = None,
    *,
    key: str | None = None,
    delay: float = 0.0,
    runner: str = "worker",
) -> None:
    """Queue a job durably. It replaces a waiting one of the same kind, project and `key`."""
    project.remember()
    folder = project.home.state("queue")
    identity = os.urandom(8).hex() if key is None else disk.key(f"{project.dir}\n{key}")
    ending = f"-{kind}-{identity}.json"
    name = f"{time.time_ns():020d}{ending}"
    # A key given in the harness's settings stays out of the queue.
    overrides = {
        spelling: value
        for spelling, value in settings.flatten(project.overrides)
        if settings.known_key(spelling) != "llm.api_key"
    }
    path = os.path.join(folder, name)
    save(Job(path, kind, project.dir, overrides, payload or {}, runner, time.time() + delay))
    # The new job has a file of its own, so a worker that is finishing the old one cannot drop it.
    if key is not None:
        for older in disk.names(folder):
            if older.endswith(ending) and older < name:
                disk.remove(os.path.join(folder, older))


def save(job: Job) -> None:
    fields = job._asdict()
    disk.save_json(fields.pop("path"), fields)


def load(path: str) -> Job | None:
    """None if the job is gone or damaged."""
    fields: dict[str, Any] = {"waits": "", "postponed": 0} | disk.load_json(path)
    if not fields.keys() >= set(Job._fields[1:]):
        return None
    return Job(path, *(fields[field] for field in Job._fields[1:]))


def waiting(home: Home) -> list[Job]:
    paths = (home.state("queue", name) for name in disk.names(home.state("queue")))
    return list(filter(None, map(load, paths)))


def is_empty(home: Home) -> bool:
    return not disk.names(home.state("queue"))


def wake(home: Home) -> None:
    """Start the worker, detached. If one is running, the new one sends it its environment."""
    # Not the cheaper os.posix_spawn: some builds of Python, such as conda's, lack its setsid.
    import subprocess

    command = [sys.executable, *PYTHON_FLAGS, "-m", "gitmem.worker", home.dir]
    null = subprocess.DEVNULL
    if sys.platform == "win32":
        # Not DETACHED_PROCESS: a virtual environment's launcher would then open a console window.
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        # A harness may keep a hook in a job object, and end all that is in it with the hook.
        away = flags | subprocess.CREATE_BREAKAWAY_FROM_JOB
        try:
            subprocess.Popen(command, stdin=null, stdout=null, stderr=null, creationflags=away)
        except PermissionError:  # the job lets nothing leave. What the worker misses stays queued
            subprocess.Popen(command, stdin=null, stdout=null, stderr=null, creationflags=flags)
    else:
        # Harnesses wait for whatever holds a hook's streams, and kill its descendants on a
        # time-out. The shell is the middle of a double fork that is safe beside threads.
        shell = ["/bin/sh", "-c", '"$@" &', "sh", *command]
        subprocess.call(shell, stdin=null, stdout=null, stderr=null, start_new_session=True)
