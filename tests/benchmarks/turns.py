"""What a turn costs early and late in one session, and what a backlog of turns costs."""

import tempfile
from pathlib import Path
from statistics import mean
from unittest import mock

from gitmem import worker
from gitmem.archive import capture
from gitmem.home import queue
from tests.benchmarks import stores, timing


def report(span=100, backlog=900):
    """The first `span` turns one by one, then a backlog, then as many one by one again."""
    # The work is done in this process, since starting a worker would hide a difference.
    with tempfile.TemporaryDirectory() as scratch, mock.patch.object(queue, "wake"):
        store = stores.Store(Path(scratch, "turns"), stores.USUAL)
        project, objects = store.memory.project, store.root("archive") / ".git" / "objects"

        def end_turn(number):
            said = stores.exchange(number, store.size)
            turn = capture.Turn("codex", "s", str(number), said.question, said.answer)
            capture.end_turn(project, turn)

        def drain():
            assert not worker.drain(project.home, now=True).failed

        def play(number):
            end_turn(number)
            drain()

        def costs(first):
            """The mean seconds, and the mean bytes that a turn adds before any packing."""
            samples, added = [], []
            for number in range(first, first + span):
                before = timing.disk_bytes(objects)
                samples.append(timing.call(play, number))
                added.append(timing.disk_bytes(objects) - before)
            cpu = mean(each.cpu for each in samples)
            return mean(each.seconds for each in samples), cpu, mean(n for n in added if n > 0)

        early = costs(0)
        for number in range(span, span + backlog):
            end_turn(number)
        before = timing.disk_bytes(objects)
        drained = timing.call(drain)
        grown = timing.disk_bytes(objects) - before
        late = costs(span + backlog)
        assert store.memory.counts("archive").exchanges == 2 * span + backlog

    label = f"turn after {span + backlog:,}"
    detail = f"{late[0] * 1000:.0f} / {early[0] * 1000:.0f} ms, CPU {late[1] / early[1]:.2f}"
    timing.row(f"{label}, time", late[0] / early[0], 1.25, detail)
    detail = f"{late[2] / 1000:.0f} / {early[2] / 1000:.0f} kB"
    timing.row(f"{label}, disk", late[2] / early[2], 1.25, detail)
    detail = f"{drained.seconds:.1f} s, CPU {drained.cpu:.1f} s, {grown / 1e6:.1f} MB"
    timing.row(f"turn in a backlog of {backlog}", drained.seconds / backlog / early[0], 1, detail)
