"""Measuring work against its baseline, and printing the result."""

import json
import os
import subprocess
import sys
import time
from statistics import median
from typing import NamedTuple

# A child's peak memory starts at its parent's, so the parent must be this small program.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
figures = [time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss]
print(f"\\n{figures}", file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""
_RSS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


class Sample(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float = 0.0
    result: object = None


def process(command, *, cwd, env, stdin=""):
    """Run a command to its end. The result is its output."""
    done = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)],
        input=stdin,
        cwd=cwd,
        env=env,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    seconds, cpu, peak = json.loads(done.stderr.splitlines()[-1])
    return Sample(seconds, cpu, peak / _RSS_PER_MB, done.stdout)


def call(work, *arguments):
    """Call a function. The CPU time includes that of the processes that it waits for."""
    start, cpu = time.perf_counter(), _cpu()
    result = work(*arguments)
    return Sample(time.perf_counter() - start, _cpu() - cpu, result=result)


def _cpu():
    import resource  # not on Windows, where the rest of the tests must still be collected

    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def compare(label, samples, baseline, limit=None, note=""):
    """Print the ratio of the medians. That of CPU time is the steadier one on a busy machine."""
    ours, theirs = (median(each.seconds for each in side) for side in (samples, baseline))
    cpu = median(each.cpu for each in samples) / median(each.cpu for each in baseline)
    detail = f"{ours * 1000:.1f} / {theirs * 1000:.1f} ms, CPU {cpu:.2f}"
    row(label, ours / theirs, limit, f"{detail}, {note}" if note else detail)


def row(label, value, limit=None, detail=""):
    verdict = "" if limit is None else f"{'<=' if value <= limit else 'OVER'} {limit:g}"
    print(f"  {label:<40}{value:>7.2f}  {verdict:<10}{detail}", flush=True)


def disk_bytes(folder):
    """The space that a folder takes, in whole blocks."""
    return sum(
        os.lstat(os.path.join(parent, name)).st_blocks * 512
        for parent, folders, files in os.walk(folder)
        for name in folders + files
    )
