"""Machines with skewed clocks that work and sync at random. SEEDS=200 runs more of them."""

import os
import random
import re
import time
from contextlib import suppress

import pytest

from gitmem.errors import Conflict, NotFound, SyncError
from gitmem.formats import names, pointers
from gitmem.home import queue
from tests.store.machines import Machine, bare, holders, settle, stored

TOPICS = ("cache", "deploy", "部署/步骤", "style")
SEEDS = range(*map(int, os.environ.get("SEEDS", "2").split("-")))


def tokens(*texts):
    return {token for text in texts for token in re.findall(r"fact\d+z", text or "")}


class World:
    def __init__(self, seed, folder, monkeypatch):
        self.random = random.Random(seed)
        self.machines = [Machine(folder / str(n)) for n in range(self.random.randint(3, 5))]
        self.skews = [self.random.uniform(-3, 3) * 86400 for _ in self.machines]
        # A second remote is what lets merges cross.
        self.remotes = [bare(folder / "one.git"), bare(folder / "two.git")]
        self.skew, self.count = 0.0, 0
        self.written, self.removed, self.restored = set(), set(), set()
        # Renames among so few names keep meeting the limits in docs/merge.md, so half have none.
        self.moves, self.moved = [self.move] * (seed % 2), set()
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + self.skew)
        monkeypatch.setattr(queue, "wake", lambda home: None)
        monkeypatch.setattr(os, "fsync", lambda descriptor: None)

    def fact(self):
        self.count += 1
        return f"fact{self.count}z"

    def step(self):
        at = self.random.randrange(len(self.machines))
        machine, self.skew = self.machines[at], self.skews[at]
        if self.random.random() < 0.4:
            return self.sync(machine)
        before, named = self.said(machine), self.said(machine, copies=False)
        work = self.random.choice(
            [self.append] * 3
            + [self.edit, self.edit, self.forget, self.revert, self.profile, *self.moves]
        )
        places = self.places(machine)
        with suppress(Conflict, NotFound):
            work(machine, self.random.choice(TOPICS))
        after = self.said(machine)
        if self.moves:
            self.moved |= {fact for _, fact in self.places(machine) - places} & named
        self.restored |= (self.said(machine, copies=False) - named) & self.written
        self.written |= after
        self.removed |= before - after
        return None

    def said(self, machine, copies=True):
        found = machine.files()
        wanted = [p for p in found if p != names.INDEX and (copies or not names.conflict_of(p))]
        return tokens(*(found[path] for path in wanted))

    def places(self, machine):
        found = machine.files()
        return {(p, fact) for p in found if p != names.INDEX for fact in tokens(found[p])}

    def sync(self, machine):
        remote = self.remotes[self.random.random() < 0.25]
        pull, push = self.random.choice([(True, True)] * 3 + [(True, False), (False, True)])
        try:
            machine.sync(remote, pull=pull, push=push)
        except SyncError as error:
            assert not pull and "nothing was pushed" in str(error)

    def append(self, machine, topic):
        machine.put(topic, f"- {self.fact()}\n", append=True)

    def edit(self, machine, topic):
        lines = machine.read(topic, "global").splitlines(keepends=True)
        at = self.random.randrange(len(lines) + 1)
        new = [f"- {self.fact()}\n"] * (len(lines) < 2 or self.random.random() < 0.7)
        lines[at : at + self.random.randint(0, 1)] = new
        if self.random.random() < 0.5:
            machine.put(topic, "".join(lines))
        else:
            (machine.dir() / f"{topic}.md").write_text("".join(lines), encoding="utf-8")

    def forget(self, machine, topic):
        machine.forget(topic, "global")

    def move(self, machine, topic):
        if free := [name for name in TOPICS if f"{name}.md" not in machine.files()]:
            machine.move(topic, self.random.choice(free), scope="global")

    def revert(self, machine, _):
        ops = ["write", "forget", "move", "profile", "revert"]
        if commits := machine.log(scope="global", op=ops):
            # By number, since commit ids and their order in the log differ from run to run.
            machine.revert(commits[self.random.randrange(8) % len(commits)].id)

    def profile(self, machine, _):
        lines = machine.profile().sections["当前关注"]
        if lines and self.random.random() < 0.4:
            machine.update_profile("focus", remove=self.random.choice(lines))
        else:
            machine.update_profile("focus", add=self.fact())

    def returned(self):
        """Removed facts that are in a topic again. test_sync_renames.py covers renamed ones."""
        return (self.removed - self.restored - self.moved) & self.said(
            self.machines[0], copies=False
        )

    def converge(self):
        for machine in self.machines:
            machine.sync(self.remotes[0])
        return settle(*self.machines)


@pytest.mark.parametrize("seed", SEEDS)
def test_machines_converge_and_lose_nothing(seed, tmp_path, monkeypatch):
    world = World(seed, tmp_path, monkeypatch)
    for _ in range(90):
        world.step()
    found = world.converge()
    first = world.machines[0]
    assert world.written - world.removed <= world.said(first)
    assert not world.returned()
    assert not any("<<<<<<<" in text for text in found.values())
    assert {pointer.path for pointer in pointers.parse(found["MEMORY.md"])} <= set(found)
    head = first.head()
    settle(*world.machines)
    assert first.head() == head


@pytest.mark.parametrize("seed", SEEDS)
def test_a_purge_reaches_every_machine_amid_other_work(seed, tmp_path, monkeypatch):
    world = World(seed, tmp_path, monkeypatch)
    world.remotes[1] = world.remotes[0]
    purger = world.machines[0]
    for topic in TOPICS[:2]:
        purger.put(topic, "- the door code is tulip-7315\n")
    purger.update_profile("focus", add="changing tulip-7315")
    purger.put("vault", "- it opens with rose-2208\n")
    world.converge()
    for step in range(60):
        if step == 20:
            purger.purge(text="tulip-7315")
        elif step == 35:
            purger.purge("vault")
        elif step % 4 == 0:
            # A machine that has not heard of a purge goes on using what it erased.
            machine = world.random.choice(world.machines)
            if "tulip-7315" in machine.files().get("profile.md", ""):
                machine.put(world.random.choice(TOPICS), f"- {step} tulip-7315\n", append=True)
            if "vault.md" in machine.files():
                machine.put("vault", f"- {step} rose-2208\n")
        world.step()
    world.converge()
    assert world.written - world.removed <= world.said(purger)
    assert not world.returned()
    for text in ("tulip-7315", "rose-2208"):
        assert [place for machine in world.machines for place in holders(machine, text)] == []
        assert text.encode() not in stored(world.remotes[0], reachable=True)
